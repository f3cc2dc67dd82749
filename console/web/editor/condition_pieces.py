"""The controls that a condition's row is a sentence of, and those for tables and lengths of time."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

from django.conf import settings
from django.utils.translation import gettext as _

from console.web import labels, typed_values
from console.web.workflows import condition_wording
from skills_app.spec import dataflow, expressions, jsontext
from skills_app.spec.conditions import checks
from skills_app.spec.conditions.rows import Duration, Table
from skills_app.spec.jsontext import JsonObject

from .form_data import Posted

_MINUTES = {"minutes": 1, "hours": 60, "days": 24 * 60}
_MOST_DAYS = 100_000
# Places whose clocks change in summer, and fixed offsets.
_ZONES = (
    *(f"America/{city}" for city in ("Los_Angeles", "Denver", "Chicago", "New_York")),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Asia/Kolkata", "Asia/Shanghai", "Australia/Sydney"),
    *(f"{hours:+03}:00" for hours in range(-12, 15)),
)


class Piece(NamedTuple):
    """A `word`, `picker`, `menu`, `box`, `button`, `rows` or `table`, as `workflows/pieces.html` draws it."""

    kind: str
    label: Any = ""
    # The control's name, or the button's op.
    name: str = ""
    # The control's value, or the form that draws it.
    value: Any = ""
    options: Any = None


def zone_options(chosen: str = "") -> dict[str, str]:
    zones = filter(None, [settings.TIME_ZONE, *_ZONES, chosen])
    return {"": _("with its own time zone")} | {each: condition_wording.zone(each) for each in zones}


@dataclass(frozen=True)
class DurationForm:
    prefix: str
    duration: Duration

    @property
    def pieces(self) -> list[Piece]:
        amount, unit = self.duration.in_units
        return [
            Piece("box", _("How long"), f"{self.prefix}.amount", str(amount)),
            Piece("menu", _("Unit"), f"{self.prefix}.unit", unit, labels.TIME_UNITS),
        ]

    def edited(self, posted: Posted) -> Duration:
        amount, unit = self.duration.in_units
        text = posted.value(f"{self.prefix}.amount", str(amount)).strip() or "0"
        per_unit = _MINUTES.get(posted.value(f"{self.prefix}.unit", unit), _MINUTES[unit])
        with posted.checking(self.prefix):
            minutes = Decimal(str(typed_values.read(text, "number"))) * per_unit
            if minutes == self.duration.minutes or (0 <= minutes <= _MOST_DAYS * 24 * 60 and not minutes % 1):
                return Duration(int(minutes))
            posted.errors[self.prefix] = _("Give a length of time in whole minutes, from 0 to 100,000 days.")
        return self.duration


@dataclass(frozen=True)
class TableForm:
    """A small table's headings and cells. Its keys are picked beside it."""

    prefix: str
    table: Table
    # The schema of what a cell is for.
    wanted: JsonObject

    @property
    def rows(self) -> list[tuple[str, list[str]]]:
        texts = ([self._shown(cell) for cell in cells] for cells in self.table.cells)
        return list(zip(self.table.rows, texts, strict=True))

    def edited(self, posted: Posted) -> Table:
        table, prefix = self.table, self.prefix
        rows, columns = (
            {
                index: heading
                if (typed := posted.line(f"{prefix}.{side}.{index}", heading)) is None
                else typed
                for index, heading in enumerate(headings)
                if len(headings) == 1 or not posted.asks("remove", f"{prefix}.{side}.{index}")
            }
            for side, headings in (("rows", table.rows), ("columns", table.columns))
        )
        new_row = ("",) * posted.asks("add", f"{prefix}.rows")
        new_column = ("",) * (bool(columns) and posted.asks("add", f"{prefix}.columns"))
        cells = [
            (*(self._cell(posted, row, column) for column in columns or [0]), *new_column) for row in rows
        ]
        return replace(
            table,
            rows=(*rows.values(), *new_row),
            columns=(*columns.values(), *new_column),
            cells=(*cells, *[("",) * len(cells[0])] * len(new_row)),
        )

    def _cell(self, posted: Posted, row: int, column: int) -> str:
        drawn = self.table.cells[row][column]
        if (text := posted.line(f"{self.prefix}.cells.{row}.{column}", self._shown(drawn))) is None:
            return drawn
        with posted.checking(self.prefix):
            if text and self._type == "array":
                return jsontext.dumps(typed_values.read_list(text, self._item_type))
            return text and jsontext.dumps(typed_values.read(text, self._type))
        return drawn

    def _shown(self, cell: str) -> str:
        literal = expressions.as_literal(cell)
        if isinstance(literal, list) and self._type == "array":
            return typed_values.show_list(literal, self._item_type)
        return literal if typed_values.needs_no_quotes(literal, self._type) else cell

    @property
    def _type(self) -> str:
        return dataflow.type_of(self.wanted)

    @property
    def _item_type(self) -> str:
        return dataflow.type_of(checks.member_of(self.wanted))
