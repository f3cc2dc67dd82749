"""Spreadsheets, out: a row for each skill."""

from collections.abc import Sequence

from skills_app.formats import marks
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill, TableBinding

from . import columns, grids


def sheet(
    skills: Sequence[Skill],
    format_name: str,
    warnings: list[Problem],
    *,
    chinese: bool = False,
    file_mark: str = "",
) -> bytes:
    """`format_name` is `csv` or `xlsx`. Only the latter has a second tab, for cases."""
    has_teams = len({skill.team for skill in skills}) > 1
    more = [column for column in columns.EXPORT_COLUMNS if file_mark and (has_teams or column != "team")]
    rows = [columns.header([*columns.SKILL_COLUMNS, *more], chinese)]
    for skill in skills:
        row, unheld = _row(skill, has_cases_tab=format_name == "xlsx")
        cells = {"team": skill.team, "mark": str(marks.Mark(marks.of_skill(skill), file_mark))}
        rows.append([*row, *(cells[column] for column in more)])
        if unheld:
            template = _("This format cannot hold: %(own_fields)s.")
            warnings.append(problem(template, own_fields=", ".join(unheld)).about(skill.name))
    titles = ("技能", "测试用例") if chinese else ("Skills", "Cases")
    tabs = rows, case_rows(skills, chinese, file_mark)
    return grids.to_file(dict(zip(titles, tabs, strict=True)), format_name)


def case_rows(skills: Sequence[Skill], chinese: bool, file_mark: str = "") -> list[list[str]]:
    rows = [columns.header(["name", *columns.CASE_COLUMNS, *(["mark"] if file_mark else [])], chinese)]
    for skill in skills:
        # A blank message would not read back, and a second row for one message could contradict the first.
        own_mark, written = marks.of_skill(skill), {""}
        for place, case in enumerate(skill.cases):
            if case.message.strip() not in written:
                written.add(case.message.strip())
                cells = [columns.cell_of(each, getattr(case, each), chinese) for each in columns.CASE_COLUMNS]
                mark = [str(marks.Mark(own_mark, file_mark, place))] if file_mark else []
                rows.append([skill.name, *cells, *mark])
    return rows


def _row(skill: Skill, *, has_cases_tab: bool) -> tuple[list[str], list[str]]:
    """The cells, and the fields that would not read back. Those are left empty."""
    fields: JsonObject = skill.model_dump(
        exclude_defaults=True, exclude={"team", *(["cases"] * has_cases_tab)}
    )
    if (
        len(skill.tools) == 1
        and isinstance(binding := skill.tools[0].binding, TableBinding)
        and not binding.rows
    ):
        fields["answer"] = binding.reply or ""
        if not skill.tools[0].properties:
            del fields["tools"]
    cells, unheld = [], [field for field in fields if field not in columns.SKILL_COLUMNS]
    for column in columns.SKILL_COLUMNS:
        value = fields.get(column, "")
        cell = columns.cell_of(column, value)
        meant = value.strip() if isinstance(value, str) else value
        if cell and (len(cell) > grids.LONGEST_CELL or columns.value_of(column, cell) != meant):
            cell = ""
            unheld.append(column)
        cells.append(cell)
    return cells, unheld
