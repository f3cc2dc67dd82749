"""Finds the passages that answer a question, by their words and by the meaning of their sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from . import passages, texts, words
from .encoders import WITH_WORDING, Floats, unit_rows
from .passages import Passage

MOST_PASSAGES = 3

# The encoder is at its best on a sentence or two, and reads no more than 128 tokens.
_SENTENCE_TOKENS, _MOST_SENTENCE_TOKENS = 45, 100
# The usual constants of BM25.
_K1, _B = 1.2, 0.75
# Chosen on the first half of each set in benchmarks/documents.py.
_WEIGHT_OF_WORDS = 0.5
# A passage in another script shares no words with the question, and the encoder too finds it less alike.
_OTHER_SCRIPT_GAIN = 1.4
# The more sentences, the better the best of them fits by chance. So the cut-off is a line over the logarithm
# of their number, within the sizes that were measured.
_CUT_OFF, _CUT_OFF_BY_WORDS, _SIZES = (0.06, 0.03), (0.045, -0.08), (30, 2_500)
# Once the best passage fits, a later one is given if it scores this share of the cut-off.
_SHARE_FOR_LATER = 0.6

# A short document cannot show by itself that these say nothing.
_FILLER = regex.compile(
    r"\b(?:how (?:long|often|soon)|a|about|an|and|any|are|as|at|be|been|by|can|could|did|do|does|for|from"
    r"|had|has|have|how|i|if"
    r"|in|is|it|its|many|may|me|much|my|of|on|or|our|please|s|should|so|t|that|the|their|there|they|this|to"
    r"|was|we|were|what|when|where|which|who|whom|why|will|with|would|you|your)\b"
    r"|为什么|什么|怎么样|怎么|怎样|如何|多少|哪些|哪里|请问|可以|是否|[我你您]们?|[的了吗呢吧啊呀是哪谁]"
)


@dataclass(frozen=True, eq=False)
class Meanings:
    """The vectors of a search's `sentences`, in one matrix or, with their wording, in two."""

    parts: list[Floats]
    # For each matrix, the cosine of texts on unrelated subjects, which differs by encoder.
    unrelated: list[float]

    @classmethod
    def of(cls, vectors: Floats, encoder_name: str) -> "Meanings":
        parts = [unit_rows(each) for each in np.hsplit(vectors, 1 + encoder_name.endswith(WITH_WORDING))]
        stock = len(texts.REQUESTS)
        unrelated = [min(float(np.median(each[-stock:] @ each[-stock:].T)), 0.99) for each in parts]
        return cls([each[:-stock] for each in parts], unrelated)

    def likeness(self, question: Floats) -> Floats:
        """Returns each sentence's likeness to the question: about 0 if unrelated, and 1 if the same."""
        asked = unit_rows(question.reshape(len(self.parts), -1))
        each = zip(self.parts, asked, self.unrelated, strict=True)
        return np.asarray(np.mean([(rows @ one - low) / (1 - low) for rows, one, low in each], axis=0))


@dataclass(frozen=True, eq=False)
class Search:
    passages: Sequence[Passage]

    @cached_property
    def sentences(self) -> list[str]:
        """The texts to encode: the passages' sentences, and then stock requests, which set the scale."""
        return [*(each for own in self._sentences for each in own), *map(texts.plain, texts.REQUESTS)]

    def find(self, question: str, likeness: Floats | None = None) -> list[Passage]:
        """Returns the best passages, or none. Without the sentences' likeness, it goes by words alone."""
        if not self.passages:
            return []
        terms = _terms(question)
        scores, (slope, offset) = self._by_words(terms), _CUT_OFF_BY_WORDS
        if likeness is None:
            # Some single character of a Chinese question is in almost any passage.
            if longer := [term for term in terms if len(term) > 1]:
                scores *= self._by_words(longer) > 0
        else:
            by_meaning = np.maximum.reduceat(likeness, np.cumsum(self._sizes) - self._sizes)
            by_meaning[self._scripts != words.script(question)] *= _OTHER_SCRIPT_GAIN
            scores, (slope, offset) = by_meaning + _WEIGHT_OF_WORDS * scores, _CUT_OFF
        cut_off = slope * np.log(np.clip(self._sizes.sum(), *_SIZES)) + offset
        best = np.argsort(-scores, kind="stable")[:MOST_PASSAGES]
        if scores[best[0]] < cut_off:
            return []
        return [self.passages[place] for place in best if scores[place] >= cut_off * _SHARE_FOR_LATER]

    def _by_words(self, terms: list[str]) -> Floats:
        """Returns BM25 as a share of the question's weight: about 1 for a passage with each word once."""
        scores, total = np.zeros(len(self.passages), np.float32), 1e-9
        columns, starts, rows, weights = self._postings
        for term in dict.fromkeys(terms):
            found = slice(*starts[columns[term] : columns[term] + 2]) if term in columns else slice(0)
            count = len(rows[found])
            # As if there were a few more passages, so that a word in a document's only one still counts.
            rarity = np.log((len(self.passages) + 10) / (count + 0.5))
            scores[rows[found]] += rarity * weights[found]
            total += rarity
        return scores / np.float32(total)

    @cached_property
    def _postings(self) -> tuple[dict[str, int], NDArray[np.int32], NDArray[np.int32], Floats]:
        """Each term's column, and a sparse matrix of its weight in each passage, as compressed columns."""
        from scipy.sparse import csc_array

        columns: dict[str, int] = {}
        counted = [Counter(_terms(f"{each.heading}\n{each.text}")) for each in self.passages]
        cells = [
            (row, columns.setdefault(term, len(columns)), count)
            for row, terms in enumerate(counted)
            for term, count in terms.items()
        ]
        rows, places, counts = np.array(cells, np.int32).reshape(-1, 3).T
        lengths = np.array([each.total() + 1 for each in counted])
        weights = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths[rows] / lengths.mean()))
        matrix = csc_array((weights, (rows, places)), (len(counted), len(columns)), np.float32)
        return columns, matrix.indptr, matrix.indices, matrix.data

    @cached_property
    def _sizes(self) -> NDArray[np.intp]:
        return np.array([len(each) for each in self._sentences])

    @cached_property
    def _scripts(self) -> NDArray[np.str_]:
        return np.array([words.script(each.text[:200]) for each in self.passages])

    @cached_property
    def _sentences(self) -> list[list[str]]:
        found, last = [], None
        for passage in self.passages:
            pieces = passages.sentences(passage.text, _MOST_SENTENCE_TOKENS)
            heading = passage.own_heading
            own = [
                f"{heading}: {each}" if heading else each
                for each in passages.joined(pieces, _SENTENCE_TOKENS)
            ]
            # A heading may be the very question, so it also stands alone for its first passage.
            own += [heading] if heading and passage.heading != last else []
            found.append(list(map(texts.plain, own)))
            last = passage.heading
        return found


def _terms(text: str) -> list[str]:
    """Returns the stems of words, and for Chinese and its like the characters and their pairs."""
    from Stemmer import Stemmer

    runs = words.runs(_FILLER.sub(" ", words.fold(text)))
    terms: list[str] = Stemmer("english").stemWords([word for word, _unspaced in runs if word])
    for _word, unspaced in runs:
        terms += [*unspaced, *map("".join, pairwise(unspaced))]
    return terms
