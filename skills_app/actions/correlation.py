"""The ids of the current request and run, for log lines, and the trace that the caller is in."""

from contextvars import ContextVar

request_id: ContextVar[str] = ContextVar("request_id", default="")
run_id: ContextVar[str] = ContextVar("run_id", default="")
trace_context: ContextVar[dict[str, str] | None] = ContextVar("trace_context", default=None)
