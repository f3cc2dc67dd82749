import json
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.builders import TEXT, http_tool

EVERYWHERE = http_tool(
    method="POST",
    path="/items/{in_path}/end?fixed=1&also={in_path}",
    parameters=dict.fromkeys(["in_path", "in_query", "in_header", "in_body"], TEXT),
    binding={
        "placements": {
            "in_query": {"location": "query", "name": "q"},
            "in_header": {"location": "header", "name": "X-Note"},
        }
    },
)


@settings(max_examples=40)
@given(
    st.text(st.sampled_from(list("a./?#&=+ ;\"'\\{}\n\r\x00退")), min_size=1).filter(
        lambda text: text.strip(".")
    )
)
@example('say "hi"')
@example("line\r\nX-Injected: 1")
@example("../../admin")
@example("?x=1")
@example("a%22b%0A")
@example("{in_body}")
def test_an_argument_arrives_as_one_value_wherever_it_goes(runtime, upstream, value):
    assert (
        runtime.fresh_call(EVERYWHERE, dict.fromkeys(EVERYWHERE["parameters"]["properties"], value)).error
        is None
    )
    received = upstream.requests[-1]
    assert [unquote(part) for part in received.path.split("/")] == ["", "api", "items", value, "end"]
    assert received.query == [("fixed", "1"), ("also", value), ("q", value)]
    assert [unquote(each) for each in received.headers.get_all("X-Note")] == [value]
    assert "X-Injected" not in received.headers
    assert json.loads(received.body) == {"in_body": value}


@pytest.mark.parametrize("value", ["", ".", ".."])
def test_a_path_value_that_would_name_another_resource_is_refused(runtime, upstream, value):
    assert runtime.call(EVERYWHERE, {"in_path": value}).error["code"] == "invalid_argument"
    assert upstream.requests == []


def test_lists_and_booleans_in_a_form_body(runtime, upstream):
    tool = http_tool(
        method="POST", parameters={"ids": {}, "fast": {}, "none": {}}, binding={"body_format": "form"}
    )
    runtime.call(tool, {"ids": [1, "a&b"], "fast": True, "none": None})
    assert parse_qsl(upstream.requests[0].body.decode()) == [("ids", "1"), ("ids", "a&b"), ("fast", "true")]


def test_an_extra_argument_cannot_stand_in_for_context(runtime, upstream):
    placements = {"user_id": {"location": "query", "name": "user"}}
    tool = http_tool(parameters={"user_id": TEXT}, context=["user_id"], binding={"placements": placements})
    tool["parameters"]["additionalProperties"] = True
    runtime.call(tool, {"user": "other"}, {"user_id": "me"})
    assert upstream.requests[0].query == [("user", "me")]


@pytest.mark.parametrize(
    ("style", "body_format", "body"),
    [("whole", "json", b'{"user":"me","a":1}'), ("spread", "form", b"a=1&user=me")],
)
def test_a_key_inside_an_argument_cannot_stand_in_for_context(runtime, upstream, style, body_format, body):
    binding = {"placements": {"rest": {"location": "body", "style": style}}, "body_format": body_format}
    tool = http_tool(method="POST", parameters={"user": TEXT, "rest": {}}, context=["user"], binding=binding)
    runtime.call(tool, {"rest": {"user": "other", "a": 1}}, {"user": "me"})
    assert upstream.requests[0].body == body


def test_a_list_in_a_path_or_header_is_joined_with_commas(runtime, upstream):
    placements = {"tags": {"location": "header", "style": "comma"}}
    tool = http_tool(
        path="/items/{ids}", parameters={"ids": {}, "tags": {}}, binding={"placements": placements}
    )
    runtime.call(tool, {"ids": [1, "a/b,c"], "tags": ["x", "y"]})
    assert (upstream.requests[0].path, upstream.requests[0].headers["tags"]) == (
        "/api/items/1,a%2Fb%2Cc",
        "x,y",
    )
