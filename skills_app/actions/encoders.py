"""This process's encoder, and the cache of its vectors that all processes share."""

import hashlib
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from django.conf import settings
from django.utils import timezone

from skills_app.models import Embedding
from skills_app.routing.encoders import Encoder, EncoderUnavailable, Floats, NoEncoder
from skills_app.routing.local_encoder import LocalEncoder
from skills_app.runtime.embeddings import EncoderSetting

_BATCH = 500

logger = logging.getLogger(__name__)
_loading = threading.Lock()


def current() -> Encoder:
    with _loading:
        return _load(settings.ENCODER)


def warm_up() -> None:
    """Loads a local model, so that the first message does not wait for it."""
    if not settings.ENCODER.is_remote and (encoder := current()).name != NoEncoder.name:
        encoder.encode([])


def named(name: str) -> Encoder:
    """Returns the encoder that an index was fitted with."""
    encoder = NoEncoder() if name == NoEncoder.name else current()
    if isinstance(encoder, LocalEncoder) and encoder.unweighted.name == name:
        return encoder.unweighted
    if encoder.name != name:
        raise EncoderUnavailable(f"The index needs the encoder {name}, but this process has {encoder.name}.")
    return encoder


def with_cache(encoder: Encoder) -> Encoder:
    return encoder if encoder.name == NoEncoder.name else _Cached(encoder)


def stored(encoder: Encoder, texts: Sequence[str]) -> Floats | None:
    """Returns the texts' vectors if the cache holds them all. It encodes nothing."""
    keys, vectors = [_key(encoder, text) for text in texts], dict[str, Floats]()
    # From the end, which is the last to be filled.
    for start in reversed(range(0, len(keys), _BATCH)):
        rows = Embedding.objects.filter(key__in=(batch := keys[start : start + _BATCH]))
        vectors |= {key: np.frombuffer(vector, "<f4") for key, vector in rows.values_list("key", "vector")}
        if not vectors.keys() >= set(batch):
            return None
    return np.array([vectors[key] for key in keys], np.float32)


def _key(encoder: Encoder, text: str) -> str:
    return hashlib.sha256(f"{encoder.name}\n{text}".encode()).hexdigest()


@cache
def _load(setting: EncoderSetting) -> Encoder:
    return setting.load(logger.warning)


@dataclass(frozen=True)
class _Cached:
    encoder: Encoder

    @property
    def name(self) -> str:
        return self.encoder.name

    def encode(self, texts: Sequence[str]) -> Floats:
        batches = [self._encode(texts[start : start + _BATCH]) for start in range(0, len(texts), _BATCH)]
        return np.concatenate(batches) if batches else self.encoder.encode([])

    def _encode(self, texts: Sequence[str]) -> Floats:
        keys = [_key(self, text) for text in texts]
        today, vectors, is_due = timezone.now().date(), {}, False
        rows = Embedding.objects.filter(key__in=keys)
        for key, vector, used_on in rows.values_list("key", "vector", "used_on"):
            vectors[key], is_due = np.frombuffer(vector, "<f4"), is_due or used_on < today
        if is_due:
            rows.update(used_on=today)
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}:
            vectors |= zip(missing, self.encoder.encode(list(missing.values())).astype("<f4"), strict=True)
            # In order, so that two writers cannot each wait for the other's rows.
            fresh = [
                Embedding(key=key, vector=vectors[key].tobytes(), used_on=today) for key in sorted(missing)
            ]
            Embedding.objects.bulk_create(fresh, ignore_conflicts=True)
        return np.array([vectors[key] for key in keys], np.float32)
