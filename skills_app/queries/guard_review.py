"""What a reviewer is told about guards: which get weaker, and what they would have done to real calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any
from uuid import UUID

from django.http import Http404

from skills_app.actions.publishing.guard_check import Comparison
from skills_app.models import Check, User
from skills_app.runtime.guards import records
from skills_app.spec.guard_changes import GuardChange, OwnedGuard
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem

from . import runs

# For all the guards of a change, since each call's trace is read in order to mask it.
_MOST_CALLS_SHOWN = 100
_NEW_OUTCOMES = {
    "refuse": _("A call that breaks it will now be refused."),
    "escalate": _("A supervisor will now be able to allow a call that breaks it."),
    "handoff": _("A call that breaks it will now be handed over to %(queue)s."),
}


@dataclass(frozen=True)
class Headlines:
    # What may let through a call that is stopped today.
    weakened: list[Problem]
    others: list[Problem]


@dataclass(frozen=True)
class ShownCall:
    run: UUID
    tool: str
    arguments: Any
    at: datetime


def headlines_of(check: Check) -> Headlines:
    # A check that has run through knows whether any guard differs, which spares loading two releases.
    if check.gate and not check.guards:
        return Headlines([], [])
    return headlines(Comparison.of_check(check))


def headlines(comparison: Comparison) -> Headlines:
    found = Headlines([], [])
    for change in comparison.changes:
        was_enforced = change.before and change.before.guard.mode == "enforce"
        (found.weakened if was_enforced else found.others).extend(
            map(change.latest.named_in, _losses(change))
        )
        found.others.extend(map(change.latest.named_in, _gains(change)))
    found.weakened.extend(comparison.confirmations_dropped())
    return found


def _losses(change: GuardChange) -> Iterator[Problem]:
    if change.before is None:
        return
    if change.after is None:
        yield problem(_("It is removed."))
        return
    old, new = change.before.guard, change.after.guard
    if (old.mode, new.mode) == ("enforce", "watch"):
        yield problem(_("It will only watch, and stop nothing."))
    if change.has_new_rule:
        yield problem(_("Its condition or its look-ups change, which may loosen it."))
    if old.otherwise != new.otherwise != "refuse":
        yield problem(_NEW_OUTCOMES[new.otherwise], queue=new.queue)
    if change.before.skill.team != change.after.skill.team:
        yield problem(_("It passes to the team %(team)s."), team=change.after.skill.team)
    for template, names in (
        (_("It will no longer guard %(names)s."), change.lost),
        (_("%(names)s will reach the same service as a tool that it guards, without it."), change.twins),
        (_("It relies on %(names)s, where a change may loosen it."), change.foundations),
    ):
        if names:
            yield problem(template, names=", ".join(names))


def _gains(change: GuardChange) -> Iterator[Problem]:
    if change.after is None:
        return
    if change.before is None:
        yield _added(change.after)
        return
    old, new = change.before.guard, change.after.guard
    if (old.mode, new.mode) == ("watch", "enforce"):
        yield problem(_("It only watched until now, and will be enforced."))
    if old.otherwise != new.otherwise == "refuse":
        yield problem(_NEW_OUTCOMES["refuse"])
    if change.gained:
        yield problem(_("It will also guard %(names)s."), names=", ".join(change.gained))


def _added(owned: OwnedGuard) -> Problem:
    watches = owned.guard.mode == "watch"
    template = _("It is new, and only watches %(names)s.") if watches else _("It is new, on %(names)s.")
    return problem(template, names=", ".join(owned.tools))


def replayed(viewer: User, check: Check) -> list[JsonObject]:
    """Returns each guard's counts, with those of its calls that the viewer's traces show."""
    rows, lists = (check.guards or {}).get("replayed", []), ("stopped_calls", "let_through_calls")
    share = max(_MOST_CALLS_SHOWN // (sum(bool(row[name]) for row in rows for name in lists) or 1), 1)

    @cache
    def calls_of(run: str) -> dict[str, ShownCall]:
        try:
            trace = runs.trace(viewer, UUID(run))
        except Http404:
            return {}
        found = [(each.key, each.tool, each.arguments, each.started_at) for each in trace.steps]
        found += [
            (each.step, each.tool, each.arguments, each.now) for each in records.calls_in(trace.steps, {})
        ]
        return {key: ShownCall(trace.run.pk, tool, arguments, at) for key, tool, arguments, at in found}

    def shown(places: list[list[str]]) -> list[ShownCall]:
        return [call for run, step in places[:share] if (call := calls_of(run).get(step))]

    return [row | {name: shown(row[name]) for name in lists} for row in rows]
