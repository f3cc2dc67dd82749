"""The `setup` command, which prints the link that creates the first admin."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from console.ops import links, startup


class Command(BaseCommand):
    help = "Prints the one-time link that creates the first admin."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        with startup.explaining_failures():
            startup.require_migrated()
            line = links.first_admin_line(settings.PUBLIC_URL or "http://127.0.0.1:8000")
        if not line:
            raise CommandError("There is an admin already. `changepassword NAME` sets a forgotten password.")
        self.stdout.write(line)
