"""What every database needs besides its tables. SQLite drops triggers when a migration rebuilds a table,
so this runs after each migration."""

from contextlib import suppress
from typing import Any

from django.db import connection

from . import encryption
from .audit import AuditEntry
from .changes import ChangeItem, Override, Review
from .connections import ConnectionValue
from .releases import Deployment, Environment, Generation
from .skills import Version

APPEND_ONLY = (AuditEntry, Version, ChangeItem, Review, Override, Deployment)

_POSTGRESQL_FUNCTION = """
    CREATE OR REPLACE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'This table is append-only'; END $$
"""
_TRIGGER = {
    "postgresql": "CREATE OR REPLACE TRIGGER {table}_no_{event} BEFORE {event} ON {table} "
    "FOR EACH ROW EXECUTE FUNCTION refuse_rewrite()",
    "sqlite": "CREATE TRIGGER IF NOT EXISTS {table}_no_{event} BEFORE {event} ON {table} "
    "BEGIN SELECT RAISE(ABORT, 'This table is append-only'); END",
}


def after_migrate(**signal: Any) -> None:
    if Generation._meta.db_table not in connection.introspection.table_names():
        return
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_POSTGRESQL_FUNCTION)
        for model in APPEND_ONLY:
            for event in ("update", "delete"):
                cursor.execute(_TRIGGER[connection.vendor].format(table=model._meta.db_table, event=event))
    Generation.objects.get_or_create(pk=1)
    Environment.objects.get_or_create(slug=Environment.STAGING, defaults={"required_approvals": 0})
    Environment.objects.get_or_create(slug=Environment.PRODUCTION)
    _encrypt_usernames()


def _encrypt_usernames() -> None:
    """Encrypts the usernames that earlier versions stored in the clear, since one may be a key."""
    with connection.cursor() as cursor:
        columns = connection.introspection.get_table_description(cursor, ConnectionValue._meta.db_table)
    if {each.column for each in ConnectionValue._meta.fields} - {each.name for each in columns}:
        return
    for value in ConnectionValue.objects.filter(auth=ConnectionValue.Auth.BASIC).exclude(auth_name=""):
        # A process that cannot read the password has other keys than the installation's.
        with suppress(encryption.KeyUnavailable):
            encryption.decrypt(value.key_name, value.ciphertext)
            value.seal(value.more_secrets() | {"username": value.auth_name})
            value.auth_name = ""
            value.save()
