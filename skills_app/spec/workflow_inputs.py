"""The fields that a workflow's steps read, and so when each of its inputs is needed."""

from collections.abc import Iterator

from . import expressions, field_paths
from .problems import Path
from .skill import Tool
from .workflow import Branch, Call, Handoff, Message, Repeat, Result, Step, Together, WorkflowBinding, walk


def sources(step: Step) -> dict[Path, str]:
    """The step's own expressions, by their place in it."""
    match step:
        case Call():
            return {("inputs", name): source for name, source in step.inputs.items()}
        case Result():
            return {("fields", name): source for name, source in step.fields.items()}
        case Branch():
            return {("condition",): step.condition}
        case Repeat():
            return {("items",): step.items}
    return {}


def reads(step: Step) -> Iterator[tuple[Path, expressions.Field]]:
    for place, source in sources(step).items():
        yield from ((place, each) for each in expressions.references(source))
    if isinstance(step, Message | Handoff):
        field = "text" if isinstance(step, Message) else "reason"
        for path in field_paths.in_text(getattr(step, field)):
            yield (field,), expressions.Field(path)


def inputs_read(step: Step) -> list[str]:
    if isinstance(step, Together):
        return list(dict.fromkeys(name for inner in step.steps for name in inputs_read(inner)))
    paths = (each.path for _place, each in reads(step) if not each.is_tested)
    return list(dict.fromkeys(str(path[1]) for path in paths if path[0] == "input" and len(path) > 1))


def steps_read(step: Step) -> set[str]:
    """The ids of the steps whose results or errors it reads."""
    paths = (each.path for _place, each in reads(step))
    return {str(path[1]) for path in paths if path[0] in ("steps", "errors") and len(path) > 1}


def late_inputs(tool: Tool) -> list[str]:
    """Required inputs that only a later step needs. A call may leave them out, and is asked for them then."""
    if not isinstance(tool.binding, WorkflowBinding) or not tool.binding.steps:
        return []
    steps = tool.binding.steps
    later = {name for _path, step in walk(steps) for name in inputs_read(step)} - set(inputs_read(steps[0]))
    return [
        name for name in tool.parameters.get("required", []) if name in later and name not in tool.context
    ]
