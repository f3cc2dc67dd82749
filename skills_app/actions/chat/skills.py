"""The skills that a chat may use, and those that its message is routed to."""

import logging
from collections.abc import Callable
from functools import lru_cache
from uuid import UUID

from skills_app.actions import encoders, policy
from skills_app.actions.routing import indexes
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.formats import tool_definitions
from skills_app.models import Deployment, Environment, Release, Role, RoutingIndex, release_cache
from skills_app.routing.conversation import Memory, Turn
from skills_app.routing.decisions import Decision
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.routing.index import UnreadableIndex
from skills_app.routing.progress import unwatched
from skills_app.routing.router import Router
from skills_app.runtime.chat import history, offers
from skills_app.spec import model_view
from skills_app.spec.scope import WIDEST, Scope
from skills_app.spec.skill import Skill

logger = logging.getLogger(__name__)


def routable_skills(run_context: InstalledRunContext, scope: Scope | None) -> dict[str, Skill]:
    """Returns the skills that routing chooses among.

    In the playground, other teams' skills compete too, so that routing shows what it really does.
    """
    withdrawn, replaced = run_context.withdrawn(), run_context.run.arguments.get("replaced", [])
    off = {
        name for name, each in run_context.release.skills.items() if str(each.skill_id) in withdrawn
    } - set(replaced)
    is_released = run_context.run.agent_id
    told = (
        run_context.release.for_models if is_released else model_view.with_rules(run_context.skills.values())
    )
    views = ((scope or WIDEST).view(each) for name, each in told.items() if name not in off)
    return {each.name: each for view in views if view and (each := offers.runnable(view))}


def usable_skills(run_context: InstalledRunContext, skills: dict[str, Skill]) -> dict[str, Skill]:
    if (person := run_context.run.user) is None:
        return skills
    own, toolbox = {team.slug for team in policy.teams(person, Role.EDITOR)}, run_context.toolbox
    # A draft's workflow has passed no check yet, and might reach for a tool that is not shared.
    unsound = {name for name, each in run_context.skills.items() if any(toolbox.problems(each))}
    return {
        name: each
        for name, each in skills.items()
        if each.team in own
        and name not in unsound
        and not any(
            toolbox.owners[used].name in unsound for tool in each.tools for used in toolbox.reached_from(tool)
        )
    }


def route(run_context: InstalledRunContext, skills: dict[str, Skill], turn: Turn, memory: Memory) -> Decision:
    return _decide(run_context, skills, lambda router: router.route_turn(turn, memory, visible=skills.keys()))


def search(run_context: InstalledRunContext, skills: dict[str, Skill], query: str) -> list[str]:
    """Returns the skills for a model that asks for more than it was given."""
    decision = _decide(run_context, skills, lambda router: router.search(query, visible=skills.keys()))
    return [pick.name for pick in decision.served]


def _decide(
    run_context: InstalledRunContext, skills: dict[str, Skill], decide: Callable[[Router], Decision]
) -> Decision:
    try:
        return decide(_router(run_context))
    except (EncoderUnavailable, RoutingIndex.DoesNotExist, UnreadableIndex) as error:
        logger.warning("Routing by keywords alone: %s", error)
        return decide(indexes.router(list(skills.values()), ""))


@lru_cache(maxsize=64)
def tokens_of_all_tools(release_id: UUID, scope: Scope) -> int:
    views = filter(None, map(scope.view, release_cache.load(release_id).for_models.values()))
    return history.tokens(tool_definitions.definitions(views, "openai"))


def _router(run_context: InstalledRunContext) -> Router:
    deployment = run_context.run.deployment
    if run_context.run.used_texts or deployment is None:
        skills = [each for each in run_context.skills.values() if WIDEST.view(each)]
        key = indexes.ensure_index(skills, encoders.current(), unwatched) if skills else ""
        return indexes.router(skills, key, caching=True)
    # As in the web process: a trial has its own index, and the rest share their environment's.
    is_trial = deployment.kind == Deployment.Kind.TRIAL
    indexed = (
        Release.objects.filter(pk=deployment.release_id)
        if is_trial
        else Environment.objects.filter(pk=deployment.environment_id)
    )
    return _live_router(deployment.release_id, indexed.values_list("index_key", flat=True).get())


@lru_cache(maxsize=4)
def _live_router(release_id: UUID, index_key: str) -> Router:
    return indexes.router(release_cache.load(release_id).documents, index_key)
