from base64 import b64encode
from urllib.parse import parse_qs

import pytest

from skills_app.runtime.http.endpoints import Endpoint
from tests.support.builders import http_tool
from tests.support.upstream import Upstream


@pytest.fixture
def issuer(runtime):
    with Upstream() as service:
        address = runtime.connection.base_url
        runtime.connection = Endpoint(
            address, "oauth2", "shop", "client-secret", f"{service.url}/token", "orders"
        )
        service.answers_in_turn(*(({"access_token": f"token-{n}", "expires_in": 3600}, 200) for n in (1, 2)))
        yield service


def test_a_token_is_fetched_once_and_neither_it_nor_the_secret_comes_back(runtime, upstream, issuer):
    upstream.behaviour = lambda handler: handler.reply([handler.headers["Authorization"], "client-secret"])
    assert [runtime.fresh_call(http_tool()).result for _ in range(2)] == [["Bearer [secret]", "[secret]"]] * 2
    [asked] = issuer.requests
    assert asked.headers["Authorization"] == f"Basic {b64encode(b'shop:client-secret').decode()}"
    assert parse_qs(asked.body.decode()) == {"grant_type": ["client_credentials"], "scope": ["orders"]}


def test_a_revoked_token_is_replaced(runtime, upstream, issuer):
    upstream.answers_in_turn((None, 401), ("fine", 200))
    assert runtime.call(http_tool(method="POST")).result == "fine"
    assert [each.headers["Authorization"] for each in upstream.requests] == [
        "Bearer token-1",
        "Bearer token-2",
    ]


def test_credentials_go_in_the_body_for_a_server_that_refuses_basic_auth(runtime, issuer):
    issuer.answers_in_turn((None, 401), ({"access_token": "token"}, 200))
    assert runtime.call(http_tool()).error is None
    assert parse_qs(issuer.requests[1].body.decode())["client_secret"] == ["client-secret"]


def test_without_a_token_a_write_is_known_not_to_have_been_sent(runtime, upstream, issuer):
    issuer.answers({"error": "invalid_client"}, 401)
    assert (runtime.call(http_tool(method="POST")).error["code"], upstream.requests) == ("unavailable", [])
