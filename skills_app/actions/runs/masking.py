"""A run with the values of its sensitive fields hidden, wherever they stand."""

from skills_app.models import Run, Step
from skills_app.spec import field_paths, jsontext, masking
from skills_app.spec.dependencies import Toolbox


def sensitive_values(run: Run, toolbox: Toolbox) -> set[str]:
    found: set[str] = set()
    _mask_fields(list(run.steps.exclude(tool="")), toolbox, found)
    return found


def masked_steps(run: Run, toolbox: Toolbox) -> list[Step]:
    """Returns the masked steps, and masks the run too, in memory. Neither may be saved after this."""
    steps, found = list(run.steps.all()), set((run.turn or {}).get("sensitive", []))
    _mask_fields(steps, toolbox, found)
    if tool := toolbox.tools.get(run.tool):
        run.arguments = masking.masked(run.arguments, tool.parameters, found)
        run.context = masking.masked(run.context, tool.parameters, found)
    for name in ("arguments", "context", "answer", "error", "trace"):
        setattr(run, name, masking.hidden(getattr(run, name), found))
    if run.turn:
        texts = ("answer", "detail", "handoff", "confirmation")
        run.turn = {
            **run.turn,
            **{name: masking.hidden(run.turn.get(name), found) for name in texts},
            "sensitive": [],
        }
    for step in steps:
        for name in ("arguments", "request", "error", "trace", *(["result"] * (step.key != Step.ROUTE))):
            setattr(step, name, masking.hidden(getattr(step, name), found))
    return steps


def _mask_fields(steps: list[Step], toolbox: Toolbox, found: set[str]) -> None:
    for step in steps:
        if tool := toolbox.tools.get(step.tool):
            step.arguments = masking.masked(step.arguments, tool.parameters, found)
            step.result = masking.masked(step.result, tool.output, found)
            if "body" in step.trace:
                step.trace["body"] = masking.masked(step.trace["body"], tool.output, found)
            # A value as the model sent it, before it was repaired into the one that is now masked.
            for repair in step.trace.get("repairs", []):
                if field_paths.value_at(step.arguments, field_paths.parse(repair["field"])) == masking.MASK:
                    found.add(jsontext.as_text(repair.get("from", "")))
                    repair |= {"from": masking.MASK, "to": masking.MASK}
