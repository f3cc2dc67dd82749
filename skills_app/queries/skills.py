"""The catalog's list of skills, with its filters and states."""

from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet, Subquery, TextChoices, Value
from django.db.models.functions import StrIndex
from django.utils.translation import gettext_lazy as _

from skills_app.actions import policy
from skills_app.actions.skills.drafts import fold
from skills_app.models import Change, ChangeItem, Draft, Environment, LiveSkill, Skill, SwitchOff, User


class SkillState(TextChoices):
    LIVE = "live", _("Live in production")
    EDITED = "edited", _("Unpublished edits")
    IN_REVIEW = "in_review", _("In review")
    DRAFT = "draft", _("Not published")
    SWITCHED_OFF = "switched_off", _("Switched off")
    REMOVED = "removed", _("Removed")


@dataclass(frozen=True)
class Standing:
    """A skill in one environment."""

    environment: Environment
    version: int | None
    is_switched_off: bool


def skills(actor: User, *, q: str = "", team: str = "", tag: str = "", state: str = "") -> QuerySet[Skill]:
    found = with_states(policy.skills(actor)).filter(removed_at__isnull=state != SkillState.REMOVED)
    for word in fold(q).split()[:20]:
        found = found.filter(search_text__contains=word[:200])
    if team:
        found = found.filter(team__slug=team)
    if tag:
        # Letter case counts, as it does for agents. SQLite's `contains` ignores it.
        found = found.alias(tag_at=StrIndex("tag_lines", Value(f"\n{tag[:200]}\n"))).filter(tag_at__gt=0)
    conditions: dict[str, Q] = {
        SkillState.LIVE: Q(Exists(_live().filter(environment__slug=Environment.PRODUCTION))),
        SkillState.EDITED: Q(has_unpublished_edits=True),
        SkillState.IN_REVIEW: Q(change_under_way__isnull=False),
        SkillState.DRAFT: ~Q(Exists(_live())),
        SkillState.SWITCHED_OFF: Q(Exists(SwitchOff.objects.filter(skill=OuterRef("pk")))),
    }
    return found.filter(conditions.get(state, Q()))


def with_states(found: QuerySet[Skill]) -> QuerySet[Skill]:
    """Adds `has_unpublished_edits`, `change_under_way`, the last change, and what `standings` reads."""
    in_production = Q(skill__live_in__environment__slug=Environment.PRODUCTION)
    published_draft = Draft.objects.filter(
        in_production,
        skill=OuterRef("pk"),
        kind=Draft.Kind.MAIN,
        skill__live_in__version__content_hash=F("content_hash"),
    )
    under_way = ChangeItem.objects.filter(skill=OuterRef("pk"), change__state__in=Change.UNDER_WAY)
    newest = ChangeItem.objects.filter(skill=OuterRef("pk")).order_by("-change_id")
    live_rows = LiveSkill.objects.select_related("version").defer("version__text")
    return (
        found.select_related("team")
        .defer("search_text")
        .annotate(
            has_unpublished_edits=~Exists(published_draft),
            change_under_way=Subquery(under_way.order_by("-change_id").values("change")[:1]),
            last_change=Subquery(newest.values("change")[:1]),
            last_change_state=Subquery(newest.values("change__state")[:1]),
        )
        .prefetch_related(Prefetch("live_in", live_rows), "switch_offs")
    )


def standings(skill: Skill, environments: list[Environment]) -> list[Standing]:
    numbers = {row.environment_id: row.version.number for row in skill.live_in.all() if row.version}
    masked = {mask.environment_id for mask in skill.switch_offs.all()}
    return [Standing(each, numbers.get(each.pk), each.pk in masked) for each in environments]


def tags(actor: User) -> list[str]:
    lines = (
        policy.skills(actor).filter(removed_at=None).order_by().values_list("tag_lines", flat=True).distinct()
    )
    return sorted({tag for line in lines for tag in line.split("\n") if tag})


def skill_titles() -> dict[str, str]:
    """Returns every team's titles by name, since a routing decision can involve any skill."""
    return dict(Skill.objects.exclude(title="").order_by().values_list("name", "title"))


def _live() -> QuerySet[LiveSkill]:
    return LiveSkill.objects.filter(skill=OuterRef("pk")).exclude(version=None)
