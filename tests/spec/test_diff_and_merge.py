from hypothesis import given

from skills_app.spec import diff, documents, merge
from skills_app.spec.diff import word_diff
from tests.support import builders
from tests.support.builders import TEXT, http_tool, skill


@given(builders.skills, builders.skills)
def test_a_diff_is_empty_only_for_the_same_content(one, other):
    assert diff.changes(one, one) == []
    assert bool(diff.changes(one, other)) == (documents.to_text(one) != documents.to_text(other))


@given(builders.schemas, builders.schemas)
def test_no_edit_to_a_schema_escapes_the_diff(one, other):
    before, after = (skill(tools=[{"name": "a", "parameters": each}]) for each in (one, other))
    assert bool(diff.changes(before, after)) == (documents.to_text(before) != documents.to_text(after))


def test_a_diff_names_the_one_keyword_that_changed_even_in_a_renamed_tool():
    before = skill(tools=[http_tool("old", parameters={"a": TEXT})])
    after = skill(tools=[http_tool("new", parameters={"a": {**TEXT, "maxLength": 3}})])
    assert [(each.path[2:], each.after) for each in diff.changes(before, after)] == [
        (("name",), "new"),
        (("parameters", "properties", "a", "maxLength"), 3),
    ]


def test_chinese_is_compared_word_by_word():
    assert word_diff("顾客想要退款时使用", "顾客想要退货时使用") == [
        ("same", "顾客想要"),
        ("removed", "退款"),
        ("added", "退货"),
        ("same", "时使用"),
    ]


@given(builders.texts, builders.texts)
def test_the_pieces_of_a_word_diff_spell_both_texts(before, after):
    pieces = word_diff(before, after)
    assert "".join(text for state, text in pieces if state != "added") == before
    assert "".join(text for state, text in pieces if state != "removed") == after


def test_a_merge_says_who_changed_each_field():
    mine, theirs = skill(title="Mine", rules="My rules"), skill(keywords=["theirs"], rules="Their rules")
    found = {
        each.key: (each.changed_by_me, each.changed_by_them)
        for each in merge.differences(skill(), mine, theirs)
    }
    assert found == {"title": (True, False), "keywords": (False, True), "rules": (True, True)}
    assert documents.parse(merge.merged(mine, theirs, {"keywords"})) == skill(
        title="Mine", rules="My rules", keywords=["theirs"]
    )


@given(builders.skills, builders.skills)
def test_taking_every_field_of_one_side_gives_that_side(mine, theirs):
    keys = {each.key for each in merge.differences(None, mine, theirs)}
    assert documents.parse(merge.merged(mine, theirs, set())) == mine
    assert merge.differences(None, documents.parse(merge.merged(mine, theirs, keys)), theirs) == []
