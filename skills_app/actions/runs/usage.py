"""Records and sums how each skill fared in ended runs. It works in batches, off the path of any call."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import date
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from skills_app.models import Cause, DailyUsage, Run, SkillUse, Team
from skills_app.runtime.chat import offers
from skills_app.runtime.chat.stop_rules import ARGUMENT_ERRORS
from skills_app.runtime.errors import is_failure
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject

from . import spans
from .context import InstalledRunContext
from .guard_usage import record_guard_usage
from .hand_overs import announce_hand_overs

Outcome = SkillUse.Outcome

_CAUSES = {
    **dict.fromkeys(ARGUMENT_ERRORS, Cause.ARGUMENTS),
    **dict.fromkeys(("unavailable", "timeout", "outcome_unknown"), Cause.UPSTREAM),
}

_RUNS_PER_BATCH = 200

_DailyCounts = dict[tuple[int, date, int, UUID], Counter[str]]


@dataclass(frozen=True)
class Counts:
    uses: int = 0
    failed: int = 0
    absorbed: int = 0
    timed: int = 0
    milliseconds: int = 0
    refused: int = 0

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


@dataclass(frozen=True)
class Use:
    skill: str
    outcome: str
    tool: str = ""
    code: str = ""
    cause: str = ""
    milliseconds: int = 0


def uses_in_run(run: Run, toolbox: Toolbox) -> list[Use]:
    if run.kind in (Run.Kind.CALL, Run.Kind.TRY):
        return [_of_direct_call(run, toolbox)]
    turn = run.turn or {"skills": [], "calls": []}
    first = next(iter(turn.get("given") or turn["skills"]), "")
    calls = [each for each in turn["calls"] if each["tool"] not in (offers.FIND, offers.LOAD, offers.READ)]
    uses = [_of_turns_call(each, turn, first, toolbox) for each in calls]
    if run.state == Run.State.WAITING:
        asked = toolbox.owners.get(run.error["tool"])
        return [*uses, Use(first or (asked.name if asked else ""), Outcome.WAITING)]
    reason = run.error["code"] if run.error else turn.get("stop_reason", "answered")
    if reason == "too_many_calls" or (
        reason == "repeated_failures" and uses and uses[-1].outcome != Outcome.FAILED
    ):
        # The model went round in circles, so it was not told how to use the skill or what its result means.
        return [
            *uses,
            Use(uses[-1].skill if uses else first, Outcome.FAILED, code=reason, cause=Cause.DESCRIPTION),
        ]
    if run.error or reason in ("model_error", "deadline"):
        is_users_doing = run.state == Run.State.EXPIRED or not is_failure(run.error or {"code": reason})
        return [*uses, Use(first, Outcome.REFUSED if is_users_doing else Outcome.FAILED, code=reason)]
    return uses or [Use(first, Outcome.SUCCEEDED)]


def _of_direct_call(run: Run, toolbox: Toolbox) -> Use:
    # The time that a user or a supervisor took to answer is not the tool's.
    is_timed = run.finished_at and not run.asked
    milliseconds = (
        round(1000 * (run.finished_at - run.created_at).total_seconds())
        if run.finished_at and is_timed
        else 0
    )
    call = {"code": "", **(run.error or {}), "tool": run.tool, "ms": milliseconds, **run.trace}
    use = _of_call(call, toolbox.owners[run.tool].name)
    if run.state in (Run.State.WAITING, Run.State.EXPIRED):
        return replace(
            use, outcome=Outcome.WAITING if run.state == Run.State.WAITING else Outcome.REFUSED, cause=""
        )
    return use


def _of_turns_call(call: JsonObject, turn: JsonObject, first: str, toolbox: Toolbox) -> Use:
    owner = toolbox.owners.get(call["tool"])
    if owner is None or call["tool"] in turn.get("unseen", []):
        return Use(first, Outcome.FAILED, call["tool"], "unknown_tool", Cause.DESCRIPTION)
    use = _of_call(call, owner.name)
    if use.code == "unknown_tool":
        # The model wanted a real tool that it was not given.
        return replace(use, cause=Cause.DESCRIPTION if owner.name in turn["skills"] else Cause.ROUTING)
    return use if use.cause or owner.name in turn["skills"] else replace(use, cause=Cause.ROUTING)


def _of_call(call: JsonObject, skill: str) -> Use:
    code = "" if call.get("asks_the_user") else call["code"]
    if not code:
        outcome = Outcome.ABSORBED if call.get("fell_back") else Outcome.SUCCEEDED
    else:
        outcome = Outcome.FAILED if is_failure(call) else Outcome.REFUSED
    cause = Cause.UPSTREAM if call.get("fault") == "service" else _CAUSES.get(code, "")
    return Use(skill, outcome, call["tool"], code, cause, max(call["ms"], 0))


def record_usage() -> None:
    while _record_batch() == _RUNS_PER_BATCH:
        pass


def _record_batch() -> int:
    unrecorded = Run.objects.filter(is_filed=False)
    wide = ("answer", "arguments", "context", "used_texts", "draft_text", "deployment__moves")
    runs = list(unrecorded.select_related("deployment").defer(*wide).order_by("created_at")[:_RUNS_PER_BATCH])
    if not runs:
        return 0
    teams = dict(Team.objects.values_list("slug", "pk"))
    counts: _DailyCounts = defaultdict(Counter)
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
        SkillUse.objects.filter(run__in=won).delete()
        skill_uses = [each for run in won for each in _skill_uses(run, teams, counts)]
        SkillUse.objects.bulk_create(skill_uses)
        _add_to_daily_usage(counts)
        record_guard_usage(ended := [run for run in won if run.state != Run.State.WAITING])
        announce_hand_overs(skill_uses)
    spans.export(ended)
    return len(runs)


def _skill_uses(run: Run, teams: dict[str, int], counts: _DailyCounts) -> list[SkillUse]:
    release, number = InstalledRunContext(run).release, run.deployment.number if run.deployment else 0
    skill_uses, saved = [], (run.turn or {}).get("tokens", {}).get("saved", 0)
    for use in uses_in_run(run, release.toolbox):
        skill = release.skills.get(use.skill)
        skill_use = SkillUse(run=run, environment_id=run.environment_id, release=number, session=run.session)
        skill_use.tool = use.tool
        skill_use.outcome = use.outcome
        skill_use.code = use.code
        skill_use.cause = use.cause
        skill_use.milliseconds = use.milliseconds
        skill_uses.append(skill_use)
        if skill:
            skill_use.skill_id, skill_use.team_id = skill.skill_id, teams.get(skill.document.team)
        if skill and run.state != Run.State.WAITING:
            day_counts = counts[run.environment_id, run.created_at.date(), number, skill.skill_id]
            day_counts.update(filter(None, ["uses", str(use.outcome), str(use.cause)]))
            day_counts.update(
                timed=int(use.milliseconds > 0), milliseconds=use.milliseconds, tokens_saved=saved
            )
            saved = 0
    return skill_uses


def _add_to_daily_usage(counts: _DailyCounts) -> None:
    # In one order, so that two workers cannot deadlock.
    for (environment_id, day, release, skill_id), added in sorted(counts.items()):
        row, _is_new = DailyUsage.objects.get_or_create(
            environment_id=environment_id, day=day, release=release, skill_id=skill_id
        )
        DailyUsage.objects.filter(pk=row.pk).update(
            **{name: F(name) + count for name, count in added.items()}
        )
