"""The guards that are live in an environment: those on a tool, and all of a team's rules."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db.models import Prefetch

from skills_app.models import ChangeItem, Deployment, Environment, Review, Team, User, release_cache
from skills_app.models.release_cache import LoadedRelease, ReleasedSkill
from skills_app.spec import skill as spec
from skills_app.spec.guards import Guard


class LiveGuard(NamedTuple):
    skill_id: UUID
    skill: spec.Skill
    guard: Guard

    @property
    def tools(self) -> list[str]:
        return self.skill.tools_guarded_by(self.guard)


class Approval(NamedTuple):
    """How the live version of a skill came to be published."""

    version: int
    publication: Deployment
    reviews: list[Review]


@dataclass(frozen=True)
class TeamRules:
    release: LoadedRelease
    own: list[LiveGuard]
    # Other teams' guards on this team's tools.
    others: list[LiveGuard]
    # The tools that ask the end user first, and those that set facts.
    confirmations: list[tuple[ReleasedSkill, spec.Tool]]
    facts: list[tuple[ReleasedSkill, spec.Tool]]
    approvals: dict[UUID, Approval]
    # By slug: this team, and those of the other guards.
    teams: dict[str, Team]

    def supervisors(self, slug: str) -> list[User]:
        return [each for each in self.teams[slug].supervisors.all() if each.is_active]


def live_release(environment: Environment) -> LoadedRelease:
    return release_cache.load(environment.live.release_id) if environment.live else release_cache.EMPTY


def on_tools(environment: Environment, tools: Collection[str]) -> list[LiveGuard]:
    """Returns every live guard on one of these tools, whoever owns it."""
    return [each for each in _all(live_release(environment)) if any(name in tools for name in each.tools)]


def of_team(environment: Environment, team: Team) -> TeamRules:
    release = live_release(environment)
    owned = [each for each in release.skills.values() if each.document.team == team.slug]
    tools = [(skill, tool) for skill in owned for tool in skill.document.tools]
    own = [each for each in _all(release) if each.skill.team == team.slug]
    on_own_tools = on_tools(environment, {tool.name for _skill, tool in tools})
    others = [each for each in on_own_tools if each.skill.team != team.slug]
    confirmations = [(skill, tool) for skill, tool in tools if tool.confirm or tool.risk == "destructive"]
    facts = [(skill, tool) for skill, tool in tools if tool.remember]
    listed = {each.skill_id for each in (*own, *others)}
    listed |= {skill.skill_id for skill, _tool in (*confirmations, *facts)}
    teams = Team.objects.filter(slug__in={team.slug, *(each.skill.team for each in others)})
    return TeamRules(
        release,
        own,
        others,
        confirmations,
        facts,
        _approvals(environment, listed),
        {each.slug: each for each in teams.prefetch_related("supervisors")},
    )


def _all(release: LoadedRelease) -> list[LiveGuard]:
    return [
        LiveGuard(skill.skill_id, skill.document, guard)
        for skill in release.skills.values()
        for guard in skill.document.guards
    ]


def _approvals(environment: Environment, skill_ids: Iterable[UUID]) -> dict[UUID, Approval]:
    """Returns each skill's approval. A version that an undo brought back has that of its own publication."""
    live = environment.live_versions()
    items = ChangeItem.objects.filter(
        version__in=[live[str(each)] for each in skill_ids], change__environment=environment
    )
    approving = Review.objects.filter(decision=Review.Decision.APPROVE).select_related("user").order_by("id")
    publications = {
        each.change_id: each
        for each in environment.deployments.filter(
            kind=Deployment.Kind.PUBLISH, change__in=items.values("change")
        )
        .select_related("actor", "change")
        .prefetch_related(Prefetch("change__reviews", approving))
    }
    found = [
        (skill_id, Approval(number, publication, list(publication.change.reviews.all())))
        for skill_id, number, change_id in items.values_list("skill", "version__number", "change")
        if (publication := publications.get(change_id)) and publication.change
    ]
    # The latest publication of a version wins.
    return dict(sorted(found, key=lambda each: each[1].publication.number))
