"""The audit log as its page and the API read it: filtered, and labelled."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from django.db.models import Case, CharField, F, Q, QuerySet, Value, When
from django.db.models.functions import Cast, Concat, Left, StrIndex
from django.utils.translation import gettext_lazy as _

from skills_app.actions import policy
from skills_app.actions.audit import ACTIONS
from skills_app.models import AuditEntry, ChangeItem, Deployment, Skill, User, Version

# What only a row's details tell apart: the kind, its stored action, a pattern for the details, its label.
_VARIANTS = [
    ("skill.rename", "skill.save", '"old_name":', _("Renamed a skill")),
    ("skill.move", "skill.save", '"old_team":', _("Moved a skill to another team")),
    ("change.unschedule", "change.schedule", '"at":null', _("Took back a set time")),
    ("person.create", "person.save", '"username":.null,', _("Added a person")),
    ("person.deactivate", "person.save", '"is_active":.true,false', _("Deactivated a person")),
    ("person.activate", "person.save", '"is_active":.false,true', _("Activated a person again")),
    ("person.uninvite", "person.invite", '"revoked":true', _("Revoked an invitation")),
    ("person.ask_reset", "person.reset_link", '"asked_from":', _("Someone asked to reset their password")),
    ("person.disconnect", "person.sign_on", '"disconnected":true', _("Disconnected single sign-on")),
    ("group.unmap", "group.map", '"role":."[a-z]+",null', _("Removed the role of a sign-on group")),
    ("team.remove_role", "team.role", '"role":."[a-z]+",null', _("Took a role away")),
    ("connection.clear", "connection.value", '"cleared":true', _("Deleted a connection's address")),
]
KINDS = ACTIONS | {kind: label for kind, _action, _pattern, label in _VARIANTS}

_OF_A_SKILL = Q(action__startswith="skill.")
_OF_A_CHANGE = Q(action__startswith="change.") | Q(action__startswith="canary.")


def entries(
    actor: User,
    *,
    skill: str = "",
    person: str = "",
    action: str = "",
    kind: str = "",
    q: str = "",
    since: date | None = None,
    until: date | None = None,
    zone: str = "",
) -> QuerySet[AuditEntry]:
    """Returns the matching rows, each with its `kind`. Days are those of `zone`, or else of UTC."""
    policy.require_admin(actor)
    variants = (
        When(action=of, details__regex=text, then=Value(name)) for name, of, text, _label in _VARIANTS
    )
    rows = AuditEntry.objects.select_related("actor").annotate(
        kind=Case(*variants, default=F("action")),
        first_word=Left("subject", StrIndex(Concat("subject", Value(" ")), Value(" "))),
    )
    if skill:
        rows = rows.filter(_about_skills(skill, "iexact"))
    if q:
        rows = rows.filter(Q(subject__icontains=q) | _about_skills(q, "icontains"))
    if person:
        rows = rows.filter(actor__in=_people(person))
    local = ZoneInfo(zone or "UTC")
    filters = {
        "action": action,
        "kind": kind,
        # The first and last days that a date can hold are no limit, and would overflow in another zone.
        "created_at__gte": since and since > date.min and datetime.combine(since, time.min, local),
        "created_at__lte": until and until < date.max and _end_of(until, local),
    }
    return rows.filter(**{lookup: value for lookup, value in filters.items() if value})


def label(entry: AuditEntry) -> str:
    """Returns the words for a row that `entries` gave."""
    kind = vars(entry)["kind"]
    return str(KINDS.get(kind, kind))


def _end_of(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time.max.replace(fold=1), zone)


def _people(text: str) -> QuerySet[User]:
    exact = User.objects.filter(Q(username__iexact=text) | Q(email__iexact=text))
    return exact or User.objects.filter(Q(name__icontains=text) | Q(username__icontains=text))


def _about_skills(text: str, lookup: str) -> Q:
    """Matches all that happened to the skills with this title, or with this name at any time."""
    history = _NameHistory()
    found = Skill.objects.filter(Q(**{f"name__{lookup}": text}) | Q(**{f"title__{lookup}": text}))
    names = set(found.values_list("name", flat=True))
    if lookup == "icontains" or not names:
        versions = Version.objects.filter(**{f"name__{lookup}": text})
        names |= {*versions.values_list("skill__name", flat=True), *history.successors(text.lower())}
    skills = Skill.objects.filter(name__in=names)
    # A change's rows have "#12 Its title" as their subject.
    numbers = ChangeItem.objects.filter(skill__in=skills).values(
        number=Concat(Value("#"), Cast("change_id", CharField()), Value(" "))
    )
    return (
        (_OF_A_SKILL & history.rows_of(names or {text.lower()}))
        | (_OF_A_CHANGE & Q(first_word__in=numbers))
        | Q(pk__in=_roll_backs(skills))
    )


def _roll_backs(skills: QuerySet[Skill]) -> list[int]:
    """Returns the rows of the returns to an earlier release that moved one of the skills."""
    ids = set(map(str, skills.values_list("pk", flat=True)))
    returns = Deployment.objects.filter(kind=Deployment.Kind.ROLLBACK)
    moving = {
        (environment, number)
        for environment, number, moves in returns.values_list("environment__slug", "number", "moves")
        if not ids.isdisjoint(moves)
    }
    rows = AuditEntry.objects.filter(action="environment.roll_back")
    return [row.pk for row in rows if (row.subject, row.details.get("release")) in moving]


class _NameHistory:
    """Works out whose a name was when, since rows hold a skill's name and a name can pass to another skill.

    Each time that a name is taken or given up begins a new period of it. A rename joins two periods.
    """

    def __init__(self) -> None:
        self._starts: dict[str, list[datetime]] = defaultdict(list)
        self._next: dict[tuple[str, int], tuple[str, int]] = {}
        # The periods in which some skill is known to have had the name.
        self._known: set[tuple[str, int]] = set()
        takings = Q(action__in=["skill.create", "skill.duplicate"]) | Q(details__contains='"old_name":')
        rows = AuditEntry.objects.filter(_OF_A_SKILL & takings).order_by("created_at")
        for name, details, moment in rows.values_list("subject", "details", "created_at"):
            self._starts[name].append(moment)
            self._known.add(self._period(name, moment))
            if old := details.get("old_name"):
                self._starts[old].append(moment)
                self._next[old, bisect_left(self._starts[old], moment)] = self._period(name, moment)
        self._known |= self._next.keys()
        # A skill that came by import has no row that says so.
        self._known |= {
            (name, len(self._starts[name])) for name in Skill.objects.values_list("name", flat=True)
        }

    def successors(self, name: str) -> set[str]:
        """Returns what the skills that were renamed from this name are called now."""
        found = set()
        for period in (each for each in self._next if each[0] == name):
            while period in self._next:
                period = self._next[period]
            found.add(period[0])
        return found

    def rows_of(self, names: set[str]) -> Q:
        """Matches the subjects and times of the skills that have these names now."""
        # Restoring a version or importing a file can rename a skill without a row that says so.
        versions = Version.objects.filter(skill__name__in=names).exclude(name=F("skill__name"))
        periods = {(name, len(self._starts[name])) for name in names}
        periods |= {self._period(*each) for each in versions.values_list("name", "created_at")}
        while joined := {each for pair in self._next.items() if periods & {*pair} for each in pair} - periods:
            periods |= joined
        # Only the rows under a name that another skill has had too need telling apart by their time.
        held = {name for name, _number in periods}
        shared = {name for name, _number in self._known - periods} & held
        matched = Q(subject__in=held - shared)
        for name, number in periods:
            if name in shared:
                starts = self._starts[name]
                since = Q(created_at__gte=starts[number - 1]) if number else Q()
                until = Q(created_at__lt=starts[number]) if number < len(starts) else Q()
                matched |= Q(subject=name) & since & until
        return matched

    def _period(self, name: str, moment: datetime) -> tuple[str, int]:
        return name, bisect_right(self._starts[name], moment)
