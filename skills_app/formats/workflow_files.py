"""Steps by `skill`, `condition`, `then` and `else`, as the steps of a workflow binding."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from skills_app.formats import naming, skill_fields, values
from skills_app.formats.schema import parts
from skills_app.spec import expressions, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem
from skills_app.spec.skill import Tool

from . import conditions

_KEYS = ("skill", "condition", "then", "else")


@dataclass
class Steps:
    # Takes the file's name for a tool.
    find: Callable[[str], Tool | None]
    warnings: list[Problem]
    # By the file's names, with the latest last.
    ids: dict[str, str] = field(default_factory=dict)
    called: dict[str, Tool] = field(default_factory=dict)
    _register: naming.Register = field(default_factory=naming.Register)

    def read(self, given: list[Any]) -> list[JsonObject]:
        steps = [each if isinstance(each, dict) else {"skill": each} for each in given]
        result: list[JsonObject] = []
        is_taken = False
        for number, (step, following) in enumerate(zip(steps, [*steps[1:], {}], strict=True), start=1):
            unread = skill_fields.not_imported(parts.without(step, *_KEYS))
            self.warnings += [each.under("steps", number) for each in unread]
            skill, condition, then, otherwise = (_word(step, key, number) for key in _KEYS)
            skill, is_next = "" if is_taken else skill, then == values.text(following.get("skill"))
            # A `then` that only points at the next step puts that step under this condition.
            is_taken = bool(condition and then and is_next)
            if then and not condition and (is_next or (skill and self.find(then) is None)):
                template = _("%(name)s was taken for a label, and not for a call.")
                self.warnings.append(problem(template, name=then[:80]))
                then = ""
            if otherwise and not condition:
                self.warnings += skill_fields.not_imported({"else": otherwise})
            if condition and not (then or otherwise):
                skill, then = "", skill
            result += self._calls(skill)
            result += [self._branch(condition, then, otherwise)] if condition else self._calls(then)
        return result

    def _branch(self, condition: str, then: str, otherwise: str) -> JsonObject:
        inputs = {
            name for tool in (*self.called.values(), self.find(then)) if tool for name in tool.properties
        }
        return {
            "id": self._id(f"if_{then or otherwise}"),
            "kind": "if",
            "condition": conditions.translated(condition, self.ids, inputs, self.warnings),
            "then": self._calls(then),
            "otherwise": self._calls(otherwise),
        }

    def _calls(self, name: str) -> list[JsonObject]:
        if not name:
            return []
        self.ids.pop(name, None)
        self.ids[name] = self._id(name)
        call = {"id": self.ids[name], "kind": "call", "tool": naming.tool_name(name)}
        if (tool := self.find(name)) is None:
            template = _(
                "%(name)s is unknown, so its parameters are missing. Import it, and then this file again."
            )
            self.warnings.append(problem(template, name=name[:80]))
            return [call]
        self.called[tool.name] = tool
        given = (each for each in tool.properties if each not in tool.context)
        inputs = {each: expressions.spelled(("input", each)) for each in given}
        return [{**call, "tool": tool.name, "inputs": inputs}]

    def _id(self, name: str) -> str:
        return self._register.take(naming.skill_name(name).replace("-", "_"))


def _word(step: JsonObject, key: str, number: int) -> str:
    if isinstance(step.get(key), dict | list):
        raise InputError(problem(_("This must be text."), "steps", number, key))
    if len(text := values.text(step.get(key))) > limits.EXPRESSION_CHARACTERS:
        template = _("Use at most %(max_length)s characters.")
        raise InputError(problem(template, "steps", number, key, max_length=limits.EXPRESSION_CHARACTERS))
    return text
