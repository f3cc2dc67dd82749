"""TF-IDF over words and character n-grams: what a sentence model misses, such as product names."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .encoders import Floats
from .words import fold, runs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# An n-gram that this share of the texts hold is quicker to multiply as a dense column.
_COMMON = 0.03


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
        rows, found, strengths = _counted_together(texts)
        hashes, columns, holders = np.unique(found, return_inverse=True, return_counts=True)
        weights = strengths * _rarity(holders, len(texts))[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        order = np.argsort(columns, kind="stable")
        starts = np.concatenate([[0], np.cumsum(holders)]).astype(np.int32)
        return cls(hashes, starts, rows[order], weights[order].astype(np.float16), len(texts))

    def cosines(self, message: str) -> Floats:
        columns, holders, weights = self._weighted(*_counted.__wrapped__(message))
        weights /= max(math.sqrt(weights @ weights), 1e-12)
        first = self.starts[columns]
        entries = np.repeat(first - (np.cumsum(holders) - holders), holders) + np.arange(holders.sum())
        products = self.weights[entries] * np.repeat(weights, holders)
        return np.bincount(self.rows[entries], products, self.texts).astype(np.float32)

    def cosines_of_many(self, messages: Sequence[str]) -> Floats:
        """Returns a row of `cosines` for each message, in a fraction of the time."""
        from scipy.sparse import csr_array

        rows, found, strengths = _counted_together(messages)
        columns, holders, weights = self._weighted(found, strengths)
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        known, shape = holders > 0, (len(messages), len(self.hashes))
        asked = csr_array((weights[known].astype(np.float32), (rows[known], columns[known])), shape=shape)
        common, rare = self._common_and_rare
        dense, sparse = self._transposed
        cosines: Floats = (asked[:, rare] @ sparse).toarray()
        cosines += asked[:, common] @ dense
        return cosines

    def between(self, rows: NDArray[np.intp], others: NDArray[np.intp]) -> Floats:
        dense, sparse = self._by_text
        cosines: Floats = (sparse[rows] @ sparse[others].T).toarray()
        some = dense[rows]
        # NumPy does half the work for an array times its own transpose.
        cosines += some @ (some if others is rows else dense[others]).T
        return cosines

    def _weighted(
        self, found: NDArray[np.uint32], strengths: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], NDArray[np.integer], NDArray[np.float64]]:
        """Returns each n-gram's column, how many texts hold it, and its weight."""
        columns = np.minimum(np.searchsorted(self.hashes, found), len(self.hashes) - 1)
        holders = np.where(self.hashes[columns] == found, self.starts[columns + 1] - self.starts[columns], 0)
        # Unknown n-grams count, by half, toward the length: a message made mostly of them is like no text.
        return columns, holders, strengths * _rarity(holders, self.texts) * np.where(holders, 1, 0.5)

    @cached_property
    def _common_and_rare(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        is_common = np.diff(self.starts) >= _COMMON * self.texts
        return np.flatnonzero(is_common), np.flatnonzero(~is_common)

    @cached_property
    def _transposed(self) -> tuple[Floats, "csr_array[np.float32]"]:
        """A row for each common n-gram, and one for each rare one."""
        from scipy.sparse import csr_array

        parts = (self.weights.astype(np.float32), self.rows, self.starts)
        matrix: Any = csr_array(parts, shape=(len(self.hashes), self.texts))
        common, rare = self._common_and_rare
        return matrix[common].toarray(), matrix[rare]

    @cached_property
    def _by_text(self) -> tuple[Floats, "csr_array[np.float32]"]:
        dense, sparse = self._transposed
        return np.ascontiguousarray(dense.T), sparse.T.tocsr()


def _rarity(holders: NDArray[np.integer], texts: int) -> NDArray[np.float64]:
    return np.asarray(1 + np.log((1 + texts) / (1 + holders)))


def _counted_together(
    texts: Sequence[str],
) -> tuple[NDArray[np.int32], NDArray[np.uint32], NDArray[np.float64]]:
    counted = [_counted(text) for text in texts]
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(found) for found, _ in counted])
    found, strengths = map(np.concatenate, zip(*counted, strict=True))
    return rows, found, strengths


# Every fit reads the same stock lines, and a refit nearly the same texts. Callers never alter the arrays.
@lru_cache(maxsize=4096)
def _counted(text: str) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
    hashes: list[int] = []
    last_word = ""
    for word, unspaced in runs(fold(text)):
        hashes += _of_word(word) if word else _of_pieces(unspaced, (1, 2))
        if word and last_word:
            hashes.append(zlib.crc32(f"{last_word}={word}".encode()))
        last_word = word
    counts = Counter(hashes)
    return np.fromiter(counts, np.uint32), 1 + np.log(np.fromiter(counts.values(), np.float64))


@lru_cache(maxsize=8192)
def _of_word(word: str) -> list[int]:
    return [zlib.crc32(f"={word}".encode()), *_of_pieces(f" {word} ", (3, 4))]


def _of_pieces(text: str, sizes: tuple[int, int]) -> list[int]:
    return [zlib.crc32(text[at : at + size].encode()) for size in sizes for at in range(len(text) - size + 1)]
