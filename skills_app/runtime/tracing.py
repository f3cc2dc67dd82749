"""Passes a run's W3C trace context on to whatever its steps call."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from opentelemetry import context, trace
from opentelemetry.trace import NonRecordingSpan, SpanContext
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_W3C = TraceContextTextMapPropagator()
# What the standard asks a service to pass on.
_MOST_CHARACTERS = 512


def headers_in(given: Mapping[str, Any]) -> dict[str, str]:
    """Returns the valid `traceparent` and `tracestate` of headers, or of MCP's `_meta`."""
    usable = {
        name: text
        for name in _W3C.fields
        if isinstance(text := given.get(name), str) and len(text) <= _MOST_CHARACTERS
    }
    found: dict[str, str] = {}
    _W3C.inject(found, _W3C.extract(usable))
    return found


def span_in(headers: Mapping[str, str]) -> SpanContext:
    return trace.get_current_span(_W3C.extract(headers)).get_span_context()


def current_headers() -> dict[str, str]:
    found: dict[str, str] = {}
    _W3C.inject(found)
    return found


@contextmanager
def within(span: SpanContext) -> Iterator[None]:
    token = context.attach(trace.set_span_in_context(NonRecordingSpan(span)))
    try:
        yield
    finally:
        context.detach(token)


@dataclass(frozen=True)
class RunTrace:
    # The run's own span if it is exported, and else its caller's.
    span: SpanContext = trace.INVALID_SPAN_CONTEXT
    is_exported: bool = False

    def span_of(self, id: UUID) -> SpanContext:
        """Returns a span of this trace. Its id comes from a stored one, so any worker finds the same."""
        span = self.span
        return SpanContext(span.trace_id, id.int % 2**64, False, span.trace_flags, span.trace_state)

    def sending(self, idempotency_key: str) -> AbstractContextManager[None]:
        """Surrounds the requests of one step."""
        if not self.span.is_valid:
            return nullcontext()
        return within(self.span_of(UUID(idempotency_key)) if self.is_exported else self.span)
