"""The entry point of the `skill-console` command."""

import atexit
import gc
import io
import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, load_command_class

# These need no database, and so create no home.
_STANDALONE_COMMANDS = {"convert", "route"}


def main() -> None:
    _use_utf8()
    # Left as it is, the collector takes a fifth of a start, and a second at the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # A call needs the interpreter back dozens of times, and would wait 5 ms each time behind a heavy page.
    sys.setswitchinterval(0.0002)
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


def _use_utf8() -> None:
    """Reads and prints UTF-8 in any locale, such as the ASCII one of a cron job or a bare container."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # Arguments, file names and the environment were decoded at the start, so only a new start mends them.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
