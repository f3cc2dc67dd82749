"""What a workflow does about the time that it has waited, so that no write rests on an old answer.

Steps after its last write are set aside, and so are taken again. Steps before that write cannot be, since
the write depended on them. Their reads are sent again beside the journal, and the next write is stopped if
a check now comes out differently. A workflow's own write may change what it read, as cancelling changes an
order's status. So these reads are also sent when a wait begins, and what they show then is no surprise.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from skills_app.runtime.errors import ToolError
from skills_app.runtime.journal import HELD, LOOKUP, REMEMBER, SET_ASIDE, Deferred, Journal, Outcome
from skills_app.spec.expressions import EvaluationError
from skills_app.spec.skill import Tool

# In the keys of reads that are sent again: when a wait begins, and before the write that follows it.
AT_WAIT, AFTER_WAIT = "@at_wait", "@after_wait"
_UNKNOWN = object()


@dataclass
class Read:
    key: str
    # Sends it with the same arguments, under another key in the journal.
    send: Callable[[str], Outcome]
    precedes_a_write: bool = False

    def key_under(self, write: str, moment: str) -> str:
        return f"{write}/{moment}/{self.key.partition('/')[2]}"


@dataclass(frozen=True, eq=False)
class Check:
    """Something that a write depends on: a condition, a read that may refuse, or the write's arguments."""

    step_id: str
    # By the id of each one's step.
    reads: dict[str, Read]
    # What it comes to, with these outcomes in place of the first ones.
    answer: Callable[[dict[str, Outcome]], Any]


@dataclass
class Rechecks:
    """The reads and checks of one workflow. `outer` holds those of the workflow that it is a step of."""

    journal: Journal
    outer: "Rechecks | None" = None
    reads: list[Read] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    last_write: str = ""
    _has_waited: bool = False

    @property
    def follows_a_write(self) -> bool:
        return any(each.last_write for each in self._outwards())

    @property
    def has_just_written(self) -> bool:
        """Returns whether it has written since the run last waited."""
        return bool(self.last_write) and not self._has_waited

    def wrote(self, key: str, *, is_from_journal: bool) -> None:
        for each in self._outwards():
            each.last_write, each._has_waited = key, is_from_journal
            for read in each.reads:
                read.precedes_a_write = True

    def begin_wait(self) -> None:
        """Repeats the reads before a write, but only in the first wait after it.

        A later reading would pass others' changes off as its own.
        """
        for read in self.reads:
            if read.precedes_a_write and not self._has_waited:
                with suppress(Deferred):
                    read.send(read.key_under(self.last_write, AT_WAIT))

    def verify(self, write: str) -> None:
        """Raises if a check from before an earlier write has changed during the wait."""
        for each in self._outwards():
            for check in each.checks if each._has_waited else ():
                each._verify(check, write)

    def _verify(self, check: Check, write: str) -> None:
        reads = {name: read for name, read in check.reads.items() if read.precedes_a_write}

        def answer(write: str, moment: str) -> Any:
            outcomes = {name: read.send(read.key_under(write, moment)) for name, read in reads.items()}
            if any(each.is_outage or each.is_stale for each in outcomes.values()):
                return _UNKNOWN
            try:
                return check.answer(outcomes)
            except EvaluationError as error:
                return str(error)

        noted = (self.journal.recorded(read.key_under(self.last_write, AT_WAIT)) for read in reads.values())
        was_read_at_wait = all(each and each.outcome for each in noted)
        if not reads:
            return
        if (now := answer(write, AFTER_WAIT)) is _UNKNOWN:
            message = f"What step {check.step_id} depends on could not be read again after the wait."
            raise ToolError("rejected", message, recheck=check.step_id, fault="service")
        if now != check.answer({}) and not (was_read_at_wait and now == answer(self.last_write, AT_WAIT)):
            message = f"What step {check.step_id} depends on has changed since it was read."
            raise ToolError("rejected", message, recheck=check.step_id)

    def _outwards(self) -> Iterator["Rechecks"]:
        yield self
        yield from self.outer._outwards() if self.outer else ()


def first_reading(step: str) -> str | None:
    """Returns the key of the step that this one repeats, if it is a read that is sent again."""
    write, *read = re.split(f"/(?:{AT_WAIT}|{AFTER_WAIT})/", step)
    return f"{write.partition('/')[0]}/{read[-1]}" if read else None


def is_a_call(step: str) -> bool:
    """Returns whether the step is more than a look-up, or a read that a workflow repeats for itself."""
    return LOOKUP not in step and first_reading(step) is None


def is_write(tool: Tool) -> bool:
    """Returns whether it writes by itself, and not through steps."""
    return tool.risk != "read" and tool.binding.kind != "workflow"


def may_have_acted(outcome: Outcome | None) -> bool:
    """Returns whether a write with this outcome, or with none yet, may have changed anything."""
    if outcome is None or not outcome.error or outcome.error["code"] == "outcome_unknown":
        return True
    # One that may be sent twice ends as an outage, even if it arrived.
    attempts = outcome.trace.get("attempts", [])
    return any(each.get("maybe_sent") for each in attempts)


def has_written(journal: Journal, workflow: str, find: Callable[[str], Tool]) -> bool:
    writes = (key for key, name in _own_steps(journal, workflow) if name and is_write(find(name)))
    return any((step := journal.recorded(key)) and may_have_acted(step.outcome) for key in writes)


def _own_steps(journal: Journal, workflow: str) -> list[tuple[str, str]]:
    """Returns a workflow's steps, less what their guards and facts have left in the journal."""
    marks = (LOOKUP, HELD, REMEMBER)
    return [step for step in journal.steps_within(workflow) if not any(mark in step[0] for mark in marks)]


def set_aside_since_last_write(journal: Journal, workflow: str, find: Callable[[str], Tool]) -> None:
    stale: list[str] = []
    last_write = workflow
    for key, name in _own_steps(journal, workflow):
        if name and is_write(find(name)):
            stale, last_write = [], key
        elif SET_ASIDE not in key and not key.startswith(f"{last_write}/{AT_WAIT}/"):
            stale.append(key)
    journal.set_aside(stale)
