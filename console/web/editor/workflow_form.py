"""A workflow's steps in the form: adding and moving them, and what must follow an edit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from skills_app.spec import dataflow, expressions, field_paths, workflow
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path
from skills_app.spec.skill import Tool
from skills_app.spec.workflow import WorkflowBinding

from .case_form import CaseForm
from .form_data import Posted, Renames
from .step_form import BlockForm, StepForm, step_id
from .tool_picker import ToolPicker
from .value_form import NEW_INPUT, Fields

_BLOCKS = {"if": ("then", "otherwise"), "parallel": ("steps",), "each": ("steps",)}
_FINISHES = ("result", "message", "handoff")
_GIVEN_ID = re.compile(r"step_[0-9]+")


@dataclass(frozen=True)
class WorkflowForm:
    tool_prefix: str
    tool: Tool
    binding: WorkflowBinding
    picker: ToolPicker
    earlier: Posted

    @property
    def prefix(self) -> str:
        return f"{self.tool_prefix}.binding"

    @cached_property
    def readable(self) -> dict[str, Fields]:
        controls: dict[Path, str] = {
            ("input", name): f"{self.tool_prefix}.parameters.{index}.name"
            for index, name in enumerate(self.tool.properties)
        }
        controls |= {
            ("steps", step.id): f"{self.prefix}.{field_paths.dotted(path)}.id"
            for path, step in workflow.walk(self.binding.steps)
        }
        titles = {step.id: step.label for _path, step in workflow.walk(self.binding.steps)}
        schemas = dataflow.readable(self.tool, self.picker.tools)
        return {name: Fields(schema, controls, self.earlier, titles) for name, schema in schemas.items()}

    @cached_property
    def block(self) -> BlockForm:
        prefix, steps = f"{self.prefix}.steps", enumerate(self.binding.steps)
        return BlockForm(
            prefix, "", [StepForm(f"{prefix}.{i}", step, self.readable, self.picker) for i, step in steps]
        )

    @cached_property
    def cases(self) -> list[CaseForm]:
        return [
            CaseForm(f"{self.prefix}.cases.{index}", case, self.tool, self.binding, self.picker)
            for index, case in enumerate(self.binding.cases)
        ]

    def edited(self, posted: Posted, renames: Renames, tool: JsonObject) -> JsonObject:
        """Returns the edited binding. A step may ask for a new input, which is added to `tool`."""
        edit = _Edit(
            posted, renames, tool, self.picker, {step.id for _path, step in workflow.walk(self.binding.steps)}
        )
        steps = edit.block(self.block)
        for step, offset in edit.moves:
            _move_step(steps, step, offset)
        for step in walk_steps(steps):
            edit.follow_renames(step)
        for step, has_new_tool in edit.calls:
            edit.fill_inputs(step, has_new_tool)
        kept = [form for form in self.cases if not posted.asks("remove", form.prefix)]
        cases = [edit.with_new_names(form.edited(posted)) for form in kept]
        return {
            "kind": "workflow",
            "steps": steps,
            "cases": cases + [{}] * posted.asks("add", f"{self.prefix}.cases"),
        }


@dataclass
class _Edit:
    posted: Posted
    renames: Renames
    tool: JsonObject
    picker: ToolPicker
    taken_ids: set[str]
    # The id that each step has now, or None if it was removed.
    new_ids: dict[str, str | None] = field(default_factory=dict)
    moves: list[tuple[JsonObject, int]] = field(default_factory=list)
    # Each call, and whether its tool was just picked.
    calls: list[tuple[JsonObject, bool]] = field(default_factory=list)

    def block(self, form: BlockForm) -> list[JsonObject]:
        steps = []
        for each in form.steps:
            if self.posted.asks("remove", each.prefix):
                self.new_ids |= dict.fromkeys(step.id for _path, step in workflow.walk([each.step]))
            else:
                steps.append(self._step(each))
        if (kind := self.posted.value(f"{form.prefix}.add")) in form.kinds:
            step: JsonObject = {"id": self._unused_id("step", 1), "kind": kind}
            _add_step(steps, step | ({"fields": {"new_field": ""}} if kind == "result" else {}))
        return steps

    def follow_renames(self, step: JsonObject) -> None:
        for name in step.keys() & {"condition", "items"}:
            step[name] = expressions.with_paths(step[name], self._renamed)
        for name in step.keys() & {"inputs", "fields"}:
            step[name] = {
                key: expressions.with_paths(source, self._renamed) for key, source in step[name].items()
            }
        for name in step.keys() & {"text", "reason"}:
            step[name] = field_paths.with_paths(step[name], self._renamed)

    def fill_inputs(self, step: JsonObject, has_new_tool: bool) -> None:
        used, own = self.picker.find(step["tool"]), self.tool["parameters"]
        declared = (
            {name: part for name, part in used.properties.items() if name not in used.context} if used else {}
        )
        if has_new_tool:
            namesakes = {name: NEW_INPUT for name in declared if name in own.get("properties", {})}
            step["inputs"] = namesakes | {
                name: source for name, source in step["inputs"].items() if name in declared
            }
        for name in [name for name, source in step["inputs"].items() if source == NEW_INPUT]:
            step["inputs"][name] = expressions.spelled(("input", name))
            if name not in own.get("properties", {}):
                own["properties"] = {**own.get("properties", {}), name: declared.get(name, {})}
                if used and name in used.needed:
                    own["required"] = [*own.get("required", []), name]

    def with_new_names(self, case: JsonObject) -> JsonObject:
        def step_now(name: str) -> str | None:
            return self.new_ids.get(name, name)

        return case | {
            "arguments": {
                new: value for old, value in case["arguments"].items() if (new := self.renames.of_drawn(old))
            },
            "results": {new: value for old, value in case["results"].items() if (new := step_now(old))},
            "failures": list(filter(None, map(step_now, case["failures"]))),
            "ends": step_now(case["ends"]) or "",
        }

    def _step(self, form: StepForm) -> JsonObject:
        posted, drawn = self.posted, form.step
        step: JsonObject = form.edited(posted) | {
            name: self.block(inner) for name, inner in form.blocks.items()
        }
        if typed := posted.line(f"{form.prefix}.id", drawn.label):
            name = step_id(typed) or drawn.id
            step |= {
                "id": name if name == drawn.id else self._unused_id(name),
                "title": "" if typed == name else typed,
            }
        if drawn.kind == "call":
            self.calls.append((step, step["tool"] != drawn.tool))
            if (
                step["tool"] not in ("", drawn.tool)
                and not step["title"]
                and (_GIVEN_ID.fullmatch(step["id"]) or step["id"] == drawn.tool)
            ):
                step["id"] = self._unused_id(step_id(step["tool"]) or "step")
        self.new_ids[drawn.id] = step["id"]
        self.moves += [
            (step, offset) for verb, offset in (("up", -1), ("down", 1)) if posted.asks(verb, form.prefix)
        ]
        return step

    def _unused_id(self, stem: str, number: int = 0) -> str:
        while (name := f"{stem[:60]}_{number}" if number else stem) in self.taken_ids:
            number = number + 1 if number else 2
        self.taken_ids.add(name)
        return name

    def _renamed(self, path: Path) -> Path:
        if len(path) < 2:
            return path
        root, name, *rest = path
        now = self.renames.of_drawn(str(name)) if root == "input" else self.new_ids.get(str(name))
        return (root, now or name, *rest)


def walk_steps(steps: list[JsonObject]) -> Iterator[JsonObject]:
    for step in steps:
        yield step
        for block in _BLOCKS.get(step["kind"], ()):
            yield from walk_steps(step.get(block, []))


def _add_step(steps: list[JsonObject], step: JsonObject) -> None:
    """Adds a step at the end, but before a finish, which nothing can follow."""
    is_finished = bool(steps) and steps[-1]["kind"] in _FINISHES and step["kind"] not in _FINISHES
    steps.insert(len(steps) - is_finished, step)


def _move_step(steps: list[JsonObject], step: JsonObject, offset: int) -> None:
    block, index = next(
        (block, i) for block, i in _places(steps, True) if i < len(block) and block[i] is step
    )
    del block[index]
    places = list(_places(steps, step["kind"] == "call"))
    position = next(i for i, place in enumerate(places) if place[0] is block and place[1] == index)
    block, index = places[max(0, min(position + offset, len(places) - 1))]
    block.insert(index, step)


def _places(steps: list[JsonObject], is_call: bool) -> Iterator[tuple[list[JsonObject], int]]:
    """Yields the places where a step can go, from top to bottom."""
    for index, step in enumerate(steps):
        yield steps, index
        for block in _BLOCKS.get(step["kind"], ()) if is_call or step["kind"] != "parallel" else ():
            yield from _places(step.setdefault(block, []), is_call)
    yield steps, len(steps)
