"""Accepting a message: from an agent's user, or from a person in the playground."""

import hashlib
import json
import secrets
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, handlers, policy
from skills_app.actions.errors import Forbidden, field_problem, invalid, no_language_model
from skills_app.actions.runs import resume, start, user_tokens
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.models import (
    Agent,
    ConnectionValue,
    Conversation,
    Draft,
    Environment,
    LanguageModel,
    Role,
    Run,
    User,
    release_cache,
)
from skills_app.spec import completeness, documents, jsontext, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import TooLarge
from skills_app.spec.skill import Skill, Tool

from . import skills

_MOST_DRAFTS = 200


@transaction.atomic
def for_agent(run: Run, agent_id: int) -> UUID:
    if not LanguageModel.objects.exists():
        raise no_language_model()
    # The same session name from another key or for another user is another conversation.
    identity = {"user_id", *Agent.objects.get(pk=agent_id).known_context}
    user = {name: str(value) for name, value in run.context.items() if name in identity}
    if run.end_user and not run.context.get("user_id"):
        user["user_id"] = run.end_user
    run.session = run.session or secrets.token_urlsafe(16)
    run.conversation = _conversation(["key", run.key_id, user, run.session])
    return start.enqueue(run)


@transaction.atomic
def in_playground(
    actor: User,
    message: str,
    session: str,
    context: JsonObject,
    *,
    with_drafts: bool,
    agent: Agent | None,
    zone: str = "",
    call: JsonObject | None = None,
) -> Run:
    """Starts a playground turn.

    It runs on what is live in production, but always against the connections' staging addresses.
    """
    policy.require_any_team(actor, Role.EDITOR)
    if agent and agent not in policy.agents(actor, Role.EDITOR):
        raise Forbidden(_("This agent sees no skill of your teams, so its settings are not yours to try."))
    live = Environment.objects.select_related("live").get(slug=Environment.PRODUCTION).live
    drafts = usable_drafts(actor) if with_drafts else {}
    released = release_cache.of_deployment(live)
    run = Run(
        kind=Run.Kind.CHAT,
        environment=Environment.objects.get(slug=Environment.STAGING),
        deployment=live,
        user=actor,
        used_texts=[documents.to_text(each) for each in drafts.values()],
        arguments={
            "message": message,
            "zone": zone,
            "with_drafts": with_drafts,
            "settings_of": agent and agent.pk,
            "replaced": [name for name, each in released.skills.items() if each.skill_id in drafts],
            **({"call": call} if call else {}),
        },
        context=context,
        session=session,
        conversation=playground_conversation(actor, session),
    )
    user_tokens.take_from_context(run, ConnectionValue.all_token_names())
    start.enqueue(run)
    audit.record(actor, "playground.send", session, run=str(run.pk))
    return run


def tools_to_call(turn: Run) -> list[tuple[Skill, Tool]]:
    """Returns the tools that a playground turn's message was routed to, each with its skill."""
    run_context = InstalledRunContext(turn)
    usable = skills.usable_skills(run_context, skills.routable_skills(run_context, None))
    routed = [usable[name] for name in (turn.turn or {}).get("skills", []) if name in usable]
    return [(skill, tool) for skill in routed for tool in skill.tools]


def call_by_hand(actor: User, turn: Run, tool: str, arguments: JsonObject, context: JsonObject) -> Run:
    """Starts a turn in which the person makes the call that a model might make for an earlier message."""
    if turn.user_id != actor.pk or turn.agent_id:
        raise Forbidden(_("Only the person who sent the message can do this."))
    if all(each.name != tool for _skill, each in tools_to_call(turn)):
        raise invalid("tool", _("This message was not routed to that tool."))
    if len(jsontext.dumps([arguments, context]).encode()) > limits.ARGUMENT_BYTES:
        raise TooLarge(field_problem("arguments", _("The arguments can hold at most 1 MB.")))
    return in_playground(
        actor,
        "",
        turn.session,
        turn.context | context,
        with_drafts=turn.arguments["with_drafts"],
        agent=Agent.objects.filter(pk=turn.arguments["settings_of"] or 0).first(),
        zone=turn.arguments["zone"],
        call={"tool": tool, "arguments": arguments, "turn": str(turn.pk)},
    )


def playground_conversation(actor: User, session: str) -> Conversation:
    return _conversation(["person", actor.pk, session], user=actor)


def answer_confirmation(actor: User, run: Run, *, agrees: bool, confirmation: str = "") -> None:
    if run.user_id != actor.pk or run.agent_id:
        raise Forbidden(_("Only the person who sent the message can answer this."))
    policy.require_any_team(actor, Role.EDITOR)
    if agrees:
        resume.confirm(None, run.pk, confirmation or None)
    else:
        resume.decline(None, run.pk)


def edited_drafts(actor: User) -> list[Draft]:
    """Returns the actor's teams' drafts that differ from what is live in production, the latest first."""
    drafts = Draft.objects.filter(
        skill__in=policy.skills(actor, Role.EDITOR), skill__removed_at=None, kind=Draft.Kind.MAIN
    )
    live = Environment.objects.get(slug=Environment.PRODUCTION).live_skills.exclude(version=None)
    return list(
        drafts.exclude(content_hash__in=live.values("version__content_hash")).order_by("-saved_at")[
            :_MOST_DRAFTS
        ]
    )


def usable_drafts(actor: User) -> dict[UUID, Skill]:
    own = {team.slug for team in policy.teams(actor, Role.EDITOR)}
    found = {draft.skill_id: draft.document for draft in edited_drafts(actor)}
    return {
        skill_id: each
        for skill_id, each in found.items()
        if each.team in own and not completeness.blockers(each) and not any(handlers.problems(each))
    }


def _conversation(owner: list[object], user: User | None = None) -> Conversation:
    key = hashlib.sha256(json.dumps(owner, sort_keys=True).encode()).hexdigest()
    return Conversation.objects.get_or_create(pk=key, defaults={"user": user})[0]
