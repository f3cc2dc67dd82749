"""A workflow's test: its inputs, what each step answers, and the calls that must follow."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from console.web import typed_values
from console.web.workflows import wording
from skills_app.runtime.workflows import cases
from skills_app.spec import dataflow, field_paths, jsontext, lists
from skills_app.spec.dataflow import reads
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Path
from skills_app.spec.skill import Tool
from skills_app.spec.workflow import WorkflowBinding, WorkflowCase, walk

from .form_data import Posted, control_key
from .tool_picker import ToolPicker


@dataclass(frozen=True)
class Given:
    name: str
    # Where the value stands in the case.
    path: Path
    type: str
    value: Any

    @property
    def label(self) -> str:
        return wording.field(("steps", *self.path[1:]))

    @property
    def text(self) -> str:
        return "" if self.value is None else jsontext.as_text(self.value)


@dataclass(frozen=True)
class CaseForm:
    prefix: str
    case: WorkflowCase
    tool: Tool
    binding: WorkflowBinding
    picker: ToolPicker

    @cached_property
    def inputs(self) -> list[Given]:
        return self._controls("arguments", {(name,): part for name, part in self.tool.properties.items()})

    @cached_property
    def answers(self) -> list[Given]:
        """Only the fields that steer the workflow, or that a later call takes."""
        outputs = {
            call.id: dataflow.output_of(used)
            for call in self.binding.calls
            if (used := self.picker.find(call.tool))
        }
        steering = [step for _path, step in walk(self.binding.steps) if step.kind in ("if", "call", "each")]
        paths = [each.path for step in steering for _place, each in reads(step) if each.path[0] == "steps"]
        # A field inside a list is given with its whole list.
        cut = [
            path[1 : next((i for i, step in enumerate(path) if isinstance(step, int)), len(path))]
            for path in paths
        ]
        return self._controls(
            "results",
            {
                path: dataflow.schema_at(outputs[str(path[0])], path[1:])
                for path in cut
                if path and path[0] in outputs
            },
        )

    @property
    def failures(self) -> list[tuple[str, str, bool]]:
        """Each call's control, its id, and whether it fails."""
        calls = enumerate(self.binding.calls)
        return [
            (f"{self.prefix}.fails.{index}", call.id, call.id in self.case.failures) for index, call in calls
        ]

    def edited(self, posted: Posted) -> JsonObject:
        case = copy.deepcopy(self.case.model_dump())
        if (title := posted.line(f"{self.prefix}.title", self.case.title)) is not None:
            case["title"] = title
        for each in (*self.inputs, *self.answers):
            if (text := posted.line(each.name, each.text)) is not None:
                with posted.checking(each.name):
                    _set(case, each.path, _read(text, each.type) if text else None)
        ticked = {name: posted.flag(control, fails) for control, name, fails in self.failures}
        case["failures"] = [
            name for name in dict.fromkeys([*self.case.failures, *ticked]) if ticked.get(name, True)
        ]
        is_runnable = all(self.picker.find(call.tool) for call in self.binding.calls)
        if posted.asks("expect", self.prefix) and is_runnable:
            seen = cases.run_workflow_case(self.tool, self.binding, WorkflowCase(**case), self.picker.tools)
            case |= {"expect": seen.tools, "ends": seen.ending}
        return case

    def _controls(self, part: str, schemas: dict[Path, Any]) -> list[Given]:
        values = getattr(self.case, part)
        return [
            Given(
                ".".join([self.prefix, part, *map(control_key, path)]),
                (part, *path),
                dataflow.type_of(schema),
                field_paths.value_at(values, path),
            )
            for path, schema in schemas.items()
        ]


def _read(text: str, type_name: str) -> Any:
    is_plain_list = type_name == "array" and not text.startswith("[")
    return lists.split_words(text) if is_plain_list else typed_values.read(text, type_name)


def _set(node: JsonObject, path: Path, value: Any) -> None:
    *parents, last = map(str, path)
    for name in parents:
        if not isinstance(node.get(name), dict):
            node[name] = {}
        node = node[name]
    if value is None:
        node.pop(last, None)
    else:
        node[last] = value
