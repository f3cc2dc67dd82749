"""Writes spreadsheets: a row for each skill, and templates to start from."""

from collections.abc import Sequence

from skills_app.formats import marks
from skills_app.spec import documents, transcripts
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill, TableBinding

from . import columns, grids

TEMPLATE_KINDS = ("skills", "examples", "cases", "rows")

_SKILL = {
    False: {
        "title": "Opening hours",
        "description": "Use when a customer asks when a shop opens or closes.",
        "not_for": "Delivery times.",
        "examples": ["When do you close on Sundays?", "Are you open now?"],
        "keywords": ["open", "closing time"],
        "cases": [
            {"message": "What time do you open?", "must_pass": True},
            {"message": "When will my parcel arrive?", "expect": "not_served"},
        ],
        "tools": [
            {"name": "opening_hours", "binding": {"kind": "table", "reply": "9:00 to 21:00, every day."}}
        ],
    },
    True: {
        "title": "营业时间",
        "description": "顾客询问门店几点开门或关门时使用。",
        "not_for": "配送时间。",
        "examples": ["周日几点关门", "现在还开着吗"],
        "keywords": ["营业", "关门"],
        "cases": [
            {"message": "你们几点开门", "must_pass": True},
            {"message": "我的快递几点到", "expect": "not_served"},
        ],
        "tools": [{"name": "opening_hours", "binding": {"kind": "table", "reply": "每天 9:00 至 21:00。"}}],
    },
}
_ROWS = {
    False: [["City", "Opens", "Closes"], ["Leeds", "9:00", "21:00"], ["York", "10:00", "18:00"]],
    True: [["城市", "开门", "关门"], ["上海", "9:00", "21:00"], ["杭州", "10:00", "18:00"]],
}


def sheet(
    skills: Sequence[Skill],
    format_name: str,
    warnings: list[Problem],
    *,
    chinese: bool = False,
    file_mark: str = "",
) -> bytes:
    """Writes the skills as `csv` or `xlsx`. Only the latter has a second tab, for cases."""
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
    has_conversations = any(case.earlier for skill in skills for case in skill.cases)
    fields = [each for each in columns.CASE_COLUMNS if has_conversations or each != "earlier"]
    rows = [columns.header(["name", *fields, *(["mark"] if file_mark else [])], chinese)]
    for skill in skills:
        # A blank message would not read back, and a second row for one message could contradict the first.
        own_mark, written = marks.of_skill(skill), set()
        for place, case in enumerate(skill.cases):
            words = case.message.strip(), transcripts.write(case.earlier)
            # A conversation too long for its cell has no row, and so stays as it is on import.
            if words[0] and words not in written and len(words[1]) <= grids.LONGEST_CELL:
                written.add(words)
                cells = [columns.cell_of(each, getattr(case, each), chinese) for each in fields]
                mark = [str(marks.Mark(own_mark, file_mark, place))] if file_mark else []
                rows.append([skill.name, *cells, *mark])
    return rows


def _row(skill: Skill, *, has_cases_tab: bool) -> tuple[list[str], list[str]]:
    """Returns the cells, and the fields that would not read back. Those are left empty."""
    fields: JsonObject = skill.model_dump(
        exclude_defaults=True, exclude={"team", "guards", *(["cases"] * has_cases_tab)}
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


def template_filename(kind: str, format_name: str) -> str:
    return f"{kind}-template.{format_name}"


def template(kind: str, format_name: str, *, chinese: bool = False) -> bytes:
    sample = documents.parse({"name": "opening_hours", **_SKILL[chinese]})
    if kind == "skills":
        return sheet([sample], format_name, [], chinese=chinese)
    rows = {
        "examples": [
            columns.header(("name", "examples"), chinese),
            *([sample.name, each] for each in sample.examples),
        ],
        "cases": case_rows([sample], chinese),
        "rows": _ROWS[chinese],
    }[kind]
    return grids.to_file({sample.title: rows}, format_name)
