"""The Python handlers that engineers have installed, and whether a skill's tools fit them."""

from collections.abc import Iterator
from functools import cache

from django.conf import settings

from skills_app.runtime.handlers import Handler, discover
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import PythonBinding, Skill, Tool, riskier

_discovered = cache(discover)


def installed() -> dict[str, Handler]:
    """Returns the handlers by name. It can raise HandlerError, so the commands call it when they start."""
    return _discovered(tuple(settings.HANDLER_MODULES))


def problems(document: Skill) -> Iterator[Problem]:
    for index, tool in enumerate(document.tools):
        yield from (each.under("tools", index) for each in misfits(tool))


def misfits(tool: Tool) -> Iterator[Problem]:
    if not isinstance(binding := tool.binding, PythonBinding) or not (name := binding.handler):
        return
    handler = installed().get(name)
    if handler is None:
        yield problem(_("No handler named %(name)s is installed."), "binding", "handler", name=name)
        return
    if riskier(handler.risk, than=tool.risk):
        yield problem(_("The handler is riskier than this tool says it is. Raise the risk to match."), "risk")
    if lacking := [each for each in handler.context if each not in tool.context]:
        template = _("The handler needs %(context)s. Add that as a parameter that the system fills.")
        yield problem(template, "context", context=", ".join(lacking))
    if handler.needs_connection and not binding.connection:
        yield problem(_("Choose the connection to call."), "binding", "connection")
