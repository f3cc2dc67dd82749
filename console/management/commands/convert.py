"""The `convert` command, which turns skills from one format into another without a database."""

import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from skills_app.formats import exports, imports
from skills_app.formats.batch import Handler

from ._transfer import TransferCommand


class Command(TransferCommand):
    help = "Converts a file, zip or folder of skills or tool definitions. It needs no database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)
        self.add_writing_arguments(parser)
        self.add_reading_arguments(parser)

    def handle(self, *args: Any, path: Path, to: str, out: Path | None, **options: Any) -> None:
        self.require_folder(to, out)
        with self.naming_mistakes(path):
            found = imports.read_path(path, self.reading_options(options, handler=_handler))
            self.report("Warning", found.warnings)
            self.report("Left out", found.errors)
            for addition in found.additions:
                self.stderr.write(f"Left out: {addition.place}: it adds to a skill that is not in {path}.")
            if not found.skills:
                raise CommandError(f"{path}: no entry could be read.")
            self.write(
                exports.export(found.skills, to, strict=options["strict"], chinese=options["chinese"]), out
            )


def _handler(name: str) -> Handler | None:
    # Loaded only for files that come with code, since it imports the handlers' own dependencies.
    from skills_app.runtime import handlers

    modules = os.environ.get("SKILL_CONSOLE_HANDLERS", "").replace(",", " ").split()
    try:
        return handlers.discover(modules).get(name)
    except handlers.HandlerError as error:
        raise CommandError(error) from None
