"""The `rotate_key` command, which encrypts every secret again under the first key."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from skills_app.actions import policy
from skills_app.actions.admin import rotate_key

from ._acting import ActingCommand


class Command(ActingCommand):
    help = "Encrypts every secret under the first key, and says which keys are no longer needed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--generate", action="store_true", help="first put a new key in the home")

    def handle(self, *args: Any, generate: bool, **options: Any) -> None:
        policy.require_admin(actor := self.actor(options))
        keys = settings.ENCRYPTION_KEYS
        if generate:
            if keys.given:
                raise CommandError(
                    "Put a new key first in SKILL_CONSOLE_ENCRYPTION_KEYS, without --generate."
                )
            keys.generate()
        result = rotate_key.rotate(actor)
        self.stdout.write(f"Secrets moved to the key {result.key_name}: {result.moved.total()}")
        for name in rotate_key.spare_keys():
            place = "SKILL_CONSOLE_ENCRYPTION_KEYS" if name in keys.given else keys.file
            self.stdout.write(f"No longer needed, except to restore older backups: {name}, in {place}")
        if len(keys) == 1 and not keys.given and not result.unreadable:
            self.stderr.write("It is the only key. To replace it, add --generate.")
        if result.unreadable:
            advice = "These could not be read. Bring their keys back, or type the secrets again:"
            raise CommandError("\n  ".join([advice, *result.unreadable]))
        if others := rotate_key.keys_in_use() - {result.key_name}:
            raise CommandError(
                f"A running process still encrypts with {', '.join(sorted(others))}. "
                "Restart it with the new keys, and run this again."
            )
