"""Runs handlers in processes of their own, so that one which hangs or crashes costs only its call."""

import importlib
import math
import os
import queue
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from skills_app.runtime import tracing
from skills_app.runtime.errors import ToolError
from skills_app.runtime.handlers import Call, Handler
from skills_app.runtime.http.client import Failure
from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject

_MOST_IDLE = 4


class _Process:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self.child = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )

    def ask(self, location: str, call: Call, seconds: float) -> JsonObject:
        try:
            self.pipe.send((location, call, seconds, tracing.current_headers()))
            if self.pipe.poll(seconds):
                answer: JsonObject = jsontext.loads(self.pipe.recv_bytes())
                return answer
            failure = Failure("timeout", f"No result within {seconds:.3g} seconds.")
        except (EOFError, OSError):
            failure = Failure("crash", "The handler's process ended.")
        self.end()
        raise failure

    def end(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
        self.pipe.close()


_idle: queue.LifoQueue[_Process] = queue.LifoQueue(_MOST_IDLE)


def run(handler: Handler, call: Call, seconds: float) -> Any:
    process = _idle_process() or _Process()
    answer = process.ask(handler.location, call, seconds)
    try:
        _idle.put_nowait(process)
    except queue.Full:
        process.end()
    if call.connection:
        answer = call.connection.endpoint.scrub(answer)
    if "error" in answer:
        raise ToolError(**answer["error"])
    if "exception" in answer:
        raise Failure(answer["kind"], answer["exception"])
    return answer["result"]


def _idle_process() -> _Process | None:
    with suppress(queue.Empty):
        while (process := _idle.get_nowait()).child.poll() is not None:
            process.pipe.close()
        return process
    return None


def _answer(location: str, call: Call) -> bytes:
    try:
        module, _colon, name = location.partition(":")
        answer = jsontext.dumps({"result": getattr(importlib.import_module(module), name)(call)}).encode()
        jsontext.loads(answer)
        if len(answer) > limits.REPLY_BYTES:
            raise Failure("refused", "The result is larger than 2 MB.")
    except ToolError as error:
        return jsontext.dumps({"error": error.as_json()}).encode()
    except Failure as failure:
        return jsontext.dumps({"kind": failure.kind, "exception": str(failure)}).encode()
    except Exception:
        return jsontext.dumps({"kind": "crash", "exception": traceback.format_exc()[-4000:]}).encode(
            errors="replace"
        )
    return answer


def _serve(pipe: Connection) -> None:
    with suppress(EOFError, BrokenPipeError):
        while True:
            location, call, seconds, trace_context = pipe.recv()
            # Ends a hung handler even if its worker was killed.
            signal.alarm(math.ceil(seconds) + 1)
            with tracing.within(tracing.span_in(trace_context)):
                pipe.send_bytes(_answer(location, call))
            signal.alarm(0)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
