"""Finds what a message says that its writer does not want, as in "not a refund, just the tracking number"."""

import re
from itertools import pairwise
from typing import NamedTuple

import regex

from .words import runs

_CLAUSE_START = r"(?<=^|[,.;:!?。、—]\s?|\s-\s)"
_WISH = r"(?:want(?:ing)?|wanna|need|wish|asking|ask for|looking|after|interested|trying|mean|care about)"
_ADVERBS = r"(?:(?:really|actually|even|here) )*"
_REFUSAL = regex.compile(
    rf"\b(?:(?:do|did|does)(?: not|n'?t)|(?:am|are|i'?m|we'?re) not|no longer) {_ADVERBS}{_WISH}\b"
    r"(?! to (?:wait|lose|miss)\b)"
    r"|\b(?:no need (?:for|to|of)|instead of|rather than|never ?mind|forget about)\b"
    r"|\b(?:is not|isn'?t|it'?s not) about\b"
    # These refuse only if the real request follows: "no refund has come" is a complaint.
    rf"|(?:{_CLAUSE_START}(?:(?:actually|please) )?(?:no|do not|don'?t)|\b(?:is not|isn'?t|it'?s not) an?)"
    r"(?=(?: [\w']+){1,4}[,.;]? (?:(?:i|we) )?(?:just|only)\b|(?: \w+){1,2} (?:please|thanks)[,.])"
    rf"|{_CLAUSE_START}(?:actually|please) no(?= \w+,)"
    rf"|{_CLAUSE_START}我?先?不(?=\p{{Han}}{{2,4}}[, ]\s?(?:只|就|查|帮我查|换|改))"
    # Elsewhere a bare "not" reports a fault: "the refund has not come", "not able to pay".
    rf"|(?:{_CLAUSE_START}|\b(?:and|but) )not (?=(?:a|an|the|my|for|to|about|asking|looking)\b)"
    # 要不要 and 是不是 ask, 不要紧 means no matter, and 不要了 refuses nothing after it.
    r"|(?<![要想用需是])(?:不想|不要|不用|不需要|不打算|不是[要想来问]|不是(?=.*[而,]\s?是))"
    r"(?![紧了]|要了|再?等)"
    rf"|无需|不必|没必要|而不是|而非|{_CLAUSE_START}(?:请|先)?别(?![的人处])"
)
# The same with its object in front: 退款就不用了, "a refund is not needed".
_REFUSED_AFTERWARDS = regex.compile(
    r"(?:就|先|我)(?:不用|不必|不需要)了?$|..(?:就|先|我)不要$|(?:不用|不必|就算)了$"
    r"|\b(?:not|isn'?t) (?:needed|necessary)$"
)
# These say that the real request comes next.
_INSTEAD = regex.compile(
    r"\b(?:(?:i|we) )?(?:just|only|instead(?! of)|rather(?! than))\b|我?(?:只是|只想|只要|只需|就想|而是)"
)
_CLAUSE_END = regex.compile(
    rf"[,;!?。—]|\.(?!\d)|\s-\s|{_INSTEAD.pattern}"
    r"|\b(?:but|so|because|and(?= (?:i|want|need|would|please)\b))\b"
    r"|(?<!\b(?:what|that|which)) (?=i (?:want|need|would)\b|i'd\b)|但是|不过|(?<=\p{Han}) |我[要想]|帮我"
)
# Part of every cue above, and much quicker to look for.
_ANY_CUE = re.compile(r"\bno|n't|(?:do|did|does|is)nt|instead|rather|never|forget|[不无没非别算]")
_FILLER = regex.compile(r"^\W*(?:(?:i|we|it|this|and|but)\b\W*|我们?|请|但是|不过)*$")


class Refusal(NamedTuple):
    # The message without what is refused.
    rest: str
    # The message says that the rest is meant in its place.
    is_replaced: bool


def has_refusal(plain_text: str) -> bool:
    return bool(_REFUSAL.search(plain_text) or _REFUSED_AFTERWARDS.search(plain_text))


def find(plain_message: str) -> Refusal | None:
    """Returns None unless the message both refuses something and says something else.

    A refusal that stands alone is the request itself: "I don't want these emails".
    """
    if not _ANY_CUE.search(plain_message):
        return None
    ends = [0, *(end.start() for end in _CLAUSE_END.finditer(plain_message)), len(plain_message)]
    cues = [cue.start() for cue in _REFUSAL.finditer(plain_message)]
    kept, first = [], len(plain_message)
    for start, end in pairwise(ends):
        if _REFUSED_AFTERWARDS.search(plain_message[start:end].rstrip()):
            stop = start
        else:
            stop = next((cue for cue in cues if start <= cue < end), end)
        first = min(first, stop) if stop < end else first
        if not _FILLER.match(plain_message[start:stop]):
            kept.append(plain_message[start:stop])
    rest = "".join(kept).strip(" ,.;。—-")
    if first == len(plain_message) or not runs(rest):
        return None
    return Refusal(rest, bool(_INSTEAD.search(plain_message, first)))
