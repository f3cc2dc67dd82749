"""Which tools of a change claim less risk than they had, or than their binding implies."""

from collections.abc import Iterable

from .bindings import PLACEHOLDER
from .skill import METHOD_RISK, HttpBinding, McpBinding, Risk, Skill, Tool, riskier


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
    already_allowed = live is not None and target(live) == target(tool)
    return riskier(_implied(tool), than=tool.risk) and not already_allowed


def _implied(tool: Tool) -> Risk:
    if isinstance(tool.binding, HttpBinding):
        return METHOD_RISK[tool.binding.method]
    # An upstream server's own word on its tools cannot be trusted.
    return "write" if isinstance(tool.binding, McpBinding) else "read"


def target(tool: Tool) -> tuple[str, ...]:
    """Returns what the tool's calls are aimed at, whatever the tool is named."""
    binding = tool.binding
    if isinstance(binding, HttpBinding):
        return binding.connection, binding.method, PLACEHOLDER.sub("{}", binding.path)
    if isinstance(binding, McpBinding):
        return binding.connection, binding.path, binding.tool or tool.name
    return (binding.kind,)
