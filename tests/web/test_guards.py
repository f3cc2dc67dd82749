"""The list of a team's rules, on its page and by API."""

import pytest
from django.template.loader import render_to_string

from console.web.workflows.wording import AS_WRITTEN
from skills_app.actions.publishing import review, trials, undo
from skills_app.models import Deployment
from skills_app.spec.guards import Guard
from tests.support import html
from tests.support.builders import TEXT, object_of

TABLE = {"kind": "table", "reply": {"user_id": "mia", "total": 9}}
ORDER = object_of(order_id=TEXT)
OWN_ORDER = {
    "title": "Own <b>order</b>",
    "tools": ["cancel_order"],
    "lookups": [{"id": "order", "tool": "get_order", "inputs": {"order_id": "input.order_id"}}],
    "require": "lookups.order.user_id == session.user_id",
    "otherwise": "escalate",
    "message": "It belongs to {lookups.order.user_id}.",
}


@pytest.fixture
def rules(cast):
    finding = {"name": "get_order", "parameters": ORDER, "binding": TABLE}
    cancelling = {**finding, "name": "cancel_order", "confirm": {"text": "Cancel {input.order_id}?"}}
    skills = [
        cast.create(
            "get_order", title="Get order", tools=[{**finding, "remember": {"user_id": "result.user_id"}}]
        ),
        cast.create("cancel_order", title="Cancel order", tools=[cancelling], guards=[OWN_ORDER]),
    ]
    cast.shop.supervisors.add(cast.teammate)
    cast.ship(*skills)
    return skills[1]


def page(cast, path="production/", **headers):
    return html.text(cast.browser(cast.viewer, headers=headers).get(f"/guards/{path}"))


def listed(cast):
    return cast.api(cast.viewer).send("GET", "environments/production/guards/shop").json()


def test_live_rules_are_listed_in_plain_words_with_who_approved_them(cast, rules):
    cast.edit(rules, guards=[{**OWN_ORDER, "title": "Only a draft"}])
    text = page(cast)
    for words in (
        "1. Own <b>order</b> Enforced Before these tools Cancel order",
        "order with Get order [order_id ← order_id]",
        "order › user_id is the session's user_id",
        "Ask a supervisor: teammate · within 24 hours “It belongs to {order › user_id}.”",
        "Approved by approver on",
        "“Cancel {order_id}?”",
        "user_id ← The result › user_id",
    ):
        assert words in text
    assert "Only a draft" not in text
    assert "order › user_id 等于 会话的 user_id" in page(cast, accept_language="zh-hans")
    assert "No guard of this team is live here." in page(cast, "staging/shop/")


def test_a_long_rule_is_an_outline_with_its_tables_drawn():
    require = (
        "input.legs.all(x, x.open || x.seats > 0) && (input.paid == 0"
        " ? input.bags <= {'gold': {'first': 3, 'basic': 2}}[input.tier][input.cabin] : true)"
    )
    outline = AS_WRITTEN.guard_outline(Guard(title="Bags", require=require))
    drawn = html.soup(render_to_string("guards/outline.html", {"lines": outline}))
    assert [(len(each.find_parents("li")), each.contents[0].strip()) for each in drawn.select("li")] == [
        (0, "All of these hold"),
        (1, "for every item of legs,"),
        (2, "Any of these holds"),
        (3, "item › open is yes"),
        (3, "item › seats is more than 0"),
        (1, "Only when"),
        (2, "paid is 0"),
        (2, "then require"),
        (3, "bags is at most the value for tier × cabin in the table below"),
    ]
    assert [each.text for each in drawn.select("th, td")] == [
        "tier × cabin",
        "first",
        "basic",
        "gold",
        "3",
        "2",
    ]


def test_another_teams_guard_on_a_tool_is_listed_for_both_teams(cast, rules):
    watching = {"title": "No test orders", "tools": ["cancel_order"], "mode": "watch", "message": "No."}
    guards = [{**watching, "require": '!input.order_id.startsWith("T")'}]
    theirs = cast.create("audit", cast.outsider, team="billing", tools=[], guards=guards, offer="never")
    review.approve(cast.admin, change := cast.submit(theirs, by=cast.outsider))
    cast.publish(change)
    response = cast.browser(cast.viewer).get("/guards/production/shop/")
    assert "on this team's tools (1) 2. No test orders Only watches" in html.text(response)
    assert str(theirs.pk) not in response.text
    assert [(each["team"], each["guard"]["mode"]) for each in listed(cast)["guards"]] == [
        ("shop", "enforce"),
        ("billing", "watch"),
    ]
    own_page = html.text(cast.browser(cast.outsider).get("/guards/production/"))
    assert ("1. No test orders" in own_page, "Own <b>" in own_page) == (True, False)


def test_a_version_that_an_undo_brings_back_shows_its_own_approval(cast, rules):
    def approval():
        published = listed(cast)["guards"][0]["published"]
        return published["version"], [each["person"] for each in published["approvals"]]

    first = Deployment.objects.get(environment=cast.production)
    cast.edit(rules, guards=[{**OWN_ORDER, "otherwise": "refuse"}])
    cast.ship(rules, approver=cast.teammate)
    assert approval() == (2, ["teammate"])
    undo.roll_back(cast.admin, first, None)
    assert approval() == (1, ["approver"])


@pytest.mark.parametrize(("edit", "is_noted"), [({"guards": []}, True), ({"description": "Use it."}, False)])
def test_a_trial_is_noted_if_it_alters_the_rules(cast, rules, edit, is_noted):
    cast.edit(rules, **edit)
    review.approve(cast.approver, change := cast.submit(rules))
    trials.set_audience(cast.editor, change, 50)
    assert ("on trial" in page(cast), listed(cast)["is_on_trial"]) == (is_noted, is_noted)
