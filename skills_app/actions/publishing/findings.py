"""What would go wrong for agents if a change or a release went live."""

from collections import defaultdict
from collections.abc import Iterator

from skills_app.actions import handlers
from skills_app.actions.skills.toolbox import Connections
from skills_app.models import Check, ConnectionValue, Version, release_cache
from skills_app.models.releases import VersionMap
from skills_app.runtime.workflows import cases
from skills_app.spec import limits
from skills_app.spec.problems import Problem, _, problem

from .guard_check import Comparison


def in_release(versions: VersionMap) -> Iterator[Problem]:
    if len(versions) > limits.SKILLS_PER_RELEASE:
        yield problem(_("A release can hold at most %(limit)s skills."), limit=limits.SKILLS_PER_RELEASE)
        return
    clashes = list(_name_clashes(versions))
    yield from clashes or _broken_uses(release_cache.of_versions(versions))


def _broken_uses(release: release_cache.LoadedRelease) -> Iterator[Problem]:
    """Yields every team's broken workflows and guards, since a changed tool can break any that uses it."""
    for name, skill in release.skills.items():
        found = list(release.toolbox.problems(skill.document))
        for each in found or cases.failures(skill.document, release.toolbox.tools):
            tool = name if each.guard else skill.document.tools[int(each.path[1])].name
            yield each.about(name if tool == name else f"{name} › {tool}")


def _name_clashes(versions: VersionMap) -> Iterator[Problem]:
    owners: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, tool_names in Version.objects.filter(pk__in=versions.values()).values_list(
        "name", "tool_names"
    ):
        owners["skill", name].append(name)
        for tool_name in tool_names:
            owners["tool", tool_name].append(name)
    for (kind, name), skills in owners.items():
        if len(skills) > 1 and kind == "skill":
            yield problem(_("Two live skills would be named %(name)s."), name=name)
        elif len(skills) > 1:
            template = _("The skills %(skills)s would each have a tool named %(name)s.")
            yield problem(template, name=name, skills=", ".join(sorted(skills)))


def in_connections_and_agents(check: Check, guards: Comparison | None = None) -> Iterator[Problem]:
    """Yields problems with connections and agents, which admins can change at any time."""
    change, guards = check.change, guards or Comparison.of_check(check)
    environment, connections = change.environment, Connections()
    agents = [(agent, agent.scope()) for agent in environment.agents.prefetch_related("teams")]
    tokens = ConnectionValue.token_names_in(environment.pk)
    for version in Version.objects.filter(change_items__change=change):
        document = version.document
        found = [*connections.problems(document, environment), *handlers.problems(document)]
        for agent, scope in agents:
            tools = view.tools if (view := scope.view(document)) else []
            if lacking := guards.new.context_lacking(tools, scope, agent.known_context, tokens):
                template = _(
                    "The agent %(agent)s would see this skill, but does not send %(context)s. "
                    "An admin can add that to the agent's context."
                )
                found.append(problem(template, agent=agent.name, context=", ".join(sorted(lacking))))
        yield from (each.about(document.name) for each in found)
    yield from guards.failing_lookups()
