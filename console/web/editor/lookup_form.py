"""The look-ups of a guard or a confirmation: their controls, drawn and read back."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils.translation import gettext as _

from skills_app.spec import dataflow, expressions, guard_fields, names
from skills_app.spec.guards import Lookup
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path
from skills_app.spec.skill import Tool

from .form_data import Posted, control_key
from .guard_renames import follow_renames
from .step_form import Input, step_id
from .tool_picker import ToolPicker
from .value_form import FORMULA, OTHER_FIELD, Fields, ValueForm

_NEW = "lookup"
_VERBS = re.compile(r"^(get|find|fetch|read|query|look_?up)_(?=[a-z])|_(details?|info)$")
# Where a value of the same name is looked for, the likeliest first.
_SOURCES = ("item", "input", "session", "context", "lookups")


@dataclass(frozen=True)
class LookupForm:
    prefix: str
    lookup: Lookup
    fields: Fields
    used: Tool | None

    @cached_property
    def for_each(self) -> ValueForm:
        """Offers only the lists, unless it cannot be told what is one."""
        roots = {name: part for name, part in self.fields.schema["properties"].items() if name != "item"}
        fields = replace(self.fields, schema=_only_lists(dataflow.closed(roots)))
        return ValueForm(f"{self.prefix}.for_each", self.lookup.for_each, fields, {}, (OTHER_FIELD, FORMULA))

    @cached_property
    def inputs(self) -> list[Input]:
        declared, rows = _arguments(self.used), []
        for name in {**declared, **self.lookup.inputs}:
            wanted = part if isinstance(part := declared.get(name), dict) else {}
            source = self.lookup.inputs.get(name, "")
            value = ValueForm(f"{self.prefix}.inputs.{control_key(name)}", source, self.fields, wanted)
            is_needed = bool(self.used and name in self.used.needed)
            rows.append(Input(name, wanted.get("description", ""), is_needed, value))
        return rows

    @property
    def lacks_fields(self) -> bool:
        return bool(self.used and not dataflow.output_of(self.used))

    def edited(self, posted: Posted) -> JsonObject:
        drawn, typed = self.lookup.inputs, {each.name: each.value.edited(posted) for each in self.inputs}
        return {
            "id": posted.name(f"{self.prefix}.id", self.lookup.id, step_id),
            "tool": posted.value(f"{self.prefix}.tool", self.lookup.tool),
            "for_each": self.for_each.edited(posted),
            "inputs": {name: typed[name] for name in drawn | typed if typed[name] or drawn.get(name) == ""},
        }


@dataclass(frozen=True)
class LookupsForm:
    prefix: str
    lookups: Sequence[Lookup]
    # The tools whose calls they are made for.
    guarded: Sequence[Tool]
    picker: ToolPicker
    earlier: Posted

    @cached_property
    def rows(self) -> list[LookupForm]:
        return [
            LookupForm(f"{self.prefix}.{index}", each, self._fields(index), self._tools.get(each.tool))
            for index, each in enumerate(self.lookups)
        ]

    @cached_property
    def fields(self) -> Fields:
        """What can be read once they have all been made."""
        return self._fields(None)

    def edit(self, posted: Posted, holder: JsonObject, guarded: Sequence[Tool]) -> None:
        """Sets the look-ups of `holder`, which is the edited guard or confirmation, for these tools."""
        kept = [(row, row.edited(posted)) for row in self.rows if not posted.asks("remove", row.prefix)]
        lookups = holder["lookups"] = [now for _row, now in kept]
        renamed: dict[Path, str] = {}
        for row, now in kept:
            drawn, others = row.lookup, {each["id"] for each in lookups if each is not now}
            if now["id"] != drawn.id and now["id"] in others:
                posted.errors[row.prefix] = _("Two look-ups are named %(name)s.") % {"name": now["id"]}
            is_unnamed = re.fullmatch(rf"({_NEW}|{id_for(drawn.tool, ())})(_\d+)?", now["id"])
            if now["tool"] not in ("", drawn.tool) and is_unnamed:
                now["id"] = id_for(now["tool"], others)
            renamed["lookups", drawn.id] = now["id"]
        follow_renames(holder, renamed)
        has_other_tools = [tool.name for tool in guarded] != [tool.name for tool in self.guarded]
        for index, (row, now) in enumerate(kept):
            if has_other_tools or (now["tool"], now["for_each"]) != (row.lookup.tool, row.lookup.for_each):
                after = replace(
                    self, lookups=[Lookup.model_construct(**each) for each in lookups], guarded=guarded
                )
                now["inputs"] = after._refilled(index, row.lookup)
        if posted.asks("add", self.prefix):
            lookups.append({"id": names.unused(_NEW, {each["id"] for each in lookups})})

    def _refilled(self, index: int, drawn: Lookup) -> dict[str, str]:
        """Returns the inputs of a look-up whose tool, list or guarded tools have changed."""
        row = self.rows[index]
        found, given = namesakes(row.used, row.fields.schema), row.lookup.inputs
        if row.lookup.tool != drawn.tool:
            given = {name: source for name, source in given.items() if name in _arguments(row.used)}
        if row.lookup.for_each and not drawn.for_each:
            given = given | {name: source for name, source in found.items() if _reads_item(source)}
        elif drawn.for_each and not row.lookup.for_each:
            given = {name: source for name, source in given.items() if not _reads_item(source)}
        return found | given

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        return self.picker.with_fields(each.tool for each in self.lookups)

    def _fields(self, index: int | None) -> Fields:
        controls: dict[Path, str] = {
            ("lookups", each.id): f"{self.prefix}.{position}.id" for position, each in enumerate(self.lookups)
        }
        return Fields(
            guard_fields.readable(self.guarded, self.lookups, self._tools, index), controls, self.earlier
        )


def id_for(tool: str, taken: Collection[str]) -> str:
    """Names a look-up for what it gives: `get_order_details` gives `order`."""
    return names.unused(_VERBS.sub("", step_id(tool)) or _NEW, taken)


def namesakes(used: Tool | None, readable: JsonObject) -> dict[str, str]:
    """Returns, for the tool's parameters, the readable fields that have their names."""
    paths = [path for path, _part in dataflow.fields(readable) if path[0] in _SOURCES]
    by_name: dict[str, Path] = {}
    for path in sorted(paths, key=lambda path: (_SOURCES.index(str(path[0])), len(path))):
        if len(path) > 1:
            by_name.setdefault(_plain(str(path[-1])), path)
    found = {name: by_name[_plain(name)] for name in _arguments(used) if _plain(name) in by_name}
    item = readable["properties"].get("item")
    if used and len(used.needed) == 1 and dataflow.type_of(item) in ("string", "integer", "number"):
        found[used.needed[0]] = ("item",)
    return {name: expressions.spelled(path) for name, path in found.items()}


def _arguments(tool: Tool | None) -> JsonObject:
    return {name: part for name, part in tool.properties.items() if name not in tool.context} if tool else {}


def _plain(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def _reads_item(source: str) -> bool:
    return any(each.path[0] == "item" for each in expressions.references(source))


def _only_lists(schema: JsonObject) -> JsonObject:
    """Returns the schema without the fields that are known to be single values."""
    parts = {
        name: _only_lists(part)
        for name, part in schema.get("properties", {}).items()
        if isinstance(part, dict) and dataflow.type_of(part) in ("", "array", "object")
    }
    return {**schema, "properties": parts} if "properties" in schema else schema
