"""Weighs a message as it was meant: without what it refuses, and with pinyin and slips respelled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from skills_app.spec.skill import Skill

from . import negation, texts
from .encoders import Encoder, EncoderUnavailable, encode_in_steps
from .index import STOCK_TEXTS, Index
from .pinyin import Speller
from .progress import unwatched
from .ranking import Weighing
from .rules import Hit, Rules
from .typos import Typos

# A refusal may be the reason for a request: "I don't want this shirt, it is too big".
# So its skills may still score up to this share of the best.
_BEHIND_THE_REST = 0.9


class Reader:
    def __init__(self, skills: Sequence[Skill], index: Index, encoder: Encoder) -> None:
        self._skills, self._index, self._encoder = skills, index, encoder

    @cached_property
    def rules(self) -> Rules:
        return Rules(self._skills)

    def weigh(self, messages: Sequence[str]) -> list[Weighing]:
        if self._encoder.name != self._index.encoder_name:
            fitted, given = self._index.encoder_name, self._encoder.name
            raise EncoderUnavailable(f"The index was fitted with {fitted}, but the encoder is {given}.")
        found = self._as_written(messages)

        spellings = {at: self._respelled(each.plain_message) for at, each in enumerate(found)}
        changed = {at: text for at, text in spellings.items() if text != found[at].plain_message}
        for at, respelled in zip(changed, self._as_written(list(changed.values())), strict=True):
            found[at] = _likelier(found[at], respelled)

        refusals = {at: it for at, each in enumerate(found) if (it := negation.find(each.plain_message))}
        rests = self._as_written([refusal.rest for refusal in refusals.values()])
        for (at, refusal), rest in zip(refusals.items(), rests, strict=True):
            found[at] = _without_refusal(found[at], rest, is_replaced=refusal.is_replaced)
        return found

    def _as_written(self, messages: Sequence[str]) -> list[Weighing]:
        if not messages:
            return []
        plain = [texts.plain(message) for message in messages]
        scores = self._index.score(plain, encode_in_steps(self._encoder, plain, unwatched))
        return [
            Weighing(text, self.rules.hits(message), scored)
            for message, text, scored in zip(messages, plain, scores, strict=True)
        ]

    def _respelled(self, plain_message: str) -> str:
        pinyin, typos = self._spellers
        return typos.respell(pinyin.respell(plain_message))

    @cached_property
    def _spellers(self) -> tuple[Speller, Typos]:
        known = [text for each in self._index.texts.values() for text in each]
        known += [texts.plain(word) for s in self._skills for word in (*s.keywords, *s.negative_keywords)]
        return Speller(known, STOCK_TEXTS), Typos(known, STOCK_TEXTS)


def _likelier(written: Weighing, respelled: Weighing) -> Weighing:
    """Returns the respelled message if it makes more sense, since a respelling is only a guess."""
    if _best(respelled) <= _best(written) and respelled.hits.keys() <= written.hits.keys():
        return written
    vetoes = {name: hit for name, hit in respelled.hits.items() if hit.cause == "veto"}
    return replace(respelled, hits=respelled.hits | written.hits | vetoes)


def _without_refusal(whole: Weighing, rest: Weighing, *, is_replaced: bool) -> Weighing:
    def holds(hit: Hit) -> bool:
        # A pattern says for itself what may stand around it, and a keyword may be a refusal: "不想要了".
        return hit.cause == "pattern" or negation.has_refusal(texts.plain(hit.rule))

    kept = {name: hit for name, hit in whole.hits.items() if holds(hit)}
    # Cutting a message must not give it a hit that it lacked, as by a pattern that ends in $.
    hits = {name: hit for name, hit in rest.hits.items() if name in whole.hits} | kept
    if is_replaced:
        return replace(rest, hits=hits)
    # The refusal may be a part of the request: "can I use oil instead of butter?"
    needed = (
        rest.scores.cut_off if hits.keys() != whole.hits.keys() else max(rest.scores.cut_off, _best(whole))
    )
    if _best(rest) < needed:
        return replace(whole, hits=hits)
    behind = np.minimum(whole.scores.skills, _BEHIND_THE_REST * _best(rest))
    return replace(
        rest, hits=hits, scores=replace(rest.scores, skills=np.maximum(rest.scores.skills, behind))
    )


def _best(weighing: Weighing) -> float:
    return float(weighing.scores.skills.max(initial=0))
