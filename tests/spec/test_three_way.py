import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_app.spec import documents, jsontext
from skills_app.spec.jsontext import ABSENT
from skills_app.spec.merge import three_way
from tests.support import builders
from tests.support.builders import http_tool, json_values, skill


def clean(base, mine, theirs):
    merged = three_way(base, mine, theirs)
    assert merged.clashes == []
    return merged.value


def table(*rows, columns=("city", "price")):
    return {"rows": [dict(zip(columns, row, strict=True)) for row in rows]}


@given(json_values, json_values)
def test_an_edit_that_only_one_side_made_or_both_made_alike_is_taken_exactly(base, edit):
    for mine, theirs in ((edit, base), (base, edit), (edit, edit)):
        assert jsontext.same(clean(base, mine, theirs), edit)


@given(builders.skills, builders.skills, builders.skills, st.sampled_from(["mine", "theirs"]))
def test_any_choice_settles_every_clash_and_gives_a_skill(base, mine, theirs, side):
    sides = [each.model_dump() for each in (base, mine, theirs)]
    untouched = copy.deepcopy(sides)
    clashes = three_way(*sides).clashes
    settled = three_way(*sides, {each.key: side for each in clashes})
    assert settled.clashes == [] and sides == untouched
    assert len({each.key for each in clashes}) == len(clashes)
    documents.from_text(jsontext.dumps(settled.value))


@given(*[st.lists(st.sampled_from("abcdefg"), unique=True).map(sorted)] * 3)
def test_words_merge_as_sets_and_keep_their_order(base, mine, theirs):
    merged = clean(base, mine, theirs)
    assert sorted(merged) == sorted({*mine, *theirs} - ({*base} - {*mine}) - ({*base} - {*theirs}))
    assert [each for each in merged if each in theirs] == [each for each in theirs if each in merged]


@given(st.data(), st.integers(1, 6), st.integers(1, 4), st.booleans())
def test_edits_to_different_cells_all_arrive(data, height, width, is_blank):
    base = [{f"c{x}": "" if is_blank else f"{y}.{x}" for x in range(width)} for y in range(height)]
    sides, expected = {"mine": copy.deepcopy(base), "theirs": copy.deepcopy(base)}, copy.deepcopy(base)
    for y, row in enumerate(base):
        for column in row:
            if side := data.draw(st.sampled_from([None, "mine", "theirs"])):
                sides[side][y][column] = expected[y][column] = f"{side} {y} {column}"
    assert clean({"rows": base}, {"rows": sides["mine"]}, {"rows": sides["theirs"]}) == {"rows": expected}


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        (table("Z0", "A1", "B2", "C3"), table("Z0", "A1", "B9", "C3")),
        (table("B2", "C3"), table("B9", "C3")),
        (table("C3", "B2", "A1"), table("C3", "B9", "A1")),
        (table("X2", "C3"), table("X9", "C3")),
        (table("Z0", "A2", "B2", "C4"), table("Z0", "A2", "B9", "C4")),
        (table("A1", "B2", "C3", columns=("city", "fee")), table("A1", "B9", "C3", columns=("city", "fee"))),
    ],
)
def test_an_edited_cell_follows_its_row_and_column(theirs, expected):
    base, mine = table("A1", "B2", "C3"), table("A1", "B9", "C3")
    assert clean(base, mine, theirs) == clean(base, theirs, mine) == expected


def test_a_clash_names_the_cell_and_an_edited_row_is_not_removed_unasked():
    merged = three_way(table("A1", "B2"), table("A5", "B6"), table("A7"))
    assert [(each.field, each.mine, each.theirs) for each in merged.clashes] == [
        ("rows.A.price", "5", "7"),
        ("rows.B", {"city": "B", "price": "6"}, ABSENT),
    ]


def test_a_renamed_tool_takes_the_other_edit_and_two_kinds_of_binding_do_not_mix():
    def tools(**fields):
        return skill(tools=[{**http_tool(), **fields}]).model_dump()

    assert clean(tools(), tools(name="find"), tools(retries=0)) == tools(name="find", retries=0)
    [clash] = three_way(tools(), tools(**http_tool(path="/b")), tools(binding={"kind": "table"})).clashes
    assert clash.field == "tools.lookup.binding"


def test_two_new_orders_clash():
    [clash] = three_way(list("abc"), list("bac"), list("acb")).clashes
    assert (clash.field, clash.mine, clash.theirs) == ("(order)", list("bac"), list("acb"))


def test_a_choice_does_not_overrule_a_value_that_came_after_it():
    [clash] = three_way({"a": 0}, {"a": 1}, {"a": 2}).clashes
    assert three_way({"a": 0}, {"a": 1}, {"a": 2}, {clash.key: "mine"}).value == {"a": 1}
    assert three_way({"a": 0}, {"a": 1}, {"a": 3}, {clash.key: "mine"}).clashes


def test_settled_clashes_are_listed_for_as_long_as_another_is_open():
    sides = [{"a": number, "b": number} for number in range(3)]
    first = three_way(*sides).clashes[0]
    assert [each.choice for each in three_way(*sides, {first.key: "theirs"}).clashes] == ["theirs", ""]
