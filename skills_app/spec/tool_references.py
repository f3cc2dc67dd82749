"""Renaming tools in a skill document, together with everything in it that names them."""

import copy
from collections.abc import Iterator, Mapping

from .jsontext import JsonObject


def with_tools_renamed(document: JsonObject, names: Mapping[str, str]) -> JsonObject:
    document = with_references_renamed(document, names)
    for tool in document["tools"]:
        if names.get(tool["name"], tool["name"]) != tool["name"]:
            pin_upstream_name(tool, tool["name"])
            tool["name"] = names[tool["name"]]
    return document


def with_references_renamed(document: JsonObject, names: Mapping[str, str]) -> JsonObject:
    """Returns a copy whose steps, fallbacks, guards, look-ups and tests have the tools' new names."""
    document = copy.deepcopy(document)
    callers = [call for case in document["cases"] for call in case["calls"] or ()]
    for tool in document["tools"]:
        callers += [*tool.get("fallback", ()), *steps_in(tool["binding"])]
        for case in tool["binding"].get("cases", ()):
            case["expect"] = [names.get(name, name) for name in case.get("expect", ())]
        callers += (tool.get("confirm") or {}).get("lookups", ())
    for guard in document.get("guards", ()):
        guard["tools"] = [names.get(name, name) for name in guard.get("tools", ())]
        callers += [*guard.get("lookups", ()), *guard.get("cases", ())]
    for caller in callers:
        if caller.get("tool") in names:
            caller["tool"] = names[caller["tool"]]
    return document


def pin_upstream_name(tool: JsonObject, name: str) -> None:
    """Spells out the name by which an MCP tool is known on its server, before it gets another here."""
    binding = tool["binding"]
    if binding["kind"] == "mcp" and binding.get("connection") and not binding.get("tool"):
        binding["tool"] = name


def steps_in(holder: JsonObject) -> Iterator[JsonObject]:
    for field in ("steps", "then", "otherwise"):
        for step in holder.get(field, ()):
            yield step
            yield from steps_in(step)
