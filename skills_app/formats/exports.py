"""Skills as files, in each format that they can be taken away in."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

from skills_app.spec import jsontext, scope
from skills_app.spec.documents import EXPORT_MARK
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill

from . import marks, skill_md_export, tool_definitions, yamltext
from .sheets import write

JSON_FORMATS = ("native", *tool_definitions.FORMATS)
SHEET_FORMATS = ("csv", "xlsx")
FOLDER_FORMATS = ("yaml", "skill-md")
FORMATS = (*JSON_FORMATS, *FOLDER_FORMATS, *SHEET_FORMATS)


@dataclass
class Export:
    # By relative path.
    files: dict[str, bytes]
    # What the format could not hold.
    warnings: list[Problem]
    format_name: str
    skill_names: list[str]

    @property
    def filename(self) -> str:
        is_zip = self.format_name in FOLDER_FORMATS
        return f"skills-{self.format_name}.zip" if is_zip else next(iter(self.files))

    def content(self) -> bytes:
        """Returns the bytes of the one file that is downloaded."""
        return self.zipped() if self.format_name in FOLDER_FORMATS else self.files[self.filename]

    def zipped(self) -> bytes:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for path, data in self.files.items():
                # Undated, so that the same skills give the same bytes.
                member = zipfile.ZipInfo(path)
                member.external_attr = 0o644 << 16
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)
        return content.getvalue()


def export(
    skills: Sequence[Skill],
    format_name: str,
    *,
    strict: bool = False,
    chinese: bool = False,
    marked: bool = False,
) -> Export:
    """Writes the skills in one format.

    `strict` is for the providers' formats, and `chinese` for the headings of spreadsheets.

    With `marked`, each skill says what it was made from, where the format has room for that.
    """
    own_marks = {skill.name: str(marks.Mark(marks.of_skill(skill))) for skill in skills if marked}
    warnings: list[Problem] = []
    if format_name not in ("native", "yaml"):
        warnings += _guards_left_out(skills)
    if format_name in ("skill-md", *tool_definitions.FORMATS):
        skills = _as_agents_see_them(skills, warnings)
    if format_name in tool_definitions.FORMATS:
        template = _("Left out, since it has instructions only, and no tool to define.")
        warnings += [problem(template).about(skill.name) for skill in skills if not skill.tools]
        skills = [skill for skill in skills if skill.tools]
        for skill in skills:
            if unheld := skill.model_dump(include={"needs", "offer"}, exclude_defaults=True):
                template = _("This format cannot hold: %(own_fields)s.")
                warnings.append(problem(template, own_fields=", ".join(unheld)).about(skill.name))
    if format_name in SHEET_FORMATS:
        file_mark = marks.of_file(skills, format_name) if marked else ""
        content = write.sheet(skills, format_name, warnings, chinese=chinese, file_mark=file_mark)
        files = {f"skills.{format_name}": content}
    else:
        texts = _texts(skills, format_name, strict, own_marks, warnings)
        files = {path: text.encode() for path, text in texts.items()}
    return Export(files, warnings, format_name, [skill.name for skill in skills])


def _texts(
    skills: Sequence[Skill],
    format_name: str,
    strict: bool,
    own_marks: dict[str, str],
    warnings: list[Problem],
) -> dict[str, str]:
    def marked(document: jsontext.JsonObject) -> jsontext.JsonObject:
        return document | ({EXPORT_MARK: own_marks[document["name"]]} if own_marks else {})

    if format_name == "yaml":
        # Without defaults, so that adding a field to the document changes no file.
        stated = ({"format": skill.format, **skill.model_dump(exclude_defaults=True)} for skill in skills)
        return {f"{each['name']}.yaml": yamltext.dumps(marked(each)) for each in stated}
    if format_name == "skill-md":
        return skill_md_export.folders(skills, own_marks, warnings)
    if format_name == "native":
        listed = [marked(skill.model_dump(exclude=None if skill.team else {"team"})) for skill in skills]
    else:
        listed, found = tool_definitions.definitions_and_warnings(skills, format_name, strict=strict)
        warnings += found
    return {f"skills-{format_name}.json": jsontext.dumps(listed, indent=2) + "\n"}


def _guards_left_out(skills: Sequence[Skill]) -> list[Problem]:
    template = _(
        "This format cannot hold guards, facts to remember or questions for the user. "
        "They apply only to calls made through this console."
    )
    return [
        problem(template).about(skill.name)
        for skill in skills
        if skill.guards or any(tool.remember or tool.confirm for tool in skill.tools)
    ]


def _as_agents_see_them(skills: Sequence[Skill], warnings: list[Problem]) -> list[Skill]:
    hidden = (tool.name for skill in skills for tool in skill.tools if tool.only_in_workflows)
    warnings += [problem(_("Left out, since only workflows may call it.")).about(name) for name in hidden]
    return [view for skill in skills if (view := scope.WIDEST.view(skill))]
