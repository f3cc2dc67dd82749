"""One entry of a tool list or a manifest, in any provider's spelling, read as a skill with a binding."""

from typing import Any

from skills_app.spec import jsontext, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem
from skills_app.spec.skill import Risk

from . import skill_fields, values
from .batch import Handler, Options
from .schema import dialects, parts, references

# A reader's mark on a tool that came with code. `bound` replaces it.
HAS_CODE = {"binding": {"kind": "python"}}

PARAMETER_KEYS = (
    *("inputSchema", "input_schema", "parametersJsonSchema", "parameters_json_schema", "parameters"),
    "parameter_definitions",
)
OUTPUT_KEYS = ("outputSchema", "output_schema", "responseJsonSchema", "response_json_schema", "response")
HANDLER_KEYS = ("handler", "implementation", "entrypoint", "entry_point", "entry")
_NAME_KEYS = ("name", "skill_name", "tool_name", "workflow_name")
_WRAPPERS = ("function", "toolSpec")
# `strict` is chosen again for each export.
_TOOL_KEYS = {"type", "annotations", "strict", *_NAME_KEYS, *PARAMETER_KEYS, *OUTPUT_KEYS, *HANDLER_KEYS}


def code_not_imported(sources: list[str]) -> Problem:
    return problem(_("Code is never run or stored: %(names)s."), names=values.listed(sources))


def bound(tool: JsonObject, own_name: str, options: Options, warnings: list[Problem]) -> JsonObject:
    """Gives the tool its binding. `own_name` is its name in the file, since it already has its safe one."""
    if options.mcp_path is not None:
        upstream = {"connection": options.connection, "path": options.mcp_path, "tool": own_name}
        return {**tool, "binding": {"kind": "mcp", **upstream}}
    if tool.get("binding") != HAS_CODE["binding"]:
        return tool
    if handler := options.handler(own_name) or options.handler(tool["name"]):
        warnings.append(problem(_("%(name)s runs on the installed handler of its name."), name=tool["name"]))
        return _with_handler(tool, handler, options.connection)
    template = _("No handler named %(name)s is installed, so the agent runs this tool itself.")
    warnings.append(problem(template, name=tool["name"]))
    return {**tool, "binding": {"kind": "client"}}


def _with_handler(tool: JsonObject, handler: Handler, connection: str) -> JsonObject:
    known = handler.parameters.get("properties", {})
    filled = {name: known.get(name, {"type": "string"}) for name in handler.context}
    properties = tool["parameters"].get("properties", {})
    return {
        **tool,
        # A file that says nothing of risk gives "write", and the handler knows better.
        "risk": "destructive" if tool["risk"] == "destructive" else handler.risk,
        "parameters": {**tool["parameters"], "properties": properties | filled | properties},
        "context": list(handler.context),
        "binding": {
            "kind": "python",
            "handler": handler.name,
            "connection": connection if handler.needs_connection else "",
        },
    }


def name_of(entry: Any) -> str:
    entry = _unwrapped(values.mapping(entry))
    return next((name.strip() for key in _NAME_KEYS if isinstance(name := entry.get(key), str)), "")


def is_definition(entry: Any, *, among_tools: bool = False) -> bool:
    if not isinstance(entry, dict):
        return False
    if among_tools and not entry.keys() & {"format", "team", "tools", "rules", "keywords", "cases"}:
        return True
    return any(key in entry for key in ("type", "annotations", "skill_name", *_WRAPPERS, *PARAMETER_KEYS))


def skill_document(entry: JsonObject, warnings: list[Problem]) -> JsonObject:
    entry = _unwrapped(entry)
    tool = tool_document(entry, warnings)
    stated, rest = skill_fields.split(parts.without(entry, *_TOOL_KEYS))
    warnings += skill_fields.not_imported(rest)
    title = values.text(values.mapping(entry.get("annotations")).get("title")) or tool["name"]
    return {"name": tool["name"], "title": title[:200], **stated, "tools": [tool]}


def tool_of_a_skill(entry: Any, warnings: list[Problem]) -> JsonObject:
    """Reads one of a skill's several tools, which keeps its own description."""
    entry = _unwrapped(values.mapping(entry))
    tool = tool_document(entry, warnings)
    warnings += skill_fields.not_imported(parts.without(entry, "title", "description", *_TOOL_KEYS))
    return {**tool, "description": values.text(entry.get("description"))}


def tool_document(entry: JsonObject, warnings: list[Problem]) -> JsonObject:
    has_schema = any(key in entry for key in PARAMETER_KEYS)
    if entry.get("type") not in (None, "function", "custom") and not has_schema:
        template = _("This is the provider's own tool (%(kind)s), which has no definition to import.")
        raise InputError(problem(template, kind=values.text(entry["type"])[:80]))
    if not (name := name_of(entry)):
        raise InputError(problem(_("The entry has no name.")))
    if code := [values.text(entry[key]) for key in HANDLER_KEYS if entry.get(key)]:
        warnings.append(code_not_imported(code))
    hints = values.mapping(entry.get("annotations"))
    return {
        "name": name,
        "risk": _risk(entry, hints),
        "parameters": _parameters(_schema(entry, PARAMETER_KEYS, warnings)),
        "output": _schema(entry, OUTPUT_KEYS, warnings),
        "idempotent": hints.get("idempotentHint") is True,
        **(HAS_CODE if code else {}),
    }


def _unwrapped(entry: JsonObject) -> JsonObject:
    wrapper = next((key for key in _WRAPPERS if isinstance(entry.get(key), dict)), None)
    return entry if wrapper is None else {**parts.without(entry, wrapper), **entry[wrapper]}


def _risk(entry: JsonObject, hints: JsonObject) -> Risk:
    if hints.get("readOnlyHint") is True:
        return "read"
    # MCP takes a tool for destructive unless it says otherwise. The other lists say nothing of risk.
    hint = hints.get("destructiveHint")
    return "destructive" if hint is True or ("inputSchema" in entry and hint is not False) else "write"


def _parameters(schema: JsonObject) -> JsonObject:
    if schemas.types(schema) and "object" not in schemas.types(schema):
        raise InputError(problem(_("The parameters must form an object.")))
    return {**schema, "type": "object"} if schema else {"type": "object", "properties": {}}


def _schema(entry: JsonObject, keys: tuple[str, ...], warnings: list[Problem]) -> JsonObject:
    key = next((key for key in keys if entry.get(key) not in (None, "", [], {})), None)
    if key is None:
        return {}
    given = _as_schema(entry[key])
    if given is None and keys is OUTPUT_KEYS:
        warnings += skill_fields.not_imported({key: entry[key]})
        return {}
    if given is None:
        raise InputError(problem(_("This must be an object."), key))
    schema = dialects.upgraded(given, warnings)
    if not _refers(schema) or any(schemas.malformed(schema)):
        return schema
    if "$ref" in schema or any(schemas.unusable(schema)):
        schema = references.standing_alone(
            schema, warnings, lambda part: dialects.upgraded_level(part, warnings)
        )
        definitions = schema.pop("$defs", {})
        schema = references.with_definitions(parts.opened(schema, definitions)[0], definitions)
    return schema


def _refers(schema: JsonObject) -> bool:
    return any("$ref" in part for _path, part in schemas.walk(schema))


def _as_schema(given: Any) -> JsonObject | None:
    """Returns the parameters as a schema.

    Parameters also come as JSON text, as a list, or by name without a schema around them.
    """
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = jsontext.loads(given)
    if isinstance(given, list) and all(map(name_of, given)):
        return {
            "type": "object",
            "properties": {name_of(each): parts.without(each, "name") for each in given},
        }
    if not isinstance(given, dict):
        return None
    # Amazon Bedrock wraps the schema once more.
    if given.keys() == {"json"} and "properties" in values.mapping(given["json"]):
        return values.mapping(given["json"])
    return {"type": "object", "properties": given} if _is_by_name(given) else given


def _is_by_name(given: JsonObject) -> bool:
    members = given.get("properties")
    if isinstance(members, dict) and all(isinstance(each, dict | bool) for each in members.values()):
        return False
    if isinstance(given.get("type"), str | list) or any(key.startswith("$") for key in given):
        return False
    is_words = all(isinstance(each, str) for each in given.values()) and given.keys() <= parts.ANNOTATIONS
    return not is_words and all(isinstance(each, dict | str) for each in given.values())
