"""Searching a skill's documents. Their vectors are made by jobs and checks, and kept in the database.

A call encodes only its question. Until the vectors are there, it goes by words alone.
"""

import hashlib
import logging
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from threading import Lock
from uuid import UUID

from django.utils import timezone

from skills_app.models import Environment, Fitting, release_cache
from skills_app.routing import passages, texts
from skills_app.routing.encoders import Encoder, EncoderUnavailable, NoEncoder, encode_in_steps
from skills_app.routing.passage_search import Meanings, Search
from skills_app.routing.passages import Passage
from skills_app.routing.progress import Progress, unwatched
from skills_app.spec import documents, jsontext, limits
from skills_app.spec.skill import Case, Skill

from . import encoders
from .workers import jobs

# Of a `Fitting` that asks for vectors, and not for an index.
KEY_PREFIX = "documents:"
_WAIT_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass
class _Loaded:
    search: Search
    meanings: Meanings | None = None
    lock: Lock = field(default_factory=Lock)


def find(skill: Skill, question: str, *, waits: bool = False) -> list[Passage]:
    """Returns the passages that answer the question. With `waits`, missing vectors get a few seconds."""
    try:
        encoder = encoders.current()
        if encoder.name != NoEncoder.name and not _load_vectors(skill, encoder):
            request_vectors(skill)
            for _turn in range(_WAIT_SECONDS * 10 * waits):
                if not (job := job_of(skill)) or job.failed_at or jobs.stopping.wait(0.1):
                    _load_vectors(skill, encoder)
                    break
        return _find(skill, question, encoder)
    except EncoderUnavailable as error:
        logger.warning("The documents of %s are searched by words alone: %s", skill.name, error)
        return _find(skill, question, NoEncoder())


def instead_of_expected(skill: Skill, case: Case) -> list[Passage] | None:
    """Returns what comes back if the case's passage does not, or else None. Only workers call this."""
    assert case.passage
    if not skill.documents_tool:
        return []
    if not _load_vectors(skill, encoder := encoders.current()):
        encode(skill, encoder)
        _load_vectors(skill, encoder)
    found = _find(skill, case.message, encoders.with_cache(encoder))
    return None if any(each.fits(case.passage) for each in found) else found


def encode(skill: Skill, encoder: Encoder, progress: Progress = unwatched) -> None:
    """Stores the vectors that the skill's documents lack, and marks the others as used."""
    if skill.documents_tool and encoder.name != NoEncoder.name:
        encode_in_steps(encoders.with_cache(encoder), _loaded(skill, encoder).search.sentences, progress)


def request_vectors(skill: Skill) -> None:
    name = encoders.current().name
    if skill.documents_tool and skill.references and name != NoEncoder.name:
        jobs.request_fitting(_key(skill, name), name, None, draft_text=documents.to_text(skill))


def job_of(skill: Skill) -> Fitting | None:
    """Returns the job that has yet to make the skill's vectors, or has failed to."""
    return Fitting.objects.defer("draft_text").filter(key=_key(skill, encoders.current().name)).first()


def keep_live_vectors() -> None:
    """Asks for the live documents' vectors once a day, so that they follow the encoder and are not purged."""
    for release_id in Environment.objects.exclude(live=None).values_list("live__release", flat=True):
        _request_once(release_id, encoders.current().name, timezone.now().date())


@lru_cache(maxsize=64)
def _request_once(release_id: UUID, _encoder_name: str, _day: date) -> None:
    for skill in release_cache.load(release_id).documents:
        request_vectors(skill)


def _find(skill: Skill, question: str, encoder: Encoder) -> list[Passage]:
    loaded, question = _loaded(skill, encoder), question[: limits.MESSAGE_CHARACTERS]
    if not (plain := texts.plain(question)):
        return []
    meanings = loaded.meanings
    return loaded.search.find(question, meanings.likeness(encoder.encode([plain])[0]) if meanings else None)


def _load_vectors(skill: Skill, encoder: Encoder) -> bool:
    """Reads the vectors into memory if the database has them all, and returns whether they are there."""
    loaded = _loaded(skill, encoder)
    if loaded.meanings is None and encoder.name != NoEncoder.name:
        with loaded.lock:
            if (
                not loaded.meanings
                and (rows := encoders.stored(encoder, loaded.search.sentences)) is not None
            ):
                loaded.meanings = Meanings.of(rows, encoder.name)
    return loaded.meanings is not None


def _loaded(skill: Skill, encoder: Encoder) -> _Loaded:
    return _load(tuple(skill.references.items()), encoder.name)


@lru_cache(maxsize=64)
def _load(files: tuple[tuple[str, str], ...], _encoder_name: str) -> _Loaded:
    return _Loaded(Search(passages.of_files(dict(files))))


def _key(skill: Skill, encoder_name: str) -> str:
    digest = hashlib.sha256(jsontext.dumps([encoder_name, skill.references]).encode()).hexdigest()
    return (KEY_PREFIX + digest)[:64]
