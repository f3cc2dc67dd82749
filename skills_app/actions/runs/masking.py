"""A run with the values of its sensitive fields hidden, wherever they stand."""

from collections.abc import Iterable

from skills_app.models import ConnectionValue, Run, Step, release_cache
from skills_app.runtime.journal import LOOKUP
from skills_app.spec import field_paths, jsontext, masking, uploads
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.jsontext import JsonObject


def sensitive_values(run: Run, toolbox: Toolbox) -> set[str]:
    found: set[str] = set()
    _mask_fields(list(run.steps.exclude(tool="")), toolbox, found)
    return found


def sensitive_in_session(runs: Iterable[Run]) -> set[str]:
    """Returns the values to hide in what was said around these runs of an agent."""
    found: set[str] = set()
    for run in runs:
        release = release_cache.of_deployment(run.deployment)
        found.update((run.turn or {}).get("sensitive", []), sensitive_values(run, release.toolbox))
        if tool := release.toolbox.tools.get(run.tool):
            masking.masked(run.arguments, tool.parameters, found)
    return found


def masked_steps(run: Run, toolbox: Toolbox) -> list[Step]:
    """Returns the masked steps, and masks the run too, in memory. Neither may be saved after this."""
    steps, found = list(run.steps.all()), set((run.turn or {}).get("sensitive", []))
    if run.environment.live and any(
        LOOKUP in s.key and s.tool and s.tool not in toolbox.tools for s in steps
    ):
        # A guard that went live after the run's release looks up with the tools of its own.
        live = release_cache.load(run.environment.live.release_id).toolbox
        toolbox = Toolbox([*live.owners.values(), *toolbox.owners.values()])
    _mask_fields(steps, toolbox, found)
    _mask_records(steps, toolbox, found)
    if tool := toolbox.tools.get(run.tool):
        run.arguments = masking.masked(run.arguments, tool.parameters, found)
        run.context = masking.masked(run.context, tool.parameters, found)
    if run.context:
        # A host may have sent a token before any connection took it out of the context.
        tokens = {name: {masking.SENSITIVE: True} for name in ConnectionValue.all_token_names()}
        run.context = masking.masked(run.context, {"properties": tokens}, found)
    for name in ("arguments", "context", "answer", "error", "trace"):
        setattr(run, name, uploads.abridged(masking.hidden(getattr(run, name), found)))
    if run.turn:
        texts = ("answer", "detail", "handoff", "confirmation")
        run.turn = {
            **run.turn,
            **{name: masking.hidden(run.turn.get(name), found) for name in texts},
            "sensitive": [],
        }
    for step in steps:
        for name in ("arguments", "request", "error", "trace", *(["result"] * (step.key != Step.ROUTE))):
            setattr(step, name, uploads.abridged(masking.hidden(getattr(step, name), found)))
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


def _mask_records(steps: list[Step], toolbox: Toolbox, found: set[str]) -> None:
    """Masks what guards recorded: facts from earlier runs, a waiting call's arguments, and what they saw."""
    recording = [step for step in steps if {"checked", "remembered"} & step.trace.keys()]
    facts = {"properties": toolbox.facts if recording else {}}
    for step in recording:
        if "remembered" in step.trace:
            step.trace["remembered"] = masking.masked(step.trace["remembered"], facts, found)
        record: JsonObject = step.trace.get("checked", {})
        tool = toolbox.tools.get(record.get("tool", step.tool))
        parameters = tool.parameters if tool else {}
        for name, schema in (("facts", facts), ("context", facts), ("arguments", parameters)):
            if record.get(name):
                record[name] = masking.masked(record[name], schema, found)
        # A value that is too short to be sought in texts is found by its place.
        data = {"input": record.get("arguments", step.arguments), "session": record.get("facts")}
        for saw in (verdict["saw"] for verdict in record.get("verdicts", [])):
            for path in saw:
                if field_paths.value_at(data, field_paths.parse(path)) == masking.MASK:
                    saw[path] = masking.MASK
