"""Which tools of a change claim less risk than they had, or than their binding implies."""

import re
from collections.abc import Iterable
from contextlib import suppress

from . import graphql_text, xml_templates
from .bindings import PLACEHOLDER
from .problems import InputError
from .skill import METHOD_RISK, HttpBinding, McpBinding, Risk, Skill, Tool, riskier

_GRAPHQL_PATH = re.compile(r"(/[\w.-]+)*/(graphql|gql)(\.json|/v\d+)?/?", re.IGNORECASE)


def lowered_tools(live: Iterable[Skill | None], proposed: Iterable[Skill | None]) -> list[str]:
    """Returns the names of the tools whose risk is lowered.

    Skills are taken together, since a tool can move from one to another.
    """
    live_tools = {tool.name: tool for skill in live if skill for tool in skill.tools}
    tools = [tool for skill in proposed if skill for tool in skill.tools]
    kept = {tool.name for tool in tools}
    # A tool under a new name is compared with the one whose place it takes.
    dropped = {target(tool): tool for name, tool in live_tools.items() if name not in kept}
    return [
        tool.name
        for tool in tools
        if _is_lowered(tool, live_tools.get(tool.name) or dropped.get(target(tool)))
    ]


def _is_lowered(tool: Tool, live: Tool | None) -> bool:
    if live and riskier(live.risk, than=tool.risk):
        return True
    already_allowed = live is not None and _approved_call(live) == _approved_call(tool)
    return riskier(_implied(tool), than=tool.risk) and not already_allowed


def _implied(tool: Tool) -> Risk:
    if isinstance(tool.binding, HttpBinding):
        is_query = _only_queries(tool.binding) and _GRAPHQL_PATH.fullmatch(tool.binding.path)
        # Any other address may ignore the body, and act on the POST alone.
        return "read" if is_query else METHOD_RISK[tool.binding.method]
    # An upstream server's own word on its tools cannot be trusted.
    return "write" if isinstance(tool.binding, McpBinding) else "read"


def _only_queries(binding: HttpBinding) -> bool:
    # Servers let a `query` in the address win over the body's.
    has_query_string = any(each.location == "query" for each in binding.placements.values())
    is_graphql = (binding.body_format, binding.method) == ("graphql", "POST")
    return is_graphql and not has_query_string and graphql_text.is_query(binding.graphql)


def _approved_call(tool: Tool) -> tuple[str, ...]:
    """Returns what an admin's approval of a lower risk covers. Where the body picks the action, that too."""
    binding = tool.binding
    if isinstance(binding, HttpBinding) and binding.is_xml:
        return *target(tool), binding.xml, binding.soap_action
    if isinstance(binding, HttpBinding) and binding.body_format == "graphql":
        return *target(tool), "" if _only_queries(binding) else f"text: {binding.graphql}"
    return target(tool)


def operation(binding: HttpBinding) -> list[str]:
    """Returns what tells apart the SOAP or GraphQL operations at one address, if the binding fixes that."""
    with suppress(InputError):
        if binding.is_soap:
            name = xml_templates.payload(xml_templates.parse(binding.xml)).localName or ""
            return [] if name in ("Envelope", "Body") else [name]
        if binding.body_format == "graphql":
            fields = set(graphql_text.operation(binding.graphql).fields)
            return [] if "..." in fields else sorted(fields - {"__typename"})
    return []


def overlap(one: Tool, other: Tool) -> bool:
    """Returns whether two tools can do the same thing. One that fixes no operation can do any."""
    if not (isinstance(one.binding, HttpBinding) and isinstance(other.binding, HttpBinding)):
        return target(one) == target(other)
    if _address(one.binding) != _address(other.binding):
        return False
    first, second = set(operation(one.binding)), set(operation(other.binding))
    return bool(first & second) or not (first and second)


def target(tool: Tool) -> tuple[str, ...]:
    """Returns what the tool's calls are aimed at, whatever the tool is named."""
    binding = tool.binding
    if isinstance(binding, HttpBinding):
        return *_address(binding), *operation(binding)
    if isinstance(binding, McpBinding):
        return binding.connection, binding.path, binding.tool or tool.name
    return (binding.kind,)


def _address(binding: HttpBinding) -> tuple[str, str, str]:
    return binding.connection, binding.method, PLACEHOLDER.sub("{}", binding.path)
