"""A run's context: the tools, connections and handlers that it may use, and its right to go on."""

import copy
import hashlib
import logging
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from skills_app.actions import handlers
from skills_app.models import (
    AgentKey,
    ConnectionValue,
    Deployment,
    Generation,
    GoodResult,
    Run,
    SwitchOff,
    release_cache,
)
from skills_app.models.encryption import KeyUnavailable
from skills_app.runtime import circuit_breaker
from skills_app.runtime.context import InstalledHandler, KeptResult, Service
from skills_app.runtime.errors import ToolError, unknown_tool
from skills_app.runtime.executor import Executor
from skills_app.runtime.journal import Journal, Stopped
from skills_app.spec import documents
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.scope import Scope
from skills_app.spec.skill import Skill, Tool

# A run that keeps killing its worker must end somehow.
MOST_ATTEMPTS = 5

logger = logging.getLogger(__name__)


def load_run_with_steps(run_id: UUID) -> tuple[Run, set[str]]:
    """Returns the run, and the keys of its steps."""
    run = _with_deployment().get(pk=run_id)
    return run, set(run.steps.values_list("key", flat=True))


def find_agent_run(agent_id: int, run_id: UUID) -> Run | None:
    return _with_deployment().defer("context", "trace").filter(pk=run_id, agent=agent_id).first()


def _with_deployment() -> QuerySet[Run]:
    return Run.objects.select_related("deployment").defer("deployment__moves")


@dataclass
class InstalledRunContext:
    run: Run
    # In a chat, the tool that the model called. Its steps and fallbacks are reached through it.
    entry: str = ""

    @cached_property
    def release(self) -> release_cache.LoadedRelease:
        return (
            release_cache.load(self.run.deployment.release_id) if self.run.deployment else release_cache.EMPTY
        )

    @cached_property
    def skills(self) -> dict[str, Skill]:
        """Returns the skills of the run's release, and in a person's run the drafts laid over them."""
        drafts = map(documents.from_text, filter(None, [*self.run.used_texts, self.run.draft_text]))
        replaced = self.run.arguments.get("replaced", []) if self.run.kind == Run.Kind.CHAT else []
        live = {name: each.document for name, each in self.release.skills.items() if name not in replaced}
        return live | {each.name: each for each in drafts}

    @cached_property
    def toolbox(self) -> Toolbox:
        if self.run.agent_id:
            return self.release.toolbox
        # A try-out keeps a skill once for each of its tools that is used.
        texts = [*self.run.used_texts, self.run.draft_text] if self.run.kind == Run.Kind.TRY else []
        return Toolbox([*self.skills.values(), *map(documents.from_text, texts)])

    def through(self, entry: str) -> "InstalledRunContext":
        # A copy keeps what was loaded.
        other = copy.copy(self)
        other.entry = entry
        return other

    def executor(self, journal: Journal) -> Executor:
        run = self.run
        return Executor(
            journal,
            self,
            run.context,
            # In a try-out, the person who pressed the button is the one who would be asked.
            is_confirmed=lambda token: run.kind == Run.Kind.TRY or token in run.confirmations,
            seconds_waited={step: time.time() - since for step, since in run.deferred_since.items()},
            is_allowed=lambda token: run.escalations.filter(token=token, answer="allowed").exists(),
            uses_breakers=run.agent_id is not None,
        )

    def tool(self, name: str) -> Tool:
        if name not in self.toolbox.tools:
            raise unknown_tool(name)
        return self.toolbox.tools[name]

    def permit(self, tool: Tool) -> None:
        """Raises unless the run may still use the tool.

        Time passes between accepting a run and each of its steps, so this is asked each time.
        """
        if (rights := self._rights()) is None:
            return
        (scope, withdrawn), entry = rights, self.entry or self.run.tool
        found = self.release.find_tool(entry, scope)
        if found is None or str(found[0].skill_id) in withdrawn:
            raise Stopped(unknown_tool(entry))
        if str(self.release.by_tool[tool.name].skill_id) in withdrawn:
            raise ToolError("forbidden", f"{tool.name} has been switched off.", fault="setup")

    def scope(self) -> Scope | None:
        """Returns what the run's agent may see now, or None for a person's run.

        Raises if the run must end.
        """
        return rights[0] if (rights := self._rights()) else None

    def _rights(self) -> tuple[Scope, frozenset[str]] | None:
        run = self.run
        if run.attempts > MOST_ATTEMPTS:
            raise Stopped(ToolError("unavailable", "The worker stopped each time that it ran this call."))
        if run.user_id and not run.agent_id:
            return None
        if run.deployment:
            generation = Generation.current()
            rights = _rights_as_of(generation, run.deployment.release_id, run.key_id, run.deployment)
        else:
            rights = _rights_of(run.key_id, run.environment_id, None)
        if rights is None:
            raise Stopped(
                ToolError("forbidden", "The key that made this call was revoked, or its agent was moved.")
            )
        return rights

    def service(self, tool: Tool) -> Service:
        team = self.toolbox.owners[tool.name].team
        values = ConnectionValue.objects.select_related("connection").filter(
            connection__name=tool.connection,
            connection__teams__slug=team,
            environment=self.run.environment_id,
        )
        try:
            if value := values.first():
                breaker = circuit_breaker.breaker_for(
                    (value.pk, value.base_url), value.connection.most_calls or _default_most_calls()
                )
                return Service(value.endpoint(), breaker)
        except KeyUnavailable as error:
            logger.error("Connection %s: %s", tool.connection, error)
        raise ToolError("unavailable", "The connection to the service is not set up.")

    def handler(self, tool: Tool, name: str) -> InstalledHandler:
        # The code may have changed since the tool was published.
        if misfit := next(handlers.misfits(tool), None):
            logger.error("Tool %s: %s", tool.name, misfit.text())
            raise ToolError("unavailable", "The code for this tool is not installed, or no longer fits it.")
        folder = settings.HOME / "handlers" / self.run.environment.slug
        folder.mkdir(parents=True, exist_ok=True)
        return InstalledHandler(
            handlers.installed()[name], folder, circuit_breaker.breaker_for(name, _default_most_calls())
        )

    def keep(self, tool: Tool, key: str, result: Any) -> None:
        row = GoodResult(self._result_key(tool, key), result, timezone.now())
        GoodResult.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["key"], update_fields=["result", "kept_at"]
        )

    def kept(self, tool: Tool, key: str) -> KeptResult | None:
        row = GoodResult.objects.filter(pk=self._result_key(tool, key)).first()
        return KeptResult(row.result, row.kept_at) if row else None

    def _result_key(self, tool: Tool, key: str) -> str:
        """Returns the key of a last good result. A try-out neither feeds nor reads what agents are given."""
        owner = [self.run.environment_id, self.run.user_id, self.toolbox.owners[tool.name].team, key]
        return hashlib.sha256(repr(owner).encode()).hexdigest()

    def withdrawn(self) -> frozenset[str]:
        return _withdrawn_since(self.run.deployment)


def _withdrawn_since(deployment: Deployment | None) -> frozenset[str]:
    """Returns the ids of the skills that are switched off, or were undone since the deployment."""
    if deployment is None:
        return frozenset()
    undos = deployment.undone_since().values_list("moves", flat=True)
    off = SwitchOff.objects.filter(environment=deployment.environment_id).values_list("skill", flat=True)
    return frozenset({*map(str, off), *(skill for moves in undos for skill in moves)})


def _rights_of(
    key_id: int | None, environment_id: int, deployment: Deployment | None
) -> tuple[Scope, frozenset[str]] | None:
    keys = AgentKey.objects.filter(revoked_at=None, agent__environment=environment_id)
    key = keys.select_related("agent").filter(pk=key_id).first() if key_id else None
    return (key.agent.scope(), _withdrawn_since(deployment)) if key else None


@lru_cache(maxsize=1024)
def _rights_as_of(
    _generation: int, _release_id: UUID, key_id: int | None, deployment: Deployment
) -> tuple[Scope, frozenset[str]] | None:
    """Caches `_rights_of` by generation, which any change to them bumps.

    The release tells one database from another.
    """
    return _rights_of(key_id, deployment.environment_id, deployment)


def _default_most_calls() -> int:
    return max(int(settings.WORKER_THREADS) // 2, 1)
