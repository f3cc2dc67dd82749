"""The worker's side of a chat turn: the model's calls, and the progress that the web process streams."""

import hashlib
import math
import time
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from skills_app.actions.escalations import hold
from skills_app.actions.locking import locked
from skills_app.actions.routing import messages
from skills_app.actions.runs import masking, spans
from skills_app.actions.runs.claims import WAITING_TIME, Claim
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.models import ChatSetup, Conversation, Escalation, Run, RunEvent, Step
from skills_app.routing import conversation as routing
from skills_app.routing.decisions import Decision
from skills_app.runtime import circuit_breaker, results, waits
from skills_app.runtime.chat.offers import Offer
from skills_app.runtime.chat.turn import Ending, Turn
from skills_app.runtime.errors import ToolError, unknown_tool
from skills_app.runtime.executor import Place
from skills_app.runtime.journal import (
    Deferred,
    NeedsConfirmation,
    NeedsInput,
    NeedsSupervisor,
    Outcome,
    Stopped,
)
from skills_app.runtime.workflows import runner
from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.masking import hidden
from skills_app.spec.skill import Skill, Tool

from . import held_calls, skills

_SECONDS_BETWEEN_TEXTS = 0.1

_MOST_SENSITIVE = 500


@dataclass
class ToolCaller:
    claim: Claim
    run_context: InstalledRunContext
    # As in Conversation.unfinished.
    unfinished: JsonObject
    # By step: the tool and the arguments of each call that a guard holds for a supervisor.
    held: dict[str, tuple[str, JsonObject]] = field(default_factory=dict)

    def __call__(self, tool: Tool, given: JsonObject, step: str, deadline: float) -> Outcome:
        run, earlier = self.claim.run, self.claim.recorded(step)
        if earlier and earlier.outcome and "is_repeat" in earlier.outcome.trace:
            return earlier.outcome
        if not earlier and (twin := hold.earlier_call(run, tool.name, given)):
            return self._refuse_repeat(tool, given, step, twin)
        self._continue_if_begun(tool, given, step)
        try:
            return (
                self.run_context.through(tool.name)
                .executor(self.claim)
                .call(tool.name, given, Place(step, None, deadline))
            )
        except NeedsSupervisor as held:
            if twin := hold.twin_of(run, held):
                return self._refuse_repeat(tool, given, step, twin)
            self.held[held.step] = (tool.name, given)
            raise
        except NeedsInput as needs:
            where = {"run": str(self.claim.run_id), "step": step, "definition": _binding_hash(tool)}
            self.unfinished[tool.name] = {
                **where,
                "arguments": given,
                "asked": needs.names,
                "until": time.time() + WAITING_TIME.total_seconds(),
            }
            outcome = Outcome(
                error=needs.error.as_json(),
                trace={"asks_the_user": True} if self.claim.recorded(step) else {},
            )
        except Stopped as stopped:
            # One skill was switched off or undone. The rest of the turn can go on.
            if stopped.error.code != "unknown_tool":
                raise
            outcome = Outcome(error=stopped.error.as_json())
        self.claim.note(step, tool.name, given, outcome)
        return outcome

    def _refuse_repeat(self, tool: Tool, given: JsonObject, step: str, twin: Escalation) -> Outcome:
        outcome = Outcome(error=hold.repeat_error(twin).as_json(), trace={"is_repeat": True})
        self.claim.note(step, tool.name, given, outcome)
        return outcome

    def _continue_if_begun(self, tool: Tool, given: JsonObject, step: str) -> None:
        """Adopts the steps of a workflow that the model calls again with its input, so none is done twice."""
        begun = self.unfinished.pop(tool.name, None)
        if (
            begun
            and begun["definition"] == _binding_hash(tool)
            and runner.continues(tool, begun["arguments"], begun["asked"], given)
        ):
            self.claim.adopt(UUID(begun["run"]), begun["step"], step)


def _binding_hash(tool: Tool) -> str:
    return hashlib.sha256(jsontext.dumps(tool.binding.model_dump(exclude_defaults=True)).encode()).hexdigest()


@dataclass
class ProgressEvents:
    run_id: UUID
    _told_at: float = 0
    # By step: the text that was told, and all that has come.
    _told: dict[str, str] = field(default_factory=dict)
    _untold: JsonObject | None = None

    def tell(self, name: str, data: JsonObject) -> None:
        if name == "text":
            self._untold = data
        if name != "text" or time.monotonic() - self._told_at >= _SECONDS_BETWEEN_TEXTS:
            self.flush()
        if name != "text":
            RunEvent.objects.create(run_id=self.run_id, name=name, data=data)

    def flush(self) -> None:
        if self._untold is None:
            return
        step, text = self._untold["step"], self._untold["text"]
        told, self._untold = self._told.get(step, ""), None
        if text != told:
            # A request that is tried again starts its text anew.
            data = (
                {"text": text.removeprefix(told)}
                if text.startswith(told)
                else {"text": text, "replaces": True}
            )
            with waits.working():
                RunEvent.objects.create(run_id=self.run_id, name="text", data={"step": step, **data})
            self._told[step], self._told_at = text, time.monotonic()


def take_turn(run: Run, claim: Claim, run_context: InstalledRunContext) -> None:
    # For each agent, so that one whose model hangs holds up only its own turns.
    most_turns = max(settings.WORKER_THREADS * 3 // 4, 1)
    breaker = circuit_breaker.breaker_for((take_turn, run.agent_id), most_turns)
    if not breaker.enter():
        raise Deferred(Step.ROUTE, breaker, math.inf)
    try:
        _take_turn(run, claim, run_context)
    finally:
        breaker.leave()


def _take_turn(run: Run, claim: Claim, run_context: InstalledRunContext) -> None:
    scope, conversation = run_context.scope(), run.conversation or Conversation()
    competing = skills.routable_skills(run_context, scope)
    setup = ChatSetup.of(run.agent_id or run.arguments.get("settings_of"))
    chat_settings, usable = setup.settings(), skills.usable_skills(run_context, competing)
    unfinished = {name: each for name, each in conversation.unfinished.items() if each["until"] > time.time()}
    if "call" in run.arguments:
        calls = ToolCaller(claim, run_context, unfinished)
        return _call_by_hand(run, calls, usable, time.monotonic() + chat_settings.seconds)
    decision = _decision(run, claim, run_context, competing, conversation, list(unfinished))
    routed = [pick.name for pick in decision.offered]
    history = conversation.history.without(str(run.pk))
    # Within a conversation, what looks like small talk may be an answer, so the model keeps its way back.
    is_under_way = bool(history.turns) or any(pick.cause == "waiting" for pick in decision.offered)
    is_small_talk = decision.small_talk and not is_under_way
    offer = Offer(chat_settings, usable, routed, is_small_talk, partial(skills.search, run_context, usable))
    record: JsonObject = {
        "skills": routed,
        "teams": [],
        "calls": [],
    }
    if (model := setup.model_row()) is None:
        return claim.succeed(turn=record | {"answer": "", "stop_reason": "no_model"})

    progress, calls = ProgressEvents(run.pk), ToolCaller(claim, run_context, unfinished)
    zone = run.arguments.get("zone") or chat_settings.zone
    turn = Turn(model.client(), offer, history, claim, calls, zone, trace=spans.trace_of(run))
    turn.held_calls, turn.allowed_step = held_calls.for_the_model(run), held_calls.allowed_step(run)
    # A resumed turn does not come past its earlier questions again, but they were paid for.
    turn.sizes = dict((run.turn or {}).get("question_sizes", {}))
    if run.arguments.get("stream"):
        turn.tell = progress.tell
        progress.tell("routed", {"skills": routed})
    deferred_for = time.time() - min(run.deferred_since.values(), default=time.time())
    ending = turn.take(run.arguments["message"], chat_settings.seconds - deferred_for)
    progress.flush()

    all_tools = (
        skills.tokens_of_all_tools(run.deployment.release_id, scope) if run.deployment and scope else 0
    )
    record |= _record(turn, ending, all_tools)
    seen = {tool.name for skill in usable.values() for tool in skill.tools}
    record["unseen"] = [each.call.name for each in turn.called if each.call.name not in seen]
    if ending.waits_for:
        record["question_sizes"] = {key: it for key, it in turn.sizes.items() if key.startswith("question:")}
    return _end(run, run_context, turn, ending, record, calls)


def _call_by_hand(run: Run, calls: ToolCaller, usable: dict[str, Skill], deadline: float) -> None:
    """Makes the call that a person filled in for the model, with the session's facts, guards and waits."""
    name = run.arguments["call"]["tool"]
    found = next(((it, tool) for it in usable.values() for tool in it.tools if tool.name == name), None)
    if found is None:
        raise unknown_tool(name)
    skill, tool = found
    record: JsonObject = {"skills": [], "teams": [], "calls": [], "answer": "", "stop_reason": "by_hand"}
    page, given = results.page_asked(tool, run.arguments["call"]["arguments"], 1)
    try:
        outcome = calls(tool, given, "tool:0:0", deadline)
    except (NeedsConfirmation, NeedsSupervisor) as needs:
        is_question = isinstance(needs, NeedsConfirmation)
        record["stop_reason"] = "needs_confirmation" if is_question else "escalated"
        record["answer"] = needs.error.details.get("question", "") if is_question else needs.error.message
        with transaction.atomic():
            return _wait_or_succeed(run, locked(run.conversation or Conversation()), needs, record, calls)
    Conversation.objects.filter(pk=run.conversation_id).update(
        skills=[skill.name], unfinished=calls.unfinished, updated_at=timezone.now()
    )
    if outcome.error:
        return calls.claim.end(outcome.error, turn=record)
    answer = results.answer(tool, outcome)
    # Raises if there is no such page.
    answer.page(page)
    return calls.claim.succeed(answer=vars(answer), page=page, turn=record)


def _decision(
    run: Run,
    claim: Claim,
    run_context: InstalledRunContext,
    competing: dict[str, Skill],
    conversation: Conversation,
    unfinished_tools: list[str],
) -> Decision:
    if (earlier := claim.recorded(Step.ROUTE)) and earlier.outcome:
        return Decision.from_json(earlier.outcome.result)
    owners, release = run_context.toolbox.owners, run_context.release
    asking = Run.objects.filter(conversation=conversation.pk, state=Run.State.WAITING)
    # Whatever the message looks like, it may be the input that a workflow has asked for.
    tools = [*unfinished_tools, *(error.get("tool") for error in asking.values_list("error", flat=True))]
    waiting = list(dict.fromkeys(owners[name].name for name in tools if name in owners))
    turn = routing.Turn(
        run.arguments["message"], conversation.history.last_reply, conversation.skills, waiting
    )
    decision = skills.route(
        run_context, competing, turn, messages.memory_by_name(conversation.memory, release)
    )
    with transaction.atomic():
        claim.note(Step.ROUTE, "", {}, Outcome(decision.as_json()))
        memory = messages.memory_by_id(decision.memory, release)
        Conversation.objects.filter(pk=conversation.pk).update(memory=memory)
        if run.agent_id:
            team = competing[decision.first].team if decision.first else ""
            turn = replace(turn, last_reply=hidden(turn.last_reply, set(conversation.sensitive)))
            number = run.deployment.number if run.deployment else 0
            messages.record(
                run.environment_id, run.agent_id, run.session, turn, decision, team, release, number
            )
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
            "sent": sum(sent for sent, _tools, _received in turn.sizes.values()),
            "received": sum(received for _sent, _tools, received in turn.sizes.values()),
            "saved": sum(max(all_tools - tools, 0) for _sent, tools, _received in turn.sizes.values()),
        },
    }


@transaction.atomic
def _end(
    run: Run,
    run_context: InstalledRunContext,
    turn: Turn,
    ending: Ending,
    record: JsonObject,
    calls: ToolCaller,
) -> None:
    conversation = locked(run.conversation) if run.conversation else Conversation(pk=run.pk.hex)
    owners, given, offered = run_context.toolbox.owners, turn.offer.given, turn.offer.ever_offered
    used = [owners[each.call.name].name for each in turn.called if each.call.name in offered]
    conversation.past = asdict(conversation.history.with_turn(str(run.pk), turn.messages, turn.line(ending)))
    conversation.skills = list(dict.fromkeys(used[::-1]))
    asked_for = [run_context.release.id_of(name) for name in turn.offer.found]
    conversation.memory = routing.with_found(conversation.memory, asked_for)
    conversation.unfinished = calls.unfinished
    called = (owners[name].team for name in run.steps.values_list("tool", flat=True) if name in offered)
    conversation.teams = sorted({*conversation.teams, *called, *turn.offer.teams_read})
    found = masking.sensitive_values(run, run_context.toolbox)
    conversation.sensitive = list(dict.fromkeys([*conversation.sensitive, *sorted(found)]))[-_MOST_SENSITIVE:]
    conversation.save()

    record |= {"teams": conversation.teams, "sensitive": conversation.sensitive, "given": list(given)}
    return _wait_or_succeed(run, conversation, ending.waits_for, record, calls)


def _wait_or_succeed(
    run: Run,
    conversation: Conversation,
    needs: NeedsConfirmation | NeedsSupervisor | None,
    record: JsonObject,
    calls: ToolCaller,
) -> None:
    claim, record["escalations"] = calls.claim, held_calls.waiting(run) or None
    others = conversation.runs.filter(waiting_for=Run.Wait.CONFIRMATION).exclude(pk=run.pk)
    if isinstance(needs, NeedsConfirmation):
        _supersede(others)
        record["confirmation"] = {"run": str(run.pk), **needs.error.details}
        return claim.wait(Run.Wait.CONFIRMATION, needs.error.as_json(), [needs.token], turn=record)
    record["confirmation"] = pending.turn["confirmation"] if (pending := others.first()) else None
    # A turn that ran at the same time may have had the same call held.
    if needs and (escalation := hold.ask(run, needs, *calls.held[needs.step])).run_id == run.pk:
        record["escalations"] = [*(record["escalations"] or []), hold.summary(escalation)]
        return hold.wait(claim, escalation, needs, turn=record)
    return claim.succeed(turn=record)


def _supersede(waiting: QuerySet[Run]) -> None:
    """Ends the runs that wait on an earlier question, since two yeses could do one thing twice."""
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
