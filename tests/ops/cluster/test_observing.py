"""Logs, metrics, the status and rate limits, across processes."""

import pytest

from tests.support.processes import metrics
from tests.support.server import eventually, ok, unique

pytestmark = pytest.mark.external_stack


def test_a_call_can_be_followed_from_the_web_process_to_the_worker(cluster):
    request = unique("request")
    reply = cluster.call("gift_wrap", headers={"X-Request-ID": request})
    assert reply.headers["X-Request-ID"] == request
    ids = {"request_id": request, "run_id": ok(reply)["run"]}
    assert cluster.webs[0].lines(**ids)
    (line,) = eventually(lambda: cluster.webs[0].lines(request_id=request, status=200))
    assert (line["level"], line["method"], line["route"]) == ("INFO", "POST", "/api/v1/tools/{tool}/call")
    eventually(lambda: any(worker.lines(**ids) for worker in cluster.workers))


def test_every_line_is_json_and_none_holds_a_key(cluster):
    keys = [client.headers["Authorization"].split()[1] for client in (cluster.agent, cluster.admin)]
    assert cluster.anonymous.get(f"{keys[0]}?token={keys[1]}").status_code == 404
    for command in (*cluster.webs, *cluster.workers):
        assert all(line.keys() >= {"time", "level", "logger", "message"} for line in command.lines())
        assert not any(key in command.output for key in keys)


def test_metrics_count_this_process_s_requests_and_the_installation_s_calls(cluster):
    def grown(web, *series):
        return metrics(cluster, web).get(series, 0) - before[web].get(series, 0)

    before = {web: metrics(cluster, web) for web in cluster.webs}
    release = ok(cluster.call("gift_wrap"))["release"]
    series = ("requests_total", "/api/v1/tools/{tool}/call", "200")
    assert [grown(web, *series) for web in cluster.webs] == [1, 0]
    eventually(lambda: grown(cluster.webs[1], "calls_total", "production", "succeeded") >= 1)
    assert metrics(cluster, cluster.webs[0])["release", "production"] == release
    eventually(lambda: metrics(cluster, cluster.webs[0])["workers", "runs"] == 2)


def test_unknown_paths_make_no_new_series(cluster):
    path = unique("nowhere")
    for prefix in ("", "api/v1/", "api/v1/tools/", "api/v1/catalog/", "static/"):
        cluster.agent.get(f"{cluster.url}/{prefix}{path}")
    assert path not in cluster.scraper.get(f"{cluster.url}/metrics").text
    assert cluster.admin.get(f"{cluster.url}/metrics").status_code == 401


def test_the_status_lists_every_process(cluster):
    running = {(each.arguments[0], each.process.pid) for each in (*cluster.webs, *cluster.workers)}
    eventually(
        lambda: (
            {(each["role"], each["pid"]) for each in ok(cluster.admin.get("status"))["processes"]} == running
        )
    )


def test_a_key_s_limit_is_shared_by_the_web_processes(cluster):
    here = cluster.new_agent(sees_everything=True, rate_limit=2)
    there = cluster.at(cluster.webs[1], here)
    eventually(lambda: there.get("catalog").status_code == 200)
    assert [each.get("catalog").status_code for each in (here, there, here)] == [200, 429, 429]
