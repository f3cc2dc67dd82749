"""A trace laid out for a page: the model's replies and the calls in order, and what to mend."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from django.urls import reverse

from console import listings
from console.traces import Trace
from console.web.workflows import paths_taken
from console.web.workflows.diagram import Diagram
from skills_app.actions import policy
from skills_app.models import Role, Step, User
from skills_app.runtime.chat.completions import Completion

from .mending import REMEDIES, STOP_REASONS


@dataclass(frozen=True)
class Entry:
    step: Step
    steps: list[paths_taken.Shown]
    diagram: Diagram | None
    # What the model was told of a call.
    told: Any = None

    @property
    def is_model(self) -> bool:
        return self.step.key.startswith(("model:", "question:"))

    @property
    def completion(self) -> Completion | None:
        return Completion.from_json(self.step.result) if self.is_model and self.step.result else None

    @property
    def milliseconds(self) -> int:
        return int(self.step.trace.get("ms") or sum(each.milliseconds for each in self.steps))


def context(viewer: User, trace: Trace) -> dict[str, Any]:
    run = trace.run
    page = run.page_of_answer(run.page) if run.answer else None
    return {
        "trace": trace,
        "run": run,
        "decision": trace.decision,
        "titles": listings.skill_titles(),
        "entries": _entries(trace),
        "page": page,
        "stop_reason": STOP_REASONS.get((run.turn or {}).get("stop_reason", "")),
        "remedies": _remedies(viewer, trace),
    }


def _entries(trace: Trace) -> list[Entry]:
    groups: dict[str, list[Step]] = {}
    for step in trace.steps:
        groups.setdefault(step.key.partition("/")[0], []).append(step)
    entries, told = [], _told(trace.steps)
    for key, steps in groups.items():
        top = next((step for step in steps if step.key == key), steps[0])
        shown, tool = [paths_taken.Shown(step) for step in steps], trace.toolbox.tools.get(top.tool)
        diagram = paths_taken.on_diagram(tool, shown, key) if tool and len(steps) > 1 else None
        entries.append(Entry(top, shown, diagram, told.get(key)))
    return entries


def _told(steps: list[Step]) -> dict[str, str]:
    """The results of one reply's calls end the next request to the model."""
    told: dict[str, str] = {}
    for step in steps:
        if step.key.startswith("model:") and (number := int(step.key.removeprefix("model:"))):
            results = list(takewhile(lambda each: each["role"] == "tool", reversed(step.request["messages"])))
            told |= {
                f"tool:{number - 1}:{index}": each["content"] for index, each in enumerate(reversed(results))
            }
    return told


def _remedies(viewer: User, trace: Trace) -> list[dict[str, Any]]:
    blamed = {(use.skill, use.cause): use.tool for use in trace.uses if use.cause}
    editable = {
        each.name: each
        for each in policy.skills(viewer, Role.EDITOR).filter(name__in=[name for name, _ in blamed])
    }
    found = []
    for (name, cause), tool in blamed.items():
        owner, remedy = trace.toolbox.owners.get(tool), REMEDIES[cause]
        position = [each.name for each in owner.tools].index(tool) if owner else 0
        skill = editable.get(name)
        url = skill and reverse("skill", args=[skill.pk], fragment=remedy.anchor.format(tool=position))
        found.append({"skill": name, "remedy": remedy, "url": url})
    return found
