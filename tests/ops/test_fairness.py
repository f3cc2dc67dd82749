"""One party's trouble stays theirs, on a real server. The tests judge order and progress, and no times."""

import json
import os
import signal
import sqlite3
import threading
from contextlib import ExitStack

import psutil
import pytest

from console.ops.fair_pool import Scheduler
from skills_app.runtime import waits
from tests.support.builders import http_tool, skill_data
from tests.support.server import Server, eventually, installation, ok, unique
from tests.support.upstream import Upstream

THREADS = 4


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with (
        installation(tmp_path_factory.mktemp("fair") / "home") as environment,
        Server(environment | {"SKILL_CONSOLE_WORKER_THREADS": str(THREADS)}, "--demo") as server,
    ):
        server.other = server.new_agent(sees_everything=True)
        yield server
    assert "Traceback" not in server.output, server.output


def test_no_call_waits_for_hanging_connections_look_ups_or_models(small):
    with ExitStack() as stack:
        *services, looked_up, model, healthy = [stack.enter_context(Upstream()) for _each in range(8)]
        for each in (*services, looked_up, model):
            each.holds_replies()
        names = [*(f"hangs_{number}" for number in range(5)), "looked_up", "healthy"]
        tools = [
            http_tool(name, binding={"connection": small.connect(service.url)}, timeout=100)
            for name, service in zip(names, [*services, looked_up, healthy], strict=True)
        ]
        tools.append({"name": "guarded", "binding": {"kind": "table", "reply": {"done": True}}})
        guard = {"title": "Fine", "tools": ["guarded"], "require": "lookups.it.fine", "message": "No."}
        guard["lookups"] = [{"id": "it", "tool": "looked_up"}]
        small.ship(small.put("troubled", tools=tools, guards=[guard]))
        ok(small.admin.put("models/hanging", json={"base_url": model.url, "model": "m"}))

        runs = [ok(small.call(tool, wait=0))["run"] for tool in [*names[:5], "guarded"] * 3]
        for agent in [small.agent] * THREADS + [small.other]:
            ok(agent.post("chat?wait=0", json={"message": "Is P10023 in stock?"}))
        # Each connection is at its cap, and so is the first agent's chat.
        counts = [THREADS // 2] * 6 + [THREADS * 3 // 4 + 1]
        eventually(lambda: [len(each.requests) for each in (*services, looked_up, model)] == counts)

        assert ok(small.call("healthy", agent=small.other))["ok"]
        assert ok(small.call("healthy"))["ok"]
        assert {ok(small.agent.get(f"runs/{run}"))["state"] for run in runs} <= {"running", "queued"}
        for each in (*services, looked_up, model):
            each.released.set()
        assert all(ok(small.agent.get(f"runs/{run}?wait=60"))["ok"] for run in runs)


def test_a_call_overtakes_another_agents_burst(small, upstream):
    tool = small.ship_http_tool(upstream.url, parameters={"who": {"type": "string"}})
    worker = psutil.Process(small.worker_pid())
    # All are queued before any is taken, however fast the machine is.
    with ExitStack() as stack:
        stack.callback(worker.resume)
        _suspend_outside_a_write(small, worker)
        burst = [ok(small.call(tool, {"who": "burst"}, wait=0))["run"] for _each in range(80)]
        single = ok(small.call(tool, {"who": "other"}, agent=small.other, wait=0))["run"]
    assert ok(small.other.get(f"runs/{single}?wait=60"))["ok"]
    assert all(ok(small.agent.get(f"runs/{run}?wait=60"))["ok"] for run in burst)
    order = [dict(each.query)["who"] for each in upstream.requests]
    assert len(order) == 81
    assert order.index("other") < 60


def _suspend_outside_a_write(server, worker):
    if "DATABASE_URL" in server.environment:
        return worker.suspend()

    with sqlite3.connect(server.home / "console.sqlite3", timeout=30) as database:
        database.execute("BEGIN IMMEDIATE")
        worker.suspend()
        eventually(lambda: worker.status() == psutil.STATUS_STOPPED)
    return database.close()


def test_an_import_outlasts_a_killed_worker_and_reports_every_skill_once(small):
    names = [unique("form") for _each in range(250)]
    content = json.dumps([skill_data(name) for name in names])
    address = small.editor.post("imports?team=shop&background=true", content=content).headers["Location"]

    def progress():
        return ok(small.editor.get(small.url + address))

    eventually(lambda: progress()["imported"])
    for process in psutil.Process(small.worker_pid()).children():
        os.kill(process.pid, signal.SIGKILL)
    cut_short = progress()
    assert cut_short["imported"] < cut_short["total"] == len(names)
    small.put(names[0], description="Edited meanwhile.")
    report = eventually(lambda: progress()["report"], 120)
    assert (report["created"], report["updated"], report["errors"]) == (names, [], [])
    assert ok(small.editor.get(f"skills/{names[0]}/draft"))["description"] == "Edited meanwhile."


def test_a_burst_keeps_to_one_slot_while_another_agent_calls(monkeypatch):
    monkeypatch.setattr("console.ops.fair_pool._COMPANY_SECONDS", 600)
    scheduler, seen = Scheduler(slots=3, share=2), []
    may_begin, may_end = threading.Event(), threading.Event()
    scheduler.submit("other", lambda: None)
    for _each in range(2):
        scheduler.submit("burst", lambda: may_begin.wait(60))
    for number in range(10):
        scheduler.submit("burst", lambda number=number: (seen.append(number), may_end.wait(60)))
    may_begin.set()
    eventually(lambda: seen and scheduler.busy() == 1)
    assert seen == [0]
    may_end.set()
    eventually(lambda: len(seen) == 10)
    scheduler.stop()


def test_agents_take_turns_for_a_slot_and_a_waiting_run_holds_none():
    scheduler, order = Scheduler(slots=1, share=1), []
    may_wait, may_end = threading.Event(), threading.Event()

    def first():
        may_wait.wait(60)
        with waits.waiting():
            may_end.wait(60)
        order.append("first")

    scheduler.submit("a", first)
    for run in ("a1", "a2", "a3", "b1", "c1", "b2"):
        scheduler.submit(run[0], lambda run=run: order.append(run))
    may_wait.set()
    eventually(lambda: len(order) == 6)
    may_end.set()
    scheduler.stop()
    assert (order, scheduler.busy()) == (["a1", "b1", "c1", "a2", "b2", "a3", "first"], 0)
