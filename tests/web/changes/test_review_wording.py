"""The review shows before and after, in the words that the editor typed and picked."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.web import diffs
from console.web.workflows.wording import Wording
from skills_app.spec import diff, documents
from skills_app.spec.diff import passages, word_diff
from tests.support import builders, html
from tests.support.builders import branch, call, finish, object_of, workflow

PRODUCT = object_of(["shang_pin"], shang_pin={"type": "string", "description": "要查的商品"})
ROWS = [{"shang_pin": name, "数量": 5, "在售": True} for name in ("键盘", "鼠标", "耳机", "音箱")]


def stock(rows):
    return {"name": "cha_ku_cun", "parameters": PRODUCT, "binding": {"kind": "table", "rows": rows}}


def wholesale(least, count, **finding):
    finding = {"id": "zhao_huo", "title": "找货"} | finding
    found = f"steps.{finding['id']}.count"
    few = {"id": "step_3", "kind": "message", "text": f"只剩 {{{found}}} 件 {{input.shang_pin}}"}
    test = {
        "title": "库存充足",
        "arguments": {"shang_pin": "键盘"},
        "results": {finding["id"]: {"count": count}},
        "expect": ["cha_ku_cun"],
        "ends": "step_2",
    }
    return workflow(
        call(tool="cha_ku_cun", inputs={"shang_pin": "input.shang_pin"}, **finding),
        branch("step_1", f"{found} >= {least}", [finish("step_2", 箱数=f"{found} * {least}")], [few]),
        name="pi_fa",
        parameters=PRODUCT,
        cases=[test],
    )


@pytest.fixture
def change(cast):
    words = {
        "description": "顾客想要退款时使用，先问订单号。",
        "not_for": "Use it when a customer wants a refund.",
    }
    table = cast.create("cha_ku_cun", title="查库存", tools=[stock(ROWS)], **words)
    flow = cast.create("pi_fa", title="批发", tools=[wholesale(10, 20)])
    assert cast.ship(table, flow).state == "published"
    rows = [ROWS[0], ROWS[1] | {"数量": 0, "在售": False}, ROWS[3], ROWS[0] | {"shang_pin": "显示器"}]
    calls = [{"tool": "cha_ku_cun", "arguments": {"shang_pin": "键盘"}, "result": {"count": 1}}]
    cast.edit(
        table,
        description="当客户询问商品有没有货时使用，先问商品名称。",
        not_for="Pick it only if a shopper asks for a refund.",
        tools=[stock(rows)],
        cases=[{"message": "键盘有货吗", "calls": calls}],
    )
    cast.edit(flow, tools=[wholesale(50, 60)])
    return cast.submit(table, flow)


def review(cast, change, language="en"):
    return html.soup(cast.browser(cast.approver).get(f"/changes/{change.pk}/", HTTP_ACCEPT_LANGUAGE=language))


def shown(page):
    return {
        label.text: [side.text.strip() for side in label.find_next_sibling().select(".words, .items > *")]
        for label in page.select(".diff dt")
    }


def test_sentences_steps_and_tests_read_whole_before_and_after(cast, change):
    rows = shown(review(cast, change))
    assert rows["When to use it"] == [
        "顾客想要退款时使用，先问订单号。",
        "当客户询问商品有没有货时使用，先问商品名称。",
    ]
    assert rows["What it is not for"] == [
        "Use it when a customer wants a refund.",
        "Pick it only if a shopper asks for a refund.",
    ]
    assert rows["Step If / otherwise"] == [f"If / otherwise: 找货 › count is at least {n}" for n in (10, 50)]
    assert rows["Step Finish with a result"][1] == "Finish with a result\n箱数 ← {找货 › count} * 50"
    assert rows["Workflow tests › 库存充足"] == [
        f"商品: 键盘\n找货 › count: {count}\nExpected: 查库存 ⇒ Finish with a result" for count in (20, 60)
    ]
    assert rows["Test cases"] == [
        "键盘有货吗 · Should come first\nThe model must call: 查库存 · 商品: 键盘 → count: 1"
    ]


def test_a_table_shows_the_rows_that_differ_and_marks_their_cells(cast, change):
    table = review(cast, change).select_one(".diff table")
    assert [[cell.text for cell in row.select("th, td")] for row in table.select("tr")] == [
        ["", "商品", "数量", "在售"],
        ["2 · Before", "鼠标", "5", "Yes"],
        ["2 · After", "鼠标", "0", "No"],
        ["3 · Removed", "耳机", "5", "Yes"],
        ["4 · New", "显示器", "5", "Yes"],
    ]
    assert [each.text for each in table.select("tbody tr")[1].select("ins")] == ["0", "No"]


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_no_id_pinyin_or_json_is_shown(cast, change, language):
    new = change.items.get(skill__name="pi_fa").version.document
    added = [piece.text for row in diffs.rows(None, new) for piece in row.pieces]
    parts = review(cast, change, language).select(".diff, .diff-tool, #highlights")
    text = " ".join([*(each.text for each in parts), *added]).replace("pi_fa", "", 1)
    assert re.findall(r'[a-z]+_[a-z0-9]+|"\s*:|steps\.|input\.', text) == []


def test_a_step_that_is_named_anew_is_the_same_step(db):
    old, new = (
        builders.skill(tools=[wholesale(1, 1, **names)]) for names in ({}, {"id": "cha_huo", "title": "查货"})
    )
    row = next(row for row in diffs.rows(old, new) if row.label == "Step 查货")
    assert [piece for piece in row.pieces if piece.state != "same"] == [
        ("removed", "找货"),
        ("added", "查货"),
    ]


def test_an_input_does_not_pass_for_a_step_of_its_name():
    wording = Wording(steps={"ding_dan": "order"})
    assert [wording.value(each) for each in ("steps.ding_dan.total", "input.order.total")] == [
        "order › total",
        "Asked of the user › order › total",
    ]


def test_a_long_text_is_cut_to_what_surrounds_the_edit():
    old, new = (
        "".join(f"Rule {each if n == 2500 else n}.\n" for n in range(5000)) for each in ("old", "new")
    )
    [row] = diffs.rows(builders.skill(rules=old), builders.skill(rules=new))
    after = "".join(piece.text for piece in row.sides[1][1])
    assert "Rule 2499.\nRule new.\nRule 2501." in after
    assert (after.count("unchanged"), after.count("\n") < 20) == (2, True)


def test_a_reworded_phrase_is_marked_whole():
    assert word_diff("Use it when a buyer asks.", "Use it if one customer asks.")[1:3] == [
        ("removed", "when a buyer"),
        ("added", "if one customer"),
    ]


@settings(max_examples=60)
@given(builders.skills, builders.skills, st.data())
def test_no_edit_is_hidden_by_its_wording(db, one, other, data):
    mine, theirs = one.model_dump(), other.model_dump()
    if one.tools and other.tools:
        field = data.draw(st.sampled_from(["binding", "parameters", "fallback", "errors", "shape"]))
        mine["tools"][0][field] = theirs["tools"][0][field]
    for edited in (other, documents.parse(mine)):
        rows = diffs.rows(one, edited)
        visible = [row for row in rows if row.table or any(piece.state != "same" for piece in row.pieces)]
        assert bool(visible) == bool(diff.changes(one, edited))


cells = st.sampled_from([1, "1", "", None, True, "Yes", "a"])
tables = st.lists(st.dictionaries(st.sampled_from("abc"), cells, min_size=1), max_size=6)


@given(tables, tables)
def test_every_row_of_a_table_is_shown_or_counted_as_unchanged(before, after):
    table = diffs.table_diff(before, after, Wording())
    kinds = [what for what, _number, _cells in table.rows]
    assert table.unchanged + kinds.count("Before") + kinds.count("Removed") == len(before)
    assert bool(kinds) == (
        repr([sorted(r.items()) for r in before]) != repr([sorted(r.items()) for r in after])
    )


def test_one_edit_in_a_long_list_is_found():
    old = list(map(str, range(3000)))
    assert [each[1:] for each in passages(old, [*old[:9], "x", *old[10:]]) if not each[0]] == [(["9"], ["x"])]
