"""Trace context passed on, and runs exported as spans."""

import os
import pty
import select
import socket
import subprocess
import termios
from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.core.exceptions import ImproperlyConfigured
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from console.ops.environment import otlp_protocol
from skills_app.actions.runs import spans
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.actions.runs.outcomes import uses_in_run
from skills_app.models import Run
from skills_app.runtime import tracing
from skills_app.runtime.bindings import python
from skills_app.runtime.handlers import Call, Connection
from skills_app.runtime.http.endpoints import Endpoint
from tests import stack
from tests.support.handlers import fetch
from tests.support.model_server import calls
from tests.support.refund_desk import LARGE, Service, refund_skill
from tests.support.server import Server, eventually, installation, ok
from tests.support.upstream import Upstream

pytestmark = pytest.mark.embedded_only

CALLER = "00f067aa0ba902b7"


def new_trace(flags="01"):
    trace_id = uuid4().hex
    return trace_id, {"traceparent": f"00-{trace_id}-{CALLER}-{flags}", "tracestate": "shop=1"}


def test_without_export_the_callers_context_is_passed_on_as_it_came(server, upstream):
    tool, (_id, headers) = server.ship_http_tool(upstream.url), new_trace()
    ok(server.call(tool, headers=headers))
    ok(server.call(tool, headers={"traceparent": "00-nonsense", "tracestate": "shop=1"}))
    meta = {"name": tool, "arguments": {}, "_meta": headers}
    over_mcp = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": meta}
    accept = {"Accept": "application/json, text/event-stream"}
    assert server.agent.post(f"{server.url}/mcp", json=over_mcp, headers=accept).is_success
    sent = [
        {name: each.headers[name] for name in headers if name in each.headers} for each in upstream.requests
    ]
    assert sent == [headers, {}, headers]


def test_a_handlers_requests_carry_the_context(upstream):
    _id, headers = new_trace()
    call = Call({"path": "/"}, {}, Connection(Endpoint(upstream.url)))
    with tracing.within(tracing.span_in(headers)):
        python.run(fetch, call, 30)
    assert upstream.requests[0].headers["traceparent"] == headers["traceparent"]


@pytest.fixture(scope="module")
def exporting(tmp_path_factory):
    with Upstream() as collector, installation(tmp_path_factory.mktemp("otel") / "home") as environment:
        collector.answers(b"")
        environment |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        with Server(environment, "--demo") as server, Upstream() as upstream:
            server.ship(server.put("refunds", **refund_skill(server.connect(upstream.url))))
            server.collector, server.service = collector, Service(upstream)
            yield server
        assert "Traceback" not in server.output, server.output


def exported(server, trace_id, top):
    """The trace's spans by id, once its top one has come, which is the last."""

    def found():
        batches = [ExportTraceServiceRequest.FromString(each.body) for each in server.collector.requests]
        every = [span for it in batches for by in it.resource_spans for span in by.scope_spans[0].spans]
        own = [span for span in every if span.trace_id.hex() == trace_id]
        return any(span.name.startswith(top) for span in own) and own

    by_id = {span.span_id.hex(): span for span in eventually(found)}
    assert len(by_id) == len(found())
    return by_id


def tree(by_id):
    return sorted((getattr(by_id.get(it.parent_span_id.hex()), "name", ""), it.name) for it in by_id.values())


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_a_call_that_waited_is_one_trace_with_its_guards_and_no_values(exporting):
    trace_id, headers = new_trace()
    run = exporting.call("refund", LARGE | {"card": "6222"}, session="s1", headers=headers).json()["run"]
    ok(exporting.admin.post(f"escalations/{run}/allow"))
    by_id = exported(exporting, trace_id, "run")
    assert tree(by_id) == [
        ("", "run refund"),
        *[("execute_tool refund", "execute_tool order")] * 2,
        ("execute_tool refund", "guard Large refunds"),
        ("execute_tool refund", "guard Paid orders"),
        ("run refund", "execute_tool refund"),
    ]
    by_name = {span.name: span for span in by_id.values()}
    assert by_name["run refund"].parent_span_id.hex() == CALLER
    assert attributes(by_name["run refund"])["gen_ai.conversation.id"] == "s1"
    assert attributes(by_name["guard Large refunds"])["skill_console.guard.allowed"] is True
    assert all(span.start_time_unix_nano <= span.end_time_unix_nano for span in by_id.values())
    assert not any(word in str(attributes(span)) for span in by_id.values() for word in ("'A1'", "'6222'"))

    sent = exporting.service.upstream.requests[-1].headers
    assert sent["traceparent"] == f"00-{trace_id}-{by_name['execute_tool refund'].span_id.hex()}-01"
    assert sent["tracestate"] == "shop=1"


def test_a_turn_has_the_models_spans_and_a_failure_is_an_error(exporting, model):
    ok(exporting.admin.put("models/scripted", json={"base_url": model.url, "model": "m"}))
    model.says(calls(("order", {})), "Which order?")
    unsampled, headers = new_trace("00")
    ok(exporting.call("note", headers=headers))
    assert exporting.service.upstream.requests[-1].headers["traceparent"].endswith("-00")

    run = ok(exporting.agent.post("chat", json={"message": "refund", "session": "s2"}))["run"]
    by_id = exported(exporting, run.replace("-", ""), "invoke_agent")
    assert [name for _parent, name in tree(by_id)][1:] == ["chat m", "chat m", "execute_tool order"]
    assert model.requests[0].headers["traceparent"].split("-")[2] in by_id
    assert all(bytes.fromhex(unsampled) not in each.body for each in exporting.collector.requests)

    exporting.service.upstream.answers({}, 500)
    run = exporting.call("note").json()["run"]
    exporting.service.upstream.behaviour = exporting.service.reply
    for span in exported(exporting, run.replace("-", ""), "run").values():
        assert (span.status.code, attributes(span)["error.type"]) == (2, "outcome_unknown")


def test_the_sampler_takes_its_share_of_runs_without_a_caller(settings, monkeypatch):
    settings.OTLP_PROTOCOL = "http/protobuf"
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.1")
    provider = spans._provider.__wrapped__()
    monkeypatch.setattr(spans, "_provider", lambda: provider)
    assert 100 < sum(spans.trace_of(Run(agent_id=1)).is_exported for _ in range(2000)) < 300


@pytest.mark.parametrize(
    ("variables", "protocol"),
    [
        ({}, ""),
        ({"EXPORTER_OTLP_TRACES_ENDPOINT": "http://c", "EXPORTER_OTLP_PROTOCOL": "GRPC"}, "grpc"),
        ({"EXPORTER_OTLP_ENDPOINT": "http://c", "SDK_DISABLED": "True"}, ""),
        ({"EXPORTER_OTLP_ENDPOINT": "http://c", "TRACES_EXPORTER": "none"}, ""),
        ({"TRACES_EXPORTER": "otlp"}, "http/protobuf"),
    ],
)
def test_the_standard_variables_decide(monkeypatch, variables, protocol):
    monkeypatch.setattr(os, "environ", {f"OTEL_{name}": value for name, value in variables.items()})
    assert otlp_protocol() == protocol
    if protocol:
        os.environ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"] = "http/json"
        with pytest.raises(ImproperlyConfigured, match="TRACES_PROTOCOL must be one of"):
            otlp_protocol()


@contextmanager
def real_collector():
    """Gives its port for each protocol, and a function that returns all that it has drawn."""
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"grpc": one.getsockname()[1], "http/protobuf": other.getsockname()[1]}
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 300))
    options = ["--host=127.0.0.1", f"--grpc={ports['grpc']}", f"--http={ports['http/protobuf']}"]
    # It draws on its controlling terminal.
    command = ["setsid", "--ctty", stack.OTEL_TUI, *options, "--disable-internal-metrics"]
    process = subprocess.Popen(
        command, stdin=terminal, stdout=terminal, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    )
    drawn = bytearray()

    def read():
        while select.select([screen], [], [], 0)[0]:
            drawn.extend(os.read(screen, 65536))
        return drawn.decode(errors="replace")

    try:
        eventually(lambda: "Traces" in read())
        yield ports, read
    finally:
        process.kill()
        process.wait()
        os.close(screen)
        os.close(terminal)


@pytest.mark.skipif(not stack.OTEL_TUI, reason="needs otel-tui: set TEST_OTEL_TUI")
@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_real_collector_takes_the_spans(refunds, settings, monkeypatch, protocol):
    run, settings.OTLP_PROTOCOL = refunds.call("note", {}), protocol
    with real_collector() as (ports, drawn):
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{ports[protocol]}")
        processor = spans._processor.__wrapped__()
        monkeypatch.setattr(spans, "_processor", lambda: processor)
        spans.export({run: uses_in_run(run, InstalledRunContext(run).toolbox, run.steps.all())})
        processor.force_flush()
        eventually(lambda: "skill-console" in drawn() and "note" in drawn(), 20)
