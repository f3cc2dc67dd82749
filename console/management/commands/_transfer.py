"""What `convert`, `import` and `export` share. It touches no database, since `convert` has none."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from skills_app.formats import exports, imports
from skills_app.spec.problems import InputError, Problem


class TransferCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def add_reading_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--connection", default="", metavar="NAME", help="that the tools call")
        parser.add_argument(
            "--operation",
            action="append",
            dest="operations",
            metavar="PICK",
            help='take only this operation: its name, operationId, tag, folder or "GET /path"; repeatable',
        )
        parser.add_argument("--encoding", default="", help="of text that is not Unicode, such as gb18030")

    def reading_options(self, options: dict[str, Any], **more: Any) -> imports.Options:
        return imports.Options(options["connection"], options["operations"], options["encoding"], **more)

    def add_writing_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--to", required=True, choices=exports.FORMATS)
        parser.add_argument("--out", type=Path, metavar="DIR", help="write files into DIR, and print nothing")
        parser.add_argument("--strict", action="store_true", help="for the provider's strict mode")
        parser.add_argument("--chinese", action="store_true", help="head a spreadsheet's columns in Chinese")

    def require_folder(self, format_name: str, out: Path | None) -> None:
        if out is None and format_name not in (*exports.JSON_FORMATS, "csv"):
            raise CommandError(f"--to {format_name} writes files. Name their folder with --out.")

    @contextmanager
    def naming_mistakes(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}") from None
        except InputError as error:
            raise CommandError(f"{path}: {error}" if path else error) from None

    def report(self, label: str, problems: list[Problem]) -> None:
        for each in problems:
            self.stderr.write(f"{label}: {each.line()}")

    def write(self, export: exports.Export, out: Path | None) -> None:
        self.report("Warning", export.warnings)
        for name, content in export.files.items():
            if out is None:
                self.stdout.write(content.decode(), ending="")
            else:
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (out / name).write_bytes(content)
