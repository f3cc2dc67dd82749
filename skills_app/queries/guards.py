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

_OwnedTool = tuple[ReleasedSkill, spec.Tool]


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
    confirmations: list[_OwnedTool]
    facts: list[_OwnedTool]
    approvals: dict[UUID, Approval]
    # By slug: this team, and those of the other guards.
    teams: dict[str, Team]
    # Whether a trial gives some sessions other rules than these.
    is_on_trial: bool

    def supervisors(self, slug: str) -> list[User]:
        return [each for each in self.teams[slug].supervisors.all() if each.is_active]


def live_release(environment: Environment) -> LoadedRelease:
    return release_cache.of_deployment(environment.live)


def on_tools(environment: Environment, tools: Collection[str]) -> list[LiveGuard]:
    """Returns every live guard on one of these tools, whoever owns it."""
    return [each for each in _all(live_release(environment)) if any(name in tools for name in each.tools)]


def first_with_guards(environment: Environment, teams: list[Team]) -> Team | None:
    """Returns the first of the teams that has a live guard, or else the first."""
    having = {each.skill.team for each in _all(live_release(environment))}
    return min(teams, key=lambda team: team.slug not in having, default=None)


def of_team(environment: Environment, team: Team) -> TeamRules:
    release = live_release(environment)
    guards, tools = _of_team(release, team)
    confirmations = [(skill, tool) for skill, tool in tools if _asks_first(tool)]
    teams = Team.objects.filter(slug__in={team.slug, *(each.skill.team for each in guards)})
    trial = environment.serving_trial()
    tried = release_cache.load(trial.deployment.release_id) if trial and trial.deployment else release
    return TeamRules(
        release,
        own=[each for each in guards if each.skill.team == team.slug],
        others=[each for each in guards if each.skill.team != team.slug],
        confirmations=confirmations,
        facts=[(skill, tool) for skill, tool in tools if tool.remember],
        approvals=_approvals(
            environment, {each.skill_id for each in guards} | {skill.skill_id for skill, _tool in tools}
        ),
        teams={each.slug: each for each in teams.prefetch_related("supervisors")},
        is_on_trial=tried is not release and _substance(tried, team) != _substance(release, team),
    )


def _of_team(release: LoadedRelease, team: Team) -> tuple[list[LiveGuard], list[_OwnedTool]]:
    """Returns the guards that the team owns or meets, and its tools that ask first or set facts."""
    owned = [each for each in release.skills.values() if each.document.team == team.slug]
    tools = [(skill, tool) for skill in owned for tool in skill.document.tools]
    names = {tool.name for _skill, tool in tools}
    return (
        [each for each in _all(release) if each.skill.team == team.slug or names.intersection(each.tools)],
        [(skill, tool) for skill, tool in tools if _asks_first(tool) or tool.remember],
    )


def _substance(release: LoadedRelease, team: Team) -> list[tuple[object, ...]]:
    guards, tools = _of_team(release, team)
    return [
        *((each.guard, each.tools) for each in guards),
        *((tool.name, _asks_first(tool), tool.confirm, tool.remember) for _skill, tool in tools),
    ]


def _asks_first(tool: spec.Tool) -> bool:
    return bool(tool.confirm) or tool.risk == "destructive"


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
