"""Adding examples and regression cases to a draft. They merge into it as it is, so no save is stale."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict, invalid, merge_or_refuse
from skills_app.formats import updates
from skills_app.models import Draft, Skill, User
from skills_app.spec import documents
from skills_app.spec import skill as spec
from skills_app.spec.merge import Choices
from skills_app.spec.skill import Case, Expectation

from . import drafts
from .save import save_draft


@transaction.atomic
def edit_cases(
    actor: User,
    skill: Skill,
    add: Sequence[Case] = (),
    remove: Collection[str] = (),
    kind: str = Draft.Kind.MAIN,
) -> Draft:
    """Adds and removes a draft's test cases.

    A case that is already there takes the fields that are set, and keeps the others. `remove` holds keys.
    """
    draft = drafts.draft_to_edit(actor, skill, None, kind)
    known = draft.document.cases
    removed = set(remove) & {case.key for case in known}
    cases = [case for case in updates.with_cases(known, add) if case.key not in removed]
    return _save(actor, draft, cases=[case.model_dump() for case in cases])


@transaction.atomic
def keep_case(
    actor: User, skill: Skill, case: Case, expect: Expectation | None = None, kind: str = Draft.Kind.MAIN
) -> Draft:
    """Keeps a conversation as a test case, with the expectation that is given or else the usual one."""
    document = drafts.draft_to_edit(actor, skill, None, kind).document
    kept = Case(
        message=case.message, earlier=case.earlier, expect=expect or usual_expectation(document, case)
    )
    return edit_cases(actor, skill, [kept], kind=kind)


def usual_expectation(document: spec.Skill, case: Case) -> Expectation:
    """Returns what the skill's own copy of the case expects, or else that the skill takes the message."""
    known = (each.expect for each in document.cases if each.key == case.key)
    return next(known, "served" if case.earlier else "first")


@transaction.atomic
def change_case(
    actor: User,
    skill: Skill,
    key: str,
    shown: dict[str, Any],
    chosen: dict[str, Any],
    choices: Choices | None = None,
    kind: str = Draft.Kind.MAIN,
) -> Draft:
    """Sets the fields of a case in which `chosen` differs from what was `shown` to the actor."""
    draft = drafts.draft_to_edit(actor, skill, None, kind)
    if (case := next((each for each in draft.document.cases if each.key == key), None)) is None:
        raise Conflict(_("Someone has removed or reworded this test case since you opened the page."))
    stored = case.model_dump(include=set(chosen))
    merged = merge_or_refuse(stored | shown, chosen, stored, choices)
    changed = Case.model_validate(case.model_dump() | merged)
    if changed.key != key and any(each.key == changed.key for each in draft.document.cases):
        raise invalid("message", _("Another test case of this skill has the same words."))
    cases = [changed if each.key == key else each for each in draft.document.cases]
    return _save(actor, draft, cases=[each.model_dump() for each in cases])


@transaction.atomic
def add_examples(actor: User, skill: Skill, examples: Sequence[str], *, model_written: bool = False) -> Draft:
    draft = drafts.draft_to_edit(actor, skill, None)
    document = draft.document
    new = [each for each in dict.fromkeys(examples) if each not in document.examples]
    marked = [each for each in document.model_written if each in document.examples]
    if model_written:
        marked += new
    return _save(actor, draft, examples=document.examples + new, model_written=marked)


@transaction.atomic
def teach(actor: User, skill: Skill, message: str) -> Draft:
    """Adds a misrouted message as an example, which draws it to this skill, and as a case, which keeps it."""
    add_examples(actor, skill, [message])
    return edit_cases(actor, skill, [Case(message=message, expect="first")])


def _save(actor: User, draft: Draft, **fields: Any) -> Draft:
    document = documents.parse({**draft.document.model_dump(), **fields})
    return save_draft(actor, draft.skill, document, draft.revision, while_typing=True, kind=draft.kind)
