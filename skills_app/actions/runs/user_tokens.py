"""End users' own tokens, on their way from a call's context to the worker that sends them.

They leave the context before the run is stored, and wait encrypted beside it until it ends.
"""

import json
from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from skills_app.models import Run, UserTokens, encryption
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject


def take_from_context(run: Run, names: Collection[str]) -> None:
    """Moves the tokens of a run that is not yet stored to `given_tokens`, and marks whose they are."""
    tokens = {name: value for name, value in run.context.items() if name in names and value}
    run.context = {name: value for name, value in run.context.items() if name not in names}
    if tokens:
        # A user's id outlasts their token.
        whose = json.dumps(run.context.get("user_id") or tokens, sort_keys=True)
        run.given_tokens, run.end_user = (
            tokens,
            salted_hmac("end user", whose, algorithm="sha256").hexdigest(),
        )


def store(run_id: UUID, tokens: JsonObject) -> None:
    if tokens:
        key_name, ciphertext = encryption.encrypt(json.dumps(tokens))
        row = UserTokens(run_id=run_id, key_name=key_name, ciphertext=ciphertext, given_at=timezone.now())
        replaced = ["key_name", "ciphertext", "given_at"]
        UserTokens.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["run"], update_fields=replaced
        )


def of(run: Run) -> JsonObject:
    row = UserTokens.objects.filter(run=run.pk).exclude(_too_old()).first() if run.end_user else None
    return dict(json.loads(encryption.decrypt(row.key_name, row.ciphertext))) if row else {}


def wipe(run: Run) -> None:
    if run.end_user:
        UserTokens.objects.filter(run=run.pk).delete()


def purge_user_tokens() -> None:
    """Wipes those that have waited too long, and any that a process left behind when it died."""
    UserTokens.objects.filter(_too_old() | ~Q(run__state__in=[*Run.BUSY, Run.State.WAITING])).delete()


def _too_old() -> Q:
    return Q(given_at__lt=timezone.now() - timedelta(hours=limits.USER_TOKEN_HOURS))
