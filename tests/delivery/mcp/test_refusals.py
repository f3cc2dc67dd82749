import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.delivery.mcp import wire
from tests.support.builders import json_values

LIST = {"method": "tools/list"}


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_without_a_key_it_answers_a_problem_document(server, method):
    response = server.anonymous.request(method, f"{server.url}/mcp")
    assert (response.status_code, response.headers["content-type"]) == (401, "application/problem+json")
    assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize(
    ("headers", "query", "status", "words"),
    [
        ({"Origin": "http://localhost:6274"}, "", 200, "tools"),
        ({"Origin": "https://elsewhere.example"}, "", 403, "other sites"),
        ({"Origin": "http://["}, "", 403, "other sites"),
        ({"Origin": "null"}, "", 403, "other sites"),
        ({"Skill-Context": "user_id=1"}, "", 400, "JSON object"),
        ({"Skill-Context": b'{"a": "\xff"}'}, "", 400, "JSON object"),
        ({"Skill-Session": "s" * 201}, "", 400, "session"),
        ({"Mcp-Session-Id": b"&=%\xff"}, "", 200, "tools"),
        ({}, "?mode=other", 400, "list or search"),
    ],
)
def test_headers_and_the_query_are_checked(shop, headers, query, status, words):
    response = wire.post(shop, LIST, headers, query)
    assert (response.status_code, words in response.text) == (status, True)


@pytest.mark.parametrize(
    "value", [b"NaN", b"1e999", b'"\\ud800"', b'{"a":1,"a":2}', b"[" * 200 + b"]" * 200, b""]
)
def test_json_that_no_run_could_store_is_a_parse_error(shop, value):
    call = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":{"item":%s}}}'
    response = wire.post(shop, call % (shop.look.encode(), value))
    assert (response.status_code, response.json()["error"]["code"]) == (400, -32700)


def test_arguments_past_the_limit_are_refused(shop):
    assert "1 MB" in wire.call(shop, shop.look, {"item": "x" * 1_100_000})["error"]["message"]
    assert wire.post(shop, b" " * 3_200_000).status_code == 413


def test_a_misspelt_setting_in_meta_is_named(shop):
    params = {"name": shop.rows, "_meta": {"skill-console/contxt": {}}}
    assert "contxt" in wire.post(shop, {"method": "tools/call", "params": params}).json()["error"]["message"]


_METHODS = ["initialize", "tools/list", "tools/call", "prompts/get", "resources/read", "resources/list"]
_META = st.dictionaries(st.sampled_from(["skill-console/context", "skill-console/release"]), json_values)
_PARAMS = ["name", "arguments", "cursor", "uri", "capabilities", "requestState", "inputResponses"]


@settings(max_examples=50)
@given(
    st.fixed_dictionaries(
        {
            "params": st.dictionaries(st.sampled_from(_PARAMS), json_values)
            | st.fixed_dictionaries({"_meta": _META})
        },
        optional={"method": st.sampled_from(_METHODS), "id": json_values, "result": json_values},
    )
)
def test_no_message_is_an_internal_error(published, message):
    response = wire.post(published, message)
    assert response.status_code < 500
    assert not response.content or response.json().get("error", {}).get("code") not in (0, -32603)
