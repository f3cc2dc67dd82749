"""Saving connections and their address in each environment, and testing them."""

import copy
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
from skills_app.models import Connection, ConnectionValue, Environment, Generation, User, encryption
from skills_app.models.connections import MORE, NoUserToken
from skills_app.runtime.http import client, oauth

from . import connection_values as checks
from . import impact

Auth = ConnectionValue.Auth
# A write that leaves one of these out keeps it. The other fields are reset.
KEPT_FIELDS = (
    *("secret_from", "token_parameters", "token_auth", "more_credentials"),
    *("proxy_url", "proxy_username", "ca_certificates", "client_certificate"),
)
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
    clear_secret: bool = False,
    may_break: Collection[str] | None = None,
    **more: Any,
) -> ConnectionValue:
    """Saves a connection's address and credentials for one environment.

    `more` has any of the row's other fields, and its other secrets by name. A field that is left out stays
    as it is. An empty secret keeps the stored one, which is never shown again.
    """
    policy.require_admin(actor)
    value = ConnectionValue.of(locked(connection), environment)
    if not client.is_base_url(base_url):
        raise invalid(
            "base_url", _("Give an address such as https://example.com/api, with no password or query.")
        )
    fields: dict[str, Any] = {
        "base_url": base_url,
        "auth": auth,
        "auth_name": auth_name,
        "token_url": token_url,
        "scope": scope,
    }
    fields |= {name: more.pop(name) for name in KEPT_FIELDS if name in more}
    given = {name: each for name, each in more.items() if each}
    if auth == Auth.BASIC and auth_name:
        given, fields["auth_name"] = {"username": auth_name} | given, ""
    if auth != Auth.OAUTH2:
        fields |= {"token_url": "", "scope": "", "token_parameters": {}}
    for name in fields.keys() & {"ca_certificates", "client_certificate"}:
        fields[name] = checks.certificates(name, fields[name])
    # A credential that someone removed meanwhile returns with its new secret.
    if typed := {name.removeprefix(MORE): "" for name in given if name.startswith(MORE)}:
        listed = (vars(value) | fields)["more_credentials"]
        fields["more_credentials"] = listed | typed | listed

    if secret:
        value.key_name, value.ciphertext = encryption.encrypt(secret)
    elif clear_secret or auth == Auth.NONE or fields.get("secret_from", value.secret_from):
        value.key_name = value.ciphertext = ""
    wanted = copy.copy(value)
    vars(wanted).update(fields)
    secrets = _secrets_for(wanted, given, value)
    checks.check_main_credential(wanted, secret, secrets)
    checks.check_token_request(wanted)
    checks.check_more_credentials(wanted, secrets, given)
    checks.check_proxy(wanted, secrets, given)
    for name in sorted(wanted.token_names - value.token_names):
        checks.check_token_name(wanted, name)
    if wanted.token_names != value.token_names:
        Generation.bump()

    value.seal(secrets)
    with impact.refuse_breakage(
        lambda: impact.lacking_tokens(environment, wanted.token_names), may_break
    ) as broke:
        changed = save_fields(value, fields)
    if changed or secret or given or clear_secret:
        details = {"environment": environment.slug, "secret_set": bool(secret), **changed, **broke}
        details |= {"other_secrets_set": sorted(given)} if given else {}
        audit.record(actor, "connection.value", connection.name, **details)
    return value


def _secrets_for(wanted: ConnectionValue, given: dict[str, str], stored: ConnectionValue) -> dict[str, str]:
    """Returns the further secrets that the row needs: each as it was given, or else as it is stored."""
    try:
        known = stored.more_secrets() | given
    except encryption.KeyUnavailable:
        known = given
    names = [MORE + key for key, source in wanted.more_credentials.items() if not source]
    names += ["username"] if wanted.auth == Auth.BASIC else []
    names += ["proxy_password"] if wanted.proxy_username else []
    secrets = {name: known.get(name, "") for name in names}
    certificate, key = wanted.client_certificate, known.get("client_key", "")
    if "client_key" in given or (certificate and not (key and certificate == stored.client_certificate)):
        key = checks.client_key(certificate, key, given.get("key_password", ""))
    return secrets | {"client_key": key if certificate else ""}


@transaction.atomic
def clear_value(
    actor: User, connection: Connection, environment: Environment, may_break: Collection[str] | None = None
) -> None:
    policy.require_admin(actor)
    with impact.refuse_breakage(lambda: impact.cut_off_from(connection.name), may_break) as broke:
        deleted, _by_model = locked(connection).values.filter(environment=environment).delete()
    if deleted:
        Generation.bump()
        details = {"environment": environment.slug, "cleared": True, **broke}
        audit.record(actor, "connection.value", connection.name, **details)


@dataclass(frozen=True)
class Probe:
    ok: bool
    message: str
    status: int | None = None


def probe(actor: User, connection: Connection, environment: Environment, user_token: str = "") -> Probe:
    """Sends a GET to the base URL, with the stored credentials and any end user's token."""
    policy.require_admin(actor)
    value = connection.values.filter(environment=environment).first()
    if value is None:
        raise Conflict(_("Save an address for this environment first."))
    audit.record(actor, "connection.test", connection.name, environment=environment.slug)
    started = time.monotonic()
    try:
        endpoint = value.endpoint(dict.fromkeys(value.token_names, user_token) if user_token else None)
        status = oauth.send(endpoint, client.Request("GET", "/"), _TEST_SECONDS).status
    except NoUserToken:
        return Probe(False, _("A secret sent in a header must be one line of ASCII text."))
    except (client.Failure, encryption.KeyUnavailable) as failure:
        reason = failure.problem.text(_) if isinstance(failure, client.Failure) else failure
        return Probe(False, _("The service could not be reached: %(reason)s") % {"reason": reason})
    if status in (401, 403) and value.token_names and not user_token:
        text = _(
            "The service was reached, and answered HTTP %(status)s. Give a user's token to test it fully."
        )
        return Probe(False, text % {"status": status}, status)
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
