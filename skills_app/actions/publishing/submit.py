"""Making a change: by submitting drafts, or by promoting what another environment has."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from skills_app.actions import audit, handlers, policy
from skills_app.actions.errors import Conflict, invalid, validate
from skills_app.actions.locking import lock_skills, locked
from skills_app.actions.skills import toolbox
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
from skills_app.models.notices import Event
from skills_app.spec import completeness, risk
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError, Problem, problem

from . import approvals, checks, conflicts, lifecycle, publish
from .drafts import restore_edits
from .lifecycle import State, Step
from .notify import announce
from .review import add_comment
from .settle import settle

_UNMERGED = gettext_noop(
    "What is live of this skill changed meanwhile. Merge it first, or that would be undone."
)


def open_change(change: Change, items: list[ChangeItem], author_ids: Iterable[int]) -> Change:
    """Saves `change`, whose environment the caller has locked, with those of the items that alter it.

    If the very same change is under way, that one is returned instead. Those that it corrects are closed.
    """
    environment = change.environment
    live_there = Version.objects.filter(live_in__environment=environment)
    live = {each.skill_id: each for each in live_there.filter(skill__in=[item.skill_id for item in items])}
    for item in items:
        item.replaces = live.get(item.skill_id)
    items = [item for item in items if _content_hash(item.version) != _content_hash(item.replaces)]
    if not items:
        raise Conflict(
            _("Nothing would change: %(environment)s already has this.") % {"environment": environment}
        )

    skill_ids = [item.skill_id for item in items]
    under_way = environment.changes.filter(state__in=Change.UNDER_WAY, items__skill=skill_ids[0])
    if same := next((each for each in under_way if _is_same(each, change, items)), None):
        return _submit_once_more(same, change)
    earlier = list(replaceable(environment, change.draft_kind, skill_ids))

    change.base_number = environment.live_number
    change.title = change.title or _title(items)
    change.lowered_tools = risk.lowered_tools(*zip(*(item.documents for item in items), strict=True))
    validate(change)
    change.save()
    for item in items:
        item.change = change
    ChangeItem.objects.bulk_create(items)
    change.teams.set({each.team_id for item in items for each in (item.version, item.replaces) if each})
    of_versions = Version.authors.through.objects.filter(version__change_items__change=change)
    change.authors.set({*author_ids, *of_versions.values_list("user", flat=True)})
    approvals.involve_guarded_teams(change)

    checks.check_against_live(change)
    settle(change)
    skills = [str(item.version or f"-{item.skill.name}") for item in items]
    audit.record(change.submitter, "change.submit", change, environment=environment.slug, skills=skills)
    for each in earlier:
        _supersede(locked(each), change, items)
    event = Event.REVIEW_REQUESTED if change.state == State.OPEN else Event.SUBMITTED
    announce(event, change, change.submitter, change.note)
    return change


def replaceable(environment: Environment, kind: str, skills: Collection[Any]) -> QuerySet[Change]:
    """Returns the unfinished changes from the same drafts that hold none but these skills."""
    states = lifecycle.TRANSITIONS[Step.SUPERSEDE].sources
    unfinished = environment.changes.filter(state__in=states, draft_kind=kind)
    others = ChangeItem.objects.filter(change__in=unfinished).exclude(skill__in=skills)
    return unfinished.exclude(pk__in=others.values("change"))


def _is_same(earlier: Change, change: Change, items: list[ChangeItem]) -> bool:
    return (
        earlier.ends_at == change.ends_at
        and change.publish_at in (None, earlier.publish_at)
        and set(earlier.items.values_list("skill", "version")) == {(i.skill_id, i.version_id) for i in items}
        and not conflicts.moved_skills(earlier)
    )


def _submit_once_more(same: Change, repeat: Change) -> Change:
    """Adds what a repeat brings: its note, its submitter's right to publish, and a new try at the checks."""
    actor, environment, same = repeat.submitter, repeat.environment, locked(same)
    same.environment = environment
    if not policy.is_party(actor, same):
        same.authors.add(actor)
        settle(same)
    if repeat.note.strip() and repeat.note != same.note:
        add_comment(actor, same, repeat.note)
    if lifecycle.status_of(same) == lifecycle.Status.BLOCKED:
        checks.check_afresh(same)
    return same


def _supersede(earlier: Change, change: Change, items: list[ChangeItem]) -> None:
    # Promoting an older version is no correction of a newer one.
    numbers = {item.skill_id: item.version.number for item in items if item.version}
    waiting = earlier.items.exclude(version=None).values_list("skill", "version__number")
    if any(number > numbers.get(skill, number) for skill, number in waiting):
        return
    Change.objects.filter(pk=earlier.pk).update(superseded_by=change)
    lifecycle.move(earlier, Step.SUPERSEDE)
    audit.record(change.submitter, "change.supersede", earlier, by=change.pk)
    announce(Event.SUPERSEDED, earlier, change.submitter, str(change))


def _title(items: list[ChangeItem]) -> str:
    """Returns a default title, which is the same in every language, since it is stored."""
    named = ", ".join(str(item.skill) for item in items[:3])[:190]
    return f"{named} (+{len(items) - 3})" if len(items) > 3 else named


def _content_hash(version: Version | None) -> str | None:
    return version.content_hash if version else None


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
    publish.require_valid_times(publish_at, ends_at)
    # Setting a time is publishing.
    policy.require_access(actor, policy.Access.ALL if publish_at else policy.Access.SUBMIT)
    # Parsed and checked before anything is locked. A draft that is saved meanwhile is checked again.
    early = policy.skills(actor, Role.EDITOR).filter(pk__in=[skill.pk for skill in skills])
    complete = {
        draft.text: draft.document
        for draft in Draft.objects.filter(skill__in=early, kind=kind)
        if not any(completeness.blockers(draft.document))
    }
    with transaction.atomic():
        environment = locked(environment)
        leaving = {skill.pk for skill in removals}
        lock_skills(ids := [str(skill.pk) for skill in {*skills, *removals}])
        held = sorted(Skill.objects.filter(pk__in=ids).defer("search_text"), key=lambda each: each.name)
        if len(held) < len(ids):
            raise Skill.DoesNotExist
        policy.require_role(
            actor, Role.EDITOR, *Team.objects.filter(pk__in={skill.team_id for skill in held})
        )

        if again:
            policy.require_role_in_change(actor, Role.EDITOR, again)
            kind = again.draft_kind
            for item in again.items.filter(skill__in=skills).exclude(version=None):
                restore_edits(actor, item)
        if kind == Draft.Kind.QUICK_FIX:
            _require_quick_fixes(held, environment, removals)
        drafts = _drafts([skill for skill in held if skill.pk not in leaving], kind, complete)
        teams = Team.objects.in_bulk({draft.document.team for draft in drafts}, field_name="slug")
        policy.require_role(actor, Role.EDITOR, *teams.values())
        if problems := draft_blockers(drafts, complete):
            raise InputError(*problems)
        if environment.slug == Environment.PRODUCTION:
            # These marks have lapsed, and must not return with a skill that goes live again.
            marked = [draft.pk for draft in drafts if draft.overtaken_by_id]
            Draft.objects.filter(pk__in=marked).update(overtaken_by=None)
        live_hashes = set(environment.live_skills.values_list("skill", "version__content_hash"))
        drafts = [draft for draft in drafts if (draft.skill_id, draft.content_hash) not in live_hashes]
        items = [
            ChangeItem(skill=draft.skill, version=version, draft_revision=draft.revision)
            for draft, version in zip(drafts, _freeze(actor, drafts, teams), strict=True)
        ]
        items += [ChangeItem(skill=skill) for skill in held if skill.pk in leaving]
        authors = Contribution.objects.filter(draft__in=drafts).values_list("user", flat=True)
        change = Change(environment=environment, title=title, note=note, submitter=actor, draft_kind=kind)
        change.publish_at, change.publisher, change.ends_at = (
            publish_at,
            actor if publish_at else None,
            ends_at,
        )
        # Read after the skills are locked, so a publish that is missed here has not marked their drafts yet.
        live_numbers = Environment.objects.exclude(live=None).values_list("pk", "live__number")
        change.frozen_over = {str(pk): number for pk, number in live_numbers}
        return open_change(change, items, authors)


def _drafts(skills: list[Skill], kind: str, parsed: dict[str, spec.Skill]) -> list[Draft]:
    found = {draft.skill_id: draft for draft in Draft.objects.filter(skill__in=skills, kind=kind)}
    for skill in skills:
        (draft := found[skill.pk]).skill = skill
        if draft.text in parsed:
            draft.parsed = draft.text, parsed[draft.text]
    return [found[skill.pk] for skill in skills]


def draft_blockers(drafts: Iterable[Draft], complete: Collection[str] = ()) -> list[Problem]:
    """Returns what stops the drafts from being submitted. The texts in `complete` lack nothing."""
    connections = toolbox.Connections()
    return [
        each.about(document.name)
        for draft in drafts
        for document in [draft.document]
        for each in (
            *([problem(_UNMERGED)] if draft.unmerged() else []),
            *([] if draft.text in complete else completeness.blockers(document)),
            *connections.problems(document),
            *handlers.problems(document),
        )
    ]


def _require_quick_fixes(skills: list[Skill], environment: Environment, removals: Sequence[Skill]) -> None:
    if removals or environment.slug != Environment.PRODUCTION:
        raise invalid("environment", _("A quick fix goes straight to production, and removes nothing."))
    if names := [each.name for each in skills if not each.drafts.filter(kind=Draft.Kind.QUICK_FIX).exists()]:
        raise invalid("skills", _("%(skills)s has no quick fix.") % {"skills": ", ".join(names[:20])})


def _freeze(actor: User, drafts: list[Draft], teams: dict[str, Team]) -> list[Version]:
    """Returns each draft's version. The number of queries is the same for any number of drafts."""
    newest = Version.objects.filter(skill=OuterRef("skill")).order_by("-number").values("pk")[:1]
    rows = Draft.objects.filter(pk__in=[draft.pk for draft in drafts])
    last = Version.objects.filter(pk__in=rows.annotate(last=Subquery(newest)).values("last"))
    versions = {each.skill_id: each for each in last}
    new: dict[int, Version] = {}
    for draft in drafts:
        earlier, document = versions.get(draft.skill_id), draft.document
        if not (earlier and earlier.content_hash == draft.content_hash):
            versions[draft.skill_id] = new[draft.pk] = Version(
                skill=draft.skill,
                number=earlier.number + 1 if earlier else 1,
                text=draft.text,
                content_hash=draft.content_hash,
                name=document.name,
                tool_names=[tool.name for tool in document.tools],
                team=teams[document.team],
                created_by=actor,
            )
        versions[draft.skill_id].document = document
    Version.objects.bulk_create(new.values())
    authorship = Version.authors.through
    authorship.objects.bulk_create(
        authorship(version_id=new[draft].pk, user_id=user)
        for draft, user in Contribution.objects.filter(draft__in=new).values_list("draft", "user")
    )
    Draft.objects.filter(pk__in=new).update(base=Subquery(newest))
    return [versions[draft.skill_id] for draft in drafts]


@transaction.atomic
def promote(actor: User, source: Change, environment: Environment) -> Change:
    """Aims the versions of a published change at another environment, for that one's own approvals."""
    environment = locked(environment)
    source.refresh_from_db()
    lifecycle.require(actor, source, Change.Step.PROMOTE)
    require_nothing_overwritten(source, environment)
    change = Change(
        environment=environment,
        title=source.title,
        note=source.note,
        submitter=actor,
        promoted_from=source,
        draft_kind=source.draft_kind,
        frozen_over=source.frozen_over,
        ends_at=source.ends_at,
    )
    items = [
        ChangeItem(skill=item.skill, version=item.version, draft_revision=item.draft_revision)
        for item in source.items.select_related("skill", "version")
    ]
    # Whoever submitted these versions stays barred from approving them. Whoever promotes them is not.
    barred = [] if source.promoted_from_id else [source.submitter_id]
    return open_change(change, items, [*barred, *source.authors.values_list("pk", flat=True)])


def require_nothing_overwritten(source: Change, environment: Environment) -> None:
    if skills := conflicts.unseen_by_promotion(source, environment):
        message = _(
            "%(skills)s changed in %(environment)s after this was written, and promoting would overwrite "
            "that. Merge it into the draft, and submit the draft instead."
        )
        names = ", ".join(skill.name for skill in skills[:20])
        raise Conflict(message % {"environment": environment, "skills": names})
