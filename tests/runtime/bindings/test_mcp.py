"""Against servers made with the official SDK, 2.x and 1.x, over both transports."""

import base64
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from skills_app.runtime import tracing
from skills_app.runtime.bindings import mcp, mcp_sse
from skills_app.runtime.http.client import Failure
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec import limits
from tests.support.builders import TEXT, object_of
from tests.support.mcp_upstream import EVERY_KIND, IMAGE, LINK, NOTES, PDF, PNG, WAV, mcp_upstream
from tests.support.server import eventually, unique

WHOLE = {"type": "integer"}
HTTP, SSE = "/mcp", "/old/sse"
both = pytest.mark.parametrize("path", [HTTP, SSE])


@pytest.fixture(scope="module", params=["2.x", "1.x"])
def address(request):
    python = sys.executable if request.param == "2.x" else os.environ.get("TEST_MCP_1_PYTHON")
    if not python:
        pytest.skip("needs TEST_MCP_1_PYTHON, which .ci/mcp-peers sets")
    with mcp_upstream(python) as url:
        yield url


only_new = pytest.mark.parametrize("address", ["2.x"], indirect=True)


@pytest.fixture
def connected(runtime, address):
    runtime.connection = Endpoint(address, "bearer", secret="very-secret")
    yield runtime
    for stream in list(mcp_sse.streams.values()):
        stream.close()
    eventually(lambda: not mcp_sse.streams)


class Store:
    def __init__(self):
        self.ticket, self.lock = "", threading.Lock()

    def load(self):
        return self.ticket

    def replace(self, old, new):
        with self.lock:
            self.ticket = new if self.ticket == old else self.ticket
            return self.ticket


def mcp_tool(path=HTTP, tool="count", **fields):
    binding = {"kind": "mcp", "connection": "shop", "path": path, "tool": tool}
    parameters = object_of(shelf=WHOLE, size=WHOLE, item=TEXT, result={"type": "object"}) | {"required": []}
    return {"name": "boxes", "risk": "read", "parameters": parameters, "binding": binding, **fields}


def echoed(runtime, *blocks, structured=None, **fields):
    result = {"content": list(blocks)} | ({} if structured is None else {"structuredContent": structured})
    return runtime.fresh_call(mcp_tool(tool="echo", **fields), {"result": result})


def text(words):
    return {"type": "text", "text": words}


def add(runtime, path, item):
    return runtime.fresh_call(mcp_tool(path, "add", risk="write"), {"item": item})


@both
def test_tools_are_listed_and_called_with_the_connections_credentials(connected, path):
    assert [tool["name"] for tool in mcp.list_tools(connected.connection, path)][:2] == ["count", "add"]
    assert connected.call(mcp_tool(path), {"shelf": "0"}).result == {"boxes": 4, "heard": "Bearer [secret]"}
    eventually(lambda: not mcp_sse.streams)


@both
def test_the_servers_own_error_is_a_refusal(connected, path):
    error = connected.call(mcp_tool(path), {"shelf": -1}).error
    assert (error["code"], "No such shelf." in error["message"]) == ("rejected", True)


@only_new
@pytest.mark.parametrize(("path", "store"), [(HTTP, None), (HTTP, Store), (SSE, Store)])
def test_a_write_is_in_doubt_only_once_the_call_itself_was_sent(connected, path, store):
    connected.store = store and store()
    assert connected.call(mcp_tool("/nothing", risk="write"), {"shelf": 0}).error["code"] == "unavailable"
    assert not connected.fresh_call(mcp_tool(path), {"shelf": 0}).error
    slow = connected.fresh_call(mcp_tool(path, risk="write", timeout=2), {"shelf": 60})
    assert slow.error["code"] == "outcome_unknown"


def test_blocks_of_every_kind_are_passed_on_in_order(connected):
    words, image, audio, notes, bill, link = echoed(connected, *EVERY_KIND).result["_content"]
    assert (words, notes, link) == (EVERY_KIND[0], NOTES, LINK)
    assert [file.content for file in connected.files] == [PNG, WAV, PDF]
    assert [each["file"]["media_type"] for each in (image, audio)] == ["image/png", "audio/wav"]
    assert (bill["file"]["name"], bill["uri"]) == ("b.pdf", "file:///bills/b.pdf")
    assert list(echoed(connected, IMAGE).result) == ["file"]


def test_texts_alone_are_one_text_or_its_json(connected):
    assert echoed(connected, text("a"), text(""), text("very-secret")).result == "a\n\n[secret]"
    assert echoed(connected, text('{"a": 1}')).result == {"a": 1}


def test_structured_content_keeps_the_blocks_that_do_not_repeat_it(connected):
    closed = object_of(left=WHOLE) | {"additionalProperties": False}
    assert echoed(connected, text('{ "left": 3 }'), structured={"left": 3}).result == {"left": 3}
    assert connected.fresh_call(mcp_tool(tool="shelves")).result == {"result": [{"shelf": 1}, {"shelf": 2}]}
    outcome = echoed(connected, text("Few left."), LINK, structured={"left": "3"}, output=closed)
    assert outcome.result == {"left": 3, "_content": [text("Few left."), LINK]}


@only_new
@both
def test_a_file_may_be_larger_than_a_text(connected, path):
    size = limits.REPLY_BYTES + 1
    assert connected.call(mcp_tool(path, "picture"), {"size": size}).result["file"]["size"] == size


@only_new
def test_a_broken_file_fails_the_call_by_name(connected):
    for data in ("A", "!!!!", "图"):
        assert "base64" in echoed(connected, IMAGE | {"data": data}).error["message"]
    leak = IMAGE | {"data": base64.b64encode(b"\x89 very-secret").decode()}
    assert ("withheld" in echoed(connected, leak).error["message"], connected.files) == (True, [])


@only_new
@both
def test_each_call_of_a_session_passes_on_its_own_trace(connected, path):
    options = {"store": Store(), "keep_file": None}
    for trace_id in ("a" * 32, "b" * 32):
        with tracing.within(tracing.span_in({"traceparent": f"00-{trace_id}-{'c' * 16}-01"})):
            reply = mcp.call_tool(connected.connection, path, "traced", {}, 30, **options)
        assert trace_id in reply.body["result"]


@both
def test_state_is_kept_between_the_calls_of_one_session_only(connected, path):
    mine, theirs, carts = Store(), Store(), []
    for connected.store, item in [(mine, "a"), (theirs, "b"), (None, "c"), (None, "d"), (mine, "e")]:
        carts.append(add(connected, path, item).result["cart"])
    assert carts == [["a"], ["b"], ["c"], ["d"], ["a", "e"]]


@both
def test_first_calls_at_once_share_one_session_and_each_gets_its_own_reply(connected, path):
    store, items = Store(), list("abcd")

    def call(item):
        options = {"store": store, "keep_file": None}
        return mcp.call_tool(connected.connection, path, "add", {"item": item}, 30, **options).body

    with ThreadPoolExecutor() as pool:
        assert [each["item"] for each in pool.map(call, items)] == items
    assert sorted(call("e")["cart"]) == [*items, "e"]


@pytest.mark.parametrize(("path", "status"), [(HTTP, 404), (HTTP, 400), (SSE, 404)])
def test_a_forgotten_session_is_replaced_and_the_write_is_sent_once(connected, address, path, status):
    connected.store, item = Store(), unique("item")
    assert not add(connected, path, "a").notes
    httpx.get(f"{address}/forget/{status}")
    outcome = add(connected, path, item)
    assert (outcome.result["cart"], "new session" in outcome.notes[0]) == ([item], True)
    assert add(connected, path, "b").result["cart"] == [item, "b"]
    assert httpx.get(f"{address}/forget/{status}").json().count(item) == 1


@only_new
def test_a_server_without_sessions_is_called_without_one(connected):
    connected.store = Store()
    assert [add(connected, "/modern", item).result["cart"] for item in "ab"] == [["a"], ["b"]]


@only_new
def test_streams_are_closed_when_too_many_or_idle(connected, monkeypatch):
    monkeypatch.setattr(limits, "MCP_STREAMS", 1)
    first = connected.store = Store()
    add(connected, SSE, "a")
    connected.store = Store()
    add(connected, SSE, "b")
    eventually(lambda: len(mcp_sse.streams) == 1)
    monkeypatch.setattr(limits, "MCP_STREAM_SECONDS", 1)
    connected.store = first
    assert "new session" in add(connected, SSE, "c").notes[0]
    eventually(lambda: not mcp_sse.streams)


@only_new
def test_an_endpoint_event_cannot_lead_outside_the_connection(address, upstream):
    for target in (f"{upstream.url}/leads-to/", "/old/messages/", "../old/messages/"):
        with pytest.raises(Failure, match="outside the connection") as failure:
            mcp.list_tools(Endpoint(f"{address}/leads-to"), f"/{target.encode().hex()}")
        # Refused, and not left to run into the time limit.
        assert (failure.value.kind, failure.value.maybe_sent) == ("refused", False)
    assert upstream.requests == []


@pytest.mark.parametrize(("is_personal", "code"), [(False, "unavailable"), (True, "forbidden")])
def test_a_refused_token_of_the_users_own_asks_them_to_sign_in(runtime, upstream, is_personal, code):
    upstream.answers({}, 401)
    runtime.connection = Endpoint(upstream.url, "bearer", secret="very-secret", is_personal=is_personal)
    runtime.store = Store()
    assert add(runtime, HTTP, "a").error["code"] == code
