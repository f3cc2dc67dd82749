"""Whether workflows, fallbacks, guards and confirmations fit the tools that they use."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from . import conditions, dataflow, expressions, field_paths, guard_fields, limits, schemas, validation
from .conditions.checks import NUMBERS, TYPES_DIFFER, undeclared_item_fields
from .guard_checks import OTHER_LIMIT, limits_misstated, of_guard
from .guards import Confirm, Guard, Lookup
from .handling import OtherTool
from .jsontext import ABSENT, JsonObject
from .problems import Path, Problem, _, problem
from .scope import Scope
from .skill import Skill, Tool, riskier
from .workflow import Branch, Call, Repeat, Step, Together, WorkflowBinding, walk
from .workflow_checks import of_step

NO_SUCH_TOOL = _("There is no tool named %(name)s. If it is new, put its skill in the same change.")
_NO_SUCH_FIELD = _("There is no field %(field)s at this point.")
UNDECLARED = _("%(field)s is not among the fields that its tool declares, and may be missing.")
NEVER_REMEMBERED = _("No tool remembers the fact %(name)s, so it is never set.")
_NOT_OF_EVERY_TOOL = _("The tool %(name)s has no parameter %(parameter)s to read.")
# These only warn: a service may send more than its tool declares, and a condition may never reach the field.
_DOUBTS = (TYPES_DIFFER, UNDECLARED, NEVER_REMEMBERED, _NOT_OF_EVERY_TOOL, OTHER_LIMIT)


class Toolbox:
    """The tools of a release, or those that an editor can pick from. Later skills win a name."""

    def __init__(self, skills: Iterable[Skill]) -> None:
        self.owners = {tool.name: skill for skill in skills for tool in skill.tools}
        self.tools = {tool.name: tool for skill in self.owners.values() for tool in skill.tools}
        self._depths: dict[str, float] = {}

    @cached_property
    def facts(self) -> JsonObject:
        """The schema of each fact that one of the tools sets, by its name."""
        return guard_fields.facts(self.tools.values())

    def reached_by(self, scope: Scope) -> set[str]:
        """Returns the tools that an agent can call, itself or through a workflow or fallback."""
        views = map(scope.view, {skill.name: skill for skill in self.owners.values()}.values())
        seen = (tool for view in views if view for tool in view.tools)
        return {name for tool in seen for name in (tool.name, *self.reached_from(tool))}

    def facts_within(self, scope: Scope) -> set[str]:
        """Returns the facts that an agent's own calls can set."""
        names = self.reached_by(scope) if self.facts else ()
        return {fact for name in names for fact in self.tools[name].remember}

    def tokens_needed(self, tools: Iterable[Tool], by_connection: Mapping[str, set[str]]) -> set[str]:
        """Returns the end user's tokens that the tools, or those that they call, take from the context."""
        called = list(tools) if by_connection else []
        called += [self.tools[name] for tool in called for name in self.reached_from(tool)]
        return {name for tool in called for name in by_connection.get(tool.connection, ())}

    def context_lacking(
        self, tools: Sequence[Tool], scope: Scope, sent: set[str], tokens: Mapping[str, set[str]]
    ) -> set[str]:
        """Returns the context that the tools need, and that an agent neither sends nor gets as facts."""
        unsent = {name for tool in tools for name in tool.context} - sent
        unfilled = unsent and unsent - self.facts_within(scope)
        return unfilled | (self.tokens_needed(tools, tokens) - sent)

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

    def unusable(self, team: str, name: str) -> Problem | None:
        """Returns why the team cannot have us call this tool, if it cannot."""
        if name not in self.tools:
            template = NO_SUCH_TOOL
        elif not self.is_open_to(team, name):
            template = _("The tool %(name)s belongs to another team, which does not share it with this one.")
        elif self.tools[name].binding.kind == "client":
            template = _("The tool %(name)s is run by the agent, so it cannot be used here.")
        else:
            return None
        return problem(template, "tool", name=name)

    def problems(self, skill: Skill) -> Iterator[Problem]:
        for index, tool in enumerate(skill.tools):
            if tool.uses or isinstance(tool.binding, WorkflowBinding):
                found = _Fit(self, skill.team, tool).problems()
                yield from (each.under("tools", index) for each in found)
        yield from (each for each in self._of_guards(skill) if each.template not in _DOUBTS)

    def warnings(self, skill: Skill) -> Iterator[Problem]:
        """Yields what is doubtful about a guard, a fact or a question. It blocks nothing."""
        return (each for each in self._of_guards(skill) if each.template in _DOUBTS)

    def _of_guards(self, skill: Skill) -> Iterator[Problem]:
        for index, guard in enumerate(skill.guards):
            found = _guard_problems(self, skill, guard)
            yield from (of_guard(each, guard, index) for each in found)
        for index, tool in enumerate(skill.tools):
            yield from (each.under("tools", index) for each in _fact_problems(self, tool))
            if tool.confirm:
                found = _question_problems(self, skill.team, tool, tool.confirm)
                yield from (each.under("tools", index, "confirm") for each in found)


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
        if found := toolbox.unusable(self.team, name):
            yield found
            return
        if toolbox.depth(name) < limits.NESTING:
            return
        if self.tool.name in {name, *toolbox.reached_from(toolbox.tools[name])}:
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
            yield from (each.under("condition") for each in conditions.problems(step.condition, data))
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
        yield from _input_problems(used, step.inputs, data)


def _input_problems(used: Tool, inputs: dict[str, str], data: JsonObject) -> Iterator[Problem]:
    for name in used.needed:
        if name not in inputs:
            template = _("The tool %(name)s needs a value for %(parameter)s.")
            yield problem(template, "inputs", name, name=used.name, parameter=name)
    for name, source in inputs.items():
        found: Iterable[Problem]
        if name in used.context:
            found = [problem(_("The system fills %(parameter)s, so it takes no value here."), parameter=name)]
        elif dataflow.schema_at({**used.parameters, "additionalProperties": False}, (name,)) is None:
            template = _("The tool %(name)s has no parameter named %(parameter)s.")
            found = [problem(template, name=used.name, parameter=name)]
        else:
            found = list(_mismatch(dataflow.schema_of(source, data), used, name)) or _refused(
                source, used, name
            )
        yield from (each.under("inputs", name) for each in found)


def _guard_problems(toolbox: Toolbox, skill: Skill, guard: Guard) -> Iterator[Problem]:
    names = list(dict.fromkeys(skill.tools_guarded_by(guard)))
    yield from (problem(NO_SUCH_TOOL, "tools", name=name) for name in names if name not in toolbox.tools)
    guarded = [toolbox.tools[name] for name in names if name in toolbox.tools]
    for tool in guarded:
        if tool.binding.kind == "client":
            template = _("The tool %(name)s is run by the agent, so no guard can stop it.")
            yield problem(template, "tools", name=tool.name)
    yield from _lookup_problems(toolbox, skill.team, guarded, guard.lookups)
    data = guard_fields.readable(guarded, guard.lookups, toolbox.tools)
    yield from _field_problems(guard_fields.reads([guard.require]), data, "require")
    yield from (each.under("require") for each in conditions.problems(guard.require, data))
    for name in dict.fromkeys(undeclared_item_fields(guard.require, data)):
        yield problem(UNDECLARED, "require", field=name)
    yield from _field_problems(guard_fields.reads([], [guard.message]), data, "message")
    yield from limits_misstated(guard)
    read = [each for each in guard_fields.read_by(guard) if each.path[0] == "input" and each.path[1:]]
    tested = {each.path[1] for each in read if each.is_tested}
    for name in sorted({str(each.path[1]) for each in read} - tested):
        if len(lacking := [tool for tool in guarded if name not in tool.properties]) < len(guarded):
            yield from (
                problem(_NOT_OF_EVERY_TOOL, "tools", name=each.name, parameter=name) for each in lacking
            )


def _fact_problems(toolbox: Toolbox, tool: Tool) -> Iterator[Problem]:
    for name, source in tool.remember.items():
        data = guard_fields.of_remember(tool, toolbox.tools)
        yield from _field_problems(guard_fields.reads([source]), data, "remember", name)


def _question_problems(toolbox: Toolbox, team: str, tool: Tool, confirm: Confirm) -> Iterator[Problem]:
    yield from _lookup_problems(toolbox, team, [tool], confirm.lookups)
    data = guard_fields.of_confirm(tool, toolbox.tools)
    yield from _field_problems(guard_fields.reads([], [confirm.text]), data, "text")


def _lookup_problems(
    toolbox: Toolbox, team: str, guarded: Sequence[Tool], lookups: Sequence[Lookup]
) -> Iterator[Problem]:
    for index, lookup in enumerate(lookups):
        data = guard_fields.readable(guarded, lookups, toolbox.tools, index)
        found = list(_field_problems(guard_fields.reads([lookup.for_each]), data, "for_each"))
        if dataflow.type_of(dataflow.schema_of(lookup.for_each, data)) not in ("", "array"):
            found.append(problem(_("Choose a list to go through."), "for_each"))
        for name, source in lookup.inputs.items():
            found += _field_problems(guard_fields.reads([source]), data, "inputs", name)
        if lookup.tool and (unusable := toolbox.unusable(team, lookup.tool)):
            found.append(unusable)
        elif lookup.tool:
            if (used := toolbox.tools[lookup.tool]).risk != "read":
                template = _("A look-up can only read, and %(name)s changes data.")
                found.append(problem(template, "tool", name=used.name))
            found += _input_problems(used, lookup.inputs, data)
        yield from (each.under("lookups", index) for each in found)


def _field_problems(read: Iterable[expressions.Field], data: JsonObject, *place: str) -> Iterator[Problem]:
    roots = data["properties"]
    # A name that is no root at all is among the draft's own blockers.
    for path in dict.fromkeys(each.path for each in read if each.path[0] in roots):
        if dataflow.schema_at(data, path) is None:
            is_doubtful = _is_only_undeclared(roots[path[0]], path[1:])
            template = UNDECLARED if is_doubtful else _NO_SUCH_FIELD
            yield problem(template, *place, field=field_paths.dotted(path))
        elif path[0] == "session" and path[1:] and path[1] not in roots["session"]["properties"]:
            yield problem(NEVER_REMEMBERED, *place, name=path[1])


def _is_only_undeclared(schema: JsonObject, path: Path) -> bool:
    """Returns whether the field could be there, since nothing says that the listed fields are all."""
    schema = copy.deepcopy(schema)
    for _path, part in schemas.walk(schema):
        part.setdefault("additionalProperties", True)
    return dataflow.schema_at(schema, path) is not None


def _unknown_fields(step: Step, data: JsonObject) -> Iterator[Problem]:
    for place, reference in dataflow.reads(step):
        if dataflow.schema_at(data, reference.path) is None:
            yield problem(_NO_SUCH_FIELD, *place, field=field_paths.dotted(reference.path))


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
    return one == other or {one, other} == NUMBERS
