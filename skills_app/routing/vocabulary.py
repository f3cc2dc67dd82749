"""Which skills' texts share words with a text. It asks no encoder, so it adds little to a turn's time."""

from functools import lru_cache

import numpy as np

from .encoders import Floats
from .index import Index

_WORDS_REMEMBERED = 2_000
_NEIGHBOURS = 10
# Keeps a word that is hardly like any text from counting as fully as a known one.
_FAINT = 0.02


class Vocabulary:
    """Each array is in the order of the index's names."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._sizes = np.array([len(each) for each in index.texts.values()], np.intp)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self.shares = lru_cache(_WORDS_REMEMBERED)(self._shares)
        self.neighbours = lru_cache(None)(self._neighbours)

    def likeness(self, plain_text: str) -> Floats:
        """Returns the text's mean likeness in spelling to each skill's texts."""
        if not len(self._sizes):
            return np.zeros(0, np.float32)
        cosines = self._index.space.ngrams.cosines(plain_text)[: self._sizes.sum()]
        return np.asarray(np.add.reduceat(cosines, self._starts) / self._sizes, np.float32)

    def _shares(self, word: str) -> Floats:
        """Returns how much the word belongs to each skill. A common word is spread thinly over many."""
        likeness = self.likeness(word)
        return np.asarray(likeness / (likeness.sum() + _FAINT), np.float32)

    def _neighbours(self, name: str) -> list[str]:
        """Returns the skills whose texts are most like this one's, the nearest first."""
        if name not in self._index.texts:
            return []
        likeness = self.likeness(" ".join(self._index.texts[name][:30]))
        nearest = (place for place in best_places(likeness, _NEIGHBOURS + 1) if likeness[place] > _FAINT)
        return [self._index.names[place] for place in nearest if self._index.names[place] != name]


def best_places(values: Floats, count: int) -> list[int]:
    places: list[int] = np.argsort(-values, kind="stable")[:count].tolist()
    return places
