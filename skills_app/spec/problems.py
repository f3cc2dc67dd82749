"""What is wrong with some input, kept untranslated so that each reader gets their own language."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

Path = tuple[str | int, ...]


def _(template: str) -> str:
    """Marks a text for the translation catalog. Whoever shows the text translates it."""
    return template


_OF_STEP = _("Step %(step)s: %(text)s")
_OF_GUARD = _("Guard “%(guard)s”: %(text)s")


@dataclass(frozen=True)
class Problem:
    template: str
    values: dict[str, Any] = field(default_factory=dict)
    path: Path = ()
    # The skill or entry concerned, when several are reported together.
    subject: str = ""
    # The id of the workflow step concerned.
    step: str = ""
    # The title of the guard concerned.
    guard: str = ""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Problem":
        return cls(**{**data, "path": tuple(data["path"])})

    def text(self, translate: Callable[[str], str] = str) -> str:
        text = translate(self.template) % self.values
        if self.guard:
            return translate(_OF_GUARD) % {"guard": self.guard, "text": text}
        return translate(_OF_STEP) % {"step": self.step, "text": text} if self.step else text

    def under(self, *prefix: str | int) -> "Problem":
        return replace(self, path=(*prefix, *self.path))

    def about(self, subject: str) -> "Problem":
        return replace(self, subject=subject)

    @property
    def field_name(self) -> str:
        return ".".join(map(str, self.path))

    def line(self, translate: Callable[[str], str] = str) -> str:
        return ": ".join(filter(None, [self.subject, self.field_name, self.text(translate)]))


def problem(template: str, /, *path: str | int, **values: Any) -> Problem:
    return Problem(template, values, path)


class InputError(ValueError):
    def __init__(self, *problems: Problem) -> None:
        super().__init__("; ".join(each.line() for each in problems))
        self.problems = list(problems)


class TooLarge(InputError):
    pass
