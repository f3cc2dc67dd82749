"""Logs, which go to standard error, and metrics."""

import logging

from django.core.exceptions import ImproperlyConfigured

from console.variables import env, one_of

_format = one_of("SKILL_CONSOLE_LOG_FORMAT", ["text", "json"], "text")
_level = one_of(
    "SKILL_CONSOLE_LOG_LEVEL",
    ["debug", "info", "warning", "error"],
    "info" if _format == "json" else "warning",
).upper()

logging.captureWarnings(True)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"context": {"()": "console.logs.Context"}},
    "formatters": {"text": {"()": "console.logs.Text"}, "json": {"()": "console.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _format, "filters": ["context"]}},
    # Never lower for libraries, which would write out URLs and bodies.
    "root": {"handlers": ["stderr"], "level": "ERROR" if _level == "ERROR" else "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "console": {"level": _level},
        "skills_app": {"level": _level},
        "console.management": {"level": "INFO"},
    },
}

METRICS_TOKEN = env.str("SKILL_CONSOLE_METRICS_TOKEN", "").strip()
if 0 < len(METRICS_TOKEN) < 16:
    raise ImproperlyConfigured("SKILL_CONSOLE_METRICS_TOKEN must have 16 or more characters.")
