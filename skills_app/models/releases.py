"""Environments, releases and deployments, and which skills are live or switched off."""

import uuid
from typing import TYPE_CHECKING

from django.core.validators import MaxValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from .fields import JsonTextField, key_field
from .people import User
from .skills import Skill, Version

if TYPE_CHECKING:
    from .trials import Trial

# Skill id to version id.
VersionMap = dict[str, int]


class Environment(models.Model):
    STAGING, PRODUCTION = "staging", "production"
    BUILT_IN_NAMES = {STAGING: _("Staging"), PRODUCTION: _("Production")}

    slug = key_field(_("Key"))
    name = models.CharField(_("Name"), max_length=100, blank=True)
    required_approvals = models.PositiveSmallIntegerField(
        _("Approvals needed"),
        default=1,
        validators=[MaxValueValidator(10)],
        help_text=_("From each team that a change touches. With 0, editors publish on their own."),
    )
    live = models.ForeignKey("Deployment", models.PROTECT, null=True, blank=True, related_name="+")
    # The routing index in use. After an undo it may be an earlier release's, until the refit is done.
    index_key = models.CharField(max_length=64, blank=True)
    # The release on which its unmatched messages were last routed again.
    rerouted_in = models.PositiveIntegerField(default=0, db_default=0)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name or str(self.BUILT_IN_NAMES.get(self.slug, self.slug))

    @property
    def live_number(self) -> int:
        return self.live.number if self.live else 0

    def serving_trial(self) -> "Trial | None":
        """Returns the trial that is laid over what is live now, if there is one."""
        return self.trials.filter(ending="", base=self.live_id).exclude(deployment=None).first()

    def live_versions(self) -> VersionMap:
        return dict(self.live.release.versions) if self.live else {}

    def live_version(self, skill: Skill) -> Version | None:
        return Version.objects.filter(live_in__environment=self, skill=skill).first()


class Release(models.Model):
    """A set of skill versions, in one row so that nobody reads half. It is a candidate until deployed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    versions = JsonTextField()
    # Its routing index, and the encoder that fits it.
    index_key = models.CharField(max_length=64, blank=True)
    encoder = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Deployment(models.Model):
    class Kind(models.TextChoices):
        PUBLISH = "publish", _("Published")
        REVERT = "revert", _("Change undone")
        ROLLBACK = "rollback", _("Returned to an earlier release")
        # Served beside the live one, and never live itself.
        TRIAL = "canary", _("Trial release")
        ABORT = "abort", _("Trial stopped")

    environment = models.ForeignKey(Environment, models.PROTECT, related_name="deployments")
    number = models.PositiveIntegerField()
    release = models.ForeignKey(Release, models.PROTECT, related_name="deployments")
    kind = models.CharField(max_length=16, choices=Kind)
    # Skill id to [version id before, version id after], for the skills that it moved.
    moves = JsonTextField()
    change = models.ForeignKey("Change", models.PROTECT, null=True, related_name="deployments")
    returned_to = models.PositiveIntegerField(null=True)
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    # The clock or a trial's figures caused it, as the actor had arranged.
    is_automatic = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["environment", "number"], name="one_deployment_per_number"),
            models.UniqueConstraint(
                fields=["change", "kind"],
                condition=~models.Q(kind="canary"),
                name="published_and_undone_once",
            ),
        ]

    def later(self) -> models.QuerySet["Deployment"]:
        return Deployment.objects.filter(environment=self.environment_id, number__gt=self.number)

    def undone_since(self) -> models.QuerySet["Deployment"]:
        """Returns the later deployments that took back something that this one serves."""
        undoes = models.Q(kind__in=[self.Kind.REVERT, self.Kind.ROLLBACK])
        if self.kind == self.Kind.TRIAL:
            undoes |= models.Q(kind=self.Kind.ABORT, change=self.change_id)
        return self.later().filter(undoes)


class LiveSkill(models.Model):
    """The live release again as rows, for joins. A skill that left keeps its row, with no version."""

    environment = models.ForeignKey(Environment, models.PROTECT, related_name="live_skills")
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="live_in")
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="live_in")
    # The number of the last deployment that moved the skill.
    moved_in = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["environment", "skill"], name="one_live_version")]


class SwitchOff(models.Model):
    """Hides a skill in one environment. It outlasts publishes and rollbacks."""

    environment = models.ForeignKey(Environment, models.PROTECT, related_name="switch_offs")
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="switch_offs")
    reason = models.CharField(max_length=500, blank=True)
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["environment", "skill"], name="switched_off_once")]


class Generation(models.Model):
    """One row, bumped with anything that changes what agents are served. Web processes watch it."""

    number = models.PositiveBigIntegerField(default=0)

    @classmethod
    def bump(cls) -> None:
        cls.objects.update(number=models.F("number") + 1)

    @classmethod
    def current(cls) -> int:
        return Generation.objects.get().number
