"""XML as JSON data: `@name` for an attribute, `#text` for text beside one, and a list for what repeats."""

from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from skills_app.spec import limits, schemas, xml_templates
from skills_app.spec.jsontext import JsonObject

from .bodies import Unreadable

TEXT = "#text"
_SOAP = [f"{{{namespace}}}" for namespace in xml_templates.ENVELOPES.values()]
_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"


def parse(text: str) -> tuple[Any, bool] | None:
    """Returns the data, which for SOAP is what the Body holds, and whether it is a SOAP Fault.

    A page, or a text that is not well-formed, gives None.
    """
    parser = DefusedXMLParser()
    # A default in the DOCTYPE would be copied to each element, as an entity is.
    parser.parser.specified_attributes = True
    try:
        parser.feed(text.lstrip())
        root = parser.close()
    except ParseError:
        return None
    except DefusedXmlException:
        raise Unreadable("The reply is XML that declares entities, so it was not read.") from None
    if _name(root.tag).lower() == "html":
        return None
    for soap in _SOAP:
        if root.tag == f"{soap}Envelope" and (body := root.find(f"{soap}Body")) is not None:
            body.attrib.clear()
            return _value(body), body.find(f"{soap}Fault") is not None
    return {_name(root.tag): _value(root)}, False


def _name(tag: str) -> str:
    # A service may choose other prefixes in each reply, so names go without them.
    return tag.rpartition("}")[2]


def _value(element: Element, depth: int = 1) -> Any:
    if depth > limits.XML_DEPTH:
        raise Unreadable(f"The reply is XML nested more than {limits.XML_DEPTH} deep, so it was not read.")
    found: dict[str, list[Any]] = {}
    for name, text in element.attrib.items():
        if not name.startswith((_INSTANCE, *_SOAP)):
            found.setdefault(f"@{_name(name)}", []).append(text)
    for child in element:
        found.setdefault(_name(child.tag), []).append(_value(child, depth + 1))
    if any(text and text.strip() for text in (element.text, *(child.tail for child in element))):
        # With the words of its children, so that "a <b>big</b> box" loses none.
        found[TEXT] = ["".join(element.itertext()).strip()]
    data = {name: values[0] if len(values) == 1 else values for name, values in found.items()}
    return data[TEXT] if list(data) == [TEXT] else data or None


def as_declared(data: Any, schema: JsonObject) -> Any:
    """Lays the data out as the schema does, since XML cannot tell a list of one from a single value."""
    fields = schemas.Fields.of(schema)
    # OpenAPI describes what is inside the root element, and SOAP often wraps that once more.
    inner = fields.items if "array" in fields.kinds else fields
    while fields.kinds and _is_wrapper(data, inner):
        [data] = data.values()
    return _laid_out(data, fields)


def _is_wrapper(value: Any, fields: schemas.Fields) -> bool:
    """Tells whether the value only holds one element, which the schema does not name."""
    if not isinstance(value, dict) or len(value) != 1:
        return False
    [(name, inner)] = value.items()
    # An object with one field that is not declared is no wrapper.
    holds_one = "object" not in fields.kinds or (fields.properties and not isinstance(inner, str))
    return bool(holds_one) and name[0] not in "@#" and name not in _names(fields)


def _names(fields: schemas.Fields) -> dict[str, str]:
    """Returns the declared fields by the names that they may have in XML."""
    names = {}
    for name in fields.properties:
        field = fields.field(name)
        for part in (*field.parts, *field.items.parts):
            if isinstance(xml := part.get("xml"), dict) and isinstance(xml.get("name"), str):
                names[xml["name"]] = name
    names |= {name: name for name in fields.properties}
    return {f"@{alias}": name for alias, name in names.items()} | names


def _laid_out(value: Any, fields: schemas.Fields) -> Any:
    if "array" in fields.kinds:
        if fields.items.kinds and _is_wrapper(value, fields.items):
            [value] = value.values()
        items = value if isinstance(value, list) else [] if value is None else [value]
        return [_laid_out(item, fields.items) for item in items]
    if isinstance(value, list):
        return [_laid_out(item, fields) for item in value]
    if isinstance(value, str) and TEXT in fields.properties:
        return {TEXT: value}
    if value is None and "null" not in fields.kinds and fields.kinds & {"string", "object"}:
        value = "" if "string" in fields.kinds else {}
    if not (isinstance(value, dict) and fields.kinds):
        return value
    if "object" not in fields.kinds:
        return value.get(TEXT, value)
    names, result = _names(fields), {}
    for name, item in value.items():
        declared = name if names.get(name, name) in value else names[name]
        result[declared] = _laid_out(item, fields.field(declared))
    # A list of none leaves no trace in XML.
    return result | {
        name: [] for name in fields.properties if name not in result and "array" in fields.field(name).kinds
    }
