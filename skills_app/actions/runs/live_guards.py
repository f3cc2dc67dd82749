"""Which guards are live for a session, whatever release its call is pinned to."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from skills_app.models import Deployment, Environment, SwitchOff, release_cache
from skills_app.models.trials import Audience
from skills_app.spec import guard_changes
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.guards import Guard
from skills_app.spec.skill import Skill, Tool, guards_by_tool

# What a guard does. Two that differ only in the rest are one rule.
_DECISIVE = {"lookups", "require", "otherwise", "mode"}


class Rules:
    """The guards and facts of some skills, and the tools that their look-ups mean."""

    def __init__(
        self, skills: Iterable[Skill], toolbox: Toolbox, renamed: Mapping[str, str] | None = None
    ) -> None:
        """`renamed` has the names that these skills give to the tools of the caller's release."""
        self.toolbox, self._renamed = toolbox, renamed or {}
        self._guards = {
            tool: [(_name(skill, guard), skill, guard) for skill, guard in guards]
            for tool, guards in guards_by_tool(skills).items()
        }

    def guards_on(self, tool: Tool) -> list[tuple[str, Skill, Guard]]:
        return [each for name in self._names_of(tool) for each in self._guards.get(name, ())]

    def remembered_by(self, tool: Tool) -> dict[str, str]:
        tools = filter(None, map(self.toolbox.tools.get, self._names_of(tool)))
        return {name: source for each in tools for name, source in each.remember.items()}

    def _names_of(self, tool: Tool) -> list[str]:
        """Returns what these skills call a tool, which an older release may know by another name."""
        if tool.name in self.toolbox.tools:
            return [tool.name]
        tools = self.toolbox.tools.values() if not tool.is_built_in else ()
        alike = (each.name for each in tools if each.binding == tool.binding)
        return [self._renamed.get(tool.name, tool.name), *alike]


@dataclass(frozen=True)
class Live:
    release_id: UUID | None
    trial: tuple[Audience, UUID] | None
    # The ids of skills.
    switched_off: frozenset[str]

    def release_for(self, agent_id: int | None, session: str) -> UUID | None:
        if self.trial and agent_id and self.trial[0].includes(agent_id, session):
            return self.trial[1]
        return self.release_id


@lru_cache(maxsize=16)
def rules_of(release_id: UUID | None, callers_release_id: UUID | None) -> Rules:
    """Returns a release's rules, for calls that name their tools as the second release does."""
    release, callers = release_cache.load(release_id), release_cache.load(callers_release_id)
    renamed = guard_changes.renamed_tools(callers.by_id, release.by_id)
    return Rules(release.by_id.values(), release.toolbox, renamed)


def live_in(environment: Environment) -> Live:
    trial = environment.serving_trial()
    off = SwitchOff.objects.filter(environment=environment).values_list("skill", flat=True)
    return Live(
        environment.live.release_id if environment.live else None,
        (trial.audience(), trial.deployment.release_id) if trial and trial.deployment else None,
        frozenset(map(str, off)),
    )


@lru_cache(maxsize=64)
def live_as_of(_generation: int, _release_id: UUID, deployment: Deployment) -> Live:
    """Caches `live_in` by generation, which any change to it bumps. The release tells databases apart."""
    return live_in(Environment.objects.get(pk=deployment.environment_id))


def _name(skill: Skill, guard: Guard) -> str:
    digest = hashlib.sha256(guard.model_dump_json(include=_DECISIVE).encode()).hexdigest()
    return f"{skill.name}/{guard.title}/{digest[:16]}"
