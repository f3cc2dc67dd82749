"""The `serve` command, which migrates and then runs a web server and a worker."""

from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.db import connection

from console.management import web_server
from console.ops import links, startup
from console.ops.demo import link_secret, running_demo
from console.ops.worker_process import supervised_worker
from skills_app.actions import handlers
from skills_app.models.workers import Process

# The worker's own drain comes after this.
_WEB_DRAIN_SECONDS = 5


class Command(BaseCommand):
    help = "Migrates the database, then runs the web server and a worker on loopback until stopped."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--demo", action="store_true", help="also run the demo shop, with skills and people"
        )
        parser.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: 8000)")

    def handle(self, *args: Any, demo: bool, port: int, **options: Any) -> None:
        with web_server.until_stopped(), startup.explaining_failures(), ExitStack() as stack:
            listener = stack.enter_context(web_server.listen("127.0.0.1", port))
            url = settings.PUBLIC_URL or web_server.address_of(listener)
            if demo:
                settings.HAS_DEMO = settings.SERVES_DEMO = True
                settings.HANDLER_MODULES.append(settings.DEMO_HANDLERS)
            handlers.installed()
            call_command("migrate", verbosity=0)
            process = stack.enter_context(startup.joined(Process.Role.WEB))

            lines = [f"Skill Console is at {url}", f"Routing uses the encoder: {web_server.settle_encoder()}"]
            if demo:
                lines += _sign_in_lines(stack.enter_context(running_demo()), url)
            elif line := links.first_admin_line(url):
                lines.append(line)
            connection.close()

            server = web_server.WebServer(process, min(_WEB_DRAIN_SECONDS, settings.DRAIN_SECONDS))
            stack.enter_context(supervised_worker(lambda: server.should_exit))
            self.stdout.write("\n".join(lines))
            self.stdout.flush()
            server.run([listener])


def _sign_in_lines(sign_ins: dict[str, Any], url: str) -> list[str]:
    return [
        *(f"  {each['username']:<9} password: {each['password']}" for each in sign_ins["users"].values()),
        f"Their tokens and the agent's key are in {settings.HOME / 'demo.json'}",
        f"Open this link to try every role, with no password: {url}/demo/open/{link_secret()}/",
    ]
