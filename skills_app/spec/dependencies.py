"""Whether workflows and fallbacks fit the tools that they use."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from . import conditions, dataflow, expressions, field_paths, limits, validation
from .handling import OtherTool
from .jsontext import ABSENT, JsonObject
from .problems import Problem, _, problem
from .skill import Skill, Tool, riskier
from .workflow import Branch, Call, Repeat, Step, Together, WorkflowBinding, walk
from .workflow_checks import of_step

_NUMBERS = {"integer", "number"}
_TYPES_FOR = {
    **dict.fromkeys(conditions.ORDERS, frozenset({"string", *_NUMBERS})),
    "contains": frozenset({"string"}),
    "includes": frozenset({"array"}),
}


class Toolbox:
    """The tools of a release, or those that an editor can pick from. Later skills win a name."""

    def __init__(self, skills: Iterable[Skill]) -> None:
        self.owners = {tool.name: skill for skill in skills for tool in skill.tools}
        self.tools = {tool.name: tool for skill in self.owners.values() for tool in skill.tools}
        self._depths: dict[str, float] = {}

    def is_open_to(self, team: str, name: str) -> bool:
        return name in self.tools and team in (self.owners[name].team, *self.tools[name].shared_with)

    def reached_from(self, tool: Tool) -> set[str]:
        reached, waiting = set(), list(tool.uses)
        while waiting:
            if (name := waiting.pop()) in self.tools and name not in reached:
                reached.add(name)
                waiting += self.tools[name].uses
        return reached

    def depth(self, name: str, above: int = 0) -> float:
        """Returns the length of the longest chain of tools from this one.

        An endless or too long one is infinite.
        """
        if above > 4 * limits.NESTING:
            return float("inf")
        if name not in self._depths:
            self._depths[name] = float("inf")
            used = (self.depth(each, above + 1) for each in self.tools[name].uses if each in self.tools)
            self._depths[name] = 1 + max(used, default=0)
        return self._depths[name]

    def problems(self, skill: Skill) -> Iterator[Problem]:
        for index, tool in enumerate(skill.tools):
            if tool.uses or isinstance(tool.binding, WorkflowBinding):
                found = _Fit(self, skill.team, tool).problems()
                yield from (each.under("tools", index) for each in found)


class _Fit:
    def __init__(self, toolbox: Toolbox, team: str, tool: Tool) -> None:
        self.toolbox, self.team, self.tool = toolbox, team, tool

    def problems(self) -> Iterator[Problem]:
        for index, fallback in enumerate(self.tool.fallback):
            if isinstance(fallback, OtherTool) and fallback.tool:
                found = list(self._unusable(fallback.tool)) or self._as_fallback(fallback.tool)
                yield from (each.under("fallback", index) for each in found)
        if isinstance(binding := self.tool.binding, WorkflowBinding):
            readable = dataflow.readable(self.tool, self.toolbox.tools)
            for path, step in walk(binding.steps):
                found = [*_unknown_fields(step, readable[step.id]), *self._step(step, readable[step.id])]
                yield from (of_step(each, step, ("binding", *path)) for each in found)

    def _unusable(self, name: str) -> Iterator[Problem]:
        toolbox = self.toolbox
        if name not in toolbox.tools:
            template = _("There is no tool named %(name)s. If it is new, put its skill in the same change.")
        elif not toolbox.is_open_to(self.team, name):
            template = _("The tool %(name)s belongs to another team, which does not share it with this one.")
        elif toolbox.tools[name].binding.kind == "client":
            template = _("The tool %(name)s is run by the agent, so it cannot be used here.")
        elif toolbox.depth(name) < limits.NESTING:
            return
        elif self.tool.name in {name, *toolbox.reached_from(toolbox.tools[name])}:
            template = _("The tool %(name)s leads back to this one, so it would never end.")
        else:
            template = _("The tool %(name)s leads through too many others. The limit is 8 in a row.")
        yield problem(template, "tool", name=name)

    def _risk_and_context(self, used: Tool) -> Iterator[Problem]:
        if riskier(used.risk, than=self.tool.risk):
            template = _("The tool %(name)s is riskier than this one says it is. Raise the risk to match.")
            yield problem(template, "tool", name=used.name)
        if lacking := [name for name in used.context if name not in self.tool.context]:
            template = _(
                "The tool %(name)s needs %(context)s. Add that as a parameter that the system fills."
            )
            yield problem(template, "tool", name=used.name, context=", ".join(lacking))

    def _as_fallback(self, name: str) -> list[Problem]:
        used = self.toolbox.tools[name]
        found = list(self._risk_and_context(used))
        for parameter in used.properties:
            if parameter in self.tool.properties and parameter not in used.context:
                mismatches = _mismatch(self.tool.properties[parameter], used, parameter)
                found += [each.under("tool") for each in mismatches]
        template = _("The tool %(name)s needs %(parameter)s, which is not a parameter of this one.")
        lacking = [each for each in used.needed if each not in self.tool.properties]
        return found + [problem(template, "tool", name=name, parameter=each) for each in lacking]

    def _step(self, step: Step, data: JsonObject) -> Iterator[Problem]:
        if isinstance(step, Call) and step.tool:
            yield from list(self._unusable(step.tool)) or self._call(step, data)
        elif isinstance(step, Branch):
            yield from (each.under("condition") for each in condition_problems(step.condition, data))
        elif isinstance(step, Repeat):
            if dataflow.type_of(dataflow.schema_of(step.items, data)) not in ("", "array"):
                yield problem(_("Choose a list to go through."), "items")
        elif isinstance(step, Together):
            for index, call in enumerate(step.steps):
                if (used := self.toolbox.tools.get(call.tool)) and used.risk != "read":
                    template = _("Only reads can run side by side, and %(name)s changes data.")
                    yield problem(template, "steps", index, "tool", name=used.name)

    def _call(self, step: Call, data: JsonObject) -> Iterator[Problem]:
        used = self.toolbox.tools[step.tool]
        yield from self._risk_and_context(used)
        for name in used.needed:
            if name not in step.inputs:
                template = _("The tool %(name)s needs a value for %(parameter)s.")
                yield problem(template, "inputs", name, name=used.name, parameter=name)
        for name, source in step.inputs.items():
            found: Iterable[Problem]
            if name in used.context:
                found = [problem(_("The system fills %(parameter)s, so a step cannot."), parameter=name)]
            elif dataflow.schema_at({**used.parameters, "additionalProperties": False}, (name,)) is None:
                template = _("The tool %(name)s has no parameter named %(parameter)s.")
                found = [problem(template, name=used.name, parameter=name)]
            else:
                found = list(_mismatch(dataflow.schema_of(source, data), used, name)) or _refused(
                    source, used, name
                )
            yield from (each.under("inputs", name) for each in found)


def condition_problems(source: str, data: JsonObject) -> Iterator[Problem]:
    condition = conditions.parse(source)
    for clause in condition.clauses if condition else ():
        field, value = (
            dataflow.type_of(dataflow.schema_of(each, data)) for each in (clause.field, clause.value)
        )
        is_comparable = clause.operator == "includes" or "" in (field, value) or _alike(field, value)
        # Services send amounts and ids as text.
        if "string" in (field, value) and _NUMBERS & {field, value} and clause.operator != "contains":
            is_comparable = not isinstance(expressions.as_literal(clause.value), str)
        if not is_comparable or (field and field not in _TYPES_FOR.get(clause.operator, {field})):
            yield problem(
                _("%(field)s cannot be compared in this way: the types differ."), field=clause.field
            )
    if dataflow.type_of(dataflow.schema_of(source, data)) not in ("", "boolean"):
        yield problem(_("A condition must come to yes or no."))


def _unknown_fields(step: Step, data: JsonObject) -> Iterator[Problem]:
    for place, reference in dataflow.reads(step):
        if dataflow.schema_at(data, reference.path) is None:
            template = _("There is no field %(field)s at this point.")
            yield problem(template, *place, field=field_paths.dotted(reference.path))


def _mismatch(given: JsonObject, used: Tool, parameter: str) -> Iterator[Problem]:
    has, wants = dataflow.type_of(given), dataflow.type_of(used.properties.get(parameter))
    if has and wants and not _alike(has, wants) and (has, wants) != ("integer", "string"):
        template = _("The tool %(name)s takes %(parameter)s as %(wants)s, but would get %(has)s.")
        yield problem(template, name=used.name, parameter=parameter, wants=wants, has=has)


def _refused(source: str, used: Tool, parameter: str) -> Iterator[Problem]:
    literal, declared = expressions.as_literal(source), used.properties.get(parameter, {})
    if type(literal) is int and dataflow.type_of(declared) == "string":
        literal = str(literal)
    with suppress(validation.TooComplex):
        if literal not in (ABSENT, None) and validation.errors(literal, used.parameters, part=declared):
            template = _("The tool %(name)s does not allow this value for %(parameter)s.")
            yield problem(template, name=used.name, parameter=parameter)


def _alike(one: str, other: str) -> bool:
    return one == other or {one, other} == _NUMBERS
