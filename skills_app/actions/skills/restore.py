from django.db import transaction

from skills_app.actions import audit
from skills_app.actions.changes.authorship import unapproved_authors
from skills_app.models import Draft, User, Version
from skills_app.spec.merge import Choices

from . import writing
from .save import follow_renamed_tools


@transaction.atomic
def restore_version(
    actor: User,
    version: Version,
    revision: int | None,
    choices: Choices | None = None,
    action: str = "skill.restore",
) -> Draft:
    """Copies a version into the draft. What was saved after `revision`, unseen by the actor, stays."""
    draft = writing.draft_to_edit(actor, version.skill, None)
    before, document = draft.document, writing.with_later_edits(draft, version.document, revision, choices)
    writing.replace(actor, draft, document, unapproved_authors(version), base=version)
    follow_renamed_tools(actor, draft, before)
    audit.record(actor, action, version.name, version=version.number)
    return draft
