"""Who is told, and what they see."""

from datetime import timedelta

import pytest
from django.utils import timezone

from skills_app.actions import periodic
from skills_app.actions.notices.inbox import unread_count
from skills_app.actions.periodic import purge_old_rows
from skills_app.actions.publishing import review
from skills_app.actions.publishing.notify import Event, announce, announce_overtaken_draft
from skills_app.actions.routing import live_index
from skills_app.actions.runs import resume
from skills_app.models import Change, Membership, User
from skills_app.models.notices import Delivery, Notice, Receipt
from tests.support import html


def told(event, change, actor=None, detail=""):
    """The people whom this one notice reaches."""
    Notice.objects.all().delete()
    announce(event, Change.objects.get(pk=change.pk), actor, detail)
    return set(Receipt.objects.values_list("user__username", flat=True))


def test_each_event_reaches_those_whom_it_concerns(cast):
    skill = cast.edit(cast.create(), by=cast.teammate, title="Two").skill
    change = cast.submit(skill)
    assert told(Event.REVIEW_REQUESTED, change, cast.editor) == {"approver"}
    review.approve(cast.approver, change)
    assert told(Event.APPROVED, change, cast.approver) == {"editor", "teammate"}
    assert told(Event.PUBLISHED, change, cast.editor) == {"teammate", "approver"}
    assert told(Event.TRIAL_STOPPED, change) == {"editor", "teammate", "approver"}
    cast.grant(cast.viewer, cast.shop, "approver")
    assert told(Event.END_FAILED, change) == {"editor", "teammate", "approver", "viewer"}


def test_admins_are_asked_to_review_only_when_the_team_cannot(cast, change):
    assert told(Event.REVIEW_REQUESTED, change, cast.editor) == {"approver", "teammate"}
    User.objects.filter(username__in=["approver", "teammate"]).update(is_active=False)
    assert told(Event.REVIEW_REQUESTED, change, cast.editor) == {"admin"}
    assert told(Event.REVIEW_REQUESTED, cast.submit(cast.create("other"), to=cast.staging)) == set()


def test_a_decision_clears_the_request_for_the_other_reviewers(cast, change):
    told(Event.REVIEW_REQUESTED, change, cast.editor)
    assert unread_count(cast.teammate) == 1
    review.approve(cast.approver, change)
    announce(Event.APPROVED, change, cast.approver)
    assert unread_count(cast.teammate) == 0


def test_someone_who_left_the_team_is_told_nothing_and_sees_nothing_old(
    cast, change, django_assert_num_queries
):
    assert told(Event.PUBLISHED, change) == {"editor"}
    with django_assert_num_queries(1):
        assert unread_count(cast.editor) == 1
    Membership.objects.filter(user=cast.editor).delete()
    assert unread_count(cast.editor) == 0
    assert cast.api(cast.editor).send("GET", "notices").json()["results"] == []
    assert told(Event.UNDONE, change) == set()


def test_the_page_is_in_the_readers_language_and_a_notice_leads_to_its_change(cast, change):
    told(Event.CHANGES_REQUESTED, change, cast.approver, "<b>No</b>\x00")
    browser = cast.browser(cast.editor)
    page = html.soup(browser.get("/notices/", headers={"Accept-Language": "zh-CN"})).main
    assert "已退回" in page.text and "<b>No</b>" in page.text
    link = page.select_one("td a")["href"]
    assert browser.get(link)["Location"] == f"/changes/{change.pk}/"
    assert not html.soup(browser.get("/notices/?tab=unread")).select("td a")
    browser.post(f"{link}mark/", {"unread": ""})
    assert unread_count(cast.editor) == 1
    browser.post("/notices/read/")
    assert unread_count(cast.editor) == 0


def test_the_api_lists_and_marks_notices(cast, change):
    told(Event.CONFLICT, change, None, "gift_wrap")
    api = cast.api(cast.editor)
    (row,) = api.send("GET", "notices?unread=true").json()["results"]
    assert (row["text"], row["detail"], row["actor"]) == (f"Conflict: {change}", "gift_wrap", None)
    cast.api(cast.approver).send("POST", "notices/read", {"notices": [row["id"]]})
    assert unread_count(cast.editor) == 1
    api.send("POST", "notices/read", {"notices": [row["id"]]})
    assert api.send("GET", "notices?unread=true").json()["count"] == 0


def test_an_overtaken_draft_tells_its_contributors_and_leads_to_the_skill(cast):
    change = cast.ship(skill := cast.create())
    draft = cast.edit(skill, by=cast.teammate, title="Later")
    Notice.objects.all().delete()
    announce_overtaken_draft(draft, change)
    receipt = Receipt.objects.get()
    assert receipt.user == cast.teammate
    assert (
        cast.browser(cast.teammate).get(f"/notices/{receipt.notice_id}/")["Location"]
        == f"/skills/{skill.pk}/"
    )


def test_old_notices_are_purged_with_their_deliveries(cast, change, hook):
    hook()
    told(Event.PUBLISHED, change)
    Notice.objects.update(created_at=timezone.now() - timedelta(days=91))
    announce(Event.UNDONE, change, None)
    purge_old_rows()
    assert (Notice.objects.get().event, Receipt.objects.count(), Delivery.objects.count()) == ("undone", 1, 1)


@pytest.mark.django_db
def test_a_part_of_the_sweep_that_fails_does_not_starve_the_others(monkeypatch, caplog):
    done = []
    monkeypatch.setattr(resume, "expire_waits", lambda: 1 / 0)
    monkeypatch.setattr(live_index, "catch_up", lambda: done.append("caught up"))
    periodic.sweep()
    assert done == ["caught up"] and "ZeroDivisionError" in caplog.text
