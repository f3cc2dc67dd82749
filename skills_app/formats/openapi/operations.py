"""OpenAPI 2.0, 3.0 and 3.1: a skill for each operation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from skills_app.formats import http_tools, naming, values
from skills_app.formats.batch import Batch, Entry, Operation, Place
from skills_app.formats.yamltext import Parsed
from skills_app.spec import names
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

from .description import Description, of_reply
from .requests import Request

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")


@dataclass
class _Found:
    listing: Operation
    place: Place
    tool_name: str
    path_item: JsonObject
    declared: JsonObject


def is_description(value: Any) -> bool:
    return isinstance(value, dict) and any(
        isinstance(value.get(key), str | int | float) for key in ("openapi", "swagger")
    )


def read(batch: Batch, file: str, parsed: Parsed) -> None:
    description = Description(batch, file, root := parsed.value)
    version = values.text(root.get("openapi", root.get("swagger")))
    if not version.startswith(("2", "3")):
        raise InputError(problem(_("OpenAPI %(version)s is not supported."), version=version[:20]))
    found = list(_operations(description, parsed))
    for key in ("webhooks", "x-webhooks"):
        if hooks := values.mapping(root.get(key)):
            batch.warn(Place(file, parsed.line((key,))), _calls_back(hooks))
    if not found:
        raise InputError(problem(_("The description has no operations.")))
    base_url = description.base_url() or description.base_url(found[0].declared, found[0].path_item)
    batch.base_urls += [base_url] if base_url else []
    picked = [
        each
        for each in found
        if batch.list_operation(each.listing, len(found), values.text(each.declared.get("operationId")))
    ]
    batch.make_room_for(len(picked))
    if picked:
        batch.warn(Place(file), *http_tools.connection_advice(batch.options, base_url))
    for each in picked:
        with batch.leaving_out(each.place):
            batch.add(_entry(description, each, base_url))
    if description.has_lenient_replies:
        template = _(
            "Replies are checked only for their fields' types, since services often stray from the rest."
        )
        batch.warn(Place(file), problem(template))


def _operations(description: Description, parsed: Parsed) -> Iterator[_Found]:
    """Yields the operations with their names.

    All are named before any is picked, so that a name is the same whichever others are taken.
    """
    skill_names, tool_names = naming.Register(), naming.Register()
    for path, value in values.mapping(description.root.get("paths")).items():
        path_item = {}
        with description.batch.leaving_out(Place(description.file, parsed.line(("paths", path)), path)):
            path_item = {} if path.startswith("x-") else description.resolved(value)
        for key in (key for key in path_item if key.lower() in _METHODS):
            declared = values.mapping(path_item[key])
            spelled = names.tool_name(values.text(declared.get("operationId"))) or naming.skill_name(
                f"{key} {path.replace('{', 'by ')}"
            )
            tags = [values.text(tag)[: names.MAX_LENGTH] for tag in values.sequence(declared.get("tags"))]
            listing = Operation(
                name=skill_names.take(naming.skill_name(spelled)),
                method=key.upper(),
                path=path,
                summary=values.text(declared.get("summary") or path_item.get("summary")),
                tags=tuple(dict.fromkeys(filter(None, tags))),
            )
            place = Place(description.file, parsed.line(("paths", path, key)), f"{listing.method} {path}")
            yield _Found(listing, place, tool_names.take(spelled), path_item, declared)


def _entry(description: Description, found: _Found, base_url: str) -> Entry:
    listing, declared = found.listing, found.declared
    warnings: list[Problem] = []
    request = Request(description, listing.method, listing.path, warnings)
    tool = request.document(found.tool_name, found.path_item, declared)
    tool["output"] = _output(description, declared, warnings)
    identifier = values.text(declared.get("operationId"))
    if identifier not in ("", found.tool_name):
        warnings.append(naming.tool_renamed(found.tool_name))
    if (own_url := description.base_url(declared, found.path_item)) not in ("", base_url):
        warnings.append(problem(_("This operation has a server of its own: %(url)s"), url=own_url[:200]))
    if values.is_yes(declared.get("deprecated")):
        warnings.append(problem(_("The service marks this operation as deprecated.")))
    if callbacks := values.mapping(declared.get("callbacks")):
        warnings.append(_calls_back(callbacks))
    details = values.text(declared.get("description") or found.path_item.get("description"))
    document = {
        "name": listing.name,
        "title": (listing.summary.partition("\n")[0] or identifier or found.place.label)[:200],
        "description": values.paragraphs("" if listing.summary in details else listing.summary, details)
        or found.place.label,
        "tags": list(listing.tags),
        "tools": [tool],
    }
    return Entry(document, found.place, "definition", warnings)


def _output(description: Description, operation: JsonObject, warnings: list[Problem]) -> JsonObject:
    responses = values.mapping(operation.get("responses"))
    successes = sorted(status for status in responses if status.startswith("2"))
    # Beside a success, `default` describes the errors.
    for status in successes or responses.keys() & {"default"}:
        try:
            response = description.resolved(responses[status])
        except InputError as error:
            warnings += error.problems
            continue
        media = [each for name, each in values.mapping(response.get("content")).items() if _may_be_json(name)]
        if schema := values.mapping(values.mapping(media[0] if media else response).get("schema")):
            return of_reply(description, schema, warnings)
    return {}


def _may_be_json(media_type: str) -> bool:
    return "json" in media_type.lower() or media_type == "*/*"


def _calls_back(declared: JsonObject) -> Problem:
    template = _("Webhooks and callbacks are requests from the service, and no tools: %(names)s.")
    return problem(template, names=values.listed(declared))
