"""A tool of a draft, brought up to a newer definition."""

from typing import Any

from skills_app.spec import choices, jsontext, model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import HttpBinding, McpBinding, Tool, WorkflowBinding, riskier


def with_definition(own: Tool, imported: Tool, kept: list[str]) -> Tool:
    """`kept` gains the fields in which the file differs from what people wrote."""
    if own.binding.kind == "workflow" and not _gives_way(own, imported):
        # People correct the guesses in the steps, and the parameters must fit those.
        kept += ["binding"] if imported.binding != own.binding else []
        return own
    tool = own.model_dump()
    tool["description"] = own.description or imported.description
    tool["parameters"] = _parameters(own, imported, kept)
    tool["output"] = _with_words(imported.output, own.output, "output", kept) or own.output
    if imported.binding.kind != "client" and _gives_way(own, imported):
        tool |= _rebound(own, imported)
    elif imported.binding.kind != "client" and imported.binding != own.binding:
        kept.append("binding")
    if placements := tool["binding"].get("placements"):
        declared = tool["parameters"].get("properties", {})
        tool["binding"]["placements"] = {name: each for name, each in placements.items() if name in declared}
    return Tool.model_validate(tool)


def is_redirected(own: Tool, updated: Tool) -> bool:
    """Whether a tool that called a service would call something else. Getting its connection is not that."""
    was, now = _address(own), _address(updated)
    return bool(was) and (was != now or own.connection not in ("", updated.connection))


def target(tool: Tool) -> str:
    return ": ".join(filter(None, [tool.connection, _address(tool)]))


def _address(tool: Tool) -> str:
    match tool.binding:
        case HttpBinding(method=method, path=path) if path:
            return f"{method} {path}"
        case McpBinding(path=path, tool=name):
            return f"{path} {name or tool.name}".strip()
    return ""


def _gives_way(own: Tool, imported: Tool) -> bool:
    """Whether the draft's binding holds nothing that people made."""
    if isinstance(own.binding, WorkflowBinding) and isinstance(imported.binding, WorkflowBinding):
        # It was imported before the tools that it calls.
        return not (own.properties or own.binding.cases) and own.uses == imported.uses
    return own.binding.kind == "client" or own.binding.kind == imported.binding.kind in ("http", "mcp")


def _rebound(own: Tool, imported: Tool) -> JsonObject:
    binding, is_same_call = imported.binding.model_dump(), imported.binding == own.binding
    if isinstance(own.binding, HttpBinding):
        binding["connection"] = binding["connection"] or own.connection
        placements = own.binding.placements.items()
        binding["placements"] |= {
            name: each.model_dump() for name, each in placements if name in _unknown(own, imported)
        }
        is_same_call = binding["method"] == own.binding.method
    # An admin may have approved a lower risk for the call as it was.
    risk = imported.risk if riskier(imported.risk, than=own.risk) and not is_same_call else own.risk
    return {
        "binding": binding,
        "risk": risk,
        "context": list(dict.fromkeys([*own.context, *imported.context])),
    }


def _unknown(own: Tool, imported: Tool) -> list[str]:
    """What the system fills may be unknown to the file, and losing it would widen what a call reaches."""
    return [name for name in own.context if name in own.properties and name not in imported.properties]


def _parameters(own: Tool, imported: Tool, kept: list[str]) -> JsonObject:
    schema: JsonObject = _with_words(imported.parameters, own.parameters, "parameters", kept)
    if own.shape.budget and model_view.takes_page(own):
        # Our own exports add it.
        schema.get("properties", {}).pop(model_view.PAGE, None)
    for name in _unknown(own, imported):
        schema.setdefault("properties", {})[name] = own.properties[name]
        if name in own.parameters.get("required", []):
            schema["required"] = list(dict.fromkeys([*schema.get("required", []), name]))
    return schema


def _with_words(new: Any, old: Any, label: str, kept: list[str]) -> Any:
    """`new`, with the descriptions and the other words for choices that people gave `old`."""
    if not (isinstance(new, dict) and isinstance(old, dict)):
        return new
    result = dict(new)
    if old.get("description"):
        kept += [label] if new.get("description") not in (None, "", old["description"]) else []
        result["description"] = old["description"]
    if "enum" in new:
        result |= {key: old[key] for key in (choices.ALIASES, choices.NEAREST) if key in old}
        if isinstance(aliases := old.get(choices.ALIASES), dict):
            offered = set(map(jsontext.as_text, new["enum"]))
            result[choices.ALIASES] = {
                choice: words for choice, words in aliases.items() if choice in offered
            }
    if "items" in new:
        result["items"] = _with_words(new["items"], old.get("items"), label, kept)
    for keyword in [each for each in ("properties", "$defs") if each in new]:
        result[keyword] = {
            name: _with_words(each, old.get(keyword, {}).get(name), f"{label}.{name}", kept)
            for name, each in new[keyword].items()
        }
    return result
