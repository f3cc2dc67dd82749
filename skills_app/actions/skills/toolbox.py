"""The tools that a draft's workflows, fallbacks and guards can use: its team's, and what others share."""

from collections.abc import Collection, Iterable, Iterator

from django.db.models import Q, QuerySet

from skills_app.models import Connection, Draft, Environment, Skill, ToolName, release_cache
from skills_app.spec import skill as spec
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.problems import Problem, _, problem

_MOST_SKILLS = 200
# What the stored text of a draft or a version holds if it has a guard.
HAS_GUARDS = '"guards":[{'


def around(document: spec.Skill, also: Iterable[str] = ()) -> Toolbox:
    """Returns a toolbox of only the skills that the draft reaches, and those of the tools in `also`.

    A draft that can read facts also reaches every tool that remembers one.
    """
    found: dict[str, spec.Skill] = {}
    seen = {tool.name for tool in document.tools}
    reads_facts = document.guards or any(tool.confirm or tool.remember for tool in document.tools)
    wanted = {*also, *document.named_tools, *(_remembering(document.team) if reads_facts else ())} - seen
    while wanted and len(found) < _MOST_SKILLS:
        seen |= wanted
        # Another team's live skill uses that team's live tools, never its drafts.
        owners = ToolName.objects.filter(name__in=wanted, skill__team__slug=document.team).values("skill")
        skills = [draft.document for draft in Draft.objects.filter(skill__in=owners, kind=Draft.Kind.MAIN)]
        skills = [each for each in skills if each.team == document.team]
        missing = wanted - {tool.name for each in skills for tool in each.tools}
        skills += [owner for name in sorted(missing) if (owner := _live_owner(name, document.team))]
        found |= {each.name: each for each in skills}
        wanted = {
            name for each in skills for tool in each.tools if tool.name in wanted for name in tool.uses
        } - seen
    found.pop(document.name, None)
    return Toolbox([*found.values(), document])


def choices(document: spec.Skill) -> dict[str, str]:
    """Returns the title of each tool's skill, by the tool's name."""
    shared = {
        tool.name: skill.label
        for release in reversed(list(_live_releases()))
        for skill in (each.document for each in release.skills.values())
        for tool in skill.tools
        if document.team in tool.shared_with
    }
    own = ToolName.objects.filter(skill__team__slug=document.team, skill__removed_at=None).order_by("name")
    return dict(own.values_list("name", "skill__title")) | shared


def guardable(document: spec.Skill) -> Toolbox:
    """Returns every tool that the draft's guards may name: its team's drafts', and other teams' live ones."""
    live = (each.document for release in reversed(list(_live_releases())) for each in release.skills.values())
    own = (draft.document for draft in _other_drafts(document))
    return Toolbox([*(each for each in live if each.team != document.team), *own, document])


def drafts_with_guards(document: spec.Skill) -> list[Draft]:
    """Returns the drafts of the team's other skills that hold a guard."""
    return list(_other_drafts(document).filter(text__contains=HAS_GUARDS))


def other_teams_with_guards(team: str) -> list[spec.Skill]:
    """Returns the live skills of other teams that hold a guard, staging's before production's."""
    live = (each.document for release in reversed(list(_live_releases())) for each in release.skills.values())
    return [each for each in live if each.guards and each.team != team]


def _other_drafts(document: spec.Skill) -> QuerySet[Draft]:
    drafts = Draft.objects.filter(
        kind=Draft.Kind.MAIN, skill__team__slug=document.team, skill__removed_at=None
    )
    return drafts.exclude(skill__name=document.name).order_by("skill__name")


def callers(skill: Skill, tools: Collection[str] | None = None) -> list[Draft]:
    """Returns other skills' main drafts that use or guard these tools, or else any of the skill's."""
    names = set(skill.tool_names.values_list("name", flat=True) if tools is None else tools)
    if not names:
        return []
    # Searching the stored text first spares parsing every draft.
    mention = Q(text__contains='"tool":"') | Q(text__contains=HAS_GUARDS)
    if len(names) == 1:
        mention &= Q(text__contains=f'"{min(names)}"')
    drafts = Draft.objects.filter(mention, kind=Draft.Kind.MAIN, skill__removed_at=None)
    return [
        draft
        for draft in drafts.exclude(skill=skill).select_related("skill__team").order_by("skill__name")
        if names & draft.document.named_tools
    ]


def needing(name: str) -> list[Draft]:
    """Returns the main drafts of the other skills that have this one as a companion."""
    drafts = Draft.objects.filter(text__contains='"needs":["', kind=Draft.Kind.MAIN, skill__removed_at=None)
    mentioning = drafts.filter(text__contains=f'"{name}"').exclude(skill__name=name)
    return [
        draft
        for draft in mentioning.select_related("skill__team").order_by("skill__name")
        if name in draft.document.needs
    ]


def guards_naming(document: spec.Skill, tools: Collection[str]) -> list[str]:
    """Returns the titles of the skill's guards that name one of these tools, or look it up."""
    return [
        guard.title
        for guard in document.guards
        if not {*guard.tools, *(each.tool for each in guard.lookups)}.isdisjoint(tools)
    ]


def _remembering(team: str) -> set[str]:
    """Returns the tools that remember a fact, in the team's drafts and in what is live."""
    drafts = Draft.objects.filter(
        text__contains='"remember":{"', kind=Draft.Kind.MAIN, skill__team__slug=team, skill__removed_at=None
    )
    tools = [tool for draft in drafts for tool in draft.document.tools]
    tools += [tool for release in _live_releases() for tool in release.toolbox.tools.values()]
    return {tool.name for tool in tools if tool.remember}


def _live_owner(name: str, team: str) -> spec.Skill | None:
    owners = (each.document for release in _live_releases() if (each := release.by_tool.get(name)))
    return next((owner for owner in owners if owner.team != team), None)


def _live_releases() -> Iterator[release_cache.LoadedRelease]:
    """Returns the live releases, production's first."""
    slugs = (Environment.PRODUCTION, Environment.STAGING)
    live = dict(Environment.objects.filter(slug__in=slugs).values_list("slug", "live__release"))
    return (release_cache.load(live[slug]) for slug in slugs if live.get(slug))


class Connections:
    def __init__(self) -> None:
        self._by_name = {each.name: each for each in Connection.objects.prefetch_related("teams", "values")}

    def problems(self, document: spec.Skill, environment: Environment | None = None) -> Iterator[Problem]:
        for index, tool in enumerate(document.tools):
            if not (name := tool.connection):
                continue
            path = ("tools", index, "binding", "connection")
            connection = self._by_name.get(name)
            if connection is None or document.team not in (team.slug for team in connection.teams.all()):
                template = _("The team has no connection named %(name)s. An admin can add or grant it.")
                yield problem(template, *path, name=name)
            elif environment and environment.pk not in (
                each.environment_id for each in connection.values.all()
            ):
                template = _(
                    "The connection %(name)s has no address for %(environment)s. An admin can add one."
                )
                yield problem(template, *path, name=name, environment=environment.slug)
