"""The entry point of the `skill-console` command."""

import atexit
import gc
import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, load_command_class

# These need no database, and so create no home.
_STANDALONE_COMMANDS = {"convert", "route"}


def main() -> None:
    # Left as it is, the collector takes a fifth of a start, and a second at the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if len(sys.argv) > 1 and sys.argv[1] in _STANDALONE_COMMANDS:
        settings.configure()
        load_command_class("console", sys.argv[1]).run_from_argv(sys.argv)
        return
    # Not inherited: the variable may be left over from another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    try:
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(f"Skill Console cannot start: {error}")
