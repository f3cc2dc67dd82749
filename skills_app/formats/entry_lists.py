"""Lists of skills, tools and workflows, out of whatever wraps them: a request, a reply, or nothing."""

from collections.abc import Iterator
from typing import Any

from skills_app.spec.documents import EXPORT_MARK
from skills_app.spec.problems import Path, Problem

from . import marks, skill_fields, tool_lists, values, workflow_files
from .batch import Batch, Entry, Place
from .yamltext import Parsed

_TOOL_KEYS = ("tools", "functions", "function", "functionDeclarations", "function_declarations")
_LIST_KEYS = ("skills", "workflows", *_TOOL_KEYS, "result", "toolConfig", "data")
_BESIDE_TOOLS = ("instructions", "prompts", "resources")
_SCHEMA_KEYS = {"function", *tool_lists.PARAMETER_KEYS}


def read(batch: Batch, file: str, documents: list[Parsed]) -> bool:
    """Reads the file's entries, and returns whether it holds any."""
    found = [(each, path, entry) for each in documents for path, entry in _entries_or_itself(each.value, ())]
    if not any(_is_entry(entry) for _document, _path, entry in found):
        return False
    batch.make_room_for(len(found))
    for wrapper in (values.mapping(each.value) for each, path, _entry in found[:1] if path):
        batch.warn(Place(file), *skill_fields.not_imported({key: wrapper.get(key) for key in _BESIDE_TOOLS}))
    has_tools = any(tool_lists.is_definition(entry) for _document, _path, entry in found)
    for number, (document, path, entry) in enumerate(found, start=1):
        line, name = document.line(path), tool_lists.name_of(entry)
        place = Place(file, line, name if file and line and name else f"#{number} {name}".strip())
        # A bare name and description is a tool without parameters among tools, and a skill anywhere else.
        among_tools = has_tools or any(step in _TOOL_KEYS for step in path)
        with batch.leaving_out(place):
            warnings: list[Problem] = []
            if workflow_files.is_workflow(entry):
                batch.workflows.append((entry, place))
            elif tool_lists.is_definition(entry, among_tools=among_tools):
                batch.add(Entry(tool_lists.skill_document(entry, warnings), place, "definition", warnings))
            else:
                mark = marks.parse(values.mapping(entry).get(EXPORT_MARK))
                batch.add(Entry(entry, place, "whole", marked=marks.Marked(mark) if mark else None))
    return True


def _is_entry(value: Any) -> bool:
    return bool(tool_lists.name_of(value)) or workflow_files.is_workflow(value)


def entries(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from _entries_or_itself(item, (*path, index))
    elif _is_entry(data) and not _is_named_list(data):
        yield path, data
    elif isinstance(data, dict):
        # Failing a known key, the lists may stand under the names of their servers.
        keys = [key for key in _LIST_KEYS if key in data] or [key for key in data if _holds_tools(data[key])]
        for key in keys:
            yield from list(entries(data[key], (*path, key))) or _by_name(data[key], (*path, key))


def _entries_or_itself(data: Any, path: Path) -> list[tuple[Path, Any]]:
    """Returns the entries in the data, or else the data itself, to be reported as a bad entry."""
    return list(entries(data, path)) or [(path, data)]


def _by_name(data: Any, path: Path) -> list[tuple[Path, Any]]:
    if path[-1] not in ("skills", "tools", "functions"):
        return []
    named = values.mapping(data).items()
    return [
        ((*path, name), {"name": name, **each}) for name, each in named if isinstance(each, dict) and each
    ]


def _is_named_list(data: Any) -> bool:
    """Returns whether this is a server or an assistant.

    It has a name as a skill does, but its tools are in a provider's spelling.
    """
    native_keys = {"parameters", "name", "description"}
    return "format" not in data and (
        isinstance(data.get("skills"), list)
        or any(
            tool_lists.is_definition({key: None for key in values.mapping(tool) if key not in native_keys})
            for tool in values.sequence(data.get("tools"))
        )
    )


def _holds_tools(value: Any) -> bool:
    if isinstance(value, dict) and "tools" in value:
        return True
    items = value if isinstance(value, list) else [value]
    return any(tool_lists.name_of(item) and values.mapping(item).keys() & _SCHEMA_KEYS for item in items)
