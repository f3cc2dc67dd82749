"""Differences between skill documents, in words that an editor knows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby, pairwise
from typing import Any

from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from skills_app.actions.skills import toolbox
from skills_app.spec import diff, jsontext, xml_templates
from skills_app.spec.diff import Piece, State, item_diff, passages, word_diff
from skills_app.spec.guards import Guard, Lookup
from skills_app.spec.handling import ErrorRule, Fallback
from skills_app.spec.jsontext import ABSENT, JsonObject
from skills_app.spec.skill import Case, Placement, Skill, Tool
from skills_app.spec.workflow import Step, WorkflowBinding, WorkflowCase

from . import labels
from .workflows import diagram
from .workflows import diff as workflow_diff
from .workflows.diagram import Diagram
from .workflows.wording import AS_WRITTEN, Wording

FieldPath = tuple[str, ...]
# Puts a test into words.
Describe = Callable[[JsonObject], str]

_STEPS = TypeAdapter(list[Step])
_FALLBACK: TypeAdapter[Fallback] = TypeAdapter(Fallback)
_VALUE_WORDS: dict[str, Mapping[str, Any]] = {
    "risk": labels.RISKS,
    "offer": labels.OFFERS,
    "type": labels.TYPES,
    "kind": labels.BINDING_KINDS,
    "location": labels.LOCATIONS,
    "format": labels.FORMATS,
    "body_format": labels.BODY_FORMATS,
}
# The unchanged lines or items that are shown on each side of a difference.
_CONTEXT = 3


@dataclass(frozen=True)
class Table:
    columns: list[Piece]
    # What became of each row that differs, its number, and its cells.
    rows: list[tuple[str, int, list[Piece]]]
    unchanged: int


@dataclass(frozen=True)
class Row:
    # The tool that the field belongs to, if any.
    tool: str
    label: str
    pieces: list[Piece]
    is_list: bool = False
    # Either is drawn in place of the pieces.
    diagram: Diagram | None = None
    table: Table | None = None

    @property
    def sides(self) -> list[tuple[str, list[Piece]]]:
        """The old text and the new one, each whole. A text that is only added or removed has one side."""
        sides = [
            (label, [piece for piece in self.pieces if piece.state != other])
            for label, other in ((_("Before"), "added"), (_("After"), "removed"))
        ]
        return sides if all(pieces for _label, pieces in sides) else [("", self.pieces)]


@dataclass(frozen=True)
class Choice:
    """A field of a merge, where one side must be picked."""

    key: str
    row: Row
    suggests_theirs: bool
    changed_by_both: bool


@dataclass
class _Side:
    skill: Skill | None
    _by_tool: dict[str, Wording] = field(default_factory=dict)

    @cached_property
    def wording(self) -> Wording:
        return Wording.of_skills(toolbox.around(self.skill).owners.values() if self.skill else [])

    def wording_in(self, name: str) -> Wording:
        if name not in self._by_tool:
            tools = {tool.name: tool for tool in self.skill.tools} if self.skill else {}
            binding = tools[name].binding if name in tools else None
            self._by_tool[name] = self.wording.with_steps(
                binding.steps if isinstance(binding, WorkflowBinding) else []
            )
        return self._by_tool[name]

    def guard(self, given: JsonObject | None) -> str:
        if not (given and self.skill):
            return ""
        guard = Guard.model_validate(given)
        wait = f"\n{labels.GUARD_FIELDS['wait_hours']}: {guard.wait_hours}"
        return self.wording.guard(self.skill, guard) + (wait if guard.otherwise == "escalate" else "")


def rows(before: Skill | None, after: Skill | None) -> list[Row]:
    old, new, changes = _Side(before), _Side(after), diff.changes(before, after)
    old_names = {each.path[1]: each.before for each in changes if each.path[2:] == ("name",) and each.before}
    found = []
    for each in changes:
        if _goes_without_saying(each) or each.path[0] == "guards":
            continue
        if each.path[0] not in ("tools", "cases"):
            found.append(_row(each.path, each.before, each.after, AS_WRITTEN, AS_WRITTEN))
            continue
        tool = field_label(each.path)[0]
        was, now = old.wording_in(str(old_names.get(tool, tool))), new.wording_in(tool)
        title = now.tools.get(tool) or was.tool(tool)
        found += [replace(row, tool=title) for row in _tool_rows(each, was, now)]
    # First, since they matter most, and no tool's heading stands over them there.
    return [replace(row, pieces=list(_abridged(row))) for row in (*_guard_rows(old, new), *found)]


def _guard_label(title: str) -> str:
    return _("Guard “%(title)s”") % {"title": title}


def field_label(path: FieldPath, wording: Wording = AS_WRITTEN) -> tuple[str, str]:
    """Returns the tool that a field belongs to, if any, and the field's name in the editor's words."""
    tool = path[1] if path[0] == "tools" and path[1:2] not in ((), (diff.ORDER,)) else ""
    if path[0] == "guards" and path[1:2] not in ((), (diff.ORDER,)):
        return "", " › ".join([_guard_label(path[1]), *_lookup_labels(path[2:], labels.GUARD_FIELDS)])
    return tool, " › ".join(_tool_labels(path[2:], wording) if tool else _labels(path, labels.SKILL_FIELDS))


def _goes_without_saying(change: diff.FieldChange) -> bool:
    """Tells whether the change only adds what every new skill or tool has."""
    if change.path == ("offer",):
        return (change.before, change.after) == (ABSENT, "matched")
    if change.before is not ABSENT or change.path[0] != "tools":
        return False
    if change.path[2:4] == ("binding", "placements") and len(change.path) == 6:
        return bool(change.after == Placement.model_fields[change.path[5]].default)
    return (change.path[2:], change.after) in (
        (("name",), change.path[1:2] and change.path[1]),
        (("parameters", "type"), "object"),
        (("parameters", "properties"), {}),
        (("output", "type"), "object"),
        (("confirm", "lookups"), []),
        (("binding", "body_format"), "json"),
        (("binding", "send_empty_body"), True),
        (("retries",), Tool.model_fields["retries"].default),
    ) or (change.path[2:3] == ("shape",) and change.after in (None, "", []))


def _tool_rows(change: diff.FieldChange, was: Wording, now: Wording) -> list[Row]:
    old: Any = [] if change.before is ABSENT else change.before
    new: Any = [] if change.after is ABSENT else change.after
    found = []
    match change.path[2:]:
        case ("binding", "steps"):
            found = list(_step_rows(_STEPS.validate_python(old), _STEPS.validate_python(new), was, now))
        case ("binding", "cases"):
            sides = partial(_workflow_test, was), partial(_workflow_test, now)
            found = list(_test_rows(old, new, str(labels.BINDING_FIELDS["cases"]), *sides))
        case ("binding", "rows") if (table := table_diff(old, new, now)).rows:
            found = [Row("", str(labels.BINDING_MODES["table"]), [], table=table)]
    return found or [_row(change.path, change.before, change.after, was, now)]


def _step_rows(old: list[Step], new: list[Step], was: Wording, now: Wording) -> Iterator[Row]:
    changed = list(workflow_diff.between(old, new, was, now))
    if new:
        marks = {each.step_id: "changed" if each.before else "added" for each in changed}
        yield Row("", _("Steps"), [], diagram=diagram.draw(new, marks, wording=now))
    for each in changed:
        yield Row("", f"{labels.STEP} {each.name}", word_diff(each.before, each.after))


def _test_rows(old: list[Any], new: list[Any], label: str, was: Describe, now: Describe) -> Iterator[Row]:
    before, after = diff.by_title(old), diff.by_title(new)
    for title in after | before:
        sides = [(side.get(title), describe) for side, describe in ((before, was), (after, now))]
        if diff.equal(before.get(title), after.get(title)):
            continue
        texts = [describe(test) if test else "" for test, describe in sides]
        if texts[0] == texts[1]:
            texts = [_exactly(test) for test, _describe in sides]
        yield Row("", f"{label} › {title}", word_diff(*texts))


def _workflow_test(wording: Wording, test: JsonObject) -> str:
    return wording.test(WorkflowCase(**test))


def _guard_test(wording: Wording, test: JsonObject) -> str:
    lines = [wording.tool(test["tool"])] if test["tool"] else []
    for root, key in (("input", "arguments"), *((each, each) for each in ("context", "session", "lookups"))):
        for name, value in test[key].items():
            lines += wording.data(value, (wording.field((root, name)),))
    lines += [f"{wording.field(('now',))}: {test['now']}"] if test["now"] else []
    return "\n".join([*lines, f"{_('Expected:')} {_('Allowed') if test['allowed'] else _('Stopped')}"])


def _guard_rows(old: _Side, new: _Side) -> Iterator[Row]:
    """Yields each guard that differs as a sentence before and after, and then its tests."""
    before, after = (
        diff.by_title([each.model_dump() for each in side.skill.guards] if side.skill else [])
        for side in (old, new)
    )
    pairs = [(before.get(title), after.get(title)) for title in after | before]
    gone, added = ([pair[side] for pair in pairs if not pair[1 - side]] for side in (0, 1))
    if len(gone) == len(added) == 1:
        pairs = [*(pair for pair in pairs if all(pair)), (gone[0], added[0])]
    for was, now in pairs:
        label = _guard_label((now or was or {})["title"])
        if was and now and was["title"] != now["title"]:
            yield Row("", f"{label} › {labels.GUARD_FIELDS['title']}", word_diff(was["title"], now["title"]))
        texts = [old.guard(was), new.guard(now)]
        if was and now and texts[0] == texts[1]:
            # What the sentence leaves out, or words alike.
            for key in [key for key in now if key not in ("title", "cases") and was[key] != now[key]]:
                pieces = word_diff(_exactly(was[key]), _exactly(now[key]))
                yield Row("", f"{label} › {labels.GUARD_FIELDS[key]}", pieces)
        else:
            yield Row("", label, word_diff(*texts))
        yield from _test_rows(
            was["cases"] if was else [],
            now["cases"] if now else [],
            f"{label} › {labels.GUARD_FIELDS['cases']}",
            partial(_guard_test, old.wording),
            partial(_guard_test, new.wording),
        )
    old_order, new_order = (
        [each for each in before if each in after],
        [each for each in after if each in before],
    )
    if old_order != new_order:
        yield _row(("guards", diff.ORDER), old_order, new_order, AS_WRITTEN, AS_WRITTEN)


def _row(path: FieldPath, before: Any, after: Any, was: Wording, now: Wording) -> Row:
    tool, label = field_label(path, was if after is ABSENT else now)
    sides = [side for side in (before, after) if side is not ABSENT]
    if all(isinstance(side, list) for side in sides) and any(sides) and path[-1] != "reply":
        old, new = (
            [] if side is ABSENT else _items(path, side, wording)
            for side, wording in ((before, was), (after, now))
        )
        if old != new:
            return Row(tool, label, item_diff(old, new), is_list=True)
    old_text, new_text = _text(path, before, was), _text(path, after, now)
    if old_text == new_text:
        old_text, new_text = _exactly(before), _exactly(after)
    if path[-1] in _VALUE_WORDS or any(isinstance(side, int | float) for side in sides):
        pieces = [Piece("removed", old_text), Piece("added", new_text)]
        return Row(tool, label, [piece for piece in pieces if piece.text])
    return Row(tool, label, word_diff(old_text, new_text))


def _exactly(value: Any) -> str:
    """Returns the value as JSON, which tells apart values such as 1 and "1" that read the same in words."""
    return "" if value is ABSENT else jsontext.dumps(value)


def _abridged(row: Row) -> Iterator[Piece]:
    """Yields the row's pieces, without the middle of each long stretch that is unchanged."""
    for state, group in groupby(row.pieces, lambda piece: piece.state):
        pieces = list(group)
        texts = [piece.text for piece in pieces]
        parts = texts if row.is_list else "".join(texts).split("\n")
        if state != "same" or len(parts) <= 4 * _CONTEXT:
            yield from pieces
            continue
        gap = _("… %(number)s more, unchanged …") % {"number": len(parts) - 2 * _CONTEXT}
        kept = [*parts[:_CONTEXT], gap, *parts[-_CONTEXT:]]
        yield from (Piece("same", text) for text in (kept if row.is_list else ["\n".join(kept)]))


def _tool_labels(path: FieldPath, wording: Wording) -> Iterator[str]:
    yield from _labels(path[:1], labels.TOOL_FIELDS) if path else [_("The whole tool")]
    match path:
        case ("binding", "placements", name, *rest) if name != diff.ORDER:
            yield from (str(labels.BINDING_FIELDS["placements"]), wording.parameter(name))
            yield from _labels(tuple(rest), labels.PLACEMENT_FIELDS)
        case ("binding", *rest):
            yield from _labels(tuple(rest), labels.BINDING_FIELDS)
        case ("confirm", *rest):
            yield from _lookup_labels(tuple(rest), labels.CONFIRM_FIELDS)
        case ("remember", *rest):
            yield from _labels(tuple(rest), {})
        case ("shape", *rest):
            yield from _labels(tuple(rest), labels.SHAPE_FIELDS)
        case _:
            is_name = False
            for above, step in pairwise(path):
                keywords = labels.XML_FIELDS if above == xml_templates.KEYWORD else labels.SCHEMA_KEYWORDS
                if is_name or step != "properties":
                    yield from _labels((step,), wording.parameters if is_name else keywords)
                is_name = not is_name and step == "properties"


def _lookup_labels(path: FieldPath, fields: Mapping[str, Any]) -> Iterator[str]:
    """Yields the labels of a path within a guard or a confirmation, which may lead into a look-up."""
    yield from _labels(path[:2], fields)
    yield from _labels(path[2:], labels.LOOKUP_FIELDS if path[:1] == ("lookups",) else {})


def _labels(path: FieldPath, first_step: Mapping[str, Any]) -> Iterator[str]:
    for index, step in enumerate(path):
        yield _("Order") if step == diff.ORDER else str(first_step.get(step, step) if index == 0 else step)


def _items(path: FieldPath, items: list[Any], wording: Wording) -> list[str]:
    match path:
        case ("cases",):
            return [_case(Case(**item), wording) for item in items]
        case ("tools", _name, "fallback"):
            return [wording.fallback(_FALLBACK.validate_python(item)) for item in items]
        case ("tools", _name, "confirm", "lookups"):
            return [wording.lookup(Lookup(**item)) for item in items]
        case ("tools", _name, "errors"):
            return [wording.rule(ErrorRule(**item)) for item in items]
        case ("tools", _name, "binding", "cases"):
            return [f"{item['title']}\n{wording.test(WorkflowCase(**item))}".strip() for item in items]
        case (*_above, "required" | "context" | diff.ORDER):
            return [wording.parameter(str(item)) for item in items]
    return [_text(path, item, wording) for item in items]


def _case(case: Case, wording: Wording) -> str:
    notes = [labels.EXPECTATIONS[case.expect], *[labels.MUST_PASS] * case.must_pass]
    lines = [f"{labels.SPEAKERS[each.role]}: {each.text}" for each in case.earlier]
    lines.append(" · ".join([case.message, *map(str, notes)]))
    if case.passage:
        lines.append(f"{labels.EXPECTED_PASSAGE} {case.passage}")
    if case.calls == []:
        lines.append(f"{labels.EXPECTED_CALLS} {_('No calls')}")
    for call in case.calls or []:
        given = [wording.inline(call.arguments)] if call.arguments else []
        result = "" if call.result is None else f" → {wording.inline(call.result)}"
        lines.append(f"{labels.EXPECTED_CALLS} {' · '.join([wording.tool(call.tool), *given])}{result}")
    return "\n".join(lines)


def _text(path: FieldPath, value: Any, wording: Wording) -> str:
    if value is ABSENT or value in (None, ""):
        return ""
    match path:
        case ("tools", _name, "remember", fact) if fact != diff.ORDER:
            return wording.value(value)
        case ("tools", _name, "confirm", "text"):
            return wording.text(value)
        case ("tools", _name, "confirm") if value:
            lookups = _items((*path, "lookups"), value["lookups"], wording)
            return "\n".join([wording.text(value["text"]), *lookups])
    if isinstance(value, str):
        return str(_VALUE_WORDS.get(path[-1], {}).get(value, value))
    return "\n".join(wording.data(value))


def table_diff(before: list[JsonObject], after: list[JsonObject], wording: Wording) -> Table:
    old_columns, new_columns = (
        dict.fromkeys(name for row in rows for name in row) for rows in (before, after)
    )
    columns = list(new_columns | old_columns)

    def words(cell: Any) -> str:
        return "" if cell in (ABSENT, None, "") else wording.inline(cell)

    def whole(row: JsonObject, state: State) -> list[Piece]:
        return [Piece(state, words(row.get(name))) for name in columns]

    rows = []
    for old, new in _differing_rows(before, after):
        if old is None and new is not None:
            rows.append((_("New"), new + 1, whole(after[new], "added")))
        elif old is not None and new is None:
            rows.append((_("Removed"), old + 1, whole(before[old], "removed")))
        elif old is not None and new is not None:
            cells = [
                _cell(before[old].get(name, ABSENT), after[new].get(name, ABSENT), words) for name in columns
            ]
            rows.append((_("Before"), old + 1, [was for was, _now in cells]))
            rows.append((_("After"), new + 1, [now for _was, now in cells]))
    headings = [
        Piece(
            "added" if name not in old_columns else "same" if name in new_columns else "removed",
            wording.parameter(name),
        )
        for name in columns
    ]
    return Table(headings, rows, len(after) - sum(what in (_("New"), _("After")) for what, *_rest in rows))


def _differing_rows(
    before: list[JsonObject], after: list[JsonObject]
) -> Iterator[tuple[int | None, int | None]]:
    """Yields the old and the new index of each row that differs.

    An edited row is known by its first cell, or else by its place.
    """
    old_at = new_at = 0
    for is_same, old, new in passages(list(map(_row_key, before)), list(map(_row_key, after))):
        olds, news = range(old_at, old_at := old_at + len(old)), range(new_at, new_at := new_at + len(new))
        if is_same:
            continue
        waiting: dict[str, list[int]] = {}
        for index in olds:
            waiting.setdefault(_first_cell(before[index]), []).append(index)
        twins = {index: found.pop(0) for index in news if (found := waiting.get(_first_cell(after[index])))}
        gone, added = sorted(set(olds) - set(twins.values())), [each for each in news if each not in twins]
        if len(gone) == len(added):
            twins |= zip(added, gone, strict=True)
        now_at = {old_index: new_index for new_index, old_index in twins.items()}
        yield from ((index, now_at.get(index)) for index in olds)
        yield from ((None, index) for index in news if index not in twins)


def _row_key(row: JsonObject) -> str:
    return jsontext.dumps(dict(sorted(row.items())))


def _first_cell(row: JsonObject) -> str:
    return jsontext.dumps(list(row.values())[:1])


def _cell(old: Any, new: Any, words: Callable[[Any], str]) -> tuple[Piece, Piece]:
    exact = [_exactly(old), _exactly(new)]
    if exact[0] == exact[1]:
        return Piece("same", words(old)), Piece("same", words(new))
    # Such as 1 and "1", which read the same without their quotes.
    was, now = exact if words(old) == words(new) else (words(old), words(new))
    return Piece("removed", was), Piece("added", now)
