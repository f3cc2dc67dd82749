"""The encoder that a setting names: the local model, an OpenAI-compatible endpoint, or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from skills_app.routing import local_encoder
from skills_app.routing.encoders import Encoder, EncoderUnavailable, Floats, NoEncoder, unit_rows
from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject

from . import waits
from .http import client
from .model_services import ServiceAddress

# A double in full, on an indented line of its own.
_BYTES_A_NUMBER = 36
_WIDEST_EXPECTED = 8_192
# Services state no limit in any common way, so each is tried in turn. DashScope takes 10.
_BATCH_SIZES = (32, 16, 10, 5, 1)

_SECONDS = 20


def local_or_none(setting: str, warn: Callable[[str], None]) -> Encoder:
    """Loads the local encoder that the setting names.

    Only the default falls back: a folder that someone named and that fails raises EncoderUnavailable.
    """
    setting = setting.strip()
    if setting.lower() == NoEncoder.name:
        return NoEncoder()
    if setting:
        return local_encoder.load(Path(setting).expanduser())
    try:
        return local_encoder.load()
    except EncoderUnavailable as error:
        warn(
            f"{str(error).rstrip('.')}. Routing compares spelling only, which is less accurate. "
            "Set SKILL_CONSOLE_ENCODER to a folder that holds the model, or to none to stop trying."
        )
        return NoEncoder()


class _Refused(EncoderUnavailable):
    """The service objects to the request itself, perhaps to its size."""


class RemoteEncoder:
    def __init__(self, model: str, post: Callable[[JsonObject], Any]) -> None:
        """Takes `post`, which sends a body and returns the parsed reply, or raises EncoderUnavailable."""
        self.name = f"remote/{model}"
        self._model = model
        self._post = post
        self._width = 0
        self._batch_size = _BATCH_SIZES[0]

    def encode(self, texts: Sequence[str]) -> Floats:
        batches, done, size = [], 0, self._batch_size
        while done < len(texts):
            fitting = limits.REPLY_BYTES // (_BYTES_A_NUMBER * (self._width or _WIDEST_EXPECTED))
            batch = texts[done : done + min(max(fitting, 1), size)]
            try:
                batches.append(self._request(batch))
                done += len(batch)
            except _Refused:
                if len(batch) == 1:
                    raise
                size = next(each for each in _BATCH_SIZES if each < len(batch))
        # Only now is it certain that the size was at fault, and not a text or the model's name.
        self._batch_size = size
        return np.concatenate(batches) if batches else np.zeros((0, self._width), np.float32)

    def _request(self, texts: Sequence[str]) -> Floats:
        # Providers refuse an empty text.
        inputs = [text if text.strip() else "." for text in texts]
        reply = self._post({"model": self._model, "input": inputs, "encoding_format": "float"})
        try:
            by_place = {item.get("index", at): item["embedding"] for at, item in enumerate(reply["data"])}
            rows = np.array([by_place[place] for place in range(len(texts))])
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self._malformed("a vector for each text") from None
        if rows.ndim != 2 or rows.dtype.kind not in "if" or len(reply["data"]) != len(texts):
            raise self._malformed("a vector for each text")
        if not (np.isfinite(rows).all() and rows.any(axis=1).all()):
            raise self._malformed("usable numbers")
        if self._width not in (0, rows.shape[1]):
            raise self._malformed("vectors of one length")
        self._width = rows.shape[1]
        return unit_rows(rows / np.abs(rows).max(axis=1, keepdims=True))

    def _malformed(self, wanted: str) -> EncoderUnavailable:
        return EncoderUnavailable(f"The embeddings endpoint did not answer with {wanted} ({self._model}).")


@dataclass(frozen=True)
class EncoderSetting:
    # Empty for the local model, "none", a folder, or an endpoint's base URL.
    source: str = ""
    model: str = ""
    key: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not self.is_remote:
            return
        try:
            ServiceAddress.parse(self.source)
        except ValueError:
            raise ValueError("SKILL_CONSOLE_ENCODER must look like https://models.example.com/v1.") from None
        if not 0 < len(self.model) <= 150:
            raise ValueError("SKILL_CONSOLE_ENCODER_MODEL must name the endpoint's embedding model.")

    @property
    def is_remote(self) -> bool:
        return "://" in self.source

    def load(self, warn: Callable[[str], None]) -> Encoder:
        return RemoteEncoder(self.model, self._post) if self.is_remote else local_or_none(self.source, warn)

    @waits.waiting()
    def _post(self, body: JsonObject) -> Any:
        address = ServiceAddress.parse(self.source)
        endpoint = address.endpoint(self.model, self.key)
        headers = {"Content-Type": "application/json"}
        try:
            reply = client.send(
                endpoint,
                client.Request("POST", "/embeddings", address.query, headers, jsontext.dumps(body)),
                _SECONDS,
                is_repeatable=True,
            )
        except client.Failure as failure:
            raise EncoderUnavailable(f"The embeddings endpoint cannot be reached. {failure}") from None
        if reply.status != 200:
            error = _Refused if reply.status in (400, 413, 422) else EncoderUnavailable
            raise error(f"The embeddings endpoint answered HTTP {reply.status}.")
        return reply.body
