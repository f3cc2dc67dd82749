"""The worker's side of a chat turn."""

import math
import time
from dataclasses import asdict

from django.conf import settings as django_settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from skills_app.actions.locking import locked
from skills_app.actions.routing import traffic
from skills_app.actions.runs.claims import Claim
from skills_app.actions.runs.surroundings import RunSurroundings
from skills_app.actions.traces import masking
from skills_app.models import ChatSetup, Conversation, Run, Step
from skills_app.routing.decisions import Decision
from skills_app.runtime import guards
from skills_app.runtime.chat.offers import Offer
from skills_app.runtime.chat.turn import Ending, Turn
from skills_app.runtime.errors import ToolError
from skills_app.runtime.journal import Deferred, Outcome
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill

from . import picking
from .calling import Calls
from .progress import Progress

_MOST_SENSITIVE = 500


def take_turn(run: Run, claim: Claim, surroundings: RunSurroundings) -> None:
    # A slow model must leave threads for tool calls.
    guard = guards.guard_for(take_turn, max(django_settings.WORKER_THREADS * 3 // 4, 1))
    if not guard.enter():
        raise Deferred(Step.ROUTE, guard, math.inf)
    try:
        _take_turn(run, claim, surroundings)
    finally:
        guard.leave()


def _take_turn(run: Run, claim: Claim, surroundings: RunSurroundings) -> None:
    scope, conversation = surroundings.scope(), run.conversation or Conversation()
    competing = picking.competing(surroundings, scope)
    decision = _decision(run, claim, surroundings, competing, conversation)
    setup = ChatSetup.of(run.agent_id or run.arguments.get("settings_of"))
    settings, skills = setup.settings(), picking.usable(surroundings, competing)
    unfinished = {name: each for name, each in conversation.unfinished.items() if each["until"] > time.time()}
    # Whatever the message looks like, it may be the input that a workflow has asked for.
    waiting = [
        surroundings.toolbox.owners[name].name for name in unfinished if name in surroundings.toolbox.owners
    ]
    routed = list(dict.fromkeys([*(pick.name for pick in decision.served), *waiting]))
    offer = Offer(settings, skills, routed, is_small_talk=decision.small_talk and not routed)
    record: JsonObject = {
        "skills": routed,
        "teams": [],
        "calls": [],
    }
    if (model := setup.model_row()) is None:
        return claim.succeed(turn=record | {"answer": "", "stop_reason": "no_model"})

    progress, calls = Progress(run.pk), Calls(claim, surroundings, unfinished)
    history, zone = conversation.history.without(str(run.pk)), run.arguments.get("zone") or settings.zone
    turn = Turn(model.client(), offer, history, claim, calls, zone)
    if run.arguments.get("stream"):
        turn.tell = progress.tell
        progress.tell("routed", {"skills": routed})
    deferred_for = time.time() - min(run.deferred_since.values(), default=time.time())
    ending = turn.take(run.arguments["message"], settings.seconds - deferred_for)
    progress.flush()

    all_tools = (
        picking.tokens_of_all_tools(run.deployment.release_id, scope) if run.deployment and scope else 0
    )
    record |= _record(turn, ending, all_tools)
    seen = {tool.name for skill in skills.values() for tool in skill.tools}
    record["unseen"] = [each.call.name for each in turn.called if each.call.name not in seen]
    return _end(run, claim, surroundings, turn, ending, record, unfinished)


def _decision(
    run: Run,
    claim: Claim,
    surroundings: RunSurroundings,
    skills: dict[str, Skill],
    conversation: Conversation,
) -> Decision:
    if (earlier := claim.recorded(Step.ROUTE)) and earlier.outcome:
        return Decision.from_json(earlier.outcome.result)
    message = run.arguments["message"]
    decision = picking.route(surroundings, skills, message, conversation.skills)
    with transaction.atomic():
        claim.note(Step.ROUTE, "", {}, Outcome(decision.as_json()))
        if run.agent_id:
            team = skills[decision.first].team if decision.first else ""
            traffic.record(run.environment_id, run.agent_id, run.session, message, decision, team)
    return decision


def _record(turn: Turn, ending: Ending, all_tools: int) -> JsonObject:
    calls = [
        {
            "tool": each.call.name,
            "step": each.step,
            "code": each.code,
            "fault": (each.error or {}).get("fault", ""),
            "ms": each.milliseconds,
            "fell_back": each.fell_back,
            "asks_the_user": each.asks_the_user,
        }
        for each in turn.called
    ]
    return {
        "answer": ending.answer,
        "stop_reason": ending.reason,
        "detail": ending.detail,
        "handoff": ending.handoff,
        "calls": calls,
        "tokens": {
            "sent": sum(sent for sent, _tools, _received in turn.sizes),
            "received": sum(received for _sent, _tools, received in turn.sizes),
            "saved": sum(max(all_tools - tools, 0) for _sent, tools, _received in turn.sizes),
        },
    }


@transaction.atomic
def _end(
    run: Run,
    claim: Claim,
    surroundings: RunSurroundings,
    turn: Turn,
    ending: Ending,
    record: JsonObject,
    unfinished: JsonObject,
) -> None:
    conversation = locked(run.conversation) if run.conversation else Conversation(pk=run.pk.hex)
    owners, given = surroundings.toolbox.owners, turn.offer.given
    used = [owners[each.call.name].name for each in turn.called if each.call.name in turn.offer.tools]
    conversation.past = asdict(conversation.history.with_turn(str(run.pk), turn.messages, turn.line(ending)))
    conversation.skills = list(dict.fromkeys([*used[::-1], *given])) or conversation.skills
    conversation.unfinished = unfinished
    called = (
        owners[name].team for name in run.steps.values_list("tool", flat=True) if name in turn.offer.tools
    )
    conversation.teams = sorted({*conversation.teams, *called, *turn.offer.teams_read})
    found = masking.sensitive_values(run, surroundings.toolbox)
    conversation.sensitive = list(dict.fromkeys([*conversation.sensitive, *sorted(found)]))[-_MOST_SENSITIVE:]
    conversation.save()

    record |= {"teams": conversation.teams, "sensitive": conversation.sensitive, "given": list(given)}
    others = conversation.runs.filter(state=Run.State.WAITING).exclude(pk=run.pk)
    if needs := ending.waits_for:
        _supersede(others)
        record["confirmation"] = {"run": str(run.pk), **needs.error.details}
        return claim.wait(Run.Wait.CONFIRMATION, needs.error.as_json(), [needs.token], turn=record)
    pending = others.first()
    return claim.succeed(turn=record | {"confirmation": pending.turn["confirmation"] if pending else None})


def _supersede(waiting: QuerySet[Run]) -> None:
    """The user must have one question to say yes to, or two yeses could do one thing twice."""
    error = ToolError(
        "rejected", "A later question in the same session took the place of this one."
    ).as_json()
    waiting.update(
        state=Run.State.EXPIRED,
        waiting_for="",
        error=error,
        due_at=None,
        is_filed=False,
        finished_at=timezone.now(),
    )
