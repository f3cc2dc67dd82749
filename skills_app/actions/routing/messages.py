"""Real messages: recording where they went, and handling those that no skill took."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat, Replace
from django.utils import timezone

from skills_app.actions import audit, encoders, policy
from skills_app.models import Agent, Environment, Role, RoutedMessage, Run, Team, User, release_cache
from skills_app.models.release_cache import LoadedRelease
from skills_app.routing.conversation import REPLY_CHARACTERS, Memory, Turn
from skills_app.routing.decisions import Decision
from skills_app.routing.encoders import EncoderUnavailable, NoEncoder
from skills_app.routing.likeness import group_alike
from skills_app.spec.masking import mask

from . import indexes

FOLLOW_UP_TIME = timedelta(minutes=30)

_NEWEST_READ, _MOST_TEXTS = 5_000, 500
_MOST_RUNS = 20


def record(
    environment_id: int,
    agent_id: int,
    session: str,
    turn: Turn,
    decision: Decision,
    team: str,
    release: LoadedRelease = release_cache.EMPTY,
    number: int | None = None,
) -> None:
    """Stores a routed message. `number` is that of the release which routed it, if not the live one's."""
    live = Environment.objects.filter(pk=environment_id).values("live__number")
    RoutedMessage.objects.create(
        environment_id=environment_id,
        agent_id=agent_id,
        session=session,
        text=_storable(turn.message),
        last_reply=_storable(turn.last_reply[-REPLY_CHARACTERS:]),
        called=list(turn.called),
        waiting=list(turn.waiting),
        memory=memory_by_id(decision.memory, release),
        served=[pick.name for pick in decision.served],
        is_follow_up=decision.is_follow_up,
        is_small_talk=decision.small_talk and not decision.served,
        skill_name=decision.first or "",
        team_id=Subquery(Team.objects.filter(slug=team).values("pk")) if team else None,
        release=Coalesce(Subquery(live), 0) if number is None else number,
        is_counted=decision.small_talk and not decision.served,
    )


def _storable(text: str) -> str:
    # PostgreSQL cannot store a null character.
    return text.replace("\x00", " ").strip()


def memory_by_id(memory: Memory, release: LoadedRelease) -> Memory:
    """Returns the memory as it is stored, since a skill may be renamed in mid-conversation."""
    return {release.id_of(name): chance for name, chance in memory.items()}


def memory_by_name(stored: Memory, release: LoadedRelease) -> Memory:
    return {release.name_of(key): chance for key, chance in stored.items()}


def next_turn(
    agent_id: int, session: str, message: str, last_reply: str, release: LoadedRelease
) -> tuple[Turn, Memory]:
    """Returns a session's new turn and the memory before it, so that any web process can route it."""
    memory, routed_at = _last_routed(_in_session(agent_id, session), release)
    runs = (
        Run.objects.filter(agent=agent_id, session=session, kind__in=[Run.Kind.CALL, Run.Kind.REPORT])
        .filter(Q(created_at__gt=routed_at) | Q(state=Run.State.WAITING))
        .order_by("-created_at")
        .values_list("skill", "state", "created_at", "turn")
    )
    called, waiting = [], []
    for skill_id, state, created_at, report in runs[:_MOST_RUNS]:
        if report:
            owners = (release.by_tool.get(call["tool"]) for call in reversed(report["calls"]))
            called += [owner.skill_id for owner in owners if owner]
            last_reply = last_reply or report["answer"]
        elif created_at > routed_at:
            called.append(skill_id)
        if state == Run.State.WAITING:
            waiting.append(skill_id)
    return Turn(message, last_reply, _live_names(called, release), _live_names(waiting, release)), memory


def unreported_turn(
    agent_id: int, session: str, message: str, release: LoadedRelease
) -> tuple[Turn, Memory] | None:
    """Returns a routed message's turn and the memory before it, unless it has been reported since."""
    messages = _in_session(agent_id, session)
    if (routed := messages.filter(text=_storable(message)).first()) is None:
        return None
    if not session:
        return routed.turn, {}
    reports = Run.objects.filter(
        agent=agent_id, session=session, kind=Run.Kind.REPORT, created_at__gte=routed.created_at
    )
    if reports.filter(arguments={"message": message}).exists():
        return None
    memory, _routed_at = _last_routed(messages.filter(pk__lt=routed.pk), release)
    return routed.turn, memory


def _in_session(agent_id: int, session: str) -> QuerySet[RoutedMessage]:
    since = timezone.now() - FOLLOW_UP_TIME
    return RoutedMessage.objects.filter(agent=agent_id, session=session, created_at__gt=since)


def _last_routed(messages: QuerySet[RoutedMessage], release: LoadedRelease) -> tuple[Memory, datetime]:
    if (last := messages.values_list("memory", "served", "created_at").first()) is None:
        return {}, timezone.now() - FOLLOW_UP_TIME
    memory, served, routed_at = last
    # A message that an earlier version recorded has no memory.
    return memory_by_name(memory, release) or dict.fromkeys(served, 1.0), routed_at


def _live_names(skill_ids: Iterable[UUID], release: LoadedRelease) -> list[str]:
    names = dict.fromkeys(release.name_of(str(each)) for each in skill_ids)
    return [name for name in names if name in release.skills]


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
        if policy.is_admin(actor):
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
    unmatched = policy.messages(actor, role).filter(skill_name="", matches_now=False)
    return unmatched.filter(is_ignored if ignored else ~is_ignored)


def reroute_unmatched() -> None:
    """Routes the unmatched messages again on a new release, so that those which it takes leave the list.

    An undo brings them back in the same way.
    """
    moved = Environment.objects.filter(index_key=F("live__release__index_key")).select_related("live")
    for environment in moved.exclude(rerouted_in=F("live__number")):
        unmatched = environment.messages.filter(skill_name="", is_small_talk=False)
        try:
            taken = _taken_now(environment, list(unmatched.values_list("pk", "agent", "text")[:_NEWEST_READ]))
        except EncoderUnavailable:
            continue
        with transaction.atomic():
            unmoved = Environment.objects.filter(pk=environment.pk, live=environment.live_id)
            if unmoved.update(rerouted_in=environment.live_number):
                unmatched.filter(matches_now=True).update(matches_now=False)
                unmatched.filter(pk__in=taken).update(matches_now=True)


def _taken_now(environment: Environment, messages: list[tuple[int, int, str]]) -> list[int]:
    """Returns the ids of the messages for which their agents would now be given a skill."""
    if not (messages and environment.live):
        return []
    skills = indexes.skills_of(environment.live.release_id)
    router = indexes.router(skills, environment.index_key, caching=True)
    scopes = {agent.pk: agent.scope() for agent in Agent.objects.filter(pk__in={row[1] for row in messages})}
    visible = {pk: [each.name for each in skills if scope.view(each)] for pk, scope in scopes.items()}
    asked: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for message_id, agent_id, text in messages:
        asked[text][agent_id].append(message_id)
    return [
        message_id
        for by_agent, weighing in zip(asked.values(), router.weigh(list(asked)), strict=True)
        for agent_id, ids in by_agent.items()
        if router.decide(weighing, visible=visible[agent_id]).served
        for message_id in ids
    ]


def _team_lines(actor: User) -> list[str]:
    """Returns the `ignored_by` lines of the teams that the actor edits for, or else reads."""
    if policy.is_admin(actor):
        return []
    return [f"\n{team.pk}\n" for team in policy.teams(actor, Role.EDITOR) or policy.teams(actor)]
