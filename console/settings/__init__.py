"""Django's settings, a module for each topic. Whatever an installation may set comes from the environment."""

from .access import *  # noqa: F403
from .base import *  # noqa: F403
from .web import *  # noqa: F403
