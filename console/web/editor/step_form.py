"""One step of a workflow: its controls, drawn and read back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from console.web import labels
from skills_app.spec import expressions, names
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool
from skills_app.spec.workflow import Branch, Call, Repeat, Result, Step, blocks

from .condition_form import ConditionForm
from .form_data import Posted, control_key
from .tool_picker import ToolPicker
from .value_form import FORMULA, NEW_INPUT, OTHER_FIELD, TYPED, Fields, ValueForm

_NEW_FIELD = "new_field"


class Input(NamedTuple):
    name: str
    meaning: str
    is_needed: bool
    value: ValueForm


@dataclass(frozen=True)
class BlockForm:
    prefix: str
    heading: Any
    steps: list["StepForm"]
    takes_only_calls: bool = False

    @property
    def kinds(self) -> dict[str, Any]:
        return {"call": labels.STEP_KINDS["call"]} if self.takes_only_calls else labels.STEP_KINDS


@dataclass(frozen=True)
class StepForm:
    prefix: str
    step: Step
    # By step id.
    readable: dict[str, Fields]
    picker: ToolPicker

    @property
    def kind_label(self) -> Any:
        return labels.IF if isinstance(self.step, Branch) else labels.STEP_KINDS[self.step.kind]

    @property
    def fields(self) -> Fields:
        return self.readable[self.step.id]

    @cached_property
    def blocks(self) -> dict[str, BlockForm]:
        return {
            field: BlockForm(
                f"{self.prefix}.{field}",
                labels.BLOCKS.get(field, ""),
                [
                    StepForm(f"{self.prefix}.{field}.{i}", each, self.readable, self.picker)
                    for i, each in enumerate(inner)
                ],
                takes_only_calls=self.step.kind == "parallel",
            )
            for field, inner in blocks(self.step).items()
        }

    @cached_property
    def used(self) -> Tool | None:
        return self.picker.find(self.step.tool) if isinstance(self.step, Call) else None

    @cached_property
    def inputs(self) -> list[Input]:
        given, used = getattr(self.step, "inputs", {}), self.used
        declared = (
            {name: part for name, part in used.properties.items() if name not in used.context} if used else {}
        )
        rows = []
        for name in {**declared, **given}:
            wanted = part if isinstance(part := declared.get(name), dict) else {}
            extras = (NEW_INPUT, TYPED, OTHER_FIELD, FORMULA)
            value = ValueForm(
                f"{self.prefix}.inputs.{control_key(name)}", given.get(name, ""), self.fields, wanted, extras
            )
            rows.append(Input(name, wanted.get("description", ""), bool(used and name in used.needed), value))
        return rows

    @cached_property
    def result_fields(self) -> list[tuple[str, ValueForm]]:
        return [
            (name, ValueForm(f"{self.prefix}.fields.{index}", source, self.fields, {}))
            for index, (name, source) in enumerate(getattr(self.step, "fields", {}).items())
        ]

    @cached_property
    def condition(self) -> ConditionForm:
        return ConditionForm(f"{self.prefix}.condition", getattr(self.step, "condition", ""), self.fields)

    @cached_property
    def items(self) -> ValueForm:
        source = getattr(self.step, "items", "")
        return ValueForm(f"{self.prefix}.items", source, self.fields, {}, (OTHER_FIELD, FORMULA))

    @property
    def retries(self) -> str:
        return "" if (retries := getattr(self.step, "retries", None)) is None else str(retries)

    def edited(self, posted: Posted) -> JsonObject:
        """Returns the step's own fields. Its id and the steps within it are left to the workflow's form."""
        step, prefix = self.step.model_dump(), self.prefix
        step |= posted.changed_lines(prefix, step, "tool", "on_failure", "queue")
        for name in step.keys() & {"text", "reason"}:
            step[name] = step[name] if (text := posted.text(f"{prefix}.{name}", step[name])) is None else text
        if "refusal" in step:
            step["refusal"] = posted.flag(f"{prefix}.refusal", step["refusal"])
        match self.step:
            case Call():
                step["retries"] = posted.whole_number(f"{prefix}.retries", self.step.retries)
                typed = {each.name: each.value.edited(posted) for each in self.inputs}
                step["inputs"] = {
                    name: typed[name]
                    for name in {**self.step.inputs, **typed}
                    if typed[name] or self.step.inputs.get(name) == ""
                }
            case Branch():
                step["condition"] = self.condition.edited(posted)
            case Repeat():
                step["items"] = self.items.edited(posted)
                step["limit"] = posted.whole_number(f"{prefix}.limit", self.step.limit) or self.step.limit
            case Result():
                step["fields"] = self._edited_fields(posted)
        return step

    def _edited_fields(self, posted: Posted) -> dict[str, str]:
        fields: dict[str, str] = {}
        for drawn, value in self.result_fields:
            if posted.asks("remove", value.prefix):
                continue
            name, source = posted.name(f"{value.prefix}.name", drawn, str), value.edited(posted)
            if (
                name.startswith(_NEW_FIELD)
                and source != value.source
                and (path := expressions.as_path(source))
            ):
                name = names.unused(str(path[-1]), {*fields, *dict(self.result_fields)})
            if name in fields:
                posted.errors[value.prefix] = _("Two fields are named %(name)s.") % {"name": name}
            fields[name] = source
        if posted.asks("add", f"{self.prefix}.fields"):
            fields[names.unused(_NEW_FIELD, fields)] = ""
        return fields


def step_id(text: str) -> str:
    return names.skill_name(f"step {text}" if text[:1].isdigit() else text).replace("-", "_")
