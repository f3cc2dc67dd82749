"""Replays the last week's real calls against guards that are about to change. It sends nothing."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from functools import cached_property, partial
from itertools import takewhile
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from skills_app.models import Run, Step
from skills_app.runtime import arguments
from skills_app.runtime.errors import ToolError
from skills_app.runtime.guards import facts, records, verdicts
from skills_app.runtime.guards.records import RecordedCall
from skills_app.runtime.journal import HELD, LOOKUP, SET_ASIDE
from skills_app.runtime.workflows.rechecks import is_a_call
from skills_app.spec import guard_fields, jsontext, limits
from skills_app.spec.guard_changes import GuardChange, OwnedGuard
from skills_app.spec.guards import Guard, Lookup
from skills_app.spec.jsontext import JsonObject

from .guard_check import Comparison

_RUNS_PER_BATCH = 50
# Of the sessions of one batch of runs.
_MOST_EARLIER_STEPS = 5_000
_LOOK_BACK = timedelta(hours=limits.FACT_HOURS)
# Unless the service said so, these calls never came as far as their guards.
_TURNED_AWAY = ("invalid_argument", "missing_argument", "forbidden", "unknown_tool")
_STOPS = ("failed", "unknown")


@dataclass
class Replayed:
    """How one guard would have judged the calls of its tools."""

    skill: str
    title: str
    tools: list[str]
    # None for a guard that is removed.
    otherwise: str | None
    mode: str | None
    calls: int = 0
    stopped: int = 0
    # Of those stopped: the calls for which it has no answer, as when their session lacks a fact.
    unworkable: int = 0
    # Those for which a look-up or a fact was not recorded.
    unjudged: int = 0
    # Those that were judged on what the agent had read earlier in their session.
    from_earlier_reads: int = 0
    # Those that it stops as it is live, and would not.
    let_through: int = 0
    # The latest of them, each as a run's id and a step's key, so that the values go when the run does.
    stopped_calls: list[list[str]] = field(default_factory=list)
    let_through_calls: list[list[str]] = field(default_factory=list)


def replay(comparison: Comparison) -> JsonObject:
    """Returns a `Replayed` for each guard that differs. `is_whole` is false if a limit left calls out."""
    replayer, deadline = _Replayer(comparison), time.monotonic() + limits.REPLAY_SECONDS
    run_ids, is_whole = replayer.recent_runs()
    batches = (run_ids[at : at + _RUNS_PER_BATCH] for at in range(0, len(run_ids), _RUNS_PER_BATCH))
    calls = (call for batch in batches for call in replayer.calls_in(batch))
    for number, call in enumerate(calls):
        if number >= limits.CALLS_REPLAYED or time.monotonic() > deadline:
            is_whole = False
            break
        replayer.count(call)
    return {"replayed": [asdict(each) for each in replayer.counts], "is_whole": is_whole}


@dataclass
class _Call:
    """One call, with all that was recorded around it."""

    replayer: "_Replayer"
    run: Run
    recorded: RecordedCall
    # The steps that its session took before it, the latest first. None if they were too many to read.
    earlier: list[Step] | None
    # Of the last `outcome`.
    lacks_record: bool = False
    used_earlier_read: bool = False

    def outcome(self, guard: Guard, *, is_live: bool) -> str:
        """Returns the verdict's outcome, or `unjudged`."""
        self.lacks_record = self.used_earlier_read = False
        call = self.recorded if is_live else self._with_new_facts
        if self.earlier is None and not is_live and self.replayer.reads_changed_fact(guard):
            return "unjudged"
        data = verdicts.call_data(call.arguments, call.context, call.facts, call.now, call.unsure)
        verdict = verdicts.judge(guard, data, partial(self._fetch, call))
        return "unjudged" if self.lacks_record else verdict.outcome

    @cached_property
    def _with_new_facts(self) -> RecordedCall:
        """The call with the facts that the new `remember`s would have left from its session's calls."""
        call, changed = self.recorded, self.replayer.changed_facts
        if call.facts is None or not changed:
            return call
        known = {name: value for name, value in call.facts.items() if name not in changed}
        for step in reversed(self.earlier or []):
            tool = self.replayer.tools.get(self.replayer.name_now(step.tool))
            if tool and is_a_call(step.key) and not step.error and changed & tool.remember.keys():
                data = verdicts.call_data(step.arguments, step.run.context, known, step.started_at)
                remember = {name: source for name, source in tool.remember.items() if name in changed}
                values, _failures = facts.worked_out(remember, data | {"result": step.result})
                known = {name: value for name, value in (known | values).items() if value is not None}
        return replace(call, facts=known)

    def _fetch(self, call: RecordedCall, lookup: Lookup, inputs: JsonObject) -> Any:
        name_now, refused = self.replayer.name_now, f"the look-up {lookup.id} was refused"
        tool = self.replayer.tools[name_now(lookup.tool)]
        try:
            context = verdicts.with_facts(tool, call.context, call.facts or {})
            # A connection's zone may have settled a time without an offset, so that is no refusal.
            values = arguments.prepare(tool, inputs, context, zone=lambda: "UTC").values
        except ToolError:
            raise verdicts.LookupFailed(refused) from None
        # What was read before a write may no longer have been so.
        fresh = takewhile(lambda step: step.tool not in self.replayer.writes, self.earlier or [])
        for step in (*call.lookups, *fresh):
            if name_now(step.tool) != tool.name or not _same(step.arguments, values):
                continue
            if step.error and step.error["code"] == "rejected" and step.trace.get("attempts"):
                raise verdicts.LookupFailed(refused)
            if step.finished_at and not step.error:
                self.used_earlier_read |= step not in call.lookups
                return step.result
        self.lacks_record = True
        raise verdicts.LookupFailed(f"the look-up {lookup.id} was not recorded")


class _Replayer:
    """Tools go by the names that they would have, although older steps know them by others."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.renamed = comparison.renamed
        old = {self.name_now(name): tool for name, tool in comparison.old.tools.items()}
        self.tools = old | comparison.new.tools
        self.writes = self._all_names({name for name, tool in self.tools.items() if tool.risk != "read"})
        before, after = (
            {(name, *each) for name, tool in side.items() for each in tool.remember.items()}
            for side in (old, comparison.new.tools)
        )
        self.changed_facts = {fact for _tool, fact, _source in before ^ after}
        self.counts = [self._uncounted(change) for change in comparison.changes]
        self.guarded = self._all_names({name for each in self.counts for name in each.tools})
        sides = (owned for each in comparison.changes for owned in (each.before, each.after) if owned)
        self.read_earlier = self._all_names(
            {self.name_now(lookup.tool) for owned in sides for lookup in owned.guard.lookups}
            | {tool for tool, fact, _source in after if fact in self.changed_facts}
        )

    def name_now(self, name: str) -> str:
        return self.renamed.get(name, name)

    def reads_changed_fact(self, guard: Guard) -> bool:
        facts_read = (each.path[1:2] for each in guard_fields.read_by(guard) if each.path[0] == "session")
        return any(self.changed_facts.intersection(name or self.changed_facts) for name in facts_read)

    def recent_runs(self) -> tuple[list[UUID], bool]:
        """Returns the runs that may hold a guarded call, the latest first, and whether those are all."""
        since, most = timezone.now() - timedelta(days=limits.REPLAY_DAYS), 2 * limits.CALLS_REPLAYED
        # A call that is still held, or was never confirmed, has only the note of its wait.
        wanted = (Q(tool__in=self.guarded) & ~Q(key__contains=LOOKUP)) | Q(key__contains=HELD)
        steps = self._real_steps().filter(wanted, run__created_at__gte=since).order_by("-pk")
        found = list(steps.values_list("run", flat=True)[: most + 1]) if self.guarded else []
        return list(dict.fromkeys(found)), len(found) <= most

    def calls_in(self, run_ids: Collection[UUID]) -> Iterator[_Call]:
        runs = Run.objects.only("agent", "session", "context", "created_at").in_bulk(run_ids)
        by_run = defaultdict(list)
        wanted = Q(tool__in=self.guarded) | Q(key__contains=HELD) | Q(key__contains=LOOKUP)
        for step in Step.objects.filter(wanted, run__in=run_ids).defer("request"):
            by_run[step.run_id].append(step)
        by_session = self._sessions([run for run in runs.values() if run.session])
        for run in filter(None, map(runs.get, run_ids)):
            for call in reversed(_calls(run, by_run[run.pk])):
                if call.tool not in self.guarded:
                    continue
                steps = by_session and by_session.get((run.agent_id, run.session))
                earlier = [each for each in steps or [] if each.finished_at and each.finished_at <= call.now]
                yield _Call(self, run, call, None if by_session is None and run.session else earlier)

    def count(self, call: _Call) -> None:
        tool, place = self.name_now(call.recorded.tool), [str(call.run.pk), call.recorded.step]
        for change, counts in zip(self.comparison.changes, self.counts, strict=True):
            if tool not in counts.tools:
                continue
            before, after = (
                owned.guard if owned and tool in self._tools(owned) else None
                for owned in (change.before, change.after)
            )
            outcome = call.outcome(after, is_live=False) if after else "passed"
            counts.calls += 1
            counts.from_earlier_reads += bool(after) and call.used_earlier_read and outcome != "unjudged"
            counts.unworkable += outcome == "unknown"
            if outcome in _STOPS:
                counts.stopped += 1
                counts.stopped_calls = [*counts.stopped_calls, place][: limits.REPLAYED_CALLS_LISTED]
            goes_through = outcome == "passed" or (after and after.mode == "watch")
            was = (
                call.outcome(before, is_live=True)
                if before and before.mode == "enforce" and goes_through
                else ""
            )
            counts.unjudged += outcome == "unjudged" or (was == "unjudged" and not after)
            if was in _STOPS:
                counts.let_through += 1
                counts.let_through_calls = [*counts.let_through_calls, place][: limits.REPLAYED_CALLS_LISTED]

    def _uncounted(self, change: GuardChange) -> Replayed:
        tools = list(dict.fromkeys([*self._tools(change.after), *self._tools(change.before)]))
        guard, stays = change.latest.guard, change.after is not None
        otherwise, mode = (guard.otherwise, guard.mode) if stays else (None, None)
        return Replayed(change.latest.skill.name, guard.title, tools, otherwise, mode)

    def _tools(self, owned: OwnedGuard | None) -> list[str]:
        return [self.name_now(name) for name in owned.tools] if owned else []

    def _all_names(self, tools: set[str]) -> set[str]:
        return tools | {old for old, new in self.renamed.items() if new in tools}

    def _real_steps(self) -> QuerySet[Step]:
        return Step.objects.filter(
            run__environment=self.comparison.environment,
            run__kind__in=[Run.Kind.CALL, Run.Kind.CHAT],
            run__agent__isnull=False,
        )

    def _sessions(self, runs: list[Run]) -> dict[tuple[int | None, str], list[Step]] | None:
        """Returns the steps of these runs' sessions that bear on a guard, or None if they are too many."""
        if not (runs and self.read_earlier):
            return {}
        steps = self._real_steps().filter(
            run__agent__in={run.agent_id for run in runs},
            run__session__in={run.session for run in runs},
            run__created_at__gte=min(run.created_at for run in runs) - _LOOK_BACK,
        )
        steps = steps.filter(tool__in=self.read_earlier | self.writes).select_related("run")
        wide = ("request", "run__answer", "run__arguments", "run__turn", "run__trace")
        found = list(steps.defer(*wide).order_by("-pk")[: _MOST_EARLIER_STEPS + 1])
        by_session = defaultdict(list)
        for step in found:
            # A write that a guard stopped changed nothing.
            if not (step.error and "guard" in step.error):
                by_session[step.run.agent_id, step.run.session].append(step)
        return by_session if len(found) <= _MOST_EARLIER_STEPS else None


def _calls(run: Run, steps: list[Step]) -> list[RecordedCall]:
    """Returns a run's calls. One that had no session and met no guard left nothing but its step."""
    recorded = records.calls_in(steps, run.context)
    keys = {each.step for each in recorded}
    no_facts: JsonObject | None = {} if run.session else None
    return recorded + [
        RecordedCall(step.key, step.tool, step.arguments, run.context, no_facts, [], step.started_at)
        for step in steps
        if step.tool and step.key not in keys and is_a_call(step.key) and SET_ASIDE not in step.key
        if not (step.error and step.error["code"] in _TURNED_AWAY and not step.trace.get("attempts"))
    ]


def _same(one: JsonObject, other: JsonObject) -> bool:
    return one.keys() == other.keys() and all(jsontext.same(one[name], other[name]) for name in one)
