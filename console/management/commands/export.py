"""The `export` command, which writes drafts or live skills to files."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from skills_app.actions.transfer.exports import export_skills
from skills_app.models import Environment, Team

from ._acting import ActingCommand


class Command(ActingCommand):
    help = "Writes the drafts that a person may see, or what is live in an environment."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("names", nargs="*", metavar="SKILL", help="without any, all")
        self.add_writing_arguments(parser)
        super().add_arguments(parser)
        parser.add_argument("--team", metavar="SLUG")
        parser.add_argument("--environment", metavar="SLUG", help="what is live there, and not the drafts")

    def handle(self, *args: Any, names: list[str], to: str, out: Path | None, **options: Any) -> None:
        self.require_folder(to, out)
        team, environment = options["team"], options["environment"]
        with self.naming_mistakes():
            export = export_skills(
                self.actor(options),
                to,
                names=names or None,
                team=self.named(Team, slug=team) if team else None,
                environment=self.named(Environment, slug=environment) if environment else None,
                strict=options["strict"],
                chinese=options["chinese"],
            )
            self.write(export, out)
