"""The supervisors' pages, routes and notices."""

import json
from socket import SHUT_RDWR

from skills_app.actions.access import people
from skills_app.actions.admin import webhooks
from skills_app.actions.escalations.answer import allow
from skills_app.actions.notices import inbox, send
from skills_app.actions.routing import messages
from skills_app.actions.runs import reports
from skills_app.models import AuditEntry, Escalation
from skills_app.models.notices import Delivery, Webhook
from skills_app.routing.conversation import Turn
from tests.support import html
from tests.support.refund_desk import LARGE
from tests.support.upstream import Upstream

CARD, PHONE = "6222020011112222", "13800001111"


def test_a_supervisor_sees_the_call_the_rule_the_values_and_the_conversation(cast, refunds):
    said, turn = f"refund <b>A1</b> to {CARD}", refunds.queue(session="earlier")
    decision = cast.router().route(said, visible=["refunds"])
    for session, text in (("s1", said), ("other", "another customer")):
        messages.record(cast.production.pk, turn.agent_id, session, Turn(text), decision, "shop")
    reported = cast.queued_run("refund")
    reported.session, reported.tool = "s1", ""
    report = reports.Report(message=said, answer=f"Is {PHONE} your number?")
    reports.record(reported, report, decision, {"skills": [], "teams": []})
    run = refunds.call(arguments={**LARGE, "order_id": "A1\u202e", "card": CARD})

    browser, api = cast.browser(refunds.supervisor), cast.api(refunds.supervisor)
    home = html.soup(browser.get("/"))
    assert home.select_one("nav a[href='/escalations/'] .count").text == "1"
    link = html.soup(browser.get("/escalations/")).select_one("a.escalation")["href"]
    page = html.soup(browser.get(link)).main
    values = {each.text: each.find_next("dd").text for each in page.select("dt")}
    assert values == {
        "order_id": "A1\\u202e",
        "amount": "900",
        "card": "•••",
        "order › total": "950",
        "order › phone": "•••",
    }
    bubbles = [each.text for each in page.select(".bubble .words")]
    assert bubbles == ["refund <b>A1</b> to •••", "Is ••• your number?"]
    (listed,) = api.send("GET", "escalations").json()["results"]
    assert (listed["run"], listed["lookups"]["order.total"]) == (str(run.pk), 950)
    detail = api.send("GET", f"escalations/{run.pk}")
    assert [line["role"] for line in detail.json()["conversation"]] == ["user", "agent", "call"]
    assert api.send("POST", f"escalations/{run.pk}/deny").json()["state"] == "denied"
    for text in (str(page), detail.text, str(AuditEntry.objects.first().details)):
        assert CARD not in text
        assert PHONE not in text


def test_a_stale_page_allows_nothing_and_keeps_the_note(cast, refunds):
    run, browser = refunds.call(), cast.browser(refunds.supervisor)
    url = f"/escalations/{run.pk}/"
    stale = html.controls(html.soup(browser.get(url)).select_one("main form")) | {
        "answer": "allow",
        "note": "ok",
    }
    allow(cast.admin, run)
    assert "admin has already allowed" in (late := browser.post(url, stale)).text
    assert "Your note, which was not saved" in late.text

    refunds.order["total"] = 5000
    refunds.work_on(run)
    page = html.soup(browser.post(url, stale))
    assert ("newer question" in page.text, "5000" in page.text, refunds.writes) == (True, True, [])
    fresh = html.controls(page.select_one("main form"))
    assert browser.post(url, fresh | {"answer": "allow"}).status_code == 302
    refunds.work_on(run)
    assert "The call went through." in browser.get(url).text
    closed = cast.api(refunds.supervisor).send("GET", "escalations?closed=true").json()["results"]
    assert [(each["answered_by"], each["note"]) for each in closed] == [("lead", "ok"), ("admin", "")]


def test_the_page_names_earlier_writes_and_an_outcome_that_is_not_known(cast, refunds):
    run, browser = refunds.call("settle"), cast.browser(refunds.supervisor)
    url = f"/escalations/{run.pk}/"
    assert "a denial does not undo: note" in browser.get(url).text
    allow(refunds.supervisor, run)
    refunds.upstream.behaviour = lambda handler: (
        refunds.reply(handler) if handler.received.method == "GET" else handler.connection.shutdown(SHUT_RDWR)
    )
    assert refunds.work_on(run).error["code"] == "outcome_unknown"
    page = browser.get(url).text
    assert ("not known whether" in page, "did not go through" in page) == (True, False)


def test_a_note_past_the_limit_is_refused_and_answers_nothing(cast, refunds):
    run, note = refunds.call(), "长" * 2001
    reply = cast.api(cast.admin).send("POST", f"escalations/{run.pk}/deny", {"note": note})
    form = {"escalation": Escalation.objects.get().pk, "answer": "deny", "note": note}
    page = cast.browser(cast.admin).post(f"/escalations/{run.pk}/", form)
    assert (reply.status_code, page.status_code, note in page.text) == (422, 422, True)
    assert Escalation.objects.get().state == "waiting"


def test_supervisors_are_told_by_every_channel_and_admins_only_if_there_is_none(cast, refunds, settings):
    settings.SENDS_EMAIL = True
    with Upstream() as receiver:
        hook, _secret = webhooks.save_webhook(cast.admin, Webhook(), name="Tickets", url=receiver.url)
        run = refunds.call()
        send.send_due(hook.pk)
    assert str(run.pk) in json.dumps(json.loads(receiver.requests[0].body))
    assert Delivery.objects.get(webhook=None).user == refunds.supervisor

    def told():
        everyone = (refunds.supervisor, cast.admin, cast.approver)
        return [
            inbox.listed(each, only_unread=True).filter(notice__event="escalated").count()
            for each in everyone
        ]

    assert told() == [1, 0, 0]
    link = f"/notices/{inbox.listed(refunds.supervisor).get().notice_id}/"
    assert cast.browser(cast.admin).get(link).url == f"/escalations/{run.pk}/"
    allow(cast.admin, run)
    assert told() == [0, 0, 0]
    people.set_supervisor(cast.admin, cast.shop, refunds.supervisor, supervises=False)
    refunds.call(session="s2")
    assert (told(), inbox.listed(refunds.supervisor).count()) == ([0, 1, 0], 0)


def test_two_admins_edits_to_the_supervisors_are_both_kept(cast):
    api, path = cast.api(cast.admin), "teams/shop/supervisors"
    api.send("PUT", f"{path}/viewer")
    etag = api.send("GET", path)["ETag"]
    cast.browser(cast.admin).post(
        f"/admin/teams/{cast.shop.pk}/supervisors/", {"supervisor": cast.outsider.pk}
    )
    saved = api.send("PUT", path, {"supervisors": ["editor"]}, If_Match=etag)
    assert saved.json() == {"supervisors": ["editor", "outsider"]}
    assert cast.api(cast.outsider).send("GET", "me").json()["supervises"] == ["shop"]
    assert AuditEntry.objects.filter(action="team.supervisors").count() == 3

    people.save_person(cast.admin, cast.viewer, is_active=False)
    assert "may not sign in" in api.send("PUT", f"{path}/viewer").json()["detail"]
