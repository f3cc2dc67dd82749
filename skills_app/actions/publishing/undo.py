"""Undoing one change, or returning an environment to a whole earlier release."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict
from skills_app.actions.locking import locked
from skills_app.models import Change, ChangeItem, Deployment, Environment, Release, Trial, User
from skills_app.models.notices import Event
from skills_app.models.releases import VersionMap

from . import approvals, conflicts, deploy, drafts, lifecycle, trials
from .deploy import Moves
from .lifecycle import Step
from .notify import announce


def revert(actor: User, change: Change) -> Deployment:
    with lifecycle.lock_for_step(actor, change, Step.UNDO) as change:
        deployment = _undo(actor, change, conflicts.versions_without(change), Step.UNDO)
        announce(Event.UNDONE, change, actor)
        return deployment


def end_change(change: Change) -> None:
    """Undoes a change at its approved end time.

    It undoes nobody else's work, so a later change to its skills holds it up.
    """
    with lifecycle.lock_change(change) as change:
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
            drafts.remove_ended_edits(change)
            announce(Event.ENDED, change, None)


def _undo(actor: User, change: Change, versions: VersionMap, step: Step) -> Deployment:
    environment, is_automatic = change.environment, step == Step.END
    lifecycle.move(change, step)
    release = Release.objects.create(versions=versions)
    deployment = deploy.deploy_undo(
        actor, environment, release, Deployment.Kind.REVERT, change=change, is_automatic=is_automatic
    )
    approvals.bar_undone_authors([change])
    action = "change.end" if is_automatic else "change.revert"
    audit.record(actor, action, change, environment=environment.slug, release=deployment.number)
    trials.follow_live(environment)
    return deployment


@dataclass(frozen=True)
class RollbackPlan:
    moves: Moves
    undone_changes: list[Change]


def plan_rollback(target: Deployment, environment: Environment) -> RollbackPlan:
    """Works out what returning to `target` would do. Raises if it cannot be done."""
    if target.kind == Deployment.Kind.TRIAL:
        raise Conflict(_("That release was only on trial, and never live."))
    moves = deploy.moves_between(environment.live_versions(), target.release.versions)
    if not moves:
        raise Conflict(_("That release is the same as what is live now."))
    deploy.require_still_published(environment, moves)
    if removals := _undone_removals(target, moves):
        raise deploy.needs_new_approval(removals[:20])
    conflicts.require_working_lookups(environment, target.release.versions)
    since = environment.deployments.filter(number__gt=target.number, kind=Deployment.Kind.PUBLISH)
    published = Change.objects.filter(deployments__in=since, state=Change.State.PUBLISHED)
    return RollbackPlan(moves, [*published.distinct(), *environment.changes.filter(state=Change.State.TRIAL)])


@transaction.atomic
def roll_back(actor: User, target: Deployment, seen_live: int | None = None) -> Deployment:
    """Returns the environment to an earlier release.

    `seen_live` is the release that was live when the admin read what would be undone.
    """
    policy.require_admin(actor)
    environment = locked(target.environment)
    if seen_live not in (None, environment.live_number):
        raise Conflict(_("Something else was published meanwhile. Read again what would be undone."))
    changes = plan_rollback(target, environment).undone_changes
    undone = [change.pk for change in changes]
    if trial := trials.running_in(environment):
        trials.end_trial(trial, Trial.Ending.ROLLED_BACK, actor)
    published = [change for change in changes if change.state == Change.State.PUBLISHED]
    for change in published:
        lifecycle.move(change, Change.Step.ROLL_BACK)
        announce(Event.UNDONE, change, actor)
    deployment = deploy.deploy_undo(
        actor, environment, target.release, Deployment.Kind.ROLLBACK, returned_to=target.number
    )
    approvals.bar_undone_authors(published)
    audit.record(
        actor,
        "environment.roll_back",
        environment.slug,
        to=target.number,
        release=deployment.number,
        changes=undone,
    )
    return deployment


def _undone_removals(target: Deployment, moves: Moves) -> list[Change]:
    """Returns the removals that would take effect again, although they have been undone."""
    leaving = [UUID(skill) for skill, (_before, after) in moves.items() if after is None]
    removals = ChangeItem.objects.filter(
        change__environment=target.environment_id, skill__in=leaving, version=None
    )
    undone = removals.filter(
        change__state=Change.State.REVERTED,
        change__deployments__kind=Deployment.Kind.PUBLISH,
        change__deployments__number__lte=target.number,
    ).exclude(skill__in=removals.filter(change__state=Change.State.PUBLISHED).values("skill"))
    return [item.change for item in undone]
