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

from skills_app.actions import document_search, handlers
from skills_app.models import (
    Agent,
    AgentKey,
    ChatSetup,
    Connection,
    ConnectionValue,
    Deployment,
    Environment,
    Generation,
    GoodResult,
    Run,
    RunFile,
    SwitchOff,
    release_cache,
)
from skills_app.models.connections import NoUserToken
from skills_app.models.encryption import KeyUnavailable
from skills_app.routing.passages import Passage
from skills_app.runtime import circuit_breaker, files, waits
from skills_app.runtime.context import InstalledHandler, KeptResult, OwnedGuard, Service
from skills_app.runtime.errors import ToolError, unknown_tool
from skills_app.runtime.executor import Executor
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.runtime.journal import Journal, Stopped
from skills_app.spec import documents
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.scope import Scope
from skills_app.spec.skill import Skill, Tool

from . import live_guards, spans, user_tokens
from .facts import RunSession
from .live_guards import Rules
from .upstream_sessions import StoredSession

# A run that keeps killing its worker must end somehow.
MOST_ATTEMPTS = 5

logger = logging.getLogger(__name__)


def load_run_with_steps(run_id: UUID) -> tuple[Run, set[str]]:
    """Returns the run, and the keys of its steps."""
    run = _with_deployment().get(pk=run_id)
    return run, set(run.steps.values_list("key", flat=True))


def find_agent_run(agent_id: int, run_id: UUID) -> Run | None:
    return _with_deployment().defer("context", "trace").filter(pk=run_id, agent=agent_id).first()


def find_agent_file(agent_id: int, run_id: UUID, file_id: UUID) -> RunFile | None:
    return RunFile.objects.filter(pk=file_id, run=run_id, run__agent=agent_id).first()


def _with_deployment() -> QuerySet[Run]:
    return Run.objects.select_related("deployment").defer("deployment__moves")


@dataclass
class InstalledRunContext:
    run: Run
    # In a chat, the tool that the model called. Its steps and fallbacks are reached through it.
    entry: str = ""
    # As `permit` last read it.
    _generation: int | None = None

    def __post_init__(self) -> None:
        self.session = RunSession.of(self.run)

    @cached_property
    def release(self) -> release_cache.LoadedRelease:
        return release_cache.load(self._release_id)

    @property
    def _release_id(self) -> UUID | None:
        return self.run.deployment.release_id if self.run.deployment else None

    @cached_property
    def skills(self) -> dict[str, Skill]:
        """Returns the skills of the run's release, and in a person's run the drafts laid over them."""
        drafts = map(documents.from_text, filter(None, [*self.run.used_texts, self.run.draft_text]))
        released = self.release.skills.items()
        live = {name: each.document for name, each in released if name not in self._replaced}
        return live | {each.name: each for each in drafts}

    @cached_property
    def _replaced(self) -> set[str]:
        return set(self.run.arguments.get("replaced", []) if self.run.kind == Run.Kind.CHAT else [])

    @cached_property
    def toolbox(self) -> Toolbox:
        if self.run.agent_id:
            return self.release.toolbox
        return Toolbox(self._documents)

    @cached_property
    def _documents(self) -> list[Skill]:
        # A try-out keeps a skill once for each of its tools that is used.
        texts = [*self.run.used_texts, self.run.draft_text] if self.run.kind == Run.Kind.TRY else []
        return [*self.skills.values(), *map(documents.from_text, texts)]

    @cached_property
    def _own_rules(self) -> Rules:
        if self.run.agent_id:
            return live_guards.rules_of(self._release_id, self._release_id)
        return Rules(self._documents, self.toolbox)

    def through(self, entry: str) -> "InstalledRunContext":
        # A copy keeps what was loaded, but must see the guards that went live while the model was asked.
        other = copy.copy(self)
        other.entry, other._generation = entry, None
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
            session=self.session,
            started_at=run.created_at,
            trace=spans.trace_of(run),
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

    def guards_on(self, tool: Tool) -> list[OwnedGuard]:
        found: dict[str, OwnedGuard] = {}
        for rules, left_out in self._rules():
            for name, skill, guard in rules.guards_on(tool):
                if name not in found and skill.name not in left_out:
                    found[name] = OwnedGuard(skill, guard, LookupRunContext(self, skill, rules), name)
        return list(found.values())

    def lookups_of(self, tool: Tool) -> "LookupRunContext":
        return LookupRunContext(self, self.toolbox.owners[tool.name], self._own_rules)

    def remembered_by(self, tool: Tool) -> dict[str, str]:
        if not self.run.agent_id:
            return tool.remember
        # A newer guard may rest on a fact that the pinned tool does not yet set.
        return tool.remember | self._rules()[0][0].remembered_by(tool)

    def fact_schemas(self) -> JsonObject:
        return {name: it for rules, _left_out in self._rules() for name, it in rules.toolbox.facts.items()}

    def _rules(self) -> list[tuple[Rules, set[str]]]:
        """Returns the rules that apply, the latest first, each with the skills whose guards give way."""
        run = self.run
        if run.agent_id:
            live = live_guards.rules_of(self.live().release_for(run.agent_id, run.session), self._release_id)
            return [(each, set()) for each in dict.fromkeys([live, self._own_rules])]
        return self._rules_for_a_person

    @cached_property
    def _rules_for_a_person(self) -> list[tuple[Rules, set[str]]]:
        """Returns the run's own rules and the live ones, which a draft replaces except in production."""
        replaced = {*self.skills, *self._replaced}
        found = [(self._own_rules, set[str]())]
        production = Environment.objects.get(slug=Environment.PRODUCTION)
        is_real = production.pk == self.run.environment_id
        for environment in (
            [production] if is_real or self.run.deployment else [self.run.environment, production]
        ):
            release_id = environment.live.release_id if environment.live else None
            skills = release_cache.load(release_id).skills
            # The tried skill may have been renamed in its draft.
            replaced |= {name for name, each in skills.items() if each.skill_id == self.run.skill_id}
            drafted = set() if is_real else set(replaced)
            found.append((live_guards.rules_of(release_id, self._release_id), drafted))
            replaced |= skills.keys()
        return found

    def live(self) -> live_guards.Live:
        if not (deployment := self.run.deployment):
            return live_guards.live_in(self.run.environment)
        if self._generation is None:
            self._generation = Generation.current()
        return live_guards.live_as_of(self._generation, deployment.release_id, deployment)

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
            self._generation = generation = Generation.current()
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
                tokens = user_tokens.of(self.run) if value.token_names else {}
                breaker = circuit_breaker.breaker_for(
                    (value.pk, value.base_url), value.connection.most_calls or _default_most_calls()
                )
                return Service(value.endpoint(tokens), breaker)
        except NoUserToken as lacking:
            if lacking.args[0] in tokens:
                message = f"The agent's host sent something in the context {lacking} that cannot be a token."
            elif self.run.end_user and not tokens:
                message = "The call waited so long that the user's token was wiped. It must be made again."
            else:
                message = f"The agent's host did not send the user's own token, as the context {lacking}."
            raise ToolError("forbidden", message, fault="setup") from None
        except KeyUnavailable as error:
            logger.error("Connection %s: %s", tool.connection, error)
        raise ToolError("unavailable", "The connection to the service is not set up.")

    def session_store(self, endpoint: Endpoint, path: str) -> StoredSession | None:
        run, tool = self.run, self.toolbox.tools.get(self.run.tool)
        has_steps = run.kind == Run.Kind.CHAT or (tool and tool.binding.kind == "workflow")
        return StoredSession(run, endpoint, path) if run.session or has_steps else None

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

    def passages(self, tool: Tool, question: str) -> list[Passage]:
        # An agent never waits for vectors. A person who tries a draft should see what agents will get.
        return document_search.find(self.toolbox.owners[tool.name], question, waits=not self.run.agent_id)

    def caller_zone(self) -> str:
        run, given = self.run, self.run.arguments if self.run.kind == Run.Kind.CHAT else {}
        agent_id = run.agent_id or given.get("settings_of")
        # The built-in agent's model was told this zone. UTC is only that setting's default.
        told = given and (given.get("zone") or ChatSetup.of(agent_id).zone)
        told = given.get("zone") if told == "UTC" else told
        zones = Agent.objects.filter(pk=agent_id or 0).values_list("zone", flat=True)
        return told or zones.first() or ""

    def keep(self, tool: Tool, key: str, result: Any) -> None:
        row = GoodResult(self._result_key(tool, key), result, timezone.now())
        GoodResult.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["key"], update_fields=["result", "kept_at"]
        )

    def kept(self, tool: Tool, key: str) -> KeptResult | None:
        row = GoodResult.objects.filter(pk=self._result_key(tool, key)).first()
        if row is None:
            return None
        # An old result's files belong to another run, which may be another agent's and is purged sooner.
        for described, _run_id, file_id in list(files.references(row.result)):
            old = RunFile.objects.filter(pk=file_id, run__environment=self.run.environment_id).first()
            if old is None:
                return None
            described |= self.keep_file(files.File(bytes(old.content), old.media_type, old.name))["file"]
        return KeptResult(row.result, row.kept_at)

    @waits.working()
    def keep_file(self, file: files.File) -> JsonObject:
        label = repr([self.run.pk, file.media_type, file.name]).encode()
        file_id = UUID(bytes=hashlib.sha256(label + file.content).digest()[:16], version=4)
        row = RunFile(id=file_id, run_id=self.run.pk, **vars(file))
        RunFile.objects.bulk_create([row], ignore_conflicts=True)
        url = settings.PUBLIC_URL + files.path_of(self.run.pk, file_id)
        name = {"name": file.name} if file.name else {}
        return {"file": {"media_type": file.media_type, "size": len(file.content), **name, "url": url}}

    def _result_key(self, tool: Tool, key: str) -> str:
        """Returns the key of a last good result. A try-out neither feeds nor reads what agents are given."""
        owner = [self.run.environment_id, self.run.user_id, self.toolbox.owners[tool.name].team, key]
        owner += [self.run.end_user] if self.run.end_user else []
        return hashlib.sha256(repr(owner).encode()).hexdigest()

    def withdrawn(self) -> frozenset[str]:
        return _withdrawn_since(self.run.deployment)


class LookupRunContext(InstalledRunContext):
    """A run's context as the look-ups of one skill see it: with the tools of that skill's own release."""

    def __init__(self, outer: InstalledRunContext, skill: Skill, rules: Rules) -> None:
        self.run, self.toolbox, self._outer, self._skill = outer.run, rules.toolbox, outer, skill

    def lookup_tool(self, name: str) -> Tool:
        if self.toolbox.unusable(self._skill.team, name) or self.tool(name).risk != "read":
            raise unknown_tool(name)
        return self.tool(name)

    def permit(self, tool: Tool) -> None:
        """Raises for a tool that is switched off, unless it belongs to the guard's own skill."""
        run, owner = self.run, self.toolbox.owners[tool.name]
        if run.agent_id and owner.name != self._skill.name:
            live = self._outer.live()
            releases = (self._outer.release, release_cache.load(live.release_for(run.agent_id, run.session)))
            found = (release.by_tool.get(tool.name) for release in releases)
            if any(str(each.skill_id) in live.switched_off for each in found if each):
                raise ToolError("forbidden", f"{tool.name} has been switched off.", fault="setup")
        elif not run.agent_id and run.environment.slug == Environment.PRODUCTION:
            self._permit_in_production(tool)

    def _permit_in_production(self, tool: Tool) -> None:
        """Raises unless an admin lets the tool be tried. A draft's claim that it only reads is no proof."""
        approved = release_cache.load(self._outer.live().release_id).toolbox.tools.get(tool.name)
        is_sound = tool.name == self.run.tool or (
            approved and approved.binding == tool.binding and approved.risk == "read"
        )
        is_allowed = Connection.objects.filter(name=tool.connection, try_in_production=True).exists()
        if not tool.is_built_in and not (is_sound and is_allowed):
            raise ToolError("forbidden", f"{tool.name} cannot be tried in production.", fault="setup")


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
