"""Saving an environment."""

from typing import Any

from django.db import transaction

from skills_app.actions import audit, policy
from skills_app.actions.publishing.settle import settle
from skills_app.actions.revisions import lock_if_saved, require_distinct, save_fields
from skills_app.models import Change, Environment, User


@transaction.atomic
def save_environment(actor: User, environment: Environment, **values: Any) -> Environment:
    policy.require_admin(actor)
    environment = lock_if_saved(environment)
    require_distinct(environment, values, "name")
    changed = save_fields(environment, values, permanent=["slug"])
    # A new number of approvals applies to the changes already under way.
    for change in environment.changes.filter(state__in=Change.WAITING):
        settle(change)
    audit.record(actor, "environment.save", environment.slug, **changed)
    return environment
