"""Accuracy, time a message and tokens, beside semantic-router with the same encoder."""

import time
from collections.abc import Callable
from functools import partial
from statistics import fmean, median
from typing import Any

from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder

from skills_app.formats import catalog as catalog_format
from skills_app.routing import local_encoder, texts
from skills_app.routing.encoders import Encoder
from skills_app.spec.skill import Skill, Tool

from . import catalogs, conversation, encoders, tables
from .catalogs import Answer, Catalog
from .conversation import Recorded

OURS = "Skill Console"
CONVERSATIONS_TIMED = 30
# Its default looks at five texts, which often name fewer than three routes.
THEIR_SETTINGS: dict[str, dict[str, Any]] = {
    "semantic-router, defaults": {},
    "semantic-router, best of 30 texts": {"top_k": 30, "aggregation": "max"},
}


def main() -> None:
    encoder = local_encoder.load()
    tables.header("Catalog", "Router", "top-1 / recall@3 / served / none", "Median ms", "Ours ÷ this")
    tokens = [(catalog.name, *_compare(catalog, encoder)) for catalog in catalogs.load_all()]
    tables.header("Catalog", "Tokens of every tool", "Mean tokens served", "Share")
    for name, every, served in tokens:
        tables.row(name, every, f"{served:.0f}", f"{served / every:.1%}")
    compare_turns(encoder)


def compare_turns(encoder: Encoder) -> None:
    tables.header("Conversations", "Median ms a turn", "Theirs, for the message", "Ratio", "Ratio of means")
    for recorded in conversation.load_all():
        ours, theirs = _time_turns(recorded, encoder)
        ratios = (f"{average(ours) / average(theirs):.2f}" for average in (median, fmean))
        tables.row(recorded.name, *(f"{median(each) * 1000:.1f}" for each in (ours, theirs)), *ratios)


def _time_turns(recorded: Recorded, encoder: Encoder) -> tuple[list[float], list[float]]:
    router = catalogs.fitted(recorded.skills, encoder)
    peer = _theirs(Catalog(recorded.name, recorded.skills, []), encoder, {})
    ours, theirs = list[float](), list[float]()
    for exchanges in recorded.conversations[1::2][:CONVERSATIONS_TIMED]:
        turns = conversation.with_reply(router, exchanges)
        for exchange in exchanges:
            steps = [(ours, partial(next, turns)), (theirs, partial(peer, exchange.message))]
            for seconds, step in steps[:: -1 if len(ours) % 2 else 1]:
                started = time.process_time()
                step()
                seconds.append(time.process_time() - started)
    return ours, theirs


def _compare(catalog: Catalog, encoder: Encoder) -> tuple[int, float]:
    ours = catalogs.fitted(catalog.skills, encoder)
    routers: dict[str, Callable[[str], Answer]] = {OURS: lambda message: Answer.of(ours.route(message))}
    routers |= {name: _theirs(catalog, encoder, settings) for name, settings in THEIR_SETTINGS.items()}
    answers: dict[str, list[Answer]] = {name: [] for name in routers}
    seconds: dict[str, list[float]] = {name: [] for name in routers}
    names = list(routers)
    for turn, labelled in enumerate(catalog.labelled):
        # They take turns, so that a busy moment or a warm cache favours none.
        # The clock is that of the process, since semantic-router works on a thread of its own.
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            started = time.process_time()
            answers[name].append(routers[name](labelled.message))
            seconds[name].append(time.process_time() - started)

    results = {name: list(zip(catalog.labelled, answers[name], strict=True)) for name in names}
    none = catalogs.figures(results[OURS]).none
    for name in names:
        scored = catalogs.figures(
            results[name] if name == OURS else catalogs.cut_to_refuse(results[name], none)
        )
        taken = median(seconds[name])
        tables.row(catalog.name, name, scored, f"{taken * 1000:.1f}", f"{median(seconds[OURS]) / taken:.2f}")
    served = [_tokens([ours.skills[name] for name in answer.served]) for answer in answers[OURS]]
    return _tokens(catalog.skills), fmean(served)


def _theirs(catalog: Catalog, encoder: Encoder, settings: dict[str, Any]) -> Callable[[str], Answer]:
    # It is built for a model's usual vectors, and would be slower on rows twice as long.
    usual = encoders.meaning_only(encoder)

    class SameEncoder(DenseEncoder):
        def __call__(self, docs: list[Any]) -> Any:
            return usual.encode([texts.plain(doc) for doc in docs]).tolist()

    routes = [
        Route(name=skill.name, utterances=[text.fitted for text in texts.of_skill(skill)])
        for skill in catalog.skills
    ]
    router = IndexedRouter(SameEncoder(name=encoder.name), routes, **settings)

    def answer(message: str) -> Answer:
        choices: Any = router(message, limit=3)
        return Answer([choice.name for choice in choices], [], choices[0].confidence)

    return answer


def _tokens(skills: list[Skill]) -> int:
    """Each skill as one OpenAI tool. These catalogs have no parameters, so real tools are longer."""
    with_tools = [catalogs.edited(skill, tools=[Tool(name=skill.name, risk="read")]) for skill in skills]
    return catalog_format.estimate_tokens(catalog_format.contents(with_tools, "openai"))


if __name__ == "__main__":
    main()
