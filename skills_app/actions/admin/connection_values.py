"""Checks of what an admin gives for a connection's address: credentials, proxy and certificates."""

import re
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions.errors import invalid
from skills_app.models import Agent, ConnectionValue
from skills_app.models.connections import MORE, PLACES, fits
from skills_app.runtime.http import client
from skills_app.runtime.http.network import Network
from skills_app.spec import limits
from skills_app.spec.completeness import HEADER_NAME

from . import impact

Auth = ConnectionValue.Auth
_PEM = serialization.Encoding.PEM
_STEERING_HEADER = re.compile(
    r"host|cookie|connection|upgrade|expect|te|accept-encoding|content-length|transfer-.*|proxy-.*", re.I
)
_CONTEXT_NAME = re.compile(r"[\w.-]{1,64}")
_SECRET_PARAMETERS = ("client_secret", "client_assertion", "assertion", "password", "refresh_token")


def check_main_credential(value: ConnectionValue, secret: str, secrets: Mapping[str, str]) -> None:
    """Takes the row as it would be saved, and the secret if a new one was given."""
    auth, name = value.auth, value.auth_name
    if value.secret_from and auth not in (Auth.BEARER, Auth.HEADER, Auth.QUERY):
        raise invalid(
            "secret_from", _("Send a user's own token as a bearer token, a header or in the query.")
        )
    if value.secret_from and secret:
        raise invalid("secret_from", _("Give either a secret or a context value, but not both."))
    if auth == Auth.NONE:
        if secret:
            raise invalid("auth", _("Choose how the secret is sent."))
    elif auth == Auth.BASIC:
        if not secrets["username"]:
            raise invalid("username", _("Enter the username."))
    elif not (value.ciphertext or value.secret_from):
        raise invalid("secret", _("Enter the secret."))
    elif auth != Auth.BEARER and not name:
        raise invalid("auth_name", _("Enter the name of the header, the query parameter or the client."))
    elif auth == Auth.HEADER and not HEADER_NAME.fullmatch(name):
        raise invalid("auth_name", _("%(name)s cannot be used as a header.") % {"name": name})
    elif auth in (Auth.BEARER, Auth.HEADER) and not fits("header", secret):
        raise invalid("secret", _("A secret sent in a header must be one line of ASCII text."))


def check_token_request(value: ConnectionValue) -> None:
    if value.auth == Auth.OAUTH2 and not client.is_base_url(value.token_url):
        raise invalid("token_url", _("Give the address that issues tokens, with no password or query."))
    for name in value.token_parameters:
        if name in _SECRET_PARAMETERS:
            text = _("These are not encrypted, so %(name)s cannot be one of them.")
            raise invalid("token_parameters", text % {"name": name})


def check_more_credentials(
    value: ConnectionValue, secrets: Mapping[str, str], given: Mapping[str, str]
) -> None:
    if len(value.more_credentials) > limits.MORE_CREDENTIALS:
        text = _("A connection can have at most %(count)s more credentials.")
        raise invalid("more_credentials", text % {"count": limits.MORE_CREDENTIALS})
    is_named = value.auth in (Auth.HEADER, Auth.QUERY)
    main = f"{value.auth} {value.auth_name}" if is_named else "header Authorization"
    taken = set() if value.auth == Auth.NONE else {main.lower()}
    for key, source in value.more_credentials.items():
        (place, _space, name), secret = key.partition(" "), secrets.get(MORE + key, "")
        is_name = name.isprintable() if place == "query" else HEADER_NAME.fullmatch(name)
        if not (place in PLACES and is_name and 0 < len(name) <= 200) or (
            place == "header" and _STEERING_HEADER.fullmatch(name)
        ):
            text = _("%(name)s cannot be the name of a credential.")
        elif key.lower() in taken:
            text = _("Two credentials are sent as %(name)s.")
        elif not (source or secret) or (source and given.get(MORE + key)):
            text = _("For %(name)s, give either a secret or a context value.")
        elif not fits(place, secret):
            text = _(
                "The secret of %(name)s must be one line of ASCII text, and in a cookie have no semicolon."
            )
        else:
            taken.add(key.lower())
            continue
        raise invalid("more_credentials", text % {"name": name})


def check_token_name(value: ConnectionValue, name: str) -> None:
    """Refuses to take a value out of every call's context if it is needed there, or stored elsewhere."""
    field = "secret_from" if name == value.secret_from else "more_credentials"
    if not _CONTEXT_NAME.fullmatch(name):
        raise invalid(field, _("Give the name of a context value, such as user_token, and not the token."))
    is_pinned = any(name in each for each in Agent.objects.values_list("pinned_context", flat=True))
    if name == "user_id" or is_pinned or impact.is_context_of_a_live_tool(name):
        text = _("Skills or agents use %(name)s as ordinary context. Choose another name for the token.")
        raise invalid(field, text % {"name": name})


def check_proxy(value: ConnectionValue, secrets: Mapping[str, str], given: Mapping[str, str]) -> None:
    url, is_wanted = value.proxy_url, value.proxy_url or given.get("proxy_password")
    if is_wanted and (not client.is_base_url(url) or urlsplit(url).path.strip("/")):
        raise invalid("proxy_url", _("Give an address such as http://proxy.example:3128, with no password."))
    if bool(value.proxy_username) != bool(secrets.get("proxy_password") or given.get("proxy_password")):
        raise invalid("proxy_username", _("Give both the proxy's username and its password, or neither."))


def certificates(field: str, text: str) -> str:
    """Returns the certificates in a PEM text, without the remarks around them."""
    if "PRIVATE KEY" in text:
        raise invalid(field, _("This holds a private key. Put only certificates here."))
    try:
        found = x509.load_pem_x509_certificates(text.encode()) if text else []
    except (ValueError, x509.InvalidVersion):
        found = []
    if text and len(found) != max(text.count("BEGIN CERTIFICATE"), 1):
        raise invalid(
            field, _("Paste whole certificates as PEM, from -----BEGIN CERTIFICATE----- to its end.")
        )
    return b"".join(each.public_bytes(_PEM) for each in found).decode().strip()


def client_key(certificate: str, text: str, password: str) -> str:
    """Returns the certificate's key without its password, since it is stored encrypted anyway."""
    if not certificate:
        raise invalid("client_certificate", _("Paste the certificate that this key belongs to."))
    key, own = _private_key(text, password), x509.load_pem_x509_certificate(certificate.encode())
    if key.public_key() != own.public_key():
        raise invalid("client_key", _("This is not the key of the first certificate."))
    if own.not_valid_after_utc < timezone.now():
        text = _("This certificate expired on %(day)s.")
        raise invalid("client_certificate", text % {"day": own.not_valid_after_utc.date()})
    plain = str(
        key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()), "ascii"
    )
    try:
        Network(client_certificate=certificate, client_key=plain).add_certificates_to(
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
    except ssl.SSLError as error:
        text = _("TLS cannot use this certificate (%(reason)s).")
        raise invalid("client_certificate", text % {"reason": error.reason}) from None
    return plain


def _private_key(text: str, password: str) -> Any:
    is_locked = "ENCRYPTED" in text
    try:
        return serialization.load_pem_private_key(text.encode(), password.encode() if is_locked else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if is_locked:
            raise invalid(
                "key_password", _("The key is encrypted, and this password does not open it.")
            ) from None
        raise invalid("client_key", _("Paste the certificate's private key as PEM.")) from None
