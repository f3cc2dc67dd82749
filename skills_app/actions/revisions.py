"""Merges an edit of a person, an agent or any other setting with what others saved meanwhile.

A revision is a row's values as someone read them, signed. It travels in a hidden field or an ETag, so
nothing is stored for it, and it notices a change that came by any path, such as a sign-on.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from django.core import signing
from django.db import transaction
from django.db.models import Model
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from skills_app.actions.errors import EditConflict
from skills_app.actions.locking import locked
from skills_app.models import ChatSetup, ConnectionValue, LanguageModel, Membership, User
from skills_app.models.access import GroupRole
from skills_app.models.encryption import KeyUnavailable
from skills_app.models.notices import NoticeSettings, Webhook
from skills_app.spec.jsontext import ABSENT, JsonObject
from skills_app.spec.merge import Choices, Clash, three_way

from .saving import current, plain

Result = TypeVar("Result")

# Columns that hold secrets, or that change without anyone's edit.
_LEFT_OUT = {
    *("password", "key_name", "ciphertext"),
    *("last_login", "session_epoch", "live", "index_key", "group_role", "role_beside_groups"),
}
# Rows that their first save creates, and the fields that find them. The first is what gets locked.
_FOUND_BY: dict[type[Model], tuple[str, ...]] = {
    ChatSetup: ("agent",),
    ConnectionValue: ("connection", "environment"),
    GroupRole: ("group", "team"),
    Membership: ("user", "team"),
    NoticeSettings: ("user",),
}
# In a header, a longer value stands as its digest, and then merges only as a whole.
_LONGEST_IN_A_HEADER = 200


def revision_of(row: Model, *, for_header: bool = False) -> str:
    values = _values(row)
    digests = {name: _digest(secret) for name, secret in _secrets(row).items()}
    for name in list(values) if for_header else []:
        if len(json.dumps(values[name])) > _LONGEST_IN_A_HEADER:
            digests[name] = _digest(values.pop(name))
    return _signer(row).sign_object([values, digests], compress=True)


def base_of(row: Model, revision: str) -> tuple[JsonObject, dict[str, str]] | None:
    """Returns a revision's values and digests, or None if it is damaged or of a row since deleted."""
    try:
        values, digests = _signer(row).unsign_object(revision)
    except signing.BadSignature:
        return None
    return (values, digests) if values["id"] in (None, row.pk) else None


def revision_after(row: Model, revision: str, values: Mapping[str, Any]) -> str:
    """Returns the revision that a form stands at once it has saved these values."""
    base, digests = base_of(row, revision) or (_values(row), {})
    shown = {name: plain(values[name]) for name in values.keys() - _secrets(row)}
    return _signer(row).sign_object([base | shown, digests], compress=True)


@transaction.atomic
def save(
    row: Model,
    values: Mapping[str, Any],
    revision: str | None,
    action: Callable[..., Result],
    choices: Choices | None = None,
) -> Result:
    """Calls `action` with the values, merged with what was saved since `revision`. Raises EditConflict."""
    if not revision:
        return action(**values)
    merged, found = _merge(_as_stored(row), values, revision, choices or {})
    if found:
        raise EditConflict(found)
    return action(**merged)


def clashes(row: Model, values: Mapping[str, Any], revision: str) -> list[Clash]:
    return _merge(row, values, revision, {})[1]


@transaction.atomic
def delete(row: Model, revision: str | None, action: Callable[..., None], *args: Any) -> None:
    """Calls `action`, unless that would delete an edit made since `revision`."""
    if revision and (stored := _as_stored(row)).pk:
        values, digests = base_of(stored, revision) or ({}, {})
        now = _values(stored) | _secrets(stored)
        if not values or any(
            _digest(now.get(name)) != digest
            for name, digest in (digests | {name: _digest(each) for name, each in values.items()}).items()
        ):
            raise EditConflict(message=_("Someone changed this after you opened it. Look at it again first."))
    action(*args)


@dataclass(frozen=True)
class _WholeClash(Clash):
    """A clash that was found between digests, and is shown with other values."""

    found_key: str = ""

    @property
    def key(self) -> str:
        return self.found_key


def _merge(
    row: Model, values: Mapping[str, Any], revision: str, choices: Choices
) -> tuple[dict[str, Any], list[Clash]]:
    secrets = _secrets(row)
    # An empty secret keeps the stored one.
    mine = {name: plain(value) for name, value in values.items() if value or name not in secrets}
    # A person's role in a team that they are not in is empty.
    theirs = dict.fromkeys(mine, "") | _values(row) | secrets
    # With no base, whatever differs is a clash.
    base, digests = base_of(row, revision) or ({}, dict.fromkeys(mine, "unknown"))
    sides = [
        {name: digests.get(name, base.get(name, "")) for name in mine},
        *(
            {name: _digest(side[name]) if name in digests else side[name] for name in mine}
            for side in (mine, theirs)
        ),
    ]
    result = three_way(sides[0], sides[1], sides[2], choices)
    merged = dict(values)
    for name, value in result.value.items():
        if value == sides[1][name]:
            continue
        if name in secrets:
            merged[name] = ""
        elif name == "is_admin" and theirs["is_admin_by_group"]:
            # To set it would make for good an admin whom a sign-on group made.
            del merged[name]
        else:
            merged[name] = _from_plain(row, name, theirs[name] if name in digests else value, values[name])
    return merged, [
        _shown(each, mine, theirs, secrets) if each.path[0] in digests else each for each in result.clashes
    ]


def _shown(clash: Clash, mine: JsonObject, theirs: JsonObject, secrets: Collection[str]) -> Clash:
    name = clash.path[0]
    if name in secrets:
        sides = _("The one that you entered"), _("The one that is stored now") if theirs[name] else ""
    else:
        sides = mine[name], theirs[name]
    return _WholeClash(clash.path, ABSENT, *sides, clash.choice, clash.key)


def _from_plain(row: Model, name: str, value: Any, mine: Any) -> Any:
    """Turns the keys of related rows back into rows."""
    if name not in {field.name for field in row._meta.get_fields() if field.is_relation}:
        return value
    if not row._meta.get_field(name).many_to_many:
        return getattr(row, name)
    return [each for each in {*mine, *getattr(row, name).all()} if plain(each) in value]


def _values(row: Model) -> JsonObject:
    values = {
        field.name: plain(getattr(row, field.name, None))
        for field in row._meta.concrete_fields
        if field.name not in _LEFT_OUT
    }
    for field in row._meta.many_to_many:
        values[field.name] = plain(getattr(row, field.name)) if row.pk else []
    if isinstance(row, Membership):
        values["role"] = row.hand_role
    if isinstance(row, User) and row.pk:
        values |= {f"role_{each.team_id}": each.hand_role for each in row.memberships.order_by("team")}
    return values


def _secrets(row: Model) -> dict[str, str]:
    """Returns, by the name that sets it, a mark that changes with each secret and tells nothing of it."""
    stored = {}
    if isinstance(row, User):
        stored = {"password": row.password}
    elif isinstance(row, ConnectionValue | LanguageModel):
        stored = {"key" if isinstance(row, LanguageModel) else "secret": row.ciphertext}
    elif isinstance(row, Webhook):
        # Both are encrypted afresh with each save.
        try:
            url, secret = row.unsealed()
        except KeyUnavailable:
            url = secret = ""
        stored = {"url": url, "secret": secret}
    salt = f"revision {row._meta.label} {row.pk}"
    return {
        name: text and salted_hmac(salt, text, algorithm="sha256").hexdigest()
        for name, text in stored.items()
    }


def _as_stored(row: Model) -> Model:
    """Returns the row as it is now, kept from other writers. One that is not stored has no `pk`."""
    model = row.__class__
    if model not in _FOUND_BY:
        return current(row)
    keys = {name: getattr(row, name) for name in _FOUND_BY[model]}
    if isinstance(owner := keys[_FOUND_BY[model][0]], Model):
        locked(owner)
    if found := model._default_manager.filter(**keys).first():
        return locked(found)
    return model(**keys) if row.pk else row


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _signer(row: Model) -> signing.Signer:
    return signing.Signer(salt=f"revision {row._meta.label}")
