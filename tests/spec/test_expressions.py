import contextlib
import re

import pytest
from cel_expr_python import cel
from cel_expr_python.ext import ext_math, ext_strings
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.spec import conditions, expressions
from tests.support import builders

DATA = {"input": {"n": 2, "price": 2.5, "名字": "退款", "huge": 2**70, "null": "a\x00b", "tags": ["a"]}}
paths = st.lists(
    builders.texts | st.sampled_from(["a", "in", "FIELD"]) | st.integers(0, 9), min_size=1, max_size=3
).map(lambda steps: ("input", *steps))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("input.price > 2 && input.n == 2.0", True),
        ('size(input["名字"])', 2),
        ("double(input.n) * input.price", 5.0),
        ("input.n * input.price", 5),
        ("399 * 0.8", 319.2),
        ("399 / input.n", 199.5),
        ("input.price * 0.8 > 1", True),
        ("size(input.tags) / 1", 1),
        ("input.huge", 2**70),
        ("input.huge > 1", True),
        ('input["null"] == "a"', False),
        ('input.gone in [null, "", [], {}]', True),
        ("has(input.gone) || !has(input.n)", False),
        ('"input.n " + input.tags[0].upperAscii()', "input.n A"),
    ],
)
def test_expressions_are_evaluated(source, value):
    assert expressions.evaluate(source, DATA) == value


@pytest.mark.parametrize(
    "source",
    [
        "input.gone > 1",
        "1.0 / 0.0",
        "b'a'",
        "other",
        f"{[0] * 99}.map(a, {[0] * 99}.map(b, {[0] * 99}.map(c, c)))",
    ],
)
def test_what_cannot_be_worked_out_raises_our_own_error(source):
    with pytest.raises(expressions.EvaluationError):
        expressions.evaluate(source, DATA)


def test_a_duration_in_days_is_refused_with_its_spelling_in_hours():
    assert '"720h"' in str(expressions.check("duration('30d')", []))


@given(paths)
def test_a_path_is_spelled_as_valid_cel_and_read_back(path):
    source = expressions.spelled(path)
    assert (expressions.as_path(source), expressions.check(source, ["input"])) == (path, None)


@given(st.text(st.sampled_from([*"input.[]()'\"\\&|!= 1", "退"]), max_size=30))
def test_no_text_raises_anything_else(source):
    parsed = conditions.parse(source)
    assert parsed is None or conditions.parse(parsed.source) == parsed
    if not expressions.check(source, ["input"]):
        with contextlib.suppress(expressions.EvaluationError):
            expressions.evaluate(source, DATA)


# By type: whole Number, String, Boolean, List and Time. The first three of each hold no other formula.
GRAMMAR = {
    "N": "input.n; -3; input.tags.size(); (N + N); (N - N); (N * N); (N % 4); size(S); (B ? N : N); "
    "math.abs(N); math.least(N, N, N); S.indexOf(S); T.getHours('+08:00'); (T - T).getMinutes(); "
    "(L + [1])[0]",
    "S": "input['名字']; 'A b'; ''; (S + S); S.lowerAscii(); S.trim(); S.replace(S, S); "
    "S.split(S).join('-'); '%s %d %s'.format([S, N, T - T]).replace('0', 'o'); string(B); {'k': S}.k",
    "B": "true; has(input.n); has(input.gone); N == N; N < N; S != S; T >= T; (B && B); (B || B); !(B); "
    "N in L; L == L; S.contains(S); S.matches('^A'); "
    "L.all(i, i > N); L.exists(i, i == N); L.exists_one(i, i < N)",
    "L": "[1, 2]; [input.n]; [0]; (L + L); [N, N]; L.map(i, i * N); L.filter(i, i > N); L.map(i, B, i + N)",
    "T": "timestamp(0); timestamp('2026-05-01T23:00:00-05:00'); timestamp(9); (T + duration('90m'))",
}


def plain_formula(chance, kind, depth=3):
    shape = chance.choice(GRAMMAR[kind].split("; ")[: None if depth else 3])
    return re.sub(r"\b[NSBLT]\b", lambda found: plain_formula(chance, found[0], depth - 1), shape)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.randoms(use_true_random=True), st.sampled_from("NSBBL"))
def test_a_formula_on_values_of_one_type_comes_to_what_the_library_makes_of_it(chance, kind):
    source, data = plain_formula(chance, kind), {"input": {"n": 2, "名字": "退款", "tags": ["a"]}}
    library = cel.NewEnv(
        variables={"input": cel.Type.DYN}, extensions=[ext_strings.ExtStrings(), ext_math.ExtMath()]
    )
    assert expressions.check(source, ["input"]) is None
    assert expressions.evaluate(source, data) == library.compile(source).eval(data=data).plain_value()
