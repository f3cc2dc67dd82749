"""Skills as the tool definitions that providers take, and a model's arguments brought back from them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from skills_app.spec import jsontext, model_view, names, schemas, validation
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill, Tool

from . import values
from .schema import dialects, parts, references, strict

_ANY_NAME = re.compile(r".*", re.DOTALL)
REFUSED_AT_THE_ROOT = (*schemas.COMBINATORS, "not", "enum", "const")
_MOST_TOOLS = {"openai": 128, "openai-responses": 128, "gemini": 512}
_MOST_STRICT_ANTHROPIC_TOOLS = 20


@dataclass
class _Function:
    """One tool on its way to a provider."""

    skill: Skill
    tool: Tool
    is_strict: bool
    warnings: list[Problem] = field(default_factory=list)

    def fitted(self, subset: strict.Subset, name_rule: re.Pattern[str]) -> tuple[JsonObject, JsonObject]:
        """Returns the tool's name and description, and its parameters.

        `is_strict` then says whether those are strict.
        """
        description, schema = model_view.description(self.skill, self.tool), model_view.parameters(self.tool)
        new_names = {
            name: stand_in
            for name, stand_in in strict.stand_ins(self.tool.parameters).items()
            if not name_rule.fullmatch(name)
        }
        if self.is_strict or new_names or schema.keys() & {"$ref", *REFUSED_AT_THE_ROOT}:
            schema = self._rearranged(schema, new_names)
        schema = {**parts.without(schema, "$schema"), "type": "object"}
        schema.setdefault("properties", {})
        # Providers refuse a whole request over these at the root. The call still enforces them.
        if rules := {keyword: schema.pop(keyword) for keyword in REFUSED_AT_THE_ROOT if keyword in schema}:
            schema["properties"] = _properties_of_branches(rules, schema) | schema["properties"]
            description += f"\nThe arguments must also satisfy: {jsontext.dumps(_without_words(rules))}"
        schema = self._narrowed(schema, subset) if self.is_strict else schema
        return {"name": self.tool.name, "description": description}, schema

    def _rearranged(self, schema: JsonObject, new_names: dict[str, str]) -> JsonObject:
        schema = references.standing_alone(
            schema, self.warnings, lambda part: dialects.upgraded_level(part, self.warnings)
        )
        if new_names:
            schema = strict.renamed(schema, new_names)
            template = _("The provider refuses some parameter names, so it is shown these: %(names)s.")
            pairs = (f"{name} → {stand_in}" for name, stand_in in new_names.items())
            self.warnings.append(problem(template, names=values.listed(pairs)))
        definitions = schema.pop("$defs", {})
        root = parts.opened(schema, definitions)[0]
        for keyword in root.keys() & {"anyOf", "oneOf"}:
            branches = [parts.opened(values.mapping(each), definitions)[0] for each in root[keyword]]
            root = {**root, keyword: branches}
        return references.with_definitions(root, definitions)

    def _narrowed(self, schema: JsonObject, subset: strict.Subset) -> JsonObject:
        try:
            schema, was_cut = strict.narrowed(schema, subset)
        except strict.Inexpressible:
            self.is_strict = False
            template = _(
                "The parameters are too free or too large for strict mode, so it is off for this tool."
            )
            self.warnings.append(problem(template))
            return schema
        if was_cut:
            template = _("A schema holds itself, which this provider refuses, so its deeper levels were cut.")
            self.warnings.append(problem(template))
        return schema


def _properties_of_branches(rules: JsonObject, root: JsonObject) -> JsonObject:
    shapes: dict[str, list[JsonObject]] = {}
    for part in schemas.same_level(parts.without(rules, "not")):
        opened = parts.opened(part, root.get("$defs", {}))[0]
        for name, declared in opened.get("properties", {}).items():
            if declared not in shapes.setdefault(name, []):
                shapes[name].append(declared)
    return {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in shapes.items()}


def _without_words(schema: JsonObject) -> JsonObject:
    return parts.mapped(parts.without(schema, *parts.ANNOTATIONS), _without_words)


def _openai_function(function: _Function) -> JsonObject:
    heading, schema = function.fitted(strict.OPENAI, _ANY_NAME)
    # Always said, since the Responses API turns strict by itself unless told not to.
    return {**heading, "parameters": schema, "strict": function.is_strict}


def _openai(function: _Function) -> JsonObject:
    return {"type": "function", "function": _openai_function(function)}


def _openai_responses(function: _Function) -> JsonObject:
    return {"type": "function", **_openai_function(function)}


def _anthropic(function: _Function) -> JsonObject:
    heading, schema = function.fitted(strict.ANTHROPIC, re.compile(names.PARAMETER_NAME.strip("^$")))
    return {**heading, "input_schema": schema, **({"strict": True} if function.is_strict else {})}


def _gemini(function: _Function) -> JsonObject:
    # `parameters` takes only a subset of OpenAPI 3.0, while `parametersJsonSchema` takes JSON Schema.
    heading, schema = function.fitted(strict.GEMINI, strict.SAFE_PROPERTY_NAME)
    if function.is_strict:
        return {**heading, "parameters": schema} if schema["properties"] else heading
    return {**heading, "parametersJsonSchema": _with_inclusive_bounds(schema)}


def _with_inclusive_bounds(schema: JsonObject) -> JsonObject:
    return parts.mapped(strict.with_inclusive_bounds(schema), _with_inclusive_bounds)


def _mcp(function: _Function) -> JsonObject:
    skill, tool = function.skill, function.tool
    definition = {
        "name": tool.name,
        "title": skill.label if len(skill.tools) == 1 else f"{skill.label}: {tool.name}",
        "description": model_view.description(skill, tool),
        "inputSchema": {**model_view.parameters(tool), "type": "object"},
        "annotations": {
            "readOnlyHint": tool.risk == "read",
            "destructiveHint": tool.risk == "destructive",
            "idempotentHint": tool.idempotent,
        },
    }
    # Clients of older protocol revisions take only an object here.
    if tool.result_schema.get("type") == "object":
        definition["outputSchema"] = model_view.with_item_types(tool.result_schema)
    return definition


FORMATS: dict[str, Callable[[_Function], JsonObject]] = {
    "openai": _openai,
    "openai-responses": _openai_responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "mcp": _mcp,
}


def definitions(skills: Iterable[Skill], format_name: str, *, strict: bool = False) -> list[JsonObject]:
    return definitions_and_warnings(skills, format_name, strict=strict)[0]


def definitions_and_warnings(
    skills: Iterable[Skill], format_name: str, *, strict: bool = False
) -> tuple[list[JsonObject], list[Problem]]:
    functions = [
        _Function(skill, tool, strict)
        for skill in skills
        for tool in skill.tools
        if not tool.only_in_workflows
    ]
    found = [FORMATS[format_name](function) for function in functions]
    warnings = [each.about(function.tool.name) for function in functions for each in function.warnings]
    if len(found) > (limit := _MOST_TOOLS.get(format_name, len(found))):
        template = _("There are %(count)s tools, and the provider takes at most %(limit)s in one request.")
        warnings.append(problem(template, count=len(found), limit=limit))
    if format_name == "anthropic":
        warnings += _past_strict_limits([each["input_schema"] for each in found if each.get("strict")])
    return found, warnings


def _past_strict_limits(strict_schemas: list[JsonObject]) -> list[Problem]:
    """Names each of Anthropic's limits that these tools pass if they are all sent in one request."""
    limits = (
        (
            len(strict_schemas),
            _MOST_STRICT_ANTHROPIC_TOOLS,
            _(
                "There are %(count)s strict tools, and Anthropic takes at most "
                "%(limit)s in one request. Send fewer at a time, or export without strict mode."
            ),
        ),
        (
            sum(map(strict.count_optional, strict_schemas)),
            strict.ANTHROPIC.most_optional,
            _(
                "The strict tools have %(count)s optional parameters, and Anthropic takes at most "
                "%(limit)s in one request. Send fewer at a time, or export without strict mode."
            ),
        ),
        (
            sum(map(strict.count_unions, strict_schemas)),
            strict.ANTHROPIC.most_unions,
            _(
                "The strict tools have %(count)s parameters with several types, and Anthropic takes at most "
                "%(limit)s in one request. Send fewer at a time, or export without strict mode."
            ),
        ),
    )
    return [problem(template, count=count, limit=limit) for count, limit, template in limits if count > limit]


def restored(tool: Tool, given: JsonObject) -> JsonObject:
    """Turns stand-in names back into the declared ones, and drops each null that stands for "left out"."""
    originals = {stand_in: name for name, stand_in in strict.stand_ins(tool.parameters).items()}
    if not originals and not _holds_null(given):
        return given
    schema = references.standing_alone(tool.parameters, [], lambda part: dialects.upgraded_level(part, []))
    result: JsonObject = _restored(given, [schema], schema, originals)
    return result


def _holds_null(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_holds_null, inner))


def _restored(value: Any, candidates: list[Any], root: JsonObject, originals: dict[str, str]) -> Any:
    if not isinstance(value, list | dict):
        return value
    shapes = _shapes(candidates, root.get("$defs", {}))
    if isinstance(value, list):
        items = [each for shape in shapes for each in (*shape.get("prefixItems", []), shape.get("items"))]
        return [_restored(item, items, root, originals) for item in value]
    members: dict[str, list[tuple[Any, bool]]] = {}
    for shape in shapes:
        for name, declared in shape.get("properties", {}).items():
            members.setdefault(name, []).append((declared, name in shape.get("required", [])))
    result = {}
    for key, item in value.items():
        name = originals[key] if originals.get(key) in members and originals[key] not in value else key
        found = members.get(name, [])
        is_optional = not all(is_required for _declared, is_required in found)
        if item is None and is_optional and not any(_takes_null(each, root) for each, _required in found):
            continue
        result[name] = _restored(item, [declared for declared, _required in found], root, originals)
    return result


def _shapes(candidates: list[Any], definitions: JsonObject) -> list[JsonObject]:
    """Returns every schema that may describe the value, through references and branches."""
    waiting = [each for each in candidates if isinstance(each, dict)]
    shapes, followed = [], set()
    while waiting:
        for part in schemas.same_level(waiting.pop()):
            shapes.append(part)
            if (name := parts.definition_name(part)) in definitions and name not in followed:
                followed.add(name)
                waiting.append(definitions[name])
    return shapes


def _takes_null(declared: Any, root: JsonObject) -> bool:
    return not validation.errors(None, root, part=declared)
