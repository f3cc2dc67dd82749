"""Creating, saving, renaming and duplicating a skill's draft."""

import re
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, StaleDraft
from skills_app.actions.locking import locked
from skills_app.models import AuditEntry, Draft, Role, Skill, Team, ToolName, User
from skills_app.spec import documents, merge, names
from skills_app.spec import skill as spec
from skills_app.spec.tool_references import with_references_renamed, with_tools_renamed

from . import drafts, toolbox

# The form saves as one types, and a row for each keystroke would bury the log.
_ONE_SITTING = timedelta(minutes=10)


@transaction.atomic
def create_skill(actor: User, document: spec.Skill) -> Draft:
    policy.require_person(actor)
    draft = drafts.create(actor, document)
    audit.record(actor, "skill.create", document.name, team=document.team)
    return draft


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
    draft = drafts.draft_to_edit(actor, skill, None, kind)
    if draft.skill.removed_at:
        raise Conflict(_("%(skill)s was removed. Bring it back before you edit it.") % {"skill": draft.skill})
    before, document = draft.document, drafts.with_later_edits(draft, document, base or revision, choices)
    if not drafts.replace(actor, draft, document):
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
    """Renames this skill and its tools in the other drafts that name them, where the actor may edit those."""
    old, new = before.name, draft.document.name
    for other in toolbox.needing(old) if old != new else ():
        if policy.has_role(actor, Role.EDITOR, other.skill.team):
            needs = list(dict.fromkeys(new if name == old else name for name in other.document.needs))
            document = other.document.model_copy(update={"needs": needs})
            save_draft(actor, other.skill, document, None, while_typing=True, base=other.document)
    new_names = merge.renamed_tools(before, draft.document)
    for caller in toolbox.callers(draft.skill, new_names):
        if policy.has_role(actor, Role.EDITOR, caller.skill.team):
            document = documents.parse(with_references_renamed(caller.document.model_dump(), new_names))
            save_draft(actor, caller.skill, document, None, while_typing=True, base=caller.document)


@transaction.atomic
def rename_skill(actor: User, skill: Skill, name: str, revision: int | None = None) -> Draft:
    draft = drafts.draft_to_edit(actor, skill, None)
    if (seen := draft.document_at(revision or draft.revision)) is None:
        raise StaleDraft
    return save_draft(actor, skill, documents.renamed(seen, name), None, base=seen)


@transaction.atomic
def duplicate_skill(actor: User, skill: Skill, *, name: str, title: str, team: Team) -> Draft:
    policy.require_role(actor, Role.VIEWER, skill.team)
    source = locked(skill).main_draft()
    original = source.document
    taken, new_names = set(ToolName.objects.values_list("name", flat=True)), dict[str, str]()
    for tool in sorted(original.tools, key=lambda each: each.name != original.name):
        follows_skill = tool.name == original.name and re.fullmatch(names.SKILL_NAME, name)
        new_names[tool.name] = names.unused(name if follows_skill else tool.name, taken)
        taken.add(new_names[tool.name])
    copy = {**with_tools_renamed(original.model_dump(), new_names), "name": name}
    authors = [each.user for each in source.contributions.select_related("user")]
    draft = drafts.create(actor, documents.parse({**copy, "title": title, "team": team.slug}), authors)
    audit.record(actor, "skill.duplicate", name, source=skill.name)
    return draft
