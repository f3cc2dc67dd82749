"""What the readers of the formats gather, before any of it is checked as a skill."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem
from skills_app.spec.skill import Case, Risk, Tool

from .files import Files
from .marks import Marked

# How much of a skill a file speaks for, which decides what importing it again may replace.
Extent = Literal["whole", "definition", "partial"]


class ImportTooLarge(TooLarge):
    """Refuses the whole import, where other errors lose only their entry."""


class Handler(Protocol):
    """An installed Python handler."""

    @property
    def name(self) -> str: ...
    @property
    def risk(self) -> Risk: ...
    @property
    def context(self) -> Sequence[str]: ...
    @property
    def parameters(self) -> JsonObject: ...
    @property
    def needs_connection(self) -> bool: ...


@dataclass(frozen=True)
class Options:
    # The connection that the tools call. Without one, their drafts ask for it.
    connection: str = ""
    # OpenAPI operations to take, each by name, operationId, tag or "GET /path". None takes all.
    operations: Collection[str] | None = None
    # Of text files that are not Unicode, such as "gb18030".
    encoding: str = ""
    # The skill whose look-up table a spreadsheet holds.
    rows_for: str = ""
    # The skill that a spreadsheet's examples and cases are for, where its rows name none.
    messages_for: str = ""
    # Of the MCP server that the tools came from, under the connection's address.
    mcp_path: str | None = None
    # A description with more operations is only listed, until some are picked.
    most_unpicked: float = math.inf
    # Put before the names of imported skills and tools, to keep them apart from another team's or service's.
    prefix: str = ""

    # What the installation knows, and a file does not.
    connection_urls: Collection[str] = ()
    existing_tool: Callable[[str], Tool | None] = lambda _name: None
    handler: Callable[[str], Handler | None] = lambda _name: None
    has_skill: Callable[[str], bool] = lambda _name: False
    has_tool: Callable[[str], bool] = lambda _name: False
    # For a Postman collection that is read from a disk: the environment files next to it.
    environments_beside: Callable[[], dict[str, bytes]] = dict

    @property
    def name_start(self) -> str:
        return self.prefix and f"{self.prefix.rstrip('_')}_"


@dataclass(frozen=True)
class Place:
    file: str
    line: int | None = None
    label: str = ""

    def __str__(self) -> str:
        position = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return f"{position} {self.label[:120]}".strip()


@dataclass
class Entry:
    """A skill document. Unless it is whole, its names are still as the file spells them."""

    document: JsonObject
    place: Place
    extent: Extent
    warnings: list[Problem] = field(default_factory=list)
    marked: Marked | None = None
    # Of a spreadsheet's row: the columns, filled or not.
    columns: Sequence[str] = ()


@dataclass
class Addition:
    """Lines of a spreadsheet for a skill that is defined elsewhere, and named by its name or title."""

    skill: str
    place: Place = Place("")
    examples: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    rows: list[JsonObject] = field(default_factory=list)
    marked: Marked | None = None


@dataclass(frozen=True)
class Operation:
    """An operation of an OpenAPI description, for people to pick from."""

    name: str
    method: str
    path: str
    summary: str
    tags: tuple[str, ...]
    is_picked: bool = False


@dataclass
class Batch:
    files: Files
    options: Options
    entries: list[Entry] = field(default_factory=list)
    # Read last, since their steps name tools of any file.
    workflows: list[tuple[JsonObject, Place]] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    errors: list[Problem] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    base_urls: list[str] = field(default_factory=list)
    matched_picks: set[str] = field(default_factory=set)
    # Files that were read as a part of another.
    used_files: set[str] = field(default_factory=set)
    schema_parts: int = 0
    # For each exported workbook, the columns of its tab of test cases, if every row of that was read.
    case_columns: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def text(self, path: str) -> str:
        return self.files.text(path, self.options.encoding)

    def add(self, entry: Entry) -> None:
        self.make_room_for(1)
        self.entries.append(entry)

    def list_operation(self, operation: Operation, total: int, *other_names: str) -> bool:
        """Lists one of a file's `total` operations to pick from, and returns whether it is picked."""
        spellings = (operation.name, f"{operation.method} {operation.path}", *operation.tags, *other_names)
        known = {each.casefold() for each in spellings if each}
        matched = {pick for pick in self.options.operations or () if pick.strip().casefold() in known}
        self.matched_picks |= matched
        takes_all = self.options.operations is None and total <= self.options.most_unpicked
        self.operations.append(replace(operation, is_picked=takes_all or bool(matched)))
        return self.operations[-1].is_picked

    def make_room_for(self, count: int) -> None:
        if len(self.entries) + len(self.workflows) + count > limits.SKILLS_PER_RELEASE:
            template = _("A file can hold at most %(limit)s skills.")
            raise ImportTooLarge(problem(template, limit=limits.SKILLS_PER_RELEASE))

    def warn(self, place: Place, *found: Problem) -> None:
        # A schema that is used twice has the same fault twice.
        self.warnings += {each.line(): each.about(str(place)) for each in found}.values()

    @contextmanager
    def leaving_out(self, place: Place) -> Iterator[None]:
        """Catches an input error, so that it loses only what stands at `place`."""
        try:
            yield
        except ImportTooLarge:
            raise
        except InputError as error:
            self.errors += [each.about(each.subject or str(place)) for each in error.problems]
