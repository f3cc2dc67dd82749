"""Each use of a skill, agents' scores, and their sums. Searches and charts read these, and not the runs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import F, Q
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
    CONNECTION = "connection", _("The connection")
    REQUEST = "request", _("The request")
    SETUP = "setup", _("The setup")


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


class Score(models.Model):
    """How good an agent says that a run was, in hundredths. A later score replaces an earlier one."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="score")
    points = models.PositiveSmallIntegerField()
    # What the sums hold of it so far.
    counted_points = models.PositiveSmallIntegerField(null=True)
    is_counted = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["run"], condition=Q(is_counted=False), name="uncounted_scores")]


# As a NamedTuple beside an abstract model, it would send mypy's Django plugin round in circles.
@dataclass(frozen=True)
class UsageKey:
    """The row that something is counted in."""

    environment_id: int
    day: date
    minute: int
    release: int
    skill_id: UUID | None
    guard: str | None = None

    @classmethod
    def of(cls, run: Run, skill_id: UUID | None, guard: str | None = None) -> "UsageKey":
        release = run.deployment.number if run.deployment else 0
        return cls(run.environment_id, *quarter_hour(run.created_at), release, skill_id, guard)

    def as_filter(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "guard" or value is not None}


def quarter_hour(moment: datetime) -> tuple[date, int]:
    """Returns the `day` and `minute` of the rows that count this moment."""
    moment = moment.astimezone(UTC)
    return moment.date(), 60 * moment.hour + moment.minute // 15 * 15


def counted_since(moment: datetime) -> Q:
    day, minute = quarter_hour(moment)
    return Q(day__gte=day) & (Q(day__gt=day) | Q(minute__gte=minute))


class Usage(models.Model):
    """Counts for a quarter of an hour, so that they add up to the days of any time zone."""

    # In UTC. Earlier versions counted whole days, which stand at noon, in the local day with most of it.
    day = models.DateField()
    minute = models.PositiveSmallIntegerField(default=720, db_default=720)
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+", db_index=False)
    release = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True

    @classmethod
    def add(cls, counts: Mapping[UsageKey, Counter[str]]) -> None:
        # In one order, so that two workers cannot deadlock.
        keys = {key: key.as_filter() for key in sorted(counts, key=str)}
        cls._default_manager.bulk_create([cls(**each) for each in keys.values()], ignore_conflicts=True)
        for key, row in keys.items():
            if added := {name: F(name) + count for name, count in counts[key].items() if count}:
                cls._default_manager.filter(**row).update(**added)


class DailyUsage(Usage):
    """The counts of one skill in one release. These outlive the runs."""

    COUNTS = (
        *("uses", *SkillUse.Outcome.values[:-1], *Cause.values, "timed", "milliseconds", "tokens_saved"),
        *("itemized", "stopped", "handed_over", "messages", "scores", "score_points"),
    )

    # None for the messages that matched nothing, and for failures that belong to no skill.
    skill = models.ForeignKey(Skill, models.CASCADE, null=True, related_name="+")

    uses = models.PositiveBigIntegerField(default=0)
    succeeded = models.PositiveBigIntegerField(default=0)
    absorbed = models.PositiveBigIntegerField(default=0)
    refused = models.PositiveBigIntegerField(default=0)
    failed = models.PositiveBigIntegerField(default=0)
    arguments = models.PositiveBigIntegerField(default=0)
    description = models.PositiveBigIntegerField(default=0)
    routing = models.PositiveBigIntegerField(default=0)
    upstream = models.PositiveBigIntegerField(default=0)
    connection = models.PositiveBigIntegerField(default=0)
    request = models.PositiveBigIntegerField(default=0)
    setup = models.PositiveBigIntegerField(default=0)
    # The uses whose time is known, and that time.
    timed = models.PositiveBigIntegerField(default=0)
    milliseconds = models.PositiveBigIntegerField(default=0)
    tokens_saved = models.PositiveBigIntegerField(default=0)
    # The uses that the next two are out of. Earlier versions did not count those.
    itemized = models.PositiveBigIntegerField(default=0)
    stopped = models.PositiveBigIntegerField(default=0)
    handed_over = models.PositiveBigIntegerField(default=0)
    # Those that routing gave to the skill first.
    messages = models.PositiveBigIntegerField(default=0)
    scores = models.PositiveBigIntegerField(default=0)
    score_points = models.BigIntegerField(default=0)

    class Meta:
        db_table = "skills_app_tally"
        constraints = [
            models.UniqueConstraint(
                fields=["environment", "day", "minute", "release", "skill"], name="one_tally"
            ),
            models.UniqueConstraint(
                fields=["environment", "day", "minute", "release"],
                condition=Q(skill=None),
                name="one_tally_of_no_skill",
            ),
        ]
        indexes = [models.Index(fields=["environment", "release"], name="usage_by_release")]


class DailyGuardUsage(Usage):
    """The counts of one guard, by its title. These outlive the runs too."""

    COUNTS = ("calls", "stopped", "unworkable", "would_stop", "escalated", "allowed", "denied")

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
                fields=["environment", "day", "minute", "release", "skill", "guard"],
                name="one_daily_guard_usage",
            )
        ]
