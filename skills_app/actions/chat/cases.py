"""Saving a turn of the playground as a test case."""

from typing import Any

from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.runs import masking
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.actions.skills.cases import edit_cases
from skills_app.models import Draft, Run, Skill, Step, User
from skills_app.routing.decisions import Decision
from skills_app.spec import jsontext, limits
from skills_app.spec.masking import MASK, hidden
from skills_app.spec.skill import Case, EarlierMessage, ExpectedCall, Tool

_LONGEST_RESULT = 4000


def save_turn_as_case(actor: User, run: Run) -> Draft:
    """Saves a playground turn as a test case.

    It goes to the skill that the model used, or else to the one that routing put first. A follow-up is kept
    with the conversation before it.
    """
    if not (policy.may_see_run(actor, run) and run.user_id):
        raise Forbidden(_("Only the person who sent the message can do this."))
    if not (run.turn and run.turn["skills"]):
        raise Conflict(_("This message reached no skill. Add it to the right skill's examples first."))
    toolbox, routed = InstalledRunContext(run).toolbox, run.turn["skills"]
    is_follow_up = Decision.from_json(run.steps.get(key=Step.ROUTE).result).is_follow_up
    tops = [
        step
        for step in masking.masked_steps(run, toolbox)
        if step.key.startswith("tool:") and "/" not in step.key
    ]
    tops = sorted((step for step in tops if step.tool in toolbox.tools and not step.error), key=_position)
    owner = next((name for step in tops if (name := toolbox.owners[step.tool].name) in routed), routed[0])
    has_chain = run.turn["stop_reason"] == "answered" and len(tops) <= 20
    if (skill := Skill.objects.filter(name=owner).first()) is None:
        raise Conflict(_("The skill has been renamed since. Send the message again."))
    message = run.arguments["message"]
    case = Case(message=message, earlier=_earlier(run) if is_follow_up else [])
    stated: dict[str, Any] = {}
    # What must pass is not bent to fit whatever happened this time.
    if not any(each.must_pass and each.key == case.key for each in skill.main_draft().document.cases):
        stated["expect"] = "first" if owner == routed[0] and not is_follow_up else "served"
    if has_chain:
        stated["calls"] = [_expected(step, toolbox.tools[step.tool], message) for step in tops]
    return edit_cases(actor, skill, [case.model_copy(update=stated)])


def _earlier(run: Run) -> list[EarlierMessage]:
    """Returns what was said before a turn, with sensitive values masked."""
    turns = Run.objects.filter(
        conversation=run.conversation_id, user=run.user_id, created_at__lt=run.created_at
    )
    sensitive = run.conversation.sensitive if run.conversation else []
    said = []
    for each in reversed(turns.order_by("-created_at")[: limits.EARLIER_MESSAGES // 2]):
        for role, text in (
            ("user", each.arguments["message"]),
            ("agent", (each.turn or {}).get("answer", "")),
        ):
            if text := hidden(text, sensitive).strip()[: limits.MESSAGE_CHARACTERS]:
                said.append(EarlierMessage.model_validate({"role": role, "text": text}))
    return said


def _position(step: Step) -> list[int]:
    return [int(part) for part in step.key.split(":")[1:]]


def _expected(step: Step, tool: Tool, message: str) -> ExpectedCall:
    # Only what the message itself says: "tomorrow" is another date each day.
    arguments = {
        name: value
        for name, value in step.arguments.items()
        if name not in tool.context
        and MASK not in (text := jsontext.as_text(value))
        and text.casefold() in message.casefold()
    }
    is_short = len(jsontext.dumps(step.result)) <= _LONGEST_RESULT
    return ExpectedCall(tool=tool.name, arguments=arguments, result=step.result if is_short else None)
