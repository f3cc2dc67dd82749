"""Saving a setting: validating it, and merging it with what others saved since its revision."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from django.core import signing
from django.db import IntegrityError, transaction
from django.db.models import Model
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from skills_app.models import ChatSetup, ConnectionValue, Environment, LanguageModel, Membership, User
from skills_app.models.access import GroupRole
from skills_app.models.connections import MORE
from skills_app.models.encryption import KeyUnavailable
from skills_app.models.notices import NoticeSettings, Webhook
from skills_app.spec.choices import folded
from skills_app.spec.jsontext import ABSENT, JsonObject
from skills_app.spec.merge import Choices, Clash, three_way

from .errors import Conflict, EditConflict, invalid, validate
from .locking import Row, locked

Result = TypeVar("Result")

# Columns that hold secrets, or that change without anyone's edit.
_LEFT_OUT = {
    *("password", "key_name", "ciphertext", "more_key_name", "more_ciphertext"),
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


def lock_if_saved(row: Row) -> Row:
    return row if row._state.adding else locked(row)


def save_fields(row: Model, values: Mapping[str, Any], permanent: Iterable[str] = ()) -> dict[str, Any]:
    """Returns the old and new value of each field that changed, for the audit log."""
    is_new = row._state.adding
    sets = {name for name in values if row._meta.get_field(name).many_to_many}
    changed = {}
    for name, value in values.items():
        old, new = None if is_new else comparable_value(getattr(row, name)), comparable_value(value)
        if old != new:
            changed[name] = [old, new]
        if name not in sets:
            setattr(row, name, value)
    for name in permanent:
        if name in changed and not is_new:
            raise invalid(name, _("This cannot be changed, because skills and agents refer to it."))
    validate(row)
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        raise Conflict(_("Someone else saved the same thing at the same moment. Try again.")) from None
    for name in sets:
        getattr(row, name).set(values[name])
    return changed


def require_distinct(row: Model, values: Mapping[str, Any], field: str, message: str = "") -> None:
    """Refuses a new value that another row has. One that was already shared may stay."""
    stored = "" if row._state.adding else getattr(row, field)
    value = values.get(field, getattr(row, field))
    if folded(value) != folded(stored) and is_taken(row, field, value):
        raise invalid(field, message or _("This name is already taken. Choose one that tells them apart."))


def is_taken(row: Model, field: str, value: str) -> bool:
    """Tells whether another row has the value, in any case, width or spacing."""
    rows = row.__class__._default_manager.exclude(pk=row.pk)
    # The built-in environments, and people who gave no name, are shown under names that are not stored.
    is_shown = field == "name" and isinstance(row, Environment | User)
    others = map(str, rows) if is_shown else rows.values_list(field, flat=True)
    return bool(value) and folded(value) in map(folded, others)


def comparable_value(value: Any) -> Any:
    """Returns a field's value as JSON that compares equal whether it came from a form, the API or a row."""
    if hasattr(value, "all"):
        value = list(value.all())
    if isinstance(value, list):
        items = [comparable_value(item) for item in value]
        return sorted(items) if value and isinstance(value[0], Model) else items
    if isinstance(value, Model):
        return getattr(value, "slug", None) or getattr(value, "username", str(value))
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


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
    shown = {name: comparable_value(values[name]) for name in values.keys() - _secrets(row, values)}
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
    secrets = _secrets(row, values)
    # An empty secret keeps the stored one.
    mine = {name: comparable_value(value) for name, value in values.items() if value or name not in secrets}
    # A person's role in a team that they are not in is empty.
    theirs = dict.fromkeys(mine, "") | _values(row) | secrets
    # With no base, whatever differs is a clash.
    base, digests = base_of(row, revision) or ({}, dict.fromkeys(mine, "unknown"))
    # A credential may be newer than the revision.
    digests = dict.fromkeys(secrets, _digest("")) | digests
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
    return [each for each in {*mine, *getattr(row, name).all()} if comparable_value(each) in value]


def _values(row: Model) -> JsonObject:
    values = {
        field.name: comparable_value(getattr(row, field.name, None))
        for field in row._meta.concrete_fields
        if field.name not in _LEFT_OUT
    }
    for field in row._meta.many_to_many:
        values[field.name] = comparable_value(getattr(row, field.name)) if row.pk else []
    if isinstance(row, Membership):
        values["role"] = row.hand_role
    if isinstance(row, User) and row.pk:
        values |= {f"role_{each.team_id}": each.hand_role for each in row.memberships.order_by("team")}
    return values


def _secrets(row: Model, given: Iterable[str] = ()) -> dict[str, str]:
    """Returns, by the name that sets it, a mark that changes with each secret and tells nothing of it."""
    stored = {}
    if isinstance(row, User):
        stored = {"password": row.password}
    elif isinstance(row, LanguageModel):
        stored = {"key": row.ciphertext}
    elif isinstance(row, ConnectionValue):
        names = ["username", "proxy_password", "client_key", "key_password", "clear_secret"]
        names += [name for name in given if name.startswith(MORE)]
        stored = dict.fromkeys(names, "") | {"secret": row.ciphertext}
        with suppress(KeyUnavailable):
            stored |= row.more_secrets()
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
        return lock_if_saved(row)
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
