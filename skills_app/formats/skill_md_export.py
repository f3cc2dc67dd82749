"""Writes the Agent Skills format, as folders that pass the reference validator."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from skills_app.spec import jsontext, model_view, names
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill

from . import files, skill_md, tool_definitions, values, yamltext

_LONGEST_DESCRIPTION = 1024
_IN_METADATA = {
    *("title", "not_for", "returns", "examples", "keywords", "negative_keywords", "patterns"),
    *("priority", "tags", "needs", "offer"),
}


def folders(skills: Iterable[Skill], marks: Mapping[str, str], warnings: list[Problem]) -> dict[str, str]:
    """Returns the text of each file by its path.

    `marks` has the mark of each skill that carries one, by name.
    """
    written: dict[str, str] = {}
    taken: set[str] = set()
    for skill in skills:
        found: list[Problem] = []
        name = _folder_name(skill.name, taken)
        frontmatter = _frontmatter(skill, name, marks.get(skill.name), found)
        own = {"SKILL.md": f"---\n{frontmatter}---\n\n{skill.rules}".rstrip() + "\n"}
        if skill.tools:
            own[skill_md.TOOLS_FILE] = jsontext.dumps(_tools(skill), indent=2) + "\n"
            template = _("SKILL.md cannot hold bindings. The tools' definitions are in %(file)s.")
            found.append(problem(template, file=skill_md.TOOLS_FILE))
        if skill.cases:
            found.append(problem(_("This format cannot hold: %(own_fields)s."), own_fields="cases"))
        _add_references(own, skill, found)
        written |= {f"{name}/{path}": text for path, text in own.items()}
        warnings += [each.about(skill.name) for each in found]
    return written


def _tools(skill: Skill) -> list[JsonObject]:
    # With their own words only, since SKILL.md holds the skill's.
    definitions = zip(skill.tools, tool_definitions.definitions([skill], "mcp"), strict=True)
    return [{**each, "description": tool.description or skill.description} for tool, each in definitions]


def _folder_name(skill_name: str, taken: set[str]) -> str:
    stem = skill_md.folder_name(skill_name)
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem[: names.MAX_LENGTH - 6].rstrip('-')}-{number}"
    taken.add(name)
    return name


def _frontmatter(skill: Skill, name: str, mark: str | None, warnings: list[Problem]) -> str:
    # Anthropic's checker refuses angle brackets.
    description = model_view.description(skill).strip() or skill_md.folder_name(skill.name)
    description = description.replace("<", "‹").replace(">", "›")
    if len(description) > _LONGEST_DESCRIPTION:
        description = description[: _LONGEST_DESCRIPTION - 1] + "…"
        template = _("The description was cut to %(limit)s characters. The metadata holds all of it.")
        warnings.append(problem(template, limit=_LONGEST_DESCRIPTION))
    stated = skill.model_dump(include=_IN_METADATA, exclude_defaults=True)
    metadata = {field.replace("_", "-"): jsontext.as_text(value) for field, value in stated.items()}
    if skill.tools:
        metadata["skill-console-tools"] = skill_md.TOOLS_FILE
    if name != skill.name:
        metadata["skill-console-name"] = skill.name
    if description != skill.description:
        metadata |= {
            "skill-console-description": skill.description,
            "skill-console-check": skill_md.checksum(description),
        }
    if mark:
        metadata["skill-console-from"] = mark
    lines = [f"name: {yamltext.dumps([name])[2:].strip()}", f"description: {_quoted(description)}"]
    if metadata:
        lines += ["metadata:", *(f"  {key}: {_quoted(text)}" for key, text in metadata.items())]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    # The reference parser ends the frontmatter at the first three hyphens, wherever they stand.
    return re.sub(r"-(?=--)", r"\\x2d", yamltext.quoted(text))


def _add_references(own: dict[str, str], skill: Skill, warnings: list[Problem]) -> None:
    refused = []
    # Some file systems ignore letter case, and none has a file and a folder of one name.
    taken = {PurePosixPath(path.casefold()) for path in own}
    folders = {parent for path in taken for parent in path.parents}
    for path, text in skill.references.items():
        folded = PurePosixPath(path.casefold())
        clashes = folded in taken or folded in folders or not taken.isdisjoint(folded.parents)
        if clashes or not folded.name or files.climbs(path) or re.search(r'[\x00-\x1f\\:*?"<>|]', path):
            refused.append(path)
            continue
        own[str(PurePosixPath(path))] = text
        taken.add(folded)
        folders.update(folded.parents)
    if refused:
        template = _("These reference files have paths that cannot be written: %(names)s.")
        warnings.append(problem(template, names=values.listed(refused)))
