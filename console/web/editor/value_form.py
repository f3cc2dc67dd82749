"""The control that picks a value: a field, something typed, or a formula."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from console.web import typed_values
from console.web.workflows import wording
from skills_app.spec import dataflow, expressions, field_paths, jsontext
from skills_app.spec.conditions import checks, rows
from skills_app.spec.jsontext import ABSENT, JsonObject
from skills_app.spec.problems import Path

from .form_data import Posted, control_key

TYPED, OTHER_FIELD, FORMULA, NEW_INPUT = "@typed", "@field", "@formula", "@input"
_LIKELY_ROOTS = ("item", "reply", "result", "steps", "lookups", "input", "session", "context")
_BLANKS = {"integer": "0", "number": "0", "boolean": "true", "array": "[]", "object": "{}"}


class Option(NamedTuple):
    source: str
    text: str
    # The control whose value the text starts with, and the rest of the text.
    mirrors: str = ""
    after: str = ""
    type: str = ""


@dataclass(frozen=True)
class Fields:
    """What can be read at one place in the form."""

    schema: JsonObject
    # The control that holds the name of each input and step, by root and name.
    name_controls: dict[Path, str]
    # The form that this one replaces, whose choice of views carries over.
    earlier: Posted
    step_titles: dict[str, str] = field(default_factory=dict)

    @property
    def roots(self) -> JsonObject:
        return dict(self.schema.get("properties", {}))

    @property
    def variables(self) -> list[str]:
        """The names of the current items of the lists around this place, the innermost first."""
        return [root for root in reversed(self.roots) if rows.depth_of(root) is not None]

    def within(self, loop: rows.Loop) -> "Fields":
        return replace(self, schema=checks.within(loop, self.schema))

    @cached_property
    def groups(self) -> list[tuple[str, list[Option]]]:
        headings = {
            "input": _("Asked of the user"),
            "steps": _("From earlier steps"),
            "each": _("The current item"),
            "errors": _("Errors of earlier steps"),
            "lookups": _("Looked up"),
            "session": _("Facts of the session"),
            "context": _("Filled by the system"),
        }
        # These are values in their own right, and the others only hold values.
        whole = {"item": headings["each"], "result": _("The result"), "now": _("Time")}
        whole |= dict.fromkeys(self.variables, headings["each"])
        groups: dict[str, list[Option]] = {headings["each"]: []} if self.variables else {}
        for path, part in dataflow.fields(self.schema):
            if len(path) > 1 or path[0] not in headings:
                text = wording.field(path, self.step_titles)
                after = "".join(f" › {step}" for step in path[2:])
                mirrors = self.name_controls.get(path[:2], "")
                heading = (headings | whole).get(str(path[0]), _("The reply"))
                option = Option(expressions.spelled(path), text, mirrors, after, dataflow.type_of(part))
                groups.setdefault(heading, []).append(option)
        return list(groups.items())

    @cached_property
    def sources(self) -> set[str]:
        return {option.source for _heading, options in self.groups for option in options}

    @property
    def placeholders(self) -> list[tuple[str, str]]:
        paths = filter(
            None, (expressions.as_path(each.source) for _heading, group in self.groups for each in group)
        )
        return [(f"{{{field_paths.dotted(path)}}}", wording.field(path, self.step_titles)) for path in paths]

    def path_typed(self, text: str) -> Path:
        """Returns the path that a person means, who may leave out its root."""
        path, roots = field_paths.parse(text.replace(" › ", ".")), self.roots
        if path[0] in roots:
            return path
        likely = [root for root in (*self.variables, *_LIKELY_ROOTS) if root in roots] or ["steps"]
        declaring = (root for root in likely if path[0] in roots.get(root, {}).get("properties", {}))
        return (next(declaring, likely[0]), *path)


@dataclass(frozen=True)
class ValueForm:
    prefix: str
    source: str
    fields: Fields
    # The schema of what the value is for.
    wanted: JsonObject
    # What it offers beside the fields.
    extras: tuple[str, ...] = (TYPED, OTHER_FIELD, FORMULA)
    # The types of the fields that it offers, or else all. A field of unknown type is always offered.
    types: tuple[str, ...] = ()
    # What a condition offers in place of one value, by heading, and which of those is picked.
    kinds: dict[str, dict[str, Any]] = field(default_factory=dict)
    kind: str = ""

    @property
    def groups(self) -> list[tuple[str, list[Option]]]:
        def fits(option: Option) -> bool:
            return not self.types or option.type in ("", *self.types) or option.source == self.source

        offered = ((heading, list(filter(fits, options))) for heading, options in self.fields.groups)
        return [(heading, options) for heading, options in offered if options]

    @cached_property
    def fixed_choices(self) -> list[Option]:
        if TYPED not in self.extras:
            return []
        sources = map(jsontext.dumps, typed_values.choices(self.wanted))
        return [Option(source, wording.value(source).strip('"')) for source in sources]

    @property
    def extra_options(self) -> dict[str, str]:
        texts = {
            NEW_INPUT: _("Ask the user for it"),
            TYPED: _("Type a value…"),
            OTHER_FIELD: _("Another field…"),
            FORMULA: _("A formula (CEL)…"),
        }
        offered = {*self.extras, self.picked} - ({TYPED} - {self.picked} if self.fixed_choices else set())
        return {key: text for key, text in texts.items() if key in offered}

    @cached_property
    def picked(self) -> str:
        if self.kind:
            return self.kind
        view = self.fields.earlier.value(f"{self.prefix}.pick")
        if view == FORMULA or (view == OTHER_FIELD and (self._path or not self.source)):
            return view
        if self.source in ("", *self.fields.sources, *(each.source for each in self.fixed_choices)):
            return self.source
        is_dotted = self._path and self.fields.path_typed(field_paths.dotted(self._path)) == self._path
        return OTHER_FIELD if is_dotted else FORMULA if self._literal is ABSENT else TYPED

    @property
    def text(self) -> str:
        if self.picked == OTHER_FIELD:
            return field_paths.dotted(self._path or ())
        if self.picked == TYPED and typed_values.needs_no_quotes(literal := self._literal, self._type):
            return literal
        return self.source

    @property
    def has_text(self) -> bool:
        return self.picked in (TYPED, OTHER_FIELD, FORMULA)

    @property
    def blank(self) -> str:
        return self.fixed_choices[0].source if self.fixed_choices else _BLANKS.get(self._type, '""')

    def edited(self, posted: Posted) -> str:
        picked = posted.value(f"{self.prefix}.pick", self.picked)
        # The page may show a view that the document alone does not call for.
        shown = replace(self, fields=replace(self.fields, earlier=posted)) if picked != self.picked else self
        if picked not in (TYPED, OTHER_FIELD, FORMULA):
            return picked
        if picked != posted.value(f"{self.prefix}.drawn_as", self.picked):
            return self.blank if picked == TYPED else self.source if picked == FORMULA or self._path else ""
        text = posted.line(f"{self.prefix}.text", shown.text)
        if text is None or picked == FORMULA:
            return self.source if text is None else text
        if picked == OTHER_FIELD:
            return expressions.spelled(self.fields.path_typed(text)) if text else ""
        with posted.checking(self.prefix):
            return jsontext.dumps(self._read(text)) if text else self.blank
        return self.source

    def _read(self, text: str) -> Any:
        return typed_values.read(text, self._type)

    @property
    def _type(self) -> str:
        return dataflow.type_of(self.wanted)

    @cached_property
    def _path(self) -> Path | None:
        return rows.path_of(self.source)

    @cached_property
    def _literal(self) -> Any:
        return expressions.as_literal(self.source)


@dataclass(frozen=True)
class ListForm(ValueForm):
    """A value that is a list: its items are ticked if the choices are known, and else typed with commas."""

    @cached_property
    def ticks(self) -> list[tuple[str, Any, bool]]:
        """Each choice's control, its value, and whether it is in the list."""
        if self.picked != TYPED or not isinstance(listed := self._literal, list):
            return []
        choices = [each for each in checks.member_of(self.wanted).get("enum", []) if each is not None]
        choices += [each for each in listed if each not in choices] if choices else []
        return [
            (f"{self.prefix}.choices.{control_key(jsontext.dumps(each))}", each, each in listed)
            for each in choices
        ]

    @property
    def example(self) -> str:
        return _("one, another")

    @property
    def has_text(self) -> bool:
        return super().has_text and not self.ticks

    @property
    def text(self) -> str:
        is_typed = self.picked == TYPED and isinstance(self._literal, list)
        return typed_values.show_list(self._literal, self._item_type) if is_typed else super().text

    def edited(self, posted: Posted) -> str:
        if not self.ticks or posted.value(f"{self.prefix}.pick", TYPED) != TYPED:
            return super().edited(posted)
        ticked = [value for name, value, is_ticked in self.ticks if posted.flag(name, is_ticked)]
        kept = [each for each in self._literal if each in ticked]
        return jsontext.dumps(kept + [each for each in ticked if each not in kept])

    def _read(self, text: str) -> Any:
        return typed_values.read_list(text, self._item_type)

    @property
    def _item_type(self) -> str:
        return dataflow.type_of(checks.member_of(self.wanted))
