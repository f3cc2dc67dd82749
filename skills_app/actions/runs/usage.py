"""Sums up ended runs, routed messages and scores. It works in batches, off the path of any call."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from skills_app.models import (
    DailyUsage,
    Deployment,
    RoutedMessage,
    Run,
    Score,
    SkillUse,
    Step,
    Team,
    release_cache,
)
from skills_app.models.usage import UsageKey, quarter_hour

from . import spans
from .guard_usage import record_guard_usage
from .hand_overs import announce_hand_overs, one_for_each_hand_over
from .outcomes import Outcome, Use, uses_in_run

_PER_BATCH = 200

_Sums = dict[UsageKey, Counter[str]]


@dataclass(frozen=True)
class Counts:
    uses: int = 0
    failed: int = 0
    absorbed: int = 0
    timed: int = 0
    milliseconds: int = 0
    refused: int = 0
    # Those of the refused that a guard stopped.
    stopped: int = 0

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Counts":
        return cls(**{each.name: int(row[each.name] or 0) for each in fields(cls)})

    @classmethod
    def sum_of(cls, daily_usage: QuerySet[DailyUsage]) -> "Counts":
        return cls.from_row(daily_usage.aggregate(**{each.name: Sum(each.name) for each in fields(cls)}))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: value + getattr(other, name) for name, value in asdict(self).items()})

    def __sub__(self, other: "Counts") -> "Counts":
        return Counts(**{name: max(value - getattr(other, name), 0) for name, value in asdict(self).items()})

    @property
    def failures(self) -> int:
        """Counts the failed uses and those that a fallback hid, since the skill is no less broken."""
        return self.failed + self.absorbed

    @property
    def failure_percent(self) -> float | None:
        """Returns the share of failures, which rounding never makes 0 while anything has failed."""
        if not self.uses:
            return None
        return max(round(100 * self.failures / self.uses, 1), 0.1 if self.failures else 0.0)

    @property
    def success_percent(self) -> float | None:
        return None if self.failure_percent is None else round(100 - self.failure_percent, 1)

    @property
    def mean_ms(self) -> int | None:
        return round(self.milliseconds / self.timed) if self.timed else None


def record_usage() -> None:
    while _PER_BATCH in [_record_runs(), _record_messages(), _record_scores()]:
        pass


def _record_runs() -> int:
    unrecorded = Run.objects.filter(is_filed=False)
    wide = ("answer", "arguments", "context", "used_texts", "draft_text", "deployment__moves")
    runs = list(unrecorded.select_related("deployment").defer(*wide).order_by("created_at")[:_PER_BATCH])
    if not runs:
        return 0
    teams = dict(Team.objects.values_list("slug", "pk"))
    sums: _Sums = defaultdict(Counter)
    with transaction.atomic():
        # Whoever flips the flag counts the run, so several workers never count one twice.
        # SQLite ignores the row locks, but its transaction holds the whole database.
        free = (
            unrecorded.filter(pk__in=[run.pk for run in runs]).select_for_update(no_key=True).order_by("pk")
        )
        states = dict(free.values_list("pk", "state"))
        won = [run for run in runs if states.get(run.pk) == run.state]
        Run.objects.filter(pk__in=[run.pk for run in won]).update(is_filed=True)
        won = [run for run in won if run.agent_id and run.state not in Run.BUSY]
        uses = _uses(won)
        SkillUse.objects.filter(run__in=won).delete()
        skill_uses = [each for run in won for each in _skill_uses(run, uses[run], teams, sums)]
        SkillUse.objects.bulk_create(skill_uses)
        for each in one_for_each_hand_over(skill_uses):
            sums[UsageKey.of(each.run, each.skill_id)].update(["handed_over"])
        DailyUsage.add(sums)
        record_guard_usage(ended := [run for run in won if run.state != Run.State.WAITING])
        announce_hand_overs(skill_uses)
    spans.export({run: uses[run] for run in ended})
    return len(runs)


def _uses(runs: list[Run]) -> dict[Run, list[Use]]:
    failed = defaultdict(list)
    for step in Step.objects.filter(run__in=runs, error__isnull=False).defer(
        "arguments", "request", "result"
    ):
        failed[step.run_id].append(step)
    return {
        run: uses_in_run(run, release_cache.of_deployment(run.deployment).toolbox, failed[run.pk])
        for run in runs
    }


def _skill_uses(run: Run, uses: list[Use], teams: dict[str, int], sums: _Sums) -> list[SkillUse]:
    release = release_cache.of_deployment(run.deployment)
    skill_uses, saved = [], (run.turn or {}).get("tokens", {}).get("saved", 0)
    for use in uses:
        skill = release.skills.get(use.skill)
        key = UsageKey.of(run, skill.skill_id if skill else None)
        skill_uses.append(
            SkillUse(
                run=run,
                environment_id=run.environment_id,
                release=key.release,
                session=run.session,
                skill_id=key.skill_id,
                team_id=teams.get(skill.document.team) if skill else None,
                **{name: getattr(use, name) for name in ("tool", "outcome", "code", "cause", "milliseconds")},
            )
        )
        # Small talk is no use of anything, but a failure is one wherever it happens.
        if run.state == Run.State.WAITING or not (skill or use.outcome == Outcome.FAILED):
            continue
        sums[key].update(tokens_saved=saved)
        saved = 0
        if use.is_counted:
            sums[key].update(filter(None, ["uses", "itemized", str(use.outcome), str(use.cause)]))
            sums[key].update(
                timed=int(use.milliseconds > 0), milliseconds=use.milliseconds, stopped=int(use.is_stopped)
            )
    return skill_uses


def _record_messages() -> int:
    uncounted = RoutedMessage.objects.filter(is_counted=False).order_by("pk")
    # Asked first, since on SQLite a transaction would hold up every writer.
    if not uncounted.exists():
        return 0

    @cache
    def skill_ids(environment_id: int, number: int) -> dict[str, UUID]:
        deployment = (
            Deployment.objects.filter(environment=environment_id, number=number).defer("moves").first()
        )
        return {name: each.skill_id for name, each in release_cache.of_deployment(deployment).skills.items()}

    sums: _Sums = defaultdict(Counter)
    with transaction.atomic():
        free = uncounted.select_for_update(no_key=True, skip_locked=True)
        won = list(free.values_list("pk", "environment", "created_at", "release", "skill_name")[:_PER_BATCH])
        RoutedMessage.objects.filter(pk__in=[row[0] for row in won]).update(is_counted=True)
        for _pk, environment_id, created_at, number, name in won:
            skill_id = skill_ids(environment_id, number).get(name)
            sums[UsageKey(environment_id, *quarter_hour(created_at), number, skill_id)].update(["messages"])
        DailyUsage.add(sums)
    return len(won)


def _record_scores() -> int:
    """Counts scores for the skills that their runs used, once those are known."""
    uncounted = Score.objects.filter(is_counted=False, run__is_filed=True, run__finished_at__isnull=False)
    uncounted = uncounted.exclude(run__state__in=[*Run.BUSY, Run.State.WAITING])
    if not uncounted.exists():
        return 0
    sums: _Sums = defaultdict(Counter)
    with transaction.atomic():
        won = list(uncounted.select_for_update(of=["self"], skip_locked=True)[:_PER_BATCH])
        scores = {score.pk: score for score in won}
        used = SkillUse.objects.filter(run__in=scores, skill__isnull=False).order_by()
        columns = ("run", "environment", "run__created_at", "release", "skill")
        for run_id, environment_id, created_at, number, skill_id in used.values_list(*columns).distinct():
            points, earlier = scores[run_id].points, scores[run_id].counted_points
            sums[UsageKey(environment_id, *quarter_hour(created_at), number, skill_id)].update(
                scores=int(earlier is None), score_points=points - (earlier or 0)
            )
        Score.objects.filter(pk__in=scores).update(is_counted=True, counted_points=F("points"))
        DailyUsage.add(sums)
    return len(won)
