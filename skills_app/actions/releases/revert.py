"""Undoing one change, while later changes to other skills stay."""

from skills_app.actions import audit
from skills_app.actions.canaries import following
from skills_app.actions.changes import authorship, conflicts, lifecycle
from skills_app.actions.changes.lifecycle import Step
from skills_app.actions.errors import Conflict
from skills_app.actions.notices.events import Event, announce
from skills_app.actions.skills import undone_text
from skills_app.models import Change, Deployment, Release, User
from skills_app.models.releases import VersionMap

from . import deploying


def revert(actor: User, change: Change) -> Deployment:
    with lifecycle.taking(actor, change, Step.UNDO) as change:
        deployment = _undo(actor, change, conflicts.versions_without(change), Step.UNDO)
        announce(Event.UNDONE, change, actor)
        return deployment


def end(change: Change) -> None:
    """At its approved end time. It undoes nobody else's work, so a later change to its skills holds it up."""
    with lifecycle.held(change) as change:
        if change.state != Change.State.PUBLISHED:
            return
        try:
            versions = conflicts.versions_without(change)
        except Conflict:
            if change.end_refused_in is None:
                announce(Event.END_FAILED, change, None)
            Change.objects.filter(pk=change.pk).update(end_refused_in=change.environment.live_number)
        else:
            assert change.publisher
            _undo(change.publisher, change, versions, Step.END)
            undone_text.take_out(change)
            announce(Event.ENDED, change, None)


def _undo(actor: User, change: Change, versions: VersionMap, step: Step) -> Deployment:
    environment, is_automatic = change.environment, step == Step.END
    lifecycle.move(change, step)
    release = Release.objects.create(versions=versions)
    deployment = deploying.go_back(
        actor, environment, release, Deployment.Kind.REVERT, change=change, is_automatic=is_automatic
    )
    authorship.reinstate_undone([change])
    action = "change.end" if is_automatic else "change.revert"
    audit.record(actor, action, change, environment=environment.slug, release=deployment.number)
    following.follow_live(environment)
    return deployment
