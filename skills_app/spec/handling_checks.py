"""What is wrong with a tool's choices, error rules, shape and fallbacks."""

from collections.abc import Iterator

from . import conditions, dataflow, field_paths, schemas
from .choices import ALIASES, NEAREST, folded
from .handling import REPLY_ROOTS, FixedReply, HandOver, LastGood, OtherTool
from .jsontext import JsonObject, as_text
from .problems import Problem, _, problem
from .skill import Tool
from .workflow_checks import formula_problem


def blockers(tool: Tool) -> Iterator[Problem]:
    for path, part in schemas.walk(tool.parameters):
        yield from (each.under("parameters", *path) for each in _choice_problems(tool, part))
    for index, rule in enumerate(tool.errors):
        found = list(formula_problem(rule.when, REPLY_ROOTS, is_condition=True))
        found = found or list(conditions.problems(rule.when, reply_data(tool)))
        yield from (each.under("errors", index, "when") for each in found)
        if any(path[0] not in REPLY_ROOTS for path in field_paths.in_text(rule.message)):
            yield problem(
                _("Start each field in braces with reply, as in {reply.message}."), "errors", index, "message"
            )
    yield from (each.under("shape") for each in _shape_problems(tool))
    yield from (each.under("fallback") for each in _fallback_problems(tool))


def reply_data(tool: Tool) -> JsonObject:
    """Returns what an error rule can read. A failure's reply need not have the fields of a result."""
    reply = {"properties": dataflow.output_of(tool).get("properties", {}), "additionalProperties": True}
    return {"properties": {"status": {"type": "integer"}, "reply": reply}}


def _choice_problems(tool: Tool, part: JsonObject) -> Iterator[Problem]:
    if part.get(NEAREST) and tool.risk != "read":
        yield problem(_("Only a tool that reads may guess the nearest choice."), NEAREST)
    aliases = part.get(ALIASES, {})
    if not isinstance(aliases, dict) or not all(
        isinstance(words, list) and all(isinstance(word, str) for word in words) for words in aliases.values()
    ):
        yield problem(_("Give each choice a list of other words."), ALIASES)
        return
    choices = [as_text(choice) for choice in part.get("enum", [])]
    meanings = {folded(choice): choice for choice in choices}
    for choice, words in aliases.items():
        if choice not in choices:
            yield problem(_("%(choice)s is not one of the choices."), ALIASES, choice=choice)
        for word in words:
            if meanings.setdefault(folded(word), choice) != choice:
                yield problem(_("%(word)s stands for two choices."), ALIASES, word=word)


def _shape_problems(tool: Tool) -> Iterator[Problem]:
    output, template = dataflow.output_of(tool), _("The result has no field %(field)s.")
    for field in tool.shape.fields:
        if dataflow.schema_at(output, field_paths.parse(field), through_lists=True) is None:
            yield problem(template, "fields", field=field)
    # With `top`, a summary reads the counts and rows that it makes.
    for path in field_paths.in_text(tool.shape.summary) if tool.shape.top is None else ():
        if dataflow.schema_at(output, path) is None:
            yield problem(template, "summary", field=field_paths.dotted(path))


def _fallback_problems(tool: Tool) -> Iterator[Problem]:
    for index, fallback in enumerate(tool.fallback):
        if index and isinstance(tool.fallback[index - 1], FixedReply | HandOver):
            yield problem(_("This can never be reached: the one before it always answers."), index)
        match fallback:
            case OtherTool(tool=""):
                yield problem(_("Choose the tool to call."), index, "tool")
            case LastGood() if tool.risk != "read":
                yield problem(_("Only a tool that reads can answer with its last good result."), index)
            case FixedReply(reply=None | ""):
                yield problem(_("Type the answer to give."), index, "reply")
