"""What routing needs from a model that turns texts into vectors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .progress import Progress

Floats = NDArray[np.float32]

# Ends the name of an encoder whose rows have two halves: what a text means, and how it is worded.
WITH_WORDING = "+wording"
_TEXTS_A_STEP = 200
_TEXTS_KEPT = 5_000


class EncoderUnavailable(Exception):
    pass


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """Changes whenever the vectors would."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """Returns a unit row for each text, which does not depend on the other texts. Safe in any thread."""


class NoEncoder:
    """Leaves routing to words and character n-grams."""

    name = "none"

    def encode(self, texts: Sequence[str]) -> Floats:
        return np.zeros((len(texts), 0), np.float32)


class Recent:
    """Keeps an encoder's latest vectors, for routers in one thread that read the same messages in turn."""

    def __init__(self, encoder: Encoder) -> None:
        self.name = encoder.name
        self._encoder = encoder
        self._vectors: dict[str, Floats] = {}

    def encode(self, texts: Sequence[str]) -> Floats:
        if len(self._vectors) > _TEXTS_KEPT:
            self._vectors.clear()
        if missing := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(missing, self._encoder.encode(missing), strict=True))
        return np.array([self._vectors[text] for text in texts]) if texts else self._encoder.encode([])


def encode_in_steps(encoder: Encoder, texts: Sequence[str], progress: Progress) -> Floats:
    """Asks for each distinct text once."""
    distinct = list(dict.fromkeys(texts))
    rows: dict[str, Floats] = {}
    for start in range(0, len(distinct), _TEXTS_A_STEP):
        step = distinct[start : start + _TEXTS_A_STEP]
        rows.update(zip(step, encoder.encode(step), strict=True))
        progress(len(rows) / len(distinct))
    if len({len(row) for row in rows.values()}) > 1:
        raise EncoderUnavailable(f"{encoder.name} gave vectors of different lengths.")
    return np.array([rows[text] for text in texts], np.float32)


def unit_rows(rows: NDArray[np.floating]) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-12), np.float32)
