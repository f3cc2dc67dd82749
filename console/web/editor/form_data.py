"""The skill form as it was posted, and what became of renamed parameters."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext

from console.web import typed_values
from skills_app.spec.problems import InputError


@dataclass
class Posted:
    data: Mapping[str, Any]
    # By field name.
    errors: dict[str, str] = field(default_factory=dict)
    # What a typed name was normalised to, for the form to show.
    corrections: dict[str, str] = field(default_factory=dict)

    def asks(self, verb: str, target: str) -> bool:
        return bool(self.data.get("op") == f"{verb}:{target}")

    def value(self, name: str, drawn: str = "") -> str:
        return _plain(self.data.get(name, drawn))

    def text(self, name: str, drawn: str) -> str | None:
        """Returns what the person put in a text area, or None if they left it alone."""
        value = self.value(name, drawn)
        return None if value == _plain(drawn) else value

    def line(self, name: str, drawn: str) -> str | None:
        """Returns what the person put in any other control, or None if they left it alone.

        Such controls lose the line breaks of what they are drawn with.
        """
        value = self.text(name, drawn)
        return None if value is None or value == _plain(drawn).replace("\n", "") else value.strip()

    def changed_lines(self, prefix: str, drawn: Mapping[str, Any], *names: str) -> dict[str, str]:
        """Returns those of the named fields that `drawn` has, and that the person changed."""
        typed = {name: self.line(f"{prefix}.{name}", drawn[name]) for name in names if name in drawn}
        return {name: text for name, text in typed.items() if text is not None}

    def whole_number(self, name: str, drawn: int | None) -> int | None:
        """Returns the number in a control, or None if the control is empty."""
        if (text := self.line(name, "" if drawn is None else str(drawn))) is not None:
            with self.checking(name):
                return typed_values.read(text, "integer") if text else None
        return drawn

    def flag(self, name: str, drawn: bool) -> bool:
        return bool(self.value(name, "on" if drawn else ""))

    def ticked(self, prefix: str, drawn: list[str]) -> list[str]:
        """Returns the ticked values of checkboxes named `<prefix>.<value>`. A value without one stays."""
        offered = [name.removeprefix(f"{prefix}.") for name in self.data if name.startswith(f"{prefix}.")]
        return [
            each for each in dict.fromkeys([*drawn, *offered]) if self.flag(f"{prefix}.{each}", each in drawn)
        ]

    def items(self, name: str, drawn: list[str], split: Callable[[str], list[str]]) -> list[str] | None:
        text = self.text(name, lines(drawn))
        if text is None:
            return None
        # An item that was already there stays whole, whatever separators it holds.
        known, items = set(drawn), []
        for line in text.split("\n"):
            # With its line break, so that `split` can tell a line among others from a lone one.
            items += [line] if line in known else split(line + "\n" * ("\n" in text))
        return list(dict.fromkeys(filter(None, items)))

    def name(self, field_name: str, drawn: str, normalise: Callable[[str], str]) -> str:
        """Returns the typed name, normalised. An empty name is an error, and the drawn one stays."""
        typed = self.line(field_name, drawn)
        if typed is None:
            return drawn
        if not (name := normalise(typed)):
            self.errors[field_name] = gettext("Type a name in Latin letters or Chinese.")
            return drawn
        if name != typed:
            self.corrections[field_name] = name
        return name

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors[name] = error.problems[0].line(gettext)


def control_key(name: str | int) -> str:
    """Returns a key that names a row's controls by its name, and not by its position.

    It is for a row from another skill's draft, whose order may change while this form is open.
    """
    return str(name) if re.fullmatch(r"[A-Za-z0-9_-]+", str(name)) else f"~{str(name).encode().hex()}"


def lines(items: list[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _plain(text: str) -> str:
    # Browsers rewrite line breaks.
    return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass
class Renames:
    # Each gives a parameter's name now, or None if it was removed.
    by_drawn_name: dict[str, str | None] = field(default_factory=dict)
    by_last_saved_name: dict[str, str | None] = field(default_factory=dict)
    declared: list[str] = field(default_factory=list)

    def of_drawn(self, name: str) -> str | None:
        return self.by_drawn_name.get(name, name)

    def of_typed(self, name: str) -> str:
        """Returns the current name of a typed parameter.

        A control may still show a name that its parameter had a moment ago.
        """
        if name in self.declared:
            return name
        return self.by_last_saved_name.get(name) or self.by_drawn_name.get(name) or name

    def is_new(self, name: str) -> bool:
        return name not in self.by_drawn_name
