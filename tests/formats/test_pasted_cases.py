import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_app.formats.pasted_cases import read_cases
from skills_app.spec.problems import InputError
from tests.support.builders import skill

CLEAN = [("a, b", "first", False), ("退款", "not_served", True)]


def read(text, **options):
    return read_cases(text, skill(), {}, **options)


def taken(text, picked=None, **options):
    return [(each.message, each.expect, each.must_pass) for each in read(text, **options).cases(picked)]


def messages(text, picked=None, **options):
    return [each[0] for each in taken(text, picked, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "a, b\n退款\tnot_served\tyes",
        "\ufeffMessage\tExpect\tMust pass\r\na, b\tFirst\tNo\r\n\t\t\r\n退款\tNot served\tTRUE\r\n",
        'Cases\nmessage,expect,must pass\n"a, b",first,no\n退款,not served,yes',
        "a, b;first;no\n退款;not_served;yes",
        "十二月用例\t\t\n\n消息\t期望\t必须通过\n a, b \t应排第一\t否\n退款\t不应入选\t是\t\n",
        "Must pass\tExpect\tNotes\tMessage\nno\tfirst\tOld\ta, b\nyes\tnot served\t\t退款",
        "No.\tWhat they said\tOutcome\tBlocks\n1\ta, b\tfirst\tno\n2\t退款\tnot served\tyes",
        "a, b\tfirst\tno\n退款\tnot served\tyes\nTotal\t2\t1",
        "Name\tMessage\tExpect\tMust pass\ngift_wrap\ta, b\t\t\nother\tc\tfirst\t\n\t退款\tnot served\tyes",
        "\ta, b\tfirst\tno\n\t退款\tnot served\tyes\n\ta, b\tfirst\tno",
    ],
)
def test_cases_read_the_same_however_they_were_copied(text):
    assert taken(text) == CLEAN


@given(st.lists(st.text(list("ab退，,; "), min_size=1).map(str.strip).filter(bool), max_size=5, unique=True))
def test_a_plain_list_keeps_each_line_whole(lines):
    assert (messages("\r\n".join(lines)), read("\r\n".join(lines)).is_plain) == (lines, True)


@given(
    st.lists(st.text(list('ab退",;\n'), max_size=6).map("a{}b".format), min_size=1, max_size=4, unique=True),
    st.sampled_from([("\t", []), ("\t", ["served"]), (",", ["served"]), (";", ["served", "yes"])]),
)
def test_copied_cells_come_back_whole(texts, layout):
    separator, more = layout
    csv.writer(copied := io.StringIO(), delimiter=separator).writerows([text, *more] for text in texts)
    assert messages(copied.getvalue()) == texts


def test_quotation_marks_that_people_typed_stay():
    lines = ['"Deluxe" is what I want', '"Why?"', '"Never closed']
    assert messages("\n".join(lines)) == lines


def test_one_line_of_csv_is_split_unless_whole_lines_are_asked_for():
    text = "Where is it,served,yes"
    assert (taken(text), read(text).is_plain) == ([("Where is it", "served", True)], False)
    assert messages(text, whole_lines=True) == [text]


def test_a_message_that_reads_like_a_heading_loses_no_line():
    assert messages("one\tfirst\nquestion\tserved\ntwo\tfirst") == ["one", "question", "two"]
    assert messages("question\tfirst\ntwo\tfirst") == ["question", "two"]
    assert messages("one\nquestion\ntotal\ntwo") == ["one", "question", "total", "two"]


def test_a_line_in_doubt_is_named_and_can_be_picked():
    text = "question\nWhere is it\n合计：1"
    assert [each.doubt and each.doubt.text() for each in read(text).lines] == [
        "This looks like a heading.",
        None,
        "This looks like a total.",
    ]
    assert (messages(text), messages(text, {1, 2})) == (["Where is it"], ["question", "Where is it"])


def test_a_column_under_an_unknown_heading_is_named():
    found = read("Message,Reviewed\nWhere is it,yes\nHow much,no")
    assert [each.must_pass for each in found.cases()] == [False, False]
    assert [each.values["names"] for each in found.warnings] == ["Reviewed"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fine\nwhere is it\tdelivery", "Line 2: after"),
        ("a\tfirst\nb\tfrist\nc\tfirst", "Line 2: after"),
        ("a\tfirst\nb\tfirst\na\tnot served", "Lines 1 and 3"),
        ("a\tfirst\n\tserved", "Line 2 needs a message"),
        ("Expect\tMust pass\nfirst\tyes", "Line 2 needs a message"),
        ("x" * 8001, "Line 1 needs a message"),
    ],
)
def test_what_cannot_be_read_names_its_line(text, words):
    with pytest.raises(InputError, match=words):
        taken(text)
