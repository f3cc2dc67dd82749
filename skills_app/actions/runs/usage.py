"""How each skill fared in a run, and what is to blame where it failed."""

from dataclasses import dataclass, replace

from skills_app.models import Cause, Mention, Run
from skills_app.runtime.chat import offers
from skills_app.runtime.chat.stop_rules import ARGUMENT_ERRORS
from skills_app.runtime.errors import is_failure
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject

Outcome = Mention.Outcome

_CAUSES = {
    **dict.fromkeys(ARGUMENT_ERRORS, Cause.ARGUMENTS),
    **dict.fromkeys(("unavailable", "timeout", "outcome_unknown"), Cause.UPSTREAM),
}


@dataclass(frozen=True)
class Use:
    skill: str
    outcome: str
    tool: str = ""
    code: str = ""
    cause: str = ""
    milliseconds: int = 0


def of(run: Run, toolbox: Toolbox) -> list[Use]:
    if run.kind in (Run.Kind.CALL, Run.Kind.TRY):
        return [_of_direct_call(run, toolbox)]
    turn = run.turn or {"skills": [], "calls": []}
    first = next(iter(turn.get("given") or turn["skills"]), "")
    calls = [each for each in turn["calls"] if each["tool"] not in (offers.LOAD, offers.READ)]
    uses = [_of_turns_call(each, turn, first, toolbox) for each in calls]
    if run.state == Run.State.WAITING:
        asked = toolbox.owners.get(turn["confirmation"]["tool"])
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
    # The time that a user took to answer is not the tool's.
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
