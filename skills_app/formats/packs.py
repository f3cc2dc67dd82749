"""Skill packs: a manifest, maybe with a three-part `skill.md` and the tools in `schema.json`."""

import re

from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

from . import data_files, entry_lists, skill_fields, skill_folders, tool_lists, values
from .batch import Batch, Entry, Place
from .schema import parts
from .skill_folders import MANIFESTS, SCHEMA_FILE, SKILL_FILE, Folder

# In this order, since "when not to use" also says "use".
_HEADINGS = {
    "not_for": re.compile(
        r"(什么时候|何时|什么情况下?)(不要|不该|不应该?|不能|不)(使用|用|调用).*|不适用.*|whennotto.*|notfor|(donot|dont)use.*"
    ),
    "description": re.compile(
        r"(什么时候|何时|什么情况下?)(使用|用|调用).*|(适用|使用)场景|whentouse.*|usewhen"
    ),
    "rules": re.compile(r"(特殊|特别)?规则|(special)?rules"),
}
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
_NUMBERING = re.compile(r"^[\d一二三四五六]+")


def is_manifest(batch: Batch, path: str) -> bool:
    """Returns whether the file is one skill's manifest.

    Other things are named manifest too, such as a list of all the skills.
    """
    try:
        manifest = _load(batch, path)
    except InputError:
        return True
    return bool(manifest.get("id") or tool_lists.name_of(manifest)) and not manifest.keys() & {
        "skills",
        "format",
    }


def read(batch: Batch, folder: Folder) -> None:
    manifest_path, text_path = folder.find(*MANIFESTS), folder.find(SKILL_FILE)
    schema_path = folder.find(SCHEMA_FILE)
    warnings: list[Problem] = []
    document = _from_manifest(_load(batch, manifest_path) if manifest_path else {}, folder, warnings)
    if text_path:
        skill_fields.extend(document, _from_text(batch.text(text_path), warnings))
    if schema_path:
        with batch.leaving_out(Place(schema_path)):
            document["tools"] += tools_in(batch, schema_path, document["name"], warnings)
    if not (manifest_path or document.get("description")):
        raise InputError(problem(_("The file has neither frontmatter nor a part on when to use the skill.")))
    if not document["name"]:
        raise InputError(problem(_("The entry has no name.")))
    if code := folder.code():
        warnings.append(tool_lists.code_not_imported(code))
        document["tools"] = [tool | tool_lists.HAS_CODE for tool in document["tools"]]
    read_files = [manifest_path, text_path, schema_path]
    document = skill_folders.with_references(batch, folder, document, read_files, warnings)
    batch.add(
        Entry(document, Place(manifest_path or text_path or "", 1, document["name"]), "definition", warnings)
    )


def _load(batch: Batch, path: str) -> JsonObject:
    documents = data_files.documents(batch, path)
    return values.mapping(documents[0].value if documents else None)


def _from_manifest(manifest: JsonObject, folder: Folder, warnings: list[Problem]) -> JsonObject:
    # Beside an id, the name is for people.
    title = values.text(manifest.get("name")) if manifest.get("id") else ""
    name = values.text(manifest.get("id")) or tool_lists.name_of(manifest) or folder.name
    inline_tools = values.sequence(manifest.get("tools"))
    manifest = parts.without(
        manifest, "id", *(["tools"] if all(map(tool_lists.name_of, inline_tools)) else [])
    )
    if any(
        key in manifest for key in (*tool_lists.PARAMETER_KEYS, *tool_lists.HANDLER_KEYS)
    ) and not folder.find(SCHEMA_FILE):
        document = tool_lists.skill_document({**manifest, "name": name}, warnings)
    else:
        stated, rest = skill_fields.split(parts.without(manifest, "name", "skill_name"))
        warnings += skill_fields.not_imported(rest)
        document = {"name": name, **stated, "tools": []}
    if "tools" not in manifest:
        document["tools"] += [tool_lists.tool_of_a_skill(each, warnings) for each in inline_tools]
    return {**document, "title": title[:200]} if title else document


def _from_text(text: str, warnings: list[Problem]) -> JsonObject:
    """Reads a pack's `skill.md` into fields by its headings.

    Whatever stands under another heading is kept in the rules, with that heading.
    """
    parsed, body = data_files.split(text)
    stated, rest = skill_fields.split(parts.without(parsed.value, "name"))
    warnings += skill_fields.not_imported(rest)
    sections: dict[str, list[str]] = {}
    field, level, in_code = "rules", 0, False
    for number, line in enumerate(body.split("\n")):
        in_code ^= line.lstrip().startswith("```")
        if not in_code and (heading := _HEADING.fullmatch(line)):
            words = _NUMBERING.sub("", values.folded(heading[2]))
            if known := next((each for each, rule in _HEADINGS.items() if rule.fullmatch(words)), None):
                field, level = known, len(heading[1])
                continue
            if number == 0 and len(heading[1]) == 1:
                stated.setdefault("title", heading[2].strip()[:200])
                continue
            if len(heading[1]) <= level:
                field = "rules"
        sections.setdefault(field, []).append(line)
    texts = {field: "\n".join(lines).strip() for field, lines in sections.items()}
    skill_fields.extend(stated, {field: text for field, text in texts.items() if text})
    return stated


def tools_in(batch: Batch, path: str, skill_name: str, warnings: list[Problem]) -> list[JsonObject]:
    tools = []
    for document in data_files.documents(batch, path):
        found = list(entry_lists.entries(document.value))
        if not found and document.value:
            # Parameters alone are those of a tool named like its skill.
            found = [((), {"name": skill_name, "parameters": document.value})]
        for position, entry in found:
            with batch.leaving_out(Place(path, document.line(position), tool_lists.name_of(entry))):
                tools.append(tool_lists.tool_of_a_skill(entry, warnings))
    return tools
