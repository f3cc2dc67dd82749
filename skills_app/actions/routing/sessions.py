"""Real conversations: the recorded messages of a session, for replay and for making test cases."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.runs.masking import sensitive_in_session
from skills_app.actions.skills.cases import keep_case
from skills_app.models import Draft, Environment, Role, RoutedMessage, Run, Skill, SkillUse, User
from skills_app.spec import limits
from skills_app.spec.masking import hidden, mask
from skills_app.spec.skill import Case, EarlierMessage

from .messages import FOLLOW_UP_TIME

Conversation = list[RoutedMessage]
_Said = tuple[Literal["user", "agent"], str]

_MOST_CALLS, _MOST_RUNS = 5_000, 200


def with_calls(environment: Environment, most_messages: int) -> list[tuple[Conversation, list[list[str]]]]:
    """Returns the recent conversations that called a skill, with the skills called after each message."""
    conversations = _split(reversed(environment.messages.exclude(session="")[:most_messages]))
    if not conversations:
        return []
    # A message names the calls before it, so those after a conversation's last are found among the runs.
    uses = SkillUse.objects.filter(
        environment=environment,
        session__in={each[0].session for each in conversations},
        run__finished_at__gt=conversations[0][0].created_at,
    ).exclude(tool="")
    calls = defaultdict(list)
    for agent_id, session, name, time in uses.values_list(
        "run__agent", "session", "skill__name", "run__finished_at"
    )[:_MOST_CALLS]:
        calls[agent_id, session].append((name, time))
    found = []
    for messages in conversations:
        last = messages[-1]
        final = [
            name
            for name, time in calls[last.agent_id, last.session]
            if name and time and last.created_at < time < last.created_at + FOLLOW_UP_TIME
        ]
        called = [*(list(each.called) for each in messages[1:]), final]
        if any(called):
            found.append((messages, called))
    return found


def _split(messages: Iterable[RoutedMessage]) -> list[Conversation]:
    """Groups messages, oldest first, by session. After a long pause a session starts afresh."""
    found: list[Conversation] = []
    latest: dict[tuple[int, str], Conversation] = {}
    for message in messages:
        conversation = latest.get((message.agent_id, message.session))
        if not conversation or message.created_at - conversation[-1].created_at > FOLLOW_UP_TIME:
            conversation = latest[message.agent_id, message.session] = []
            found.append(conversation)
        conversation.append(message)
    return found


def keep_as_case(actor: User, message: RoutedMessage, skill: Skill | None = None) -> Draft:
    """Adds a real message, masked and with the conversation before it, to a skill's test cases.

    Left out, the skill is the one that the message went to.
    """
    case = as_case(actor, message, Role.EDITOR)
    if (skill := skill or Skill.objects.filter(name=message.skill_name, removed_at=None).first()) is None:
        raise Conflict(_("Choose the skill that this conversation needs."))
    return keep_case(actor, skill, case)


def as_case(actor: User, message: RoutedMessage, role: Role) -> Case:
    """Returns a real message, masked and with as much of the conversation before it as the actor may read."""
    if not policy.messages(actor, role).filter(pk=message.pk).exists():
        raise Forbidden(_("Only an editor of the team that a message went to can use it."))
    if not message.text.strip():
        raise Conflict(_("This message is empty."))
    runs = Run.objects.filter(agent=message.agent_id, session=message.session).exclude(session="")
    before = runs.filter(created_at__lte=message.created_at + FOLLOW_UP_TIME).order_by("-created_at")
    sensitive = sensitive_in_session(
        before.select_related("deployment").defer("answer", "trace")[:_MOST_RUNS]
    )

    def masked(text: str) -> str:
        return mask(hidden(text, sensitive)).strip()[: limits.MESSAGE_CHARACTERS]

    earlier = [
        EarlierMessage(role=speaker, text=masked(text))
        for speaker, text in _earlier(actor, message)
        if text.strip()
    ]
    return Case(message=masked(message.text), earlier=earlier)


def _earlier(actor: User, message: RoutedMessage) -> list[_Said]:
    rows = RoutedMessage.objects.filter(agent=message.agent_id, session=message.session, pk__lt=message.pk)
    before = list(rows[: limits.EARLIER_MESSAGES]) if message.session else []
    conversation = _split([*reversed(before), message])[-1]
    readable = set(
        policy.messages(actor).filter(pk__in=[each.pk for each in conversation]).values_list("pk", flat=True)
    )
    said: list[_Said] = []
    follows_unreadable = False
    for each in conversation:
        if each.pk not in readable:
            # Neither what went to another team, nor the agent's answer to it, is this person's to read.
            said, follows_unreadable = [], True
            continue
        if each.last_reply.strip() and not follows_unreadable:
            said.append(("agent", each.last_reply))
        if each.pk != message.pk:
            said.append(("user", each.text))
        follows_unreadable = False
    return said[-limits.EARLIER_MESSAGES :]
