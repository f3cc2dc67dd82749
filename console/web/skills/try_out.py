"""A form drawn from a tool's parameter schema, and the arguments read back from it."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from skills_app.spec import jsontext, lists
from skills_app.spec.jsontext import ABSENT
from skills_app.spec.problems import InputError

from . import typed_values

_SCALARS = ("string", "integer", "number", "boolean")
_MOST_ITEMS = 20


@dataclass
class Input:
    """`kind` is text, date, choice, lines, json, group, or groups for a list of groups."""

    name: str
    label: str
    kind: str = "text"
    help: str = ""
    is_required: bool = False
    has_default: bool = False
    text: str = ""
    placeholder: str = ""
    options: list[tuple[str, str]] = field(default_factory=list)
    children: list["Input"] = field(default_factory=list)
    error: str = ""
    value: Any = ABSENT

    @property
    def is_valid(self) -> bool:
        return not self.error and all(child.is_valid for child in self.children)

    def mark_missing(self, also_required: Container[str], later: Container[str]) -> None:
        for child in self.children:
            is_needed = child.label in also_required or (
                child.is_required and not (child.has_default or child.label in later)
            )
            if is_needed and child.value is ABSENT and not (child.children or child.error):
                child.error = _("This is required.")


def inputs(
    schema: Any, data: QueryDict, name: str = "argument", label: str = "", required: bool = True
) -> Input:
    schema = schema if isinstance(schema, dict) else {}
    result = Input(
        name, label, help=schema.get("description", ""), is_required=required, has_default="default" in schema
    )
    if "properties" in schema or name == "argument":
        result.kind = "group"
        result.children = [
            inputs(part, data, f"{name}.{index}", key, key in schema.get("required", []))
            for index, (key, part) in enumerate(schema.get("properties", {}).items())
        ]
        given = {child.label: child.value for child in result.children if child.value is not ABSENT}
        result.value = given or ABSENT
    elif isinstance(items := schema.get("items"), dict) and "properties" in items:
        result.kind = "groups"
        count = min(len(data.getlist(f"{name}.shown")) + (data.get("more") == name), _MOST_ITEMS)
        result.children = [
            inputs(items, data, f"{name}.{index}", str(index + 1), False) for index in range(count or 1)
        ]
        result.value = [child.value for child in result.children if child.value is not ABSENT] or ABSENT
    else:
        _fill_leaf(result, schema, data.get(name, ""))
    return result


def _fill_leaf(leaf: Input, schema: dict[str, Any], text: str) -> None:
    type_name, item_type = typed_values.type_of(schema), typed_values.type_of(schema.get("items"))
    leaf.text, leaf.placeholder = text, jsontext.as_text(schema.get("default") or "")
    if "enum" in schema:
        leaf.kind, leaf.options = (
            "choice",
            [(jsontext.dumps(each), jsontext.as_text(each)) for each in schema["enum"]],
        )
    elif type_name == "boolean":
        leaf.kind, leaf.options = "choice", [("true", _("Yes")), ("false", _("No"))]
    elif type_name == "array" and item_type in _SCALARS:
        leaf.kind = "lines"
    elif type_name in ("array", "object"):
        leaf.kind = "json"
    elif schema.get("format") == "date":
        leaf.kind = "date"
    if not text:
        return
    try:
        if leaf.kind == "lines":
            leaf.value = [typed_values.read(item, item_type) for item in lists.split_lines(text)]
        else:
            leaf.value = jsontext.loads(text) if leaf.kind == "choice" else typed_values.read(text, type_name)
    except InputError as error:
        leaf.error = error.problems[0].text(_)
