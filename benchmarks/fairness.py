"""One agent's call while other parties are in trouble, beside the same call on a quiet installation."""

import json
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from tests.support.builders import http_tool, object_of, skill_data
from tests.support.server import Server, eventually, installation, ok

from . import no_op_service, raw_http, rounds, tables

HANGING, CALLS_EACH, BURST, SUBMITTED = 5, 8, 600, 1_000
IMPORTED = int(os.environ.get("BENCH_IMPORTED", 4_900))
MOST_TIMES, MOST_MILLISECONDS = 2, 1_000
_HANG_SECONDS, _PAUSE_SECONDS, _QUIET_CALLS = 5, 0.05, 40


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        no_op_service.running() as service,
        _silent_service() as silent,
        installation(Path(folder) / "home") as environment,
        Server(environment, "--demo") as server,
    ):
        hanging = [f"hanging_{number}" for number in range(HANGING)]
        tools = [
            http_tool(name, binding={"connection": server.connect(silent)}, timeout=_HANG_SECONDS, retries=0)
            for name in hanging
        ]
        tools.append(http_tool("healthy", binding={"connection": server.connect(service)}))
        server.ship(server.put("measured", tools=tools))
        other = server.new_agent(sees_everything=True)
        post = rounds.Poster(server.url, {"Authorization": other.headers["Authorization"]})

        def probe() -> None:
            reply = post("/api/v1/tools/healthy/call", {"arguments": {}})
            assert reply.get("result") == no_op_service.REPLY, reply

        eventually(lambda: server.call("healthy", agent=other).json().get("ok"), 300)
        tables.header(
            "Meanwhile", "Median ms", "Usual ms", "Ratio", "Slowest ms", "Calls", "Lasted s", "Target"
        )
        for title, trouble in {
            f"{HANGING} connections hang": partial(_queue, server, hanging * CALLS_EACH),
            f"A burst of {BURST} calls": partial(_queue, server, ["healthy"] * BURST),
            f"{IMPORTED:,} skills are imported": partial(_import, server.editor, _library()),
            f"{min(SUBMITTED, IMPORTED):,} skills are submitted": partial(_submit, server),
        }.items():
            _measure(title, probe, trouble)


def _measure(title: str, probe: rounds.Work, trouble: rounds.Work) -> None:
    usual = _times(probe, lambda count: count < _QUIET_CALLS)
    with ThreadPoolExecutor(1) as thread:
        began, going = time.perf_counter(), thread.submit(trouble)
        times = _times(probe, lambda count: not (count and going.done()))
        seconds = time.perf_counter() - began
        going.result()
    ratio = median(times) / median(usual)
    is_met = ratio <= MOST_TIMES and max(times) <= MOST_MILLISECONDS
    figures = (f"{median(times):.1f}", f"{median(usual):.1f}", f"{ratio:.2f}×", f"{max(times):.0f}")
    tables.row(title, *figures, len(times), f"{seconds:.1f}", "met" if is_met else "MISSED")


def _times(probe: rounds.Work, goes_on: Callable[[int], bool]) -> list[float]:
    times: list[float] = []
    while goes_on(len(times)):
        began = time.perf_counter()
        probe()
        times.append(1000 * (time.perf_counter() - began))
        time.sleep(_PAUSE_SECONDS)
    return times


@contextmanager
def _silent_service() -> Iterator[str]:
    """It lets connections in, and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def _queue(server: Server, tools: list[str]) -> None:
    """Sends all the calls at once, each on a connection of its own, and returns when they have ended."""
    body = b'{"arguments":{}}'
    headers = {"Authorization": f"Bearer {server.demo['agent_key']}", "Content_Length": str(len(body))}
    with ExitStack() as stack:
        connections = [stack.enter_context(raw_http.Connection(server.url)) for _tool in tools]
        for connection, tool in zip(connections, tools, strict=True):
            connection.sendall(
                raw_http.request("POST", f"/api/v1/tools/{tool}/call?wait=0", **headers) + body
            )
        for _tool, answered in zip(tools, raw_http.replies(connections), strict=False):
            assert answered.status in (200, 202), answered.status
    # The probe's own call may be under way.
    while (
        sum((queue := ok(server.admin.get("status"))["queues"][0])[key] for key in ("waiting", "running")) > 1
    ):
        assert queue["oldest_seconds"] < 600
        time.sleep(0.5)


def _library() -> bytes:
    parameters = object_of(["id"], id={"type": "string", "description": "The number of the form"})
    skills = [
        skill_data(
            f"form_{number}",
            description=f"Use when someone asks about form {number}.",
            examples=[f"Where is form {number}?", f"I need form {number}"],
            tools=[
                {"name": f"form_{number}", "parameters": parameters, "binding": {"kind": "table", "reply": 1}}
            ],
        )
        for number in range(IMPORTED)
    ]
    return json.dumps(skills).encode()


def _import(editor: httpx.Client, content: bytes) -> None:
    report = ok(editor.post("imports", params={"team": "shop"}, content=content, timeout=3600))
    assert len(report["created"]) == IMPORTED, report["errors"][:3]


def _submit(server: Server) -> None:
    server.submit(*(f"form_{number}" for number in range(min(SUBMITTED, IMPORTED))))


if __name__ == "__main__":
    main()
