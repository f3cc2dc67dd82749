"""A run's steps as a page shows them: in a list, and on its workflow's diagram."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from skills_app.models import Run, Step
from skills_app.runtime.journal import SET_ASIDE
from skills_app.runtime.rechecks import AFTER_WAIT, AT_WAIT
from skills_app.spec.skill import Tool, WorkflowBinding
from skills_app.spec.workflow import Together, walk

from . import diagram

_MARKS = {
    Step.State.SUCCEEDED.value: "taken",
    Step.State.FAILED.value: "failed",
    Step.State.SENDING.value: "waiting",
}


@dataclass(frozen=True)
class Shown:
    step: Step

    @property
    def label(self) -> str:
        key, is_set_aside, _number = self.step.key.partition(SET_ASIDE)
        *write, read = re.split(f"/(?:{AT_WAIT}|{AFTER_WAIT})(?=/)", key)
        label = " › ".join(read.split("/")[1:])
        label = _("%(step)s (read again)") % {"step": label} if write else label
        return _("%(step)s (before the wait)") % {"step": label} if is_set_aside else label

    @property
    def query(self) -> str:
        return urlencode([tuple(pair) for pair in self.step.request["query"]]) if self.step.request else ""

    @property
    def reply(self) -> object:
        return self.step.trace.get("body", self.step.result)

    @property
    def milliseconds(self) -> int:
        return sum(each["ms"] for each in self.step.trace.get("attempts", []))


def shown_steps(run: Run) -> list[Shown]:
    return [Shown(step) for step in run.steps.all()]


def on_diagram(tool: Tool, steps: list[Shown], top: str = "call") -> diagram.Diagram | None:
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
    return diagram.draw(tool.binding.steps, marks, unmarked="skipped")
