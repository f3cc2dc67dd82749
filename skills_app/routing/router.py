"""Routes a message: by vetoes, then keywords and patterns, then the model, and last as a follow-up."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice

import numpy as np
import regex

from skills_app.spec.skill import Skill

from . import companions, texts
from .conversation import Memory, Turn
from .decisions import Cause, Decision, Pick
from .encoders import Encoder, EncoderUnavailable, NoEncoder, encode_in_steps
from .index import Index, Scores, fit
from .progress import Progress, unwatched
from .rules import Hit, Rules
from .words import runs

_FRAGMENT_WORDS = 2
_REPLY_WORDS = 8
# An email address, or a code of five or more characters with a digit in it.
_IDENTIFIER = regex.compile(r"[a-z0-9._+\-]+@[a-z0-9.\-]+|(?=[a-z#_\-]*\d)[a-z0-9#_\-]{5,}")
# Wording that points back, such as "the blue one", "and in Paris?" or "那明天呢".
_POINTS_BACK = regex.compile(
    r"^(and|or|what about|how about) |\b(the|that|this) (\w+ ){0,2}ones?\b|\bthe other\b|\binstead\b"
    r"|^那.{1,8}呢|^.{1,4}呢\W*$|的那[个件款]|^.{1,4}的吧?\W*$"
)
# Another skill that scores this many times the cut-off is a subject of its own.
_CLEAR_SUBJECT = 1.5

_RANKED = 3
_MESSAGES_A_STEP = 200


def is_small_talk(scores: Scores) -> bool:
    return scores.small_talk >= max(0.35, scores.reply, scores.request)


def carries_on(plain_message: str, scores: Scores, rival_score: float) -> bool:
    """Returns whether the message follows up on the last one.

    `rival_score` is the best among the skills that the last message did not use.
    """
    rest, identifiers = _IDENTIFIER.subn(" ", plain_message)
    # Two characters make the usual word of an unspaced script.
    length = sum(1 if word else len(unspaced) / 2 for word, unspaced in runs(rest))
    if not length:
        return bool(identifiers) or "?" in rest
    points_back = bool(identifiers or _POINTS_BACK.search(rest))
    if length > _REPLY_WORDS or (is_small_talk(scores) and not points_back):
        return False
    is_reply = scores.reply >= max(0.45, scores.request + 0.2)
    if rival_score > _CLEAR_SUBJECT * scores.cut_off:
        return is_reply and scores.reply >= rival_score
    is_request = rival_score > scores.cut_off or scores.request >= scores.reply + 0.3
    return is_reply or points_back or (length <= _FRAGMENT_WORDS and not is_request)


@dataclass(frozen=True, eq=False)
class Weighing:
    """All that is known of a message before anything is picked."""

    plain_message: str
    hits: dict[str, Hit]
    scores: Scores
    # The skills that the conversation so far was about.
    previous: Sequence[str] = ()


class Router:
    """Routes messages. The index may be stale or missing: only its rules reach a skill that it lacks."""

    def __init__(
        self, skills: Iterable[Skill], index: Index | None, encoder: Encoder, most_skills: int = 3
    ) -> None:
        self.skills = {skill.name: skill for skill in sorted(skills, key=lambda skill: skill.name)}
        self.most_skills = most_skills
        self._index = index or _index_of_nothing()
        self._encoder = NoEncoder() if self._index.encoder_name == NoEncoder.name else encoder
        self._quotes: dict[str, dict[str, str]] = {}

    def route(
        self, message: str, *, visible: Collection[str] | None = None, previous: Sequence[str] = ()
    ) -> Decision:
        [weighing] = self.weigh([message])
        return self.decide(weighing, visible=visible, previous=previous)

    def route_turn(self, turn: Turn, memory: Memory, *, visible: Collection[str] | None = None) -> Decision:
        """Routes one turn of a conversation. `memory` is that of the last decision, and empty at first."""
        return self.decide(self.weigh_turn(turn, memory, visible=visible), visible=visible)

    def replay(self, turns: Iterable[Turn], *, visible: Collection[str] | None = None) -> list[Decision]:
        return [decision for _weighing, decision in self.weigh_turns(turns, visible=visible)]

    def weigh_turns(
        self, turns: Iterable[Turn], *, visible: Collection[str] | None = None
    ) -> Iterator[tuple[Weighing, Decision]]:
        """Routes a conversation from its start. Each weighing is what `lead` takes for that turn."""
        memory: Memory = {}
        for turn in turns:
            weighing = self.weigh_turn(turn, memory, visible=visible)
            decision = self.decide(weighing, visible=visible)
            memory = decision.memory
            yield weighing, decision

    def weigh_turn(self, turn: Turn, memory: Memory, *, visible: Collection[str] | None = None) -> Weighing:
        [weighing] = self.weigh([turn.message])
        return replace(weighing, previous=list(dict.fromkeys([*turn.waiting, *turn.called, *memory])))

    def route_many(self, messages: Sequence[str], progress: Progress = unwatched) -> list[Decision]:
        return [self.decide(weighing) for weighing in self.weigh(messages, progress)]

    def weigh(self, messages: Sequence[str], progress: Progress = unwatched) -> Iterator[Weighing]:
        if self._encoder.name != self._index.encoder_name:
            fitted, given = self._index.encoder_name, self._encoder.name
            raise EncoderUnavailable(f"The index was fitted with {fitted}, but the encoder is {given}.")
        for start in range(0, len(messages), _MESSAGES_A_STEP):
            step = messages[start : start + _MESSAGES_A_STEP]
            plain = [texts.plain(message) for message in step]
            vectors = encode_in_steps(self._encoder, plain, unwatched)
            for message, text, vector in zip(step, plain, vectors, strict=True):
                yield Weighing(text, self._rules.hits(message), self._index.score(text, vector))
            progress((start + len(step)) / len(messages))

    def decide(
        self, weighing: Weighing, *, visible: Collection[str] | None = None, previous: Sequence[str] = ()
    ) -> Decision:
        seen = self._offerable if visible is None else self._offerable.intersection(visible)
        previous = previous or weighing.previous
        hits = [hit for hit in weighing.hits.values() if hit.skill in seen]
        picks = [self._pick(weighing, hit.skill, hit.cause, hit.rule) for hit in hits]
        picks.sort(key=lambda pick: (-pick.score, pick.name))
        vetoed = [pick for pick in picks if pick.cause == "veto"]
        nominated = [pick for pick in picks if pick.cause != "veto"]
        nominated.sort(key=lambda pick: -self.skills[pick.name].priority)

        barred = {pick.name for pick in vetoed}
        best = self._best(weighing, seen, barred, max(_RANKED, self.most_skills) + len(previous))
        cut_off = weighing.scores.cut_off
        best_score = self.score(weighing, best[0]) if best else 0.0
        modelled = [self._pick(weighing, name, "model") for name in best]
        accepted = modelled if best and best_score >= cut_off else []

        kept = [name for name in previous if name in seen and name not in barred]
        rival = next((pick.score for pick in modelled if pick.name not in kept), 0.0)
        new_subject = any(pick.cause == "keyword" and pick.name not in kept for pick in nominated)
        followed = []
        if kept and not new_subject and carries_on(weighing.plain_message, weighing.scores, rival):
            followed = [self._pick(weighing, name, "follow_up") for name in kept]

        served = _first_of_each(nominated + followed + accepted)[: self.most_skills]
        ranked = _first_of_each(nominated + followed + modelled)[:_RANKED]
        small_talk = not served and is_small_talk(weighing.scores)
        beside = self._beside(weighing, [pick.name for pick in served], seen)
        memory = dict.fromkeys([pick.name for pick in served] or previous, 1.0)
        return Decision(served, ranked, vetoed, best_score, cut_off, small_talk, beside, memory)

    def _beside(self, weighing: Weighing, served: list[str], seen: Collection[str]) -> list[Pick]:
        always = [name for name in self._always if name in seen and name not in served]
        needed = companions.needed_by(served + always, self.skills, seen)
        return [
            *(self._pick(weighing, name, "companion", self.skills[by].label) for name, by in needed.items()),
            *(self._pick(weighing, name, "always") for name in always),
        ]

    def score(self, weighing: Weighing, name: str) -> float:
        place = self._places.get(name)
        return 0.0 if place is None else round(float(weighing.scores.skills[place]), 4)

    def lead(self, weighing: Weighing, name: str, places: int) -> float:
        """Returns how far the scores could move before the skill left the first `places` served.

        Negative when it has none. Infinite when rules alone settle the matter.
        """
        hits = weighing.hits
        barred = {other for other, hit in hits.items() if hit.cause == "veto"}
        priorities = {other: self.skills[other].priority for other in hits.keys() - barred}
        if name in priorities:
            places -= sum(priority > priorities[name] for priority in priorities.values())
            rivals = [
                other for other in priorities if other != name and priorities[other] == priorities[name]
            ]
            clearance = math.inf
        elif name in barred or name not in self._places or name not in self._offerable:
            return -math.inf
        else:
            places -= len(priorities)
            best = self._best(weighing, self._offerable, barred, self.most_skills + len(priorities) + 1)
            rivals = [other for other in best if other != name and other not in priorities]
            clearance = self.score(weighing, best[0]) - weighing.scores.cut_off
        if places <= 0:
            return -math.inf
        ahead = sorted((self.score(weighing, other) for other in rivals), reverse=True)[places - 1 :]
        return min(clearance, self.score(weighing, name) - ahead[0]) if ahead else clearance

    def _best(self, weighing: Weighing, seen: Collection[str], barred: set[str], count: int) -> list[str]:
        order = np.argsort(-weighing.scores.skills, kind="stable")
        names = (self._index.names[place] for place in order)
        return list(islice((name for name in names if name in seen and name not in barred), count))

    def _pick(self, weighing: Weighing, name: str, cause: Cause, evidence: str = "") -> Pick:
        if cause == "model":
            evidence = self._nearest_text(weighing, self.skills[name])
        return Pick(name, self.score(weighing, name), cause, evidence)

    def _nearest_text(self, weighing: Weighing, skill: Skill) -> str:
        if skill.name not in self._quotes:
            self._quotes[skill.name] = dict(texts.of_skill(skill))
        quotes = self._quotes[skill.name]
        nearest = self._index.nearest_texts(skill.name, weighing.scores)
        return next((quotes[text] for text in nearest if text in quotes), skill.description or skill.label)

    @cached_property
    def _rules(self) -> Rules:
        return Rules([skill for skill in self.skills.values() if skill.offer != "never"])

    @cached_property
    def _offerable(self) -> frozenset[str]:
        return frozenset(name for name, skill in self.skills.items() if skill.offer != "never")

    @cached_property
    def _always(self) -> list[str]:
        return [name for name, skill in self.skills.items() if skill.offer == "always"]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._index.names)}


def _first_of_each(picks: list[Pick]) -> list[Pick]:
    by_name: dict[str, Pick] = {}
    for pick in picks:
        by_name.setdefault(pick.name, pick)
    return list(by_name.values())


@cache
def _index_of_nothing() -> Index:
    """Returns an index without skills, which still tells a follow-up from small talk."""
    return fit([], NoEncoder())
