"""Work that nothing is doing is not shown as running."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import open_skill, press
from tests.support.builders import http_tool
from tests.support.processes import Cluster
from tests.support.server import eventually, ok

WAITS = "No worker is running"


@pytest.fixture
def cluster(empty_installation, tmp_path):
    with Cluster(empty_installation, tmp_path) as cluster:
        assert cluster.run("migrate").returncode == 0
        cluster.set_up(cluster.start("web", "--port", "0").ready())
        yield cluster


def test_pages_say_that_work_waits_for_a_worker_and_go_on_with_one(cluster, new_page, upstream):
    tool = http_tool("slow", binding={"connection": cluster.connect(upstream.url)}, timeout=60)
    change = cluster.submit(cluster.put("slow", tools=[tool]))
    review = new_page(cluster.url)
    review.goto(f"/changes/{change}/")
    review.fill("[name=username]", "first")
    review.fill("[name=password]", "a long first password")
    review.press("[name=password]", "Enter")
    expect(review.get_by_text(WAITS)).to_be_visible()
    chat, editor = (review.context.new_page() for _ in range(2))
    chat.goto("/playground/")
    chat.get_by_label("Message", exact=True).fill("hello")
    press(chat, "Send")
    expect(chat.locator("#turns")).to_contain_text(WAITS)
    open_skill(editor, "slow")
    editor.get_by_label("Where would a message go?").fill("hello")
    press(editor, "Check")
    expect(editor.locator("#probe-result")).to_contain_text(WAITS)
    for page in (review, chat, editor):
        expect(page.locator("progress, .busy")).to_have_count(0)

    worker = cluster.start("worker").ready()
    expect(review.locator(".check-passed")).to_be_visible(timeout=90_000)
    expect(chat.locator("#turns")).to_contain_text("Routed only")
    expect(editor.locator("[data-side=draft]")).to_be_visible()

    upstream.holds_replies()
    press(editor, "Try it")
    press(editor, "Run the draft")
    eventually(lambda: upstream.requests)
    expect(running := editor.get_by_text("Running…")).to_be_visible()
    run = editor.locator("[hx-get]", has=running).last.get_attribute("hx-get").split("/")[-2]
    worker.kill()
    expect(editor.get_by_text(WAITS)).to_be_visible()
    expect(running).to_have_count(0)

    def reported():
        answer = ok(cluster.admin.get(f"skills/slow/try/{run}"))
        return answer["state"], answer["activity"], ok(cluster.admin.get("status"))["queues"][0]["running"]

    eventually(lambda: reported() == ("queued", "no_worker", 0))
