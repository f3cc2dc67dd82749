"""The line that each folded section of the skill form shows of what is set in it."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from console.web import labels
from console.web.workflows.wording import Wording
from skills_app.spec import field_paths, workflow
from skills_app.spec.skill import HttpBinding, Skill, Tool, WorkflowBinding

from .binding_form import BindingForm
from .schema_form import Row
from .tool_picker import ToolPicker

_LONGEST = 300


def of_skill(skill: Skill, picker: ToolPicker) -> dict[str, str]:
    """Returns each line by the name of its section. It is empty while nothing is set there."""
    words = labels.SKILL_FIELDS
    lines: dict[str, list[Any]] = {
        "rules": [skill.rules, *_set_fields(skill, words, "returns")],
        "returns": [skill.returns],
        "guards": [guard.title or "…" for guard in skill.guards],
        "routing": [
            labels.OFFERS[skill.offer] if skill.offer != "matched" else "",
            *_set_fields(skill, words, "keywords", "negative_keywords", "needs", "patterns", "priority"),
        ],
        "naming": [skill.title, skill.name, *_set_fields(skill, words, "tags")],
    }
    for index, tool in enumerate(skill.tools):
        lines |= {f"tools.{index}{name}": parts for name, parts in _of_tool(tool, skill, picker).items()}
    return {name: _line(parts) for name, parts in lines.items()}


def _of_tool(tool: Tool, skill: Skill, picker: ToolPicker) -> dict[str, list[Any]]:
    words, binding = labels.TOOL_FIELDS, tool.binding
    others = set(tool.uses) - {each.name for each in skill.tools}
    wording = Wording({name: picker.options.get(name, name) for name in others})
    question = tool.confirm.text if tool.confirm else ""
    lines: dict[str, list[Any]] = {
        ".output": [", ".join(each.name for each in Row("", tool.output).children)],
        ".safety": [labels.RISKS[tool.risk], question],
        ".remember": [", ".join(tool.remember)],
        ".handling": [
            *map(wording.fallback, tool.fallback),
            *_set_fields(tool, words, "retries"),
            f"{words['errors']}: {len(tool.errors)}" if tool.errors else "",
            *_set_fields(tool.shape, labels.SHAPE_FIELDS, *labels.SHAPE_FIELDS),
        ],
        ".other": [
            tool.name if tool.name != skill.name and len(skill.tools) == 1 else "",
            tool.description if len(skill.tools) == 1 else "",
            *_set_fields(tool, words, "timeout", "idempotent", "only_in_workflows", "shared_with"),
        ],
    }
    lines[".technical"] = [
        ", ".join(tool.properties) if binding.kind != "documents" else "",
        labels.RISKS[tool.risk] if tool.risk != "read" else "",
        question,
        *(part for name in (".output", ".remember", ".handling", ".other") for part in lines[name]),
    ]
    lines[""] = [labels.BINDING_MODES[BindingForm("", tool).mode], labels.RISKS[tool.risk], tool.description]
    if isinstance(binding, HttpBinding):
        lines[".binding.placements"] = [
            f"{name}: {labels.LOCATIONS.get(each.location, each.location)}"
            for name, each in binding.placements.items()
        ]
    if isinstance(binding, WorkflowBinding):
        lines[".binding.cases"] = [case.title or "…" for case in binding.cases]
        wording = wording.with_steps(binding.steps)
        for path, step in workflow.walk(binding.steps):
            sentence = wording.in_full(step).removeprefix(str(labels.STEP_KINDS[step.kind]))
            lines[f".binding.{field_paths.dotted(path)}"] = sentence.removeprefix(": ").split("\n")
    return lines


def _set_fields(part: BaseModel, words: Mapping[str, Any], *names: str) -> list[str]:
    """Words those of the named fields that differ from their defaults."""
    found = []
    for name in names:
        if (value := getattr(part, name)) != type(part).model_fields[name].default:
            text = ", ".join(value) if isinstance(value, list) else value
            found.append(str(words[name]) if value is True else f"{words[name]}: {text}")
    return found


def _line(parts: Iterable[Any]) -> str:
    line = " ".join(" · ".join(str(part) for part in parts if str(part).strip()).split())
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
