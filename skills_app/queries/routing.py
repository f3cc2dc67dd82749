"""Routing decisions, and a check's routing results as one person may see them, for pages and routes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.publishing import routing_check
from skills_app.actions.publishing.rehearsals import chain_key
from skills_app.actions.routing import sessions
from skills_app.models import Check, Environment, Role, RoutedMessage, User
from skills_app.routing.decisions import Decision, Pick
from skills_app.routing.regression import MovedCase
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.masking import mask
from skills_app.spec.skill import EarlierMessage

# Masking a whole conversation reads its runs, so further ones show their last message only.
_CONVERSATIONS_SHOWN = 20


def routed_messages(actor: User, environment: Environment, skill: str = "") -> QuerySet[RoutedMessage]:
    routed = policy.messages(actor).filter(environment=environment).exclude(skill_name="")
    return (routed.filter(skill_name=skill) if skill else routed).select_related("agent")


@dataclass(frozen=True)
class Move:
    # None for a real message that the person may not read, or that has expired.
    text: str | None
    before: Decision
    after: Decision
    case: MovedCase | None = None
    blocks: bool = False
    # The skill that a real conversation called after this message, and would not be offered.
    lost: str = ""
    # What was said before this message in that conversation.
    earlier: Sequence[EarlierMessage] = ()

    @property
    def why_it_blocks(self) -> str:
        return {
            "must_pass": _("It is marked “must pass”."),
            "keyword": _("A keyword rule makes it fail."),
            "offer": _("A change of companions, or of when a skill is offered, makes it fail."),
            "margin": _("Its score fell by more than a refit explains."),
        }.get((self.case and self.case.why) or "", "")


@dataclass(frozen=True)
class Flow:
    """The messages that go from one skill to another, for one reason."""

    summary: str
    moves: list[Move]

    @property
    def blocks(self) -> bool:
        return any(move.blocks for move in self.moves)

    @property
    def readable(self) -> list[Move]:
        return [move for move in self.moves if move.text is not None]

    @property
    def distinct(self) -> list[tuple[Move, int]]:
        """The readable moves with how often each came, so that a much repeated message hides no other."""
        alike: dict[object, list[Move]] = defaultdict(list)
        for at, move in enumerate(self.readable):
            alike[at if move.case or move.earlier else move.text].append(move)
        return sorted(((moves[0], len(moves)) for moves in alike.values()), key=lambda pair: -pair[1])


def moved_cases(check: Check) -> list[Move]:
    blocking = set(routing_check.blocking_cases(check.change, check))
    return [
        Move(
            case.message,
            case.before,
            case.after,
            case,
            case.blocks and (case.skill, case.key) in blocking,
        )
        for case in (check.report.moved if check.report else [])
    ]


def failed_chains(check: Check) -> list[JsonObject]:
    return _failed(check, check.rehearsals)


def missed_passages(check: Check) -> list[JsonObject]:
    return _failed(check, check.passages)


def _failed(check: Check, results: JsonObject | None) -> list[JsonObject]:
    blocking = set(routing_check.blocking_cases(check.change, check))
    failed = results["failed"] if results else []
    return [each | {"blocks": each["blocks"] and chain_key(each) in blocking} for each in failed]


def moved_messages(viewer: User, check: Check) -> list[Move]:
    return _real_moves(viewer, check.replay["moved"] if check.replay else [])


def lost_in_conversations(viewer: User, check: Check) -> list[Move]:
    """Returns, for each real conversation that would lose a skill, the message at which it first does."""
    losses = (check.replay or {}).get("conversations", {}).get("losses", [])
    moves = _real_moves(viewer, losses)
    readable = [(at, losses[at]["message"]) for at, move in enumerate(moves) if (move.text or "").strip()]
    messages = RoutedMessage.objects.in_bulk([pk for _at, pk in readable[:_CONVERSATIONS_SHOWN]])
    for at, pk in readable:
        if pk in messages:
            case = sessions.as_case(viewer, messages[pk], Role.VIEWER)
            moves[at] = replace(moves[at], text=case.message, earlier=case.earlier)
    return moves


def _real_moves(viewer: User, moved: list[JsonObject]) -> list[Move]:
    texts = dict(
        policy.messages(viewer).filter(pk__in=[each["message"] for each in moved]).values_list("pk", "text")
    )
    return [
        Move(
            mask(texts[each["message"]]) if each["message"] in texts else None,
            Decision.from_json(each["before"]),
            Decision.from_json(each["after"]),
            lost=each.get("skill", ""),
        )
        for each in moved
    ]


def flows(moves: list[Move], titles: Mapping[str, str]) -> list[Flow]:
    """Groups the moves. Those that block come first, and then the largest."""
    grouped: dict[str, list[Move]] = defaultdict(list)
    for move in moves:
        grouped[_summary(move, titles)].append(move)
    found = [Flow(summary, members) for summary, members in grouped.items()]
    return sorted(found, key=lambda flow: (not flow.blocks, -len(flow.moves)))


def _summary(move: Move, titles: Mapping[str, str]) -> str:
    source, target = move.before.first, move.after.first
    if move.lost:
        return _("Called “%(skill)s”, which would not be offered") % {
            "skill": titles.get(move.lost, move.lost)
        }
    if move.case and move.case.is_new:
        return _("New test cases that pass") if move.case.passes else _("New test cases that fail")
    values = {"source": titles.get(source or "", source), "target": titles.get(target or "", target)}
    if source == target:
        return _("Still goes first to “%(target)s”") % values if target else _("Still reaches no skill")
    if target is None:
        return _("No longer reaches “%(source)s”, or any skill") % values
    if source is None:
        return _("Reached no skill, and now goes to “%(target)s”") % values
    if (first := move.after.served[0]).cause == "keyword":
        values["keyword"] = first.evidence
        return _("The keyword “%(keyword)s” of “%(target)s” takes these from “%(source)s”") % values
    return _("Moves from “%(source)s” to “%(target)s”") % values


def move_as_json(move: Move) -> JsonObject:
    moved = {
        "message": move.text,
        "before": decision_as_json(move.before),
        "after": decision_as_json(move.after),
    }
    if case := move.case:
        facts = {
            "skill": case.skill,
            "expect": case.expect,
            "must_pass": case.must_pass,
            "passes": case.passes,
            "earlier": case.earlier,
        }
        return {**moved, **facts, "newly_fails": case.newly_fails, "blocks": move.blocks, "why": case.why}
    return moved | ({"skill": move.lost, "earlier": list(map(dict, move.earlier))} if move.lost else {})


def decision_as_json(decision: Decision) -> JsonObject:
    return {
        "skills": [_pick_as_json(each) for each in decision.offered],
        "vetoed": [_pick_as_json(each) for each in decision.vetoed],
        "reason": decision.reason.text(_),
        "best_score": round(decision.best_score, 4),
        "cut_off": round(decision.cut_off, 4),
    }


def _pick_as_json(pick: Pick) -> JsonObject:
    return {"name": pick.name, "score": pick.score, "reason": pick.reason.text(_), "cause": pick.cause}
