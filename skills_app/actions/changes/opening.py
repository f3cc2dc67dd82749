"""What submitting and promoting share: turning a set of versions into a change."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, validate
from skills_app.actions.locking import locked
from skills_app.actions.notices.events import Event, announce
from skills_app.models import Change, ChangeItem, Environment, Version
from skills_app.spec import risk

from . import checking, conflicts, lifecycle
from .comment import add_comment
from .lifecycle import State, Step
from .settle import settle


def open_change(change: Change, items: list[ChangeItem], author_ids: Iterable[int]) -> Change:
    """Saves `change`, whose environment the caller has locked, with those of the items that alter it.

    If the very same change is under way, that one is returned instead. Those that it corrects are closed.
    """
    environment = change.environment
    live_there = Version.objects.filter(live_in__environment=environment)
    live = {each.skill_id: each for each in live_there.filter(skill__in=[item.skill_id for item in items])}
    for item in items:
        item.replaces = live.get(item.skill_id)
    items = [item for item in items if _hash(item.version) != _hash(item.replaces)]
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

    checking.check_against_live(change)
    settle(change)
    skills = [str(item.version or f"-{item.skill.name}") for item in items]
    audit.record(change.submitter, "change.submit", change, environment=environment.slug, skills=skills)
    for each in earlier:
        _supersede(locked(each), change, items)
    event = Event.REVIEW_REQUESTED if change.state == State.OPEN else Event.SUBMITTED
    announce(event, change, change.submitter, change.note)
    return change


def replaceable(environment: Environment, kind: str, skills: Collection[Any]) -> QuerySet[Change]:
    """The unfinished changes from the same drafts that hold none but these skills."""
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
    """Keeps what the repeat adds: its note, its submitter's right to publish, and a new try at the checks."""
    actor, environment, same = repeat.submitter, repeat.environment, locked(same)
    same.environment = environment
    if not policy.is_party(actor, same):
        same.authors.add(actor)
        settle(same)
    if repeat.note.strip() and repeat.note != same.note:
        add_comment(actor, same, repeat.note)
    if lifecycle.status_of(same) == lifecycle.Status.BLOCKED:
        checking.check_afresh(same)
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
    """The same in every language, since it is stored."""
    named = ", ".join(str(item.skill) for item in items[:3])[:190]
    return f"{named} (+{len(items) - 3})" if len(items) > 3 else named


def _hash(version: Version | None) -> str | None:
    return version.content_hash if version else None
