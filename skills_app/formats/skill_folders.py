"""Folders that are one skill each: finding them, and reading the files beside the main one."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field

from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

from . import values
from .batch import Batch

SKILL_FILE = "skill.md"
MANIFESTS = ("manifest.json", "manifest.yaml", "manifest.yml")
SCHEMA_FILE = "schema.json"

_CODE_SUFFIXES = (
    *(".py", ".pyc", ".js", ".mjs", ".cjs", ".ts", ".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd"),
    *(".rb", ".pl", ".php", ".go", ".java", ".rs"),
)
# Room for people to add to the skill afterwards.
_SPARE_BYTES = 20_000


@dataclass
class Folder:
    path: str
    # The path of each file in the import, by its path within the folder.
    files: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def find(self, *names: str) -> str | None:
        """Returns the first of these files, in any letter case."""
        return next((path for name in names for own, path in self.files.items() if own.lower() == name), None)

    def code(self) -> list[str]:
        return [
            own for own in self.files if own.lower().endswith(_CODE_SUFFIXES) or own.startswith("scripts/")
        ]


def folders(paths: list[str], main_files: list[str]) -> Iterator[Folder]:
    """Yields the skills' folders. A file belongs to the nearest folder above it that has a main file."""
    found = {posixpath.dirname(path): Folder(posixpath.dirname(path)) for path in main_files}
    for path in paths:
        steps = path.split("/")
        for depth in range(len(steps) - 1, -1, -1):
            if folder := found.get("/".join(steps[:depth])):
                folder.files["/".join(steps[depth:])] = path
                break
    yield from found.values()


def with_references(
    batch: Batch, folder: Folder, document: JsonObject, read: list[str | None], warnings: list[Problem]
) -> JsonObject:
    """Returns `document` with the folder's other text files, as many as a skill can hold."""
    texts, unreadable, too_large = {}, [], []
    code = set(folder.code())
    for own, path in folder.files.items():
        try:
            if path not in read and own not in code:
                texts[own] = batch.text(path)
        except InputError:
            unreadable.append(own)
    room = limits.SKILL_BYTES - _SPARE_BYTES - _bytes(document)
    for size, own in sorted((_bytes({own: text}), own) for own, text in texts.items()):
        if (room := room - size) < 0:
            too_large.append(own)
            del texts[own]
    if unreadable:
        template = _("These files are not UTF-8 text, and were left out: %(names)s.")
        warnings.append(problem(template, names=values.listed(unreadable)))
    if too_large:
        template = _("A skill can hold at most 1 MB, so these files were left out: %(names)s.")
        warnings.append(problem(template, names=values.listed(too_large)))
    return {**document, "references": dict(sorted(texts.items()))} if texts else document


def _bytes(value: JsonObject) -> int:
    return len(jsontext.dumps(value).encode())
