import tracemalloc

import pytest

from skills_app.spec import expressions, field_paths, limits
from skills_app.spec.workflow_checks import formula_problem

CHARACTERS, OPERATIONS = "8,000,000 characters", "operations"
DATA = {"input": {"text": "a" * 2_000_000, "short": "ab" * 2_000, "list": list(range(3_000)), "n": 3}}


def nested(seed, doubled, last="true", times=25):
    rounds = "".join(f"[{doubled.replace('V', f'v{n}')}].all(v{n + 1}," for n in range(times))
    return f"[{seed}].all(v0,{rounds}{last.replace('V', f'v{times}')}{')' * (times + 1)}"


def chained(seed, doubled, times=28):
    return f"[{seed}]" + f".map(v,{doubled})" * times


WITHOUT_DATA = {
    "text": (nested("'xxxxxxxxxxxxxxxx'", "V+V"), CHARACTERS),
    "text of a field": (nested("input.short", "V+V"), CHARACTERS),
    "text behind a field": (f"input.n == 3 && {nested(repr('x'), 'V+V')}", CHARACTERS),
    "past an or": (f"{nested(repr('x'), 'V+V')} || true", CHARACTERS),
    "bytes": (nested("b'x'", "V+V"), CHARACTERS),
    "list": (nested("[1]", "V+V"), CHARACTERS),
    "shared lists": (f"{chained(1, '[v,v]')} == {chained(1, '[v,v]')}", OPERATIONS),
    "shared objects": (f"{chained(1, '{1:v,2:v}')} == {chained(1, '{1:v,2:v}')}", OPERATIONS),
    "replace": (nested("'xx'", "V.replace('',V)", times=8), CHARACTERS),
    "join": (nested("'xx'", "V.split('').join(V)", times=8), CHARACTERS),
    "format": (nested("'xx'", "'%s%s'.format([V,V])"), CHARACTERS),
    "quote": (nested("'x'", "strings.quote(V)"), CHARACTERS),
    "squares": (nested("7", "V*V"), "400 digits"),
    "loops": (f"{[0] * 99}.all(a,{[0] * 99}.all(b,{[0] * 99}.all(c,true)))", OPERATIONS),
}
WITH_DATA = {
    "shared lists as a result": (chained("input.short", "[v,v]"), CHARACTERS),
    "copies as a result": ("input.list.map(n, input.text)", CHARACTERS),
    "copies for a function": ("input.list.map(n, input.text).join()", CHARACTERS),
    "split": ("input.text.split('')", CHARACTERS),
    "searches": ("input.list.all(n, !input.text.contains('b'))", OPERATIONS),
    "one slow search": ("input.text.indexOf(input.short)", OPERATIONS),
    "pattern": ("input.text.matches('(a|aa){1,900}b')", OPERATIONS),
    "lookups": ("input.list.all(n, !(string(n) + '.5' in input.list))", OPERATIONS),
}


@pytest.mark.parametrize("name", WITHOUT_DATA | WITH_DATA)
def test_a_formula_past_its_budget_is_stopped_by_name_in_little_memory(name):
    source, limit = (WITHOUT_DATA | WITH_DATA)[name]
    # Tracing is slow, and a tenth of the operations leaves room for every growth.
    budget = expressions.Budget(limits.FORMULA_OPERATIONS // (10 if limit == OPERATIONS else 1))
    tracemalloc.start()
    try:
        with pytest.raises(expressions.OverBudget, match=limit):
            expressions.evaluate(source, DATA, budget)
        assert tracemalloc.get_traced_memory()[1] < 64 * limits.MEGABYTE
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", WITHOUT_DATA)
def test_the_checks_refuse_what_passes_the_budget_on_any_data(name):
    [found] = formula_problem(WITHOUT_DATA[name][0], ["input"], is_condition=True)
    assert "which is the limit" in found.text()


def test_a_message_cannot_quote_a_reply_without_end():
    assert field_paths.fill("{input.text}" * 100, DATA) == DATA["input"]["text"] * 4 + "…" * 96


def test_ordinary_work_on_a_large_reply_fits():
    data = {"input": {"rows": [{"price": f"{n}.50", "tag": "a"} for n in range(10_000)], **DATA["input"]}}
    source = "size(input.rows.filter(row, row.tag == 'a' && row.price > 500))"
    assert expressions.evaluate(source, data) == 9_500
    assert expressions.holds("input.text.matches('^a+$') && !input.text.lowerAscii().contains('b')", data)
