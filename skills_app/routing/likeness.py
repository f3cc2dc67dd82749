"""How alike texts are, by meaning, spelling and words, and groups of messages that ask for the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from . import texts
from .encoders import WITH_WORDING, Encoder, Floats, encode_in_steps, unit_rows
from .ngrams import Ngrams
from .progress import unwatched

Rows = NDArray[np.intp]

_SHARE_OF_SPELLING = 0.3
# Fewer messages than this are quicker to compare one by one.
_MANY = 16
# So many numbers fit in a processor's cache.
_CELLS_A_PASS = 50_000
# Texts on unrelated subjects are alike by exp(-1.6) in meaning and exp(-1.15) in wording, with any encoder.
_UNRELATED = (1.6, 1.15)

# The least mean likeness between two groups that are joined.
_ALIKE, _ALIKE_IN_SPELLING = 0.37, 0.18


@dataclass(frozen=True, eq=False)
class Space:
    """Some texts, to compare with each other and with messages."""

    # A matrix for meaning, and perhaps one for wording. Rounded as they are stored, so that a stored index
    # scores as a fresh one does.
    vectors: NDArray[np.int8]
    ngrams: Ngrams
    # One for each matrix.
    sharpness: list[float]
    # Its weight, where meaning and spelling together weigh 1.
    wording: float
    # Its share beside meaning.
    spelling: float

    @classmethod
    def of(cls, texts: Sequence[str], vectors: Floats, encoder_name: str, wording: float = 0) -> "Space":
        """Builds the space of these texts, which must end with the stock requests."""
        has_wording = encoder_name.endswith(WITH_WORDING)
        parts = np.hsplit(vectors, 1 + has_wording)
        sharpness = [_sharpness(*each) for each in zip(parts, _UNRELATED, strict=False)]
        rounded = np.array(list(map(_rounded, parts)))
        return cls(rounded, Ngrams.of(texts), sharpness, wording * has_wording, _SHARE_OF_SPELLING)

    @property
    def width(self) -> int:
        """Returns the length of the encoder's rows."""
        return int(self.vectors.shape[0] * self.vectors.shape[2])

    @property
    def meanings(self) -> Floats:
        return self._vectors[0]

    def to_messages(self, messages: Sequence[str], vectors: Floats) -> Floats:
        """Returns a row for each message, of its likeness to each text."""
        if len(messages) < _MANY:
            spelling = np.array([self.ngrams.cosines(message) for message in messages])
        else:
            spelling = self.ngrams.cosines_of_many(messages)
        parts = [unit_rows(part) for part in np.hsplit(vectors, len(self.vectors))]
        likeness = self._with_meaning(spelling, parts[0] @ self.meanings.T)
        return self._with_wording(likeness, parts[1] @ self._vectors[1].T) if self.wording else likeness

    def between(self, rows: Rows, others: Rows) -> Floats:
        likeness = self.in_subject(rows, others)
        if not self.wording:
            return likeness
        return self._with_wording(likeness, _products(self._vectors[1], rows, others))

    def in_subject(self, rows: Rows, others: Rows) -> Floats:
        """Returns the likeness without wording, so that a figure means the same in every catalog."""
        return self._with_meaning(self.ngrams.between(rows, others), _products(self.meanings, rows, others))

    def _with_meaning(self, spelling: Floats, cosines: Floats) -> Floats:
        return _blend(spelling, cosines, self.sharpness[0], 1 - self.spelling) if self.width else spelling

    def _with_wording(self, likeness: Floats, cosines: Floats) -> Floats:
        return _blend(likeness, cosines, self.sharpness[1], self.wording / (1 + self.wording))

    @cached_property
    def _vectors(self) -> list[Floats]:
        return [unit_rows(part.astype(np.float32)) for part in self.vectors]


def _products(vectors: Floats, rows: Rows, others: Rows) -> Floats:
    some = vectors[rows]
    return some @ (some if others is rows else vectors[others]).T


def _blend(likeness: Floats, cosines: Floats, sharpness: float, share: float) -> Floats:
    """Blends the cosines into the likeness. It overwrites both, since they may be large."""
    step = _CELLS_A_PASS // max(likeness.shape[1], 1) + 1
    for start in range(0, len(likeness), step):
        blended, added = likeness[start : start + step], cosines[start : start + step]
        added -= 1
        added *= sharpness
        np.exp(added, out=added)
        added *= share
        blended *= 1 - share
        blended += added
    return likeness


def _rounded(vectors: Floats) -> NDArray[np.int8]:
    peaks = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), np.int8)


def _sharpness(vectors: Floats, unrelated: float) -> float:
    """Returns the scale for an encoder's cosines.

    Encoders spread their cosines differently, so distances are measured against unrelated requests.
    """
    requests = unit_rows(vectors[-len(texts.REQUESTS) :])
    english = np.array([line.isascii() for line in texts.REQUESTS])
    spreads = [
        1 - np.median((some @ some.T)[np.triu_indices(len(some), 1)])
        for some in (requests[english], requests[~english])
    ]
    # The wider spread is that of the language which the encoder knows better.
    return round(unrelated / max(float(max(spreads)), 0.01), 3)


def group_alike(messages: Sequence[str], encoder: Encoder) -> list[list[int]]:
    """Groups the messages' positions. Big groups come first, and a group's most typical message leads it."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(messages) < 2:
        return [[0]] if messages else []
    plain = [texts.plain(message) for message in messages]
    distinct, places = np.unique(np.array(plain, object), return_inverse=True)
    # The stock requests set the scale, and show which words are common when the messages are few.
    compared = [*distinct, *map(texts.plain, texts.REQUESTS)]
    space = Space.of(compared, encode_in_steps(encoder, compared, unwatched), encoder.name)
    likeness = space.in_subject(places, places)
    likeness[places[:, None] == places] = 1

    tree = linkage(squareform(np.maximum(1 - likeness, 0), checks=False), "average")
    labels = fcluster(tree, 1 - (_ALIKE if space.width else _ALIKE_IN_SPELLING), "distance")
    groups = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        typical = likeness[np.ix_(members, members)].sum(axis=1).round(4)
        groups.append(members[np.argsort(-typical, kind="stable")].tolist())
    return sorted(groups, key=lambda group: (-len(group), min(group)))
