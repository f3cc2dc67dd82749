"""`kill -9` of the worker at random points. TEST_KILLS sets how often."""

import os
import random
import time
from collections import Counter

from tests.support.builders import TEXT, call, object_of, workflow
from tests.support.server import Server, eventually, ok
from tests.support.shop import shop_of

KILLS = int(os.environ.get("TEST_KILLS", "2"))
RUNS_A_KILL = 6


def two_writes():
    def write(name):
        return call(name, "change_address", {"order_id": '"A1002"', "address": f'input.mark + " {name}"'})

    steps = write("first"), call("read", "query_stock", {"product_id": '"P10023"'}), write("second")
    return workflow(
        *steps, risk="write", parameters=object_of(["mark"], mark=TEXT, user_id=TEXT), context=["user_id"]
    )


def test_every_accepted_run_ends_and_no_write_is_made_twice(empty_installation):
    chance, runs = random.Random(4), {}
    with Server(empty_installation, "--demo") as server, shop_of(server) as shop:
        server.ship(server.put("flow", tools=[two_writes()]))
        shop.put("/switches", json={"delay_seconds": 0.1})
        for kill in range(KILLS):
            # Else the kill would hit a worker that is still loading.
            assert ok(server.call("query_stock", {"product_id": "P10023"}, wait=60))["ok"]
            for mark in (f"run {kill}.{number}" for number in range(RUNS_A_KILL)):
                runs[mark] = ok(server.call("flow", {"mark": mark}, wait=0))["run"]
            time.sleep(chance.uniform(0, 0.6))
            killed = server.worker_pid()
            server.kill_worker()
            eventually(lambda killed=killed: server.worker_pid() not in (None, killed))
        ends = {mark: ok(server.agent.get(f"runs/{run}?wait=60")) for mark, run in runs.items()}
        written = Counter(entry["address"] for entry in shop.get("/").json()["ledger"])

    outcomes = Counter(end["error"]["code"] if "error" in end else end["state"] for end in ends.values())
    print(f"{KILLS} kills, {len(runs)} runs: {dict(outcomes)}; {written.total()} writes")
    assert {end["state"] for end in ends.values()} <= {"succeeded", "failed"}
    assert set(written.values()) == {1}
    # Whatever was written is owned up to: as a success, as done before a failure, or as in doubt.
    for mark, end in ends.items():
        if f"{mark} first" in written and not end["ok"]:
            assert end["error"]["code"] == "outcome_unknown" or end["error"]["done"]
    assert all(
        f"{mark} {name}" in written for mark, end in ends.items() if end["ok"] for name in ("first", "second")
    )
