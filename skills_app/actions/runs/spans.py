"""Exports ended runs as OpenTelemetry spans, named by the GenAI conventions.

Spans are made from the journal, off the path of any call. So a run that waited, or lost its worker, is
still one trace with each step once. They hold names and codes, and never what a user or a service said.
"""

import atexit
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any
from uuid import uuid5

from django.conf import settings
from django.db.models import prefetch_related_objects
from opentelemetry import trace
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind, Status, StatusCode, TraceFlags

from skills_app.models import Run, Step
from skills_app.runtime import tracing
from skills_app.runtime.errors import is_failure
from skills_app.runtime.guards import records
from skills_app.runtime.journal import SET_ASIDE
from skills_app.runtime.tracing import RunTrace
from skills_app.spec.jsontext import JsonObject

from .outcomes import Outcome, Use

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import SpanProcessor, TracerProvider


@dataclass
class _Span:
    name: str
    context: SpanContext
    parent: SpanContext
    start: datetime
    end: datetime
    attributes: dict[str, Any] = field(default_factory=dict)
    error: JsonObject | None = None
    kind: SpanKind = SpanKind.INTERNAL
    # Whatever its error's code says, as when nobody answered in time.
    is_refused: bool = False


def trace_of(run: Run) -> RunTrace:
    """Returns the trace that the run is part of: its caller's, or else one that has the run's id."""
    caller = tracing.span_in(run.trace_context) if run.trace_context else trace.INVALID_SPAN_CONTEXT
    if not (settings.OTLP_PROTOCOL and run.agent_id):
        return RunTrace(caller)
    trace_id = caller.trace_id or run.pk.int
    # The sampler looks at the id's low half, which in a UUID begins with two fixed bits.
    mixed = trace_id if caller.is_valid else trace_id >> 64
    verdict = _provider().sampler.should_sample(
        trace.set_span_in_context(NonRecordingSpan(caller)), mixed, ""
    )
    is_sampled = verdict.decision.is_sampled()  # type: ignore[no-untyped-call]
    flags = TraceFlags(TraceFlags.SAMPLED if is_sampled else TraceFlags.DEFAULT)
    return RunTrace(SpanContext(trace_id, run.pk.int % 2**64, False, flags, caller.trace_state), is_sampled)


def export(ended: dict[Run, list[Use]]) -> None:
    """Hands the runs' spans to the SDK, which sends them on a thread of its own."""
    if not (settings.OTLP_PROTOCOL and ended):
        return
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.util.instrumentation import InstrumentationScope

    steps, scope = defaultdict(list), InstrumentationScope("skill-console")
    for step in Step.objects.filter(run__in=list(ended)):
        steps[step.run_id].append(step)
    prefetch_related_objects(list(ended), "agent", "environment")
    for run, uses in ended.items():
        for each in _spans(run, steps[run.pk], uses):
            has_failed = each.error is not None and is_failure(each.error) and not each.is_refused
            code = {"error.type" if has_failed else "skill_console.refusal": (each.error or {}).get("code")}
            span = ReadableSpan(
                each.name,
                each.context,
                each.parent if each.parent.is_valid else None,
                _provider().resource,
                {name: value for name, value in (each.attributes | code).items() if value not in (None, "")},
                kind=each.kind,
                status=Status(StatusCode.ERROR if has_failed else StatusCode.UNSET),
                start_time=round(each.start.timestamp() * 1e6) * 1000,
                end_time=round(each.end.timestamp() * 1e6) * 1000,
                instrumentation_scope=scope,
            )
            _processor().on_end(span)


def _spans(run: Run, steps: list[Step], uses: list[Use]) -> Iterator[_Span]:
    if not (own := trace_of(run)).is_exported:
        return
    top = _run_span(run, own, uses)
    calls = records.calls_in(steps, {})
    judged_at = {call.step: call.now for call in calls}
    # A step that was taken over from another run has been exported with that one.
    taken = [step for step in steps if (step.finished_at or top.end) >= top.start]
    by_key = {step.key: span for step in taken if (span := _step_span(step, own, top))}

    def around(key: str) -> _Span:
        while key and key not in by_key:
            key = key.rpartition("/")[0]
        return by_key.get(key, top)

    for key, span in by_key.items():
        span.parent = around(key.partition(SET_ASIDE)[0].rpartition("/")[0]).context
        # A call's step is written down once its guards have passed.
        span.start = max(min(span.start, judged_at.get(key, span.start)), top.start)
        yield span
    for call in calls:
        start = max(call.now, top.start)
        end = max([start, *(each.finished_at for each in call.lookups if each.finished_at)])
        for number, verdict in enumerate(call.verdicts):
            facts = ("title", "skill", "mode", "otherwise", "outcome", "allowed")
            attributes = {f"skill_console.guard.{name}": getattr(verdict, name) for name in facts}
            context = own.span_of(uuid5(run.pk, f"{call.step} {number}"))
            yield _Span(f"guard {verdict.title}", context, around(call.step).context, start, end, attributes)
    yield top


def _run_span(run: Run, own: RunTrace, uses: list[Use]) -> _Span:
    assert run.agent
    attributes = {
        "gen_ai.agent.name": run.agent.name,
        "gen_ai.conversation.id": run.session,
        "skill_console.run": str(run.pk),
        "skill_console.environment": run.environment.slug,
        "skill_console.release": run.deployment.number if run.deployment else 0,
        "skill_console.outcomes": tuple(str(use.outcome) for use in uses if use.is_counted),
    }
    name, error = f"run {run.tool}", run.error
    if run.kind != Run.Kind.CALL:
        name, turn = f"invoke_agent {run.agent.name}", run.turn or {}
        attributes["gen_ai.operation.name"] = "invoke_agent"
        attributes["skill_console.skills"] = tuple(turn.get("skills", ()))
        attributes["skill_console.stop_reason"] = turn.get("stop_reason")
        # A use without a tool is the turn's own. Its calls have their spans.
        has_failed = uses[-1].outcome == Outcome.FAILED and not uses[-1].tool
        error = error or ({"code": uses[-1].code} if has_failed else None)
    end, caller = run.finished_at or run.created_at, tracing.span_in(run.trace_context)
    # A report is stored when its turn is over.
    start = min(run.created_at, end)
    return _Span(
        name,
        own.span,
        caller,
        start,
        end,
        attributes,
        error,
        SpanKind.SERVER,
        uses[-1].outcome == Outcome.REFUSED,
    )


def _step_span(step: Step, own: RunTrace, top: _Span) -> _Span | None:
    """Returns the span of a tool's or a model's step. The journal's other notes have none."""
    reported = timedelta(milliseconds=sum(each.get("ms", 0) for each in step.trace.get("attempts", [])))
    end = max(step.finished_at or step.started_at + reported, step.started_at)
    span = _Span("", own.span_of(step.idempotency_key), top.context, step.started_at, end, error=step.error)
    span.is_refused = "asks_the_user" in step.trace
    if step.tool:
        span.name = f"execute_tool {step.tool}"
        span.attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": step.tool,
            "gen_ai.tool.type": "extension",
            "http.response.status_code": step.trace.get("status"),
        }
    elif step.request and "messages" in step.request:
        usage = (step.result or {}).get("usage", {})
        span.name, span.kind = f"chat {step.request['model']}", SpanKind.CLIENT
        span.attributes = {
            "gen_ai.operation.name": "chat",
            # The protocol that we speak, whoever serves it.
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": step.request["model"],
            "gen_ai.usage.input_tokens": usage.get("prompt_tokens"),
            "gen_ai.usage.output_tokens": usage.get("completion_tokens"),
        }
    return span if span.name else None


@cache
def _provider() -> "TracerProvider":
    """Returns what the SDK makes of its standard variables: the sampler, and the resource."""
    from opentelemetry.sdk.resources import SERVICE_NAME, Resource
    from opentelemetry.sdk.trace import TracerProvider

    resource = Resource.create()
    if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
        resource = resource.merge(Resource({SERVICE_NAME: "skill-console"}))
    return TracerProvider(resource=resource)


@cache
def _processor() -> "SpanProcessor":
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    if settings.OTLP_PROTOCOL == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as by_grpc

        processor = BatchSpanProcessor(by_grpc.OTLPSpanExporter())
    else:
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as by_http

        processor = BatchSpanProcessor(by_http.OTLPSpanExporter())
    atexit.register(processor.shutdown)
    return processor
