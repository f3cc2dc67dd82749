from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from skills_app.actions import handlers, policy
from skills_app.actions.errors import invalid
from skills_app.actions.locking import locked
from skills_app.actions.skills import undone_text
from skills_app.models import (
    Change,
    ChangeItem,
    Contribution,
    Draft,
    Environment,
    Role,
    Skill,
    Team,
    User,
    Version,
)
from skills_app.spec import completeness
from skills_app.spec.problems import InputError, Problem, problem

from . import findings, schedule
from .opening import open_change

_UNMERGED = gettext_noop(
    "What is live of this skill changed meanwhile. Merge it first, or that would be undone."
)


@transaction.atomic
def submit(
    actor: User,
    environment: Environment,
    skills: Sequence[Skill] = (),
    removals: Sequence[Skill] = (),
    *,
    title: str = "",
    note: str = "",
    publish_at: datetime | None = None,
    ends_at: datetime | None = None,
    kind: str = Draft.Kind.MAIN,
    again: Change | None = None,
) -> Change:
    """Freezes the drafts of `skills` as versions, and aims them and the removals at the environment.

    `again` is an earlier change that this repeats. It brings back drafts that no longer hold its text.
    """
    policy.require_person(actor)
    if not (skills or removals):
        raise invalid("skills", _("Choose at least one skill."))
    if set(skills) & set(removals):
        raise invalid("skills", _("A change cannot both update and remove a skill."))
    schedule.require_possible(publish_at, ends_at)
    environment = locked(environment)
    held = [locked(skill) for skill in sorted({*skills, *removals}, key=lambda each: each.name)]
    policy.require_role(actor, Role.EDITOR, *(skill.team for skill in held))

    if again:
        policy.require_role_in_change(actor, Role.EDITOR, again)
        kind = again.draft_kind
        for item in again.items.filter(skill__in=skills).exclude(version=None):
            undone_text.bring_back(actor, item)
    if kind == Draft.Kind.QUICK_FIX:
        _require_quick_fixes(held, environment, removals)
    drafts = [skill.draft(kind) for skill in held if skill not in removals]
    policy.require_role(
        actor, Role.EDITOR, *Team.objects.filter(slug__in={draft.document.team for draft in drafts})
    )
    if problems := blockers(drafts):
        raise InputError(*problems)
    if environment.slug == Environment.PRODUCTION:
        # These marks have lapsed, and must not return with a skill that goes live again.
        marked = [draft.pk for draft in drafts if draft.overtaken_by_id]
        Draft.objects.filter(pk__in=marked).update(overtaken_by=None)
    live_hashes = set(environment.live_skills.values_list("skill", "version__content_hash"))
    drafts = [draft for draft in drafts if (draft.skill_id, draft.content_hash) not in live_hashes]
    items = [
        ChangeItem(skill=draft.skill, version=_freeze(actor, draft), draft_revision=draft.revision)
        for draft in drafts
    ]
    items += [ChangeItem(skill=skill) for skill in held if skill in removals]
    authors = Contribution.objects.filter(draft__in=drafts).values_list("user", flat=True)
    change = Change(environment=environment, title=title, note=note, submitter=actor, draft_kind=kind)
    change.publish_at, change.publisher, change.ends_at = publish_at, actor if publish_at else None, ends_at
    # Read after the skills are locked, so a publish that is missed here has not marked their drafts yet.
    live_numbers = Environment.objects.exclude(live=None).values_list("pk", "live__number")
    change.frozen_over = {str(pk): number for pk, number in live_numbers}
    return open_change(change, items, authors)


def blockers(drafts: Iterable[Draft]) -> list[Problem]:
    connections = findings.Connections()
    return [
        each.about(document.name)
        for draft in drafts
        for document in [draft.document]
        for each in (
            *([problem(_UNMERGED)] if draft.unmerged() else []),
            *completeness.blockers(document),
            *connections.problems(document),
            *handlers.problems(document),
        )
    ]


def _require_quick_fixes(skills: list[Skill], environment: Environment, removals: Sequence[Skill]) -> None:
    if removals or environment.slug != Environment.PRODUCTION:
        raise invalid("environment", _("A quick fix goes straight to production, and removes nothing."))
    if names := [each.name for each in skills if not each.drafts.filter(kind=Draft.Kind.QUICK_FIX).exists()]:
        raise invalid("skills", _("%(skills)s has no quick fix.") % {"skills": ", ".join(names[:20])})


def _freeze(actor: User, draft: Draft) -> Version:
    newest = draft.skill.versions.first()
    if newest and newest.content_hash == draft.content_hash:
        return newest
    document = draft.document
    draft.base = Version.objects.create(
        skill=draft.skill,
        number=newest.number + 1 if newest else 1,
        text=draft.text,
        content_hash=draft.content_hash,
        name=document.name,
        tool_names=[tool.name for tool in document.tools],
        team=Team.objects.get(slug=document.team),
        created_by=actor,
    )
    draft.base.authors.set(draft.contributions.values_list("user", flat=True))
    draft.save(update_fields=["base"])
    return draft.base
