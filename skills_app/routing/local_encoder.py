"""The multilingual sentence model, run in this process by onnxruntime."""

import ctypes
import hashlib
import json
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .encoders import WITH_WORDING, EncoderUnavailable, Floats, unit_rows

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_WEIGHTS_SHA256 = "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
# Raise it with any change, here or in bert_graph, that moves the vectors.
_CONVERSION = "int8-2"
NAME = f"{MODEL}@{_CONVERSION}{WITH_WORDING}"
_BY_RARITY = "+rarity"
# The frequency at which a token counts half, so that filler such as "pls" or "i want" says little.
_HALF_WEIGHT = 1e-3

_CONFIG, _TOKENIZER, _WEIGHTS = FILES = ("config.json", "tokenizer.json", "model.safetensors")
_GRAPH, _ABOUT, _FREQUENCIES = "model.onnx", "about.json", "frequencies.npy"
# In tokens, as the model was trained.
_TRUNCATION = {"max_length": 128, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
_SECONDS_TO_REACH_THE_HUB = 5


def release_freed_memory() -> None:
    """Returns freed memory to the system. Unasked, glibc keeps most of what a model or an index has used."""
    if _trim:
        _trim(0)


def load(folder: Path | None = None) -> "LocalEncoder":
    """Loads the model from `folder`, or else from the hub. It is converted once, into the user's cache."""
    with _naming_the_model(folder):
        return LocalEncoder(folder)


@contextmanager
def _naming_the_model(folder: Path | None) -> Iterator[None]:
    try:
        yield
    except EncoderUnavailable:
        raise
    # The libraries below share no base class for a file that they cannot read.
    except Exception as error:
        raise EncoderUnavailable(f"The model in {folder or MODEL} cannot be loaded: {error}") from error


@dataclass(frozen=True)
class _Unweighted:
    name: str
    encode: Callable[[Sequence[str]], Floats]


class LocalEncoder:
    """Gives a text's meaning and wording. Rare tokens count most in wording, if the tokenizer knows them.

    It loads the model at the first text, since a worker may never need more of it than its name.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._converted = folder, _converted(folder)
        name: str = json.loads((self._converted / _ABOUT).read_bytes())["name"]
        self._by_rarity = (self._converted / _FREQUENCIES).exists()
        self.name = name.replace(WITH_WORDING, _BY_RARITY + WITH_WORDING) if self._by_rarity else name
        # The model's usual vectors. Indexes that an earlier version stored need them until they are refitted.
        self.unweighted = _Unweighted(name, lambda texts: self._loaded().encode(texts, by_rarity=False))
        self._model: _Model | None = None
        self._loading = threading.Lock()

    def encode(self, texts: Sequence[str]) -> Floats:
        return self._loaded().encode(texts, by_rarity=self._by_rarity)

    def _loaded(self) -> "_Model":
        with self._loading, _naming_the_model(self._folder):
            if self._model is None:
                self._model = _Model(self._converted)
                release_freed_memory()
            return self._model


class _Model:
    def __init__(self, converted: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer: Any = Tokenizer.from_file(str(converted / _TOKENIZER))
        # tokenizers 1.0 added this step; many other packages still hold it below 1.0.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(converted / _GRAPH, options, ["CPUExecutionProvider"])
        self._width = self._session.get_outputs()[0].shape[1]
        known = converted / _FREQUENCIES
        self._frequencies = np.load(known) if known.exists() else np.zeros(0)

    def encode(self, texts: Sequence[str], *, by_rarity: bool) -> Floats:
        # One at a time: 8-bit activations are scaled over all that runs together.
        means = np.array([self._pooled(text, by_rarity) for text in texts]).reshape(-1, self._width)
        return unit_rows(unit_rows(means).reshape(-1, 2 * self._width))

    def _pooled(self, text: str, by_rarity: bool) -> list[Floats]:
        """Returns the text's meaning and its wording."""
        ids = np.array(self._tokenizer.encode(text.encode(errors="replace").decode()).ids, np.int64)
        last, upper, middle = self._session.run(None, {"ids": ids})
        if not by_rarity:
            return [last.mean(axis=0), upper.mean(axis=0)]
        return [last.mean(axis=0), _HALF_WEIGHT / (_HALF_WEIGHT + self._frequencies[ids]) @ middle]


def _converted(folder: Path | None) -> Path:
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    source = _fingerprint(folder) if folder else _REVISION
    target = cached_assets_path("skill-console", "encoders", f"{_CONVERSION}-states") / source
    if target.is_dir():
        return target
    with FileLock(target.with_suffix(".lock")):
        if not target.is_dir():
            # Renamed only when whole, so that a process killed midway leaves nothing to be trusted.
            unfinished = target.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            _convert(folder or _download(), unfinished)
            unfinished.rename(target)
    return target


def _fingerprint(folder: Path) -> str:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise EncoderUnavailable(f"The folder {folder} lacks {', '.join(missing)}. Copy them from {MODEL}.")
    stamps = [(status.st_size, status.st_mtime_ns) for status in ((folder / name).stat() for name in FILES)]
    return hashlib.sha256(repr((str(folder.resolve()), stamps)).encode()).hexdigest()[:40]


def _download() -> Path:
    import huggingface_hub as hub

    try:
        if not all(
            isinstance(hub.try_to_load_from_cache(MODEL, name, revision=_REVISION), str) for name in FILES
        ):
            # The download itself retries for a long time when there is no network.
            url = hub.hf_hub_url(MODEL, _CONFIG, revision=_REVISION)
            hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_REACH_THE_HUB)
            print(f"Downloading {MODEL} (480 MB), once.", file=sys.stderr)
        paths = [hub.hf_hub_download(MODEL, name, revision=_REVISION) for name in FILES]
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise EncoderUnavailable(f"{MODEL} cannot be downloaded: {cause}") from error
    return Path(paths[0]).parent


def _convert(source: Path, target: Path) -> None:
    from . import bert_graph

    print("Preparing the routing model, once.", file=sys.stderr)
    target.mkdir()
    bert_graph.convert(source / _CONFIG, source / _WEIGHTS, target / _GRAPH)
    tokenizer = json.loads((source / _TOKENIZER).read_bytes()) | {"padding": None, "truncation": _TRUNCATION}
    (target / _TOKENIZER).write_text(json.dumps(tokenizer, ensure_ascii=False), encoding="utf-8")
    if tokenizer["model"].get("type") == "Unigram":
        np.save(
            target / _FREQUENCIES, np.exp([score for _piece, score in tokenizer["model"]["vocab"]], dtype="f")
        )
    with (source / _WEIGHTS).open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256").hexdigest()
    name = NAME if digest == _WEIGHTS_SHA256 else f"local/{digest[:16]}@{_CONVERSION}{WITH_WORDING}"
    (target / _ABOUT).write_text(json.dumps({"name": name}))
