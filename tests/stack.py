"""Which real parts this run of the tests has."""

import os
import shutil

POSTGRESQL_URL = os.environ.get("TEST_DATABASE_URL", "")
REDIS_URL = os.environ.get("TEST_REDIS_URL", "")
REDIS_DATABASES = range(1, 16)
SHARED_DATA = os.environ.get("TEST_SHARED_DATA", "")
MAILPIT = os.environ.get("TEST_MAILPIT") or shutil.which("mailpit")
OLLAMA = os.environ.get("TEST_OLLAMA") or shutil.which("ollama")
# A folder with a small model's safetensors.
CHAT_MODEL = os.environ.get("TEST_CHAT_MODEL", "")
CHROMIUM = os.environ.get("TEST_CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
# A terminal viewer around the OpenTelemetry Collector's own receivers.
OTEL_TUI = os.environ.get("TEST_OTEL_TUI") or shutil.which("otel-tui")
SOFFICE = shutil.which("soffice")


def forget_product_variables(environment):
    """A developer's shell may point at a real installation."""
    for name in list(environment):
        if name.startswith(("SKILL_CONSOLE_", "OTEL_")) or name in ("DATABASE_URL", "REDIS_URL"):
            del environment[name]
