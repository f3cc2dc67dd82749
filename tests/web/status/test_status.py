import uuid
from datetime import timedelta

from django.utils import timezone

from console.ops import startup
from skills_app.actions.runs import start
from skills_app.actions.workers import presence
from skills_app.models import Agent, Run
from skills_app.models.workers import Process
from tests.support import html


def worker(**facts):
    facts = {"queues": ["runs", "checks"], "threads": 16, "fingerprints": startup.own_fingerprints(), **facts}
    presence.send_heartbeat(
        process := Process(id=uuid.uuid4(), role="worker", host="alpha", pid=4321, **facts)
    )
    return process


def rows(page, table):
    return [[" ".join(cell.text.split()) for cell in row("td")] for row in page.select(f"#{table} tbody tr")]


def status_page(cast):
    return html.soup(cast.browser(cast.admin).get("/admin/status/"))


def notices(page):
    return [each.text for each in page.select("#status .notice:not([hidden])")]


def test_it_shows_the_workers_and_what_waits_for_them(cast):
    cast.ship(cast.create())
    start.enqueue(cast.queued_run("gift_wrap"))
    Run.objects.update(created_at=timezone.now() - timedelta(minutes=5))
    worker(busy_threads=3)
    page = status_page(cast)
    _name, waiting, running, longest, workers = rows(page, "queues")[0]
    assert (waiting, running, workers) == ("1", "0", "1")
    assert int(longest.removesuffix(" s")) >= 300
    assert rows(page, "processes")[0][:4] == ["Worker runs checks", "alpha PID 4321", "Answers", "3 / 16"]
    assert notices(page) == ["Everything is running."]


def test_a_worker_that_fell_silent_or_is_stopping_takes_no_work(cast):
    worker(queues=["checks"])
    Process.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    worker(is_draining=True)
    page = status_page(cast)
    assert [row[2] for row in rows(page, "processes")] == ["Stopping", "Does not answer"]
    assert notices(page) == [
        "No worker takes calls. They wait until one starts.",
        "No worker takes checks, so no change can be published.",
    ]


def test_a_process_with_another_key_is_named(cast):
    worker(fingerprints={**startup.own_fingerprints(), "signing": ["another"]})
    problems = cast.api(cast.admin).send("GET", "status").json()["problems"]
    assert problems == ["Process 4321 on alpha has other values for SKILL_CONSOLE_SECRET_KEY."]


def test_an_admin_sets_and_lifts_a_rate_limit_in_the_agent_s_form(cast):
    browser, path = cast.browser(cast.admin), f"/admin/agents/{cast.agent().pk}/"
    form = html.controls(html.soup(browser.get(path)).select_one("[name=rate_limit]").find_parent("form"))
    for typed, status, stored in (("600", 302, 600), ("0", 422, 600), ("", 302, None)):
        assert browser.post(path, {**form, "rate_limit": typed}).status_code == status
        assert Agent.objects.get().rate_limit == stored
