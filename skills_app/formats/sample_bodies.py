"""The XML or GraphQL body of a sample request, as a binding's text with parameters for its values."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from xml.dom.minidom import Attr, Element, Text

from skills_app.spec import graphql_text, names, xml_templates
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, _, problem

from . import naming, sample_values, values
from .http_tools import HttpTool
from .sample_values import OPAQUE, VARIABLE, Variables
from .schema import strict

_GRAPHQL_START = re.compile(r"(?:\s|#.*)*+(?:\{\s*\w|(?:query|mutation|subscription|fragment)\b[^{]*\{)")
_GRAPHQL_VALUE = re.compile(
    r'#.*|(?:(?P<argument>\b\w++)\s*:\s*)?(?P<value>"""[\s\S]*?"""|"(?:[^"\\]|\\.)*+"|\{\{[\w$. -]+\}\})'
)
# As graphql-core prints it.
_GRAPHQL_HEAD = re.compile(r"^(?:(?P<head>(?:query|mutation)(?: \w+)?) ?(?P<open>\()?|(?=\{))", re.MULTILINE)
_GRAPHQL_TYPES = {"number": "Int", "boolean": "Boolean"}


def add_xml(tool: HttpTool, text: str, variables: Variables, soap_action: str) -> None:
    root = xml_templates.parse(text).cloneNode(True)
    assert root is not None
    has_variables, by_variable = sample_values.has_variable(text), dict[str, str]()
    (register := naming.Register()).taken.update(tool.properties)

    def placeholder(wanted: str, schema: JsonObject, is_required: bool) -> str:
        name = register.take(re.sub(r"^(?=[\d.-])", "_", strict.safe_property_name(wanted)))
        tool.properties[name] = schema
        tool.required += [name] if is_required else []
        return f"{{{name}}}"

    def for_variable(variable: re.Match[str]) -> str:
        if (name := sample_values.name_of(variable)) not in by_variable:
            by_variable[name] = placeholder(name, variables.schema(name, variable[0]), True)
        return by_variable[name]

    lists = dict(_merge_repeated(root, variables))
    for name, node in list(_xml_values(root)):
        value = (node.nodeValue or "").strip()
        if node in lists:
            node.nodeValue = placeholder(name, lists[node], True)
            continue
        if variables.is_credential(name, "header" if OPAQUE.fullmatch(value) else "body", value):
            tool.leave_credential(name, "body")
            spelled = ""
        elif sample_values.is_pattern(value):
            spelled = VARIABLE.sub(for_variable, value)
        else:
            schema = variables.schema(name, value, beside_variables=has_variables)
            spelled = placeholder(name, schema, "default" not in schema)
        node.nodeValue = spelled
    soap = [key for key, namespace in xml_templates.ENVELOPES.items() if root.namespaceURI == namespace]
    tool.binding |= {"body_format": "xml", "xml": root.toxml()}
    if soap:
        tool.binding |= {"body_format": soap[0], "media_type": "", "soap_action": soap_action}


def _merge_repeated(element: Element, variables: Variables) -> Iterator[tuple[Text, JsonObject]]:
    """Leaves one of each run of like elements, and yields its text with the schema of their list."""
    for _tag, run in groupby(xml_templates.children(element), lambda each: each.tagName):
        first, *others = alike = list(run)
        item = _item_schema(first, variables) if others else None
        if item and all(_item_schema(each, variables) == item for each in others):
            for each in others:
                element.removeChild(each)
            (text := Text()).data = "?"
            first.childNodes[:] = [text]
            yield text, {"type": "array", "items": item}
        else:
            for each in alike:
                yield from _merge_repeated(each, variables)


def _item_schema(element: Element, variables: Variables) -> JsonObject | None:
    """Returns None for an element that only the sample can spell, or that holds a variable or a secret."""
    text, children = xml_templates.text_of(element), xml_templates.children(element)
    if element.hasAttributes() or VARIABLE.search(text) or variables.is_secret(element.localName or ""):
        return None
    fields = {
        each.localName: _item_schema(each, variables) for each in children if each.prefix == element.prefix
    }
    if len(fields) < len(children) or not all(fields.values()):
        return None
    return {"type": "object", "properties": fields} if fields else {"type": "string"}


def _xml_values(element: Element) -> Iterator[tuple[str, Attr | Text]]:
    """Yields each attribute and text that holds a value, with its name. Comments are taken out."""
    for attribute in list(element.attributes.values()):
        # Those of a namespace, and addresses such as a password's Type, belong to the protocol.
        if isinstance(attribute, Attr) and not (attribute.namespaceURI or "://" in attribute.value):
            yield attribute.name, attribute
    for child in list(element.childNodes):
        if isinstance(child, Element):
            yield from _xml_values(child)
        elif not isinstance(child, Text):
            element.removeChild(child)
        elif child.data.strip():
            yield element.localName or "", child


def is_graphql(body: Any) -> bool:
    return (
        isinstance(body, dict)
        and body.keys() <= {"query", "variables", "operationName", "extensions"}
        and bool(_GRAPHQL_START.match(values.text(body.get("query"))))
    )


def add_graphql(tool: HttpTool, body: JsonObject, variables: Variables) -> None:
    text, added = _with_variables(values.text(body["query"]), variables)
    text = _only_operation(text, values.text(body.get("operationName")))
    if added := {name: kind for name, kind in added.items() if re.search(rf"\${name}\b", text)}:
        declared = ", ".join(f"${name}: {kind}!" for name, kind in added.items())
        text = _GRAPHQL_HEAD.sub(
            lambda each: f"{each['head'] or 'query'}({declared}{', ' if each['open'] else ') '}",
            text,
            count=1,
        )
        template = _("The types of these GraphQL variables are guesses, so check them: %(names)s.")
        tool.warnings.append(problem(template, names=declared))
    operation, given = graphql_text.operation(text), body.get("variables")
    samples = values.mapping(sample_values.parse_json(given) if isinstance(given, str) else given)
    for name, schema in operation.variables.items():
        if variables.is_credential(name, "body", samples.get(name)):
            tool.leave_credential(name, "body")
            continue
        # The text names an input type without its fields, and the sample shows them.
        shown = variables.schema(name, samples.get(name))
        is_told = "type" in schema.get("items", schema)
        tool.add(name, "body", schema if is_told else schema | shown, required=name in operation.required)
    tool.binding |= {"body_format": "graphql", "media_type": "", "graphql": text}


def _with_variables(text: str, variables: Variables) -> tuple[str, dict[str, str]]:
    """Puts GraphQL variables in the place of `{{these}}` and of secrets. Returns their types too."""
    added: dict[str, str] = {}
    taken = set(re.findall(r"\$(\w+)\s*:", text))

    def respelled(found: re.Match[str]) -> str:
        if not found["value"]:
            return ""
        argument, value = found["argument"] or "", found["value"].strip('"')
        is_secret = variables.is_credential(argument, "body", value) or (
            OPAQUE.fullmatch(value) and value.isascii() and " " not in value
        )
        if not (is_secret or VARIABLE.search(value)):
            return found[0]
        variable = VARIABLE.fullmatch(value)
        wanted = sample_values.name_of(variable) if variable else argument
        name = re.sub(r"\W|^(?=\d)", "_", strict.safe_property_name(wanted or "value"), flags=re.ASCII)
        name = names.unused(name, taken if variable else {*taken, *added})
        sample = sample_values.parse_json(f"[{found['value']}]") or [""]
        added[name] = _GRAPHQL_TYPES.get(variables.schema("", sample[0]).get("type", ""), "String")
        return f"{argument and argument + ': '}${name}"

    # A default cannot be a variable, so one that may be secret is dropped.
    text = re.sub(
        r'(\$(\w+)\s*:[\w\s!\[\]]+)=\s*"((?:[^"\\]|\\.)*+)"',
        lambda each: each[1] if variables.is_secret(each[2]) or OPAQUE.fullmatch(each[3]) else each[0],
        text,
    )
    return _GRAPHQL_VALUE.sub(respelled, text), added


def _only_operation(text: str, name: str) -> str:
    """Returns the operation that the request asks for, with its fragments."""
    import graphql

    try:
        operations = graphql.separate_operations(graphql.parse(text))
    except (graphql.GraphQLError, RecursionError):
        # Its own message would quote the text.
        raise InputError(problem(_("The body is not valid GraphQL."))) from None
    chosen = [operations[name]] if name in operations else operations.values()
    return "\n\n".join(map(graphql.print_ast, chosen))


def operation_name(tool: HttpTool) -> str:
    """Returns what a SOAP or GraphQL request does, since all of a service's share one path."""
    if "graphql" in tool.binding:
        return graphql_text.operation(tool.binding["graphql"]).fields[0].strip(".")
    if "soap_action" in tool.binding:
        return xml_templates.payload(xml_templates.parse(tool.binding["xml"])).localName or ""
    return ""
