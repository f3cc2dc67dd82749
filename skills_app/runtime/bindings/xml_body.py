"""XML and SOAP bodies. The template is parsed first, so a value can only ever be a text or an attribute."""

import re
from dataclasses import dataclass
from typing import Any
from xml.dom.minidom import Element, Text

from skills_app.formats.schema import parts
from skills_app.runtime.arguments import invalid
from skills_app.runtime.errors import ToolError
from skills_app.spec import jsontext, xml_templates
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError
from skills_app.spec.skill import HttpBinding, Tool
from skills_app.spec.xml_templates import KEYWORD, NAME, PLACEHOLDER, escape

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(tool: Tool, binding: HttpBinding, arguments: JsonObject) -> str:
    try:
        root = xml_templates.parse(binding.xml)
    except InputError as error:
        raise ToolError("unavailable", f"The tool's XML cannot be used. {error}") from None
    text = _Writer(tool, binding, arguments, root).filled(root)
    if binding.is_soap and not xml_templates.is_envelope(root):
        namespace = xml_templates.ENVELOPES[binding.body_format]
        return f'<soap:Envelope xmlns:soap="{namespace}"><soap:Body>{text}</soap:Body></soap:Envelope>'
    return text


@dataclass
class _Writer:
    tool: Tool
    binding: HttpBinding
    arguments: JsonObject
    root: Element

    def filled(self, element: Element) -> str:
        """Writes an element of the template. One whose text names an absent parameter is left out."""
        attributes = {
            name: text
            for name, value in element.attributes.items()
            if (text := value if name.startswith("xmlns") else self._text(value)) is not None
        }
        children, own_text = xml_templates.children(element), xml_templates.text_of(element)
        is_payload, content = element is xml_templates.payload(self.root), ""
        is_kept = is_payload or element is self.root
        if not children and (sole := PLACEHOLDER.fullmatch(own_text.strip())):
            value, schema = self.arguments.get(sole[1]), self._opened(self.tool.properties.get(sole[1]))
            if not is_kept:
                return self._element(element.tagName, value, schema, attributes, sole[1])
            content = self._content(element.tagName, value, schema, attributes, sole[1])
        elif not children:
            if (text := self._text(own_text)) is None and not is_kept:
                return ""
            content = escape(text or "")
        else:
            for child in element.childNodes:
                if isinstance(child, Element):
                    content += self.filled(child)
                elif isinstance(child, Text) and child.data.strip():
                    content += escape(self._text(child.data) or "")
        if is_payload:
            content += self._others(_prefix(children[-1].tagName) if children else "", children, attributes)
        return _tag(element.tagName, attributes, content)

    def _others(self, prefix: str, children: list[Element], attributes: dict[str, str]) -> str:
        """Writes the parameters that the template does not name, in the order of their declaration."""
        declared = self.tool.properties
        placed = self.binding.placed(dict.fromkeys([*declared, *self.arguments]))
        in_body = {name: each.name for name, each in placed.items() if each.location == "body"}
        schemas = {in_body[name]: declared[name] for name in in_body if name in declared}
        # An extra argument must not stand in for a declared one, or for a part of the template.
        taken = {*schemas, *(each.tagName.rpartition(":")[2] for each in children)}
        values = {
            sent_as: self.arguments.get(name)
            for name, sent_as in in_body.items()
            if name in declared or sent_as not in taken
        }
        return self._members(prefix, values, {"properties": schemas}, attributes, "")

    def _element(self, name: str, value: Any, schema: JsonObject, own: dict[str, str], field: str) -> str:
        if value is None:
            return ""
        if isinstance(value, list) and not _hints(schema).get("wrapped"):
            item = self._opened(schema.get("items"))
            return "".join(self._element(name, each, item, own, field) for each in value)
        attributes = dict(own)
        content = self._content(name, value, schema, attributes, field)
        return _tag(name, attributes, content)

    def _content(
        self, name: str, value: Any, schema: JsonObject, attributes: dict[str, str], field: str
    ) -> str:
        """Returns what stands within an element, and adds to its attributes."""
        if isinstance(value, dict):
            return self._members(_prefix(name), value, schema, attributes, field)
        if isinstance(value, list):
            item = self._opened(schema.get("items"))
            item_name, declarations = _named(name.rpartition(":")[2], _hints(item), _prefix(name), field)
            return "".join(self._element(item_name, each, item, declarations, field) for each in value)
        return "" if value is None else escape(_checked(value, field))

    def _members(
        self, prefix: str, value: JsonObject, schema: JsonObject, attributes: dict[str, str], field: str
    ) -> str:
        declared, content = schema.get("properties", {}), ""
        members = {key: self._opened(each) for key, each in declared.items()}
        renamed = {_hints(each).get("name") for each in members.values()}
        for key in dict.fromkeys([*declared, *value]):
            bare, inner = key.removeprefix("@"), f"{field}.{key}".lstrip(".")
            member, item = members.get(key, {}), value.get(key)
            if item is None:
                continue
            if key not in declared and (":" in key or bare == "xmlns" or bare in renamed):
                raise invalid(inner, "this cannot be a name in XML")
            hints = _hints(member)
            if key == "#text":
                content += escape(_checked(item, inner))
            elif key != bare or hints.get("attribute"):
                name, declarations = _named(bare, hints, "", inner)
                declarations.pop("xmlns", None)
                for each, text in {**declarations, name: _checked(item, inner)}.items():
                    attributes.setdefault(each, text)
            else:
                if isinstance(item, list) and not hints.get("wrapped"):
                    hints = hints | _hints(self._opened(member.get("items")))
                name, declarations = _named(key, hints, prefix, inner)
                content += self._element(name, item, member, declarations, inner)
        return content

    def _text(self, template: str) -> str | None:
        if any(self.arguments.get(name) is None for name in PLACEHOLDER.findall(template)):
            return None

        def value(match: re.Match[str]) -> str:
            text = _checked(self.arguments[match[1]], match[1])
            # Many services take an XML or JSON document as one text. A value must stay a value there too.
            if template.lstrip().startswith("<"):
                return escape(text, is_attribute=True)
            if re.match(r'[\s\[{]*[\[{]\s*"', template):
                is_quoted = re.sub(r"\\.", "", template[: match.start()]).count('"') % 2
                return jsontext.dumps(text)[1:-1] if is_quoted else jsontext.dumps(self.arguments[match[1]])
            return text

        return PLACEHOLDER.sub(value, template)

    def _opened(self, schema: Any) -> JsonObject:
        """Returns the schema with its references and branches folded in."""
        definitions = self.tool.parameters.get("$defs", {})
        own = parts.opened(schema, definitions)[0] if isinstance(schema, dict) else {}
        branches = [*own.get("anyOf", []), *own.get("oneOf", [])]
        return parts.opened({"allOf": [own, *branches]}, definitions)[0] if branches else own


def _hints(schema: JsonObject) -> JsonObject:
    return hints if isinstance(hints := schema.get(KEYWORD), dict) else {}


def _named(key: str, hints: JsonObject, prefix: str, field: str) -> tuple[str, dict[str, str]]:
    """Returns a qualified name, and the declaration of its namespace if the schema gives one."""
    name, namespace = str(hints.get("name") or key), str(hints.get("namespace") or "")
    prefix = str(hints.get("prefix") or ("" if namespace else prefix))
    name = f"{prefix}:{name}" if prefix and ":" not in name else name
    if not NAME.fullmatch(name):
        raise invalid(field, "this cannot be a name in XML")
    return name, {f"xmlns:{_prefix(name)}".rstrip(":"): namespace} if namespace else {}


def _prefix(name: str) -> str:
    return name.rpartition(":")[0]


def _checked(value: Any, field: str) -> str:
    if _NOT_IN_XML.search(text := jsontext.as_text(value)):
        raise invalid(field, "this holds a control character, which XML cannot carry")
    return text


def _tag(name: str, attributes: dict[str, str], content: str) -> str:
    written = "".join(f' {key}="{escape(text, is_attribute=True)}"' for key, text in attributes.items())
    return f"<{name}{written}>{content}</{name}>"
