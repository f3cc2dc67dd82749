"""The parameters and body of one operation, as a tool that sends that request."""

import re
from dataclasses import dataclass, field
from typing import Any

from skills_app.formats import values
from skills_app.formats.http_tools import FORM, MULTIPART, HttpTool
from skills_app.formats.schema import parts, references
from skills_app.spec import bindings, schemas, xml_templates
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem

from .description import Description, is_structured, of_request, without_defaults

_SWAGGER_STYLES = {"csv": "comma", "ssv": "space", "tsv": "tab", "pipes": "pipe", "multi": "plain"}
_STYLES = {"spaceDelimited": "space", "pipeDelimited": "pipe"}
# In OpenAPI 2.0 a parameter is its own schema, apart from these.
_NOT_SCHEMA = ("name", "in", "required", "allowEmptyValue")
# The specification says to ignore parameters for these.
_IGNORED_HEADERS = ("accept", "content-type")
_FIELDS_ONLY = {"type", "properties", "required", "additionalProperties"}


@dataclass
class _Body:
    # As the description has it, with any wildcard or charset.
    declared: str
    schema: Any
    description: str = ""
    required: bool = False
    # For each field of a form, what says how it is written.
    encodings: JsonObject = field(default_factory=dict)

    @property
    def media_type(self) -> str:
        return _bare(self.declared)


class Request:
    def __init__(self, description: Description, method: str, path: str, warnings: list[Problem]) -> None:
        self.description, self.warnings = description, warnings
        # Some descriptions tell operations on one path apart by a fragment.
        self.tool = HttpTool(method, "/" + path.partition("#")[0].lstrip("/"), warnings)
        self.definitions: JsonObject = {}

    def document(self, name: str, path_item: JsonObject, operation: JsonObject) -> JsonObject:
        parameters = self._parameters(path_item, operation)
        body = self._body(operation, parameters)
        parameters = [each for each in parameters if self._is_argument(each)]
        # Converted as one, so that they share their definitions.
        members = [*map(self._schema_of, parameters), values.mapping(body and body.schema)]
        is_xml = bool(body and _is_xml(body.media_type))
        joint = of_request(self.description, {"prefixItems": members}, self.warnings, is_xml=is_xml)
        self.definitions = joint.get("$defs", {})
        *converted, body_schema = joint["prefixItems"]

        pairs = list(zip(parameters, converted, strict=True))
        self._add_path([pair for pair in pairs if pair[0]["in"] == "path"])
        for parameter, schema in pairs:
            if parameter["in"] != "path":
                style = self._style(parameter, schema)
                required = values.is_yes(parameter.get("required"))
                self.tool.add(parameter["name"], parameter["in"], schema, required=required, style=style)
        if body:
            self._add_body(body, body_schema)
        tool = self.tool.document(name, self.description.batch.options.connection)
        return {**tool, "parameters": references.with_definitions(tool["parameters"], self.definitions)}

    def _parameters(self, path_item: JsonObject, operation: JsonObject) -> list[JsonObject]:
        found = {}
        for each in (
            *values.sequence(path_item.get("parameters")),
            *values.sequence(operation.get("parameters")),
        ):
            parameter = self.description.resolved(each)
            name, location = values.text(parameter.get("name")), values.text(parameter.get("in"))
            found[name, location] = {**parameter, "name": name, "in": location}
        return list(found.values())

    def _is_argument(self, parameter: JsonObject) -> bool:
        name, location = parameter["name"], parameter["in"]
        if self.description.is_credential(name, location):
            self.tool.leave_credential(name)
            return False
        return location not in ("body", "formData") and not (
            location == "header" and name.lower() in _IGNORED_HEADERS
        )

    def _schema_of(self, parameter: JsonObject) -> JsonObject:
        media = values.mapping(next(iter(values.mapping(parameter.get("content")).values()), None))
        schema = parameter.get("schema") or media.get("schema")
        if schema is None and "type" in parameter:
            return parts.without(parameter, *_NOT_SCHEMA)
        words = {
            key: parameter[key] for key in ("description", "deprecated", "example") if parameter.get(key)
        }
        # Wrapped and not copied, since a reference is looked up by the identity of its holder.
        return {**words, "allOf": [values.mapping(schema) or {"type": "string"}]}

    def _add_path(self, pairs: list[tuple[JsonObject, JsonObject]]) -> None:
        declared = {parameter["name"]: (parameter, schema) for parameter, schema in pairs}
        written = {}
        for sent_as in dict.fromkeys(bindings.placeholders(self.tool.path)):
            parameter, schema = declared.pop(sent_as, ({}, {"type": "string"}))
            prefix = {"label": ".", "matrix": f";{sent_as}="}.get(values.text(parameter.get("style")), "")
            written[sent_as] = f"{prefix}{{{self.tool.add(sent_as, 'path', schema, required=True)}}}"
        self.tool.path = bindings.PLACEHOLDER.sub(lambda match: written[match[1]], self.tool.path)
        if declared:
            template = _("The path has no place for %(names)s, which was left out.")
            self.warnings.append(problem(template, names=values.listed(declared)))

    def _style(self, parameter: JsonObject, schema: JsonObject) -> str:
        schema = parts.opened(schema, self.definitions)[0]
        is_list, is_object = (is_structured(schema, kind) for kind in ("array", "object"))
        media_types = [*values.mapping(parameter.get("content")), values.text(parameter.get("contentType"))]
        if parameter.get("in") in ("header", "cookie"):
            return "comma" if (is_list or is_object) and "content" not in parameter else "plain"
        if any("json" in each for each in media_types):
            return "json" if is_list or is_object else "plain"
        if not (is_list or is_object):
            return "plain"
        if self.description.is_swagger:
            return _SWAGGER_STYLES.get(values.text(parameter.get("collectionFormat")), "comma")
        style = values.text(parameter.get("style")) or "form"
        if style == "deepObject":
            return "brackets"
        if not values.is_yes(parameter.get("explode", style == "form")):
            return _STYLES.get(style, "comma")
        return "spread" if is_object and not is_list else "plain"

    def _body(self, operation: JsonObject, parameters: list[JsonObject]) -> _Body | None:
        if declared := self.description.resolved(operation.get("requestBody")):
            content = values.mapping(declared.get("content"))
            media_type = _preferred(list(content))
            media = values.mapping(content.get(media_type))
            words = values.text(declared.get("description"))
            required = values.is_yes(declared.get("required"))
            encodings = values.mapping(media.get("encoding"))
            return _Body(media_type, media.get("schema"), words, required, encodings) if content else None
        consumes = operation.get("consumes") or self.description.root.get("consumes")
        offered = [values.text(each) for each in values.sequence(consumes)]
        if whole := next((each for each in parameters if each["in"] == "body"), None):
            words, required = values.text(whole.get("description")), values.is_yes(whole.get("required"))
            media_type, schema = _preferred(offered), whole.get("schema")
            # As Springfox writes an upload.
            if _bare(media_type) == MULTIPART and _is_upload(values.mapping(schema)):
                schema = {"properties": {whole["name"]: schema}, "required": [whole["name"]] * required}
            return _Body(media_type, schema, words, required)
        fields = {each["name"]: each for each in parameters if each["in"] == "formData"}
        if not fields:
            return None
        has_file = any(map(_is_upload, fields.values()))
        schema = {
            "properties": {name: self._schema_of(each) for name, each in fields.items()},
            "required": [name for name, each in fields.items() if values.is_yes(each.get("required"))],
        }
        spelled = {_bare(each): each for each in offered}
        kind = MULTIPART if has_file or (MULTIPART in spelled and FORM not in spelled) else FORM
        return _Body(spelled.get(kind, kind), schema, encodings=fields)

    def _add_body(self, body: _Body, schema: JsonObject) -> None:
        self.tool.media_type = body.media_type
        opened = parts.opened(schema, self.definitions)[0]
        is_form = body.media_type in (FORM, MULTIPART)
        if charset := bindings.charset_of(body.declared):
            self.tool.binding["charset"] = charset
        if _is_xml(body.media_type) and any(is_structured(opened, kind) for kind in ("object", "array")):
            return self._add_xml(body, opened)
        if not is_form and _is_bytes(opened, body.declared):
            self.tool.binding |= {"body_format": "file", "media_type": _one_type(body.declared)}
            self.tool.add("body", "body", _file({"description": body.description} | opened), required=True)
            return None
        if not is_form and "json" not in body.media_type:
            template = _("The body is %(media_type)s, so the model must write it out as text.")
            self.warnings.append(problem(template, media_type=body.media_type))
            opened = schema = {"type": "string", "description": f"The body, as {body.media_type}."}
        if _is_fields(opened) or (is_form and opened.get("properties")):
            self._add_fields(body, opened)
        elif opened.get("properties") != {} or opened.get("additionalProperties"):
            words = {"description": body.description} if body.description else {}
            whole = without_defaults(words | schema)
            self.tool.add("body", "body", whole, required=body.required, style="whole")
        return None

    def _add_xml(self, body: _Body, schema: JsonObject) -> None:
        hints = schema.get(xml_templates.KEYWORD, {})
        given = values.mapping(body.schema)
        reference = values.mapping(next(iter(values.sequence(given.get("allOf"))), given)).get("$ref")
        name = values.text(hints.get("name") or values.text(reference).rpartition("/")[2])
        prefix, namespace = values.text(hints.get("prefix")), values.text(hints.get("namespace"))
        root = f"{prefix}:{name}" if prefix and namespace else name
        if not xml_templates.NAME.fullmatch(root):
            root = "request"
            self.warnings.append(
                problem(_("The XML's outermost element has no name here. Correct it in the form."))
            )
        content = ""
        if _is_fields(schema):
            self._add_fields(body, schema)
        else:
            name = self.tool.add("body", "body", without_defaults(schema), required=body.required)
            self.tool.placements.pop(name, None)
            content = f"{{{name}}}" if name else ""
        attribute = f"xmlns:{root.rpartition(':')[0]}".rstrip(":")
        declaration = f' {attribute}="{xml_templates.escape(namespace, is_attribute=True)}"' * bool(namespace)
        envelopes = {each: version for version, each in xml_templates.ENVELOPES.items()}
        self.tool.binding |= {
            "body_format": envelopes.get(namespace, "xml"),
            "xml": f"<{root}{declaration}>{content}</{root}>",
        }

    def _add_fields(self, body: _Body, schema: JsonObject) -> None:
        required = schema.get("required", [])
        for name in dict.fromkeys([*schema["properties"], *required]):
            declared = schema["properties"].get(name)
            member, style = values.mapping(declared), "plain"
            encoding = values.mapping(body.encodings.get(name))
            part_type = ""
            if body.media_type == MULTIPART:
                member, style, part_type = self._part(member, encoding)
            elif body.media_type == FORM:
                style = self._style(encoding, member)
            if name not in required:
                member = without_defaults(member)
            if declared is False:
                continue
            own_name = self.tool.add(name, "body", member, required=name in required, style=style)
            if own_name and part_type:
                self.tool.placements.setdefault(own_name, {"location": "body"})["media_type"] = part_type
        if unheld := [keyword for keyword in schema if keyword in schemas.COMBINATORS]:
            self.warnings.append(problem(_("Not imported: %(fields)s."), fields=values.listed(unheld)))

    def _part(self, schema: JsonObject, encoding: JsonObject) -> tuple[JsonObject, str, str]:
        """Returns the schema, the style and the media type of a field of a multipart body."""
        opened = parts.opened(schema, self.definitions)[0]
        is_list = "items" in opened
        one = parts.opened(values.mapping(opened["items"]), self.definitions)[0] if is_list else opened
        declared = values.text(encoding.get("contentType") or one.get("contentMediaType"))
        # As FastAPI writes a file that may be left out.
        branches = [each for each in opened.get("anyOf", []) if each != {"type": "null"}]
        if len(branches) == 1:
            found = self._part(parts.without(opened, "anyOf") | values.mapping(branches[0]), encoding)
            return found if found[1] == "file" else (schema, *found[1:])
        if "contentMediaType" in one or _is_bytes(one, declared):
            return opened | {"items": _file(one)} if is_list else _file(one), "file", _one_type(declared)
        style = self._style(encoding, schema) if encoding else "plain"
        is_json = style == "json" or (style == "plain" and is_structured(one, "object"))
        return schema, style, "application/json" if is_json else _one_type(declared)


def _is_xml(media_type: str) -> bool:
    return media_type.endswith(("/xml", "+xml"))


def _is_upload(schema: JsonObject) -> bool:
    """Returns whether a schema of OpenAPI 2.0 is a file, or a list of them."""
    one = values.mapping(schema.get("items")) or schema
    return one.get("type") == "file" or one.get("format") == "binary"


def _is_bytes(schema: JsonObject, media_type: str) -> bool:
    """Returns whether a value is a file. OpenAPI 3.1 says that with the media type alone."""
    bare = media_type.partition(";")[0].strip().lower()
    is_text = bare in ("", "*/*") or bare.startswith("text/") or "json" in bare or _is_xml(bare)
    return schema.get("format") == "binary" or not (is_text or schema.keys() & parts.RULES)


def _file(schema: JsonObject) -> JsonObject:
    own = {**parts.without(schema, "format", "contentEncoding", "maxLength"), "type": "string"}
    # Then the service itself wants base64, which must not be decoded on the way.
    decoded = {} if "contentEncoding" in schema else {"contentEncoding": "base64"}
    return parts.noting(own | decoded, "The file's bytes, in base64.")


def _one_type(declared: str) -> str:
    """Returns the media type, or "" if it leaves a choice."""
    bare = declared.partition(";")[0].strip().lower()
    return bare if re.fullmatch(bindings.MEDIA_TYPE, bare) else ""


def _is_fields(schema: JsonObject) -> bool:
    """Returns whether the properties say all there is, so that each can be a parameter of its own."""
    is_map = bool(values.mapping(schema.get("additionalProperties")))
    return bool(schema.get("properties")) and not is_map and schema.keys() & parts.RULES <= _FIELDS_ONLY


def _bare(media_type: str) -> str:
    bare = media_type.partition(";")[0].strip().lower()
    if "*" in bare or "/" not in bare:
        return "application/json" if bare.startswith(("*", "application")) or not bare else "text/plain"
    return bare


def _preferred(media_types: list[str]) -> str:
    def rank(media_type: str) -> tuple[bool, ...]:
        bare = _bare(media_type)
        return bare == "application/json", "json" in bare, bare == FORM, bare == MULTIPART, _is_xml(bare)

    return max(media_types, key=rank, default="application/json")
