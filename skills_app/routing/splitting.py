"""Finds the parts of a message that may be requests of their own: its sentences, or else its two halves."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import regex

from .index import Scores
from .vocabulary import Vocabulary, best_places

_TOKEN = regex.compile(r"(?V1)(\p{Han})|[[\p{L}\p{M}\p{N}']--\p{Han}]+")
_JOINING_WORD = regex.compile(
    r"\b(?:and|also|then|plus|as well as|besides|by the way|btw|after that)\b"
    r"|另外|此外|还有|然后|顺便|并且|而且|以及|同时|接着|对了"
)
_JOINERS = rf"[,.;!?。、&]|{_JOINING_WORD.pattern}"
_JOINER = regex.compile(_JOINERS)
_LEADING_JOINERS = regex.compile(rf"^(?:\s|{_JOINERS})+")
_SHORTEST_REQUEST = 2
_SKILLS_COMPARED = 8
# How many words' worth better two skills must explain the message than one does. A joiner adds as much.
_LEAST_GAIN = 0.15
# A longer message needs more, since it has more words that fit another skill by chance.
_USUAL_WORDS = 16
# In cut-offs. A message that scores less holds no request at all.
_LEAST_FIT = 0.6
_SENTENCE_END = regex.compile(r"(?<=[.!?;]) +|(?<=。|\p{Han}[!?;])")
# A long message has this many sentences and words. Of a very long one, several sentences are read together.
_FEWEST_SENTENCES, _FEWEST_WORDS, _MOST_PARTS = 3, 30, 8
_SHORTEST_SENTENCE = 4


@dataclass(frozen=True)
class Cut:
    halves: tuple[str, str]
    # The skill that each half's words point at, by its place in the index.
    skills: tuple[int, int]
    # Both are among the whole message's best three.
    is_plain_to_see: bool


def sentences(plain_message: str, scores: Scores) -> list[str]:
    """Returns the sentences of a long message, whose requests are lost in the whole, or else none."""
    if scores.skills.max(initial=0) < _LEAST_FIT * scores.cut_off:
        return []
    found = [each for each in _SENTENCE_END.split(plain_message) if _length(each) >= _SHORTEST_SENTENCE]
    if len(found) < _FEWEST_SENTENCES or _length(plain_message) < _FEWEST_WORDS:
        return []
    return [
        " ".join(group) for group in np.array_split(np.array(found, object), min(len(found), _MOST_PARTS))
    ]


def _length(plain_text: str) -> float:
    return sum(0.5 if character else 1 for character in _TOKEN.findall(plain_text))


def best_cut(plain_message: str, scores: Scores, vocabulary: Vocabulary) -> Cut | None:
    """Cuts the message in two, if the words of its halves belong to different skills.

    It only proposes. Whether each half is a request is for the routing model to say.
    """
    # Two requests blur each other, so a message that says that it joins them may score under the cut-off.
    least_fit = _LEAST_FIT if _JOINING_WORD.search(plain_message) else 1
    if len(scores.skills) < 2 or scores.skills.max() < least_fit * scores.cut_off:
        return None
    tokens = list(_TOKEN.finditer(plain_message))
    # Two Chinese characters make the usual word, so each is read with the next, and counts for half.
    sizes = np.array([0.5 if token[1] else 1 for token in tokens])
    if sizes.sum() < 2 * _SHORTEST_REQUEST:
        return None
    words = (plain_message[token.start() : token.end() + bool(token[1])] for token in tokens)
    rivals = best_places(scores.skills, _SKILLS_COMPARED)
    shares = np.array([vocabulary.shares(word)[rivals] for word in words])
    shares *= np.clip(scores.skills[rivals] / scores.cut_off, 0, 1) * sizes[:, None]

    before = np.cumsum(shares, axis=0)
    after = before[-1] - before
    gains = before.max(axis=1) + after.max(axis=1) - before[-1].max()
    ends = [token.end() for token in tokens]
    joints = list({bisect_right(ends, joiner.start()) - 1 for joiner in _JOINER.finditer(plain_message)})
    gains[joints] += _LEAST_GAIN * (1 + gains[joints])
    length = np.cumsum(sizes)
    gains[np.minimum(length, length[-1] - length) < _SHORTEST_REQUEST] = 0
    # Of cuts that are as good, the one nearest the middle.
    cut = int(np.argmax(gains - 0.02 * abs(length / length[-1] - 0.5)))
    first, second = int(before[cut].argmax()), int(after[cut].argmax())
    if first == second or gains[cut] < _LEAST_GAIN * max(1, length[-1] / _USUAL_WORDS):
        return None
    halves = plain_message[: ends[cut]], _LEADING_JOINERS.sub("", plain_message[ends[cut] :])
    return Cut(halves, (rivals[first], rivals[second]), max(first, second) < 3)
