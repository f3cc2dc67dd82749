from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict
from skills_app.models import AuditEntry, Draft, Role, Skill, User
from skills_app.spec import documents, merge
from skills_app.spec import skill as spec
from skills_app.spec.tool_references import with_references_renamed

from . import toolbox, writing

# The form saves as one types, and a row for each keystroke would bury the log.
_ONE_SITTING = timedelta(minutes=10)


@transaction.atomic
def save_draft(
    actor: User,
    skill: Skill,
    document: spec.Skill,
    revision: int | None,
    *,
    while_typing: bool = False,
    kind: str = Draft.Kind.MAIN,
    base: spec.Skill | None = None,
    choices: merge.Choices | None = None,
) -> Draft:
    """Saves the edits that the document makes to `base`, or else to that revision. Later edits stay."""
    draft = writing.draft_to_edit(actor, skill, None, kind)
    if draft.skill.removed_at:
        raise Conflict(_("%(skill)s was removed. Bring it back before you edit it.") % {"skill": draft.skill})
    before, document = draft.document, writing.with_later_edits(draft, document, base or revision, choices)
    if not writing.replace(actor, draft, document):
        return draft
    if kind == Draft.Kind.MAIN:
        follow_renamed_tools(actor, draft, before)
    identity = before.model_dump(include={"name", "team"})
    moved = {f"old_{field}": old for field, old in identity.items() if old != getattr(document, field)}
    recent = AuditEntry.objects.filter(
        actor=actor, action="skill.save", subject=document.name, created_at__gt=timezone.now() - _ONE_SITTING
    )
    if moved or not (while_typing and recent.exists()):
        audit.record(actor, "skill.save", document.name, revision=draft.revision, **moved)
    return draft


def follow_renamed_tools(actor: User, draft: Draft, before: spec.Skill) -> None:
    """Has the other drafts that the actor may edit call this one's tools by their new names."""
    names = merge.renamed_tools(before, draft.document)
    for caller in toolbox.callers(draft.skill, names):
        if policy.has_role(actor, Role.EDITOR, caller.skill.team):
            document = documents.parse(with_references_renamed(caller.document.model_dump(), names))
            save_draft(actor, caller.skill, document, None, while_typing=True, base=caller.document)
