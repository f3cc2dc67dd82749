"""Connections to services, and their address and credentials in each environment."""

import json
import re
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills_app.runtime.http.endpoints import Credential, Endpoint
from skills_app.runtime.http.network import Network
from skills_app.spec import limits

from . import encryption
from .fields import JsonTextField, key_field, validate_zone
from .people import Team
from .releases import Environment

PLACES = {"header": _("A header"), "query": _("The query"), "cookie": _("A cookie")}
# Before the key of one of `more_credentials`, it names that one's secret.
MORE = "more_credentials."


class NoUserToken(Exception):
    """Its argument is the name of the context value."""


def fits(place: str, secret: str) -> bool:
    is_a_line = secret.isascii() and secret.isprintable()
    return place == "query" or (is_a_line and not (place == "cookie" and ";" in secret))


def _pem(label: Any, help_text: Any) -> "models.TextField[str, str]":
    most = MaxLengthValidator(limits.CERTIFICATE_CHARACTERS)
    return models.TextField(label, blank=True, default="", validators=[most], help_text=help_text)


def validate_encoding(name: str) -> None:
    try:
        b"text".decode(name, "ignore")
    except (LookupError, ValueError):
        raise ValidationError(_("Give an encoding such as GBK or Latin-1.")) from None


class Connection(models.Model):
    name = key_field(_("Name"), _("Skills refer to it by this. It cannot be changed later."))
    description = models.CharField(_("Description"), max_length=500, blank=True)
    teams = models.ManyToManyField(
        Team,
        verbose_name=_("Teams that may use it"),
        related_name="connections",
        blank=True,
        help_text=_("Only these teams' editors can pick it in a skill."),
    )
    try_in_production = models.BooleanField(
        _("Editors may try read tools against production"),
        default=False,
        help_text=_("Otherwise a try-out always uses the staging address."),
    )
    most_calls = models.PositiveSmallIntegerField(
        _("Most calls at once"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=_(
            "In each worker. Further calls wait their turn. Left empty, half of the worker's threads."
        ),
    )
    encoding = models.CharField(
        _("Encoding of its replies"),
        max_length=40,
        blank=True,
        default="",
        validators=[validate_encoding],
        help_text=_("Such as GBK. Only for a service that declares none, or the wrong one."),
    )
    zone = models.CharField(
        _("Time zone of its dates and times"),
        max_length=64,
        blank=True,
        default="",
        validators=[validate_zone],
        help_text=_("Such as Asia/Shanghai. It applies to those that state no offset."),
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class ConnectionValue(models.Model):
    class Auth(models.TextChoices):
        NONE = "none", _("No credentials")
        BEARER = "bearer", _("Bearer token")
        HEADER = "header", _("Key in a header")
        QUERY = "query", _("Key in the query")
        BASIC = "basic", _("Username and password")
        OAUTH2 = "oauth2", _("OAuth2 client credentials")

    class TokenAuth(models.TextChoices):
        AUTO = "auto", _("Try both ways")
        BASIC = "basic", _("In the header (Basic)")
        BODY = "body", _("In the body")

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="values")
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+")
    base_url = models.CharField(
        _("Base URL"), max_length=500, help_text=_("Skills can reach nothing outside this address.")
    )
    auth = models.CharField(_("Credentials"), max_length=16, choices=Auth, default=Auth.NONE)
    auth_name = models.CharField(_("Header, query parameter or client ID"), max_length=200, blank=True)
    secret_from = models.CharField(
        _("Context value that holds the token"),
        max_length=64,
        blank=True,
        default="",
        help_text=_(
            "Such as user_token. The agent sends it with each call, and it stands in for the secret."
        ),
    )
    token_url = models.CharField(_("Token URL"), max_length=500, blank=True)
    scope = models.CharField(_("Scope"), max_length=500, blank=True)
    token_parameters = JsonTextField(
        _("More parameters for the token request"),
        default=dict,
        blank=True,
        help_text=_("One name = value a line, such as audience = https://api.example.com."),
    )
    token_auth = models.CharField(
        _("Where the client's ID and secret go"), max_length=8, choices=TokenAuth, default=TokenAuth.AUTO
    )
    # By place and name, as in "header X-App-Id": the context value that holds it, or "" for a stored secret.
    more_credentials = JsonTextField(default=dict, blank=True)
    proxy_url = models.CharField(
        _("The proxy's address"),
        max_length=500,
        blank=True,
        default="",
        help_text=_("Such as http://proxy.example:3128."),
    )
    proxy_username = models.CharField(_("The proxy's username"), max_length=200, blank=True, default="")
    ca_certificates = _pem(
        _("Private CA"), _("Its certificates as PEM. They are trusted beside the public ones.")
    )
    client_certificate = _pem(
        _("Client certificate"), _("As PEM, followed by any intermediate certificates.")
    )
    key_name = models.CharField(max_length=64, blank=True)
    ciphertext = models.TextField(blank=True)
    # Every secret but the main one, by name.
    more_key_name = models.CharField(max_length=64, blank=True, default="")
    more_ciphertext = models.TextField(blank=True, default="")

    class Meta:
        ordering = ["environment_id"]
        constraints = [
            models.UniqueConstraint(fields=["connection", "environment"], name="one_value_per_environment")
        ]

    @classmethod
    def of(cls, connection: Connection, environment: Environment) -> "ConnectionValue":
        keys = {"connection": connection, "environment": environment}
        return cls.objects.filter(**keys).first() or cls(**keys)

    @classmethod
    def all_token_names(cls) -> frozenset[str]:
        """Returns the context values that any connection takes as a credential. No run stores them."""
        return frozenset(
            name for each in cls.objects.only("secret_from", "more_credentials") for name in each.token_names
        )

    @classmethod
    def token_names_in(cls, environment_id: int) -> dict[str, set[str]]:
        """Returns, by the name of each connection that takes any, the context values that it takes."""
        rows = cls.objects.filter(environment=environment_id).select_related("connection")
        return {each.connection.name: each.token_names for each in rows if each.token_names}

    @property
    def token_names(self) -> set[str]:
        return {self.secret_from, *self.more_credentials.values()} - {""}

    def more_secrets(self) -> dict[str, str]:
        if not self.more_ciphertext:
            return {}
        return dict(json.loads(encryption.decrypt(self.more_key_name, self.more_ciphertext)))

    def seal(self, secrets: Mapping[str, str]) -> None:
        kept = {name: secret for name, secret in secrets.items() if secret}
        self.more_key_name, self.more_ciphertext = encryption.encrypt(json.dumps(kept)) if kept else ("", "")

    def endpoint(self, tokens: Mapping[str, Any] | None = None) -> Endpoint:
        """Raises NoUserToken if `tokens` lacks one. With None, what needs one is left out."""
        auth, secrets = self.auth, self.more_secrets()
        secret = encryption.decrypt(self.key_name, self.ciphertext) if self.ciphertext else ""
        if self.secret_from and tokens is None:
            auth = self.Auth.NONE
        elif self.secret_from and tokens is not None:
            secret = _user_token(tokens, self.secret_from, "header")
            secret = re.sub("(?i)^bearer +", "", secret) if auth == self.Auth.BEARER else secret
        more = []
        for key, source in self.more_credentials.items():
            place, _space, name = key.partition(" ")
            if not source:
                more.append(Credential(place, name, secrets[MORE + key]))
            elif tokens is not None:
                more.append(Credential(place, name, _user_token(tokens, source, place)))
        return Endpoint(
            self.base_url,
            auth,
            secrets.get("username", self.auth_name),
            secret,
            self.token_url,
            self.scope,
            encoding=self.connection.encoding,
            zone=self.connection.zone,
            more_credentials=tuple(more),
            is_personal=bool(tokens and self.token_names),
            token_parameters=tuple(self.token_parameters.items()),
            token_auth=self.token_auth,
            network=Network(
                self.proxy_url,
                self.proxy_username,
                secrets.get("proxy_password", ""),
                self.ca_certificates,
                self.client_certificate,
                secrets.get("client_key", ""),
            ),
        )


def _user_token(tokens: Mapping[str, Any], name: str, place: str) -> str:
    token = given.strip() if isinstance(given := tokens.get(name), str) else ""
    if not (0 < len(token) <= limits.USER_TOKEN_CHARACTERS and fits(place, token)):
        raise NoUserToken(name)
    return token
