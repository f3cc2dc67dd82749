"""What a draft still lacks. `blockers` stop it from becoming a version; `advice` does not."""

import re
from collections.abc import Iterator
from contextlib import suppress

from . import (
    bindings,
    graphql_text,
    guard_checks,
    handling_checks,
    patterns,
    schemas,
    validation,
    workflow_checks,
    xml_templates,
)
from .jsontext import JsonObject
from .problems import InputError, Problem, _, problem
from .skill import HttpBinding, McpBinding, PythonBinding, Skill, TableBinding, Tool, WorkflowBinding

HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
COOKIE_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
NO_CONNECTION = _("Choose the connection to call.")
# These steer the request or carry our credentials, so no argument may set them.
_RESERVED_HEADER = re.compile(
    r"host|authorization|cookie|connection|upgrade|expect|te|trailer|idempotency-key|accept-encoding"
    r"|forwarded|content-.*|transfer-.*|proxy-.*|x-(forwarded|original|rewrite|http-method|method)(-.*)?"
)


def blockers(skill: Skill) -> list[Problem]:
    found = []
    if not skill.description.strip():
        found.append(problem(_("Say when the agent should use this skill."), "description"))
    if skill.documents_tool and not any(text.strip() for text in skill.references.values()):
        found.append(problem(_("Add a document to answer from."), "references"))
    found += [
        schemas.bad_pattern(each).under("patterns") for each in skill.patterns if not patterns.is_valid(each)
    ]
    for index, tool in enumerate(skill.tools):
        found += [each.under("tools", index) for each in tool_blockers(tool)]
    return [*found, *guard_checks.blockers(skill)]


def advice(skill: Skill) -> list[Problem]:
    return [
        each.under("tools", index, field)
        for index, tool in enumerate(skill.tools)
        for field, schema in (("parameters", tool.parameters), ("output", tool.output))
        for each in _schema_advice(schema)
    ]


def _schema_advice(schema: JsonObject) -> Iterator[Problem]:
    is_usable = not any(schemas.unusable(schema))
    for path, part in schemas.walk(schema):
        if schemas.is_bare_array(part) and "prefixItems" not in part:
            yield problem(_("Choose what this list holds."), *path, "items")
        with suppress(validation.TooComplex):
            if (
                is_usable
                and part.get("default") is not None
                and validation.errors(part["default"], schema, part=part)
            ):
                template = _("This default breaks the field's own choices or limits, so it will not be used.")
                yield problem(template, *path, "default")


def tool_blockers(tool: Tool) -> Iterator[Problem]:
    if tool.parameters.get("type", "object") != "object":
        yield problem(_("The parameters must form an object."), "parameters")
    yield from (each.under("parameters") for each in schemas.unusable(tool.parameters))
    yield from (each.under("output") for each in schemas.unusable(tool.output))
    for name in tool.context:
        if name not in tool.properties:
            yield _no_such_parameter(name).under("context")
    yield from (each.under("binding") for each in _binding_blockers(tool))
    yield from handling_checks.blockers(tool)
    yield from guard_checks.tool_blockers(tool)


def _binding_blockers(tool: Tool) -> Iterator[Problem]:
    binding = tool.binding
    if isinstance(binding, HttpBinding | McpBinding) and not binding.connection:
        yield problem(NO_CONNECTION, "connection")
    match binding:
        case HttpBinding():
            yield from _http_blockers(tool, binding)
        case TableBinding():
            yield from _table_blockers(tool, binding)
        case McpBinding() if binding.path:
            yield from (each.under("path") for each in bindings.path_problems(binding.path))
        case PythonBinding(handler=""):
            yield problem(_("Choose the handler to run."), "handler")
        case WorkflowBinding():
            yield from workflow_checks.blockers(binding)


def _http_blockers(tool: Tool, binding: HttpBinding) -> Iterator[Problem]:
    yield from (each.under("path") for each in bindings.path_problems(binding.path))
    in_path = bindings.placeholders(binding.path)
    yield from (_no_such_parameter(name).under("path") for name in in_path if name not in tool.properties)
    for name in binding.placements:
        if name not in tool.properties:
            yield _no_such_parameter(name).under("placements")
    for name, placement in binding.placements.items():
        for each in bindings.placeholders(placement.file_name):
            if each not in tool.properties:
                yield _no_such_parameter(each).under("placements", name)
    taken, placed = set(), binding.placed(tool.properties)
    for name, placement in placed.items():
        location, sent_as = placement.location, placement.name
        if location == "header":
            sent_as = sent_as.lower().replace("_", "-")
            is_ours = _RESERVED_HEADER.fullmatch(sent_as) or (binding.is_soap and sent_as == "soapaction")
            if not HEADER_NAME.fullmatch(sent_as) or is_ours:
                yield problem(_("%(name)s cannot be used as a header."), "placements", name, name=sent_as)
        if location == "cookie" and not COOKIE_NAME.fullmatch(sent_as):
            yield problem(_("%(name)s cannot be used as a cookie."), "placements", name, name=sent_as)
        if location == "body" and binding.method == "GET":
            yield problem(_("A GET request has no body. Send this in the query."), "placements", name)
        if (location, sent_as) in taken:
            yield problem(_("Two parameters are sent as %(name)s."), "placements", name, name=sent_as)
        taken.add((location, sent_as))
    in_body = {name: each.name for name, each in placed.items() if each.location == "body"}
    if (binding.is_soap or binding.body_format == "graphql") and binding.method != "POST":
        yield problem(_("SOAP and GraphQL are sent with POST."), "method")
    if binding.is_xml and binding.method == "GET":
        yield problem(_("A GET request has no body. Choose another method."), "method")
    if binding.body_format == "file" and len(in_body) != 1:
        yield problem(_("Exactly one parameter must go in the body: the file."), "body_format")
    try:
        if binding.is_xml:
            yield from _xml_blockers(tool, binding, in_body)
        elif binding.body_format == "graphql":
            yield from _graphql_blockers(binding, in_body)
    except InputError as error:
        yield from (each.under("xml" if binding.is_xml else "graphql") for each in error.problems)


def _xml_blockers(tool: Tool, binding: HttpBinding, in_body: dict[str, str]) -> Iterator[Problem]:
    if not binding.xml.strip():
        raise InputError(problem(_("Paste a sample of the request's XML.")))
    root = xml_templates.parse(binding.xml)
    wanted = xml_templates.ENVELOPES.get(binding.body_format)
    if xml_templates.is_envelope(root) and root.namespaceURI != wanted:
        version = "1.1" if root.namespaceURI == xml_templates.ENVELOPES["soap11"] else "1.2"
        template = _("This is a SOAP %(version)s envelope. Choose that as the body format.")
        yield problem(template, "xml", version=version)
    for name in dict.fromkeys(xml_templates.placeholders(root)):
        if name not in tool.properties:
            yield _no_such_parameter(name).under("xml")
    for name, sent_as in in_body.items():
        if not xml_templates.NAME.fullmatch(sent_as.removeprefix("@")):
            yield problem(_("%(name)s cannot be a name in XML."), "placements", name, name=sent_as)


def _graphql_blockers(binding: HttpBinding, in_body: dict[str, str]) -> Iterator[Problem]:
    operation = graphql_text.operation(binding.graphql)
    for name in operation.required:
        if name not in in_body.values():
            yield _no_such_parameter(name).under("graphql")
    # A server would ignore it, although it may say whose data is meant.
    for name in in_body.values():
        if name not in operation.variables:
            yield problem(_("Declare the variable $%(name)s, or remove its parameter."), "graphql", name=name)


def _table_blockers(tool: Tool, binding: TableBinding) -> Iterator[Problem]:
    if not binding.rows:
        if binding.reply in (None, ""):
            yield problem(_("Type the answer to give."), "reply")
        return
    if all(cell in (None, "") for row in binding.rows for cell in row.values()):
        yield problem(_("Fill in at least one row."), "rows")
    # A parameter without its column would filter nothing, and every row would be handed out.
    for name in tool.properties:
        if name not in binding.columns:
            yield problem(_("Add a column named %(name)s, to look that parameter up in."), "rows", name=name)


def _no_such_parameter(name: str) -> Problem:
    return problem(_("There is no parameter named %(name)s."), name=name)
