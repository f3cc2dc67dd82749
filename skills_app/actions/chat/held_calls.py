"""A chat's calls that waited for a supervisor or the user, as the model and the host are told of them."""

from skills_app.actions.escalations import hold
from skills_app.models import Escalation, Run
from skills_app.runtime.chat.history import clipped
from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject

_MOST_TOLD = 5
_STANDINGS = {
    Escalation.State.WAITING: "still waits for a supervisor. Do not call it again",
    Escalation.State.DENIED: "was denied by a supervisor, and not done",
    Escalation.State.EXPIRED: "got no answer in time, and was not done",
    Escalation.State.WITHDRAWN: "was withdrawn, and not done",
}


def allowed_step(run: Run) -> str:
    """Returns the key of the model's call that this turn was resumed for, if a supervisor has allowed one."""
    step = run.escalations.values_list("step", flat=True).last() if run.asked else None
    return (step or "").partition("/")[0]


def waiting(run: Run) -> list[JsonObject]:
    """Returns the calls of the run's conversation that wait for a supervisor, without its own."""
    rows = Escalation.objects.waiting().filter(run__conversation=run.conversation_id).exclude(run=run)
    return [hold.summary(each) for each in rows] if run.conversation_id else []


def for_the_model(run: Run) -> str:
    """Says how the conversation's latest held calls stand now, which its history cannot show."""
    if not run.conversation_id:
        return ""
    rows = Escalation.objects.filter(run__conversation=run.conversation_id).exclude(run=run)
    last_of_each_run = {each.run_id: each for each in rows.select_related("run")}
    lines = [
        f"- {each.tool} {clipped(jsontext.dumps(each.arguments), 200)} {_standing(each)}."
        for each in list(last_of_each_run.values())[-_MOST_TOLD:]
    ]
    heading = "Calls that were held for a supervisor, as they stand now. Tell the user of any news:"
    return "\n".join([heading] * bool(lines) + lines + _unconfirmed(run))


def _unconfirmed(run: Run) -> list[str]:
    """Returns a line for each call that got no yes. The history ends at its question."""
    ended = Run.objects.filter(
        conversation=run.conversation_id, state__in=[Run.State.FAILED, Run.State.EXPIRED]
    )
    lines = []
    for each in ended.only("state", "turn", "confirmations").order_by("-created_at")[:_MOST_TOLD]:
        if asked := each.unconfirmed_call:
            call = f"{asked['tool']} {clipped(jsontext.dumps(asked['arguments']), 200)}"
            answer = "declined" if each.state == Run.State.FAILED else "did not confirm"
            lines.append(f"The user {answer} {call}, so it was not done. Call it again only if they ask.")
    return lines[::-1]


def _standing(escalation: Escalation) -> str:
    run = escalation.run
    if run.error and run.error["code"] == "outcome_unknown":
        return "may or may not have been done. Do not call it again"
    if escalation.state == Escalation.State.DENIED and escalation.note:
        return f"{_STANDINGS[escalation.state]}. Their note: {jsontext.dumps(escalation.note)}"
    if escalation.state != Escalation.State.ALLOWED:
        return _STANDINGS[escalation.state]
    if run.state in Run.BUSY:
        return "was allowed, and is being sent. Do not call it again"
    if run.error:
        return f"was allowed, and then: {jsontext.dumps(run.error['message'])}"
    return f"was allowed, and you then said: {jsontext.dumps(clipped(run.turn['answer'], 200))}"
