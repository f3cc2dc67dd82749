"""Updates drafts when a change is published, ends, or is submitted again."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict
from skills_app.actions.locking import locked
from skills_app.actions.skills import drafts, quick_fix
from skills_app.models import Change, ChangeItem, Draft, Environment, User
from skills_app.spec import documents, merge
from skills_app.spec.problems import InputError

from .notify import announce_overtaken_draft


def update_other_drafts(change: Change) -> None:
    """Updates the other draft of each skill after a publish, or marks it until someone merges."""
    if change.environment.slug != Environment.PRODUCTION:
        return
    items = change.items.exclude(version=None).select_related("skill", "version")
    if change.draft_kind == Draft.Kind.MAIN:
        items = items.filter(skill__drafts__kind=Draft.Kind.QUICK_FIX)
    for item in items.order_by("skill__name"):
        for draft in locked(item.skill).drafts.all():
            _update_draft(draft, item, change)


def _update_draft(draft: Draft, item: ChangeItem, change: Change) -> None:
    assert item.version
    is_source, is_same = draft.kind == change.draft_kind, draft.content_hash == item.version.content_hash
    is_untouched = not is_source and item.replaces and draft.content_hash == item.replaces.content_hash
    if draft.kind == Draft.Kind.QUICK_FIX and (is_same or is_untouched):
        draft.delete()
    elif not (is_source or is_same or (is_untouched and _try_fast_forward(draft, item))):
        # The earliest that is still unmerged has the version that both sides started from.
        draft.overtaken_by = draft.unmerged() or item
        draft.save(update_fields=["overtaken_by"])
        announce_overtaken_draft(draft, change)


def _try_fast_forward(draft: Draft, item: ChangeItem) -> bool:
    assert item.version
    try:
        drafts.fast_forward(draft, item.version, drafts.unapproved_authors(item.version))
    except InputError:
        # Another skill's draft has taken the name of one of its tools.
        return False
    return True


def remove_ended_edits(change: Change) -> None:
    """Takes an ended change's edits out of the drafts, so that they do not return with the next edit.

    Its version stays in the history.
    """
    if change.environment.slug != Environment.PRODUCTION:
        return
    updates = change.items.exclude(version=None).exclude(replaces=None)
    for item in updates.select_related("skill", "version", "replaces").order_by("skill__name"):
        for draft in locked(item.skill).drafts.all():
            if draft.overtaken_by_id == item.pk:
                # The draft never took the change in.
                Draft.objects.filter(pk=draft.pk).update(overtaken_by=None)
            elif not (_try_remove_edits(draft, item) or draft.unmerged()):
                Draft.objects.filter(pk=draft.pk).update(overtaken_by=item)
                announce_overtaken_draft(draft, change)


def _try_remove_edits(draft: Draft, item: ChangeItem) -> bool:
    """Takes the item's edits out of the draft.

    Returns False if someone has since edited the same fields, and so must choose.
    """
    assert item.version and item.replaces
    sides = item.version.document, draft.document, item.replaces.document
    merged = merge.merge_skills(*sides)
    if merged.clashes:
        return False
    try:
        document = documents.parse(merged.value)
        if documents.content_hash(document) != draft.content_hash:
            drafts.overwrite(draft, document, draft.saved_by)
    except InputError:
        return False
    if draft.content_hash == item.replaces.content_hash:
        # Nobody's work is left in it.
        draft.contributions.exclude(user__in=drafts.unapproved_authors(item.replaces)).delete()
    return True


def ended_changes_left_in(drafts: QuerySet[Draft]) -> dict[Any, Change]:
    """Finds, by skill id, the closed changes with an end time whose edits are still in these drafts."""
    items = ChangeItem.objects.filter(change__environment__slug=Environment.PRODUCTION)
    later = items.filter(skill=OuterRef("skill"), change__draft_kind=OuterRef("change__draft_kind"))
    closed = (
        items.filter(skill__in=drafts.values("skill"), change__ends_at__isnull=False)
        .exclude(change__state__in=[*Change.UNDER_WAY, Change.State.PUBLISHED])
        .exclude(Exists(later.filter(pk__gt=OuterRef("pk"))))
    )
    found = {}
    for item in closed.select_related("change", "version", "replaces"):
        before, after = item.documents
        if (
            before
            and after
            and (draft := drafts.filter(skill=item.skill_id, kind=item.change.draft_kind).first())
        ):
            without = merge.merge_skills(after, draft.document, before)
            if without.value != merge.merge_skills(after, draft.document, after).value:
                found[item.skill_id] = item.change
    return found


def restore_edits(actor: User, item: ChangeItem) -> None:
    """Puts the item's edits into its draft, if it ended or was a quick fix that is gone."""
    assert item.version
    change, kind = item.change, item.change.draft_kind
    is_gone = not item.skill.drafts.filter(kind=kind).exists()
    if not (item.replaces and (is_gone or change.last_step == Change.Step.END)):
        return
    draft = (
        quick_fix.start(actor, item.skill) if is_gone else drafts.draft_to_edit(actor, item.skill, None, kind)
    )
    sides = item.replaces.document, item.version.document, draft.document
    merged = merge.merge_skills(*sides)
    if merged.clashes:
        message = _("%(skill)s has since been edited in the same fields. Make the edit again by hand.")
        raise Conflict(message % {"skill": item.skill})
    drafts.replace(actor, draft, documents.parse(merged.value), drafts.unapproved_authors(item.version))
