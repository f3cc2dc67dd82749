"""Saving agents, and issuing and revoking their keys."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import invalid
from skills_app.actions.revisions import lock_if_saved, require_distinct, save_fields
from skills_app.models import Agent, AgentKey, ConnectionValue, Generation, User

from . import impact


@transaction.atomic
def save_agent(
    actor: User, agent: Agent, *, may_break: Collection[str] | None = None, **values: Any
) -> Agent:
    policy.require_admin(actor)
    agent = lock_if_saved(agent)
    require_distinct(agent, values, "name")
    if tokens := ConnectionValue.all_token_names().intersection(values.get("pinned_context", ())):
        text = _("%(name)s holds an end user's token, so it cannot be pinned.")
        raise invalid("pinned_context", text % {"name": min(tokens)})
    sent = agent.known_context
    with impact.refuse_breakage(lambda: impact.lacking_context(agent, sent), may_break) as broke:
        changed = save_fields(agent, values)
    Generation.bump()
    audit.record(actor, "agent.save", agent.name, **changed, **broke)
    return agent


@transaction.atomic
def issue_key(actor: User, agent: Agent) -> tuple[AgentKey, str]:
    """Creates an agent key, and returns its row and the key itself, which is not stored."""
    policy.require_admin(actor)
    key = AgentKey(agent=agent)
    token = key.generate()
    key.save()
    Generation.bump()
    audit.record(actor, "key.issue", agent.name, key=key.hint)
    return key, token


@transaction.atomic
def revoke_key(actor: User, key: AgentKey) -> None:
    policy.require_admin(actor)
    if AgentKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        Generation.bump()
        audit.record(actor, "key.revoke", key.agent.name, key=key.hint)
