import gzip
import html
import json
import time
from base64 import b64encode
from urllib.parse import quote

import pytest

from skills_app.runtime.http import client
from skills_app.runtime.http.endpoints import Endpoint
from tests.support.builders import http_tool
from tests.support.upstream import Upstream

SECRET = 's3cr/et+"key"=='


def get(url, path="/items", seconds=30, **credentials):
    return client.send(
        Endpoint(url, **credentials), client.Request("GET", path, [("key", "forged")]), seconds
    )


@pytest.mark.parametrize(
    ("auth", "name", "arrived"),
    [
        ("bearer", "", lambda got: got.headers["Authorization"] == f"Bearer {SECRET}"),
        ("header", "X-Key", lambda got: got.headers["X-Key"] == SECRET),
        ("query", "key", lambda got: got.query == [("key", SECRET)]),
        (
            "basic",
            "me",
            lambda got: (
                got.headers["Authorization"] == f"Basic {b64encode(f'me:{SECRET}'.encode()).decode()}"
            ),
        ),
    ],
)
@pytest.mark.parametrize("is_json", [True, False])
def test_credentials_are_sent_and_stripped_from_an_echo(upstream, auth, name, arrived, is_json):
    def echo(handler):
        seen = {
            "url": handler.path,
            SECRET: list(handler.headers.values()),
            "inner": json.dumps(SECRET),
            "link": quote(SECRET),
            "escaped": [SECRET.replace("+", "\\u002B"), html.escape(SECRET).replace("/", "&#x2F;")],
        }
        handler.reply(seen if is_json else f"Bad request: {json.dumps(seen, indent=1)[:-1]}".encode())

    upstream.behaviour = echo
    echoed = str(get(upstream.url, auth=auth, auth_name=name, secret=SECRET).body)
    assert arrived(upstream.requests[0])
    assert "[secret]" in echoed
    assert "s3cr" not in echoed
    assert b64encode(f"me:{SECRET}".encode()).decode()[:12] not in echoed


def test_a_redirect_is_followed_only_inside_the_base_path(upstream):
    with Upstream() as other:
        for location in (
            f"{other.url}/api/a",
            "/admin",
            "/api-private/a",
            "/api/../a",
            "/api/%2e%2e/a",
            "/api/items",
        ):
            upstream.answers(status=302, Location=location)
            with pytest.raises(client.Failure):
                get(f"{upstream.url}/api")
        assert other.requests == []
    assert {each.path for each in upstream.requests} == {"/api/items"}

    upstream.behaviour = lambda handler: (
        handler.reply("here") if "moved" in handler.path else handler.reply(status=301, Location="moved")
    )
    assert get(f"{upstream.url}/api").body == "here"


@pytest.mark.parametrize("path", ["/../admin", "/%2e%2e/admin", "-private/a"])
def test_a_path_cannot_leave_the_base_path(upstream, path):
    with pytest.raises(client.Failure):
        get(f"{upstream.url}/api", path)
    assert upstream.requests == []


def test_a_redirected_write_is_not_sent_twice(runtime, upstream):
    upstream.answers(status=307, Location="/api/other")
    assert runtime.call(http_tool(method="POST")).error["code"] == "outcome_unknown"
    assert len(upstream.requests) == 1


@pytest.mark.parametrize("start", [b"X-Slow: ", b"Content-Length: 100000\r\n\r\n"])
def test_the_deadline_covers_a_slow_drip(upstream, start):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n" + start)
        while not upstream.released.is_set():
            handler.wfile.write(b"a")
            time.sleep(0.02)

    upstream.behaviour = drip
    with pytest.raises(client.Failure) as failure:
        get(upstream.url, seconds=0.5)
    assert failure.value.kind == "timeout"


def test_a_write_is_unknown_only_if_it_may_have_been_sent(runtime, upstream):
    upstream.behaviour = lambda handler: handler.connection.close()
    assert runtime.fresh_call(http_tool(method="POST")).error["code"] == "outcome_unknown"
    with Upstream() as stopped:
        runtime.connection = Endpoint(stopped.url)
    outcome = runtime.fresh_call(http_tool(method="POST"))
    assert (outcome.error["code"], outcome.error["retryable"]) == ("unavailable", True)
    assert "ConnectError" in outcome.trace["exception"]
    assert "Connection refused" in outcome.trace["exception"]
    assert "ConnectError" not in str(outcome.error)


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_reply_is_capped_in_size(upstream, is_packed):
    body = b"a" * (2 * 1024 * 1024 + 1)
    upstream.answers(gzip.compress(body), Content_Encoding="gzip") if is_packed else upstream.answers(body)
    with pytest.raises(client.Failure, match="2 MB"):
        get(upstream.url)


def test_a_reply_is_read_in_its_declared_encoding(upstream):
    upstream.answers('{"名称": "耳机"}'.encode("gbk"), Content_Type="application/json; charset=gbk")
    assert get(upstream.url).body == {"名称": "耳机"}
