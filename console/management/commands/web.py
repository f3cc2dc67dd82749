"""The `web` command, which runs the web server alone."""

import logging
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from console.management import web_server
from console.ops import startup
from skills_app.actions import handlers
from skills_app.models import User
from skills_app.models.workers import Process

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Runs the web server alone: pages, the API and the agents' routes. Calls need a `worker`."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)"
        )
        parser.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: 8000)")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        with (
            web_server.until_stopped(),
            startup.explaining_failures(),
            web_server.listen(host, port) as listener,
        ):
            handlers.installed()
            startup.require_migrated()
            if not User.objects.filter(is_admin=True).exists():
                # The link is a secret, which a service's log is no place for.
                logger.warning("There is no admin yet. `skill-console setup` prints a link that creates one.")
            with startup.joined(Process.Role.WEB) as process:
                encoder = web_server.settle_encoder()
                server = web_server.WebServer(process, settings.DRAIN_SECONDS)
                address = web_server.address_of(listener)
                logger.info("Skill Console is at %s and routes with the encoder: %s", address, encoder)
                server.run([listener])
