"""A trace laid out for a page, with advice for each cause of failure."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from django.utils.translation import gettext_lazy as _

from console.web.guards import verdicts
from console.web.shortcuts import editable_teams
from console.web.workflows.diagram import Diagram, ShownStep, on_diagram
from skills_app.models import Step, User
from skills_app.queries import skills
from skills_app.queries.runs import Trace
from skills_app.runtime.chat import history
from skills_app.runtime.chat.language_model import Completion

from . import remedies

STOP_REASONS = {
    "answered": _("Answered"),
    "needs_confirmation": _("Waiting for a confirmation"),
    "escalated": _("Waiting for a supervisor"),
    "handoff": _("Handed over to a person"),
    "too_many_calls": _("Stopped: too many tool calls"),
    "repeated_failures": _("Stopped: failures in a row"),
    "too_many_corrections": _("Stopped: the arguments stayed wrong"),
    "deadline": _("Stopped: out of time"),
    "model_error": _("Stopped: the model failed"),
    "no_model": _("Routed only"),
    "by_hand": _("Called by hand"),
}


@dataclass(frozen=True)
class Entry:
    step: Step
    steps: list[ShownStep]
    diagram: Diagram | None
    checked: list[verdicts.CheckedCall]
    # What the model was told of a call.
    told: Any = None
    # How often the user said yes before this.
    yeses: int = 0

    @property
    def is_model(self) -> bool:
        return self.step.key.startswith(("model:", "question:"))

    @property
    def completion(self) -> Completion | None:
        return Completion.from_json(self.step.result) if self.is_model and self.step.result else None

    @property
    def tokens_if_cut(self) -> int:
        """Returns the server's count of the prompt's tokens, if that suggests that it read only a part."""
        return history.tokens_if_cut(self.step.request, self.completion.usage) if self.completion else 0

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
        "titles": skills.skill_titles(),
        "entries": _entries(trace),
        "page": page,
        "stop_reason": STOP_REASONS.get((run.turn or {}).get("stop_reason", "")),
        "editable_teams": editable_teams(viewer),
        "remedies": remedies.for_trace(viewer, trace),
    }


def _entries(trace: Trace) -> list[Entry]:
    groups: dict[str, list[Step]] = {}
    for step in trace.steps:
        groups.setdefault(step.key.partition("/")[0], []).append(step)
    entries, told = [], _told(trace.steps)
    for key, steps in groups.items():
        checked = verdicts.of_steps(steps, trace.run.context)
        # A call that waits has no step of its own yet.
        held = [
            Step(key=key, tool=it.call.tool, arguments=it.call.arguments)
            for it in checked
            if it.call.step == key
        ]
        top = next((step for step in (*steps, *held) if step.key == key), steps[0])
        shown, tool = [ShownStep(step) for step in steps], trace.toolbox.tools.get(top.tool)
        diagram = on_diagram(tool, shown, key) if tool and len(steps) > 1 else None
        entries.append(Entry(top, shown, diagram, checked, told.get(key)))
    return _with_answers(entries, trace.run.confirmations)


def _with_answers(entries: list[Entry], confirmations: list[str]) -> list[Entry]:
    """Puts each call after the questions that it waited for, and marks the calls that the user confirmed.

    A call's first steps are older than its question, so it stands where its last step does.
    """
    entries = sorted(entries, key=lambda entry: max(each.step.pk for each in entry.steps))
    questions = {f"question:{token[:12]}" for token in confirmations}
    yeses, unplaced = 0, len(confirmations) - sum(entry.step.key in questions for entry in entries)
    marked = []
    for entry in entries:
        if entry.is_model:
            yeses += entry.step.key in questions
        else:
            # An editor's own question, and a direct call's, take no step of the model's.
            asked = len(entries) == 1 or any(each.call.question for each in entry.checked)
            own = min(unplaced, len(confirmations) if len(entries) == 1 else int(asked))
            entry, yeses, unplaced = replace(entry, yeses=yeses + own), 0, unplaced - own
        marked.append(entry)
    return marked


def _told(steps: list[Step]) -> dict[str, str]:
    """Returns what the model was told of each call, by the call's key.

    The results of one reply's calls are the last messages of the next request to the model.
    """
    told: dict[str, str] = {}
    for step in steps:
        if step.key.startswith("model:") and (number := int(step.key.removeprefix("model:"))):
            results = list(takewhile(lambda each: each["role"] == "tool", reversed(step.request["messages"])))
            told |= {
                f"tool:{number - 1}:{index}": each["content"] for index, each in enumerate(reversed(results))
            }
    return told
