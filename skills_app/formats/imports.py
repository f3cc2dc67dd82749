"""Reads skills out of a file, a zip or a folder, and names, binds and checks what the readers gathered."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from skills_app.spec import completeness, documents
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem
from skills_app.spec.skill import Skill, Tool

from . import detection, files, naming, prefixes, tool_lists, updates, values, workflow_files
from .batch import Addition, Batch, Entry, Operation, Options, Place
from .marks import Marked
from .skill_folders import MANIFESTS, SCHEMA_FILE, SKILL_FILE

__all__ = ["Options", "Reading", "read", "read_path"]


@dataclass
class Reading:
    """What an import read. Each problem's subject is its file and line, where known, and its entry."""

    skills: list[Skill] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    # Why each entry that was left out could not be read.
    errors: list[Problem] = field(default_factory=list)
    # Skills read from tool definitions, whose words are only a start for people to improve.
    definitions_only: set[str] = field(default_factory=set)
    # Skills read from what people write, which states only some fields: SKILL.md and spreadsheets.
    partial: set[str] = field(default_factory=set)
    # Examples, cases and rows for skills that are not in this import.
    additions: list[Addition] = field(default_factory=list)
    # Every OpenAPI operation, picked or not.
    operations: list[Operation] = field(default_factory=list)
    base_urls: list[str] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)
    # The columns that a skill's row leaves empty.
    empty_cells: dict[str, list[str]] = field(default_factory=dict)
    # For the skills of an export, by name.
    marked: dict[str, Marked] = field(default_factory=dict)


def assembled(batch: Batch) -> Reading:
    checker = _Checker(batch)
    for entry in batch.entries:
        with batch.leaving_out(entry.place):
            checker.add(entry)
    for workflow, place in batch.workflows:
        with batch.leaving_out(place):
            entry, called = workflow_files.entry(workflow, place, checker.tool_named)
            batch.warn(place, *workflow_files.misfits(checker.add(entry), called))
    _apply_additions(batch, checker.reading)
    if batch.options.prefix:
        _apply_prefix(batch.options, checker)
    return checker.reading


def _apply_prefix(options: Options, checker: "_Checker") -> None:
    """Gives the prefix to the skills that are not definitions, which got theirs when they were named."""
    reading = checker.reading
    tools = {name: tool.name for name, tool in checker.tools.items()}
    skills = prefixes.prefixed(reading.skills, reading.definitions_only, tools, options)
    names = {old.name: new.name for old, new in zip(reading.skills, skills, strict=True)}
    reading.skills, reading.partial = skills, {names[name] for name in reading.partial}
    reading.places = {names[name]: place for name, place in reading.places.items()}
    reading.empty_cells = {names[name]: cells for name, cells in reading.empty_cells.items()}
    # Under other names, an export makes copies, and leaves the skills that it was made from alone.
    reading.marked = {}
    for addition in reading.additions:
        if options.has_skill(name := naming.skill_name(options.name_start + addition.skill)):
            addition.skill, addition.marked = name, None


def _apply_additions(batch: Batch, reading: Reading) -> None:
    positions = {skill.title: index for index, skill in enumerate(reading.skills)}
    positions |= {skill.name: index for index, skill in enumerate(reading.skills)}
    for addition in batch.additions:
        index = positions.get(addition.skill, positions.get(naming.skill_name(addition.skill)))
        if index is None:
            reading.additions.append(addition)
            continue
        with batch.leaving_out(addition.place):
            reading.skills[index] = updates.with_addition(reading.skills[index], addition)
            if addition.marked and (marked := reading.marked.get(reading.skills[index].name)):
                marked.cases |= addition.marked.cases


class _Checker:
    """Names each entry and checks it as a skill."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.reading = Reading(
            warnings=batch.warnings,
            errors=batch.errors,
            operations=batch.operations,
            base_urls=list(dict.fromkeys(batch.base_urls)),
        )
        self.skill_names, self.tool_names = naming.Register(), naming.Register()
        # By the names that their files gave them.
        self.tools: dict[str, Tool] = {}

    def tool_named(self, name: str) -> Tool | None:
        # The draft of an imported tool knows how it runs, and what the system fills.
        own = self.tools.get(name)
        options = self.batch.options
        tried = [own.name] if own else [naming.tool_name(each) for each in (options.name_start + name, name)]
        existing = next(filter(None, map(options.existing_tool, tried)), None)
        if own and existing:
            return updates.with_definition(existing, own, [])
        return own or existing

    def add(self, entry: Entry) -> Skill:
        if entry.extent == "whole":
            skill = self._whole(entry.document)
            self.tools |= {tool.name: tool for tool in skill.tools}
        else:
            skill = documents.parse(self._named(entry))
            spelled = [tool["name"] for tool in entry.document.get("tools", [])]
            for name, tool in zip(spelled, skill.tools, strict=True):
                self.tools.setdefault(name, tool)
            (self.reading.partial if entry.extent == "partial" else self.reading.definitions_only).add(
                skill.name
            )
        if entry.extent == "definition":
            # That a connection is missing was said once, for the whole file.
            entry.warnings += [
                each for each in completeness.blockers(skill) if "connection" not in each.path[-1:]
            ]
        self.batch.warn(entry.place, *entry.warnings)
        self.reading.skills.append(skill)
        self.reading.places[skill.name] = entry.place
        self.reading.empty_cells[skill.name] = [each for each in entry.columns if each not in entry.document]
        if entry.marked:
            self.reading.marked[skill.name] = entry.marked
        return skill

    def _whole(self, document: JsonObject) -> Skill:
        skill = documents.parse(document)
        tool_names = {tool.name for tool in skill.tools}
        if repeated := ({skill.name} & self.skill_names.taken) | (tool_names & self.tool_names.taken):
            raise InputError(problem(_("An earlier entry is also named %(name)s."), name=min(repeated)))
        self.skill_names.take(skill.name)
        self.tool_names.taken |= tool_names
        return skill

    def _named(self, entry: Entry) -> JsonObject:
        spelled, tools = entry.document["name"], []
        prefix = self.batch.options.name_start if entry.extent == "definition" else ""
        document = {**entry.document, "name": self.skill_names.take(naming.skill_name(prefix + spelled))}
        for tool in entry.document.get("tools", []):
            named = {**tool, "name": self.tool_names.take(naming.tool_name(prefix + tool["name"]))}
            tools.append(tool_lists.bound(named, tool["name"], self.batch.options, entry.warnings))
            if tools[-1]["name"] != prefix + tool["name"]:
                entry.warnings.append(naming.tool_renamed(tools[-1]["name"]))
        if document["name"] != prefix + spelled:
            document.setdefault("title", spelled[:200])
            # A name that was made from the title replaces none.
            is_made = entry.document.get("title") == spelled and document["name"] == naming.skill_name(
                spelled
            )
            if not is_made and not any(tool["name"] == spelled for tool in entry.document.get("tools", [])):
                template = _(
                    "The name is taken or is one that providers refuse, so the skill is named %(name)s."
                )
                entry.warnings.append(problem(template, name=document["name"]))
        return {**document, "tools": tools} if tools else document


def read(content: bytes, filename: str = "", options: Options | None = None) -> Reading:
    return _read(files.of_upload(content, filename), options)


def read_path(path: Path, options: Options | None = None) -> Reading:
    if path.is_dir():
        return _read(files.of_folder(path), options)
    folder = files.printable(Path(path.absolute().parent.name))
    pack_files = (*MANIFESTS, SKILL_FILE, SCHEMA_FILE)
    if path.name.lower() not in pack_files:
        options = _knowing_the_files_beside(path, options or Options())
        return read(files.capped_content(path), files.printable(Path(path.name)), options)
    # These take a missing name from their folder, and the files of a pack are nothing without each other.
    beside = [
        each for each in sorted(path.parent.iterdir()) if each.name.lower() in pack_files and each.is_file()
    ]
    if len(beside) > 1 and path in beside and any(each.name.lower() in MANIFESTS for each in beside):
        return _read(
            files.Files({f"{folder}/{each.name}": files.capped_content(each) for each in beside}), options
        )
    return read(files.capped_content(path), f"{folder}/{path.name}", options)


def _knowing_the_files_beside(path: Path, options: Options) -> Options:
    """Lets a workflow file read the `skills.json` beside it, and a Postman collection its environment."""

    @cache
    def listed() -> dict[str, Tool]:
        with suppress(OSError, InputError):
            skills = read(files.capped_content(path.with_name("skills.json"))).skills
            return {tool.name: tool for skill in skills for tool in skill.tools}
        return {}

    def environments() -> dict[str, bytes]:
        found = (each for each in path.parent.glob("*postman_environment*") if each.is_file())
        return {files.printable(Path(each.name)): files.capped_content(each) for each in found}

    return replace(
        options,
        existing_tool=lambda name: options.existing_tool(name) or listed().get(name),
        environments_beside=environments,
    )


def _read(found: files.Files, options: Options | None) -> Reading:
    batch = Batch(found, options or Options(), warnings=list(found.skipped))
    detection.read_all(batch)
    if unmatched := [pick for pick in batch.options.operations or () if pick not in batch.matched_picks]:
        raise InputError(
            problem(_("No operation has the name or tag %(names)s."), names=values.listed(unmatched))
        )
    reading = assembled(batch)
    if not (reading.skills or reading.errors or reading.additions or reading.operations):
        raise InputError(problem(_("The file holds no list of tools or skills.")), *reading.warnings)
    return reading
