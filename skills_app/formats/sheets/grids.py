"""CSV and xlsx files as rows of text, in and out. What people wrote never becomes a formula."""

import csv
import datetime
import io
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from skills_app.formats import files, pasted_rows
from skills_app.formats.batch import Batch, Place
from skills_app.formats.pasted_rows import Row
from skills_app.spec.problems import InputError, _, problem

LONGEST_CELL = 32_767

_FORMULA = re.compile(r"'*\s*[=+\-@]")
# XML cannot hold these, so xlsx spells them _x0001_.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|FFF[EF])_")


@dataclass
class Grid:
    # The file, and for a workbook its tab.
    name: str
    # Each row that is not empty, with its number.
    rows: list[Row] = field(default_factory=list)
    # Of a tab: its file.
    workbook: str = ""


def of_csv(name: str, text: str, fit: pasted_rows.Fit) -> Grid:
    rows = pasted_rows.split(text, fit, is_file=bool(name))
    return Grid(name, [(line, list(map(_without_apostrophe, cells))) for line, cells in rows])


def of_workbook(batch: Batch, path: str) -> list[Grid]:
    content = batch.files.contents[path]
    files.reserve_unpacked(batch.files, content)
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_tabs(batch, path, content))
    except InputError:
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file.
        raise unreadable_workbook() from None


def unreadable_workbook() -> InputError:
    return InputError(problem(_("This is not a workbook that can be read. Save it as .xlsx or CSV.")))


def to_file(tabs: dict[str, list[list[str]]], format_name: str) -> bytes:
    """Writes the tabs as `xlsx`, or the first as `csv`."""
    return _to_csv(next(iter(tabs.values()))) if format_name == "csv" else _to_workbook(tabs)


def _to_csv(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    # Without the mark, Excel reads the file in the computer's own code page.
    return text.getvalue().encode("utf-8-sig")


def _to_workbook(tabs: dict[str, list[list[str]]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    workbook, wrapped, bold = Workbook(), Alignment(wrap_text=True, vertical="top"), Font(bold=True)
    workbook.remove(workbook.worksheets[0])
    for title, rows in tabs.items():
        sheet = workbook.create_sheet(title)
        sheet.freeze_panes = "A2"
        for number, row in enumerate(rows, start=1):
            for column, text in enumerate(row, start=1):
                cell = sheet.cell(
                    number, column, _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
                )
                cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
                if number == 1:
                    cell.font = bold
                    dimension = sheet.column_dimensions[cell.column_letter]
                    dimension.width, dimension.number_format = 30, "@"
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def _without_apostrophe(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _tabs(batch: Batch, path: str, content: bytes) -> Iterator[Grid]:
    # It takes a while to load, and the processes that serve agents never need it.
    from openpyxl import load_workbook

    # Only the second reading shows a formula whose result was never saved.
    shown, typed = (
        load_workbook(io.BytesIO(content), read_only=True, data_only=each) for each in (True, False)
    )
    cells_read = 0
    for sheet, formulas in zip(shown.worksheets, typed.worksheets, strict=True):
        grid = Grid(f"{path}[{sheet.title}]", workbook=path)
        if sheet.sheet_state != "visible":
            batch.warn(Place(grid.name), problem(_("This tab is hidden, and was not read.")))
            continue
        for number, (cells, sources) in enumerate(zip(_rows(sheet), _rows(formulas), strict=True), start=1):
            cells_read = pasted_rows.counted(cells_read, len(cells))
            texts = []
            for cell, source in zip(cells, sources, strict=True):
                is_unsaved = source.data_type == "f" and cell.value is None and cell.data_type == "n"
                if is_unsaved or cell.data_type == "e":
                    template = _("%(cell)s holds an error or a formula without a result, so it is empty.")
                    batch.warn(Place(grid.name, number), problem(template, cell=source.coordinate))
                texts.append("" if cell.data_type == "e" else _as_shown(cell))
            if pasted_rows.width(texts):
                grid.rows.append((number, texts))
        cells_read = _fill_merged_cells(sheet, grid.rows, cells_read)
        yield grid


def _fill_merged_cells(sheet: Any, rows: list[Row], cells_read: int) -> int:
    """Gives each row the value of a cell that is merged over it, and returns the new count of cells."""
    from openpyxl.worksheet.cell_range import CellRange

    # openpyxl lists merged cells only when it holds a whole workbook in memory, with each covered cell.
    with sheet._get_source() as source:
        areas = [CellRange(each.decode()) for each in _MERGED.findall(source.read())]
    numbers = [number for number, _cells in rows]
    wide = [number for number, cells in rows if pasted_rows.width(cells) > 1]
    below_headings = set(wide[1:])
    for area in areas:
        covered = rows[bisect_left(numbers, area.min_row) : bisect_left(numbers, area.max_row + 1)]
        if not covered or covered[0][0] != area.min_row:
            continue
        value = "".join(covered[0][1][area.min_col - 1 : area.min_col])
        # A title, a heading or a note across the columns stays one cell.
        end = area.max_col if area.min_row in below_headings else area.min_col
        for _number, cells in covered:
            cells_read = pasted_rows.counted(cells_read, end - min(len(cells), area.min_col - 1))
            cells += [""] * (end - len(cells))
            cells[area.min_col - 1 : end] = [value] * (end - area.min_col + 1)
    return cells_read


def _rows(sheet: Any) -> Any:
    # Some programs declare a wrong size, and rows beyond it would be lost.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.date().isoformat() if value.time() == datetime.time() else value.isoformat(" ")
    if type(value) in (int, float):
        if re.fullmatch("0{2,30}", cell.number_format) and value == int(value):
            return f"{int(value):0{len(cell.number_format)}d}"
        if cell.number_format.endswith("%"):
            return f"{value * 100:.12g}%"
        return str(value) if type(value) is int else f"{value:.15g}"
    text = "" if value is None else str(value)
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text).replace("\r\n", "\n")
