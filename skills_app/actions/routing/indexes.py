"""Routing indexes in the database: asking the worker for one, fitting it, and making a router of it."""

import logging
import threading
from collections.abc import Sequence
from functools import lru_cache
from uuid import UUID

from django.conf import settings
from django.db import Error as DatabaseError
from django.utils import timezone

from skills_app.actions import document_search, encoders
from skills_app.actions.workers import jobs
from skills_app.models import Fitting, RoutingIndex, release_cache
from skills_app.routing.encoders import Encoder, EncoderUnavailable, NoEncoder
from skills_app.routing.index import Index, fit, index_key
from skills_app.routing.progress import Progress
from skills_app.routing.router import Router
from skills_app.spec import documents, patterns
from skills_app.spec.skill import Skill

# A fit takes every core and much memory, and the next one often wants the same index.
_fitting = threading.Lock()

logger = logging.getLogger(__name__)


def exists(key: str) -> bool:
    return RoutingIndex.objects.filter(key=key).exists()


def ensure_index(skills: Sequence[Skill], encoder: Encoder, progress: Progress) -> str:
    """Fits and stores these skills' index unless it exists, and returns its key. Only workers call this."""
    if not exists(key := index_key(skills, encoder.name)):
        with _fitting:
            if not exists(key):
                blob = fit(skills, encoders.with_cache(encoder), progress).to_bytes()
                row = RoutingIndex(key=key, encoder=encoder.name, blob=blob)
                RoutingIndex.objects.bulk_create([row], ignore_conflicts=True)
    return key


def router(skills: Sequence[Skill], key: str, *, caching: bool = False) -> Router:
    """Returns a router on the stored index. Without a key, it routes by keywords and patterns alone."""
    if not key:
        return Router(skills, None, NoEncoder(), settings.ROUTE_SKILLS)
    index = load(key)
    encoder = encoders.named(index.encoder_name)
    return Router(skills, index, encoders.with_cache(encoder) if caching else encoder, settings.ROUTE_SKILLS)


@lru_cache(maxsize=3)
def load(key: str) -> Index:
    return Index.from_bytes(bytes(RoutingIndex.objects.get(key=key).blob))


def skills_of(release_id: UUID | None, skill_id: UUID | None = None, draft_text: str = "") -> list[Skill]:
    """Returns a release's skills, with a draft in the place of its live version."""
    release = release_cache.load(release_id)
    if not draft_text:
        return release.documents
    draft = documents.from_text(draft_text)
    usable = draft.model_copy(update={"patterns": list(filter(patterns.is_valid, draft.patterns))})
    others = (each.document for each in release.skills.values() if each.skill_id != skill_id)
    return [*(each for each in others if each.name != draft.name), usable]


def run_fitting(fitting: Fitting) -> None:
    with jobs.claimed(fitting) as hold:
        if hold is None:
            return
        if fitting.attempts >= jobs.MOST_ATTEMPTS:
            hold.end(error="The worker stopped each time that it tried.", failed_at=timezone.now())
            return
        try:
            skills = skills_of(fitting.release_id, fitting.skill_id, fitting.draft_text)
            encoder = encoders.named(fitting.encoder)
            if fitting.key.startswith(document_search.KEY_PREFIX):
                document_search.encode(skills[0], encoder, hold.progress)
            elif ensure_index(skills, encoder, hold.progress) != fitting.key:
                raise EncoderUnavailable("The worker runs another version of Skill Console.")
        except DatabaseError:
            raise
        except Exception as error:
            logger.error(
                "No index could be fitted: %s", error, exc_info=not isinstance(error, EncoderUnavailable)
            )
            hold.end(error=str(error) or type(error).__name__, failed_at=timezone.now())
        else:
            hold.row.delete()
