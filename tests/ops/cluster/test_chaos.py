"""Each part is killed and started again, under calls, reads and publishes that never pause."""

import itertools
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support.builders import TEXT, call, finish, http_tool, object_of, skill_data, workflow
from tests.support.server import eventually, ok

pytestmark = pytest.mark.external_stack

CALLERS, PAUSE, WRITE_SECONDS = 4, 0.2, 0.5
# Each publish moves both to the next edition, so a release is mixed if they ever differ.
TWINS = ("left", "right")


def twin(name, edition):
    tool = {"name": name, "binding": {"kind": "table", "reply": {"edition": edition}}}
    return skill_data(name, description=f"Edition {edition}", keywords=["twins"], tools=[tool])


def write_between_twins(connection):
    marked = object_of(["mark"], mark=TEXT)
    write = http_tool("write", "POST", "/{mark}", {"mark": TEXT}, {"connection": connection})
    steps = call("a", "left"), call("b", "write", {"mark": "input.mark"}), call("c", "right")
    ending = finish(left="steps.a.edition", right="steps.c.edition")
    return [workflow(*steps, ending, risk="write", parameters=marked), {**write, "parameters": marked}]


class Load:
    def __init__(self, cluster):
        self.cluster, self.done = cluster, threading.Event()
        self.admins = [cluster.at(web, cluster.admin) for web in cluster.webs]
        self.runs, self.editions, self.statuses = defaultdict(set), defaultdict(set), Counter()
        self.reads, self.publishes = [0, 0], 0
        self._marks = itertools.count()

    @contextmanager
    def running(self):
        jobs = [*[self.keep_calling] * CALLERS, self.keep_reading, self.keep_publishing]
        with ThreadPoolExecutor(len(jobs)) as threads:
            self._jobs = [threads.submit(job) for job in jobs]
            try:
                yield
            finally:
                self.done.set()
        for job in self._jobs:
            job.result()

    def until(self, condition):
        eventually(lambda: [job.result() for job in self._jobs if job.done()] or condition(), 120)

    def keep_calling(self):
        """Each call goes to both web processes under one key, as from a client that heard no answer."""
        while not self.done.wait(PAUSE):
            mark = f"call-{next(self._marks)}"
            # The second waits for the run, which bounds the load on a slow machine.
            for agent, wait in zip(self.cluster.agents[::-1], (0, 5), strict=True):
                with suppress(httpx.TransportError):
                    headers = {"Idempotency-Key": mark}
                    reply = self.cluster.call("flow", {"mark": mark}, agent=agent, wait=wait, headers=headers)
                    self.statuses[reply.status_code] += 1
                    if reply.is_success:
                        self.runs[mark].add(reply.json()["run"])

    def keep_reading(self):
        while not self.done.wait(PAUSE / 2):
            for number, (web, agent) in enumerate(zip(self.cluster.webs, self.cluster.agents, strict=True)):
                try:
                    catalog = ok(agent.get("catalog?format=openai"))
                    routed = ok(agent.post("route", json={"message": "twins", "format": "openai"}))
                except httpx.TransportError:
                    assert web is self.cluster.webs[1]
                    continue
                for answer in (catalog, routed):
                    tools = {each["function"]["name"]: each["function"] for each in answer["tools"]}
                    self.editions[answer["release"]] |= {
                        int(tools[name]["description"].split()[1]) for name in TWINS
                    }
                self.reads[number] += 1

    def keep_publishing(self):
        for edition in itertools.count(1):
            if self.done.wait(PAUSE):
                return
            with suppress(httpx.HTTPError):
                self._publish(self.admins[edition % 2], edition)

    def _publish(self, admin, edition):
        def sent(method, path, **options):
            reply = admin.request(method, path, **options)
            self.statuses[reply.status_code] += 1
            return reply.raise_for_status()

        for name in TWINS:
            path = f"skills/{name}/draft"
            sent(
                "PUT", path, json=twin(name, edition), headers={"If-Match": sent("GET", path).headers["ETag"]}
            )
        change = sent("POST", "changes", json={"environment": "production", "skills": TWINS}).json()["id"]
        self.publishes += sent("POST", f"changes/{change}/publish").status_code == 200

    def until_read(self, *numbers):
        before = list(self.reads)
        self.until(lambda: all(self.reads[number] >= before[number] + 4 for number in numbers))


def test_no_run_is_lost_no_write_is_made_twice_and_no_release_is_mixed(cluster, upstream):
    upstream.behaviour = lambda handler: upstream.released.wait(WRITE_SECONDS) or handler.reply({})
    twins = [cluster.put(**twin(name, 0)) for name in TWINS]
    cluster.ship(*twins, cluster.put("flow", tools=write_between_twins(cluster.connect(upstream.url))))
    eventually(lambda: all("flow" in cluster.catalog(agent) for agent in cluster.agents))

    def until_writing():
        written = len(upstream.requests)
        load.until(lambda: len(upstream.requests) >= written + 2 * CALLERS)

    with (load := Load(cluster)).running():
        for part in (cluster.broker, cluster.database, cluster.webs[1], cluster.workers[0]):
            publishes = load.publishes
            load.until(lambda publishes=publishes: load.publishes > publishes)
            until_writing()
            part.kill()
            load.until_read(*([0] if part is cluster.webs[1] else [0, 1]))
            part.start()
            part.ready()
            load.until_read(0, 1)
        until_writing()

    assert all(len(runs) == 1 and None not in runs for runs in load.runs.values())
    ends = {mark: ok(cluster.agent.get(f"runs/{run}?wait=50")) for mark, (run,) in load.runs.items()}
    outcomes = Counter(end["error"]["code"] if "error" in end else end["state"] for end in ends.values())
    written = Counter(upstream.paths)
    print(f"{len(ends)} runs: {dict(outcomes)}; {written.total()} writes; {len(load.editions)} releases seen")

    assert outcomes.keys() <= {"succeeded", "outcome_unknown"}
    # Only a write that was under way when its worker or the database died can be in doubt.
    assert outcomes["outcome_unknown"] <= 3 * int(cluster.environment["SKILL_CONSOLE_WORKER_THREADS"])
    assert set(written.values()) == {1}
    for mark, end in ends.items():
        if end["ok"]:
            assert mark in written
            load.editions[end["release"]] |= set(end["result"].values())
    assert len(load.editions) > 4
    assert {release: seen for release, seen in load.editions.items() if len(seen) > 1} == {}
    assert {status for status in load.statuses if status >= 500} == {503}

    # Every process has come back by itself, those that were never started again too.
    for worker in cluster.workers:
        worked = len(worker.lines(task="skills.run"))
        eventually(
            lambda worker=worker, worked=worked: (
                all(ok(cluster.call("gift_wrap", agent=agent))["ok"] for agent in cluster.agents)
                and len(worker.lines(task="skills.run")) > worked
            )
        )
