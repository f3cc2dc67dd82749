"""A condition as rows that read as sentences, or as CEL.

Rows hold values, and a count or a sum holds rows again, so these forms draw and read one another.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from console.web import labels
from skills_app.spec import conditions, dataflow, field_paths, limits
from skills_app.spec.conditions import checks, rows
from skills_app.spec.conditions.rows import (
    BLANK,
    WITHOUT_VALUE,
    Aggregate,
    Calculation,
    Clause,
    Condition,
    Duration,
    Each,
    Elapsed,
    Keyed,
    OneItem,
    Pairs,
    Row,
    Table,
    Value,
)
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path

from . import condition_edits
from .condition_edits import A_DAY, DIRECTIONS, ENDS, FUNCTIONS, LISTS
from .condition_pieces import DurationForm, Piece, TableForm, zone_options
from .form_data import Posted
from .value_form import OTHER_FIELD, TYPED, Fields, ListForm, ValueForm

_AMOUNTS = ("integer", "number", "string")
# The ways to reach into a list or an object.
_MEMBERS = ("keyed", *ENDS)
_ALL_KINDS = (*FUNCTIONS, *_MEMBERS, "table", *DIRECTIONS, "calculation")


@dataclass(frozen=True)
class ConditionForm:
    prefix: str
    source: str
    fields: Fields

    @cached_property
    def parsed(self) -> Condition | None:
        parsed = conditions.parse(self.source)
        # Editing its rows would drop a comment.
        return None if parsed and self.source.count("//") > parsed.source.count("//") else parsed

    @property
    def is_formula(self) -> bool:
        earlier = self.fields.earlier
        return self.parsed is None or (f"{self.prefix}.formula" in earlier.data) != earlier.asks(
            "view", self.prefix
        )

    @cached_property
    def rows(self) -> "RowsForm":
        return RowsForm(self.prefix, self.parsed if self.parsed and self.source else _one(BLANK), self.fields)

    def edited(self, posted: Posted) -> str:
        if f"{self.prefix}.formula" in posted.data or self.parsed is None:
            typed = posted.text(f"{self.prefix}.formula", self.source)
            return self.source if typed is None else typed.strip()
        edited = self.rows.edited(posted)
        # A formula keeps its own spelling until one of its rows is changed.
        if edited == self.rows.condition:
            return self.source
        return "" if edited.clauses == (BLANK,) else edited.source


@dataclass(frozen=True)
class RowsForm:
    prefix: str
    condition: Condition
    fields: Fields
    depth: int = 0
    # Whether its last row may be removed.
    is_optional: bool = False

    @cached_property
    def rows(self) -> list["RowForm"]:
        return [RowForm(self, index, each) for index, each in enumerate(self.condition.clauses)]

    @property
    def has_several(self) -> bool:
        return len(self.condition.clauses) > 1

    @property
    def is_blank(self) -> bool:
        return self.condition.clauses == (BLANK,)

    @property
    def focus_after_removal(self) -> str:
        """The nearest control that is sure to be there once a row is gone."""
        if len(self.rows) > 2 or not self.depth:
            return f"add.{self.prefix}"
        owner = self.prefix.rpartition(".")[0]
        return f"{owner}.pick" if self.is_optional else f"{owner}.field.pick"

    def edited(self, posted: Posted) -> Condition:
        kept = [form for form in self.rows if not posted.asks("remove", form.prefix)]
        clauses = [form.edited(posted) for form in kept] + [BLANK] * posted.asks("add", self.prefix)
        joint = posted.value(f"{self.prefix}.joint", self.condition.joint)
        # Without its premise, what was required holds always.
        if joint not in labels.JOINTS or (joint == "when" and posted.asks("remove", self.rows[0].prefix)):
            joint = "all"
        return Condition(tuple(clauses or [BLANK] * (not self.is_optional)), joint)


@dataclass(frozen=True)
class RowForm:
    parent: RowsForm
    index: int
    row: Row

    @property
    def prefix(self) -> str:
        return f"{self.parent.prefix}.{self.index}"

    @property
    def lead(self) -> str:
        """The word that joins the row to the one before it."""
        joint = self.parent.condition.joint
        if joint == "when" and self.index < 2:
            return _("then require") if self.index else _("Only when")
        return "" if not self.index else _("or") if joint == "any" else _("and")

    @cached_property
    def pieces(self) -> list[Piece]:
        match self.row:
            case Condition():
                return [Piece("rows", value=self._inner)]
            case Each():
                return [*self._field.pieces, *self._items.pieces, Piece("rows", value=self._inner)]
        if self.row == BLANK:
            return self._field.pieces
        # Two comparisons may have the same words, and then the row's own stands for both.
        names = {labels.OPERATORS[name]: name for name in (*self._fitting, self.row.operator)}
        options = {name: text for text, name in names.items()}
        operator = Piece("menu", _("Comparison"), f"{self.prefix}.operator", self.row.operator, options)
        return [*self._field.pieces, operator, *(self._value.pieces if self._takes_value else [])]

    def edited(self, posted: Posted) -> Row:
        row = self.row
        if isinstance(row, Condition):
            return self._inner.edited(posted)
        kind = self._field.kind_in(posted)
        if isinstance(row, Each):
            row = replace(row, items=self._items.edited(posted), condition=self._inner.edited(posted))
            if kind in labels.QUANTIFIERS:
                return replace(row, quantifier=kind)
        if kind in labels.JOINTS:
            return Condition((BLANK, row) if kind == "when" else (row, BLANK), kind)
        if kind in labels.QUANTIFIERS:
            variable = rows.variable(len(self._fields.variables))
            return Each(
                kind, condition_edits.as_list(self._clause.field, self._fields), variable, _one(BLANK)
            )
        return self._edited_clause(posted)

    def _edited_clause(self, posted: Posted) -> Clause:
        operator = posted.value(f"{self.prefix}.operator", self._clause.operator)
        now = replace(self, row=Clause(self._field.edited(posted), operator))
        fitting = now._fitting
        # A comparison that the person chose outlasts a change of field, if it still fits.
        may_stay = fitting == self._fitting or (operator in fitting and operator != self._fitting[0])
        if operator not in rows.OPERATORS or not may_stay:
            now = replace(now, row=replace(now._clause, operator=fitting[0]))
        if now._clause.operator in WITHOUT_VALUE or (not self._takes_value and not now._clause.field):
            return now._clause
        if not self._takes_value:
            return replace(now._clause, value=now._value.blank)
        value = self._value.edited(posted)
        if now._value.wanted != self._value.wanted:
            is_ordered = now._clause.operator in rows.ORDERS
            kept = condition_edits.fitted(value, now._value.wanted or {}, is_ordered=is_ordered)
            value = now._value.blank if kept is None else kept
        return replace(now._clause, value=value)

    @property
    def _fields(self) -> Fields:
        return self.parent.fields

    @property
    def _clause(self) -> Clause:
        return self.row if isinstance(self.row, Clause) else BLANK

    @property
    def _takes_value(self) -> bool:
        return self._clause != BLANK and self._clause.operator not in WITHOUT_VALUE

    @cached_property
    def _schema(self) -> JsonObject:
        return checks.schema_of(self._clause.field, self._fields.schema)

    @cached_property
    def _fitting(self) -> tuple[str, ...]:
        return condition_edits.operators_for(self._clause.field, self._fields)

    @cached_property
    def _field(self) -> "OperandForm":
        """The first picker, which also decides the kind of row."""
        parent = self.parent
        joints = {"when": labels.JOINTS["when"]} if parent.condition.joint != "when" else {}
        if parent.has_several:
            joints |= {name: labels.JOINTS[name] for name in ("all", "any") if name != parent.condition.joint}
        return OperandForm(
            f"{self.prefix}.field",
            self._clause.field,
            self._fields,
            parent.depth + 1,
            _("Field"),
            row_kinds={_("Items of a list"): labels.QUANTIFIERS, _("Several conditions"): joints},
            row_kind=self.row.quantifier if isinstance(self.row, Each) else "",
        )

    @cached_property
    def _value(self) -> "OperandForm":
        operator, wanted = self._clause.operator, self._schema
        if operator in rows.AMONG:
            wanted = {"type": "array", "items": wanted}
        elif operator in rows.OF_LISTS:
            wanted = checks.member_of(wanted)
        elif operator in rows.OF_TEXTS:
            wanted = {"type": "string"}
        is_among = operator in rows.AMONG
        # One time less another is a length of time, and the schemas seldom say which texts are times.
        may_be_time = isinstance(self._clause.field, Calculation) and not wanted
        return OperandForm(
            f"{self.prefix}.value",
            self._clause.value,
            self._fields,
            self.parent.depth + 1,
            _("Value"),
            wanted=wanted,
            kinds=(*_MEMBERS, "table") if is_among else (*_ALL_KINDS, *["duration"] * may_be_time),
            types=LISTS if is_among else (),
        )

    @cached_property
    def _items(self) -> "OperandForm":
        assert isinstance(self.row, Each)
        depth = self.parent.depth + 2
        return _list_form(f"{self.prefix}.items", self.row.items, self._fields, depth)

    @cached_property
    def _inner(self) -> RowsForm:
        depth = self.parent.depth + 1
        if isinstance(self.row, Each):
            return RowsForm(
                f"{self.prefix}.rows", self.row.condition, self._fields.within(self.row), depth + 1
            )
        assert isinstance(self.row, Condition)
        return RowsForm(f"{self.prefix}.rows", self.row, self._fields, depth)


@dataclass(frozen=True)
class OperandForm:
    """One value in a row: a field, something typed, or something that is worked out from other values."""

    prefix: str
    value: Value
    fields: Fields
    depth: int
    label: str
    # The schema of what the value is for, if it may be typed.
    wanted: JsonObject | None = None
    kinds: tuple[str, ...] = _ALL_KINDS
    types: tuple[str, ...] = ()
    unset: str = ""
    # A row's first picker offers kinds of rows too, by heading.
    row_kinds: dict[str, dict[str, Any]] = field(default_factory=dict)
    row_kind: str = ""

    @cached_property
    def picker(self) -> ValueForm:
        # Each level takes up to two of the parser's, and what is picked here needs levels of its own.
        has_room = self.depth < limits.ROW_DEPTH - 4
        names = [each for each in self.kinds if has_room and (each not in DIRECTIONS or self._has_now)]
        worked_out = {
            name: text for name, text in labels.COMPUTED_VALUES.items() if name in (*names, self._kind)
        }
        groups = {**(self.row_kinds if has_room or self.row_kind else {}), _("Worked out"): worked_out}
        kinds = {
            heading: {f"@{name}": text for name, text in group.items()}
            for heading, group in groups.items()
            if group
        }
        form = ListForm if dataflow.type_of(self.wanted) == "array" else ValueForm
        return form(
            self.prefix,
            self.value if isinstance(self.value, str) else "",
            self.fields,
            self.wanted or {},
            (OTHER_FIELD,) if self.wanted is None else (TYPED, OTHER_FIELD),
            self.types,
            kinds,
            self._kind and f"@{self._kind}",
        )

    @property
    def blank(self) -> Value:
        return A_DAY if self.wanted == checks.DURATION else self.picker.blank

    @cached_property
    def pieces(self) -> list[Piece]:
        value, parts, prefix = self.value, self._parts, self.prefix
        unset = self.unset or (_("Choose a field…") if self.wanted is None else "")
        pieces = [Piece("picker", self.label, unset, self.picker)]
        match value:
            case "" if self.picker.picked == OTHER_FIELD:
                pieces.append(Piece("button", _("Use this field"), "redraw", f"{prefix}.pick"))
            case Aggregate():
                pieces += parts["items"].pieces
                if "of" in parts:
                    pieces += [
                        Piece("word", pgettext("sum over a list, of a field", "of")),
                        *parts["of"].pieces,
                    ]
                pieces += self._where_pieces(value)
            case OneItem():
                pieces += [*parts["items"].pieces, *self._rest_pieces(value.items, value.rest)]
                pieces += self._where_pieces(value)
            case Pairs():
                pieces += [*parts["first"].pieces, Piece("word", _("as “first”, and"))]
                pieces += [*parts["second"].pieces, Piece("word", _("as “second”"))]
            case Keyed():
                pieces += [*parts["owner"].pieces, Piece("word", _("under the key")), *parts["key"].pieces]
                pieces += self._rest_pieces(value.owner, value.rest)
            case Table():
                pieces += [Piece("word", _("rows by")), *parts["row_key"].pieces]
                pieces += [Piece("word", _("columns by")), *parts["column_key"].pieces]
                pieces.append(Piece("table", value=TableForm(prefix, value, self.wanted or {})))
            case Elapsed():
                pieces += parts["moment"].pieces
                if value.moment:
                    zones = zone_options(value.zone)
                    pieces.append(Piece("menu", _("Time zone"), f"{prefix}.zone", value.zone, zones))
            case Duration():
                own = DurationForm(prefix, value).pieces
                return own if self.wanted == checks.DURATION else pieces + own
            case Calculation():
                sign = Piece("menu", _("Sign"), f"{prefix}.sign", value.sign, labels.SIGNS)
                pieces += [Piece("word", "("), *parts["left"].pieces, sign, *parts["right"].pieces]
                pieces.append(Piece("word", ")"))
        return pieces

    def kind_in(self, posted: Posted) -> str:
        picked = posted.value(f"{self.prefix}.pick", self.picker.picked)
        return picked.removeprefix("@") if picked.startswith("@") else ""

    def edited(self, posted: Posted) -> Value:
        kind = self.kind_in(posted)
        if kind not in labels.COMPUTED_VALUES:
            is_typed_time = kind == "typed" and self.wanted == checks.DURATION
            return A_DAY if is_typed_time else self.picker.edited(posted)
        value = self._with_edited_parts(posted)
        return value if kind == self._kind else condition_edits.as_kind(value, kind, self.fields)

    @property
    def _has_now(self) -> bool:
        return "now" in self.fields.roots

    @property
    def _kind(self) -> str:
        match self.value:
            case Aggregate(kind) | OneItem(kind) | Elapsed(kind):
                return kind
            case str():
                return self.row_kind
        return type(self.value).__name__.lower()

    @cached_property
    def _parts(self) -> dict[str, "OperandForm"]:
        """The forms of the values within this one, by their names in it."""
        value, depth = self.value, self.depth + 1

        def part(
            name: str, label: str, fields: Fields = self.fields, **options: Any
        ) -> dict[str, OperandForm]:
            options = {"kinds": _MEMBERS, "types": _AMOUNTS} | options
            return {
                name: OperandForm(
                    f"{self.prefix}.{name}", getattr(value, name), fields, depth, label, **options
                )
            }

        match value:
            case Aggregate():
                items = {"items": _list_form(f"{self.prefix}.items", value.items, self.fields, depth)}
                if value.function == "count" or (not value.items and value.of == value.variable):
                    return items
                return items | part(
                    "of", _("What to take from each item"), self.fields.within(value), kinds=_ALL_KINDS
                )
            case OneItem():
                return {
                    "items": _list_form(f"{self.prefix}.items", value.items, self.fields, depth, ("array",))
                }
            case Pairs():
                options: dict[str, Any] = {"types": ("array",), "unset": _("Choose a list…")}
                return part("first", _("The list"), **options) | part("second", _("The list"), **options)
            case Keyed():
                owner = _list_form(f"{self.prefix}.owner", value.owner, self.fields, depth)
                return {"owner": owner} | part("key", _("The key"))
            case Table():
                columns = part("column_key", _("Columns"), unset=_("No columns"))
                return part("row_key", _("Rows")) | columns
            case Elapsed():
                return part("moment", _("Time"), kinds=("min", "max", *_MEMBERS))
            case Calculation():
                options = {"wanted": {"type": "number"}, "kinds": _ALL_KINDS}
                left = part("left", _("First value"), **options)
                options["kinds"] += ("duration",) * (value.sign in "+-")
                return left | part("right", _("Second value"), **options)
        return {}

    @cached_property
    def _where(self) -> RowsForm | None:
        if not isinstance(self.value, Aggregate | OneItem) or not self.value.where:
            return None
        fields = self.fields.within(self.value)
        return RowsForm(f"{self.prefix}.where", self.value.where, fields, self.depth + 1, is_optional=True)

    def _where_pieces(self, value: Aggregate | OneItem) -> list[Piece]:
        if self._where:
            return [Piece("rows", _("only the items where"), value=self._where)]
        where = f"{self.prefix}.where"
        adding = Piece("button", _("Only some items"), f"add:{where}", f"{where}.0.field.pick")
        return [adding] if value.items else []

    def _edited_where(self, posted: Posted) -> Condition | None:
        where = self._where.edited(posted) if self._where else None
        where = where or (_one(BLANK) if posted.asks("add", f"{self.prefix}.where") else None)
        return where if where and where.clauses else None

    def _edited_rest(self, posted: Posted, rest: Path) -> Path:
        if (text := posted.line(f"{self.prefix}.rest", field_paths.dotted(rest))) is None:
            return rest
        return field_paths.parse(text.replace(" › ", ".")) if text else ()

    def _rest_pieces(self, owner: Value, chosen: Path) -> list[Piece]:
        held = checks.held_by(checks.schema_of(owner, self.fields.schema))
        paths = [path for path, _part in dataflow.fields(held)]
        if not chosen and (not owner or dataflow.type_of(held) not in ("", "object")):
            return []
        name, label, rest = f"{self.prefix}.rest", _("Field of that item"), field_paths.dotted(chosen)
        options = {field_paths.dotted(path): " › ".join(map(str, path)) for path in (*paths, chosen) if path}
        menu = Piece("menu", label, name, rest, {"": _("the whole item")} | options)
        return [Piece("word", "›"), menu if paths else Piece("box", label, name, rest)]

    def _with_edited_parts(self, posted: Posted) -> Value:
        value, prefix = self.value, self.prefix
        parts: dict[str, Any] = {name: form.edited(posted) for name, form in self._parts.items()}
        match value:
            case Aggregate():
                edited = replace(value, **parts, where=self._edited_where(posted))
                if edited.items == value.items:
                    return edited
                return condition_edits.with_something_to_take(edited, self.fields)
            case Keyed():
                return replace(value, **parts, rest=self._edited_rest(posted, value.rest))
            case OneItem():
                rest = self._edited_rest(posted, value.rest)
                return replace(value, **parts, where=self._edited_where(posted), rest=rest)
            case Pairs():
                return replace(value, **parts)
            case Table():
                table = replace(TableForm(prefix, value, self.wanted or {}).edited(posted), **parts)
                is_rekeyed = (table.row_key, table.column_key) != (value.row_key, value.column_key)
                return condition_edits.with_headings(table, self.fields) if is_rekeyed else table
            case Elapsed():
                zone = posted.value(f"{prefix}.zone", value.zone)
                return replace(value, **parts, zone=zone if zone in zone_options(value.zone) else "")
            case Duration():
                return DurationForm(prefix, value).edited(posted)
            case Calculation():
                sign = posted.value(f"{prefix}.sign", value.sign)
                return replace(value, **parts, sign=sign if sign in labels.SIGNS else value.sign)
        return value


def _one(row: Row) -> Condition:
    return Condition((row,))


def _list_form(
    prefix: str, items: Value, fields: Fields, depth: int, types: tuple[str, ...] = LISTS
) -> OperandForm:
    kinds, unset = (*_MEMBERS, "pairs"), _("Choose a list…")
    return OperandForm(prefix, items, fields, depth, _("The list"), kinds=kinds, types=types, unset=unset)
