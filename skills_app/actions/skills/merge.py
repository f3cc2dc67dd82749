"""Mending a conflict: what went live meanwhile is merged into the draft."""

from collections.abc import Collection

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit
from skills_app.actions.errors import Conflict, EditConflict
from skills_app.models import Change, ChangeItem, Draft, User, Version
from skills_app.spec import documents, merge
from skills_app.spec import skill as spec

from . import drafts


def differences(item: ChangeItem, draft: Draft) -> list[merge.Difference]:
    return merge.differences(_base(item, draft), draft.document, _live_version(item).document)


def preview(item: ChangeItem, draft: Draft, choices: merge.Choices | None = None) -> merge.Merged:
    """Returns the draft with live's edits merged in, and the clashes that someone must settle."""
    return merge.merge_skills(_base(item, draft), draft.document, _live_version(item).document, choices)


@transaction.atomic
def merge_live(
    actor: User,
    item: ChangeItem,
    take_live: Collection[str] | None,
    revision: int | None,
    kind: str = Draft.Kind.MAIN,
    choices: merge.Choices | None = None,
) -> Draft:
    """Merges the live version into the draft.

    It takes the whole fields in `take_live`. With None, both sides merge, and `choices` settle clashes.
    """
    draft = drafts.draft_to_edit(actor, item.skill, revision, kind)
    live = _live_version(item)
    if take_live is None:
        if (both := preview(item, draft, choices)).clashes:
            raise EditConflict(both.clashes)
        document = documents.parse(both.value)
        take_live = [each.key for each in merge.differences(None, draft.document, document)]
    else:
        document = documents.parse(merge.merged(draft.document, live.document, take_live, _base(item, draft)))
    drafts.replace(actor, draft, document, drafts.unapproved_authors(live), base=live)
    audit.record(actor, "skill.merge", document.name, version=live.number, fields=sorted(take_live))
    return draft


def _base(item: ChangeItem, draft: Draft) -> spec.Skill | None:
    """Returns what the draft and live last had in common."""
    unmerged = draft.unmerged()
    if unmerged is None or unmerged.change.environment_id != item.change.environment_id:
        return item.documents[0]
    before, after = unmerged.documents
    return after if unmerged.change.last_step == Change.Step.END else before


def _live_version(item: ChangeItem) -> Version:
    if live := item.change.environment.live_version(item.skill):
        return live
    raise Conflict(_("The skill is no longer live there, so there is nothing to merge. Submit it again."))
