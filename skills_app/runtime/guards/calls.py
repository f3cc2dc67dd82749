"""One call of a tool as its guards see it: judged before it is sent, and remembered after."""

import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import count

from skills_app.runtime.context import OwnedGuard, RunContext
from skills_app.runtime.errors import ToolError, handoff
from skills_app.runtime.journal import HELD, LOOKUP, REMEMBER, Deferred, Journal, NeedsSupervisor, Outcome
from skills_app.runtime.workflows import rechecks
from skills_app.spec import expressions, guard_fields, limits, masking
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool

from . import facts, verdicts
from .facts import Session
from .lookups import Lookups, Request
from .verdicts import Verdict

_NOT_CHECKED = (
    "Do not say that the rule was broken. If the reason is something that you can supply, such as who the "
    "user is, do so and call again. Otherwise tell the user that this cannot be done right now."
)


@dataclass
class GuardedCall:
    tool: Tool
    step: str
    journal: Journal
    run_context: RunContext
    session: Session | None
    # The host's, and what was filled from facts for this call and those around it.
    context: JsonObject
    # The workflows that it is a step of, and the tools that it stands in for, the outermost first.
    around: tuple["GuardedCall", ...]
    deadline: float
    send_lookup: Callable[[Request], Outcome]
    is_allowed: Callable[[str], bool]
    seconds_waited: Mapping[str, float]
    # False for a look-up, and for a read that a workflow repeats for itself. Neither reaches a model.
    is_guarded: bool = True

    # The arguments as they are sent.
    values: JsonObject = field(default_factory=dict)
    # What `records` reads back.
    record: JsonObject = field(default_factory=dict)
    # Whether its guards have been worked out since the run last waited.
    is_judged: bool = False
    # Where a workflow notes which of its guards its own writes have broken.
    excuses: Callable[[], str] = str
    # Its question is asked at its destructive steps, so that the user is not asked twice.
    lends_question: bool = False
    _filled: JsonObject = field(default_factory=dict)
    _facts: tuple[JsonObject | None, list[str]] = (None, [])
    _escalations: list[NeedsSupervisor] = field(default_factory=list)

    @cached_property
    def guards(self) -> list[OwnedGuard]:
        return self.run_context.guards_on(self.tool) if self.is_guarded else []

    @cached_property
    def remember(self) -> dict[str, str]:
        return self.run_context.remembered_by(self.tool) if self.is_guarded and self.session else {}

    @property
    def trace(self) -> JsonObject:
        return {"checked": self.record} if self.record else {}

    @property
    def inputs_read(self) -> set[str]:
        """Returns the arguments without which its guards cannot be worked out, or its question worded."""
        enforced = (owned.guard for owned in self.guards if owned.guard.mode == "enforce")
        read = [each for guard in enforced for each in guard_fields.read_by(guard)]
        if confirm := self.tool.confirm:
            read += guard_fields.reads(guard_fields.formulas_of(confirm.lookups), [confirm.text])
        return {str(each.path[1]) for each in read if each.path[0] == "input" and each.path[1:]}

    def fill_context(self, earlier: JsonObject) -> None:
        """Fills what the host left out from facts. A call that has begun keeps what it began with."""
        self.record = earlier.get("checked", {})
        self._read_facts()
        known = self.record.get("context") or self._facts[0] or {}
        filled = verdicts.with_facts(self.tool, self.context, known)
        self._filled = {name: value for name, value in filled.items() if self.context.get(name) is not value}
        self.context = filled
        for name in self.tool.context if self.session and self.is_guarded else ():
            if filled.get(name) is None and name in self.run_context.fact_schemas():
                hint = "First call the tool that finds it out, such as the one that identifies the user."
                raise ToolError("forbidden", f"{name} is not known yet in this session.", hint=hint)

    def judge(self, *, asks: bool = False) -> None:
        """Works out every guard, and raises the error of the one that stops the call.

        Those that escalate wait for `require_supervisor`. If it `asks`, the user's question is worded too.
        """
        self._judge(asks=asks and self.tool.confirm is not None)

    def judge_again(self) -> None:
        """Judges a call that was under way when its run had to wait, before more is sent for it."""
        if self.guards and not self.is_judged:
            noted = self.journal.recorded(self.excuses())
            self._read_facts()
            self._judge(excused=noted.outcome.result if noted and noted.outcome else ())

    def note_excuses(self) -> None:
        """Notes, as a wait begins, the guards that the workflow's own writes have broken.

        Cancelling an order makes "only a pending order" fail, which must not stop the steps that follow.
        """
        if self.guards and not self.journal.recorded(self.excuses()):
            with suppress(Deferred):
                self._read_facts()
                judged = self._verdicts(self._lookups(), self._data())
                broken = [owned.name for owned, verdict, _used in judged if verdict.outcome == "failed"]
                self.journal.note(self.excuses(), "", {}, Outcome(broken))

    def require_supervisor(self) -> None:
        if self._escalations:
            self.note_wait()
            raise self._escalations[0]

    def note_wait(self) -> None:
        if self.record.get("verdicts") or self.record.get("question"):
            keys = (f"{self.step}/{HELD}{number}" for number in count(1))
            record = self.record | {"tool": self.tool.name, "arguments": self.values}
            step = next(key for key in keys if not self.journal.recorded(key))
            self.journal.note(step, "", {}, Outcome(trace={"checked": record}))

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Surrounds the journal's note that a write is being sent, and puts its facts in doubt with it.

        They stay so if its outcome is never known, and then no guard that reads them lets it be made again.
        """
        setters = [each for each in (*self.around, self) if each.remember and self.tool.risk != "read"]
        if not (self.session and setters):
            yield
            return
        known = self.session.facts()
        for each in setters:
            known = known.doubting(each.remember, each._name, self._name)
        with self.session.saving(known):
            yield

    def finish(self, outcome: Outcome, *, has_succeeded: bool, did_nothing: bool = False) -> Outcome:
        """Writes the outcome down, together with the facts that it sets."""
        outcome = replace(outcome, trace=outcome.trace | self.trace)
        known = None
        if self.session and has_succeeded and self.remember:
            known, trace = self._remembering(self.session, outcome)
            outcome = replace(outcome, trace=outcome.trace | trace)
        elif self.session and did_nothing and any(each.remember for each in (*self.around, self)):
            known = self.session.facts().without_doubts_of(self._name)
        with self.session.saving(known) if self.session and known else nullcontext():
            self.journal.finish(self.step, outcome)
        return outcome

    def remember_fallback(self, outcome: Outcome) -> None:
        """Sets the facts from what another tool did in this one's place."""
        if self.session and self.remember and not self.journal.recorded(step := f"{self.step}/{REMEMBER}"):
            known, trace = self._remembering(self.session, outcome)
            with self.session.saving(known):
                self.journal.note(step, "", {}, Outcome(trace=trace))

    @property
    def _name(self) -> str:
        return f"{self.session.run if self.session else ''}:{self.step}"

    def _read_facts(self) -> None:
        if self.session and self.is_guarded:
            self._facts = self.session.facts().seen_by(self._name)

    def _data(self) -> JsonObject:
        known, unsure = self._facts
        return verdicts.call_data(self.values, self.context, known, datetime.now(UTC), unsure)

    def _lookups(self) -> Lookups:
        deadline = min(self.deadline, time.monotonic() + limits.TIMEOUT_SECONDS)
        waited = self.seconds_waited.get(f"{self.step}/{LOOKUP}", 0)
        known = self._facts[0] or {}
        return Lookups(self.journal, self.send_lookup, self.step, self.context, known, deadline, waited)

    def _verdicts(
        self, lookups: Lookups, data: JsonObject, mode: str = "enforce"
    ) -> list[tuple[OwnedGuard, Verdict, JsonObject]]:
        judged = []
        for owned in self.guards:
            if owned.guard.mode == mode:
                used: JsonObject = {}
                verdict = verdicts.judge(owned.guard, data, lookups.fetcher(owned.lookups, used))
                judged.append((owned, verdict, {name: used.get(name, []) for name in verdict.lookups}))
        return judged

    def _judge(self, *, asks: bool = False, excused: Collection[str] = ()) -> None:
        known, unsure = self._facts
        if not (self.is_guarded and (self.guards or asks or known is not None)):
            return
        data, lookups = self._data(), self._lookups()
        enforced = self._verdicts(lookups, data)
        broken = [(owned, each) for owned, each, _used in enforced if not each.passed]
        broken = [(owned, each) for owned, each in broken if owned.name not in excused]
        # A workflow that is judged again still has its question to lend.
        stop, question = _stop(broken), "" if asks else self.record.get("question", "")
        if asks and not stop:
            question, stop = self._question(lookups, data)
        waits = {owned.name: self._escalation(owned, each, data) for owned, each in broken if not stop}
        allowed = {name for name, needs in waits.items() if self.is_allowed(needs.token)}
        lookups.start_watching()
        judged = [*enforced, *self._verdicts(lookups, data, "watch")]
        parts = {
            "context": self._filled,
            "unsure": unsure,
            "verdicts": [_recorded(*each, allowed) for each in judged],
            "lookups": lookups.numbers,
            "question": question,
        }
        self.record = {"at": data["now"], "facts": known} | {name: it for name, it in parts.items() if it}
        if stop:
            raise stop
        self._escalations = [needs for name, needs in waits.items() if name not in allowed]
        self.is_judged = True

    def _question(self, lookups: Lookups, data: JsonObject) -> tuple[str, ToolError | None]:
        assert self.tool.confirm
        data, fetch = {**data, "lookups": {}}, lookups.fetcher(self.run_context.lookups_of(self.tool), {})
        try:
            verdicts.look_up(self.tool.confirm.lookups, data, fetch, expressions.Budget())
        except expressions.EvaluationError as cause:
            # Not `unavailable`, which would let a fallback do what the user was never asked about.
            message = f"The question for the user could not be worded, so nothing was done: {cause}."
            fault = cause.fault if isinstance(cause, verdicts.LookupFailed) else None
            return "", ToolError("rejected", message, **_blame(fault))
        return verdicts.filled(self.tool.confirm.text, data).strip(), None

    def _escalation(self, owned: OwnedGuard, verdict: Verdict, data: JsonObject) -> NeedsSupervisor:
        guard, sensitive = owned.guard, set[str]()
        looked_up = {path: value for path, value in verdict.saw.items() if path.startswith("lookups")}
        covered = [self.step, self.tool.name, self.values, owned.name, guard.require, looked_up]
        token = hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()
        parameters, of_facts = self.tool.parameters, {"properties": self.run_context.fact_schemas()}
        shown: JsonObject = data | {
            "input": masking.masked(self.values, parameters, sensitive),
            "context": masking.masked(
                masking.masked(self.context, parameters, sensitive), of_facts, sensitive
            ),
            "session": masking.masked(self._facts[0] or {}, of_facts, sensitive),
            "lookups": {},
        }
        for lookup in guard.lookups:
            output, result = owned.lookups.tool(lookup.tool).output, verdict.lookups[lookup.id]
            results = [
                masking.masked(it, output, sensitive) for it in (result if lookup.for_each else [result])
            ]
            shown["lookups"][lookup.id] = results if lookup.for_each else results[0]
        saw = masking.hidden(verdicts.values_seen(guard, shown), sensitive)
        error = ToolError("escalated", _message(owned, verdict), guard=guard.title)
        return NeedsSupervisor(
            error, token, self.step, owned.skill, guard, self.tool, self.values, saw, sensitive
        )

    def _remembering(self, session: Session, outcome: Outcome) -> tuple[facts.Facts, JsonObject]:
        before = session.facts()
        known, unsure = before.seen_by(self._name, with_its_steps=True)
        data = verdicts.call_data(self.values, self.context, known, datetime.now(UTC), unsure)
        values, failures = facts.worked_out(self.remember, data | {"result": outcome.result})
        # A write has happened all the same. After a read, the old value may be about someone else.
        has_written = bool(outcome.writes) or rechecks.is_write(self.tool)
        doubtful = [name for name in failures if has_written or name in known]
        trace = {"remembered": values} | ({"not_remembered": failures} if failures else {})
        return before.setting(values, self._name).doubting(doubtful), trace


def _stop(broken: list[tuple[OwnedGuard, Verdict]]) -> ToolError | None:
    """Returns the error of a guard that refuses or has no answer, or else of one that hands over."""
    refusing = [each for each in broken if each[0].guard.otherwise == "refuse"]
    refusing += [each for each in broken if each[1].outcome == "unknown"]
    refusing.sort(key=lambda each: _may_follow_from_another(*each))
    if refusing and verdicts.quotes_a_lookup(refusing[0][0].guard):
        # The record that it quotes may not be the caller's, which a guard on who calls would say.
        refusing.sort(key=lambda each: not _asks_who_calls(each[0]))
    for owned, verdict in refusing:
        if verdict.outcome == "failed":
            return ToolError("rejected", _message(owned, verdict), guard=owned.guard.title)
        why = f"The rule could not be checked: {verdict.reason.rstrip('.')}."
        message = f"{verdict.message} ({why})" if verdict.message else why
        return ToolError(
            "rejected", message, hint=_NOT_CHECKED, guard=owned.guard.title, **_blame(verdict.fault)
        )
    for owned, verdict in broken:
        if owned.guard.otherwise == "handoff":
            error = handoff(owned.guard.queue, _message(owned, verdict))
            error.details["guard"] = owned.guard.title
            return error
    return None


def _may_follow_from_another(owned: OwnedGuard, verdict: Verdict) -> bool:
    """Returns whether a guard had its look-ups and still no answer, so that a broken one says more.

    "The card covers the amount" has no answer for a card that breaks "only the customer's own card".
    """
    if verdict.outcome != "unknown" or len(verdict.lookups) < len(owned.guard.lookups):
        return False
    return all(
        each.path[0] not in ("session", "context") for each in guard_fields.reads([owned.guard.require])
    )


def _asks_who_calls(owned: OwnedGuard) -> bool:
    return any(each.path[0] in ("session", "context") for each in guard_fields.read_by(owned.guard))


def _message(owned: OwnedGuard, verdict: Verdict) -> str:
    return verdict.message.strip() or owned.guard.title


def _blame(fault: str | None) -> JsonObject:
    return {"fault": fault} if fault else {}


def _recorded(owned: OwnedGuard, verdict: Verdict, used: JsonObject, allowed: set[str]) -> JsonObject:
    guard = owned.guard
    optional = {"message": verdict.message, "reason": verdict.reason, "allowed": owned.name in allowed}
    return {
        "skill": owned.skill.name,
        "team": owned.skill.team,
        "title": guard.title,
        "mode": guard.mode,
        "otherwise": guard.otherwise,
        "outcome": verdict.outcome,
        "saw": verdict.saw,
        "lookups": used,
        **{name: value for name, value in optional.items() if value},
    }
