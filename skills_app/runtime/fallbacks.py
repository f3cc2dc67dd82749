"""What answers when a tool's service does not."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from skills_app.spec.handling import Fallback, FixedReply, HandOver, LastGood, OtherTool
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool, WorkflowBinding

from . import results
from .context import RunContext, meets_a_guard
from .errors import handoff
from .journal import Journal, Outcome


@dataclass(frozen=True)
class Chain:
    tool: Tool
    values: JsonObject
    context: JsonObject
    journal: Journal
    run_context: RunContext
    call: Callable[[str, JsonObject, str], Outcome]
    is_step: bool

    def follow(self, outcome: Outcome, step: str) -> Outcome:
        if (
            not outcome.error
            and not outcome.notes
            and any(isinstance(each, LastGood) for each in self.tool.fallback)
        ):
            self.run_context.keep(self.tool, self._key(), outcome.result)
        if not outcome.is_outage:
            return outcome
        for index, fallback in enumerate(self.tool.fallback):
            if self._evades_a_condition(fallback, outcome):
                continue
            if (found := self._try(fallback, f"{step}/fallback:{index}")) and not found.is_outage:
                return replace(found, fell_back=True)
        return outcome

    def _evades_a_condition(self, fallback: Fallback, outcome: Outcome) -> bool:
        """Returns whether the fallback would make a write that a formula without an answer has stopped."""
        is_write = isinstance(fallback, OtherTool) and self.run_context.tool(fallback.tool).risk != "read"
        return is_write and "formula" in (outcome.error or {})

    def _try(self, fallback: Fallback, step: str) -> Outcome | None:
        match fallback:
            case OtherTool():
                return self._other_tool(fallback, step)
            case LastGood():
                return None if self._has_guarded_steps() else self._last_good(fallback, step)
            # Words meant for a user must not pass for the data that later steps decide on.
            case FixedReply() if self.is_step and not self._is_data(fallback.reply):
                return None
            case FixedReply():
                done = "" if self.tool.risk == "read" else " Nothing was done."
                outcome = Outcome(
                    fallback.reply, notes=(f"{self.tool.name} failed, so this is a fixed reply.{done}",)
                )
            case HandOver():
                reason = fallback.reason or f"{self.tool.name} is not available."
                outcome = Outcome(error=handoff(fallback.queue, reason, "service").as_json())
        self.journal.note(step, "", {}, replace(outcome, trace={"fallback": fallback.kind}))
        return outcome

    def _other_tool(self, fallback: OtherTool, step: str) -> Outcome | None:
        other = self.run_context.tool(fallback.tool)
        shared = {
            name: value
            for name, value in self.values.items()
            if name in other.properties and name not in other.context
        }
        outcome = self.call(other.name, shared, step)
        # That it takes other values than the first tool is not the model's mistake.
        is_misfit = outcome.error and "fields" in outcome.error
        return None if is_misfit else outcome

    def _last_good(self, fallback: LastGood, step: str) -> Outcome | None:
        earlier = self.journal.recorded(step)
        if not (outcome := earlier and earlier.outcome):
            kept = self.run_context.kept(self.tool, self._key())
            if kept is None or kept.kept_at < datetime.now(UTC) - timedelta(hours=fallback.hours):
                return None
            as_of = f"{kept.kept_at:%Y-%m-%d %H:%M} UTC"
            outcome = Outcome(kept.result, trace={"fallback": fallback.kind, "as_of": as_of})
            self.journal.note(step, "", {}, outcome)
        note = f"{self.tool.name} failed, so this is an old result, from {outcome.trace['as_of']}."
        return replace(outcome, source=self.tool, notes=(note,), is_stale=True)

    def _has_guarded_steps(self) -> bool:
        """Returns whether an old result would hand over what the guards of a step have not judged."""
        calls = self.tool.binding.calls if isinstance(self.tool.binding, WorkflowBinding) else []
        return any(meets_a_guard(self.run_context, self.run_context.tool(call.tool)) for call in calls)

    def _is_data(self, reply: object) -> bool:
        return isinstance(reply, dict | list) and not results.checked(reply, self.tool.output).mismatches

    def _key(self) -> str:
        what_ran = self.tool.model_dump(include={"name", "binding"}, exclude_defaults=True)
        return hashlib.sha256(
            json.dumps([what_ran, self.values, self.context], sort_keys=True).encode()
        ).hexdigest()
