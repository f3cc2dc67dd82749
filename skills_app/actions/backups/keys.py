"""Checks for the encryption keys that a backup needs. It holds the stored secrets, and none of the keys."""

from skills_app.models import encryption

from .archive import Manifest
from .tables import Tables


def samples(tables: Tables) -> dict[str, str]:
    """Returns one stored secret for each key's name.

    It picks a readable one if there is any, since a key may have been replaced.
    """
    found: dict[str, str] = {}
    for model, key_column, columns in encryption.secret_columns(tables.values()):
        for name, *ciphertexts in model._base_manager.values_list(key_column, *columns):
            for ciphertext in filter(None, ciphertexts):
                if name not in found or _opens(name, ciphertext):
                    found[name] = ciphertext
    return found


def missing(manifest: Manifest) -> list[str]:
    return [name for name, sample in manifest.key_samples.items() if not _opens(name, sample)]


def _opens(key_name: str, ciphertext: str) -> bool:
    try:
        encryption.decrypt(key_name, ciphertext)
    except encryption.KeyUnavailable:
        return False
    return True
