"""Connections to services, and their address and credentials in each environment."""

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills_app.runtime.http.endpoints import Endpoint

from . import encryption
from .fields import key_field, validate_zone
from .people import Team
from .releases import Environment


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

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="values")
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+")
    base_url = models.CharField(
        _("Base URL"), max_length=500, help_text=_("Skills can reach nothing outside this address.")
    )
    auth = models.CharField(_("Credentials"), max_length=16, choices=Auth, default=Auth.NONE)
    auth_name = models.CharField(
        _("Header, query parameter, username or client ID"),
        max_length=200,
        blank=True,
        help_text=_("A bearer token needs none."),
    )
    token_url = models.CharField(_("Token URL"), max_length=500, blank=True, help_text=_("Only for OAuth2."))
    scope = models.CharField(_("Scope"), max_length=500, blank=True, help_text=_("Only for OAuth2."))
    key_name = models.CharField(max_length=64, blank=True)
    ciphertext = models.TextField(blank=True)

    class Meta:
        ordering = ["environment_id"]
        constraints = [
            models.UniqueConstraint(fields=["connection", "environment"], name="one_value_per_environment")
        ]

    @classmethod
    def of(cls, connection: Connection, environment: Environment) -> "ConnectionValue":
        keys = {"connection": connection, "environment": environment}
        return cls.objects.filter(**keys).first() or cls(**keys)

    def endpoint(self) -> Endpoint:
        secret = encryption.decrypt(self.key_name, self.ciphertext) if self.ciphertext else ""
        return Endpoint(
            *(self.base_url, self.auth, self.auth_name, secret, self.token_url, self.scope),
            encoding=self.connection.encoding,
            zone=self.connection.zone,
        )
