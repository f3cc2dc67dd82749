"""Postman collections 2.0 and 2.1: a skill for each request. No script is run, and no secret is kept."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from skills_app.spec import jsontext, names, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Path, Problem, _, problem

from . import data_files, http_tools, naming, sample_requests, sample_values, values
from .batch import Batch, Entry, Operation, Place
from .files import Files
from .http_tools import FORM, MULTIPART
from .sample_requests import Field, Request, fields_of
from .sample_values import VARIABLE, Variables
from .yamltext import Parsed

_LANGUAGES = {"json": "application/json", "xml": "application/xml", "html": "text/html"}
_SIGN_IN_SECRET = re.compile(r"value|token|password|.*(secret|token|key|passphrase)|secret.*", re.IGNORECASE)
# A variable of such a name is a part of the address, and no input.
_ADDRESS_PART = re.compile(r"ver|api|context|.*(prefix|basepath|contextpath|apipath|endpoint|url)")


@dataclass(frozen=True)
class _Item:
    """A request, with what it inherits."""

    data: JsonObject
    place: Place
    folders: tuple[str, ...]
    auth: JsonObject
    variables: list[JsonObject]


def is_collection(value: Any) -> bool:
    root = _root(value)
    is_first_version = isinstance(root.get("requests"), list) and "order" in root
    return is_first_version or (isinstance(root.get("item"), list) and isinstance(root.get("info"), dict))


def is_environment(value: Any) -> bool:
    root = _root(value)
    has_keys = any("key" in values.mapping(each) for each in values.sequence(root.get("values")))
    return "_postman_variable_scope" in root or (has_keys and "description" not in root)


def _root(value: Any) -> JsonObject:
    # Postman's API wraps what its app exports.
    root = values.mapping(value)
    return values.mapping(root.get("collection") or root.get("environment")) or root


def read(batch: Batch, file: str, parsed: Parsed) -> None:
    root = _root(parsed.value)
    if "item" not in root:
        raise InputError(problem(_("This is Postman's old format. Export the collection again as v2.1.")))
    start: Path = () if root is parsed.value else ("collection",)
    items = list(_items(batch, parsed, start, _Item(root, Place(file), (), {}, [])))
    if not items:
        raise InputError(problem(_("The description has no operations.")))
    batch.make_room_for(len(items) if batch.options.operations is None else 0)
    environment, register = _environment(batch, file), naming.Register()
    origins: list[str] = []
    for item in items:
        with batch.leaving_out(item.place):
            entry, listing, origin = _entry(batch, item, environment, register)
            if not batch.list_operation(listing, len(items), entry.document["title"]):
                continue
            if not origins:
                batch.warn(Place(file), *http_tools.connection_advice(batch.options, origin))
            elif origin not in ("", origins[0]):
                entry.warnings.append(
                    problem(_("This operation has a server of its own: %(url)s"), url=origin)
                )
            origins.append(origin)
            batch.add(entry)


def _items(batch: Batch, parsed: Parsed, path: Path, item: _Item) -> Iterator[_Item]:
    data = item.data
    auth = values.mapping(values.mapping(data.get("request")).get("auth") or data.get("auth"))
    item = replace(
        item,
        auth=auth if auth.get("type") not in (None, "inherit") else item.auth,
        variables=item.variables + _enabled(data.get("variable")),
    )
    scripts = (values.mapping(each.get("script")).get("exec") for each in _enabled(data.get("event")))
    if any(text.strip() for text in jsontext.strings(list(scripts))):
        template = _("Its scripts were not run or imported. What they set has to come as a parameter.")
        batch.warn(item.place, problem(template))
    if "request" in data:
        yield item
    for index, child in enumerate(map(values.mapping, values.sequence(data.get("item")))):
        where, title = (*path, "item", index), _title(child)
        place = Place(item.place.file, parsed.line(where), title)
        folders = item.folders if "request" in child else (*item.folders, title[: names.MAX_LENGTH])
        if values.is_yes(child.get("disabled")):
            batch.warn(place, _switched_off([title]))
        else:
            yield from _items(batch, parsed, where, replace(item, data=child, place=place, folders=folders))


def _title(item: JsonObject) -> str:
    # Postman names an unnamed request by its address, with any key in it.
    name = values.text(item.get("name"))
    return "" if re.search(r"://|\?\w+=|^[\w.:-]+[.:]\w+/", name) or name.startswith(("/", "{{")) else name


def _environment(batch: Batch, file: str) -> list[JsonObject]:
    """Returns the variables of the import's globals, and then of its first environment."""
    found: dict[str, JsonObject] = {}
    files = Files(batch.files.contents | batch.options.environments_beside())
    for path in sorted(files.contents):
        with suppress(InputError):
            if path != file and path.lower().endswith((".json", "postman_environment")):
                text = files.text(path, batch.options.encoding)
                if '"values"' in text and is_environment(value := data_files.json_document(text).value):
                    found[path] = _root(value)
    batch.used_files.update(found)
    shared = [path for path in found if found[path].get("_postman_variable_scope") == "globals"]
    taken = shared + [path for path in found if path not in shared][:1]
    if taken:
        batch.warn(Place(file), problem(_("Variables were read from %(names)s."), names=values.listed(taken)))
    return [each for path in taken for each in _enabled(found[path].get("values"))]


def _entry(
    batch: Batch, item: _Item, environment: list[JsonObject], register: naming.Register
) -> tuple[Entry, Operation, str]:
    given = item.data["request"]
    source = given if isinstance(given, dict) else {"url": given}
    reader = _RequestReader(source, item.auth, item.variables + environment)
    tool, origin, has_base_path = sample_requests.tool_for(reader.request, batch.options.connection_urls)
    batch.base_urls += [origin] if origin else []
    if reader.disabled:
        tool.warnings.append(_switched_off(reader.disabled))
    if reader.unknown_address:
        template = _(
            "%(name)s has no value here, so the connection's URL stands for it. "
            "To bring the environment, pack both files as a zip."
        )
        tool.warnings.append(problem(template, name=reader.unknown_address))
    label, title = f"{tool.method} {tool.path}", reader.words(_title(item.data))
    name = register.take(names.skill_name(title) or sample_requests.name_for(tool))
    details = reader.words(source.get("description") or item.data.get("description"))
    tags = tuple(dict.fromkeys(filter(None, item.folders)))
    document: JsonObject = {
        "name": name,
        "title": (title or label)[:200],
        "description": details or title or label,
        "tags": list(tags),
        "tools": [tool.document(name, batch.options.connection)],
    }
    # A GraphQL result is the reply's `data`.
    document["tools"][0]["output"] = _output(item.data, "data" if "graphql" in tool.binding else "")
    entry = Entry(document, replace(item.place, label=title or label), "definition", tool.warnings)
    return entry, Operation(name, tool.method, tool.path, title, tags), "" if has_base_path else origin


class _RequestReader:
    def __init__(self, source: JsonObject, auth: JsonObject, variables: list[JsonObject]) -> None:
        self.variables = Variables(
            {_key(each): values.text(each.get("value")) for each in variables},
            {_key(each) for each in variables if each.get("type") == "secret"},
        )
        self.request = Request(method=values.keyword(source.get("method")).upper() or "GET")
        self.request.variables = self.variables
        self.disabled: list[str] = []
        self.unknown_address = ""
        self.signed_with = ""
        self.secrets: set[str] = set()
        self._read_auth(auth)
        self._read_url(source.get("url"))
        if isinstance(headers := source.get("header"), str):
            pairs = re.findall(r"(?m)^([\w-]+): *(.*)", headers)
            headers = [{"key": key, "value": value} for key, value in pairs]
        for each in self._fields(headers, "header"):
            self.request.add_header(each.name, each.value)
        self.request.content_type = self.variables.filled(self.request.content_type)
        if not values.is_yes((body := values.mapping(source.get("body"))).get("disabled")):
            self._read_body(body)
        self.secrets |= {
            each for name, each in self.variables.known.items() if self.variables.is_secret(name)
        }
        self.request.descriptions = {
            name: self.words(each) for name, each in self.request.descriptions.items()
        }

    def words(self, description: Any) -> str:
        """Returns a description without the request's secrets, which documentation likes to quote."""
        text = _text(description)
        for secret in sorted(self.secrets, key=len, reverse=True):
            # Shorter ones are stand-ins such as "token", and words of the text too.
            text = text.replace(secret, "…") if len(secret) > 5 and not VARIABLE.search(secret) else text
        return text

    def _read_auth(self, auth: JsonObject) -> None:
        if (kind := values.text(auth.get("type"))) in ("", "noauth"):
            return
        # 2.0 has an object where 2.1 has a list.
        given = auth.get(kind)
        settings = values.mapping(given) or {_key(each): each.get("value") for each in _enabled(given)}
        if kind == "apikey":
            self.signed_with = self.variables.filled(values.text(settings.pop("key", "")))
        self.request.credentials.append(f"{self.signed_with or 'Authorization'} ({kind[:20]})")
        for value in (values.text(each) for key, each in settings.items() if _SIGN_IN_SECRET.fullmatch(key)):
            self.secrets.add(value)
            self.variables.secret.update(map(sample_values.name_of, VARIABLE.finditer(value)))

    def _read_url(self, url: Any) -> None:
        parts = values.mapping(url)
        raw = values.text(parts.get("raw") if parts else url)
        if parts and not raw:
            host, path = _joined(parts.get("host"), "."), _joined(parts.get("path"), "/").lstrip("/")
            port = f":{parts['port']}" if parts.get("port") else ""
            raw = f"{parts['protocol']}://" if parts.get("protocol") else ""
            raw += f"{host}{port}/{path}"
        address, _mark, query = raw.partition("?")
        listed = parts.get("query") or [{"key": each.name, "value": each.value} for each in fields_of(query)]
        self.request.query = [
            each._replace(name=unquote(each.name)) for each in self._fields(listed, "query")
        ]
        self.request.descriptions |= {
            _key(each): _text(each.get("description")) for each in _enabled(parts.get("variable"))
        }
        host, path = re.split(r"(?<![:/])(?=/)|$", address, maxsplit=1)
        address = self.variables.filled(host) + VARIABLE.sub(self._path_part, path)
        if unknown := VARIABLE.match(address):
            self.unknown_address = unknown[0]
            # Its value may end with the slash.
            address = re.sub(r"^(\{\{[^{}]*\}\})(?=\w)", r"\1/", address)
        self.request.url = re.sub(r"^\{\{[^{}]*\}\}://", "https://", re.sub(r"(?<!:)//", "/", address))

    def _path_part(self, variable: re.Match[str]) -> str:
        name, value = sample_values.name_of(variable), self.variables.filled(variable[0])
        is_fixed = sample_values.is_setting(name) or _ADDRESS_PART.fullmatch(values.folded(name))
        return value if is_fixed or value.startswith("/") else variable[0]

    def _read_body(self, body: JsonObject) -> None:
        request, mode = self.request, values.keyword(body.get("mode"))
        given = body.get(mode)
        # Postman keeps the body of a request that became a GET, and does not send it.
        if request.method in ("GET", "HEAD"):
            request.ignored += ["body"] if given else []
        elif mode in ("urlencoded", "formdata"):
            request.form = self._fields(given, "body")
            request.content_type = FORM if mode == "urlencoded" else MULTIPART
        elif mode == "file":
            request.sends_file = True
        elif mode == "graphql":
            request.body, request.content_type = jsontext.dumps(given), "application/json"
        elif mode == "raw":
            request.body = values.text(given)
            language = values.mapping(values.mapping(body.get("options")).get("raw")).get("language")
            plain = "" if re.match(r"[{\[<]|//", request.body) else "text/plain"
            request.content_type = request.content_type or _LANGUAGES.get(values.text(language), plain)

    def _fields(self, listed: Any, location: str) -> list[Field]:
        fields = []
        for each in map(values.mapping, values.sequence(listed)):
            name, value = _key(each), values.text(each.get("value"))
            if self.variables.is_credential(name, location, value):
                self.secrets.update(value.split()[-1:])
            if not name or (self.signed_with.lower() == name.lower() and location != "body"):
                continue
            if not _is_enabled(each):
                self.disabled.append(name)
                continue
            self.request.descriptions[name] = _text(each.get("description"))
            media_type = values.text(each.get("contentType"))
            if each.get("type") == "file":
                sources = values.sequence(each.get("src")) or [each.get("src")]
                fields += [Field(name, values.text(source), True, media_type) for source in sources]
            else:
                fields.append(Field(name, value, False, media_type))
        return fields


def _output(item: JsonObject, key: str) -> JsonObject:
    """Returns the fields of the saved replies that succeeded. Any of them may be null in another."""
    samples = []
    for response in map(values.mapping, values.sequence(item.get("response"))):
        with suppress(InputError):
            if values.text(response.get("code") or 200).startswith("2"):
                sample = jsontext.loads(values.text(response.get("body")), unique_keys=False)
                samples.append(values.mapping(sample).get(key) if key else sample)
    schema = schemas.fields_seen([each for each in samples if isinstance(each, dict | list)])
    for path, part in schemas.walk(schema):
        if path and isinstance(part.get("type"), str):
            part["type"] = [part["type"], "null"]
    return schema


def _is_enabled(entry: JsonObject) -> bool:
    return not values.is_yes(entry.get("disabled")) and entry.get("enabled") is not False


def _enabled(listed: Any) -> list[JsonObject]:
    return list(filter(_is_enabled, map(values.mapping, values.sequence(listed))))


def _key(entry: JsonObject) -> str:
    return values.text(entry.get("key") or entry.get("id"))


def _text(description: Any) -> str:
    return values.text(description.get("content") if isinstance(description, dict) else description)


def _joined(parts: Any, separator: str) -> str:
    return separator.join(map(values.text, parts if isinstance(parts, list) else [parts]))


def _switched_off(fields: list[str]) -> Problem:
    return problem(_("Switched off in Postman, and left out: %(names)s."), names=values.listed(fields))
