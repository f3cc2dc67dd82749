"""What every process needs: the home and its keys, the database and broker, the worker, email and logs."""

import logging
import re
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from console.ops.environment import encoder_setting, env, most_skills, one_of, otlp_protocol, positive_number
from console.ops.keys import KeyRing, generated_secret
from console.ops.redis_address import RedisAddress

from .web import LANGUAGES

HOME = Path(env.str("SKILL_CONSOLE_HOME", "") or "~/.skill-console").expanduser().resolve()
try:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"SKILL_CONSOLE_HOME cannot be used: {error}") from error

SECRET_KEY = env.str("SKILL_CONSOLE_SECRET_KEY", "") or generated_secret(HOME / "secret.key")

# The first encrypts, and each decrypts what was stored under its name.
ENCRYPTION_KEYS = KeyRing(env.list("SKILL_CONSOLE_ENCRYPTION_KEYS", default=[]), HOME / "encryption.key")

database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(HOME / "console.sqlite3")}
if database_url := env.str("DATABASE_URL", ""):
    database = env.db_url_config(database_url)
if database.get("ENGINE") == "django.db.backends.sqlite3":
    # Taking the write lock at the start spares a transaction from failing when it turns to writing.
    database["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
elif database.get("ENGINE") == "django.db.backends.postgresql":
    database["OPTIONS"] = {"connect_timeout": 2, **database.get("OPTIONS", {})}
    # Such a cursor outlives its transaction, after which PgBouncer may have lent the connection to another.
    database["DISABLE_SERVER_SIDE_CURSORS"] = True
else:
    raise ImproperlyConfigured("DATABASE_URL must name a PostgreSQL or SQLite database.")
DATABASES = {"default": {**database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
REDIS = RedisAddress(REDIS_URL or "redis://")

WORKER_THREADS = positive_number("SKILL_CONSOLE_WORKER_THREADS", 16)
DRAIN_SECONDS = positive_number("SKILL_CONSOLE_DRAIN_SECONDS", 20)
CHECKS_IDLE_SECONDS = positive_number("SKILL_CONSOLE_CHECKS_IDLE_SECONDS", 60)
HANDLER_MODULES = [name.strip() for name in env.list("SKILL_CONSOLE_HANDLERS", default=[]) if name.strip()]
DEMO_HANDLERS = "skills_app.demo.handlers"
# `serve --demo` sets both. A home that it made keeps its handlers, and the label on its sample, without it.
HAS_DEMO, SERVES_DEMO = (HOME / "demo-shop.json").exists(), False
if HAS_DEMO:
    HANDLER_MODULES.append(DEMO_HANDLERS)

PROXY = env.str("SKILL_CONSOLE_PROXY", "").strip()
if PROXY and not re.fullmatch(r"https?://([^\s/?#@]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?/?", PROXY):
    raise ImproperlyConfigured(
        "SKILL_CONSOLE_PROXY must be like http://user:password@proxy:3128, with the password percent-encoded."
    )
NO_PROXY = env.str("SKILL_CONSOLE_NO_PROXY", "localhost,127.0.0.1")

ENCODER = encoder_setting()
ROUTE_SKILLS = most_skills()
MESSAGE_DAYS = positive_number("SKILL_CONSOLE_MESSAGE_DAYS", 30)
RUN_DAYS = positive_number("SKILL_CONSOLE_RUN_DAYS", 30)
TOKEN_BUDGET = positive_number("SKILL_CONSOLE_TOKEN_BUDGET", 1000)

NOTICE_DAYS = positive_number("SKILL_CONSOLE_NOTICE_DAYS", 90)
# The language of emails to people who have chosen none.
EMAIL_LANGUAGE = env.str("SKILL_CONSOLE_EMAIL_LANGUAGE", "") or "en"
if EMAIL_LANGUAGE not in dict(LANGUAGES):
    raise ImproperlyConfigured(f"SKILL_CONSOLE_EMAIL_LANGUAGE must be {' or '.join(dict(LANGUAGES))}.")

_url = env.str("SKILL_CONSOLE_EMAIL_URL", "")
SENDS_EMAIL = bool(_url)
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("SKILL_CONSOLE_EMAIL_FROM", "")
if SENDS_EMAIL:
    if not _url.startswith(("smtp://", "smtp+tls://", "smtp+ssl://")):
        raise ImproperlyConfigured(
            "SKILL_CONSOLE_EMAIL_URL must start with smtp://, smtp+tls:// or smtp+ssl://."
        )
    if not DEFAULT_FROM_EMAIL:
        raise ImproperlyConfigured("SKILL_CONSOLE_EMAIL_URL needs SKILL_CONSOLE_EMAIL_FROM, the sender.")
    EMAIL_PORT = 465 if _url.startswith("smtp+ssl://") else 25
    globals().update({name: value for name, value in env.email_url_config(_url).items() if value is not None})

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
    "filters": {"context": {"()": "console.ops.logs.Context"}},
    "formatters": {"text": {"()": "console.ops.logs.Text"}, "json": {"()": "console.ops.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _format, "filters": ["context"]}},
    # Never lower for libraries, which would write out URLs and bodies.
    "root": {"handlers": ["stderr"], "level": "ERROR" if _level == "ERROR" else "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "console": {"level": _level},
        "skills_app": {"level": _level},
        # Starts, stops and failures of periodic tasks are logged at every level.
        **{
            f"console.{name}": {"level": "INFO"}
            for name in ("management", "ops.periodic", "ops.worker_process")
        },
    },
}

OTLP_PROTOCOL = otlp_protocol()
METRICS_TOKEN = env.str("SKILL_CONSOLE_METRICS_TOKEN", "").strip()
if 0 < len(METRICS_TOKEN) < 16:
    raise ImproperlyConfigured("SKILL_CONSOLE_METRICS_TOKEN must have 16 or more characters.")
