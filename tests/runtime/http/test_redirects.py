from dataclasses import replace

import pytest

from skills_app.runtime.http.endpoints import Credential
from tests.support.builders import http_tool
from tests.support.upstream import Upstream

PARAMETERS = {"type": "object", "properties": {"text": {"type": "string"}}}


def post(runtime, **tool):
    return runtime.fresh_call(http_tool(method="POST") | {"parameters": PARAMETERS, **tool}, {"text": "a"})


def seen(upstream):
    return [(each.method, each.path.rpartition("/")[2], each.body) for each in upstream.requests[1:]]


@pytest.mark.parametrize("status", [302, 303])
def test_a_writes_result_is_fetched_with_the_cookies_that_the_redirect_set(runtime, upstream, status):
    cookies = (Credential("cookie", "tenant", "acme"), Credential("cookie", "sid", "old"))
    runtime.connection = replace(runtime.connection, more_credentials=cookies)
    moved = {"Location": "/api/7", "Set-Cookie": "sid=new; Path=/; HttpOnly"}
    upstream.answers_in_turn((None, status, moved), ({"id": 7}, 200))
    assert post(runtime).result == {"id": 7}
    assert seen(upstream) == [("GET", "7", b"")]
    headers = upstream.requests[1].headers
    assert headers["Cookie"] == "tenant=acme; sid=new"
    assert not {"content-type", "idempotency-key"} & {name.lower() for name in headers}
    post(runtime)
    assert upstream.requests[2].headers["Cookie"] == "tenant=acme; sid=old"


@pytest.mark.parametrize("status", [401, 404, 429, 503, None])
def test_a_write_whose_result_cannot_be_fetched_is_neither_refused_nor_sent_again(runtime, upstream, status):
    def serve(handler):
        if handler.command == "POST":
            return handler.reply(status=303, Location="/api/7")
        return handler.reply(status=status, Retry_After=0) if status else handler.connection.close()

    upstream.behaviour = serve
    with Upstream() as issuer:
        issuer.answers({"access_token": "the-token"})
        runtime.connection = replace(runtime.connection, auth="oauth2", secret="s", token_url=issuer.url)
        error = post(runtime, retries=3).error
    assert error["code"] == "outcome_unknown" and "took the request and redirected" in error["message"]
    assert seen(upstream) == [("GET", "7", b"")]


def test_a_writes_redirect_leads_nowhere_outside_the_connection(runtime, upstream):
    with Upstream() as other:
        for location in (f"{other.url}/api/7", "/login"):
            upstream.answers(status=303, Location=location)
            assert post(runtime).error["code"] == "outcome_unknown"
    assert (other.requests, [each.method for each in upstream.requests]) == ([], ["POST"] * 2)


@pytest.mark.parametrize("status", [301, 307, 308])
def test_only_what_may_be_repeated_is_posted_to_a_new_address(runtime, upstream, status):
    upstream.answers_in_turn(*[(None, status, {"Location": "/api/new"})] * 2, ("found", 200))
    assert post(runtime).error["code"] == "outcome_unknown"
    assert seen(upstream) == []
    assert post(runtime, risk="read").result == "found"
    assert seen(upstream)[1] == ("POST", "new", upstream.requests[0].body)
