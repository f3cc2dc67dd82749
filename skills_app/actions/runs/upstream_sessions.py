"""Keeps the session that a conversation has with an upstream MCP server, for every worker to find."""

import json
from contextlib import suppress
from dataclasses import astuple
from datetime import timedelta

from django.utils import timezone
from django.utils.crypto import salted_hmac

from skills_app.models import Run, UpstreamSession, encryption
from skills_app.runtime import waits
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec import limits

_LIFETIME = timedelta(hours=limits.MCP_SESSION_HOURS)
# Most calls then need not write to prolong a session.
_SLACK = timedelta(minutes=1)


class StoredSession:
    def __init__(self, run: Run, endpoint: Endpoint, path: str) -> None:
        # The context says who the end user is, and two of them may give their sessions one name.
        caller = [run.environment_id, run.agent_id, run.user_id, run.end_user]
        caller.append(json.dumps(run.context, sort_keys=True))
        named = [
            *caller,
            run.session,
            run.conversation_id,
            not (run.session or run.conversation_id) and run.pk,
        ]
        # Keyed, since the credentials are part of it.
        mark = salted_hmac("upstream session", repr([named, astuple(endpoint), path]), algorithm="sha256")
        self._key = mark.hexdigest()
        self._rows = UpstreamSession.objects.filter(pk=self._key)

    @waits.working()
    def load(self) -> str:
        row = self._rows.filter(used_at__gt=timezone.now() - _LIFETIME).first()
        if row and row.used_at < timezone.now() - _SLACK:
            self._rows.update(used_at=timezone.now())
        return _ticket(row)

    @waits.working()
    def replace(self, old: str, new: str) -> str:
        key_name, ciphertext = encryption.encrypt(new)
        values = {"key_name": key_name, "ciphertext": ciphertext, "used_at": timezone.now()}
        row, is_new = UpstreamSession.objects.get_or_create(pk=self._key, defaults=values)
        if not is_new and (_ticket(row) in (old, "") or row.used_at <= timezone.now() - _LIFETIME):
            self._rows.filter(ciphertext=row.ciphertext).update(**values)
        return self.load() or new


def purge_upstream_sessions() -> None:
    UpstreamSession.objects.filter(used_at__lt=timezone.now() - _LIFETIME).delete()


def _ticket(row: UpstreamSession | None) -> str:
    with suppress(encryption.KeyUnavailable):
        if row:
            return encryption.decrypt(row.key_name, row.ciphertext)
    return ""
