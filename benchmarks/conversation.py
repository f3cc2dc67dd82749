"""Recorded conversations: how often the skill that the agent needed was on offer."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from skills_app.formats import imports
from skills_app.routing.conversation import Memory, Turn
from skills_app.routing.router import Router
from skills_app.spec.skill import Skill

from . import catalogs, encoders, tables


class Exchange(NamedTuple):
    message: str
    # The skills that the agent needed after the message, and what it then said.
    calls: list[str]
    reply: str


@dataclass(frozen=True)
class Recorded:
    name: str
    skills: list[Skill]
    conversations: list[list[Exchange]]


class Figures(NamedTuple):
    """Percentages of the needed skills and of the conversations, and the mean over all turns."""

    on_offer: float
    skills_a_turn: float
    whole: float

    def __str__(self) -> str:
        return f"{self.on_offer:.1f} / {self.skills_a_turn:.2f} / {self.whole:.0f}"


def main() -> None:
    encoder = encoders.Remembering(encoders.from_arguments(__doc__))
    tables.header("On offer / skills a turn / whole", "With last_reply", "Without", "The last five kept")
    for recorded in load_all():
        router = catalogs.fitted(recorded.skills, encoder)
        ways = (with_reply, without_reply, last_five)
        tables.row(recorded.name, *(figures(way, router, recorded.conversations) for way in ways))


def with_reply(router: Router, conversation: Sequence[Exchange]) -> Iterator[list[str]]:
    """Yields each turn's skills. Like an agent, it calls a skill that it needs only if that is on offer."""
    memory: Memory = {}
    reply, called = "", list[str]()
    for exchange in conversation:
        decision = router.route_turn(Turn(exchange.message, reply, called), memory)
        offered = [pick.name for pick in decision.offered]
        memory, reply = decision.memory, exchange.reply
        called = [name for name in reversed(exchange.calls) if name in offered]
        yield offered


def without_reply(router: Router, conversation: Sequence[Exchange]) -> Iterator[list[str]]:
    return with_reply(router, [exchange._replace(reply="") for exchange in conversation])


def last_five(router: Router, conversation: Sequence[Exchange]) -> Iterator[list[str]]:
    """The plain alternative: route each message alone, and keep the five skills last served or called."""
    kept: list[str] = []
    for exchange in conversation:
        kept = list(dict.fromkeys([*(pick.name for pick in router.route(exchange.message).served), *kept]))[
            :5
        ]
        yield kept
        kept = sorted(kept, key=lambda name: name not in exchange.calls)


def figures(
    way: Callable[[Router, Sequence[Exchange]], Iterator[list[str]]],
    router: Router,
    conversations: Sequence[Sequence[Exchange]],
) -> Figures:
    played = [list(zip(each, way(router, each), strict=True)) for each in conversations]
    found = [[name in offered for turn, offered in turns for name in turn.calls] for turns in played]
    return Figures(
        catalogs.percent(each for needs in found for each in needs),
        fmean(len(offered) for turns in played for _turn, offered in turns),
        catalogs.percent(map(all, found)),
    )


def load_all() -> list[Recorded]:
    found = []
    for path in sorted(catalogs.shared("conversations").glob("*/conversations.jsonl")):
        lines = map(json.loads, path.read_bytes().splitlines())
        conversations = [[Exchange(t["message"], t["calls"], t["reply"]) for t in line] for line in lines]
        skills = imports.read((path.parent / "skills.json").read_bytes()).skills
        found.append(Recorded(path.parent.name, skills, conversations))
    return found


if __name__ == "__main__":
    main()
