"""Finds the live skills that an admin's edit would break, so that the admin can be asked first."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict
from skills_app.models import Agent, Canary, Connection, Environment, release_cache
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill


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
def checked(broken: Callable[[], set[LiveUse]], may_break: Collection[str] | None) -> Iterator[JsonObject]:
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
    """Returns the live skills that name the connection, but whose team or environment does not have it."""
    stored = Connection.objects.filter(name=connection)
    teams = set(stored.values_list("teams__slug", flat=True))
    addressed = set(stored.values_list("values__environment", flat=True))
    return {
        LiveUse(environment, skill.name, skill.title)
        for environment, skill in _served(Environment.objects.all())
        if any(tool.connection == connection for tool in skill.tools)
        and not (skill.team in teams and environment.pk in addressed)
    }


def lacking_context(agent: Agent, among: Collection[str]) -> set[LiveUse]:
    """Returns the live skills that the agent sees, and that need one of these names, which it lacks."""
    if not (lacking := set(among) - agent.known_context):
        return set()
    scope = agent.scope()
    return {
        LiveUse(environment, skill.name, skill.title)
        for environment, skill in _served(Environment.objects.filter(pk=agent.environment_id))
        if (view := scope.view(skill)) and any(lacking.intersection(tool.context) for tool in view.tools)
    }


def _served(environments: QuerySet[Environment]) -> Iterator[tuple[Environment, Skill]]:
    """Yields what is live or on trial. A skill that is switched off counts, since it is meant to return."""
    for environment in environments.select_related("live"):
        trials = Canary.objects.filter(environment=environment, ending="").select_related("deployment")
        for deployment in filter(None, [environment.live, *(each.deployment for each in trials)]):
            for each in release_cache.load(deployment.release_id).skills.values():
                yield environment, each.document
