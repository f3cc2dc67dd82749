"""An OpenAPI description, in one file or several, and its schemas as JSON Schemas that stand alone."""

import posixpath
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from skills_app.formats import data_files, http_tools, values
from skills_app.formats.batch import Batch, ImportTooLarge
from skills_app.formats.schema import dialects, parts, references
from skills_app.spec import jsontext, schemas, xml_templates
from skills_app.spec.bindings import PLACEHOLDER
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

_LONGEST_CHAIN = 20

# References let a small file describe any number of schemas.
MOST_PARTS_IN_AN_IMPORT = 300_000
# In large APIs every reply reaches most of the other types.
_MOST_OUTPUT_PARTS = 150
_STRUCTURE = {
    "type",
    "format",
    "properties",
    "additionalProperties",
    "items",
    "prefixItems",
    "$ref",
    *schemas.COMBINATORS,
}
# As Flask, Django, Java, PHP, Express and ASP.NET name theirs.
_SIGN_IN_COOKIES = ("session", "sessionid", "jsessionid", "phpsessid", "connect.sid", "asp.net_sessionid")
_XML = ("name", "prefix", "namespace", "attribute", "wrapped")
_FOR_OTHER_READERS = ("xml", "externalDocs", "discriminator", "example", "examples", "collectionFormat")


class Description:
    def __init__(self, batch: Batch, file: str, root: JsonObject) -> None:
        self.batch, self.file, self.root = batch, file, root
        self.is_swagger = "swagger" in root
        self.has_lenient_replies = False
        self._loaded: dict[str, Any] = {file: root}
        # A reference is relative to the file that it stands in.
        self._homes: dict[int, str] = {}

    def look_up(self, holder: JsonObject, reference: str) -> Any:
        address, _mark, pointer = reference.partition("#")
        file = self._homes.get(id(holder), self.file)
        if address:
            file = posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(address)))
        target = self._load(file)
        if pointer and not pointer.startswith("/"):
            return None
        for step in unquote(pointer).split("/")[1:]:
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            target = values.mapping(target).get(step.replace("~1", "/").replace("~0", "~"))
        return target

    def resolved(self, value: Any) -> JsonObject:
        """Returns a path item, parameter, body or response, whether it is given in place or by reference."""
        part = values.mapping(value)
        beside: JsonObject = {}
        for _link in range(_LONGEST_CHAIN):
            if "$ref" not in part:
                return part | beside
            reference = values.text(part["$ref"])
            beside = {key: each for key, each in part.items() if key != "$ref"} | beside
            if not isinstance(part := self.look_up(part, reference), dict):
                break
        raise InputError(references.unresolved(reference))

    def base_url(self, *levels: JsonObject) -> str:
        """Returns the base URL of the first of `levels` that names a server, or else the description's."""
        if self.is_swagger:
            schemes = values.sequence(self.root.get("schemes")) or ["https"]
            scheme = "https" if "https" in schemes else values.text(schemes[0])
            host, path = values.text(self.root.get("host")), values.text(self.root.get("basePath"))
            return http_tools.public_url(f"{scheme}://{host}{path}" if host else path)
        servers = (each for level in (*levels, self.root) for each in values.sequence(level.get("servers")))
        server = values.mapping(next(servers, None))
        variables = values.mapping(server.get("variables"))
        return http_tools.public_url(
            PLACEHOLDER.sub(
                lambda match: values.text(values.mapping(variables.get(match[1])).get("default", match[0])),
                values.text(server.get("url")),
            )
        )

    def is_credential(self, name: str, location: str) -> bool:
        if location not in ("header", "query", "cookie"):
            return False
        if location == "cookie" and (
            name.lower() in _SIGN_IN_COOKIES or http_tools.is_credential(name, "header")
        ):
            return True
        return (location, name.lower()) in self._declared_keys or http_tools.is_credential(name, location)

    @cached_property
    def _declared_keys(self) -> set[tuple[str, str]]:
        components = values.mapping(self.root.get("components"))
        schemes = values.mapping(self.root.get("securityDefinitions") or components.get("securitySchemes"))
        found = set()
        for scheme in map(values.mapping, schemes.values()):
            if "$ref" in scheme:
                scheme = values.mapping(self.look_up(scheme, values.text(scheme["$ref"])))
            found.add((values.text(scheme.get("in")), values.text(scheme.get("name")).lower()))
        return found

    def _load(self, file: str) -> Any:
        if file not in self._loaded:
            self._loaded[file] = None
            if file in self.batch.files.contents:
                self.batch.used_files.add(file)
                for document in data_files.documents(self.batch, file)[:1]:
                    self._loaded[file] = document.value
                    self._note_home(document.value, file)
        return self._loaded[file]

    def _note_home(self, value: Any, file: str) -> None:
        if isinstance(value, dict) and "$ref" in value:
            self._homes[id(value)] = file
        for each in value.values() if isinstance(value, dict) else values.sequence(value):
            self._note_home(each, file)


def of_request(
    description: Description, schema: JsonObject, warnings: list[Problem], *, is_xml: bool
) -> JsonObject:
    return _converted(description, schema, warnings, "readOnly", references.MOST_PARTS, is_xml)


def of_reply(description: Description, schema: JsonObject, warnings: list[Problem]) -> JsonObject:
    result = _converted(description, schema, warnings, "writeOnly", _MOST_OUTPUT_PARTS)
    definitions = result.pop("$defs", {})
    whole = references.with_definitions(parts.opened(result, definitions)[0], definitions)
    lenient = _types_only(whole)
    description.has_lenient_replies |= lenient != whole
    return lenient


def _types_only(schema: JsonObject) -> JsonObject:
    """Drops every rule but the types from a reply's schema.

    A read fails if its reply breaks the schema, and services add fields and choices without notice.
    """
    result = parts.mapped(parts.without(schema, *(parts.RULES - _STRUCTURE)), _types_only)
    if result.get("additionalProperties") is False:
        del result["additionalProperties"]
    if "oneOf" in result:
        result.setdefault("anyOf", result.pop("oneOf"))
    choices = schema.get("enum", [schema["const"]] if "const" in schema else [])
    return (
        parts.noting(result, f"Such as: {values.listed(map(jsontext.as_text, choices))}.")
        if choices
        else result
    )


def without_defaults(schema: JsonObject) -> JsonObject:
    """Moves the defaults into the descriptions.

    A call fills in defaults, and in the body of an update they would overwrite what is stored.
    """
    result = parts.mapped(schema, without_defaults)
    default = result.pop("default", None)
    return result if default is None else parts.noting(result, f"Default: {jsontext.dumps(default)}.")


def _converted(
    description: Description,
    schema: JsonObject,
    warnings: list[Problem],
    unsent: str,
    most_parts: int,
    is_xml: bool = False,
) -> JsonObject:
    def prepare(part: JsonObject) -> JsonObject:
        description.batch.schema_parts += 1
        if description.batch.schema_parts > MOST_PARTS_IN_AN_IMPORT:
            raise ImportTooLarge(problem(_("The operations hold too many schemas. Pick fewer of them.")))
        hints = {key: each for key, each in values.mapping(part.get("xml")).items() if key in _XML and each}
        return _level(part, warnings) | ({xml_templates.KEYWORD: hints} if is_xml and hints else {})

    bundled = references.Bundler(description.look_up, warnings, prepare, most_parts).bundled(schema)
    result = parts.flattened(bundled)
    return dialects.with_nulls(_without_members(result, unsent, result.get("$defs", {})))


def _level(schema: JsonObject, warnings: list[Problem]) -> JsonObject:
    part = dialects.upgraded_level(schema, warnings)
    if schema.get("type") == "file":
        part["format"] = "binary"
    # The discriminator tells such branches apart, and by their schemas alone they overlap.
    if "discriminator" in part and "oneOf" in part and "anyOf" not in part:
        part["anyOf"] = part.pop("oneOf")
    examples = [each for each in (part.get("example"), *part.get("examples", [])) if _is_short(each)]
    kept = {key: each for key, each in part.items() if key not in _FOR_OTHER_READERS and key[:2] != "x-"}
    return {**kept, "examples": examples[:3]} if examples else kept


def _is_short(example: object) -> bool:
    return isinstance(example, str | int | float) and len(str(example)) <= 200


def _without_members(schema: JsonObject, mark: str, definitions: JsonObject) -> JsonObject:
    result = parts.mapped(schema, lambda child: _without_members(child, mark, definitions))
    if not schema.keys() & {"properties", "required"}:
        return result
    unsent = [
        name
        for name, member in parts.opened(schema, definitions)[0].get("properties", {}).items()
        if parts.opened(values.mapping(member), definitions)[0].get(mark) is True
    ]
    if "properties" in result:
        result["properties"] = parts.without(result["properties"], *unsent)
    if "required" in result:
        result["required"] = [name for name in result["required"] if name not in unsent]
    return result


def is_structured(schema: JsonObject, kind: str) -> bool:
    """Returns whether the schema, or a branch of it, takes a value of this kind: `array` or `object`."""
    marker = "items" if kind == "array" else "properties"
    return any(kind in schemas.types(part) or marker in part for part in schemas.same_level(schema))
