"""What stands between a change and live: the skills that others have moved since it was written."""

from collections.abc import Iterable
from dataclasses import replace

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from skills_app.actions.errors import Conflict
from skills_app.models import Change, ChangeItem, Deployment, Draft, Environment, Skill, Version
from skills_app.models.releases import VersionMap
from skills_app.spec.dependencies import NO_SUCH_TOOL
from skills_app.spec.problems import Problem

from . import findings
from .guard_check import Comparison


def moved_skills(change: Change) -> list[Skill]:
    """Returns the change's skills that moved in live after they were frozen, even there and back."""
    moved = Skill.objects.filter(
        pk__in=change.items.values("skill"),
        live_in__environment=change.environment_id,
        live_in__moved_in__gt=change.base_number,
    )
    if change.promoted_from is None:
        return list(moved)
    unseen = unseen_by_promotion(change.promoted_from, change.environment)
    return sorted({*moved, *unseen}, key=lambda skill: skill.name)


def unseen_by_promotion(source: Change, target: Environment) -> list[Skill]:
    """Returns the skills with work in `target` that the versions of `source` were written without."""
    items = {str(item.skill_id): item for item in source.listed_items()}
    numbers = dict(Version.objects.filter(skill__change_items__change=source).values_list("pk", "number"))
    unseen = set()
    if source.draft_kind == Draft.Kind.QUICK_FIX:
        # It was made from production's version, and lacks whatever the main draft has sent here since.
        for skill, live in target.live_versions().items():
            if (item := items.get(skill)) and numbers[live] > numbers.get(item.replaces_id or 0, 0):
                unseen.add(item.skill)
    since = target.deployments.filter(number__gt=source.frozen_over.get(str(target.pk), 0))
    of_live = since.exclude(kind__in=[Deployment.Kind.TRIAL, Deployment.Kind.ABORT])
    for kind, draft_kind, moves in of_live.values_list("kind", "change__draft_kind", "moves"):
        for skill in items.keys() & moves.keys():
            (before, after), own = moves[skill], items[skill].version_id
            if kind != Deployment.Kind.PUBLISH:
                is_known = before == own
            else:
                # A draft's later versions are written over its earlier ones.
                is_earlier = after and own and numbers[after] < numbers[own]
                is_known = after == own or (is_earlier and draft_kind == source.draft_kind)
            if not is_known:
                unseen.add(items[skill].skill)
    return sorted(unseen, key=lambda skill: skill.name)


def undoable(changes: QuerySet[Change]) -> QuerySet[Change]:
    """Returns the published changes whose skills no later change that is still live has moved."""
    later = ChangeItem.objects.filter(
        skill__change_items__change=OuterRef("pk"),
        change__gt=OuterRef("pk"),
        change__environment=OuterRef("environment"),
        change__state=Change.State.PUBLISHED,
    )
    return changes.filter(~Exists(later), state=Change.State.PUBLISHED)


def versions_without(change: Change) -> VersionMap:
    """Returns what would be live once the published change is undone. Raises if it cannot be."""
    later = ChangeItem.objects.filter(
        skill__in=change.items.values("skill"),
        change__gt=change,
        change__environment=change.environment_id,
        change__state=Change.State.PUBLISHED,
    )
    if moved := sorted(set(later.values_list("skill__name", flat=True))):
        raise Conflict(
            _("%(skills)s changed again after this was published. Undo that change first, or switch it off.")
            % {"skills": ", ".join(moved[:20])}
        )
    earlier = {str(skill): version for skill, version in change.items.values_list("skill", "replaces")}
    versions = {
        skill: version for skill, version in (change.environment.live_versions() | earlier).items() if version
    }
    _refuse(findings.in_release(versions))
    require_working_lookups(change.environment, versions)
    return versions


def require_working_lookups(environment: Environment, versions: VersionMap) -> None:
    """Refuses to return to versions in which a guard could no longer look up what it needs."""
    guards = Comparison.with_live(environment, versions)
    # A look-up that fails already is no reason to keep a change.
    known = [each.text() for each in Comparison(environment, guards.after, guards.before).failing_lookups()]
    _refuse(
        [*guards.fields_taken(), *(each for each in guards.failing_lookups() if each.text() not in known)]
    )


def _refuse(found: Iterable[Problem]) -> None:
    if problems := list(found):
        # The usual words for a missing tool advise an author, whose tool is not live yet.
        gone = gettext_noop("It needs the tool %(name)s, which would no longer be live.")
        worded = (replace(it, template=gone) if it.template == NO_SUCH_TOOL else it for it in problems[:5])
        lines = " ".join(replace(each, path=()).line(_) for each in worded)
        raise Conflict(
            _("Going back would break the following. Change that first. %(lines)s") % {"lines": lines}
        )
