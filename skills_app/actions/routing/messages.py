"""Real messages: recording where they went, and handling those that no skill took."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Concat, Replace
from django.utils import timezone

from skills_app.actions import audit, policy
from skills_app.models import Environment, Role, RoutedMessage, Run, Team, User
from skills_app.routing.conversation import REPLY_CHARACTERS, Memory, Turn
from skills_app.routing.decisions import Decision
from skills_app.routing.encoders import EncoderUnavailable, NoEncoder
from skills_app.routing.likeness import group_alike
from skills_app.spec.masking import mask

from . import encoders

FOLLOW_UP_TIME = timedelta(minutes=30)

_NEWEST_READ, _MOST_TEXTS = 5_000, 500
_MOST_RUNS = 20


def record(
    environment_id: int, agent_id: int, session: str, turn: Turn, decision: Decision, team: str
) -> None:
    RoutedMessage.objects.create(
        environment_id=environment_id,
        agent_id=agent_id,
        session=session,
        text=_storable(turn.message),
        last_reply=_storable(turn.last_reply[-REPLY_CHARACTERS:]),
        called=list(turn.called),
        waiting=list(turn.waiting),
        memory=decision.memory,
        served=[pick.name for pick in decision.served],
        is_follow_up=decision.is_follow_up,
        is_small_talk=decision.small_talk and not decision.served,
        skill_name=decision.first or "",
        team_id=Subquery(Team.objects.filter(slug=team).values("pk")) if team else None,
    )


def _storable(text: str) -> str:
    # PostgreSQL cannot store a null character.
    return text.replace("\x00", " ").strip()


@dataclass(frozen=True)
class SessionState:
    memory: Memory = field(default_factory=dict)
    # Tools, the latest first: those called since the last message, and those with a run that waits.
    called: Sequence[str] = ()
    waiting: Sequence[str] = ()
    # What the agent reported as its answer to the last message.
    answer: str = ""


def session_state(agent_id: int, session: str) -> SessionState:
    """Reads where a session stands, so that any web process can route its next message."""
    since = timezone.now() - FOLLOW_UP_TIME
    messages = RoutedMessage.objects.filter(agent=agent_id, session=session, created_at__gt=since)
    memory, served, routed_at = messages.values_list("memory", "served", "created_at").first() or (
        {},
        [],
        since,
    )
    runs = (
        Run.objects.filter(agent=agent_id, session=session, kind__in=[Run.Kind.CALL, Run.Kind.REPORT])
        .filter(Q(created_at__gt=routed_at) | Q(state=Run.State.WAITING))
        .order_by("-created_at")
        .values_list("tool", "state", "created_at", "turn")
    )
    called, waiting, answer = [], [], ""
    for tool, state, created_at, report in runs[:_MOST_RUNS]:
        if state == Run.State.WAITING:
            waiting.append(tool)
        if report:
            called += [call["tool"] for call in reversed(report["calls"])]
            answer = answer or report["answer"]
        elif created_at > routed_at:
            called.append(tool)
    # A message that an earlier version recorded has no memory.
    return SessionState(memory or dict.fromkeys(served, 1.0), called, waiting, answer)


@dataclass(frozen=True)
class UnmatchedText:
    """A masked text, its newest message, and how often it came."""

    text: str
    message_id: int
    count: int


def unmatched_groups(
    actor: User, environment: Environment, *, ignored: bool = False
) -> list[list[UnmatchedText]]:
    """Returns the unmatched messages in groups of alike texts, the most asked first."""
    rows = _unmatched(actor, Role.VIEWER, ignored).filter(environment=environment, is_small_talk=False)
    ids: dict[str, list[int]] = defaultdict(list)
    for message_id, text in rows.values_list("pk", "text")[:_NEWEST_READ]:
        ids[mask(text)].append(message_id)
    wordings = [UnmatchedText(text, each[0], len(each)) for text, each in ids.items()][:_MOST_TEXTS]
    texts = [each.text for each in wordings]
    try:
        places = group_alike(texts, encoders.with_cache(encoders.current()))
    except EncoderUnavailable:
        places = group_alike(texts, NoEncoder())
    found = [sorted((wordings[place] for place in group), key=lambda each: -each.count) for group in places]
    return sorted(found, key=lambda group: -sum(each.count for each in group))


@transaction.atomic
def ignore(actor: User, message_ids: Collection[int]) -> int:
    """Takes these messages, and all that read the same, off the list of the actor's teams.

    An admin does so for every team. The messages stay for replay.
    """
    rows = _alike(actor, message_ids, ignored=False)
    if count := rows.count():
        if actor.is_admin:
            rows.update(is_handled=True)
        for line in _team_lines(actor):
            rows.exclude(ignored_by__contains=line).update(
                ignored_by=Concat(F("ignored_by"), Value(line), output_field=TextField())
            )
        audit.record(actor, "message.handled", count)
    return count


@transaction.atomic
def restore(actor: User, message_ids: Collection[int]) -> int:
    """Undoes `ignore`. What other teams ignored stays so for them."""
    rows = _alike(actor, message_ids, ignored=True)
    if count := rows.update(is_handled=False):
        for line in _team_lines(actor):
            rows.update(ignored_by=Replace(F("ignored_by"), Value(line), output_field=TextField()))
        audit.record(actor, "message.restored", count)
    return count


def _alike(actor: User, message_ids: Collection[int], *, ignored: bool) -> QuerySet[RoutedMessage]:
    policy.require_any_team(actor, Role.EDITOR)
    rows = _unmatched(actor, Role.EDITOR, ignored)
    chosen = {
        (where, mask(text))
        for where, text in rows.filter(pk__in=message_ids).values_list("environment", "text")
    }
    newest = rows.filter(environment__in={where for where, _text in chosen}).values_list(
        "pk", "environment", "text"
    )
    alike = [pk for pk, where, text in newest[: 2 * _NEWEST_READ] if (where, mask(text)) in chosen]
    return RoutedMessage.objects.filter(pk__in=alike)


def _unmatched(actor: User, role: Role, ignored: bool) -> QuerySet[RoutedMessage]:
    by_all_own_teams = Q(*(Q(ignored_by__contains=line) for line in _team_lines(actor)))
    is_ignored = Q(is_handled=True) | by_all_own_teams
    return policy.messages(actor, role).filter(is_ignored if ignored else ~is_ignored, skill_name="")


def _team_lines(actor: User) -> list[str]:
    """Returns the `ignored_by` lines of the teams that the actor edits for, or else reads."""
    if actor.is_admin:
        return []
    return [f"\n{team.pk}\n" for team in policy.teams(actor, Role.EDITOR) or policy.teams(actor)]
