"""Trying a tool with its guards, keeping a verdict as a test, and the routes that do the same."""

import pytest

from console.web.editor import notes
from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from skills_app.actions.runs.usage import record_usage
from skills_app.models import Run
from tests.support import html
from tests.support.builders import TEXT, object_of
from tests.web.editor.conftest import LOOK_UP, NUMBER, PENDING, table

OWN = PENDING | {"title": "Own", "require": "lookups.order.user_id == session.user_id", "message": "No."}
LIMIT = {"title": "Limit", "tools": ["refund"], "require": "input.amount <= 500", "message": "Ask first."}
REFUND = {"order_id": "A1", "amount": 900}


@pytest.fixture(autouse=True)
def worker(monkeypatch, upstream):
    def run_at_once(run, _seconds):
        execute(run.pk)
        run.refresh_from_db()

    monkeypatch.setattr(start, "wait_for", run_at_once)
    upstream.answers({"user_id": "ann", "status": "pending", "total": 5})


def rules(cast, *guards):
    return cast.create("rules", tools=[], offer="never", guards=list(guards))


def try_it(cast, skill, tool, **typed):
    """Fills in the dialog by its labels, and returns it with the result."""
    browser, url = cast.browser(cast.editor), f"/skills/{skill.pk}/try/?tool={tool}"
    labels = html.soup(browser.get(url)).select("label[for]")
    names = {each.code.text: each["for"].removeprefix("try.") for each in labels}
    return html.soup(browser.post(url, {names[label]: value for label, value in typed.items()}))


def keep(cast, page, title, person=None):
    form = page.find("input", {"name": "guard", "value": title}).find_parent("form")
    return cast.browser(person or cast.editor).post(form["action"], html.controls(form), follow=True)


@pytest.mark.parametrize("tried_from", ["the tool's skill", "the guard's skill"])
def test_a_try_meets_the_guards_of_other_drafts_with_the_facts_typed(cast, shop, upstream, tried_from):
    holder = rules(cast, OWN, PENDING)
    skill = shop if tried_from == "the tool's skill" else holder
    own, pending = map(
        html.text, map(str, try_it(cast, skill, "refund", **REFUND, user_id="bob").select(".flow"))
    )
    assert all(words in own for words in ("Own Refuses the call", "order › user_id ann", "bob"))
    assert "Pending Met" in pending and "order › status pending" in pending
    assert "Could not be worked out" in try_it(cast, skill, "refund", **REFUND).text
    assert {each.method for each in upstream.requests} == {"GET"}
    assert "It worked." in try_it(cast, skill, "refund", **REFUND, user_id="ann").text
    assert upstream.requests[-1].method == "POST"


def test_a_draft_takes_the_place_of_its_live_guard_and_another_teams_guard_holds(cast, shop):
    cast.ship(shop, holder := rules(cast, LIMIT))
    theirs = LIMIT | {"title": "Audit", "require": 'context.desk == "main"', "otherwise": "escalate"}
    audit = cast.create("audit", cast.outsider, team="billing", tools=[], offer="never", guards=[theirs])
    cast.grant(cast.approver, cast.billing, "approver")
    cast.ship(audit, by=cast.outsider)
    cast.edit(holder, guards=[LIMIT | {"require": "input.amount <= 1000"}])
    assert "It worked." in try_it(cast, shop, "refund", **REFUND, desk="main").text
    page = try_it(cast, holder, "refund", **REFUND, desk="other")
    assert "Audit Needs a supervisor" in html.text(str(page)) and not page.select(".notice.error")
    assert [each["value"] for each in page.select("[name=guard]")] == ["Limit"]


def test_what_is_still_blank_does_not_keep_a_tool_from_being_tried(cast, shop):
    tools = shop.main_draft().document.model_dump()["tools"]
    tools[0] |= {"remember": {"new_fact": ""}, "confirm": {"lookups": [{"id": "lookup"}]}}
    cast.edit(shop, tools=tools, guards=[{}])
    holder = rules(cast, {"tools": ["get_order"], "lookups": [LOOK_UP]})
    for skill in (shop, holder):
        assert "It worked." in try_it(cast, skill, "get_order", order_id="A1").text


def test_guarding_another_teams_tool_gives_no_right_to_try_it(cast):
    theirs = cast.create("invoices", cast.outsider, team="billing", tools=[table("invoice", "x")])
    cast.ship(theirs, by=cast.outsider, approver=cast.admin)
    rules(cast, LIMIT | {"tools": ["invoice"]})
    reply = cast.api(cast.editor).send("POST", "skills/rules/try", {"tool": "invoice"})
    assert (reply.status_code, Run.objects.count()) == (422, 0)


def test_a_verdict_becomes_a_test_once_which_fails_when_the_guard_is_loosened(cast, shop):
    holder = rules(cast, OWN)
    page = try_it(cast, shop, "refund", **REFUND, user_id="bob")
    keep(cast, page, "Own")
    assert "Passes The call is stopped." in html.text(keep(cast, page, "Own"))
    [guard] = holder.main_draft().document.guards
    assert [each.model_dump(exclude_defaults=True, exclude={"title"}) for each in guard.cases] == [
        {
            "tool": "refund",
            "session": {"user_id": "bob"},
            "lookups": {"order": {"user_id": "ann"}},
            "allowed": False,
        }
    ]
    loosened = cast.edit(holder, guards=[guard.model_dump() | {"require": "true"}])
    assert "guards.0.cases.0.allowed" in notes.left_to_do(loosened.document)
    cast.edit(holder, guards=[])
    assert "no longer has a guard named" in html.text(keep(cast, page, "Own"))


def test_an_agents_trace_becomes_a_test_without_what_traces_hide(cast):
    parameters = object_of(amount=NUMBER, card=TEXT | {"x-sensitive": True})
    guard = LIMIT | {"tools": [], "require": 'input.amount <= 500 && input.card != ""'}
    skill = cast.create("pay", tools=[table("pay", "Paid.") | {"parameters": parameters}], guards=[guard])
    cast.ship(skill)
    execute(run := start.enqueue(cast.queued_run("pay", {"amount": 9, "card": "secret-card"})))
    record_usage()
    cast.edit(skill, name="renamed")
    assert not html.soup(cast.browser(cast.viewer).get(f"/runs/{run}/")).select("[name=guard]")
    page = html.soup(cast.browser(cast.editor).get(f"/runs/{run}/"))
    assert keep(cast, page, "Limit", cast.viewer).status_code == 403
    assert "type them into the test: input.card" in html.text(keep(cast, page, "Limit"))
    [case] = skill.main_draft().document.guards[0].cases
    assert (case.arguments, case.allowed) == ({"amount": 9}, True)


def test_the_api_adds_tries_and_tests_a_guard(cast, shop):
    rules(cast)
    send = cast.api(cast.editor).send
    remember = {"find_user": {"user_id": "result.user_id"}}
    assert send("POST", "skills/rules/guards", {"guard": OWN, "remember": remember}).status_code == 200
    assert shop.main_draft().document.tools[2].remember == remember["find_user"]
    for bad in ({"guard": {"title": 5}}, {"guard": {"mode": "x"}}, {"guard": OWN, "remember": {"gone": {}}}):
        assert send("POST", "skills/rules/guards", bad).status_code in (409, 422)
    [listed] = send("GET", "skills/orders/guards").json()["guards"]
    assert (listed["tool"], listed["skill"], listed["live_in"]) == ("refund", "rules", [])

    assert send("GET", "skills/rules/result-fields/get_order").json() == {}
    body = {"tool": "refund", "arguments": REFUND, "facts": {"user_id": "bob"}}
    tried = send("POST", "skills/rules/try", body).json()
    saw = {"lookups.order.user_id": "ann", "session.user_id": "bob"}
    assert [(each["outcome"], each["saw"]) for each in tried["verdicts"]] == [("failed", saw)]
    assert send("GET", "skills/rules/result-fields/get_order").json()["properties"]["total"] == NUMBER

    path = f"traces/{tried['run']}/guard-test"
    assert send("POST", path, {"skill": "rules", "guard": "Other"}).status_code == 404
    assert send("POST", path, {"skill": "rules", "guard": "Own"}).json()["test"]["allowed"] is False
    [test] = send("GET", "skills/rules/guard-tests").json()["tests"]
    assert (test["passes"], test["saw"]) == (True, saw)


def test_a_try_shows_only_what_another_teams_guard_used_of_its_unshared_look_up(cast, shop):
    cast.ship(shop)
    risk = {"name": "risk_of", "binding": {"kind": "table", "reply": {"score": 1, "notes": "private words"}}}
    theirs = LIMIT | {"lookups": [{"id": "risk", "tool": "risk_of"}], "require": "lookups.risk.score < 5"}
    audit = cast.create("audit", cast.outsider, team="billing", tools=[risk], guards=[theirs])
    cast.grant(cast.approver, cast.billing, "approver")
    cast.ship(audit, by=cast.outsider)
    api, page = cast.api(cast.editor), try_it(cast, shop, "refund", **REFUND)
    reply = api.send("POST", f"skills/{shop.name}/try", {"tool": "refund", "arguments": REFUND})
    assert reply.json()["verdicts"][0]["saw"] == {"lookups.risk.score": 1}
    trace = api.get(f"/api/v1/traces/{reply.json()['run']}")
    assert trace.status_code == 200
    assert ["private words" in each for each in (str(page), reply.text, trace.text)] == [False] * 3


def test_a_try_that_needs_a_supervisor_says_so_and_lists_its_items_in_words(cast, shop, upstream):
    upstream.answers({"items": [{"price": 400}, {"price": 200}]})
    large = {"require": "sum(lookups.order.items.map(it, it.price)) <= 500", "otherwise": "escalate"}
    page = try_it(cast, rules(cast, PENDING | large), "refund", **REFUND).text
    assert "A real call would wait for a supervisor." in page
    assert "1 › price: 400\n2 › price: 200" in page
