"""A workflow, and the path that a run took through it, laid out for a template to draw as SVG."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from django.urls import reverse
from django.utils.translation import gettext as _

from console.web import labels
from skills_app import models
from skills_app.runtime.files import PICTURES, references
from skills_app.runtime.journal import HELD, LOOKUP, REMEMBER, SET_ASIDE
from skills_app.runtime.workflows.rechecks import AFTER_WAIT, AT_WAIT
from skills_app.spec import conditions
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Tool, WorkflowBinding
from skills_app.spec.workflow import Branch, Repeat, Step, Together, always_finishes, blocks, walk

from . import condition_wording
from .wording import AS_WRITTEN, Wording, own_name

BOX_WIDTH, BOX_HEIGHT = 176, 46
_GAP, _LANE_GAP, _EMPTY_LANE, _MARGIN = 22, 14, 64, 10
# In half-width characters.
_LINE_LENGTH = 24
_MARKS = {
    models.Step.State.SUCCEEDED.value: "taken",
    models.Step.State.FAILED.value: "failed",
    models.Step.State.SENDING.value: "waiting",
}


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    step: Step
    # added, changed, taken, failed, waiting or skipped.
    mark: str
    wording: Wording

    @property
    def lines(self) -> list[str]:
        step, wording = self.step, self.wording
        # One comparison is spread over both lines, so that its value is not cut off.
        if (
            isinstance(step, Branch)
            and (parsed := conditions.parse(step.condition))
            and len(parsed.clauses) == 1
            and isinstance(clause := parsed.clauses[0], conditions.Clause)
            and isinstance(clause.field, str)
        ):
            name = wording.value(clause.field).rpartition(" › ")[2]
            texts = [f"{labels.IF} {name}", condition_wording.comparison(clause, wording.value)]
        else:
            name = own_name(step) if step.title or step.kind == "call" else ""
            texts = [name or str(labels.STEP_KINDS[step.kind]), wording.gist(step)]
        return list(map(_shortened, texts))

    @property
    def description(self) -> str:
        return f"{self.wording.step(self.step.id)}\n{self.wording.in_full(self.step)}"


@dataclass
class Diagram:
    marks: Mapping[str, str]
    unmarked: str
    wording: Wording
    boxes: list[Box] = field(default_factory=list)
    # SVG path data.
    lines: list[str] = field(default_factory=list)
    tags: list[tuple[int, int, str]] = field(default_factory=list)
    frames: list[tuple[int, int, int, int]] = field(default_factory=list)
    width: int = 0
    height: int = 0

    @property
    def names(self) -> dict[str, str]:
        return {box.step.id: " ".join(box.lines) for box in self.boxes if box.step.kind != "call"}

    def _block(self, steps: Sequence[Step], centre: int, y: int) -> int:
        """Draws the steps from `y` down, and returns where they end."""
        for step in steps:
            self.lines.append(f"M{centre} {y}v{_GAP}")
            mark = self.marks.get(step.id, self.unmarked)
            self.boxes.append(Box(centre - BOX_WIDTH // 2, y + _GAP, step, mark, self.wording))
            y += _GAP + BOX_HEIGHT
            if isinstance(step, Repeat):
                top, y = y - BOX_HEIGHT // 2, self._block(step.steps, centre, y) + _MARGIN
                self.lines.append(f"M{centre} {y}v-{_MARGIN}")
                self.frames.append((centre - _width(step) // 2, top, _width(step), y - top))
            elif lanes := _lanes(step):
                y = self._side_by_side(step, lanes, centre, y)
        return y

    def _side_by_side(self, step: Step, lanes: list[Sequence[Step]], centre: int, y: int) -> int:
        left, fork, ends = centre - _width(step) // 2, y + _GAP * 2 // 3, []
        for index, lane in enumerate(lanes):
            middle = left + _lane_width(lane) // 2
            self.lines.append(f"M{centre} {y}V{fork}H{middle}")
            if isinstance(step, Branch):
                self.tags.append((middle, fork - 4, _("No") if index else _("Yes")))
            ends.append((middle, self._block(lane, middle, fork), always_finishes(lane)))
            left += _lane_width(lane) + _LANE_GAP
        bottom = max(end for _middle, end, _finishes in ends)
        if always_finishes([step]):
            return bottom
        bottom += _GAP * 2 // 3
        self.lines += [f"M{middle} {end}V{bottom}H{centre}" for middle, end, finishes in ends if not finishes]
        return bottom


def draw(
    steps: Sequence[Step],
    marks: Mapping[str, str] | None = None,
    unmarked: str = "",
    wording: Wording = AS_WRITTEN,
) -> Diagram:
    diagram = Diagram(
        marks or {},
        unmarked,
        wording.with_steps(steps),
        width=max(_lane_width(steps), BOX_WIDTH) + 2 * _MARGIN,
    )
    diagram.height = diagram._block(steps, diagram.width // 2, _MARGIN) + _MARGIN
    return diagram


def _lanes(step: Step) -> list[Sequence[Step]]:
    if step.kind == "parallel":
        return [[call] for call in step.steps]
    return list(blocks(step).values())


def _lane_width(steps: Sequence[Step]) -> int:
    return max(map(_width, steps), default=_EMPTY_LANE)


def _width(step: Step) -> int:
    lanes = _lanes(step)
    inner = sum(map(_lane_width, lanes)) + _LANE_GAP * (len(lanes) - 1)
    return max(inner, BOX_WIDTH) + (2 * _MARGIN if isinstance(step, Repeat) else 0)


def _shortened(text: str) -> str:
    used = 0
    for position, character in enumerate(text):
        used += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if used > _LINE_LENGTH:
            return f"{text[: position - 1]}…"
    return text


@dataclass(frozen=True)
class ShownStep:
    step: models.Step

    @property
    def label(self) -> str:
        key, is_set_aside, _number = self.step.key.partition(SET_ASIDE)
        *write, read = re.split(f"/(?:{AT_WAIT}|{AFTER_WAIT})(?=/)", key)
        label = " › ".join(read.split("/")[1:]).replace(LOOKUP, _("Look-up") + " ")
        label = _("%(step)s (read again)") % {"step": label} if write else label
        return _("%(step)s (before the wait)") % {"step": label} if is_set_aside else label

    @property
    def is_note(self) -> bool:
        """Tells whether the step only holds verdicts or facts, which are shown apart from the steps."""
        name = self.step.key.rpartition("/")[2]
        return name.startswith((HELD, REMEMBER)) or f"/{AT_WAIT}/guards:" in self.step.key

    @property
    def query(self) -> str:
        pairs = [tuple(pair) for pair in self.step.request["query"]] if self.step.request else []
        return urlencode(pairs, safe="$", quote_via=quote)

    @property
    def reply(self) -> object:
        return self.step.trace.get("body", self.step.result)

    @property
    def files(self) -> list[JsonObject]:
        """Returns each file in the reply, with the address at which a person fetches it."""
        return [
            {
                **described,
                "url": reverse("run-file", args=[run_id, file_id]),
                "is_picture": described["media_type"] in PICTURES,
            }
            for described, run_id, file_id in references(self.reply)
        ]

    @property
    def milliseconds(self) -> int:
        return sum(each["ms"] for each in self.step.trace.get("attempts", []))


def on_diagram(tool: Tool, steps: list[ShownStep], top: str = "call") -> Diagram | None:
    if not isinstance(tool.binding, WorkflowBinding):
        return None
    calls, marks = {call.id for call in tool.binding.calls}, {}
    for each in steps:
        names = [part.partition(":")[0] for part in each.step.key.removeprefix(f"{top}/").split("/")]
        # What lies below a call belongs to that tool's own workflow or fallbacks.
        if (
            each.step.key.startswith(f"{top}/")
            and names[-1:] != ["fallback"]
            and not calls.intersection(names[:-1])
        ):
            is_ending = "finished" in each.step.trace and not each.step.tool
            marks[names[-1]] = "taken" if is_ending else _MARKS[each.step.state]
    for _path, step in walk(tool.binding.steps):
        if isinstance(step, Together) and any(call.id in marks for call in step.steps):
            marks[step.id] = "taken"
    return draw(tool.binding.steps, marks, unmarked="skipped")
