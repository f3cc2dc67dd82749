"""What is wrong with guards, facts and confirmations, apart from how they fit the tools that they name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from . import conditions, field_paths
from .conditions import rows
from .guards import REMEMBER_ROOTS, ROOTS, Guard, GuardCase, Lookup
from .problems import Problem, _, problem
from .skill import Skill, Tool
from .workflow_checks import formula_problem

OTHER_LIMIT = _("The words say %(said)s, but the limit in the condition is %(limit)s. Make them agree.")
# A number that stands alone, and so is no part of a name, a date, a phone number, "5万" or a title's "(2)".
_STATED = re.compile(
    r"(?<![\w.,:/#(-])\d{1,3}(?:(?:,\d{3})+|\d{,4})(?:\.\d+)?(?![\w:/%)万千百-]|[.,]\d)", re.ASCII
)
# A minute, an hour, a day, a week, a month and a year.
_MINUTES = (1, 60, 1440, 7 * 1440, 30 * 1440, 365 * 1440)


def blockers(skill: Skill) -> Iterator[Problem]:
    titles = [guard.title.strip() for guard in skill.guards]
    for index, guard in enumerate(skill.guards):
        found = list(_guard_problems(guard, skill.tools_guarded_by(guard)))
        if not titles[index]:
            found.append(problem(_("Give it a title."), "title"))
        elif titles[index] in titles[:index]:
            found.append(problem(_("Another guard of this skill has the same title."), "title"))
        yield from (of_guard(each, guard, index) for each in found)


def of_guard(found: Problem, guard: Guard, index: int) -> Problem:
    return replace(found.under("guards", index), guard=guard.title.strip() or str(index + 1))


def limits_misstated(guard: Guard) -> Iterator[Problem]:
    """Yields the title and the message that name another limit than the guard's only row, as after an edit.

    Models, customers and auditors are told those words, and not the row.
    """
    match conditions.parse(guard.require):
        case rows.Condition((rows.Clause(_field, operator, value),)) if operator in rows.ORDERS:
            limit: object
            if isinstance(value, rows.Duration):
                limit, readings = value.in_units[0], [Decimal(value.minutes) / each for each in _MINUTES]
            elif type(number := rows.literal_of(value)) in (int, float):
                # "Over 4" may be "5 or more", and the service may count in cents.
                exact = abs(Decimal(str(number)))
                limit, readings = number, [exact, exact - 1, exact + 1, exact / 100, exact * 100]
            else:
                return
            for name in ("title", "message"):
                said = _STATED.findall(getattr(guard, name))
                if said and not any(Decimal(each.replace(",", "")) in readings for each in said):
                    yield problem(OTHER_LIMIT, name, said=said[0], limit=limit)


def tool_blockers(tool: Tool) -> Iterator[Problem]:
    if tool.binding.kind == "client":
        if tool.remember:
            yield problem(_("The agent runs this tool itself, so nothing can be remembered."), "remember")
        if tool.confirm:
            yield problem(_("The agent runs this tool itself, so it must ask the user itself."), "confirm")
    for name, source in tool.remember.items():
        if not name.strip() or len(name) > 64:
            yield problem(_("Give each fact a name of up to 64 characters."), "remember", name)
        found = formula_problem(source, REMEMBER_ROOTS, is_condition=False)
        yield from (each.under("remember", name) for each in found)
    if tool.confirm:
        if not tool.confirm.text.strip():
            yield problem(_("Type the question for the user."), "confirm", "text")
        yield from (each.under("confirm", "text") for each in _text_problems(tool.confirm.text))
        yield from (each.under("confirm") for each in _lookup_problems(tool.confirm.lookups))


def _guard_problems(guard: Guard, tools: list[str]) -> Iterator[Problem]:
    if not tools:
        yield problem(_("It names no tool, and its skill has none of its own."), "tools")
    yield from _lookup_problems(guard.lookups)
    yield from (each.under("require") for each in formula_problem(guard.require, ROOTS, is_condition=True))
    if guard.otherwise == "handoff" and not guard.queue.strip():
        yield problem(_("Name the queue that takes over."), "queue")
    yield from (each.under("message") for each in _text_problems(guard.message))
    for index, case in enumerate(guard.cases):
        yield from (each.under("cases", index) for each in _case_problems(case, tools))


def _lookup_problems(lookups: Sequence[Lookup]) -> Iterator[Problem]:
    for index, lookup in enumerate(lookups):
        found = []
        if lookup.id in (each.id for each in lookups[:index]):
            found.append(problem(_("Another look-up has the same name."), "id"))
        if not lookup.tool:
            found.append(problem(_("Choose the tool to call."), "tool"))
        if lookup.for_each:
            problems = formula_problem(lookup.for_each, ROOTS, is_condition=False)
            found += [each.under("for_each") for each in problems]
        for name, source in lookup.inputs.items():
            problems = formula_problem(
                source, (*ROOTS, "item") if lookup.for_each else ROOTS, is_condition=False
            )
            found += [each.under("inputs", name) for each in problems]
        yield from (each.under("lookups", index) for each in found)


def _text_problems(text: str) -> Iterator[Problem]:
    if any(path[0] not in ROOTS for path in field_paths.in_text(text)):
        yield problem(
            _("Start each field in braces with input, context, session or lookups, as in {input.amount}.")
        )


def _case_problems(case: GuardCase, tools: list[str]) -> Iterator[Problem]:
    if case.tool and case.tool not in tools:
        yield problem(_("A test calls %(name)s, which this does not guard."), "tool", name=case.tool)
    if case.time() is None:
        yield problem(_("Write the time of a test like 2026-05-01T09:00+08:00."), "now")
