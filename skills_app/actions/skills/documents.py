"""Adding, replacing and removing a draft's documents, and keeping a passage as a test case."""

from dataclasses import replace

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from skills_app.actions import document_search
from skills_app.actions.errors import StaleDraft, invalid
from skills_app.models import Draft, Skill, User
from skills_app.routing import passages
from skills_app.spec import documents, merge
from skills_app.spec.problems import TooLarge
from skills_app.spec.skill import Case, Expectation, ExpectedPassage

from . import cases, drafts
from .save import save_draft


@transaction.atomic
def set_reference(
    actor: User,
    skill: Skill,
    name: str,
    text: str | None,
    revision: int | None,
    kind: str = Draft.Kind.MAIN,
    choices: merge.Choices | None = None,
) -> Draft:
    """Stores the text under this name, or with None removes it. What changed since `revision` is merged."""
    draft = drafts.draft_to_edit(actor, skill, None, kind)
    if (seen := draft.document_at(revision or draft.revision)) is None:
        raise StaleDraft
    if text is not None and not 0 < len(name) <= 255:
        raise invalid("name", _("Give the document a name of at most 255 characters."))
    # To Windows and macOS, "FAQ.docx" and "faq.docx" are one file.
    if name not in seen.references:
        name = next((each for each in seen.references if each.casefold() == name.casefold()), name)
    files = {file: each for file, each in (seen.references | {name: text}).items() if each is not None}
    try:
        document = documents.parse({**seen.model_dump(), "references": files})
    except TooLarge as error:
        template = gettext_noop(
            "A skill can hold at most 1 MB of text. Split the document over several skills."
        )
        raise TooLarge(replace(error.problems[0], template=template)) from None
    draft = save_draft(actor, skill, document, None, kind=kind, base=seen, choices=choices)
    document_search.request_vectors(draft.document)
    return draft


@transaction.atomic
def expect_passage(
    actor: User, skill: Skill, question: str, passage: passages.Passage, kind: str = Draft.Kind.MAIN
) -> Draft:
    """Adds a case that names the passage by as little as tells it apart, so that it outlasts most edits."""
    document = drafts.draft_to_edit(actor, skill, None, kind).document
    own = {
        "heading": passage.own_heading,
        "text": passages.opening(passage.text),
        "file": passage.file[-255:],
    }
    known = passages.of_files(document.references)
    for fields in (["heading"], ["heading", "text"], ["heading", "text", "file"]):
        expected = ExpectedPassage(**{name: own[name] for name in fields})
        if expected != ExpectedPassage() and sum(each.fits(expected) for each in known) <= 1:
            break
    expect: Expectation = next((each.expect for each in document.cases if each.key == question), "served")
    return cases.edit_cases(
        actor, skill, [Case(message=question, expect=expect, passage=expected)], kind=kind
    )
