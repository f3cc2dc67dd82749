"""Saving connections and their address in each environment, and testing them."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, invalid
from skills_app.actions.locking import locked
from skills_app.actions.revisions import lock_if_saved, save_fields
from skills_app.models import Connection, ConnectionValue, Environment, User, encryption
from skills_app.runtime.http import client, oauth
from skills_app.spec.completeness import HEADER_NAME

from . import impact

Auth = ConnectionValue.Auth
_TEST_SECONDS = 5


@transaction.atomic
def save_connection(
    actor: User, connection: Connection, *, may_break: Collection[str] | None = None, **values: Any
) -> Connection:
    policy.require_admin(actor)
    connection = lock_if_saved(connection)
    name = values.get("name", connection.name)
    with impact.refuse_breakage(lambda: impact.cut_off_from(name), may_break) as broke:
        changed = save_fields(connection, values, permanent=["name"])
    audit.record(actor, "connection.save", connection.name, **changed, **broke)
    return connection


@transaction.atomic
def set_value(
    actor: User,
    connection: Connection,
    environment: Environment,
    *,
    base_url: str,
    auth: str = Auth.NONE,
    auth_name: str = "",
    secret: str = "",
    token_url: str = "",
    scope: str = "",
) -> ConnectionValue:
    """Saves a connection's address and credentials for one environment.

    An empty secret keeps the stored one, which is never shown again.
    """
    policy.require_admin(actor)
    value = ConnectionValue.of(locked(connection), environment)
    if not client.is_base_url(base_url):
        raise invalid(
            "base_url", _("Give an address such as https://example.com/api, with no password or query.")
        )
    _check_credentials(auth, auth_name, secret, has_secret=bool(value.ciphertext))
    if auth != Auth.OAUTH2:
        token_url = scope = ""
    elif not client.is_base_url(token_url):
        raise invalid("token_url", _("Give the address that issues tokens, with no password or query."))
    if auth == Auth.NONE:
        value.key_name = value.ciphertext = ""
    elif secret:
        value.key_name, value.ciphertext = encryption.encrypt(secret)
    changed = save_fields(
        value,
        {"base_url": base_url, "auth": auth, "auth_name": auth_name, "token_url": token_url, "scope": scope},
    )
    if changed or secret:
        details = {"environment": environment.slug, "secret_set": bool(secret), **changed}
        audit.record(actor, "connection.value", connection.name, **details)
    return value


@transaction.atomic
def clear_value(
    actor: User, connection: Connection, environment: Environment, may_break: Collection[str] | None = None
) -> None:
    policy.require_admin(actor)
    with impact.refuse_breakage(lambda: impact.cut_off_from(connection.name), may_break) as broke:
        deleted, _by_model = locked(connection).values.filter(environment=environment).delete()
    if deleted:
        details = {"environment": environment.slug, "cleared": True, **broke}
        audit.record(actor, "connection.value", connection.name, **details)


@dataclass(frozen=True)
class Probe:
    ok: bool
    message: str
    status: int | None = None


def probe(actor: User, connection: Connection, environment: Environment) -> Probe:
    """Sends a GET to the base URL, with the stored credentials."""
    policy.require_admin(actor)
    value = connection.values.filter(environment=environment).first()
    if value is None:
        raise Conflict(_("Save an address for this environment first."))
    audit.record(actor, "connection.test", connection.name, environment=environment.slug)
    started = time.monotonic()
    try:
        status = oauth.send(value.endpoint(), client.Request("GET", "/"), _TEST_SECONDS).status
    except (client.Failure, encryption.KeyUnavailable) as failure:
        return Probe(False, _("The service could not be reached: %(reason)s") % {"reason": failure})
    if status in (401, 403):
        return Probe(
            False, _("The service refused the credentials (HTTP %(status)s).") % {"status": status}, status
        )
    values = {"status": status, "time": round((time.monotonic() - started) * 1000)}
    if status < 300:
        return Probe(True, _("The service answered HTTP %(status)s in %(time)s ms.") % values, status)
    if status < 400:
        text = _("The service redirects elsewhere (HTTP %(status)s). Give the address that it redirects to.")
    elif status == 429 or status >= 500:
        text = _("The service answered HTTP %(status)s, so it is busy or failing. Try again later.")
    else:
        text = _(
            "The service answered HTTP %(status)s, which confirms neither the address nor the credentials. "
            "Check the base URL. Some services serve nothing there: try one of its tools to be sure."
        )
    return Probe(False, text % values, status)


def _check_credentials(auth: str, auth_name: str, secret: str, *, has_secret: bool) -> None:
    if auth == Auth.NONE:
        if secret:
            raise invalid("auth", _("Choose how the secret is sent."))
        return
    if not (secret or has_secret):
        raise invalid("secret", _("Enter the secret."))
    if auth != Auth.BEARER and not auth_name:
        raise invalid(
            "auth_name", _("Enter the name of the header, the query parameter, the user or the client.")
        )
    if auth == Auth.HEADER and not HEADER_NAME.fullmatch(auth_name):
        raise invalid("auth_name", _("%(name)s cannot be used as a header.") % {"name": auth_name})
    if auth in (Auth.BEARER, Auth.HEADER) and not (secret.isascii() and secret.isprintable()):
        raise invalid("secret", _("A secret sent in a header must be one line of ASCII text."))
