import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import Cluster, shared_keys
from tests.support.server import eventually, installation, ok, unique

pytestmark = pytest.mark.external_stack


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with installation(folder / "home") as environment, Cluster(environment, folder) as cluster:
        cluster.too_early = cluster.run("worker")
        assert cluster.run("migrate").returncode == 0
        cluster.web = cluster.start("web", "--port", "0")
        cluster.worker = cluster.start("worker", SKILL_CONSOLE_CHECKS_IDLE_SECONDS="1")
        cluster.set_up(cluster.web.ready())
        yield cluster


def test_a_process_on_an_unmigrated_database_says_so(cluster):
    assert cluster.too_early.returncode == 1
    assert "Run `skill-console migrate` first" in cluster.too_early.stderr


def test_the_log_says_how_to_get_the_first_admins_link_and_does_not_hold_it(cluster):
    assert "`skill-console setup`" in cluster.web.output
    assert "/setup/" not in cluster.web.output


def test_a_process_with_other_keys_names_them_and_stops(cluster):
    ended = cluster.run("worker", **shared_keys())
    assert ended.returncode == 1
    assert "differ in SKILL_CONSOLE_SECRET_KEY and SKILL_CONSOLE_ENCRYPTION_KEYS." in ended.stderr


def test_checks_run_in_a_process_that_ends_when_they_do(cluster):
    change = cluster.submit(cluster.put(unique("skill")))
    (checker,) = eventually(cluster.worker.children)
    assert cluster.checked(change)["status"] == "passed"
    eventually(lambda: not checker.is_running())


def test_a_call_under_way_gets_its_result_though_both_processes_are_told_to_stop(cluster, upstream):
    tool = cluster.ship_http_tool(upstream.url, {"auth": "bearer", "secret": "shared"}, timeout=30)
    upstream.holds_replies()
    etag = cluster.agent.get("catalog").headers["ETag"]
    with ThreadPoolExecutor() as threads:
        poll = threads.submit(cluster.agent.get, "catalog?wait=50", headers={"If-None-Match": etag})
        call = threads.submit(cluster.call, tool)
        eventually(lambda: upstream.requests)
        for command in (cluster.web, cluster.worker):
            command.process.terminate()
        assert poll.result(10).status_code == 304
        threading.Timer(1, upstream.released.set).start()
        assert ok(call.result())["result"] == {"fine": True}
    assert upstream.requests[0].headers["Authorization"] == "Bearer shared"
    assert [command.process.wait(20) for command in (cluster.web, cluster.worker)] == [0, 0]
    assert "Traceback" not in cluster.web.output + cluster.worker.output
