"""Agents and their keys."""

from typing import cast

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills_app.spec.scope import Scope
from skills_app.spec.skill import Risk

from .credentials import Credential
from .fields import JsonTextField, validate_zone
from .people import Team
from .releases import Environment


class Agent(models.Model):
    class MaxRisk(models.TextChoices):
        READ = "read", _("Only reads")
        WRITE = "write", _("Changes data")
        DESTRUCTIVE = "destructive", _("Cannot be undone")

    name = models.CharField(_("Name"), max_length=100, unique=True)
    environment = models.ForeignKey(
        Environment, models.PROTECT, verbose_name=_("Environment"), related_name="agents"
    )
    sees_everything = models.BooleanField(_("Sees every skill"), default=False)
    teams = models.ManyToManyField(
        Team, verbose_name=_("Sees the skills of these teams"), related_name="+", blank=True
    )
    tags = JsonTextField(_("Also sees skills with these tags"), default=list, blank=True)
    max_risk = models.CharField(
        _("Highest risk"),
        max_length=16,
        choices=MaxRisk,
        default=MaxRisk.READ,
        help_text=_("Riskier tools are hidden from it."),
    )
    promised_context = JsonTextField(
        _("Context that it sends"),
        default=list,
        blank=True,
        help_text=_("Such as user_id. A skill that needs anything else cannot be published to this agent."),
    )
    pinned_context = JsonTextField(
        _("Pinned context"),
        default=dict,
        blank=True,
        help_text=_("One name = value a line. These win over what the agent sends."),
    )
    rate_limit = models.PositiveIntegerField(
        _("Requests a minute"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(100_000_000)],
        help_text=_("For each of its keys. Leave it empty for no limit."),
    )
    zone = models.CharField(
        _("Time zone of its users"),
        max_length=64,
        blank=True,
        default="",
        validators=[validate_zone],
        help_text=_("Such as Asia/Shanghai. It applies to times in its calls that state no offset."),
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def scope(self) -> Scope:
        teams = frozenset(team.slug for team in self.teams.all())
        return Scope(self.sees_everything, teams, frozenset(self.tags), cast(Risk, self.max_risk))

    @property
    def known_context(self) -> set[str]:
        return {*self.promised_context, *self.pinned_context}


class AgentKey(Credential):
    PREFIX = "sca"

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")

    class Meta:
        ordering = ["-id"]
