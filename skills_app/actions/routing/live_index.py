"""Keeps each environment on the index of its live release. It never waits for a fit."""

from django.db import transaction
from django.db.models import F

from skills_app.actions.locking import locked
from skills_app.actions.workers import jobs
from skills_app.models import Environment, Generation, Release, RoutingIndex, release_cache
from skills_app.routing.index import index_key

from . import indexes


def assign_encoder(release: Release, encoder: str) -> None:
    release.encoder, release.index_key = encoder, index_key(release_cache.load(release.pk).documents, encoder)
    release.save(update_fields=["encoder", "index_key"])


def follow(environment: Environment, release: Release) -> None:
    """Points a locked environment at the release's index, or asks for it.

    Until it is there, the last one serves.
    """
    if not indexes.exists(release.index_key):
        jobs.request_fitting(release.index_key, release.encoder, release.pk)
    else:
        Environment.objects.filter(pk=environment.pk).update(index_key=release.index_key)
        Generation.bump()


def catch_up() -> None:
    up_to_date = Environment.objects.filter(
        index_key=F("live__release__index_key"), index_key__in=RoutingIndex.objects.values("key")
    )
    for environment in Environment.objects.exclude(live__release__index_key="").exclude(pk__in=up_to_date):
        with transaction.atomic():
            if live := locked(environment).live:
                follow(environment, live.release)


def switch_to(encoder: str) -> None:
    """Asks for the live releases to be fitted again, if their encoder or its way of fitting is not ours."""
    for release in Release.objects.filter(deployments__in=Environment.objects.values("live")):
        assign_encoder(release, encoder)
    catch_up()
