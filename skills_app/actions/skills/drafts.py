"""The one way that a document gets into a draft. Callers hold the transaction and write the audit row."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from skills_app.actions import policy
from skills_app.actions.errors import StaleDraft
from skills_app.actions.locking import locked
from skills_app.models import (
    Change,
    Contribution,
    Draft,
    DraftRevision,
    Environment,
    Role,
    Skill,
    Team,
    ToolName,
    User,
    Version,
)
from skills_app.spec import documents, merge
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError, Problem, _, problem


def unapproved_authors(version: Version) -> list[User]:
    vouched_for = version.change_items.filter(
        change__was_approved=True,
        change__state=Change.State.PUBLISHED,
        change__environment__slug=Environment.PRODUCTION,
    )
    return [] if vouched_for.exists() else list(version.authors.all())


def fold(text: str) -> str:
    """Returns text as the catalog's search compares it."""
    return unicodedata.normalize("NFKC", text).casefold()


def draft_to_edit(actor: User, skill: Skill, revision: int | None, kind: str = Draft.Kind.MAIN) -> Draft:
    """Checks the actor's role and returns the locked draft.

    `revision` is the one that the actor last saw, or None to take any.
    """
    policy.require_person(actor)
    skill = locked(skill)
    policy.require_role(actor, Role.EDITOR, skill.team)
    draft = skill.draft(kind)
    if revision not in (None, draft.revision):
        raise StaleDraft
    return draft


def with_later_edits(
    draft: Draft, document: spec.Skill, base: spec.Skill | int | None, choices: merge.Choices | None = None
) -> spec.Skill:
    """Returns the document, merged with whatever was saved to the draft since `base`.

    `base` is what the document was made from: a document, a revision, or None for the draft as it is.
    """
    if base in (None, draft.revision) or documents.content_hash(document) == draft.content_hash:
        return document
    if (base := draft.document_at(base) if isinstance(base, int) else base) is None:
        raise StaleDraft
    if documents.content_hash(base) == draft.content_hash:
        return document
    merged = merge.merge_skills(base, document, draft.document, choices)
    if merged.clashes:
        raise StaleDraft(merged.clashes)
    return documents.parse(merged.value)


def create(actor: User, document: spec.Skill, co_authors: Iterable[User] = ()) -> Draft:
    draft = Draft(skill=Skill(), revision=0)
    _store(actor, draft, document, co_authors)
    return draft


def replace(
    actor: User,
    draft: Draft,
    document: spec.Skill,
    co_authors: Iterable[User] = (),
    base: Version | None = None,
) -> bool:
    """Stores the document, and returns whether it differed.

    Saving the same one makes no revision and no author.
    """
    if base:
        draft.base = base
        if draft.overtaken_by and base.live_in.filter(environment__slug=Environment.PRODUCTION).exists():
            draft.overtaken_by = None
        draft.save(update_fields=["base", "overtaken_by"])
    if documents.content_hash(document) == draft.content_hash:
        return False
    _store(actor, draft, document, co_authors)
    return True


def fast_forward(draft: Draft, version: Version, authors: Iterable[User]) -> None:
    """Sets a main draft with no edits of its own to the version.

    Only those who wrote the version become its authors.
    """
    draft.base, draft.overtaken_by = version, None
    overwrite(draft, version.document, version.created_by, authors)


def overwrite(draft: Draft, document: spec.Skill, saver: User, authors: Iterable[User] = ()) -> None:
    """Writes what follows from a release. Nobody typed it, so it needs no role and adds only `authors`."""
    if draft.kind == Draft.Kind.MAIN:
        with _unique_names(document, draft.skill):
            _update_skill_row(draft.skill, Team.objects.get(slug=document.team), document)
    _write(draft, document, saver, authors)


def name_problems(document: spec.Skill, skill: Skill) -> Iterator[Problem]:
    if other := Skill.objects.filter(name=document.name).exclude(pk=skill.pk).first():
        template = (
            _("A removed skill is named %(name)s. Bring it back, or choose another name.")
            if other.removed_at
            else _("Another skill is already named %(name)s.")
        )
        yield problem(template, "name", name=document.name)
    positions = {tool.name: index for index, tool in enumerate(document.tools)}
    for name, owner in (
        ToolName.objects.filter(name__in=positions).exclude(skill=skill.pk).values_list("name", "skill__name")
    ):
        template = _("The skill %(skill)s already has a tool named %(name)s.")
        yield problem(template, "tools", positions[name], "name", name=name, skill=owner)


def _store(actor: User, draft: Draft, document: spec.Skill, co_authors: Iterable[User]) -> None:
    skill, team = draft.skill, Team.objects.filter(slug=document.team).first()
    if team is None:
        raise InputError(problem(_("There is no team %(team)s."), "team", team=repr(document.team[:64])))
    policy.require_role(actor, Role.EDITOR, team)
    if draft.kind == Draft.Kind.MAIN:
        with _unique_names(document, skill):
            _update_skill_row(skill, team, document)
    else:
        _require_same_identity(draft, document)
    _write(draft, document, actor, {actor, *co_authors})


def _require_same_identity(fix: Draft, document: spec.Skill) -> None:
    """Refuses a quick fix that changes the name or team, or takes another skill's tool name.

    The main draft holds the skill's names, so a quick fix reserves none.
    """
    assert fix.base
    for field in ("name", "team"):
        if getattr(document, field) != getattr(fix.base.document, field):
            raise InputError(problem(_("A quick fix cannot change this. Change it in the draft."), field))
    if taken := [each for each in name_problems(document, fix.skill) if each.path != ("name",)]:
        raise InputError(*taken)


def _write(draft: Draft, document: spec.Skill, saver: User, authors: Iterable[User]) -> None:
    if draft.pk:
        _store_revision(draft, saver)
    draft.text, draft.content_hash = documents.to_text(document), documents.content_hash(document)
    draft.revision += 1
    draft.saved_by, draft.saved_at = saver, timezone.now()
    draft.save()
    Contribution.objects.bulk_create(
        [Contribution(draft=draft, user=user, revision=draft.revision) for user in authors],
        update_conflicts=True,
        unique_fields=["draft", "user"],
        update_fields=["revision"],
    )


def _store_revision(draft: Draft, saver: User) -> None:
    was_brief = draft.saved_by_id == saver.pk and timezone.now() - draft.saved_at < timedelta(minutes=1)
    draft.earlier_revisions.create(
        revision=draft.revision, text=draft.text, content_hash=draft.content_hash, was_brief=was_brief
    )
    alike = draft.earlier_revisions.filter(was_brief=was_brief)
    alike.filter(pk__in=alike.order_by("-revision").values("pk")[DraftRevision.KEPT :]).delete()


@contextmanager
def _unique_names(document: spec.Skill, skill: Skill) -> Iterator[None]:
    """Reports a taken name as an input error.

    The constraints decide, so that two saves at once cannot both take one.
    """
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        if found := list(name_problems(document, skill)):
            raise InputError(*found) from None
        raise


def _update_skill_row(skill: Skill, team: Team, document: spec.Skill) -> None:
    tool_names = [tool.name for tool in document.tools]
    searched = [document.name, document.title, document.description, *document.keywords, *document.tags]
    skill.name, skill.title = document.name, document.title
    # What is live in production changes hands only when both teams' approval is published.
    if not skill.versions.filter(live_in__environment__slug=Environment.PRODUCTION).exists():
        skill.team = team
    skill.summary = document.description[:200]
    skill.tag_lines = "".join(f"\n{tag}\n" for tag in document.tags)
    skill.search_text = fold("\n".join([*searched, *document.examples, *tool_names]))
    skill.removed_at = None
    skill.save()
    skill.tool_names.all().delete()
    ToolName.objects.bulk_create(ToolName(name=name, skill=skill) for name in tool_names)
