"""The one reader of rows in text: cells pasted from a spreadsheet, typed with separators, or saved as CSV."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from skills_app.spec import limits, names
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem

from . import values

MOST_CELLS = 1_000_000
FIRST_ROWS = 50

# The line that a row starts in, and its cells.
Row = tuple[int, list[str]]
# How well a separator fits, judged by the first rows that it gives. 0 is not at all.
Fit = Callable[[list[list[str]]], int]

_SEPARATORS = "\t,;，；|"
_SEPARATOR_LINE = re.compile(r'"?sep=([\t,;，；|])"?\n')
# A cell between tabs that starts with a quotation mark. The group is set if the mark also ends it.
_OPENS_WITH_QUOTE = re.compile(r'(?<![^\t\n])(?:"((?:[^"]|"")*+)"(?![^\t\n])|"[^\t\n]*)')
_TOTAL = re.compile(r"((grand|sub)?totals?|sum|合计|总计|小计|共计)\d*(条|rows?)?|共\d+条")


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[JsonObject]
    # What was left out, or may not be meant.
    warnings: list[Problem]


def split(text: str, fit: Fit, *, is_file: bool = False) -> list[Row]:
    """Splits a text into its rows that are not empty.

    Where no separator fits, a comma is part of the text.
    """
    text = values.without_fence(_with_plain_line_ends(text))
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], "\n" + text[declared.end() :]
    else:
        separator = _separator(text, fit, is_file)
    return [row for row in _rows(text, separator, is_file) if width(row[1])]


def read_cells(text: str) -> list[list[str]]:
    """Reads a block of copied cells, without headings. An empty row keeps its place."""
    rows = _rows(_with_plain_line_ends(text), "\t", is_file=False)
    return [[cell.strip() for cell in cells] or [""] for _line, cells in rows]


def read_table(text: str) -> Table:
    """Reads a look-up table, whose first line names the columns."""
    return table_of(split(text, table_fit))


def read_rows(text: str) -> list[JsonObject]:
    return read_table(text).rows


def table_fit(rows: list[list[str]]) -> int:
    """Returns the number of rows that are as wide as the headings."""
    header = next((cells for cells in rows if width(cells) > 1), None)
    return sum(len(cells) == len(header) for cells in rows) if header else 0


def table_of(rows: list[Row]) -> Table:
    # Rows of one cell above a wider table are its title.
    start = next((index for index, (_line, cells) in enumerate(rows) if width(cells) > 1), 0)
    if len(rows) - start < 2:
        raise InputError(problem(_("There must be a line of column names, and at least one row below it.")))
    (header_line, header), *body = rows[start:]
    headings = _filled(header)
    if len(set(headings.values())) < len(headings):
        raise InputError(problem(_("Give each column its own name in line %(line)s."), line=header_line))
    above = _("Line %(line)s stands above the column names, and was not read.")
    table = Table(list(headings.values()), [], [problem(above, line=line) for line, _cells in rows[:start]])
    for line, cells in body:
        filled = _filled(cells)
        if filled.keys() - headings.keys():
            raise InputError(problem(_("Line %(line)s has more cells than there are columns."), line=line))
        if filled == headings and len(filled) > 1:
            template = _("Line %(line)s repeats the column names, and was not read.")
            table.warnings.append(problem(template, line=line))
        # Markdown draws a rule under the headings.
        elif line > header_line + 1 or not all(re.fullmatch(":?---+:?", cell) for cell in filled.values()):
            table.rows.append({heading: filled.get(index, "") for index, heading in headings.items()})
    if is_total(cells):
        template = _("Line %(line)s looks like a total. It is kept as a row, so take it out if it is one.")
        table.warnings.append(problem(template, line=line))
    if _is_units(table.rows):
        template = _("Line %(line)s looks like units. It is kept as a row, so take it out if it is that.")
        table.warnings.append(problem(template, line=body[0][0]))
    if not table.rows:
        raise InputError(problem(_("There must be a line of column names, and at least one row below it.")))
    return table


def _is_units(rows: list[JsonObject]) -> bool:
    """Returns whether the first row names nothing, and has a word above a column of numbers."""
    if len(rows) < 2 or next(iter(rows[0].values())):
        return False
    worded = [column for column, cell in rows[0].items() if cell and not re.search(r"\d", cell)]
    return any(all(re.fullmatch(r"[-\d.,]+", row[column]) for row in rows[1:]) for column in worded)


def under_parameters(rows: list[JsonObject], declared: Collection[str]) -> list[JsonObject]:
    """Names each column like the parameter that it stands for, unless two would then share a name."""
    spelled = {column: names.parameter_for(column, declared) for column in rows[0]}
    if len(set(spelled.values())) < len(spelled):
        return rows
    return [{spelled[column]: cell for column, cell in row.items()} for row in rows]


def width(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_total(cells: list[str]) -> bool:
    first = next((cell for cell in cells if cell.strip()), "")
    return bool(_TOTAL.fullmatch(values.folded(first[:100])))


def counted(so_far: int, cells: int) -> int:
    if (total := so_far + max(cells, 1)) > MOST_CELLS:
        raise TooLarge(problem(_("A spreadsheet can hold at most %(limit)s cells."), limit=MOST_CELLS))
    return total


def _with_plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))


def _separator(text: str, fit: Fit, is_file: bool) -> str:
    fits = {}
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        # The rows up to a fault still tell, and reading them all then names it.
        with suppress(InputError):
            filled = (cells for _line, cells in _rows(text, separator, is_file) if width(cells))
            rows.extend(islice(filled, FIRST_ROWS))
        # Spreadsheets copy with tabs, and nobody types one.
        if separator == "\t" and not is_file and 2 * sum(width(cells) > 1 for cells in rows) > len(rows):
            return separator
        fits[separator] = fit(rows)
    return max(fits, key=fits.__getitem__)


def _rows(text: str, separator: str, is_file: bool) -> Iterator[Row]:
    is_copied = separator == "\t" and not is_file
    # The csv module's own limit is below that of a skill.
    csv.field_size_limit(max(csv.field_size_limit(), limits.SKILL_BYTES))
    reader = csv.reader(
        io.StringIO(_with_own_quotes_kept(text) if is_copied else text),
        delimiter=separator,
        skipinitialspace=not is_copied,
        strict=True,
    )
    line, cells_read = 1, 0
    try:
        for cells in reader:
            cells_read = counted(cells_read, len(cells))
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        template = _("Line %(line)s has a quotation mark without its pair, or a cell that is too long.")
        raise InputError(problem(template, line=line)) from None


def _with_own_quotes_kept(text: str) -> str:
    """Escapes the quotation marks that are part of a cell.

    Spreadsheets copy a cell in quotation marks only if it needs them. Any others are a part of it.
    """
    rest, count = _OPENS_WITH_QUOTE.subn(lambda cell: "x" if cell[1] is None else "", text)
    is_all_quoted = count > 1 and not rest.strip()

    def kept(cell: re.Match[str]) -> str:
        if cell[1] is not None and (is_all_quoted or re.search(r'[\t\n"]', cell[1])):
            return cell[0]
        return '"{}"'.format(cell[0].replace('"', '""'))

    return _OPENS_WITH_QUOTE.sub(kept, text)


def _filled(cells: list[str]) -> dict[int, str]:
    return {index: cell.strip() for index, cell in enumerate(cells) if cell.strip()}
