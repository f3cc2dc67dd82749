"""A booking whose bags may only be added to, changed while a call waits on the real worker."""

import json
import threading

import pytest

from tests.support.builders import TEXT, branch, call, http_tool, object_of, workflow
from tests.support.model_server import calls
from tests.support.server import Server, eventually, ok, unique
from tests.support.upstream import Upstream

BAGS = {"type": "integer"}


class Airline:
    """Reads and writes go through a connection each. The writes' takes one call at a time."""

    def __init__(self, server, upstream):
        self.bags, self.name, self.is_holding = 5, unique("bags"), threading.Event()
        self.upstream, upstream.behaviour = upstream, self._serve
        name, reading, writing = self.name, server.connect(upstream.url), server.connect(upstream.url)
        ok(server.admin.put(f"connections/{writing}", json={"teams": ["shop"], "most_calls": 1}))
        reads, writes = {"connection": reading}, {"connection": writing}
        refusal = {"id": "no", "kind": "message", "text": "Bags can only be added.", "refusal": True}
        checks = call("booking", f"{name}_get"), branch("fewer", "input.bags < steps.booking.bags", [refusal])
        given, parameters = {"bags": "input.bags"}, object_of(["bags"], bags=BAGS)

        def flow(suffix, *steps, risk="write", parameters=parameters):
            return workflow(*steps, name=name + suffix, risk=risk, parameters=parameters)

        save = call("save", f"{name}_save", given)
        tools = [
            flow("", *checks, call("buy", f"{name}_buy", given), risk="destructive"),
            flow("_nested", call("inner", name, given), risk="destructive"),
            flow("_plain", *checks, save),
            flow("_slow", *checks, call("slow", f"{name}_look"), save),
            flow(
                "_late",
                *checks,
                call("save", f"{name}_save", {**given, "payer": "input.payer"}),
                parameters=object_of(["bags", "payer"], bags=BAGS, payer=TEXT),
            ),
            http_tool(f"{name}_get", path="/booking", binding=reads),
            http_tool(f"{name}_look", path="/hold", binding=reads),
            http_tool(f"{name}_hold", path="/hold", binding=writes),
            http_tool(f"{name}_save", "POST", "/set", {"bags": BAGS, "payer": TEXT}, writes),
            http_tool(f"{name}_buy", "POST", "/set", {"bags": BAGS}, writes, risk="destructive"),
        ]
        server.ship(server.put(name, keywords=[name], tools=tools))

    def _serve(self, handler):
        if handler.received.path == "/hold":
            self.is_holding.set()
            self.upstream.released.wait(60)
        if handler.received.path == "/set":
            self.bags = json.loads(handler.received.body)["bags"]
        handler.reply({"bags": str(self.bags)})


@pytest.fixture(scope="module")
def shipped(server):
    with Upstream() as upstream:
        yield Airline(server, upstream)


@pytest.fixture
def airline(shipped):
    shipped.bags = 5
    shipped.upstream.requests.clear()
    return shipped


def assert_refused(answer, airline):
    assert (answer["error"]["code"], airline.bags) == ("rejected", 8)
    assert "Bags can only be added." in answer["error"]["message"]


@pytest.mark.parametrize("suffix", ["", "_nested"])
def test_an_old_question_is_checked_again_when_it_is_confirmed(server, airline, suffix):
    six, eight = (ok(server.call(airline.name + suffix, {"bags": bags}))["run"] for bags in (6, 8))
    assert ok(server.agent.post(f"runs/{eight}/confirm"))["ok"]
    assert_refused(ok(server.agent.post(f"runs/{six}/confirm")), airline)
    trace = server.admin.get(f"traces/{six}").text
    assert '"bags":"5"' in trace and '"bags":"8"' in trace


def test_after_an_input(server, airline):
    waiting = ok(server.call(f"{airline.name}_late", {"bags": 6}, session="late"))
    assert waiting["error"]["code"] == "missing_argument"
    airline.bags = 8
    assert_refused(
        ok(server.call(f"{airline.name}_late", {"bags": 6, "payer": "A"}, session="late")), airline
    )


def test_after_a_busy_connection(server, airline):
    ok(server.call(f"{airline.name}_hold", wait=0))
    assert airline.is_holding.wait(60)
    run = ok(server.call(f"{airline.name}_plain", {"bags": 6}, wait=0))["run"]
    eventually(lambda: "booking" in airline.upstream.paths)
    eventually(lambda: ok(server.agent.get(f"runs/{run}?wait=0"))["state"] == "queued")
    airline.bags = 8
    airline.upstream.released.set()
    assert_refused(ok(server.agent.get(f"runs/{run}?wait=60")), airline)


def test_after_the_built_in_agent_asked_for_a_yes(server, airline, chatting):
    chatting.says(calls((airline.name, {"bags": 6})), "Six bags?", "That cannot be done.")
    asked = ok(server.agent.post("chat", json={"message": airline.name}))
    airline.bags = 8
    assert ok(server.agent.post(f"runs/{asked['run']}/confirm"))["answer"] == "That cannot be done."
    assert_refused(chatting.last_told(), airline)


def test_after_the_built_in_agent_asked_for_an_input(server, airline, chatting):
    late = f"{airline.name}_late"
    chatting.says(calls((late, {"bags": 6})), "Who pays?", calls((late, {"bags": 6, "payer": "A"})), "No.")
    asked = ok(server.agent.post("chat", json={"message": airline.name}))
    airline.bags = 8
    ok(server.agent.post("chat", json={"message": "A", "session": asked["session"]}))
    assert_refused(chatting.last_told(), airline)


def test_after_a_dead_worker(empty_installation, upstream):
    with Server(empty_installation, "--demo") as server:
        airline = Airline(server, upstream)
        run = ok(server.call(f"{airline.name}_slow", {"bags": 6}, wait=0))["run"]
        assert airline.is_holding.wait(60)
        server.kill_worker()
        airline.bags = 8
        upstream.released.set()
        assert_refused(ok(server.agent.get(f"runs/{run}?wait=60")), airline)
