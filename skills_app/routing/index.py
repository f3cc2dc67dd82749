"""The fitted model of a set of skills, and its stored form."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skills_app.spec.skill import Skill

from . import ridge, texts, words
from .encoders import Encoder, EncoderUnavailable, Floats, encode_in_steps
from .likeness import Rows, Space
from .ngrams import Ngrams
from .progress import Progress, part_of, unwatched

# Raise it with any change that moves a score: indexes are stored under a key that holds it.
MODEL_VERSION = 2

_STOCK = (texts.SMALL_TALK, texts.REPLIES, texts.EVERYDAY_REQUESTS + texts.REQUESTS)
STOCK_TEXTS = [texts.plain(line) for lines in _STOCK for line in lines]
# A stock line this like a skill's text is that skill's business, as a greeting may be.
_STOCK_LINE_CLAIMED = 0.5
# Everyday requests keep a few skills from taking every message. But a skill may be meant, so they count less.
_EVERYDAY_DOUBT = 1.0
# Headings are not worded as people ask, and each has its own subject, so they score less than examples.
_DOCUMENTS_GAIN = 1.7
_CANDIDATES_FOR_TOO_ALIKE = 10
_ROWS_AT_ONCE = 4_000
_ANY_OTHER_SCRIPT = "*"


class UnreadableIndex(ValueError):
    """The index is damaged, or was stored by another version, and must be fitted again."""


@dataclass(frozen=True, eq=False)
class Scores:
    # In the order of the index's names.
    skills: Floats
    # To each text in the index.
    likeness: Floats
    # How much the message is each of these, from about 0 to 1.
    small_talk: float
    reply: float
    request: float
    # What the best skill has to score.
    cut_off: float


@dataclass(frozen=True, eq=False)
class Index:
    encoder_name: str
    # Each skill's texts. The rows of `space` are these in order, and then the stock lines.
    texts: dict[str, list[str]]
    # The writing systems of each skill's texts.
    scripts: dict[str, list[str]]
    space: Space
    blocks: list[ridge.Block]
    stock_weights: Floats
    # The places of the skills that answer from documents.
    with_documents: Sequence[int] = ()

    @cached_property
    def names(self) -> list[str]:
        return list(self.texts)

    @cached_property
    def cut_off(self) -> float:
        return ridge.cut_off(self._sizes, has_encoder=bool(self.space.width))

    def score(self, plain_messages: Sequence[str], vectors: Floats) -> list[Scores]:
        if vectors.shape[1] != self.space.width:
            raise EncoderUnavailable(f"{self.encoder_name} no longer gives vectors of the fitted length.")
        likeness = self.space.to_messages(plain_messages, vectors)
        scores = np.zeros((len(plain_messages), len(self.names)), np.float32)
        for block, weights in zip(self.blocks, self._weights, strict=True):
            scores[:, block.skills] = likeness.take(block.rows, axis=1) @ weights.T
        other = self._gains[_ANY_OTHER_SCRIPT]
        scores *= np.array([self._gains.get(words.script(message), other) for message in plain_messages])
        scores += self._head_starts
        if places := list(self.with_documents):
            # Only up to the cut-off, so that it passes no skill that would be served anyway.
            lifted = np.minimum(scores[:, places] * _DOCUMENTS_GAIN, self.cut_off + 0.001)
            scores[:, places] = np.maximum(scores[:, places], lifted)
        kinds = (likeness[:, -self.stock_weights.shape[1] :] @ self.stock_weights.T).tolist()
        return [
            Scores(own, near, talk, reply, request, max(self.cut_off, ridge.cut_off_for_small_talk(talk)))
            for own, near, (talk, reply, request) in zip(scores, likeness, kinds, strict=True)
        ]

    def nearest_texts(self, name: str, scores: Scores) -> list[str]:
        order = np.argsort(-scores.likeness[self._rows[name]], kind="stable")
        return [self.texts[name][place] for place in order]

    def too_alike(self, name: str) -> list[str]:
        """Returns the skills that will be confused with this one, the most alike first."""
        if name not in self.texts:
            return []
        own, everyone = self._rows[name], np.arange(self._sizes.sum())
        parts = np.array_split(everyone, len(everyone) // _ROWS_AT_ONCE + 1)
        to_own = np.concatenate([self.space.in_subject(part, own).mean(axis=1) for part in parts])
        across = np.add.reduceat(to_own, np.cumsum(self._sizes) - self._sizes) / self._sizes
        found = {}
        for place in np.argsort(-across, kind="stable")[:_CANDIDATES_FOR_TOO_ALIKE]:
            other, size = self.names[place], self._sizes[place]
            cosine = across[place] / np.sqrt(self._cohesion(name) * self._cohesion(other))
            bar = ridge.too_alike_from(len(own), size, has_encoder=bool(self.space.width))
            if other != name and cosine >= bar:
                found[other] = cosine
        return sorted(found, key=lambda other: -found[other])

    def _cohesion(self, name: str) -> float:
        rows = self._rows[name]
        return max(float(self.space.in_subject(rows, rows).mean()), 1e-6)

    def to_bytes(self) -> bytes:
        ngrams = self.space.ngrams
        header = {
            "version": MODEL_VERSION,
            "encoder": self.encoder_name,
            "texts": self.texts,
            "scripts": self.scripts,
            "with_documents": list(self.with_documents),
            "sharpness": self.space.sharpness,
            "wording": self.space.wording,
            "spelling": self.space.spelling,
        }
        arrays: list[Any] = [
            self.space.vectors,
            self.stock_weights,
            ngrams.hashes,
            ngrams.starts,
            ngrams.rows,
        ]
        arrays += [ngrams.weights, *(a for b in self.blocks for a in (b.skills, b.rows, b.weights))]
        stored = io.BytesIO()
        # Compressing would save about a fifth, and take longer than the rest of storing and loading.
        np.savez(stored, np.frombuffer(json.dumps(header).encode(), np.uint8), *arrays)
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Index":
        try:
            with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
                first, vectors, stock_weights, hashes, starts, rows, weights, *solved = archive.values()
            header = json.loads(first.tobytes())
        except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise UnreadableIndex(f"The stored index is damaged: {error}") from error
        if header["version"] != MODEL_VERSION:
            raise UnreadableIndex("The index was stored by another version.")
        ngrams = Ngrams(hashes, starts, rows, weights, vectors.shape[1])
        # An index from 0.1.0 does not state the share that it was fitted with.
        space = Space(vectors, ngrams, header["sharpness"], header["wording"], header.get("spelling", 0.35))
        blocks = [ridge.Block(*solved[start : start + 3]) for start in range(0, len(solved), 3)]
        encoder, own, scripts = header["encoder"], header["texts"], header["scripts"]
        return cls(encoder, own, scripts, space, blocks, stock_weights, header.get("with_documents", ()))

    @cached_property
    def _sizes(self) -> Rows:
        return np.array([len(each) for each in self.texts.values()], np.intp)

    @cached_property
    def _rows(self) -> dict[str, Rows]:
        ends = np.cumsum(self._sizes)
        return {
            n: np.arange(end - size, end) for n, end, size in zip(self.names, ends, self._sizes, strict=True)
        }

    @cached_property
    def _weights(self) -> list[Floats]:
        return [np.ascontiguousarray(block.weights, np.float32) for block in self.blocks]

    @cached_property
    def _head_starts(self) -> Floats:
        return ridge.head_starts(self._sizes)

    @cached_property
    def _gains(self) -> dict[str, Floats]:
        """Returns each skill's gain, by the script of the message."""
        usual = ridge.gains(self._sizes)
        foreign = usual * (ridge.OTHER_SCRIPT_GAIN if self.space.width else 1)
        used = {script for scripts in self.scripts.values() for script in scripts}
        by_script = {}
        for script in used:
            # Beside one or two examples, much still rests on a description in another script.
            resting = [(words.script(each[0]) != script) / len(each) ** 2 for each in self.texts.values()]
            own = usual + (foreign - usual) * np.array(resting, np.float32)
            by_script[script] = np.where([script in each for each in self.scripts.values()], own, foreign)
        return {**by_script, "": usual, _ANY_OTHER_SCRIPT: foreign}


def index_key(skills: Iterable[Skill], encoder_name: str) -> str:
    fitted = [MODEL_VERSION, encoder_name, _texts_by_name(skills)]
    return hashlib.sha256(json.dumps(fitted).encode()).hexdigest()


def fit(skills: Iterable[Skill], encoder: Encoder, progress: Progress = unwatched) -> Index:
    by_name = _texts_by_name(skills := sorted(skills, key=lambda skill: skill.name))
    own = [text for each in by_name.values() for text in each]
    vectors = encode_in_steps(encoder, own + STOCK_TEXTS, part_of(progress, 0, 0.8))
    sizes = np.array([len(each) for each in by_name.values()], np.intp)
    space = Space.of(own + STOCK_TEXTS, vectors, encoder.name, ridge.weight_of_wording(sizes))

    own_rows, stock_rows = np.split(np.arange(len(vectors)), [len(own)])
    owners = np.full(len(vectors), ridge.NO_SKILL)
    owners[own_rows] = np.repeat(np.arange(len(by_name)), sizes)
    claimed = space.in_subject(stock_rows, own_rows).max(axis=1, initial=0) >= _STOCK_LINE_CLAIMED
    doubts = np.zeros(len(vectors), np.float32)
    doubts[stock_rows] = _EVERYDAY_DOUBT * np.isin(
        STOCK_TEXTS, list(map(texts.plain, texts.EVERYDAY_REQUESTS))
    )
    usable = np.concatenate([own_rows, stock_rows[~claimed]])
    blocks = ridge.blocks(space, owners, usable, doubts, part_of(progress, 0.8, 1))

    kinds = np.repeat(np.eye(len(_STOCK), dtype=np.float32), [len(lines) for lines in _STOCK], axis=0)
    stock_weights = np.ascontiguousarray(ridge.solve(space.between(stock_rows, stock_rows), kinds))
    scripts = {name: _scripts(each) for name, each in by_name.items()}
    progress(1.0)
    with_documents = [place for place, skill in enumerate(skills) if skill.documents_tool]
    return Index(encoder.name, by_name, scripts, space, blocks, stock_weights, with_documents)


def _texts_by_name(skills: Iterable[Skill]) -> dict[str, list[str]]:
    ordered = sorted(skills, key=lambda skill: skill.name)
    return {skill.name: [text.fitted for text in texts.of_skill(skill)] for skill in ordered}


def _scripts(skill_texts: Sequence[str]) -> list[str]:
    # The first text starts with the name, which is Latin in any language, so examples count before it.
    return sorted({words.script(text) for text in skill_texts[1:] or skill_texts})
