import json

import pytest
from django.utils import timezone

from skills_app.actions.execute import execute
from skills_app.actions.notices import send
from skills_app.actions.notices.inbox import mark, unread_count
from skills_app.actions.runs import hand_overs, start
from skills_app.actions.runs.usage import record_usage
from skills_app.models import User
from skills_app.models.notices import Notice
from tests.support.builders import TEXT, object_of, workflow
from tests.support.model_server import calls


@pytest.fixture(autouse=True)
def desks(cast, monkeypatch):
    # A test that ran across the full hour would get two notices.
    now = timezone.now()
    monkeypatch.setattr(hand_overs, "timezone", type("Still", (), {"now": lambda: now}))
    step = {
        "id": "over",
        "kind": "handoff",
        "queue": "vip",
        "reason": "{input.name} wants a call on {input.note}",
    }
    inputs = {"name": {**TEXT, "x-sensitive": True}, "note": TEXT}
    for name in ("desk", "counter"):
        cast.ship(
            cast.create(
                name, keywords=[name], tools=[workflow(step, name=name, parameters=object_of(**inputs))]
            )
        )
    Notice.objects.all().delete()


def hand_over(cast, tool="desk"):
    execute(run_id := start.enqueue(cast.queued_run(tool, {"name": "Wang Fang", "note": "13800138000"})))
    return run_id


def test_a_hand_over_tells_the_team_with_sensitive_values_masked(cast):
    run = hand_over(cast)
    record_usage()
    notice = Notice.objects.get()
    assert (notice.queue, notice.detail) == ("vip", "••• wants a call on 00000000000")
    told = set(notice.receipts.values_list("user__username", flat=True))
    assert told == {"viewer", "editor", "teammate", "approver"}
    assert cast.browser(cast.viewer).get(f"/notices/{notice.pk}/")["Location"] == f"/runs/{run}/"


def test_a_hand_over_in_a_chat_is_told_once(cast, model):
    cast.add_model(model)
    model.says(calls(("desk", {"name": "Wang Fang", "note": "Monday"})))
    cast.chat("desk please")
    record_usage()
    notice = Notice.objects.get()
    assert (notice.skill.name, notice.count, notice.detail) == ("desk", 1, "••• wants a call on Monday")


def test_many_hand_overs_flood_no_person_while_a_program_gets_each(cast, hook, upstream, mailbox):
    User.objects.filter(username="editor").update(email="editor@example.com")
    tickets, chat = hook("json", "/tickets"), hook("slack", "/chat")
    runs = [hand_over(cast) for _ in range(3)]
    record_usage()
    mark(cast.editor)
    runs += [hand_over(cast), hand_over(cast, "counter")]
    record_usage()
    for receiver in (None, tickets.pk, chat.pk):
        send.send_due(receiver)

    assert (unread_count(cast.editor), len(mailbox.messages), upstream.paths.count("chat")) == (2, 1, 2)
    sent = [json.loads(each.body)["data"]["run"] for each in upstream.requests if each.path == "/tickets"]
    assert sorted(sent) == sorted(map(str, runs))
    browser = cast.browser(cast.editor)
    assert "4 times within the hour" in browser.get("/notices/").text
    assert str(runs[3]) in browser.get(f"/notices/{Notice.objects.get(count=4).pk}/", follow=True).text
