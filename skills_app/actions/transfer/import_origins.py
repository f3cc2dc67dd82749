"""Finds the export that each entry of an import was made from, if this console made it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from uuid import UUID

from skills_app.actions import policy
from skills_app.formats import export_edits, exports, imports, tool_definitions, updates, values
from skills_app.formats.batch import Addition
from skills_app.formats.export_edits import Copy
from skills_app.formats.imports import Reading
from skills_app.models import ExportedFile, ExportedSkill, User
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError, Problem, _, problem

# A provider's list has no room for a mark, so it is compared with this many of the newest.
LISTS_COMPARED = 200


@dataclass(frozen=True)
class Origin:
    skill_id: UUID
    # The skill as it was exported.
    document: spec.Skill
    # Gives that skill with the file's edits, and may add to the warnings.
    edited: Callable[[list[Problem]], spec.Skill]
    holds_guards: bool = False


@dataclass
class Origins:
    # By the name that the file gives.
    of_skills: dict[str, Origin] = field(default_factory=dict)
    notes: dict[str, Problem] = field(default_factory=dict)
    # Those with a mark that this console does not know.
    foreign: set[str] = field(default_factory=set)
    # The file's additions, but for those that a renamed skill took.
    additions: list[tuple[Addition, Origin | None]] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def find(actor: User, found: Reading) -> Origins:
    finder = _Finder(actor, found)
    finder.find_marked()
    finder.find_definitions()
    return finder.origins


class _Finder:
    def __init__(self, actor: User, found: Reading) -> None:
        self.found, self.origins = found, Origins()
        self.visible = ExportedSkill.objects.filter(skill__in=policy.skills(actor)).order_by("pk")
        stated = [*found.marked.values(), *(each.marked for each in found.additions if each.marked)]
        own_marks = [each.mark for each in stated if each.mark]
        self.files = list(ExportedFile.objects.in_bulk({each.file for each in own_marks}).values())
        # The format of the spreadsheet that each skill was in.
        self.sheets = {mark: file.format for file in self.files for mark in file.skill_marks}
        self.exported = self._by_mark({each.skill for each in own_marks} | self.sheets.keys())
        self.in_sheets = {
            row.document.name: row for mark, row in self.exported.items() if mark in self.sheets
        }

    def find_marked(self) -> None:
        entries = {
            each.name: Copy(each, self.found.marked[each.name])
            for each in self.found.skills
            if each.name in self.found.marked
        }
        rows = self._rows_of(entries)
        # Rows of test cases may still have the name from before a rename, or be all that is left of a skill.
        names = {row.document.name: name for name, row in rows.items()}
        alone = []
        for addition in self.found.additions:
            if addition.marked and (name := names.get(addition.skill)):
                entries[name].marked.cases |= addition.marked.cases
                entries[name] = replace(
                    entries[name], skill=updates.with_addition(entries[name].skill, addition)
                )
            else:
                alone.append((addition, self.in_sheets.get(addition.skill) if addition.marked else None))
        wanted = [(self._format_of(name, row), row) for name, row in rows.items()]
        unedited = _unedited([*wanted, *((self.sheets[row.mark], row) for _addition, row in alone if row)])
        for (name, row), (format_name, _row) in zip(rows.items(), wanted, strict=True):
            if origin := _origin(row, format_name, unedited, entries[name]):
                self.origins.of_skills[name] = origin
        for addition, each in alone:
            origin = None
            if each and addition.marked:
                skill = spec.Skill(name=each.document.name, examples=addition.examples, cases=addition.cases)
                origin = _origin(each, self.sheets[each.mark], unedited, Copy(skill, addition.marked))
            self.origins.additions.append((addition, origin))
        if rows and (absent := sorted(self.in_sheets.keys() - names.keys() - entries.keys())):
            template = _("These were exported, but are not in the file. They stay as they are: %(names)s.")
            self.origins.warnings.append(problem(template, names=values.listed(absent)))

    def _rows_of(self, entries: dict[str, Copy]) -> dict[str, ExportedSkill]:
        """Matches entries to exported skills.

        Names count before marks, which sorting a part of a spreadsheet can move to other rows.
        """
        rows, respelled = {}, {}
        for name, entry in entries.items():
            mark = entry.marked.mark
            own = (
                self.exported.get(mark.skill)
                if mark and (not mark.file or mark.skill in self.sheets)
                else None
            )
            if row := own if own and own.document.name == name else self.in_sheets.get(name):
                rows[name] = row
            elif own:
                respelled[name] = own
            elif mark:
                self.origins.foreign.add(name)
        taken = {row.skill_id for row in rows.values()}
        for name, row in respelled.items():
            if row.skill_id not in taken and _is_renamed(row.document, entries[name]):
                rows[name] = row
                taken.add(row.skill_id)
            else:
                template = _("This was exported as %(name)s. That skill stays, and this is another one.")
                self.origins.notes[name] = problem(template, name=row.document.name)
        return rows

    def _format_of(self, name: str, row: ExportedSkill) -> str:
        if name not in self.found.partial:
            return "native"
        mark = self.found.marked[name].mark
        return "skill-md" if mark and not mark.file else self.sheets[row.mark]

    def find_definitions(self) -> None:
        """Takes the exported list that is most like this one."""
        listed = {
            skill.tools[0].name: skill
            for skill in self.found.skills
            if skill.name in self.found.definitions_only
            and [tool.binding.kind for tool in skill.tools] == ["client"]
        }
        files = ExportedFile.objects.filter(format__in=tool_definitions.FORMATS).order_by("-exported_at")
        best, rows = 1, dict[str, ExportedSkill]()
        # By format, strictness and mark. Most skills are the same in one export after another.
        read: dict[tuple[str, bool], dict[str, list[tuple[spec.Skill, int]]]] = defaultdict(dict)
        for file in files[:LISTS_COMPARED].iterator() if listed else ():
            rows |= self._by_mark(set(file.skill_marks) - rows.keys())
            held, known = [mark for mark in file.skill_marks if mark in rows], read[file.format, file.strict]
            known |= _definitions([rows[mark] for mark in held if mark not in known], file, listed)
            # Of two that are as alike, the older wins. Taking too new a one could undo a colleague's edit.
            if (likeness := sum(score for mark in held for _skill, score in known[mark])) < best:
                continue
            best = likeness
            for row, unedited in ((rows[mark], skill) for mark in held for skill, _score in known[mark]):
                edited = listed[unedited.tools[0].name]
                edits = partial(export_edits.of_definition, row.document, unedited, edited)
                self.origins.of_skills[edited.name] = Origin(row.skill_id, row.document, edits)

    def _by_mark(self, wanted: Collection[str]) -> dict[str, ExportedSkill]:
        return {row.mark: row for row in self.visible.filter(mark__in=wanted)}


def _is_renamed(source: spec.Skill, entry: Copy) -> bool:
    """Returns whether the entry is still that skill, and not a new one that was typed over a copy of it."""
    if entry.marked.mark and entry.marked.mark.file:
        words = (source.title, entry.skill.title), (source.description, entry.skill.description)
        return not any(old for old, _new in words) or any(old and old.strip() == new for old, new in words)
    return not {tool.name for tool in source.tools}.isdisjoint(tool.name for tool in entry.skill.tools)


def _origin(
    row: ExportedSkill, format_name: str, unedited: dict[tuple[str, str], Copy], entry: Copy
) -> Origin | None:
    source, before = row.document, unedited.get((format_name, row.mark))
    if before is None and format_name != "native":
        return None

    def edited(warnings: list[Problem]) -> spec.Skill:
        if before is None:
            skill = entry.skill
        elif format_name == "skill-md":
            skill = export_edits.of_folder(source, before, entry, warnings)
        else:
            skill = export_edits.of_sheet(source, before, entry)
        name = entry.skill.name
        if not entry.marked.has_name or (before and name == before.skill.name):
            name = source.name
        if name != source.name:
            template = _("This was exported as %(name)s, so that skill is renamed.")
            warnings.append(problem(template, name=source.name))
        return skill.model_copy(update={"name": name, "team": entry.skill.team or source.team})

    return Origin(row.skill_id, source, edited, holds_guards=format_name == "native")


def _unedited(wanted: list[tuple[str, ExportedSkill]]) -> dict[tuple[str, str], Copy]:
    """Returns how each skill read when it was exported, by format and mark."""
    by_format: dict[str, dict[str, spec.Skill]] = defaultdict(dict)
    for format_name, row in wanted:
        if format_name != "native":
            by_format[format_name][row.mark] = row.document
    found = {}
    for format_name, sources in by_format.items():
        read = _read_back(list(sources.values()), format_name)
        for skill in read.skills:
            if (marked := read.marked.get(skill.name)) and marked.mark:
                found[format_name, marked.mark.skill] = Copy(skill, marked)
    return found


def _definitions(
    rows: list[ExportedSkill], file: ExportedFile, listed: dict[str, spec.Skill]
) -> dict[str, list[tuple[spec.Skill, int]]]:
    """Returns, by mark, how each `listed` tool read when it was exported, and how alike it is now."""
    owners = {tool.name: row for row in rows for tool in row.document.tools if tool.name in listed}
    found: dict[str, list[tuple[spec.Skill, int]]] = {row.mark: [] for row in rows}
    sources = [row.document for row in dict.fromkeys(owners.values())]
    for skill in _read_back(sources, file.format, strict=file.strict).skills if sources else ():
        if (name := skill.tools[0].name) in owners:
            found[owners[name].mark].append((skill, _likeness(skill, listed[name])))
    return found


def _read_back(skills: list[spec.Skill], format_name: str, *, strict: bool = False) -> Reading:
    export = exports.export(skills, format_name, strict=strict, marked=True)
    with suppress(InputError):
        return imports.read(export.content(), export.filename)
    return Reading()


def _likeness(unedited: spec.Skill, edited: spec.Skill) -> int:
    [old], [new] = unedited.tools, edited.tools
    same_parameters = old.parameters == new.parameters and bool(old.properties)
    return (unedited.description == edited.description) + same_parameters + (unedited == edited)
