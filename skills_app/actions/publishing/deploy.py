"""Makes a release live, or serves it on trial. No other module does either.

Callers have locked the environment. Whatever they checked before is checked again here, from the rows.
"""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import F
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict
from skills_app.actions.locking import lock_skills
from skills_app.actions.routing import live_index
from skills_app.models import (
    Change,
    ChangeItem,
    Check,
    Deployment,
    Environment,
    Generation,
    LiveSkill,
    Release,
    Skill,
    Trial,
    User,
    Version,
)
from skills_app.models.releases import VersionMap

from . import approvals, lifecycle
from .settle import settle

# Skill id to the ids of its version before and after. None is for a skill that is not live.
Moves = dict[str, tuple[int | None, int | None]]


def moves_between(before: VersionMap, after: VersionMap) -> Moves:
    pairs = {skill: (before.get(skill), after.get(skill)) for skill in {**before, **after}}
    return {skill: (old, new) for skill, (old, new) in pairs.items() if old != new}


def publish(actor: User, change: Change, *, is_automatic: bool) -> Deployment:
    release, kind = require_servable(change), Deployment.Kind.PUBLISH
    return _deploy(actor, change.environment, release, kind, change=change, is_automatic=is_automatic)


def serve_trial(trial: Trial) -> None:
    """Lays the trial's change over what is live, for the trial's audience."""
    environment, release = trial.change.environment, require_servable(trial.change)
    moves = moves_between(environment.live_versions(), release.versions)
    trial.base = environment.live
    trial.deployment = _append(
        trial.starter, environment, release, Deployment.Kind.TRIAL, moves, change=trial.change
    )
    trial.save()


def withdraw_trial(actor: User, trial: Trial, *, is_automatic: bool) -> None:
    """Serves the live release under a new number, so that no session sees its number fall."""
    environment = trial.change.environment
    assert environment.live and trial.deployment
    moves = {skill: (after, before) for skill, (before, after) in trial.deployment.moves.items()}
    facts = {"change": trial.change, "is_automatic": is_automatic}
    _point_at(_append(actor, environment, environment.live.release, Deployment.Kind.ABORT, moves, **facts))


def deploy_undo(
    actor: User, environment: Environment, release: Release, kind: Deployment.Kind, **more: Any
) -> Deployment:
    """Deploys an undo or a rollback. The changes that it undoes must no longer be marked as published."""
    require_still_published(environment, moves_between(environment.live_versions(), release.versions))
    return _deploy(actor, environment, release, kind, **more)


def require_servable(change: Change) -> Release:
    """Returns the release that the change may be served in.

    Raises unless it is approved, current and checked.
    """
    approvals.involve_guarded_teams(change)
    for condition in lifecycle.FIT_TO_SERVE:
        condition(change)
    passed = change.checks.filter(base_number=change.environment.live_number, status=Check.Status.PASSED)
    if check := passed.first():
        return check.release
    raise Conflict(_("Its checks against what is live now have not ended. Try again in a moment."))


def require_still_published(environment: Environment, moves: Moves) -> None:
    """Refuses to go back to a version unless a change that is still published has put it there."""
    arriving = Version.objects.filter(pk__in=[after for _before, after in moves.values() if after])
    standing = ChangeItem.objects.filter(
        change__environment=environment, change__state=Change.State.PUBLISHED, version__in=arriving
    )
    if undone := list(arriving.exclude(pk__in=standing.values("version")).defer("text")[:20]):
        raise needs_new_approval(undone)


def needs_new_approval(undone: Iterable[object]) -> Conflict:
    message = _("That release holds %(versions)s, which was undone and needs a new approval to return.")
    return Conflict(message % {"versions": ", ".join(map(str, undone))})


def _append(
    actor: User, environment: Environment, release: Release, kind: Deployment.Kind, moves: Moves, **more: Any
) -> Deployment:
    """Creates the next deployment. Trials take numbers too, so the last need not be the live one."""
    number = (environment.deployments.values_list("number", flat=True).first() or 0) + 1
    Generation.bump()
    return environment.deployments.create(
        number=number, release=release, kind=kind, moves=moves, actor=actor, **more
    )


def _point_at(deployment: Deployment) -> None:
    environment = deployment.environment
    if not Environment.objects.filter(pk=environment.pk, live=environment.live).update(live=deployment):
        raise Conflict(_("Something else was published at the same moment. Try again."))
    environment.live = deployment


def _deploy(
    actor: User, environment: Environment, release: Release, kind: Deployment.Kind, **more: Any
) -> Deployment:
    moves, earlier = moves_between(environment.live_versions(), release.versions), environment.live
    deployment = _append(actor, environment, release, kind, moves, **more)
    _point_at(deployment)
    # Their drafts and authors follow in this transaction, so no save or new quick fix may come between.
    lock_skills(moves)
    LiveSkill.objects.bulk_create(
        [
            LiveSkill(environment=environment, skill_id=skill, version_id=after, moved_in=deployment.number)
            for skill, (_before, after) in moves.items()
        ],
        update_conflicts=True,
        unique_fields=["environment", "skill"],
        update_fields=["version", "moved_in"],
    )
    arriving = [UUID(skill) for skill, (_before, after) in moves.items() if after]
    Skill.objects.filter(pk__in=arriving).exclude(removed_at=None).update(removed_at=None)
    if environment.slug == Environment.PRODUCTION:
        handed_over = Version.objects.filter(live_in__environment=environment, skill__in=arriving)
        for skill, team in handed_over.exclude(team=F("skill__team")).values_list("skill", "team"):
            Skill.objects.filter(pk=skill).update(team=team)
    if kind != Deployment.Kind.PUBLISH and earlier:
        live_index.assign_encoder(release, earlier.release.encoder)
    live_index.follow(environment, release)
    waiting = environment.changes.filter(state__in=Change.WAITING, items__skill__in=map(UUID, moves))
    for overtaken in waiting.distinct():
        settle(overtaken, actor)
    return deployment
