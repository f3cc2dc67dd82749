"""Brings every stored secret under the first encryption key."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from skills_app.actions import audit, policy
from skills_app.models import User, encryption
from skills_app.models.encryption import KeyUnavailable, SecretColumns


@dataclass
class Rotation:
    key_name: str
    # Rows, by the name of the key that they were under.
    moved: Counter[str] = field(default_factory=Counter)
    unreadable: list[str] = field(default_factory=list)


@transaction.atomic
def rotate(actor: User) -> Rotation:
    policy.require_admin(actor)
    rotation = Rotation(encryption.current_key_name())
    for columns in encryption.secret_columns():
        for row in _filled(columns).values("pk", columns.key_name, *columns.ciphertexts):
            try:
                _move(columns, row, rotation)
            except KeyUnavailable as error:
                rotation.unreadable.append(f"{columns.model._meta.verbose_name} {row['pk']}: {error}")
    if rotation.moved:
        audit.record(actor, "encryption.rotate", rotation.key_name, from_keys=dict(rotation.moved))
    return rotation


def keys_in_use() -> set[str]:
    return {
        name
        for columns in encryption.secret_columns()
        for name in _filled(columns).values_list(columns.key_name, flat=True)
    }


def spare_keys() -> list[str]:
    needed = {encryption.current_key_name(), *keys_in_use()}
    return [name for name in settings.ENCRYPTION_KEYS if name not in needed]


def _filled(columns: SecretColumns) -> QuerySet[Any]:
    return columns.model._base_manager.exclude(Q(**dict.fromkeys(columns.ciphertexts, "")))


def _move(columns: SecretColumns, row: dict[str, Any], rotation: Rotation) -> None:
    old_key = row[columns.key_name]
    # Those under the first key are read too, to notice a key that was replaced under its old name.
    secrets = {name: encryption.decrypt(old_key, row[name]) for name in columns.ciphertexts if row[name]}
    if old_key == rotation.key_name:
        return
    values = {}
    for name, secret in secrets.items():
        values[columns.key_name], values[name] = encryption.encrypt(secret)
    # Matching the whole row leaves alone a secret that someone typed meanwhile.
    if columns.model._base_manager.filter(**row).update(**values):
        rotation.moved[old_key] += 1
