"""Holding a call for a supervisor, once however often a model makes it."""

import hashlib
import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from skills_app.actions.locking import locked
from skills_app.actions.notices import create
from skills_app.actions.runs import user_tokens
from skills_app.actions.runs.claims import Claim
from skills_app.actions.runs.resume import early_end_error
from skills_app.models import Escalation, Run, Team, User
from skills_app.models.notices import Event, Notice
from skills_app.runtime.errors import ToolError
from skills_app.runtime.executor import TOP
from skills_app.runtime.journal import NeedsSupervisor
from skills_app.spec import masking, uploads
from skills_app.spec.jsontext import JsonObject


@transaction.atomic
def hold_call(claim: Claim, held: NeedsSupervisor) -> None:
    """Makes a direct call wait, or ends it if another run already holds the same call."""
    run = claim.run
    if run.kind == Run.Kind.TRY:
        return claim.fail(_with_done(run, held.error))
    escalation = ask(run, held, run.tool, run.arguments)
    if escalation.run_id == run.pk:
        return wait(claim, escalation, held)
    return end_as_repeat(claim, escalation, is_same_call=held.step == escalation.step == TOP)


def ask(run: Run, held: NeedsSupervisor, entry: str, given: JsonObject) -> Escalation:
    """Returns the escalation that holds the call: another run's, or else a new one, with its notice.

    It belongs in the transaction that makes the run wait.
    """
    # Two workers may each have a copy of the call.
    locked(run.agent or User(pk=run.user_id))
    if twin := twin_of(run, held):
        return twin
    escalation = Escalation.objects.create(
        run=run,
        step=held.step,
        token=held.token,
        entry=entry,
        call_hash=_call_hash(run, held),
        entry_hash=_entry_hash(run, entry, given),
        team=Team.objects.get(slug=held.skill.team),
        skill_name=held.skill.name,
        guard=create.storable_text(held.guard.title),
        require=create.storable_text(held.guard.require),
        message=create.storable_text(masking.hidden(held.error.message, held.sensitive)),
        tool=held.tool.name,
        arguments=uploads.abridged(
            masking.hidden(masking.masked(held.arguments, held.tool.parameters, set()), held.sensitive)
        ),
        saw=held.saw,
        sensitive=sorted(held.sensitive),
        expires_at=timezone.now() + timedelta(hours=held.guard.wait_hours),
    )
    if run.agent_id:
        _notify(run, escalation)
    return escalation


def wait(claim: Claim, escalation: Escalation, held: NeedsSupervisor, **more: Any) -> None:
    error = _with_done(claim.run, held.error) | summary(escalation)
    claim.wait(Run.Wait.SUPERVISOR, error, [held.token], until=escalation.expires_at, **more)


def summary(escalation: Escalation) -> JsonObject:
    """Returns what an agent's host needs to follow an escalation."""
    return {
        "run": str(escalation.run_id),
        "tool": escalation.tool,
        "guard": escalation.guard,
        "expires_at": escalation.expires_at.isoformat(timespec="seconds"),
    }


def twin_of(run: Run, held: NeedsSupervisor) -> Escalation | None:
    """Returns the escalation of another run of the session that holds this call and has not ended."""
    return _unfinished(run, call_hash=_call_hash(run, held))


def earlier_call(run: Run, entry: str, given: JsonObject) -> Escalation | None:
    """Returns the escalation of an unfinished run of the session that began with this very call.

    This is asked before a call is begun, so that a repeat takes no step and asks the user nothing.
    """
    return _unfinished(run, entry_hash=_entry_hash(run, entry, given))


def repeat_error(twin: Escalation) -> ToolError:
    message = "This call is already with a supervisor, so it was not made a second time."
    return ToolError("escalated", message, **summary(twin))


def end_as_repeat(claim: Claim, twin: Escalation, *, is_same_call: bool) -> None:
    """Ends a run that would repeat a held call. If it is the same call, its caller gets the held run."""
    # The held run's token may run out before its supervisor answers. In another context, such as another
    # company's, the same `user_id` may be someone else.
    if twin.run.context == claim.run.context:
        user_tokens.store(twin.run_id, user_tokens.of(claim.run))
    repeats = twin.run_id if is_same_call and twin.run.kind == Run.Kind.CALL else None
    claim.end(_with_done(claim.run, repeat_error(twin)), repeats=repeats)


def _unfinished(run: Run, **hashes: str) -> Escalation | None:
    rows = Escalation.objects.filter(
        **hashes, run__session=run.session, run__state__in=[*Run.BUSY, Run.State.WAITING]
    )
    return rows.exclude(run=run).exclude(answer="", expires_at__lte=timezone.now()).last()


def _with_done(run: Run, error: ToolError) -> JsonObject:
    """Returns the error with the writes that a workflow made before it came to the held call."""
    done = run.kind != Run.Kind.CHAT and early_end_error(run, error).get("done")
    return error.as_json() | ({"done": done} if done else {})


def _call_hash(run: Run, held: NeedsSupervisor) -> str:
    return _hash(run, held.tool.name, held.arguments)


def _entry_hash(run: Run, entry: str, given: JsonObject) -> str:
    return _hash(run, entry, given, run.context)


def _hash(run: Run, *parts: Any) -> str:
    whose = [run.environment_id, run.agent_id, run.end_user or run.user_id]
    return hashlib.sha256(json.dumps([whose, parts], sort_keys=True).encode()).hexdigest()


def _notify(run: Run, escalation: Escalation) -> None:
    notice = Notice.objects.create(
        event=Event.ESCALATED,
        environment_id=run.environment_id,
        run=run,
        subject=escalation.guard,
        # It also goes to group chats, so the values stay on the supervisors' page.
        detail=f"{escalation.tool}: {masking.mask(escalation.message)}".removesuffix(": "),
    )
    supervisors = escalation.team.supervisors.filter(is_active=True)
    audience = supervisors if supervisors.exists() else User.objects.filter(is_admin=True)
    create.notify_people(notice, {escalation.team_id}, audience)
