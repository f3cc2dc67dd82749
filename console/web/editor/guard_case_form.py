"""A guard's test: a field for each value that the guard reads, and the verdict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from console.web import typed_values
from console.web.workflows import wording
from skills_app.runtime.guards.cases import run_guard_case
from skills_app.runtime.guards.verdicts import Verdict
from skills_app.spec import dataflow, expressions, jsontext, limits, names
from skills_app.spec.expressions import Part
from skills_app.spec.guard_values import CASE_FIELDS, COUNTED, EACH, read_by, within
from skills_app.spec.guards import Guard, GuardCase
from skills_app.spec.jsontext import ABSENT, JsonObject
from skills_app.spec.skill import Skill

from .form_data import Posted, control_key
from .lookup_form import LookupsForm

_NEW_KEY = "key"


@dataclass(frozen=True)
class GivenValue:
    """One value of a test. What the guard does not read of it is not shown, and stays as it is."""

    prefix: str
    # The names that lead to it from its root, or from the item that it is part of.
    path: tuple[str, ...]
    schema: JsonObject
    # What the guard reads within it.
    reads: list[Part]
    value: Any
    is_within_item: bool = False

    @cached_property
    def kind(self) -> str:
        """`fields`, `items` of a list, `entries` by key, or `single` for what one control holds."""
        if self.is_list:
            has_fields = _names(within(self.reads, EACH)) or _part(self.schema, "items").get("properties")
            return "items" if has_fields or _holds_objects(self.value) else "single"
        if self.is_given and not isinstance(self.value, dict):
            return "single"
        if within(self.reads, EACH) or (
            _part(self.schema, "additionalProperties") and not _names(self.reads)
        ):
            return "entries"
        return "fields" if self._field_names else "single"

    @property
    def label(self) -> str:
        return (
            wording.field(("input", *self.path) if self.is_within_item else self.path)
            if self.path
            else _("Value")
        )

    @cached_property
    def parts(self) -> list["GivenValue"]:
        declared, others = _part(self.schema, "properties"), _part(self.schema, "additionalProperties")
        return [
            replace(
                self,
                prefix=f"{self.prefix}.{control_key(name)}",
                path=(*self.path, name),
                schema=_part(declared, name) or others,
                reads=within(self.reads, name),
                value=(self._held or {}).get(name, ABSENT),
            )
            for name in self._field_names
        ]

    @cached_property
    def members(self) -> list[tuple[str, "GivenValue"]]:
        """Each item or entry, with its key."""
        schema = _part(self.schema, "items" if self.is_list else "additionalProperties")
        held = self._held or []
        keyed = held.items() if isinstance(held, dict) else (("", item) for item in held)
        return [
            (key, GivenValue(f"{self.prefix}.{index}", (), schema, within(self.reads, key, EACH), item, True))
            for index, (key, item) in enumerate(keyed)
        ]

    @property
    def _field_names(self) -> list[str]:
        return _names(self.reads) or list(_part(self.schema, "properties") or self._held or ())

    @property
    def choices(self) -> dict[str, str]:
        values = typed_values.choices(self.schema)
        offered = {self._spelled(each): wording.value(jsontext.dumps(each)).strip('"') for each in values}
        return offered and {"": "", self.text: self.text} | offered

    @property
    def is_list(self) -> bool:
        if self.is_given:
            return isinstance(self.value, list)
        return self._type == "array" or (not self._type and COUNTED in self.reads)

    @property
    def text(self) -> str:
        if isinstance(self.value, list) and self.value:
            return typed_values.show_list(self.value, self._item_type)
        is_blank = not self.is_given or (self.value == {} and not self.path)
        return "" if is_blank else self._spelled(self.value)

    def edited(self, posted: Posted) -> Any:
        if self.kind == "single":
            if (text := posted.line(self.prefix, self.text)) is not None:
                with posted.checking(self.prefix):
                    return self._read(text) if text else ABSENT
            return self.value
        if self.kind == "fields":
            typed = (self._held or {}) | {part.path[-1]: part.edited(posted) for part in self.parts}
            given = {name: value for name, value in typed.items() if value is not ABSENT}
            return given if given or self.value == {} else ABSENT
        if self.kind == "items":
            kept = [part for _key, part in self.members if not posted.asks("remove", part.prefix)]
            items = [part.edited_or_blank(posted) for part in kept]
            items += [{}] * posted.asks("add", self.prefix)
            return items if items or self._held or posted.asks("empty", self.prefix) else self.value
        entries: JsonObject = {}
        for drawn, part in self.members:
            if not posted.asks("remove", part.prefix):
                if (key := posted.line(f"{part.prefix}:key", drawn) or drawn) in entries:
                    posted.errors[part.prefix] = _("Two entries have the key %(name)s.") % {"name": key}
                entries[key] = part.edited_or_blank(posted)
        if posted.asks("add", self.prefix):
            entries[names.unused(_NEW_KEY, entries)] = {}
        return entries if entries or self._held or posted.asks("empty", self.prefix) else self.value

    @property
    def is_given(self) -> bool:
        return self.value is not ABSENT

    def edited_or_blank(self, posted: Posted) -> Any:
        return {} if (value := self.edited(posted)) is ABSENT else value

    @property
    def _held(self) -> Any:
        return None if self.value is ABSENT else self.value

    @property
    def _type(self) -> str:
        return dataflow.type_of(self.schema)

    @property
    def _item_type(self) -> str:
        return dataflow.type_of(self.schema.get("items"))

    def _spelled(self, value: Any) -> str:
        return value if typed_values.needs_no_quotes(value, self._type) else jsontext.dumps(value)

    def _read(self, text: str) -> Any:
        if self.is_list or self._type == "array":
            return typed_values.read_list(text, self._item_type)
        return typed_values.read(text, self._type)


@dataclass(frozen=True)
class GuardCaseForm:
    prefix: str
    case: GuardCase
    guard: Guard
    skill: Skill
    lookups: LookupsForm

    @cached_property
    def values(self) -> list[GivenValue]:
        roots, reads = (
            self.lookups.fields.schema["properties"],
            read_by(self.guard.require, self.guard.message),
        )
        return [
            GivenValue(f"{self.prefix}.{name}", (root,), roots[root], inner, getattr(self.case, name))
            for root, name in CASE_FIELDS.items()
            if (inner := [path for path in within(reads, root) if path])
        ]

    @cached_property
    def verdict(self) -> Verdict:
        return run_guard_case(self.skill, self.guard, self.case, self.lookups.picker.tools)

    @property
    def holds(self) -> bool:
        return self.verdict.passed == self.case.allowed

    @property
    def is_blank(self) -> bool:
        case = self.case
        return not any([case.arguments, case.context, case.session, *case.lookups.values()])

    @property
    def has_time(self) -> bool:
        return bool(self.case.now) or _reads_time(self.guard.require)

    @property
    def tools(self) -> dict[str, str]:
        """The tools to choose from, the guard's first under the empty name that stands for it."""
        first, *others = self.skill.tools_guarded_by(self.guard) or [""]
        offered = [first] * (self.case.tool != first) + others + [self.case.tool] * bool(self.case.tool)
        return {"" if name == first != self.case.tool else name: name for name in offered}

    def edited(self, posted: Posted) -> JsonObject:
        case = self.case.model_dump()
        case |= posted.changed_lines(self.prefix, case, "title", "tool", "now")
        case["allowed"] = posted.flag(f"{self.prefix}.allowed", self.case.allowed)
        for each in self.values:
            case[CASE_FIELDS[each.path[0]]] = each.edited_or_blank(posted)
        return case


def new_case(require: str) -> JsonObject:
    # A test that took the present time would begin to fail one day.
    return {"now": timezone.now().isoformat(timespec="seconds")} if _reads_time(require) else {}


def _reads_time(require: str) -> bool:
    return ("now",) in expressions.parts_read(require[: limits.EXPRESSION_CHARACTERS])


def _names(reads: list[Part]) -> list[str]:
    return list(dict.fromkeys(str(path[0]) for path in reads if path and path[0]))


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _part(schema: JsonObject, name: str) -> JsonObject:
    return part if isinstance(part := schema.get(name), dict) else {}
