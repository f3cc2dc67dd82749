"""Reads spreadsheets: rows of skills, of examples or cases for skills, or of a look-up table."""

from collections.abc import Callable, Iterator

from pydantic import ValidationError

from skills_app.formats import marks, naming, pasted_rows, skill_fields, updates, values
from skills_app.formats.batch import Addition, Batch, Entry, Place
from skills_app.formats.pasted_rows import Row
from skills_app.spec import documents
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, _, problem
from skills_app.spec.skill import Case

from . import columns
from .grids import Grid

_NAMING = {"name", "title"}
_QUESTIONS = {"message", "answer"}


def header_score(cells: list[str]) -> int:
    found = set(map(columns.column_of, cells)) - {""}
    return len(found) if len(found) > 1 and (found & _NAMING or found >= _QUESTIONS) else 0


def messages_score(cells: list[str]) -> int:
    """Scores a row as a header of messages, which need not name the skill."""
    return len(cells) if set(map(columns.column_of, cells)) & {"examples", "message"} else 0


def header_fit(rows: list[list[str]]) -> int:
    return max(map(header_score, rows), default=0)


def messages_fit(rows: list[list[str]]) -> int:
    return max(map(messages_score, rows), default=0)


def header_of(grid: Grid, score: Callable[[list[str]], int]) -> Row | None:
    candidates = [row for row in grid.rows[: pasted_rows.FIRST_ROWS] if score(row[1])]
    return max(candidates, key=lambda row: score(row[1]), default=None)


def read(batch: Batch, grid: Grid) -> None:
    if not (header := header_of(grid, header_score)):
        template = _(
            "No row names the columns. It needs Name or Title, and one such as Description or Examples."
        )
        raise InputError(problem(template))
    layout = [columns.column_of(heading) for heading in header[1]]
    is_export = "mark" in layout
    layout = ["" if each == "team" and not is_export else each for each in layout]
    stated = set(layout) - {"", "mark", *_NAMING}
    if stated and stated <= {"examples", *columns.CASE_COLUMNS} and (not is_export or "message" in stated):
        return _read_additions(batch, grid, _body(batch, grid, header, layout), layout)
    # Beside a description or an answer, a question is an example. It is the title too, if there is none.
    is_questions = not _NAMING.intersection(layout)
    meanings = {"message": "title" if is_questions else "examples"}
    meanings = dict.fromkeys(columns.CASE_COLUMNS, "") | meanings
    layout = [meanings.get(each, each) for each in layout]
    return _read_skills(batch, grid, _body(batch, grid, header, layout), layout, is_questions)


def read_messages(batch: Batch, grid: Grid) -> None:
    """Reads examples and cases, for the skill that was chosen unless a column names others."""
    if not (header := header_of(grid, messages_score)):
        raise InputError(problem(_("No row names the columns. It needs Example phrases or Message.")))
    known = {*_NAMING, "examples", *columns.CASE_COLUMNS}
    layout = [each if each in known else "" for each in map(columns.column_of, header[1])]
    _read_additions(batch, grid, _body(batch, grid, header, layout), layout)


def read_table(batch: Batch, grid: Grid) -> None:
    table = pasted_rows.table_of(grid.rows)
    batch.warn(place := Place(grid.name, grid.rows[0][0]), *table.warnings)
    batch.additions.append(Addition(batch.options.rows_for, place, rows=table.rows))


def _body(batch: Batch, grid: Grid, header: Row, layout: list[str]) -> list[Row]:
    """Returns the rows below the header. What `layout` does not read of them is reported."""
    rows = [row for row in grid.rows if row[0] > header[0] and row[1] != header[1]]
    # A workbook's tab of cases is often left empty.
    if not rows and batch.files.contents.keys() == {grid.name}:
        raise InputError(problem(_("There must be a line of column names, and at least one row below it.")))
    filled = {index for _number, cells in rows for index, cell in enumerate(cells) if cell.strip()}
    unread = [
        header[1][index].strip() or f"#{index + 1}"
        for index in sorted(filled)
        if layout[index : index + 1] == [""]
    ]
    if unread:
        template = _("These columns are unknown, and were not read: %(names)s.")
        batch.warn(Place(grid.name, header[0]), problem(template, names=values.listed(unread)))
    return rows


def _records(
    batch: Batch, grid: Grid, rows: list[Row], layout: list[str]
) -> Iterator[tuple[Place, JsonObject]]:
    """Yields each row's fields.

    A row that names no skill goes on with the one above, as under a merged cell.
    """
    names: JsonObject = {"name": batch.options.messages_for} if batch.options.messages_for else {}
    shared = {*columns.LIST_COLUMNS, *columns.CASE_COLUMNS, *(["mark"] if "message" in layout else [])}
    for number, cells in rows:
        pairs = [
            (column, cell) for column, cell in zip(layout, cells, strict=False) if column and cell.strip()
        ]
        # People empty a row and overlook its last cells.
        if pairs and all(column in columns.EXPORT_COLUMNS for column, _cell in pairs):
            continue
        own = {column: cell.strip() for column, cell in reversed(pairs) if column in _NAMING}
        goes_on = all(column in shared for column, _cell in pairs)
        names = own or (names if goes_on else {})
        place = Place(grid.name, number, names.get("name") or names.get("title") or f"#{number}")
        record = dict(names)
        with batch.leaving_out(place):
            if pasted_rows.width(cells[len(layout) :]):
                raise InputError(
                    problem(_("Line %(line)s has more cells than there are columns."), line=number)
                )
            if pairs and not names:
                raise InputError(problem(_("The entry has no name.")))
            for column, cell in pairs:
                _add_cell(record, column, cell)
            is_total = pasted_rows.is_total([place.label]) and record.keys() <= {*_NAMING, "priority"}
            if not pairs or is_total or (len(record) == 1 and pasted_rows.width(cells) == 1):
                batch.warn(place, problem(_("This row says nothing about a skill, and was not read.")))
            else:
                yield place, record


def _add_cell(record: JsonObject, column: str, cell: str) -> None:
    value = columns.value_of(column, cell)
    if record.get(column, value) != value and column in (
        *_NAMING,
        "priority",
        "answer",
        *columns.CASE_COLUMNS,
    ):
        raise InputError(problem(_("Two columns give this different values."), column))
    if column in columns.CASE_COLUMNS:
        record[column] = value
    else:
        skill_fields.extend(record, {column: value})


def _read_skills(batch: Batch, grid: Grid, rows: list[Row], layout: list[str], is_questions: bool) -> None:
    seen: dict[str, JsonObject] = {}
    for place, record in _records(batch, grid, rows, layout):
        marked = marks.Marked(
            marks.parse(record.pop("mark", "")),
            set(layout),
            batch.case_columns[grid.workbook] if grid.workbook else set(),
            has_name="name" in record,
        )
        name = record["name"] = record.get("name") or record["title"]
        with batch.leaving_out(place):
            if name in seen:
                _extend(seen[name], record)
                continue
            if is_questions:
                record["examples"] = list(dict.fromkeys([name, *record.get("examples", [])]))
                record.setdefault("description", name)
                record["title"] = name[:200]
            seen[name] = record
            own = [each for each in layout if each in skill_fields.FIELDS]
            batch.add(
                Entry(record, place, "partial", marked=marked if "mark" in layout else None, columns=own)
            )
    for record in seen.values():
        if "answer" in record:
            binding = {"kind": "table", "reply": record.pop("answer")}
            record["tools"] = [{"name": naming.skill_name(record["name"]), "binding": binding}]


def _extend(earlier: JsonObject, record: JsonObject) -> None:
    for column, value in record.items():
        if column not in columns.LIST_COLUMNS and earlier.get(column, value) != value:
            raise InputError(problem(_("An earlier entry is also named %(name)s."), name=record["name"]))
    skill_fields.extend(earlier, record)


def _read_additions(batch: Batch, grid: Grid, rows: list[Row], layout: list[str]) -> None:
    additions: dict[str, Addition] = {}
    cases: dict[str, list[tuple[int, Case]]] = {}
    errors_before, case_columns = len(batch.errors), batch.case_columns[grid.workbook or grid.name]
    for place, record in _records(batch, grid, rows, layout):
        name = record.get("name") or record["title"]
        with batch.leaving_out(place):
            if stated := {column: record[column] for column in columns.CASE_COLUMNS if column in record}:
                try:
                    cases.setdefault(name, []).append((place.line or 0, Case.model_validate(stated)))
                except ValidationError as error:
                    raise InputError(*documents.problems_of(error)) from None
            addition = additions.setdefault(name, Addition(name, place))
            addition.examples += record.get("examples", [])
            if "mark" in layout:
                mark = marks.parse(record.get("mark"))
                addition.marked = marked = addition.marked or marks.Marked(mark, case_fields=case_columns)
                if mark and stated:
                    marked.mark, marked.cases[cases[name][-1][1].key] = mark, mark
    for name, addition in additions.items():
        with batch.leaving_out(addition.place):
            addition.cases = updates.distinct_cases(cases.get(name, []))
            batch.additions.append(addition)
    # A row that could not be read must not pass for one that was deleted.
    if "mark" in layout and len(batch.errors) == errors_before:
        case_columns.update(set(layout) & set(columns.CASE_COLUMNS))
