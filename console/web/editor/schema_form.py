"""The parameter builder: a JSON Schema drawn as rows, and the posted rows applied to it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.utils.translation import gettext

from console.web import labels, typed_values
from skills_app.spec import jsontext, lists, names, schemas, xml_templates
from skills_app.spec.choices import ALIASES, NEAREST
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.masking import SENSITIVE
from skills_app.spec.problems import InputError, _, problem

from .form_data import Posted, lines

# What the builder's lower and upper limit mean for each type.
RANGE_KEYWORDS = {
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
}
_MORE_KEYWORDS = {"string": ("format",), "array": ("items",), "object": ("properties", "required")}
_WITH_CHOICES = ("string", "integer", "number")


def keywords_of(type_name: str) -> set[str]:
    """Returns the keywords that the builder shows for this type alone."""
    return {*RANGE_KEYWORDS.get(type_name, ()), *_MORE_KEYWORDS.get(type_name, ())}


@dataclass(frozen=True)
class Row:
    """One schema. Its controls are named `<prefix>.type`, `<prefix>.default` and so on."""

    prefix: str
    schema: Any
    name: str = ""
    is_required: bool = False

    @cached_property
    def keywords(self) -> JsonObject:
        return self.schema if isinstance(self.schema, dict) else {}

    @cached_property
    def type(self) -> str:
        return typed_values.type_of(self.schema)

    @property
    def shown_type(self) -> str:
        return (
            "file"
            if self.type == "string" and self.keywords.get("contentEncoding") == "base64"
            else self.type
        )

    @property
    def type_options(self) -> dict[str, Any]:
        offers_file = ".parameters." in self.prefix or self.shown_type == "file"
        return labels.TYPES | ({"file": labels.FILE} if offers_file else {})

    @property
    def xml(self) -> JsonObject:
        return hints if isinstance(hints := self.keywords.get(xml_templates.KEYWORD), dict) else {}

    @property
    def description(self) -> str:
        return str(self.keywords.get("description", ""))

    @property
    def default(self) -> str:
        value = self.keywords.get("default")
        # A select can post back only a value that it has an option for.
        is_shown = isinstance(value, bool) if self.type == "boolean" else value is not None
        return jsontext.as_text(value) if is_shown else ""

    @property
    def has_choices(self) -> bool:
        return self.type in _WITH_CHOICES

    @property
    def choice_list(self) -> list[str]:
        return [jsontext.as_text(each) for each in self.keywords.get("enum", [])]

    @property
    def choices(self) -> str:
        return lines(self.choice_list)

    @property
    def aliases(self) -> str:
        """A line for each choice that has other words."""
        by_choice = self.keywords.get(ALIASES)
        pairs = by_choice.items() if isinstance(by_choice, dict) else ()
        return lines(
            [f"{choice}: {', '.join(map(str, words))}" for choice, words in pairs if isinstance(words, list)]
        )

    @property
    def is_sensitive(self) -> bool:
        return bool(self.keywords.get(SENSITIVE))

    @property
    def takes_nearest(self) -> bool:
        return bool(self.keywords.get(NEAREST))

    @property
    def limits(self) -> list[tuple[str, Any, str]]:
        """The keyword, label and text of the lower and the upper limit."""
        return [
            (keyword, labels.SCHEMA_KEYWORDS[keyword], str(self.keywords.get(keyword, "")))
            for keyword in RANGE_KEYWORDS.get(self.type, ())
        ]

    @property
    def has_limits(self) -> bool:
        return bool(self.format) or any(text for _keyword, _label, text in self.limits)

    @property
    def format(self) -> str:
        return str(self.keywords.get("format", ""))

    @property
    def format_options(self) -> dict[str, Any]:
        return {**({self.format: self.format} if self.format else {}), **labels.FORMATS}

    @property
    def unshown(self) -> list[str]:
        shown = {
            SENSITIVE,
            xml_templates.KEYWORD,
            *(["contentEncoding"] * (self.shown_type == "file")),
            "type",
            "description",
            "default",
            *keywords_of(self.type),
            *(["enum", ALIASES, NEAREST] * self.has_choices),
        }
        return [keyword for keyword in self.keywords if keyword not in shown]

    @property
    def detail_count(self) -> int:
        texts = [self.default, self.choices, self.format, *(text for _keyword, _label, text in self.limits)]
        return sum(map(bool, texts)) + len(self.unshown) + len(self.xml)

    @cached_property
    def children(self) -> list["Row"]:
        required = self.keywords.get("required", [])
        return [
            Row(f"{self.prefix}.{index}", schema, name, name in required)
            for index, (name, schema) in enumerate(self.keywords.get("properties", {}).items())
        ]

    @cached_property
    def item(self) -> "Row":
        return Row(f"{self.prefix}.items", self.keywords.get("items", {}))

    @property
    def json(self) -> str:
        return jsontext.dumps(self.schema, indent=2)


@dataclass
class SchemaEditor:
    posted: Posted
    # Output fields must be spelled as the service spells them. Parameters must suit model providers.
    normalises_names: bool
    # By the prefix of a row: the name that it has now, or None if it is gone.
    names_now: dict[str, str | None] = field(default_factory=dict)

    def edit(self, root: Row) -> JsonObject:
        if (text := self.posted.text(f"{root.prefix}.json", root.json)) is not None:
            with self.posted.checking(f"{root.prefix}.json"):
                return _from_json(text)
        schema = dict(root.keywords)
        self._edit_contents(root, schema, "array" if root.type == "array" else "object")
        if schema.get("properties") and not root.keywords:
            return {"type": "object", **schema}
        return schema

    def _edit_row(self, row: Row) -> Any:
        posted, schema = self.posted, dict(row.keywords)
        type_name = posted.line(f"{row.prefix}.type", row.shown_type)
        if type_name and "file" in (type_name, row.shown_type):
            _set(schema, "contentEncoding", "base64" if type_name == "file" else "")
            type_name = "string" if type_name == "file" else type_name
        if type_name in labels.TYPES:
            _set_type(schema, row.type, type_name)
        else:
            type_name = row.type
        if (text := posted.text(f"{row.prefix}.description", row.description)) is not None:
            _set(schema, "description", text)
        self._edit_values(row, schema, type_name)
        if (text := posted.text(f"{row.prefix}.{ALIASES}", row.aliases)) is not None:
            with posted.checking(f"{row.prefix}.{ALIASES}"):
                _set(schema, ALIASES, dict(_aliases(line, schema) for line in lists.split_lines(text)) or "")
        for keyword, was_ticked in ((NEAREST, row.takes_nearest), (SENSITIVE, row.is_sensitive)):
            if (is_ticked := posted.flag(f"{row.prefix}.{keyword}", was_ticked)) != was_ticked:
                _set(schema, keyword, is_ticked or "")
        for keyword, _label, drawn in row.limits:
            if (
                keyword in keywords_of(type_name)
                and (text := posted.line(f"{row.prefix}.{keyword}", drawn)) is not None
            ):
                with posted.checking(f"{row.prefix}.{keyword}"):
                    _set(schema, keyword, text and _limit(keyword, text))
        if type_name == "string" and (text := posted.line(f"{row.prefix}.format", row.format)) is not None:
            _set(schema, "format", text)
        self._edit_xml(row, schema)
        if type_name == row.type:
            self._edit_contents(row, schema, type_name)
        # A schema may be just `true`, which has no keywords to copy.
        return row.schema if jsontext.same(schema, row.keywords) else schema

    def _edit_xml(self, row: Row, schema: JsonObject) -> None:
        hints, prefix = dict(row.xml), f"{row.prefix}.{xml_templates.KEYWORD}"
        if (name := self.posted.line(f"{prefix}.name", str(hints.get("name", "")))) is not None:
            _set(hints, "name", name)
            if name and not xml_templates.NAME.fullmatch(name):
                self.posted.errors[f"{prefix}.name"] = gettext("%(name)s cannot be a name in XML.") % {
                    "name": name
                }
        for key in ("attribute", "wrapped"):
            if (is_ticked := self.posted.flag(f"{prefix}.{key}", bool(hints.get(key)))) != bool(
                hints.get(key)
            ):
                _set(hints, key, is_ticked or "")
        if hints != row.xml:
            _set(schema, xml_templates.KEYWORD, hints or "")

    def _edit_values(self, row: Row, schema: JsonObject, type_name: str) -> None:
        """Applies the posted default and choices.

        A new type reads both again, since their text now means something else.
        """
        posted, is_retyped = self.posted, type_name != row.type
        default = posted.line(f"{row.prefix}.default", row.default)
        if default is None and is_retyped:
            default = row.default
        if default is not None:
            with posted.checking(f"{row.prefix}.default"):
                _set(schema, "default", default and typed_values.read(default, type_name))
        choices = posted.items(f"{row.prefix}.choices", row.choice_list, lists.split_choices)
        if choices is None and is_retyped:
            choices = row.choice_list
        if choices is not None:
            with posted.checking(f"{row.prefix}.choices"):
                if choices and type_name in ("array", "object", "boolean"):
                    raise InputError(problem(_("This type has no choices. Clear them first.")))
                kept = (
                    {}
                    if is_retyped
                    else dict(zip(row.choice_list, row.keywords.get("enum", []), strict=True))
                )
                values = [
                    kept[text] if text in kept else typed_values.read(text, type_name) for text in choices
                ]
                _set(schema, "enum", values or "")

    def _edit_contents(self, row: Row, schema: JsonObject, type_name: str) -> None:
        if type_name == "object":
            self._edit_properties(row, schema)
        elif type_name == "array" and not jsontext.same(item := self._edit_row(row.item), row.item.schema):
            schema["items"] = item

    def _edit_properties(self, row: Row, schema: JsonObject) -> None:
        posted, properties = self.posted, {}
        # Names without a row of their own stay required, and the others keep their places in the list.
        required = {name: name for name in schema.get("required", [])}
        for child in self._in_new_order(row.children):
            if posted.asks("remove", child.prefix):
                self.names_now[child.prefix] = None
                required.pop(child.name, None)
                continue
            normalise = names.parameter_name if self.normalises_names else str
            name = self.names_now[child.prefix] = posted.name(f"{child.prefix}.name", child.name, normalise)
            if name in properties:
                posted.errors[f"{child.prefix}.name"] = gettext("Two fields are named %(name)s.") % {
                    "name": name
                }
            properties[name] = self._edit_row(child)
            if posted.flag(f"{child.prefix}.required", child.is_required):
                required[child.name] = name
            else:
                required.pop(child.name, None)
        if posted.asks("add", row.prefix):
            properties[names.unused("new_field", properties)] = {"type": "string"}
        if properties or "properties" in schema:
            schema["properties"] = properties
        if (required_names := list(dict.fromkeys(required.values()))) != schema.get("required", []):
            _set(schema, "required", required_names or "")

    def _in_new_order(self, rows: list[Row]) -> list[Row]:
        rows = list(rows)
        for index, row in enumerate(rows[1:], start=1):
            if self.posted.asks("up", row.prefix):
                rows[index - 1 : index + 1] = rows[index], rows[index - 1]
        return rows


def _from_json(text: str) -> JsonObject:
    schema = jsontext.loads(text) if text.strip() else {}
    if not isinstance(schema, dict):
        raise InputError(problem(_("This must be an object.")))
    if found := list(schemas.malformed(schema)):
        raise InputError(*found)
    return schema


def _aliases(line: str, schema: JsonObject) -> tuple[str, list[str]]:
    colons = [each.start() for each in re.finditer("[:：=]", line[:1000])]
    if not colons:
        raise InputError(problem(_("Write each line as: choice, a colon, then its other words.")))
    # A choice such as 10:30 holds a colon of its own.
    choices = set(map(jsontext.as_text, schema.get("enum", [])))
    colon = next((each for each in reversed(colons) if line[:each].strip() in choices), colons[0])
    return line[:colon].strip(), lists.split_words(line[colon + 1 :])


def _set_type(schema: JsonObject, old: str, new: str) -> None:
    for keyword in keywords_of(old) - keywords_of(new):
        schema.pop(keyword, None)
    schema["type"] = [new, "null"] if "null" in schemas.types(schema) else new


def _limit(keyword: str, text: str) -> Any:
    if keyword in ("minimum", "maximum"):
        return typed_values.read(text, "number")
    if (count := typed_values.read(text, "integer")) < 0:
        raise InputError(problem(_("This must be at least %(ge)s."), ge=0))
    return count


def _set(schema: JsonObject, keyword: str, value: Any) -> None:
    """Sets a keyword, or takes it out if its control is empty."""
    if value == "":
        schema.pop(keyword, None)
    else:
        schema[keyword] = value
