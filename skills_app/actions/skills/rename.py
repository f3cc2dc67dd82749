from django.db import transaction

from skills_app.actions.errors import StaleDraft
from skills_app.models import Draft, Skill, User
from skills_app.spec import documents

from . import writing
from .save import save_draft


@transaction.atomic
def rename_skill(actor: User, skill: Skill, name: str, revision: int | None = None) -> Draft:
    draft = writing.draft_to_edit(actor, skill, None)
    if (seen := draft.document_at(revision or draft.revision)) is None:
        raise StaleDraft
    return save_draft(actor, skill, documents.renamed(seen, name), None, base=seen)
