from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills_app.runtime.endpoints import Endpoint

from . import encryption
from .fields import validate_slug
from .people import Team
from .releases import Environment


class Connection(models.Model):
    # Skills name their connection, so this never changes.
    name = models.CharField(_("Name"), max_length=64, unique=True, validators=[validate_slug])
    description = models.CharField(_("Description"), max_length=500, blank=True)
    teams = models.ManyToManyField(Team, related_name="connections", blank=True)
    try_in_production = models.BooleanField(default=False)
    # In each worker. Left empty, half of its threads.
    most_calls = models.PositiveSmallIntegerField(null=True, blank=True, validators=[MinValueValidator(1)])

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
    base_url = models.CharField(max_length=500)
    auth = models.CharField(max_length=16, choices=Auth, default=Auth.NONE)
    auth_name = models.CharField(max_length=200, blank=True)
    token_url = models.CharField(max_length=500, blank=True)
    scope = models.CharField(max_length=500, blank=True)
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
        return Endpoint(self.base_url, self.auth, self.auth_name, secret, self.token_url, self.scope)
