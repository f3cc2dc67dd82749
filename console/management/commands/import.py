"""The `import` command, which makes drafts from files or an MCP server."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from console import responses
from skills_app.actions.transfer import imports
from skills_app.formats.imports import read_path
from skills_app.models import Team
from skills_app.spec import jsontext

from ._acting import ActingCommand


class Command(ActingCommand):
    help = "Makes drafts out of a file, zip, folder or MCP server. It fails if any entry was left out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("path", nargs="?", type=Path)
        source.add_argument(
            "--mcp",
            nargs="?",
            const="",
            metavar="URL_PATH",
            help="the tools of the MCP server at --connection",
        )
        parser.add_argument("--team", required=True, metavar="SLUG")
        super().add_arguments(parser)
        parser.add_argument("--preview", action="store_true", help="give the same report, and write nothing")
        parser.add_argument("--update", action="store_true", help="also update drafts of the same name")
        parser.add_argument("--only", action="append", metavar="SKILL", help="take only this; repeatable")
        parser.add_argument(
            "--overwrite",
            action="store_true",
            help="with --update: also undo what was saved since the export",
        )
        for side, holder in (("mine", "file"), ("theirs", "draft")):
            help_text = f"in this clash, keep the {holder}'s value; repeatable"
            parser.add_argument(f"--{side}", action="append", default=[], metavar="KEY", help=help_text)
        parser.add_argument("--prefix", default="", help="put before the names of imported skills and tools")
        parser.add_argument(
            "--auto-prefix", action="store_true", help="choose a prefix if other teams hold some of the names"
        )
        self.add_reading_arguments(parser)
        parser.add_argument(
            "--rows-for", default="", metavar="SKILL", help="whose look-up table a sheet holds"
        )
        parser.add_argument(
            "--messages-for", default="", metavar="SKILL", help="whose examples or cases it holds"
        )

    def handle(self, *args: Any, path: Path | None, **options: Any) -> None:
        actor, team = self.actor(options), self.named(Team, slug=options["team"])
        with self.naming_mistakes(path):
            report = imports.import_from(
                actor,
                team,
                partial(read_path, path) if path else imports.mcp_server_source(team, options["mcp"]),
                self.reading_options(
                    options, **{key: options[key] for key in ("rows_for", "messages_for", "prefix")}
                ),
                update=options["update"],
                auto_prefix=options["auto_prefix"],
                preview=options["preview"],
                only=dict.fromkeys(options["only"] or []) or None,
                overwrite=options["overwrite"],
                choices={key: side for side in ("mine", "theirs") for key in options[side]},
            )
        self.report("Warning", report.warnings)
        self.report("Left out", report.errors)
        if report.suggested_prefix:
            names = ", ".join(report.taken_names[:10])
            self.stderr.write(
                f"Other teams hold {names}. To keep both, add --prefix {report.suggested_prefix}."
            )
        self.stdout.write(jsontext.dumps(report.as_json(responses.problem_entry), indent=2))
        if report.errors:
            raise CommandError("Some entries were left out.")
