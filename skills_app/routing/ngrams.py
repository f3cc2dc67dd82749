"""TF-IDF over words and character n-grams: what a sentence model misses, such as product names."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .encoders import Floats
from .words import fold, runs

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Ngrams:
    """An inverted index: `rows[starts[i]:starts[i + 1]]` are the texts that hold `hashes[i]`."""

    hashes: NDArray[np.uint32]
    starts: NDArray[np.int32]
    rows: NDArray[np.int32]
    weights: NDArray[np.float16]
    texts: int

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Ngrams":
        counted = [_counted(text) for text in texts]
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(found) for found, _ in counted])
        found, strengths = map(np.concatenate, zip(*counted, strict=True))
        hashes, columns, holders = np.unique(found, return_inverse=True, return_counts=True)
        weights = strengths * _rarity(holders, len(texts))[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        order = np.argsort(columns, kind="stable")
        starts = np.concatenate([[0], np.cumsum(holders)]).astype(np.int32)
        return cls(hashes, starts, rows[order], weights[order].astype(np.float16), len(texts))

    def cosines(self, message: str) -> Floats:
        found, strengths = _counted.__wrapped__(message)
        columns = np.minimum(np.searchsorted(self.hashes, found), len(self.hashes) - 1)
        first = self.starts[columns]
        holders = np.where(self.hashes[columns] == found, self.starts[columns + 1] - first, 0)
        # Unknown n-grams count, by half, toward the length: a message made mostly of them is like no text.
        weights = strengths * _rarity(holders, self.texts) * np.where(holders, 1, 0.5)
        weights /= max(math.sqrt(weights @ weights), 1e-12)
        entries = np.repeat(first - (np.cumsum(holders) - holders), holders) + np.arange(holders.sum())
        products = self.weights[entries] * np.repeat(weights, holders)
        return np.bincount(self.rows[entries], products, self.texts).astype(np.float32)

    def matrix(self) -> "csr_array[np.float32]":
        """Returns a row for each text."""
        from scipy.sparse import csc_array

        parts = (self.weights.astype(np.float32), self.rows, self.starts)
        return csc_array(parts, shape=(self.texts, len(self.hashes))).tocsr()


def _rarity(holders: NDArray[np.integer], texts: int) -> NDArray[np.float64]:
    return np.asarray(1 + np.log((1 + texts) / (1 + holders)))


# Every fit reads the same stock lines, and a refit nearly the same texts. Callers never alter the arrays.
@lru_cache(maxsize=2048)
def _counted(text: str) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
    counts = Counter(zlib.crc32(gram.encode()) for gram in _grams(text))
    return np.fromiter(counts, np.uint32), 1 + np.log(np.fromiter(counts.values(), np.float64))


def _grams(text: str) -> Iterator[str]:
    last_word = ""
    for word, unspaced in runs(fold(text)):
        if word:
            yield f"={word}"
        if word and last_word:
            yield f"{last_word}={word}"
        last_word = word
        padded, sizes = (f" {word} ", (3, 4)) if word else (unspaced, (1, 2))
        for size in sizes:
            yield from (padded[start : start + size] for start in range(len(padded) - size + 1))
