import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.runtime import results
from skills_app.runtime.errors import ToolError
from skills_app.spec import jsontext, model_view
from tests.support import builders
from tests.support.builders import TEXT, http_tool, object_of

ORDERS = {"shop": "A", "orders": [{"id": number, "note": "x"} for number in range(3)]}
OUTPUT = object_of(name=TEXT, day={**TEXT, "format": "date"})


@pytest.mark.parametrize(
    ("shape", "result"),
    [
        ({"fields": ["orders.id"]}, {"orders": [{"id": 0}, {"id": 1}, {"id": 2}]}),
        ({"fields": ["orders.id"], "top": 1}, {"orders": {"count": 3, "top": [{"id": 0}]}}),
        ({"top": 1, "summary": "{shop} has {orders.count}, from {orders.top.0.id}{gone}"}, "A has 3, from 0"),
    ],
)
def test_a_result_is_shaped(runtime, upstream, shape, result):
    upstream.answers(ORDERS)
    assert runtime.answer(http_tool(shape=shape)).page(1) == {"result": result, "truncated": False}


@pytest.mark.parametrize(
    "body", [None, [], {}, {"count": 0, "rows": []}, {"code": 0, "msg": "ok", "data": []}]
)
def test_an_empty_result_says_so(runtime, upstream, body):
    upstream.answers(body)
    page = runtime.answer(http_tool(shape={"summary": "{name}"})).page(1)
    assert (page["empty"], page["note"]) == (True, "Nothing was found.")


@pytest.mark.parametrize(
    "body", [0, False, {"quantity": 0, "coupons": []}, {"code": 0}, {"name": "A", "tags": []}]
)
def test_a_zero_is_not_empty(runtime, upstream, body):
    upstream.answers(body)
    assert "empty" not in runtime.answer(http_tool()).page(1)


def test_a_reply_of_another_form_fails_a_read_and_is_only_noted_for_a_write(runtime, upstream):
    upstream.answers({"name": [5]})
    read = runtime.call(http_tool(output=OUTPUT))
    assert (read.error["code"], read.trace["mismatches"]) == (
        "unavailable",
        ["name: [5] is not of type 'string'"],
    )
    write = runtime.answer(http_tool(method="POST", output=OUTPUT)).page(1)
    assert (write["result"], "expected form" in write["note"]) == ({"name": [5]}, True)


WHOLE = {"type": "integer"}


@pytest.mark.parametrize(
    ("declared", "sent", "repaired"),
    [
        (WHOLE, "12", 12),
        (WHOLE, "12.0", 12),
        ({"anyOf": [WHOLE, {"type": "null"}]}, "12", 12),
        ({"allOf": [{"$ref": "#/$defs/whole"}]}, "12", 12),
        ({"oneOf": [object_of(["n"], n=WHOLE), TEXT]}, {"n": "12"}, {"n": 12}),
        ({"type": "object", "additionalProperties": WHOLE}, {"a": "12"}, {"a": 12}),
        ({"type": "array", "prefixItems": [WHOLE]}, ["12"], [12]),
        ({"type": "array", "items": WHOLE}, '["12"]', [12]),
        ({"enum": [11, 12]}, "12", 12),
        ({"type": "boolean"}, "true", True),
        (TEXT, 12, "12"),
        (object_of(n=WHOLE), {"n": ""}, {}),
    ],
)
def test_a_value_of_another_type_is_repaired(runtime, upstream, declared, sent, repaired):
    upstream.answers({"value": sent})
    outcome = runtime.call(
        http_tool(output=object_of(["value"], value=declared) | {"$defs": {"whole": WHOLE}})
    )
    assert (jsontext.dumps(outcome.result), outcome.notes) == (jsontext.dumps({"value": repaired}), ())


@pytest.mark.parametrize(
    ("declared", "sent"),
    [(WHOLE, "N/A"), (WHOLE, 1.5), (WHOLE, None), ({"enum": ["a"]}, "b"), ({"anyOf": [WHOLE]}, "N/A")],
)
def test_an_odd_value_is_passed_on_with_a_note_and_still_shaped(runtime, upstream, declared, sent):
    upstream.answers({"odd": sent, "n": "12", "cost": 1})
    tool = http_tool(output=object_of(["odd"], odd=declared, n=WHOLE), shape={"fields": ["odd", "n"]})
    page = runtime.answer(tool).page(1)
    assert (page["result"], page["note"].endswith("declared: odd.")) == ({"odd": sent, "n": 12}, True)


@pytest.mark.parametrize("body", [{"error": "down"}, {"data": "down"}, "down"])
def test_an_error_in_place_of_the_data_still_fails_a_read(runtime, upstream, body):
    upstream.answers(body)
    outcome = runtime.call(http_tool(output=object_of(["data"], data=object_of(n=WHOLE))))
    assert outcome.error["code"] == "unavailable"


def test_a_null_or_a_loose_date_is_no_mismatch(runtime, upstream):
    upstream.answers({"name": None, "day": "1 May"})
    assert runtime.call(http_tool(output=OUTPUT)).result == {"day": "1 May"}


def test_pages_keep_the_shape_and_say_how_to_go_on(runtime, upstream):
    upstream.answers({"shop": "A", "orders": list(range(500))})
    answer = runtime.answer(tool := http_tool(shape={"budget": 100}))
    assert (answer.page(1)["next_page"], '"result_page": 2' in answer.page(1)["note"]) == (2, True)
    assert "next_page" not in answer.page(len(answer.pages))
    assert {page["shop"] for page in answer.pages} == {"A"}
    assert [order for page in answer.pages for order in page["orders"]] == list(range(500))
    assert "result_page" in model_view.parameters(runtime.tools[tool["name"]])["properties"]
    with pytest.raises(ToolError):
        answer.page(len(answer.pages) + 1)


def leaves(value):
    if isinstance(value, list | dict):
        return "".join(map(leaves, value.values() if isinstance(value, dict) else value))
    return jsontext.as_text(value)


@settings(max_examples=40)
@given(
    st.recursive(
        builders.json_values | builders.texts.map(lambda text: text * 90),
        lambda inner: (
            st.lists(inner, max_size=9) | st.dictionaries(builders.texts.map(lambda key: key * 9), inner)
        ),
    ),
    st.integers(100, 300),
)
def test_every_page_fits_and_nothing_is_lost(value, budget):
    cut = results.split_into_pages(value, budget)
    assert all(model_view.estimate_tokens(jsontext.dumps(page)) <= budget for page in cut)
    if isinstance(cut[0], str):
        assert "".join(cut) == jsontext.as_text(value)
    else:
        whole, paged = leaves(value), leaves(cut)
        assert all(paged.count(character) >= whole.count(character) for character in set(whole))
