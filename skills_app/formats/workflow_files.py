"""A workflow file, with its steps and conditions, as a skill whose one tool has a workflow binding."""

import re
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from skills_app.spec import dependencies, expressions, limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem
from skills_app.spec.skill import Risk, Skill, Tool, riskiest

from . import naming, skill_fields, tool_lists, values
from .batch import Entry, Place
from .schema import parts

_WORDS = {"and": "&&", "or": "||", "True": "true", "False": "false", "None": "null"}
_AS_THEY_ARE = {"true", "false", "null", "in", "not", "is"}
_INPUTS = {"input", "inputs", "params", "parameters", "args", "arguments"}
_BRACES = re.compile(r"\s*\$?\{\{?([^{}]*)\}?\}\s*")
# A text, or a name that is neither a field of something nor a function.
_TOKEN = re.compile(
    rf"{expressions.STRING}|'(?:[^'\\\n]|\\.)*'|(?<![\w.])(?P<name>[^\W\d]\w*+)(?P<dot>\.?)(?P<call>\s*\()?"
)

_KEYS = ("skill", "condition", "then", "else")


def translated(
    source: str, step_ids: Mapping[str, str], inputs: Container[str], warnings: list[Problem]
) -> str:
    """Translates a file's condition into CEL.

    `step_ids` are those of the calls so far, by the file's name for each, with the latest last.
    """

    def rewritten(match: re.Match[str]) -> str:
        name, dot = match["name"], match["dot"]
        if name in _WORDS:
            return _WORDS[name] + match[0].removeprefix(name)
        if not name or name in _AS_THEY_ARE or match["call"]:
            return match[0]
        if name in _INPUTS and dot:
            return "input."
        if step := next((each for each in (name, name.removesuffix("_result")) if each in step_ids), None):
            return f"steps.{step_ids[step]}{dot}"
        if name in inputs or not step_ids:
            return expressions.spelled(("input", name)) + dot
        previous = list(step_ids.values())[-1]
        is_whole_result = dot or name.endswith("result")
        return expressions.spelled(("steps", previous, *([] if is_whole_result else [name]))) + dot

    braced = _BRACES.fullmatch(source)
    result = _TOKEN.sub(rewritten, braced[1].strip() if braced else source)
    template = _("The condition %(condition)s was taken to mean %(meaning)s.")
    warnings.append(problem(template, condition=source[:200], meaning=result[:300]))
    return result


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
            "condition": translated(condition, self.ids, inputs, self.warnings),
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


def is_workflow(entry: Any) -> bool:
    steps = values.sequence(values.mapping(entry).get("steps"))
    return bool(steps) and (
        "workflow_name" in entry or any("skill" in values.mapping(step) for step in steps)
    )


def entry(workflow: JsonObject, place: Place, find: Callable[[str], Tool | None]) -> tuple[Entry, list[Tool]]:
    """Reads a workflow as an entry, and also returns the tools that it calls, as far as `find` knows them."""
    name = tool_lists.name_of(workflow)
    if not name:
        raise InputError(problem(_("The entry has no name.")))
    if len(workflow["steps"]) > limits.WORKFLOW_STEPS:
        template = _("A workflow can have at most %(limit)s steps.")
        raise InputError(problem(template, limit=limits.WORKFLOW_STEPS))
    stated, rest = skill_fields.split(parts.without(workflow, "workflow_name", "name", "steps"))
    steps = Steps(find, warnings := skill_fields.not_imported(rest))
    binding = {"kind": "workflow", "steps": steps.read(workflow["steps"])}
    called = list(steps.called.values())
    if called:
        template = _("The workflow takes the parameters of %(names)s.")
        warnings.append(problem(template, names=values.listed(steps.called)))
    unknown_risks: list[Risk] = ["write"] if len(called) < len(steps.ids) else []
    tool = {
        "name": name,
        "risk": riskiest([*(each.risk for each in called), *unknown_risks]),
        "parameters": _joint_parameters(called, warnings),
        "context": list(dict.fromkeys(name for each in called for name in each.context)),
        "binding": binding,
    }
    document = {"name": name, "title": name[:200], **stated, "tools": [tool]}
    if "description" not in document:
        document["description"] = f"Runs {', then '.join(steps.ids) or name}."
        warnings.append(problem(_("The file does not say when to use the workflow. Add that to the draft.")))
    return Entry(document, place, "definition", warnings), called


def misfits(workflow: Skill, called: list[Tool]) -> Iterator[Problem]:
    """Yields what the checks of a change would say about the steps."""
    toolbox = dependencies.Toolbox([workflow.model_copy(update={"tools": [*called, *workflow.tools]})])
    # That a tool is missing was said when its step was read.
    if all(name in toolbox.tools for name in workflow.tools[0].uses):
        yield from toolbox.problems(workflow)


def _joint_parameters(called: Collection[Tool], warnings: list[Problem]) -> JsonObject:
    joint: JsonObject = {"type": "object", "properties": {}}
    for tool in called:
        for keyword in ("properties", "$defs", "definitions"):
            for name, declared in tool.parameters.get(keyword, {}).items():
                if joint.setdefault(keyword, {}).setdefault(name, declared) != declared:
                    template = _("The steps define %(name)s differently, and the first was taken.")
                    warnings.append(problem(template, name=name))
    required = [name for tool in called for name in tool.parameters.get("required", [])]
    return {**joint, "required": list(dict.fromkeys(required))} if required else joint
