"""Encoders for the benchmarks."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from skills_app.routing import local_encoder
from skills_app.routing.encoders import Encoder, Floats, NoEncoder, unit_rows


class Remembering:
    """Encodes each text once, as the product's cache in the database does."""

    def __init__(self, encoder: Encoder) -> None:
        self.name = encoder.name
        self._encoder = encoder
        self._vectors: dict[str, Floats] = {}

    def encode(self, texts: Sequence[str]) -> Floats:
        if missing := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(missing, self._encoder.encode(missing), strict=True))
        return np.array([self._vectors[text] for text in texts])


@dataclass
class Derived:
    name: str
    vectors: Callable[[Sequence[str]], Floats]

    def encode(self, texts: Sequence[str]) -> Floats:
        return unit_rows(self.vectors(texts))


def meaning_only(encoder: Encoder) -> Encoder:
    """The half of a local model's vectors that holds their meaning."""
    return Derived("meaning", lambda texts: np.hsplit(encoder.encode(texts), 2)[0])


def from_hub(model: str) -> Encoder:
    paths = [hf_hub_download(model, name) for name in local_encoder.FILES]
    return local_encoder.load(Path(paths[0]).parent)


def from_arguments(description: str | None) -> Encoder:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--encoder", help="none, or a BERT sentence model on Hugging Face")
    chosen = parser.parse_args().encoder
    if chosen == NoEncoder.name:
        return NoEncoder()
    return from_hub(chosen) if chosen else local_encoder.load()
