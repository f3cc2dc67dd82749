"""How each use of a skill in a run ended, and why. All figures, traces and spans take it from here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skills_app.models import Cause, Run, SkillUse, Step
from skills_app.runtime.chat import offers
from skills_app.runtime.chat.stop_rules import ARGUMENT_ERRORS
from skills_app.runtime.errors import is_failure
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject

Outcome = SkillUse.Outcome

_CAUSES = {
    **dict.fromkeys(ARGUMENT_ERRORS, Cause.ARGUMENTS),
    **dict.fromkeys(("unavailable", "timeout", "outcome_unknown"), Cause.UPSTREAM),
}
_NO_ACCESS = (401, 402, 403, 407)
# An MCP server's refusal, a token address's and a missing address leave no status, only our own words.
_NO_CONNECTION = re.compile("credentials|connection to the service is not set up")


@dataclass(frozen=True)
class Use:
    skill: str
    outcome: str
    tool: str = ""
    code: str = ""
    cause: str = ""
    milliseconds: int = 0
    # It was refused by a guard, or by the supervisor whom a guard asked.
    is_stopped: bool = False
    # In a workflow or a guard's look-up, the tool that failed.
    failed_tool: str = ""
    # False for a reported turn whose calls were counted when Skill Console ran them.
    is_counted: bool = True


def uses_in_run(run: Run, toolbox: Toolbox, steps: Sequence[Step]) -> list[Use]:
    """Returns the uses in a run that has ended or waits. Of its steps, it needs only those with an error."""
    failed = [step for step in steps if step.error]
    if run.kind in (Run.Kind.CALL, Run.Kind.TRY):
        return [_of_direct_call(run, toolbox, failed)]
    turn = run.turn or {"skills": [], "calls": []}
    first = next(iter(turn.get("given") or turn["skills"]), "")
    calls = [each for each in turn["calls"] if each["tool"] not in (offers.FIND, offers.LOAD, offers.READ)]
    uses = [_of_turns_call(each, turn, first, toolbox, failed) for each in calls]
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
        if run.state == Run.State.EXPIRED or not is_failure(run.error or {"code": reason}):
            return [*uses, Use(first, Outcome.REFUSED, code=reason, is_stopped="guard" in (run.error or {}))]
        return [*uses, Use(first, Outcome.FAILED, code=reason)]
    return uses or [Use(first, Outcome.SUCCEEDED, is_counted=not turn.get("has_runs"))]


def _of_direct_call(run: Run, toolbox: Toolbox, failed: list[Step]) -> Use:
    if run.tool not in toolbox.owners or "meant" in run.trace:
        return Use(run.trace.get("meant", ""), Outcome.FAILED, run.tool, "unknown_tool", Cause.DESCRIPTION)
    # The time that a user or a supervisor took to answer is not the tool's.
    is_timed = run.finished_at and not run.asked
    milliseconds = (
        round(1000 * (run.finished_at - run.created_at).total_seconds())
        if run.finished_at and is_timed
        else 0
    )
    call = {"code": "", **(run.error or {}), "tool": run.tool, "ms": milliseconds, **run.trace}
    use = _of_call(call, toolbox.owners[run.tool].name, failed)
    if run.state == Run.State.WAITING:
        return replace(use, outcome=Outcome.WAITING, cause="", is_stopped=False)
    if run.state == Run.State.EXPIRED:
        return replace(use, outcome=Outcome.REFUSED, cause="", is_stopped="guard" in call)
    return use


def _of_turns_call(
    call: JsonObject, turn: JsonObject, first: str, toolbox: Toolbox, failed: list[Step]
) -> Use:
    owner = toolbox.owners.get(call["tool"])
    if owner is None or call["tool"] in turn.get("unseen", []):
        return Use(first, Outcome.FAILED, call["tool"], "unknown_tool", Cause.DESCRIPTION)
    own = [step for step in failed if step.key.partition("/")[0] == call.get("step")]
    error: JsonObject = next((step.error for step in own if step.key == call["step"]), {})
    use = _of_call(error | call, owner.name, own)
    if use.code == "unknown_tool":
        # The model wanted a real tool that it was not given.
        return replace(use, cause=Cause.DESCRIPTION if owner.name in turn["skills"] else Cause.ROUTING)
    return use if use.cause or owner.name in turn["skills"] else replace(use, cause=Cause.ROUTING)


def _of_call(call: JsonObject, skill: str, failed: list[Step]) -> Use:
    code = "" if call.get("asks_the_user") else call["code"]
    use = Use(skill, Outcome.SUCCEEDED, call["tool"], code, milliseconds=max(call["ms"], 0))
    if code and not is_failure(call):
        return replace(use, outcome=Outcome.REFUSED, is_stopped="guard" in call)
    if not (code or call.get("fell_back")):
        return use
    # A workflow's step comes after the workflow's own, and says more.
    step = next((each for each in reversed(failed) if each.tool and is_failure(each.error)), None)
    cause = _cause_at(step) if step else ""
    use = replace(use, failed_tool=step.tool if step else "")
    if not code:
        return replace(use, outcome=Outcome.ABSORBED, cause=cause)
    by_fault = {"service": Cause.UPSTREAM, "setup": Cause.SETUP}.get(call.get("fault", ""))
    return replace(use, outcome=Outcome.FAILED, cause=cause or by_fault or _CAUSES.get(code, ""))


def _cause_at(step: Step) -> str:
    """Returns the cause if it is one that neither a retry nor a fallback would mend."""
    is_turned_away = step.error["code"] == "unavailable" and _NO_CONNECTION.search(step.error["message"])
    if is_turned_away or step.trace.get("status") in _NO_ACCESS:
        return Cause.CONNECTION
    is_refused = step.error["code"] == "rejected" and step.error.get("fault") == "service"
    return Cause.REQUEST if is_refused and {"guard", "recheck"}.isdisjoint(step.error) else ""
