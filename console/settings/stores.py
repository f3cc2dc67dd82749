"""The database and the broker."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from console.variables import env

from .home import HOME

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
else:
    raise ImproperlyConfigured("DATABASE_URL must name a PostgreSQL or SQLite database.")
DATABASES = {"default": {**database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
