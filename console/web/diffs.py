"""Differences between skill documents, in words that an editor knows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from skills_app.spec import diff, jsontext
from skills_app.spec.handling import ErrorRule, Fallback
from skills_app.spec.jsontext import ABSENT
from skills_app.spec.skill import Skill, Tool
from skills_app.spec.word_diff import Piece, item_diff, word_diff
from skills_app.spec.workflow import Step, WorkflowCase

from . import labels
from .workflows import changes as step_changes
from .workflows import diagram, wording
from .workflows.diagram import Diagram

_STEPS = TypeAdapter(list[Step])
_FALLBACK: TypeAdapter[Fallback] = TypeAdapter(Fallback)
_VALUE_WORDS: dict[str, Mapping[str, Any]] = {
    "risk": labels.RISKS,
    "type": labels.TYPES,
    "kind": labels.BINDING_KINDS,
    "location": labels.LOCATIONS,
}


@dataclass(frozen=True)
class Row:
    # The tool that the field belongs to, if any.
    tool: str
    label: str
    pieces: list[Piece]
    is_list: bool
    # Drawn in place of the pieces.
    diagram: Diagram | None = None


@dataclass(frozen=True)
class Choice:
    """A field of a merge, where one side must be picked."""

    key: str
    row: Row
    suggests_theirs: bool
    changed_by_both: bool


def rows(before: Skill | None, after: Skill | None) -> list[Row]:
    return [
        row
        for each in diff.changes(before, after)
        if not _goes_without_saying(each)
        for row in (
            _step_rows(each)
            if each.path[2:] == ("binding", "steps")
            else [_row(each.path, each.before, each.after)]
        )
    ]


def _goes_without_saying(change: diff.FieldChange) -> bool:
    """What every new tool has."""
    if change.before is not ABSENT or change.path[0] != "tools":
        return False
    return (change.path[2:], change.after) in (
        (("name",), change.path[1:2] and change.path[1]),
        (("parameters", "type"), "object"),
        (("parameters", "properties"), {}),
        (("output", "type"), "object"),
        (("binding", "body_format"), "json"),
        (("binding", "send_empty_body"), True),
        (("retries",), Tool.model_fields["retries"].default),
    ) or (change.path[2:3] == ("shape",) and change.after in (None, "", []))


def _step_rows(change: diff.FieldChange) -> Iterator[Row]:
    tool = change.path[1]
    old, new = (
        _STEPS.validate_python([] if side is ABSENT else side) for side in (change.before, change.after)
    )
    changed = step_changes.texts(old, new)
    if new:
        yield Row(tool, _("Steps"), [], is_list=False, diagram=diagram.draw(new, step_changes.marks(changed)))
    for name, (was, now) in changed.items():
        yield Row(tool, f"{labels.STEP} {name}", word_diff(was, now), is_list=False)


def field_label(path: tuple[str, ...]) -> tuple[str, str]:
    """The tool that a field belongs to, if any, and the field's name in the editor's words."""
    tool = path[1] if path[0] == "tools" and path[1:2] not in ((), (diff.ORDER,)) else ""
    return tool, " › ".join(_tool_labels(path[2:]) if tool else _labels(path, labels.SKILL_FIELDS))


def _row(path: tuple[str, ...], before: Any, after: Any) -> Row:
    tool, label = field_label(path)
    sides = [side for side in (before, after) if side is not ABSENT]
    if all(isinstance(side, list) for side in sides) and any(sides):
        old, new = ([] if side is ABSENT else list(map(_wording_for(path), side)) for side in (before, after))
        if old != new:
            return Row(tool, label, item_diff(old, new), is_list=True)
    old_text, new_text = _text(before, path[-1]), _text(after, path[-1])
    if old_text == new_text:
        # Such as 1 and "1", which read the same until they are spelled as JSON.
        old_text, new_text = ("" if side is ABSENT else jsontext.dumps(side) for side in (before, after))
    if path[-1] in _VALUE_WORDS:
        pieces = [Piece("removed", old_text), Piece("added", new_text)]
        return Row(tool, label, [piece for piece in pieces if piece.text], is_list=False)
    return Row(tool, label, word_diff(old_text, new_text), is_list=False)


def _tool_labels(path: tuple[str, ...]) -> Iterator[str]:
    yield from _labels(path[:1], labels.TOOL_FIELDS) if path else [_("The whole tool")]
    if path[:1] in (("binding",), ("shape",)):
        yield from _labels(path[1:], labels.BINDING_FIELDS if path[0] == "binding" else labels.SHAPE_FIELDS)
        return
    is_name = False
    for step in path[1:]:
        if is_name or step != "properties":
            yield from _labels((step,), {} if is_name else labels.SCHEMA_KEYWORDS)
        is_name = not is_name and step == "properties"


def _labels(path: tuple[str, ...], first_step: Mapping[str, Any]) -> Iterator[str]:
    for index, step in enumerate(path):
        yield _("Order") if step == diff.ORDER else str(first_step.get(step, step) if index == 0 else step)


def _wording_for(path: tuple[str, ...]) -> Callable[[Any], str]:
    match path:
        case ("cases",):
            return _case
        case ("tools", _name, "fallback"):
            return lambda item: wording.fallback(_FALLBACK.validate_python(item))
        case ("tools", _name, "errors"):
            return lambda item: wording.rule(ErrorRule(**item))
        case ("tools", _name, "binding", "cases"):
            return lambda item: wording.case(WorkflowCase(**item))
    return _item


def _case(case: dict[str, Any]) -> str:
    notes = [labels.EXPECTATIONS[case["expect"]], *[labels.MUST_PASS] * case["must_pass"]]
    calls = [] if case["calls"] is None else [f"{labels.EXPECTED_CALLS} {jsontext.dumps(case['calls'])}"]
    return " · ".join([case["message"], *map(str, notes), *calls])


def _item(value: Any) -> str:
    if isinstance(value, dict) and value:
        return " · ".join(f"{key}: {jsontext.as_text(each)}" for key, each in value.items())
    return jsontext.as_text(value)


def _text(value: Any, field: str) -> str:
    if value is ABSENT or value is None:
        return ""
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, str):
        return str(_VALUE_WORDS.get(field, {}).get(value, value))
    return jsontext.dumps(value, indent=2)
