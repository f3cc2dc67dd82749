"""Follows what a conversation is about, as a chance for each skill that every turn revises.

Before a message is read, the chances come from the last turn, the calls made since, and the agent's reply.
Each is then multiplied by how well the message fits its skill.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import regex

from .index import Scores
from .words import runs

# Each skill that the conversation may be about, with its chance. It is stored as JSON.
Memory = dict[str, float]
Source = Literal["follow_up", "called", "waiting", "reply", "related"]

# A skill with a smaller chance is not worth its tokens.
WORTH_OFFERING = 0.004
# A score that is higher by one cut-off multiplies a chance by e to this power.
_SHARPNESS = 4.3
# So a skill that scores this many cut-offs less than an equally likely one is not worth offering.
WITHIN = -math.log(WORTH_OFFERING) / _SHARPNESS
# The same for the skill whose words the agent's reply shares most.
_REPLY_SHARPNESS = 2.0
# Beside a weight of 1 for staying with the subject: the weights of turning to one of the skills nearest to
# it, to one whose words the reply shares, back to an earlier subject, and to a new one.
_RELATED, _ECHOED, _EARLIER, _NEW = (0.03, 0.01, 0.003), 0.01, 0.003, 0.003
# What is left of the last turn's chances once the agent has called a skill.
_AFTER_A_CALL = 0.3
_SKILLS_REMEMBERED = 10
# Only the end of a long reply is read, since that is what the user answers.
REPLY_CHARACTERS = 1_000

_FRAGMENT_WORDS, _REPLY_WORDS = 2, 8
# A yes counts within this many characters of the start.
_OPENING = 24
# An email address, or a code of five or more characters with a digit in it.
_IDENTIFIER = regex.compile(r"[a-z0-9._+\-]+@[a-z0-9.\-]+|(?=[a-z#_\-]*\d)[a-z0-9#_\-]{5,}")
# Wording that points back, such as "the blue one", "and in Paris?" or "那明天呢".
_POINTS_BACK = regex.compile(
    r"^(and|or|what about|how about) |\b(the|that|this) (\w+ ){0,2}ones?\b|\bthe other\b|\binstead\b"
    r"|^那.{1,8}呢|^.{1,4}呢\W*$|的那[个件款]|^.{1,4}的吧?\W*$"
)
_AGREES = regex.compile(
    r"\b(yes|yeah|yep|yup|ok|okay|sure|right|correct|fine|perfect|sounds|works|great"
    r"|good(?! ?(morning|afternoon|evening|night|day|bye|to see)))\b"
    r"|^[好对是行嗯]|可以|没错|没问题|确认"
    r"|^(hao|dui|shi|xing|ke ?yi|que ?ren) ?(de|ba|a)?\W*$"
)
# The whole of a message that ends the matter. Thanks after a question may still be a yes.
_NOTHING_MORE = r"^((no|nope|ok|okay|great|good|perfect|thanks|thank you|没有?了?|不用了|好的?|谢谢你?)\W*)*"
_FAREWELL = regex.compile(rf"{_NOTHING_MORE}(bye|goodbye|that'?s all|再见|拜拜)\W*$")
_THANKS = regex.compile(rf"{_NOTHING_MORE}(thanks|thank you|谢谢你?)\W*$")
_ASKS = regex.compile(r"[?吗呢]\W*$|\bplease confirm\b|请确认")
# Words that stand for something said before, in a message of any length.
_PRONOUN = regex.compile(r"\b(its|their|them|they)\b|它|[他她]们?家|[这那][家里儿边个]")
# What a message must repeat of the agent's reply to be about it: a name of some Chinese characters.
_NAME_CHARACTERS = 3
# A skill that scores this many times the cut-off is a subject of its own.
_CLEAR_SUBJECT = 1.5
# And one that scores less than this has nothing to do with the message.
_UNRELATED = 0.3


@dataclass(frozen=True)
class Turn:
    """A user's message, with what the agent did since the one before."""

    message: str
    last_reply: str = ""
    # The skills whose tools it called, the latest first.
    called: Sequence[str] = ()
    # The skills that have a run waiting for the user's answer.
    waiting: Sequence[str] = ()


@dataclass(frozen=True)
class Subject:
    """A skill that the conversation may be about, with the main reason to think so."""

    weight: float
    source: Source
    # For a related skill, the one that it is near.
    near: str = ""


@dataclass
class Context:
    """What is known of a conversation before its next message is read."""

    subjects: dict[str, Subject] = field(default_factory=dict)
    # By skill, from 0 to 1: how much of its wording the agent's reply has.
    echoes: Mapping[str, float] = field(default_factory=dict)
    waiting: Sequence[str] = ()
    has_called: bool = False
    plain_reply: str = ""

    @classmethod
    def of(cls, memory: Memory, called: Sequence[str], waiting: Sequence[str], plain_reply: str) -> "Context":
        context = cls({}, {}, waiting, bool(called), plain_reply)
        for name, chance in memory.items():
            context.add(
                name, max(chance * (_AFTER_A_CALL if called else 1), min(chance, _EARLIER)), "follow_up"
            )
        for place, name in enumerate(called):
            context.add(name, 1 / (place + 1), "called")
        for name in waiting:
            context.add(name, 2, "waiting")
        return context

    @property
    def has_asked(self) -> bool:
        return bool(_ASKS.search(self.plain_reply))

    @property
    def _has_told(self) -> bool:
        return bool(self.plain_reply) and not self.has_asked

    @property
    def main_subjects(self) -> list[str]:
        """The likeliest subject, and then those that come near it."""
        weights = {name: each.weight for name, each in self.subjects.items() if each.source != "related"}
        ordered = sorted(weights, key=lambda name: -weights[name])
        return [name for name in ordered if weights[name] >= weights[ordered[0]] / 10]

    def add(self, name: str, weight: float, source: Source, near: str = "") -> None:
        known = self.subjects.get(name, Subject(0, source, near))
        main = known if known.weight >= weight else Subject(weight, source, near)
        self.subjects[name] = Subject(known.weight + weight, main.source, main.near)

    def add_related(self, name: str, neighbours: Sequence[str]) -> None:
        """Adds the skills nearest to a subject, since one who looks for a table will often book it."""
        for neighbour, share in zip(neighbours, _RELATED, strict=False):
            self.add(neighbour, self.subjects[name].weight * share, "related", name)

    def add_reply(
        self, spoken_of: Sequence[str], likeness: Mapping[str, float], *, is_accepted: bool
    ) -> None:
        """Adds the skills that the reply speaks of, and those whose words it shares, the most first."""
        for name in spoken_of:
            self.add(name, (1.5 if is_accepted else 0.1) / len(spoken_of), "reply")
        # Shared words can tip the balance, but are too faint a sign to start a subject.
        if self.subjects:
            # A reply that is hardly like any skill says little for the nearest.
            scale = max(likeness.values(), default=0) + 0.03
            self.echoes = {name: each / scale for name, each in likeness.items()}
            for name in list(likeness)[:3]:
                self.add(name, _ECHOED * self.echoes[name] ** 4, "reply")

    def chances(self, fits: Mapping[str, float], newcomers: Sequence[str], scores: Scores) -> Memory:
        """Returns the chances after the message, the best first.

        `fits` has the message's score, in cut-offs, for each subject and newcomer that may be served.
        """
        # A whole request changes the subject far more often than an answer does.
        new = _NEW * math.exp(3 * (scores.request - scores.reply))
        weights = {}
        for name, fit in fits.items():
            before = (self.subjects[name].weight if name in self.subjects else 0) + new * (name in newcomers)
            weights[name] = before * math.exp(_SHARPNESS * fit + _REPLY_SHARPNESS * self.echoes.get(name, 0))
        total = sum(weights.values()) or 1
        return {name: weights[name] / total for name in sorted(weights, key=lambda name: -weights[name])}

    def memory(self, chances: Memory, served: Sequence[str]) -> Memory:
        """Returns what the next turn starts from. Earlier subjects fade slowly: people return to them."""
        kept = dict(chances)
        for name, subject in self.subjects.items():
            if subject.source != "related":
                kept[name] = max(kept.get(name, 0), 0.9 * min(subject.weight, _EARLIER))
        least = 2 * WORTH_OFFERING
        for name in reversed(served):
            kept[name] = max(kept.get(name, 0), least)
            # At the start, a keyword's priority may have set an order that the scores do not have.
            least = least if self.subjects else kept[name]
        best = sorted(dict.fromkeys([*served, *kept]), key=lambda name: -kept[name])[:_SKILLS_REMEMBERED]
        return {name: round(kept[name], 5) for name in best if kept[name] >= _EARLIER / 10}

    def is_answered_by(self, plain_message: str) -> bool:
        """Returns whether the message starts as a yes, to a question or before anything was done."""
        return bool(_AGREES.search(plain_message[:_OPENING])) and (self.has_asked or not self.has_called)

    def is_continued_by(self, plain_message: str) -> bool:
        """Returns whether the message takes up what was said, so that the subject stays whatever it asks."""
        if _AGREES.match(plain_message) and _wording(plain_message)[0] > _FRAGMENT_WORDS:
            return True
        names = (
            run[at : at + _NAME_CHARACTERS]
            for _word, run in runs(plain_message)
            for at in range(len(run) - _NAME_CHARACTERS + 1)
        )
        return bool(_PRONOUN.search(plain_message)) or any(name in self.plain_reply for name in names)

    def is_left_by(self, plain_message: str, scores: Scores, best_fit: float) -> bool:
        """Returns whether a message that matches no skill is no part of the conversation either.

        `best_fit` is its best score, in cut-offs, among the main subjects.
        """
        length, points_back = _wording(plain_message)
        if not length:
            return not (points_back or "?" in plain_message or self.has_asked)
        if _FAREWELL.search(plain_message) or (_THANKS.search(plain_message) and self._has_told):
            return True
        asks_on = _AGREES.search(plain_message[:_OPENING]) and _ASKS.search(plain_message)
        if points_back or asks_on or self.is_answered_by(plain_message):
            return False
        if is_small_talk(scores):
            return scores.small_talk >= (0.7 if self.has_asked else 0.5)
        if self.is_continued_by(plain_message):
            return False
        margin = 0 if length > _REPLY_WORDS else 0.4
        is_whole_request = length > 2 * _FRAGMENT_WORDS and scores.request - scores.reply >= margin
        return is_whole_request and best_fit < _UNRELATED and not self.has_asked


def with_found(memory: Memory, found: Sequence[str]) -> Memory:
    """Adds the skills that the model asked for, since it may have a question before it calls one."""
    return memory | {name: max(memory.get(name, 0), 0.5**place) for place, name in enumerate(found, 1)}


def distance(chances: Memory, name: str, places: int) -> float:
    """Returns by how many cut-offs a skill's score would have to move to gain or lose one of the places."""
    rivals = [chance for other, chance in chances.items() if other != name][places - 1 :]
    bar = max(rivals[0] if rivals else 0, WORTH_OFFERING)
    return abs(math.log(max(chances[name], 1e-9) / bar)) / _SHARPNESS


def is_small_talk(scores: Scores) -> bool:
    return scores.small_talk >= max(0.35, scores.reply, scores.request)


def has_words(plain_message: str) -> bool:
    return bool(_wording(plain_message)[0])


def is_answer(plain_message: str, scores: Scores, rival_fit: float) -> bool:
    """Returns whether the message only answers the agent, even if it happens to resemble another skill.

    `rival_fit` is the best score, in cut-offs, among the skills that the conversation is not about.
    """
    length, points_back = _wording(plain_message)
    if not length:
        return True
    if length > _REPLY_WORDS or (is_small_talk(scores) and not points_back):
        return False
    is_reply = scores.reply >= max(0.45, scores.request + 0.2)
    if rival_fit > _CLEAR_SUBJECT:
        return is_reply and scores.reply >= rival_fit * scores.cut_off
    is_request = rival_fit > 1 or scores.request >= scores.reply + 0.3
    return is_reply or points_back or (length <= _FRAGMENT_WORDS and not is_request)


def _wording(plain_message: str) -> tuple[float, bool]:
    """Returns the message's length in words, less its identifiers, and whether it points back."""
    rest, identifiers = _IDENTIFIER.subn(" ", plain_message)
    # Two characters make the usual word of an unspaced script.
    length = sum(1 if word else len(unspaced) / 2 for word, unspaced in runs(rest))
    return length, bool(identifiers or _POINTS_BACK.search(rest))
