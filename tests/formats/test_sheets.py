import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.formats import exports
from skills_app.formats.sheets import grids, write
from skills_app.spec import completeness
from skills_app.spec.problems import InputError
from tests.formats.helpers import lines, read
from tests.support.builders import http_tool, skill

CLEAN = 'name,description,keywords,examples\nreturns,Use for returns.,"a,b","Hi, can I?\nMay I?"\n'


def workbook(**tabs):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in tabs.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffOur skills, 2026;;\r\n\r\nNAME;When to use it;Keywords (optional);Example\r\n"
        "returns ; Use for returns.;a、b;Hi, can I? | May I?\r\n;;;\r\n",
        "sep=\t\n\t名称\t描述\t关键词\t示例问法1\t示例问法2\n"
        "\treturns\tUse for returns.\ta，b\tHi, can I?\tMay I?".encode("utf-16"),
        'name,description,keywords,examples\nreturns,Use for returns.,a,"Hi, can I?"\n,,b,May I?',
        workbook(Skills=[["Ours"], [], *csv.reader(io.StringIO(CLEAN))], Empty=[]),
    ],
    ids=["semicolons", "unicode-text", "merged-cells", "workbook"],
)
def test_a_sheet_reads_the_same_however_it_was_saved(content):
    [clean] = read(CLEAN, "skills.csv").skills
    assert (clean.keywords, clean.examples) == (["a", "b"], ["Hi, can I?", "May I?"])
    found = read(content)
    assert (found.skills, found.warnings, found.errors) == ([clean], [], [])


def test_another_encoding_is_refused_until_it_is_named():
    content = "标题,描述\n退货政策,能否退货".encode("gb18030")
    with pytest.raises(InputError, match="UTF-8"):
        read(content, "a.csv")
    [found] = read(content, "a.csv", encoding="gb18030").skills
    assert (found.name, found.title) == ("tui_huo_zheng_ce", "退货政策")


def test_each_bad_row_and_unknown_column_is_named_with_its_line():
    text = 'name,description,priority,owner\na,"One\ntwo",1,Ann\n'
    text += "b,B,high\n,Nameless\na,Other\nc,C,1,Bo,extra\nTotal"
    found = read(text, "s.csv")
    assert [each.name for each in found.skills] == ["a"]
    assert [each.subject for each in found.errors] == ["s.csv:4 b", "s.csv:5 #5", "s.csv:6 a", "s.csv:7 c"]
    assert "s.csv:1: These columns are unknown, and were not read: owner." in lines(found.warnings)
    assert "s.csv:8 Total" in lines(found.warnings)
    with pytest.raises(InputError, match="No row names the columns"):
        read("a,b\n1,2", "s.csv")


def test_numbers_and_dates_in_a_workbook_read_as_people_see_them():
    rows = [
        ["sku", "from", "price"],
        [12306, datetime.date(2026, 1, 2), 0.1 + 0.2],
        ["007", "=A1", "#N/A"],
    ]
    found = read(workbook(Prices=rows), "t.xlsx", rows_for="prices")
    assert [list(row.values()) for row in found.additions[0].rows] == [
        ["12306", "2026-01-02", "0.3"],
        ["007", "", ""],
    ]
    assert [each.values["cell"] for each in found.warnings] == ["B3", "C3"]


def test_tabs_of_examples_and_cases_add_to_skills():
    found = read(
        workbook(
            Cases=[
                ["技能", "消息", "期望", "必须通过"],
                ["Gifts", "Free?", "Not served", "是"],
                ["a", "?", "maybe"],
            ],
            Skills=[["Name", "Title", "Description"], ["a", "Gifts", "Wrapping."]],
            Examples=[["Skill", "Example"], ["a", "One"], [None, "Two"], ["elsewhere", "Three"]],
        ),
        "all.xlsx",
    )
    [document] = found.skills
    assert document.examples == ["One", "Two"]
    assert [(case.message, case.expect, case.must_pass) for case in document.cases] == [
        ("Free?", "not_served", True)
    ]
    assert [(each.skill, each.examples) for each in found.additions] == [("elsewhere", ["Three"])]
    assert [each.subject for each in found.errors] == ["all.xlsx[Cases]:3 a"]


pieces = st.sampled_from(["=", "+", "-", "@", "'", '"', "007", "1/2", ",", ";", "退", "#N/A", "\x07"])
texts = st.lists(pieces, min_size=1, max_size=3).map("".join)


@settings(max_examples=30)
@given(texts, texts, st.booleans())
def test_peoples_text_stays_text_and_reads_back(one, other, chinese):
    tool = {"name": "gift_wrap", "binding": {"kind": "table", "reply": other}}
    document = skill(team="", title=one, rules=f"{one}\n{other}", examples=[other], priority=-2, tools=[tool])
    as_csv, as_xlsx = (
        exports.export([document], kind, chinese=chinese).files[f"skills.{kind}"] for kind in ("csv", "xlsx")
    )
    assert not any(
        cell[:1] in tuple("=+-@") for row in csv.reader(io.StringIO(as_csv.decode())) for cell in row
    )
    cells = openpyxl.load_workbook(io.BytesIO(as_xlsx)).worksheets[0][2]
    assert {cell.data_type for cell in cells if cell.value} == {"s"}
    assert read(as_csv, "a.csv").skills == read(as_xlsx, "a.xlsx").skills == [document]


def test_what_a_sheet_cannot_hold_is_said():
    document = skill(tools=[http_tool()], rules="x" * 40_000, keywords=["a,b"], cases=[{"message": "Hi"}])
    assert lines(exports.export([document], "csv").warnings).endswith("cases, tools, rules, keywords.")


@pytest.mark.parametrize("chinese", [False, True])
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_the_template_imports_as_a_skill_that_could_be_submitted(kind, chinese):
    found = read(write.template("skills", kind, chinese=chinese), f"template.{kind}")
    [document] = found.skills
    assert (found.warnings, found.errors, completeness.blockers(document)) == ([], [], [])
    assert (document.tools[0].binding.kind, len(document.cases)) == ("table", 2 if kind == "xlsx" else 0)


@pytest.mark.parametrize("chinese", [False, True])
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_the_other_templates_add_to_a_skill(kind, chinese):
    def addition(holds, **options):
        found = read(write.template(holds, kind, chinese=chinese), f"template.{kind}", **options)
        assert (found.warnings, found.errors) == ([], [])
        return found.additions[0]

    assert len(addition("examples").examples) == len(addition("rows", rows_for="a").rows) == 2
    cases = addition("cases").cases
    assert [(each.expect, each.must_pass) for each in cases] == [("first", True), ("not_served", False)]


def test_a_sheet_for_one_skill_needs_no_column_of_names():
    [addition] = read("我的问法\n示例说法\n还有货吗\n能买到吗, 亲", "a.csv", messages_for="stock").additions
    assert (addition.skill, addition.examples) == ("stock", ["还有货吗", "能买到吗, 亲"])


def test_a_list_of_questions_and_answers_becomes_a_skill_for_each():
    found = read("序号,问题,答案,相似问\n1,怎么退货？,七天内寄回。,能退吗；想退货", "faq.csv")
    [document] = found.skills
    assert (document.name, document.title) == ("zen_me_tui_huo", "怎么退货？")
    assert (document.examples, document.tools[0].binding.reply) == (
        ["怎么退货？", "能退吗", "想退货"],
        "七天内寄回。",
    )
    assert (completeness.blockers(document), len(found.warnings)) == ([], 1)


def test_a_total_and_a_tab_of_notes_are_named_and_not_read():
    tabs = {
        "Notes": [["Fill in the next tab."]],
        "Skills": [["Name", "Priority"], ["a", "1"], ["Total", "1"]],
    }
    found = read(grids.to_file(tabs, "xlsx"), "a.xlsx")
    assert ([each.name for each in found.skills], found.errors) == (["a"], [])
    assert [each.subject for each in found.warnings] == ["a.xlsx[Notes]", "a.xlsx[Skills]:3 Total"]


@pytest.mark.parametrize(("text", "cause"), [("\n", "is empty"), ("Name,Title\n", "one row below")])
def test_a_sheet_without_rows_says_so(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, "a.csv")
