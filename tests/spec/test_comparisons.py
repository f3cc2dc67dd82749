"""A condition means what its reader thinks, or has no answer."""

import operator
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.spec import expressions

STOPS = "stops"
OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def answer(source, **inputs):
    assert expressions.check(source, ["input"]) is None
    try:
        return expressions.evaluate(source, {"input": inputs})
    except expressions.EvaluationError:
        return STOPS


@pytest.mark.parametrize(
    ("left", "sign", "right", "expected"),
    [
        ("1200.00", ">", "500", True),
        ("1200.00", ">", 500, True),
        ("1,200.00", ">", "500", True),
        ("１２００", ">", 500, True),
        ("-5", "<", "-40", False),
        ("1200.00", "==", "1200", True),
        ("12.50", "==", 12.5, True),
        ("1", "==", 1, True),
        *[(text, ">", "500", STOPS) for text in ("1,200", "1.200,00", "¥1200", "1e3", "NaN", "N/A", "")],
        *[(text, "==", 1200, STOPS) for text in ("1,200", "NaN", "N/A", "", [1200], True)],
        ("1,200", "==", "1200", STOPS),
        ([], "==", True, STOPS),
        ({}, "==", 0, STOPS),
        ("¥90", "<", "¥500", STOPS),
        (None, ">", 500, STOPS),
        (None, "==", 500, False),
        ("007", "==", "7", False),
        ("007", "==", 7, STOPS),
        ("007", "==", 8, False),
        ("0e1", "==", "0e2", False),
        ("1.10", "==", "1.1", STOPS),
        ("1234567890123456789", "==", 1234567890123456789, True),
        ("1234567890123456789", "==", "1234567890123456788", False),
        (9999999999999999999, "==", 9999999999999999998, False),
        (1234567890123456789, "==", 1234567890123456789.0, STOPS),
        ("false", "==", False, True),
        ("True", "!=", True, False),
        (0, "==", False, STOPS),
        ("no", "==", False, STOPS),
        ("2026-05-01T23:00:00-05:00", ">", "2026-05-02T02:00:00Z", True),
        ("2026-05-01T23:00:00-05:00", "==", "2026-05-02 12:00+0800", True),
        ("2026-05-01T23:00:00", ">", "2026-05-02T02:00:00Z", STOPS),
        ("2026-05-01T23:00:00", "<", "2026-05-03T02:00:00Z", True),
        ("2026-05-01T23:00:00Z", ">=", "2026-05-02", STOPS),
        ("2026-05-01 10:00", ">=", "2026-05-01", True),
        ("2026-05-01 10:00", "<=", "2026-05-01", STOPS),
        ("2026-05-01 10:00", "==", "2026-05-01", STOPS),
        ("2026/5/9", "<", "2026年5月10日", True),
        ("05/01/2026", "<", "12/01/2025", STOPS),
        ("2026-05-01", ">", 1777000000, STOPS),
        ("9:00", "<", "18:00", True),
        ("apple", "<", "pear", True),
        *[(text, "<=", other, STOPS) for text in ("", " ", "N/A", "--", "null") for other in (text, "pear")],
        ("A09", "<", "A10", True),
        ("两千", ">", "五百", STOPS),
        ("A9", "<", "A10", STOPS),
        (["1", 2], "==", [1, "2.0"], True),
        ({"n": "x"}, "==", {"n": 1}, STOPS),
        ("2", "in", [1, 2], True),
        (2, "in", ["x", "2"], True),
        (3, "in", ["x", "2"], STOPS),
        (1, "in", [True], STOPS),
        (1, "in", {"1": "a"}, True),
    ],
)
def test_two_values_compare_by_what_they_mean(left, sign, right, expected):
    assert answer(f"input.a {sign} input.b", a=left, b=right) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("0.1 + 0.2 == 0.3", True),
        ("1 / 3 * 3 == 1", True),
        ("size(input.list) / 2", 1.5),
        ("-7 % 2", -1),
        ("input.amount * 2 - 0.1", 200.9),
        ("input.amount + input.amount", "100.50100.50"),
        ("input.hundred + input.hundred > 500", STOPS),
        ("math.greatest(input.list)", 10),
        ("input.id == 9999999999999999998 && 4 / 2 == 2", False),
        ("input.id == 9999999999999999999 && 4 / 2 == 2", True),
        ("string(input.id - 1)", "9999999999999999998"),
        ("double(input.word) > 1.0", STOPS),
        ("input.gone == input.lost", STOPS),
        ("input.gone == null && input.hundred != ''", True),
        ("input.list.map(input, input * 2)", [18, 20, 2]),
    ],
)
def test_sums_are_exact(source, expected):
    inputs = {"list": ["9", "10", 1], "amount": "100.50", "hundred": "100", "id": 10**19 - 1, "word": "nan"}
    assert answer(source, **inputs) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("!(DOUBT)", STOPS),
        ("DOUBT || false", STOPS),
        ("true && DOUBT", STOPS),
        ("DOUBT ? true : true", STOPS),
        ("![1, 2].exists(n, DOUBT)", STOPS),
        ("[1, 2].all(n, n == 1 || DOUBT)", STOPS),
        ("[1, 2].exists_one(n, n == 1 || DOUBT)", STOPS),
        ("size([1].filter(n, DOUBT)) == 0", STOPS),
        ("DOUBT || true", True),
        ("DOUBT && false", False),
        ("[1, 2].exists(n, n == 2 || DOUBT)", True),
    ],
)
def test_a_doubt_is_passed_over_only_where_neither_answer_would_matter(source, expected):
    assert answer(source.replace("DOUBT", "input.a > 500"), a="N/A") == expected


def test_an_error_names_the_kinds_and_not_the_values():
    with pytest.raises(expressions.EvaluationError) as error:
        expressions.holds("input.a == 7", {"input": {"a": "007"}})
    assert str(error.value) == "cannot compare a text with leading zeros with a number"


amounts = st.decimals(-(10**6), 10**6, places=2) | st.integers(-(10**20), 10**20).map(Decimal)


@st.composite
def sums(draw, inputs, depth=3):
    """A formula, and its exact value. Each field is sent as a number or as a text."""
    if depth and draw(st.booleans()):
        (left, one), (right, other) = draw(sums(inputs, depth - 1)), draw(sums(inputs, depth - 1))
        sign = draw(st.sampled_from("+-*/" if other else "+-*"))
        # Two texts would be joined.
        return f"(0 + {left} {sign} {right})", ARITHMETIC[sign](one, other)
    amount = draw(amounts)
    if draw(st.booleans()):
        return f"({amount})", Fraction(amount)
    number = int(amount) if amount == int(amount) else float(amount)
    inputs[name := f"n{len(inputs)}"] = draw(st.sampled_from([number, str(amount), f"{amount:,.2f}"]))
    return f"input.{name}", Fraction(amount)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.data(), st.sampled_from(list(OPERATORS)))
def test_amounts_agree_with_exact_fractions_however_they_are_sent(data, sign):
    inputs = {}
    (left, one), (right, other) = data.draw(sums(inputs)), data.draw(sums(inputs))
    assert answer(f"{left} {sign} 1 * {right}", **inputs) == OPERATORS[sign](one, other)


instants = st.integers(0, 200).map(lambda n: datetime(2026, 5, 1, tzinfo=UTC) + timedelta(minutes=30 * n))
zones = st.integers(-24, 28).map(lambda n: timezone(timedelta(minutes=30 * n)))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(instants, instants, zones, zones, st.sampled_from(list(OPERATORS)))
def test_times_agree_with_their_instants_and_a_lost_offset_never_gives_a_wrong_answer(a, b, one, other, sign):
    source, expected = f"input.a {sign} input.b", OPERATORS[sign](a, b)
    left, right = a.astimezone(one).isoformat(), b.astimezone(other).isoformat()
    assert answer(source, a=left, b=right) == expected
    assert answer(source, a=left[:-6], b=right) in (expected, STOPS)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("input.fare + input.tax <= 500", True),
        ("input.fare + input.tax + input.fee > 500", True),
        ("input.fee + (input.fee + input.fare) == 239.9", True),
        ("(input.fare + input.fee) * 2 == 439.8", True),
        ("input.fee + input.fee < 50", STOPS),
        ("input.fee + (input.fee + input.fee) < 100", STOPS),
        ("input.fee + input.fee == '2020'", True),
    ],
)
def test_texts_with_decimals_add_up_and_whole_ones_may_be_a_code(source, expected):
    assert answer(source, fare="199.90", tax="300.10", fee="20") == expected
