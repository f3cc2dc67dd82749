"""Retries, fallbacks, error rules, the breaker and the cap."""

import time
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from skills_app.runtime import circuit_breaker, executor
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.runtime.journal import Deferred, NeedsConfirmation
from tests.support.builders import TEXT, http_tool
from tests.support.upstream import Upstream

DOWN, FINE = (None, 500), ("fine", 200)
REPLY = {"kind": "reply", "reply": "Ask later."}


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(executor, "time", SimpleNamespace(monotonic=time.monotonic, sleep=taken.append))
    return taken


def test_a_read_is_retried_twice_with_growing_pauses(runtime, upstream, pauses):
    upstream.answers_in_turn(DOWN, DOWN, FINE, DOWN)
    outcome = runtime.call(http_tool())
    assert (outcome.result, [each["status"] for each in outcome.trace["attempts"]]) == (
        "fine",
        [500, 500, 200],
    )
    assert pauses[0] <= pauses[1]
    assert (runtime.fresh_call(http_tool()).error["code"], len(upstream.requests)) == ("unavailable", 6)


def test_retry_after_is_kept_unless_it_passes_the_deadline(runtime, upstream, pauses):
    upstream.answers_in_turn((None, 429, {"Retry_After": 7}), FINE, (None, 503, {"Retry_After": 300}))
    assert (runtime.call(http_tool(method="POST")).result, pauses) == ("fine", [7])
    assert (runtime.fresh_call(http_tool()).error["retry_after"], pauses) == (300, [7])


@pytest.mark.parametrize("status", [500, 502, 503, 504])
def test_a_write_in_doubt_is_neither_sent_again_nor_handed_to_a_fallback(runtime, upstream, status):
    upstream.answers(None, status)
    rule = {"when": "status >= 500", "code": "unavailable"}
    error = runtime.call(http_tool(method="POST", fallback=[REPLY], errors=[rule])).error
    assert (error["code"], len(upstream.requests)) == ("outcome_unknown", 1)


def test_a_write_that_never_left_is_retried_and_may_fall_back(runtime):
    with Upstream() as gone:
        runtime.connection = Endpoint(gone.url)
    outcome = runtime.call(http_tool(method="POST", fallback=[REPLY]))
    assert (outcome.result, "Nothing was done" in outcome.notes[0]) == ("Ask later.", True)
    assert len(runtime.steps["call"].outcome.trace["attempts"]) == 3


def test_the_deadline_covers_a_slow_drip_and_leaves_no_retry(runtime, upstream):
    def drip(handler):
        handler.send_response(200)
        handler.end_headers()
        while not upstream.released.wait(0.05):
            handler.wfile.write(b" ")

    upstream.behaviour = drip
    assert (runtime.call(http_tool(timeout=1)).error["code"], len(upstream.requests)) == ("timeout", 1)


def test_the_chain_is_tried_in_order(runtime, upstream):
    runtime.add(http_tool("spare", path="/spare", parameters={"id": TEXT}))
    handoff = {"kind": "handoff", "queue": "desk", "reason": "Down."}
    chain = [{"kind": "tool", "tool": "spare"}, {"kind": "last_good"}, handoff]
    tool = http_tool(parameters={"id": TEXT, "more": TEXT}, fallback=chain)
    upstream.answers_by_path(spare="from the spare")
    assert runtime.fresh_call(tool, {"id": "a", "more": "b"}).result == "from the spare"
    assert upstream.requests[-1].query == [("id", "a")]
    upstream.answers_by_path()
    error = runtime.fresh_call(tool).error
    assert (error["code"], error["queue"], error["reason"]) == ("handoff", "desk", "Down.")


def test_the_last_good_result_needs_the_same_arguments_and_context_and_is_marked_stale(runtime, upstream):
    tool = http_tool(parameters={"id": TEXT}, fallback=[{"kind": "last_good", "hours": 1}])
    upstream.answers_in_turn(FINE, DOWN)
    assert "stale" not in runtime.answer(tool, {"id": "a"}, {"user": 1}).page(1)
    page = runtime.answer(tool, {"id": "a"}, {"user": 1}).page(1)
    assert (page["result"], page["stale"], "old result" in page["note"]) == ("fine", True, True)
    assert runtime.fresh_call(tool, {"id": "b"}, {"user": 1}).error
    assert runtime.fresh_call(tool, {"id": "a"}, {"user": 2}).error
    [(key, kept)] = runtime.results.items()
    runtime.results[key] = replace(kept, kept_at=kept.kept_at - timedelta(hours=2))
    assert runtime.fresh_call(tool, {"id": "a"}, {"user": 1}).error


def test_a_refusal_is_an_answer_and_gets_no_fallback(runtime, upstream):
    upstream.answers("No such order.", 404)
    assert (runtime.call(http_tool(fallback=[REPLY])).error["code"], len(upstream.requests)) == (
        "rejected",
        1,
    )


def test_a_destructive_fallback_needs_its_own_confirmation(runtime, upstream):
    runtime.add(http_tool("spare", "DELETE"))
    upstream.answers(None, 429)
    tool = http_tool(method="DELETE", fallback=[{"kind": "tool", "tool": "spare"}])
    with pytest.raises(NeedsConfirmation) as first:
        runtime.call(tool)
    with pytest.raises(NeedsConfirmation) as second:
        runtime.call(tool, confirmed=[first.value.token])
    assert second.value.error.details["tool"] == "spare"


@pytest.mark.parametrize(
    ("body", "status", "code", "message"),
    [
        ({"code": 40001, "msg": "余额不足 {status}"}, 200, "rejected", "Sorry: 余额不足 {status}"),
        ({"code": 50000}, 200, "unavailable", 'The service refused. {"code":50000}'),
        ({"code": "40001", "msg": "No"}, 200, "rejected", "Sorry: No"),
        ("Bad gateway", 502, "unavailable", "The service failed (HTTP 502)."),
        (None, 404, "invalid_argument", "Check the id."),
    ],
)
def test_editors_map_replies_to_errors(runtime, upstream, body, status, code, message):
    rules = [
        {"when": "status == 404", "code": "invalid_argument", "message": "Check the id."},
        {"when": "reply.code >= 50000", "code": "unavailable"},
        {"when": "reply.code != 0", "message": "Sorry: {reply.msg}"},
    ]
    upstream.answers_in_turn(({"code": "0"}, 200), (body, status))
    assert runtime.call(http_tool(errors=rules)).result == {"code": "0"}
    error = runtime.fresh_call(http_tool(errors=rules)).error
    assert (error["code"], error["message"]) == (code, message)


def test_agents_take_turns_at_a_full_connection():
    breaker, woken = circuit_breaker.CircuitBreaker(1), []
    assert breaker.enter()
    for run in ("a1", "a2", "a3", "b1", "b2"):
        breaker.when_free(run, lambda run=run: woken.append(run), run[0])
    for _call in range(5):
        breaker.leave()
        assert breaker.enter()
    assert woken == ["a1", "b1", "a2", "b2", "a3"]


def test_the_breaker_opens_on_a_dead_service_and_closes_when_a_probe_works(runtime, upstream, monkeypatch):
    now = [0]
    monkeypatch.setattr(circuit_breaker, "time", SimpleNamespace(monotonic=lambda: now[0]))
    upstream.answers(*DOWN)
    tool = http_tool(retries=0, fallback=[REPLY])
    assert {runtime.fresh_call(tool).result for _ in range(circuit_breaker.FAILURES_TO_OPEN + 3)} == {
        "Ask later."
    }
    assert len(upstream.requests) == circuit_breaker.FAILURES_TO_OPEN
    upstream.answers(*FINE)
    assert runtime.fresh_call(tool, uses_breakers=False).result == "fine"
    assert runtime.fresh_call(tool).result == "Ask later."
    now[0] += circuit_breaker.OPEN_SECONDS
    assert [runtime.fresh_call(tool).result for _ in range(2)] == ["fine", "fine"]


def test_at_the_cap_a_call_is_put_off_and_woken_when_there_is_room(runtime, upstream):
    runtime.breaker, woken = circuit_breaker.CircuitBreaker(1), []
    assert runtime.breaker.enter()
    with pytest.raises(Deferred):
        runtime.call(http_tool())
    assert runtime.fresh_call(http_tool(), seconds_waited={"call": 30}).error["code"] == "timeout"
    runtime.breaker.when_free("run", lambda: woken.append("run"))
    assert (woken, upstream.requests) == ([], [])
    runtime.breaker.leave()
    assert (woken, runtime.fresh_call(http_tool()).error) == (["run"], None)


@pytest.mark.parametrize(
    ("when", "body", "method", "code"),
    [
        ("reply.code != 0", {"code": "0000"}, "GET", None),
        ("reply.code != 0", {"code": "E_BUSY"}, "GET", "rejected"),
        ('reply.code == "40001"', {"code": 40001}, "GET", "rejected"),
        ("reply.code == 40001", {"code": "OK"}, "GET", None),
        ("reply.ok == false", {"ok": "false"}, "GET", "rejected"),
        ("reply.ok == false", {"ok": 0}, "GET", "rejected"),
        ("reply.code >= 50000 || reply.error.contains('x')", {"error": False}, "GET", None),
        ('reply.debt > "500"', {"debt": "1200.00"}, "GET", "rejected"),
        ("reply.debt > 500", {"debt": "1,200"}, "GET", "unavailable"),
        ("reply.debt > 500", {"debt": "1,200"}, "POST", "outcome_unknown"),
        ("reply.exists(a, reply.exists(b, a < 0))", [1] * 1000, "GET", "unavailable"),
    ],
)
def test_an_error_rule_reads_codes_of_any_type_and_never_passes_a_reply_that_it_cannot_judge(
    runtime, upstream, when, body, method, code
):
    upstream.answers(body)
    error = runtime.call(http_tool(method=method, errors=[{"when": when}])).error
    assert (error and error["code"], len(upstream.requests)) == (code, 1)
