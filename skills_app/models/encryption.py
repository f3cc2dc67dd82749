"""Secrets at rest. Each records the name of its key, so that several keys can be in use at once.

A model keeps one in the columns `key_name` and `ciphertext`, by which rotation finds it. Further secrets
take a prefix, as in `url_key_name` and `url_ciphertext`, and may share the plain `key_name`.
"""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps
from django.conf import settings
from django.db.models import Model


class KeyUnavailable(Exception):
    pass


class SecretColumns(NamedTuple):
    model: type[Model]
    key_name: str
    ciphertexts: list[str]


def secret_columns(models: Iterable[type[Model]] = ()) -> list[SecretColumns]:
    found = defaultdict(list)
    for model in models or apps.get_models():
        names = [field.name for field in model._meta.local_fields]
        for name in names:
            if name.endswith("ciphertext"):
                own_key = name.replace("ciphertext", "key_name")
                found[model, own_key if own_key in names else "key_name"].append(name)
    return [SecretColumns(model, key_name, names) for (model, key_name), names in found.items()]


def current_key_name() -> str:
    return next(iter(settings.ENCRYPTION_KEYS))


def encrypt(secret: str) -> tuple[str, str]:
    """Encrypts a secret under the current key, and returns the key's name and the ciphertext."""
    key_name = current_key_name()
    return key_name, _cipher(key_name).encrypt(secret.encode()).decode()


def decrypt(key_name: str, ciphertext: str) -> str:
    try:
        return _cipher(key_name).decrypt(ciphertext).decode()
    except (KeyError, InvalidToken):
        raise KeyUnavailable(f"The encryption key {key_name!r} is missing or has changed.") from None


def _cipher(key_name: str) -> Fernet:
    digest = hashlib.sha256(settings.ENCRYPTION_KEYS[key_name].encode()).digest()
    return Fernet(base64.urlsafe_b64encode(digest))
