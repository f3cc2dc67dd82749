"""Test cases as people paste them: a message a line, or cells copied from a spreadsheet."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from skills_app.spec import limits
from skills_app.spec.problems import InputError, Problem, _, problem
from skills_app.spec.skill import Case, Skill

from . import pasted_rows, updates, values
from .pasted_rows import Row
from .sheets import columns

# Beside those of a spreadsheet that is imported.
_MESSAGE_HEADINGS = {"text", "query", "input", "prompt", "usermessage", "userinput", "用户输入", "用户问题"}
_HEADINGS_WITHIN = 10

_HEADINGS = problem(_("This looks like a heading."))
_TITLE = problem(_("This stands above the headings."))
_TOTAL = problem(_("This looks like a total."))
_OTHER_SKILL = problem(_("This row names another skill."))


@dataclass(frozen=True)
class Line:
    number: int
    # Only what the line or the form states is set, so that a known case keeps the rest.
    case: Case
    # Why it is left out, unless someone picks it.
    doubt: Problem | None = None

    def outcome(self, known: Mapping[str, Case]) -> tuple[Case, str]:
        """Returns the case as it would be stored, and whether that is `new`, `changed` or `unchanged`."""
        if (old := known.get(self.case.key)) is None:
            return self.case, "new"
        [case] = updates.with_cases([old], [self.case])
        return case, "unchanged" if case.model_dump() == old.model_dump() else "changed"


@dataclass(frozen=True)
class PastedCases:
    lines: list[Line]
    warnings: list[Problem]
    # Whether nothing had to be guessed.
    is_plain: bool

    def taken(self, picked: Collection[int] | None = None) -> list[Line]:
        """Returns the picked lines, or else all that are not in doubt."""
        return [each for each in self.lines if (not each.doubt if picked is None else each.number in picked)]

    def cases(self, picked: Collection[int] | None = None) -> list[Case]:
        return updates.distinct_cases((each.number, each.case) for each in self.taken(picked))


def read_cases(text: str, skill: Skill, stated: dict[str, Any], *, whole_lines: bool = False) -> PastedCases:
    """Reads pasted test cases.

    `stated` holds a case's fields for lines that do not. `whole_lines` looks for no cells.
    """
    if whole_lines:
        rows = [(number, [line]) for number, line in enumerate(text.splitlines(), start=1) if line.strip()]
        return PastedCases([_line(row, {"message": 0}, stated) for row in rows], [], is_plain=True)
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in pasted_rows.split(text, _fit)]
    header = _known_header(rows)
    body = [row for row in rows if not header or row[0] > header[0]]
    layout = _layout(header[1] if header else [], [cells for _number, cells in body])
    header = header or _unknown_header(rows, layout)
    unread = {index for _number, cells in body for index, cell in enumerate(cells) if cell}
    unread -= set(layout.values())
    lines = []
    for row in rows:
        if doubt := _doubt(row, header, layout, skill, is_last=row is rows[-1]):
            lines.append(_doubted(row, layout, stated, doubt))
        elif not header and any(_cell(row[1], index) for index in unread):
            raise _misplaced(row[0])
        else:
            lines.append(_line(row, layout, stated))
    warnings = []
    if header and unread:
        names = (_cell(header[1], index) or f"#{index + 1}" for index in sorted(unread))
        template = _("These columns are unknown, and were not read: %(names)s.")
        warnings.append(problem(template, names=values.listed(names)))
    is_guess = any(each.doubt or "\n" in each.case.message for each in lines) or (
        "\t" not in text and len(layout) > 1
    )
    return PastedCases(lines, warnings, is_plain=not (warnings or is_guess))


def _fit(rows: list[list[str]]) -> int:
    """Scores a separator.

    Messages hold commas too, so one separates only under headings, or beside expectations.
    """
    wide = [cells for cells in rows if pasted_rows.width(cells) > 1]
    expecting = sum(any(columns.is_choice("expect", cell) for cell in cells) for cells in wide)
    known = set(map(_meaning, wide[0])) - {""} if wide else set()
    is_even = len(rows) > 1 and len({len(cells) for cells in rows}) == 1
    if "message" in known and (len(known) > 1 or is_even):
        return len(wide) + expecting
    return expecting if expecting and 2 * (expecting + 1) > len(rows) else 0


def _meaning(heading: str) -> str:
    column = columns.column_of(heading)
    if column == "examples" or values.folded(heading[:100]) in _MESSAGE_HEADINGS:
        return "message"
    return column if column in ("name", *columns.CASE_COLUMNS) else ""


def _known_header(rows: list[Row]) -> Row | None:
    """Returns the first row of several cells, or the first of a plain list, if it names a column."""
    first = next(
        (row for row in rows[:_HEADINGS_WITHIN] if pasted_rows.width(row[1]) > 1), rows[0] if rows else None
    )
    if first is None or any(columns.is_choice("expect", cell) for cell in first[1]):
        return None
    meanings = set(map(_meaning, first[1]))
    return (
        first if "message" in meanings or (pasted_rows.width(first[1]) > 1 and "expect" in meanings) else None
    )


def _unknown_header(rows: list[Row], layout: dict[str, int]) -> Row | None:
    """Returns the first row of several cells, if it has another word where those below have expectations."""
    first = next((row for row in rows if pasted_rows.width(row[1]) > 1), None)
    word = _cell(first[1], layout.get("expect")) if first else ""
    return first if word and not columns.is_choice("expect", word) else None


def _layout(headings: list[str], body: list[list[str]]) -> dict[str, int]:
    """Returns the place of each column: by its heading, or else by what it holds."""
    meanings = list(map(_meaning, headings))
    layout = {meaning: meanings.index(meaning) for meaning in meanings if meaning}
    free: dict[int, list[str]] = {}
    for cells in body:
        for index, cell in enumerate(cells):
            if cell and index not in layout.values():
                free.setdefault(index, []).append(cell)
    if "message" not in layout:
        # A column of numbers counts the rows. Its first cell may be a heading.
        worded = [index for index, cells in free.items() if not all(map(str.isdecimal, cells[1:] or cells))]
        layout["message"] = min(worded or free, default=len(headings))
    # Under an unknown heading, yes and no could mean anything.
    for column in ("expect",) if headings else ("expect", "must_pass"):
        for index in sorted(each for each in free if each > layout["message"] or headings):
            fitting = sum(columns.is_choice(column, cell) for cell in free[index])
            if 2 * fitting >= len(free[index]) and index not in layout.values():
                layout.setdefault(column, index)
    return layout


def _doubt(
    row: Row, header: Row | None, layout: dict[str, int], skill: Skill, *, is_last: bool
) -> Problem | None:
    number, cells = row
    if header and number < header[0]:
        return _TITLE
    if header and (number == header[0] or (cells == header[1] and pasted_rows.width(cells) > 1)):
        return _HEADINGS
    expects = columns.is_choice("expect", _cell(cells, layout.get("expect")))
    if pasted_rows.is_total(cells) and not expects and (is_last or pasted_rows.width(cells) > 1):
        return _TOTAL
    return None if _cell(cells, layout.get("name")) in ("", skill.name, skill.title) else _OTHER_SKILL


def _doubted(row: Row, layout: dict[str, int], stated: dict[str, Any], doubt: Problem) -> Line:
    try:
        return replace(_line(row, layout, stated), doubt=doubt)
    except InputError:
        text = _cell(row[1], layout["message"]) or next(filter(None, row[1]))
        return Line(row[0], Case(message=text[: limits.MESSAGE_CHARACTERS], **stated), doubt)


def _line(row: Row, layout: dict[str, int], stated: dict[str, Any]) -> Line:
    number, cells = row
    message = _cell(cells, layout["message"]).strip()
    if not 0 < len(message) <= limits.MESSAGE_CHARACTERS:
        raise InputError(
            problem(_("Line %(line)s needs a message of at most 8,000 characters."), line=number)
        )
    own = {each: cell for each in ("expect", "must_pass") if (cell := _cell(cells, layout.get(each)))}
    if not all(columns.is_choice(column, cell) for column, cell in own.items()):
        raise _misplaced(number)
    read = {column: columns.value_of(column, cell) for column, cell in own.items()}
    if cell := _cell(cells, layout.get("earlier")):
        read["earlier"] = columns.value_of("earlier", cell)
    return Line(number, Case(message=message, **(stated | read)))


def _cell(cells: list[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def _misplaced(number: int) -> InputError:
    template = _(
        "Line %(line)s: after the message may come first, served or not served, "
        "and then yes or no for “must pass”."
    )
    return InputError(problem(template, line=number))
