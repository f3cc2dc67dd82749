"""All that this process needs to answer agents, as of one generation."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache, cached_property
from uuid import UUID

from django.utils import timezone

from skills_app.formats import catalog
from skills_app.models import (
    Agent,
    AgentKey,
    ConnectionValue,
    Deployment,
    Environment,
    Release,
    SwitchOff,
    Trial,
    release_cache,
)
from skills_app.models.release_cache import LoadedRelease, ReleasedSkill
from skills_app.models.trials import Audience
from skills_app.routing.router import Router
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.scope import Scope
from skills_app.spec.skill import Skill

PIN_LIFETIME = timedelta(minutes=10)


@dataclass(frozen=True)
class Caller:
    key_id: int
    agent_id: int
    environment_id: int
    scope: Scope
    pinned_context: JsonObject
    rate_limit: int | None
    # The context values that hold end users' tokens: for any connection, and for each in its environment.
    token_names: frozenset[str]
    tokens_by_connection: dict[str, set[str]]

    @cached_property
    def view(self) -> str:
        """A text that is the same for all keys that get the same catalog, and is quick to look up."""
        scope = self.scope
        lists = map(sorted, (scope.teams, scope.tags, self.pinned_context))
        return repr([scope.everything, scope.max_risk, *lists, self.tokens_by_connection])


@dataclass(frozen=True)
class Served:
    """One deployment as agents get it, without the skills that are switched off in its environment."""

    deployment_id: int | None
    number: int
    switched_off: frozenset[UUID]
    release: LoadedRelease = field(compare=False)
    # Bodies and their ETags, shared by all the keys that have the same view.
    catalogs: dict[object, asyncio.Future[tuple[bytes, str]]] = field(default_factory=dict, compare=False)
    index_key: str = ""
    routers: dict[str, asyncio.Future[Router]] = field(default_factory=dict, compare=False)
    _visible: dict[Scope, dict[str, Skill]] = field(default_factory=dict, compare=False)
    _facts: dict[Scope, set[str]] = field(default_factory=dict, compare=False)

    def view(self, skill: ReleasedSkill | None, scope: Scope) -> Skill | None:
        if skill is None or skill.skill_id in self.switched_off:
            return None
        return scope.view(self.release.for_models[skill.document.name])

    def visible(self, scope: Scope) -> dict[str, Skill]:
        if scope not in self._visible:
            views = (self.view(skill, scope) for skill in self.release.skills.values())
            self._visible[scope] = {view.name: view for view in views if view}
        return self._visible[scope]

    def context_needed(self, skills: Sequence[Skill], caller: Caller) -> list[str]:
        """Returns the context keys that the host must send, since nothing else can fill them."""
        if caller.scope not in self._facts:
            self._facts[caller.scope] = self.release.toolbox.facts_within(caller.scope)
        filled = caller.pinned_context.keys() | self._facts[caller.scope]
        tools = (tool for skill in skills for tool in skill.tools)
        tokens = self.release.toolbox.tokens_needed(tools, caller.tokens_by_connection)
        return sorted(catalog.context_keys(skills) - filled | tokens)

    def owner_of(self, tool: str, scope: Scope) -> UUID | None:
        found = self.release.find_tool(tool, scope)
        return found[0].skill_id if found and found[0].skill_id not in self.switched_off else None


@dataclass(frozen=True)
class Snapshot:
    generation: int
    # By the hash of the key.
    callers: dict[str, Caller]
    environments: dict[int, Served]
    # The trials that are serving, by environment.
    trials: dict[int, tuple[Audience, Served]]

    def resolve(self, caller: Caller, session: str | None) -> Served:
        """Picks the deployment for a request, live or a trial. No other code makes this choice."""
        trial = self.trials.get(caller.environment_id)
        if trial and trial[0].includes(caller.agent_id, session):
            return trial[1]
        return self.environments[caller.environment_id]

    def all_served(self) -> list[Served]:
        return [*self.environments.values(), *(served for _audience, served in self.trials.values())]


def load(generation: int, previous: Snapshot | None) -> Snapshot:
    """Loads a snapshot from the database.

    The caller must read `generation` first, so that whatever commits during the load causes another.
    """
    keys = list(AgentKey.objects.filter(revoked_at=None).values_list("digest", "pk", "agent"))
    agents = {agent.pk: (agent, agent.scope()) for agent in Agent.objects.prefetch_related("teams")}
    callers, token_names = {}, ConnectionValue.all_token_names()
    tokens_in = cache(ConnectionValue.token_names_in if token_names else lambda _environment: {})
    for digest, key_id, agent_id in keys:
        agent, scope = agents[agent_id]
        callers[digest] = Caller(
            key_id,
            agent_id,
            agent.environment_id,
            scope,
            agent.pinned_context,
            agent.rate_limit,
            token_names,
            tokens_in(agent.environment_id),
        )

    # What is unchanged keeps its rendered catalogs and its routers.
    earlier = {each: each for each in previous.all_served()} if previous else {}
    environments, trials = {}, {}
    for environment in Environment.objects.select_related("live").defer("live__moves"):
        switched_off = frozenset(
            SwitchOff.objects.filter(environment=environment).values_list("skill", flat=True)
        )
        served = replace(_served(environment.live, switched_off), index_key=environment.index_key)
        environments[environment.pk] = earlier.get(served, served)
        if trial := environment.serving_trial():
            assert trial.deployment
            index_key = Release.objects.values_list("index_key", flat=True).get(
                pk=trial.deployment.release_id
            )
            served = replace(_served(trial.deployment, switched_off), index_key=index_key)
            trials[environment.pk] = trial.audience(), earlier.get(served, served)
    return Snapshot(generation, callers, environments, trials)


def pinned(caller: Caller, live: Served, number: int) -> Served:
    """Returns the deployment that a conversation began on, or else the live one.

    The earlier one is served only if it was replaced lately, and nothing was undone since.
    """
    deployments = Deployment.objects.filter(environment=caller.environment_id).defer("moves")
    began_on = deployments.filter(number=number).first()
    if began_on is None or began_on.undone_since().exists():
        return live
    # A trial does not replace what is live, which a session in it may have fetched without saying its name.
    replacement = began_on.later().exclude(kind=Deployment.Kind.TRIAL).defer("moves").last()
    if replacement and replacement.created_at <= timezone.now() - PIN_LIFETIME:
        return live
    if began_on.kind == Deployment.Kind.TRIAL:
        audience = Trial.objects.get(change=began_on.change_id).audience()
        if not (audience.percent or caller.agent_id in audience.agent_ids):
            return live
    return _served(began_on, live.switched_off)


def _served(deployment: Deployment | None, switched_off: frozenset[UUID]) -> Served:
    if deployment is None:
        return Served(None, 0, switched_off, release_cache.EMPTY)
    return Served(deployment.pk, deployment.number, switched_off, release_cache.load(deployment.release_id))
