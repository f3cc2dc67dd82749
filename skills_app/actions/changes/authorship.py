"""Who may not approve a skill: everyone whose work in it has not yet reached production with an approval."""

from django.db.models import F, OuterRef, Subquery

from skills_app.models import Change, ChangeItem, Contribution, Environment, User, Version

from . import approvals


def unapproved_authors(version: Version) -> list[User]:
    vouched_for = version.change_items.filter(
        change__was_approved=True,
        change__state=Change.State.PUBLISHED,
        change__environment__slug=Environment.PRODUCTION,
    )
    return [] if vouched_for.exists() else list(version.authors.all())


def clear_published(change: Change) -> None:
    """An approval can be taken back until the change is published, so only then does it clear the authors."""
    approved_for = set(approvals.counted(change).values_list("teams", flat=True))
    is_approved = all(team.pk in approved_for for team in change.teams.all())
    # An approval is bound to its environment, so one for staging vouches for nothing in production.
    if not (is_approved and change.environment.slug == Environment.PRODUCTION):
        return
    Change.objects.filter(pk=change.pk).update(was_approved=True)
    frozen_at = change.items.filter(skill=OuterRef("draft__skill")).values("draft_revision")
    Contribution.objects.filter(
        draft__skill__in=change.items.values("skill"),
        draft__kind=change.draft_kind,
        revision__lte=Subquery(frozen_at),
    ).delete()


def reinstate_undone(changes: list[Change]) -> None:
    """Bars the authors of what was undone from approving its return, in a draft or in a later version."""
    undone = ChangeItem.objects.filter(change__in=changes).exclude(version__authors=None)
    written = undone.values_list(
        "version__authors",
        "change__draft_kind",
        "draft_revision",
        "skill__drafts",
        "skill__drafts__kind",
        "skill__drafts__revision",
    )
    # Each draft counts its own revisions.
    Contribution.objects.bulk_create(
        [
            Contribution(
                draft_id=draft, user_id=user, revision=frozen_at if kind == frozen_kind else revision
            )
            for user, frozen_kind, frozen_at, draft, kind, revision in written
        ],
        ignore_conflicts=True,
    )
    later = undone.filter(skill__versions__number__gt=F("version__number"))
    Version.authors.through.objects.bulk_create(
        [
            Version.authors.through(version_id=version, user_id=user)
            for version, user in later.values_list("skill__versions", "version__authors")
        ],
        ignore_conflicts=True,
    )
