"""Reads the Agent Skills format: a SKILL.md whose body becomes the rules, and the files beside it."""

import posixpath
import re
import zlib
from urllib.parse import unquote

from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

from . import data_files, marks, packs, skill_fields, skill_folders, tool_lists, values
from .batch import Batch, Entry, Place
from .skill_folders import Folder

TOOLS_FILE = "assets/tools.json"
_LINK = re.compile(r"\]\(([^()\s#:\[\]]{1,200}\.\w{1,8})(?:#[^()\s]{0,200})?\)")


def read(batch: Batch, path: str, folder: Folder) -> None:
    parsed, body = data_files.split(batch.text(path))
    warnings = list(parsed.warnings)
    document = _fields(parsed.value, warnings)
    if not document.get("description"):
        raise InputError(
            problem(_("The frontmatter has no description, so no agent could tell when to use this."))
        )
    document["name"] = document["name"] or folder.name
    if not document["name"]:
        raise InputError(problem(_("The entry has no name.")))
    if body:
        skill_fields.extend(document, {"rules": body})
    mark = marks.parse(document.pop("mark"))
    tools_path = folder.files.get(document.pop("tools_file"))
    if tools_path:
        document["tools"] = packs.tools_in(batch, tools_path, document["name"], warnings)
    document = skill_folders.with_references(batch, folder, document, [path, tools_path], warnings)
    if code := folder.code():
        warnings.append(tool_lists.code_not_imported(code))
    links = (posixpath.normpath(unquote(target)) for target in _LINK.findall(body))
    if missing := [target for target in links if target not in folder.files]:
        template = _("The text links to files that are not in the skill's folder: %(names)s.")
        warnings.append(problem(template, names=values.listed(missing)))
    place = Place(path, parsed.line(("name",)), document["name"])
    marked = marks.Marked(mark, set(skill_fields.FIELDS)) if mark else None
    batch.add(Entry(document, place, "partial", warnings, marked))


def _fields(source: JsonObject, warnings: list[Problem]) -> JsonObject:
    source = {key.lower(): value for key, value in source.items()}
    metadata = dict(source.pop("metadata")) if isinstance(source.get("metadata"), dict) else {}
    name = values.text(source.pop("name", ""))
    # An export keeps here what it had to respell, unless the file was edited since.
    own_name, own_description, exported, tools_file, mark = (
        values.text(metadata.pop(f"skill-console-{key}", ""))
        for key in ("name", "description", "check", "tools", "from")
    )
    # A folder has a number after its name if another's was the same.
    if own_name and folder_name(own_name) in (name, re.sub(r"-\d+$", "", name)):
        name = own_name
    if own_description and exported == checksum(values.text(source.get("description"))):
        source["description"] = own_description
    document, rest = skill_fields.split(source)
    more, rest_of_metadata = skill_fields.split(metadata)
    skill_fields.extend(document, more)
    warnings += skill_fields.not_imported(
        rest | {f"metadata.{key}": each for key, each in rest_of_metadata.items()}
    )
    return {"name": name, "tools_file": tools_file, "mark": mark, **document}


def folder_name(skill_name: str) -> str:
    return re.sub(r"[-_]+", "-", skill_name).strip("-")


def checksum(description: str) -> str:
    return f"{zlib.crc32(description.encode()):08x}"
