"""Sums what each guard did in ended runs, for the dashboard."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from uuid import UUID

from skills_app.models import DailyGuardUsage, Escalation, Run, Skill, Step
from skills_app.models.usage import UsageKey
from skills_app.runtime.guards import records
from skills_app.runtime.guards.records import RecordedVerdict

from .context import InstalledRunContext


def record_guard_usage(ended: list[Run]) -> None:
    """Adds these runs to the daily counts. The caller sees to it that no run comes twice."""
    runs = {run.pk: run for run in ended}
    counts: dict[UsageKey, Counter[str]] = defaultdict(Counter)

    @cache
    def named(skill: str) -> UUID | None:
        return (
            Skill.objects.filter(versions__name=skill)
            .order_by("versions")
            .values_list("pk", flat=True)
            .last()
        )

    for run_id, skill, title, names in (*_verdicts(runs), *_escalations(runs)):
        run = runs[run_id]
        # A guard that went live after the run's release is not in that release.
        released = InstalledRunContext(run).release.skills.get(skill)
        if skill_id := released.skill_id if released else named(skill):
            counts[UsageKey.of(run, skill_id, title)].update(names)
    DailyGuardUsage.add(counts)


def _verdicts(runs: dict[UUID, Run]) -> Iterator[tuple[UUID, str, str, list[str]]]:
    by_run = defaultdict(list)
    for step in Step.objects.filter(run__in=runs, trace__contains='"verdicts":').defer("request", "result"):
        by_run[step.run_id].append(step)
    for run_id, steps in by_run.items():
        failed = {step.key for step in steps if step.error}
        for call in records.calls_in(steps, {}):
            for each in call.verdicts:
                yield run_id, each.skill, each.title, ["calls", *_counted_as(each, call.step in failed)]


def _counted_as(verdict: RecordedVerdict, has_failed: bool) -> list[str]:
    if verdict.outcome == "passed":
        return []
    if verdict.mode == "watch":
        return ["would_stop"]
    if verdict.outcome == "unknown":
        return ["stopped", "unworkable"]
    # A workflow goes on past a guard that only its own write has broken.
    return ["stopped"] if has_failed and verdict.otherwise != "escalate" else []


def _escalations(runs: dict[UUID, Run]) -> Iterator[tuple[UUID, str, str, list[str]]]:
    rows = Escalation.objects.filter(run__in=runs).values_list("run", "skill_name", "guard", "answer")
    for run_id, skill, title, answer in rows:
        yield run_id, skill, title, ["escalated", *filter(None, [answer])]
