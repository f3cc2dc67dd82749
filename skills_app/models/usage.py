"""Each use of a skill, and their daily sums. Searches and charts read these, and not the runs."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from .people import Team
from .releases import Environment
from .runs import Run
from .skills import Skill


class Cause(models.TextChoices):
    ARGUMENTS = "arguments", _("Arguments")
    DESCRIPTION = "description", _("Description")
    ROUTING = "routing", _("Routing")
    UPSTREAM = "upstream", _("The service")


class SkillUse(models.Model):
    """One use of a skill in a run: a call, or a turn that was routed to it and called nothing."""

    class Outcome(models.TextChoices):
        SUCCEEDED = "succeeded", _("Worked")
        ABSORBED = "absorbed", _("Answered by a fallback")
        REFUSED = "refused", _("Refused or handed over")
        FAILED = "failed", _("Failed")
        WAITING = "waiting", _("Waiting for the user or a supervisor")

    run = models.ForeignKey(Run, models.CASCADE, related_name="skill_uses")
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+", db_index=False)
    release = models.PositiveIntegerField()
    session = models.CharField(max_length=200, blank=True)
    # None for a turn that reached no skill.
    skill = models.ForeignKey(Skill, models.CASCADE, null=True, related_name="+", db_index=False)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", db_index=False)
    tool = models.CharField(max_length=64, blank=True)
    outcome = models.CharField(max_length=16, choices=Outcome)
    code = models.CharField(max_length=32, blank=True)
    cause = models.CharField(max_length=16, choices=Cause, blank=True)
    milliseconds = models.PositiveIntegerField(default=0)

    class Meta:
        db_table = "skills_app_mention"
        ordering = ["-id"]
        indexes = [
            models.Index(fields=[name, "-id"])
            for name in ("session", "skill", "team", "release", "outcome", "cause")
        ] + [models.Index(fields=["skill", name, "-id"]) for name in ("outcome", "cause")]


class DailyUsage(models.Model):
    """A day's counts for one skill in one release. These outlive the runs."""

    COUNTS = ("uses", *SkillUse.Outcome.values[:-1], *Cause.values, "timed", "milliseconds", "tokens_saved")

    day = models.DateField()
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+", db_index=False)
    release = models.PositiveIntegerField()
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="+")

    uses = models.PositiveBigIntegerField(default=0)
    succeeded = models.PositiveBigIntegerField(default=0)
    absorbed = models.PositiveBigIntegerField(default=0)
    refused = models.PositiveBigIntegerField(default=0)
    failed = models.PositiveBigIntegerField(default=0)
    arguments = models.PositiveBigIntegerField(default=0)
    description = models.PositiveBigIntegerField(default=0)
    routing = models.PositiveBigIntegerField(default=0)
    upstream = models.PositiveBigIntegerField(default=0)
    # The uses whose time is known, and that time.
    timed = models.PositiveBigIntegerField(default=0)
    milliseconds = models.PositiveBigIntegerField(default=0)
    tokens_saved = models.PositiveBigIntegerField(default=0)

    class Meta:
        db_table = "skills_app_tally"
        constraints = [
            models.UniqueConstraint(fields=["environment", "day", "release", "skill"], name="one_tally")
        ]


class DailyGuardUsage(models.Model):
    """A day's counts for one guard, by its title. These outlive the runs too."""

    COUNTS = ("calls", "stopped", "unworkable", "would_stop", "escalated", "allowed", "denied")

    day = models.DateField()
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+", db_index=False)
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="+")
    guard = models.CharField(max_length=200)

    calls = models.PositiveBigIntegerField(default=0)
    # Refused or handed over, and those of them for which it could not be worked out.
    stopped = models.PositiveBigIntegerField(default=0)
    unworkable = models.PositiveBigIntegerField(default=0)
    # While it only watched.
    would_stop = models.PositiveBigIntegerField(default=0)
    escalated = models.PositiveBigIntegerField(default=0)
    allowed = models.PositiveBigIntegerField(default=0)
    denied = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["environment", "day", "skill", "guard"], name="one_daily_guard_usage"
            )
        ]
