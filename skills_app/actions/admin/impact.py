"""Finds the live skills that an admin's edit would break, so that the admin can be asked first."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict
from skills_app.models import Agent, Connection, ConnectionValue, Environment, Trial, release_cache
from skills_app.spec.jsontext import JsonObject


class LiveUse(NamedTuple):
    environment: Environment
    name: str
    title: str

    @property
    def key(self) -> str:
        return f"{self.environment.slug}/{self.name}"

    def __str__(self) -> str:
        return f"{self.title or self.name} ({self.environment})"


class WouldBreak(Conflict):
    def __init__(self, skills: list[LiveUse]) -> None:
        names = ", ".join(map(str, skills[:20])) + ("…" if skills[20:] else "")
        super().__init__(_("These live skills would stop working: %(skills)s.") % {"skills": names})
        self.skills = skills


@contextmanager
def refuse_breakage(
    broken: Callable[[], set[LiveUse]], may_break: Collection[str] | None
) -> Iterator[JsonObject]:
    """Refuses the edit inside it if that breaks a skill whose key is not in `may_break`. None allows any.

    It must stand in a transaction. What it gives then names the broken skills, for the audit log.
    """
    before, noted = broken(), JsonObject()
    yield noted
    if skills := sorted(broken() - before, key=lambda each: each.key):
        noted["broke"] = [each.key for each in skills]
        if may_break is not None and not set(noted["broke"]).issubset(may_break):
            raise WouldBreak(skills)


def cut_off_from(connection: str) -> set[LiveUse]:
    """Returns the live skills that need the connection where a team or an environment does not have it."""
    stored = Connection.objects.filter(name=connection)
    teams = set(stored.values_list("teams__slug", flat=True))
    addressed = set(stored.values_list("values__environment", flat=True))
    found = set()
    for environment, release in _served(Environment.objects.all()):
        toolbox = release.toolbox
        failing = {
            name
            for name, tool in toolbox.tools.items()
            if tool.connection == connection
            and not (toolbox.owners[name].team in teams and environment.pk in addressed)
        }
        found |= {
            LiveUse(environment, toolbox.owners[name].name, toolbox.owners[name].title)
            for name, tool in toolbox.tools.items()
            if name in failing or failing & toolbox.reached_from(tool)
        }
        found |= _looking_up(failing, environment, release)
    return found


def lacking_context(agent: Agent, among: Collection[str]) -> set[LiveUse]:
    """Returns the live skills that the agent sees, and that need one of these names, which it lacks."""
    if not (lacking := set(among) - agent.known_context):
        return set()
    scope, tokens, found = agent.scope(), ConnectionValue.token_names_in(agent.environment_id), set()
    for environment, release in _served(Environment.objects.filter(pk=agent.environment_id)):
        toolbox, views = release.toolbox, list(filter(None, map(scope.view, release.documents)))
        unfilled = lacking - toolbox.facts_within(scope)
        failing = {name for name, tool in toolbox.tools.items() if unfilled.intersection(tool.context)}
        failing |= {
            name for name, tool in toolbox.tools.items() if lacking & toolbox.tokens_needed([tool], tokens)
        }
        seen = [(view, tool) for view in views for tool in view.tools]
        found |= {LiveUse(environment, view.name, view.title) for view, tool in seen if tool.name in failing}
        found |= _looking_up(failing, environment, release, toolbox.reached_by(scope))
    return found


def lacking_tokens(environment: Environment, names: Collection[str]) -> set[LiveUse]:
    """Returns the live skills that need one of these end users' tokens from an agent that sends none."""
    return {each for agent in environment.agents.all() for each in lacking_context(agent, names)}


def is_context_of_a_live_tool(name: str) -> bool:
    releases = (release for _environment, release in _served(Environment.objects.all()))
    return any(name in tool.context for release in releases for tool in release.toolbox.tools.values())


def _looking_up(
    failing: set[str],
    environment: Environment,
    release: release_cache.LoadedRelease,
    among: set[str] | None = None,
) -> set[LiveUse]:
    """Returns the skills with a tool whose every call a guard would stop, since its look-up would fail."""
    toolbox = release.toolbox
    stopped = {
        name
        for skill in (each.document for each in release.skills.values() if failing)
        for guard in skill.guards
        for used in (toolbox.tools.get(each.tool) for each in guard.lookups)
        if used and guard.mode == "enforce" and failing & {used.name, *toolbox.reached_from(used)}
        for name in skill.tools_guarded_by(guard)
    }
    owners = (
        toolbox.owners[name] for name in stopped & toolbox.owners.keys() if among is None or name in among
    )
    return {LiveUse(environment, each.name, each.title) for each in owners}


def _served(environments: QuerySet[Environment]) -> Iterator[tuple[Environment, release_cache.LoadedRelease]]:
    """Yields what is live or on trial. A skill that is switched off counts, since it is meant to return."""
    for environment in environments.select_related("live"):
        trials = Trial.objects.filter(environment=environment, ending="").select_related("deployment")
        for deployment in filter(None, [environment.live, *(each.deployment for each in trials)]):
            yield environment, release_cache.load(deployment.release_id)
