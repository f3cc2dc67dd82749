"""Companions: in the form, in the checks, and as suggested."""

import pytest
from django.urls import reverse

from skills_app.actions.errors import Conflict
from skills_app.actions.publishing import switch_off
from skills_app.actions.skills import companions
from skills_app.actions.skills.save import rename_skill
from skills_app.models import SkillUse
from tests.support import html
from tests.support.builders import DELIVERY, REFUNDS, TEXT, object_of
from tests.support.html import EditorTab

pytestmark = pytest.mark.embedded_only


@pytest.fixture
def delivery(cast):
    return cast.create("delivery", **DELIVERY)


@pytest.fixture
def refunds(cast, delivery):
    cast.ship(delivery, skill := cast.create("refunds", **REFUNDS, needs=["delivery"]))
    return skill


def problems(change):
    return [(each.subject, each.text()) for each in change.latest_check().problems]


def test_the_form_adds_and_drops_companions_and_two_tabs_merge(cast, delivery):
    cast.create("stock")
    skill, browser = cast.create(), cast.browser(cast.editor)
    first, second = EditorTab(browser, skill), EditorTab(browser, skill)
    first.save({"companion": "delivery"}, op="redraw")
    second.save({"companion": "stock", "offer": "always"}, op="redraw")
    assert (set(first.document.needs), first.document.offer) == ({"delivery", "stock"}, "always")
    EditorTab(browser, skill).save({"needs.delivery": ""})
    assert first.document.needs == ["stock"]


def test_another_teams_unpublished_skill_is_not_shown_or_taken(cast, delivery):
    cast.create("secret", by=cast.outsider, team="billing")
    options = EditorTab(cast.browser(cast.editor), cast.create()).page.select("#companion option")
    assert [each["value"] for each in options] == ["", "delivery"]
    api = cast.api(cast.editor)
    for name in ("secret", "gift_wrap", "nothing"):
        assert api.send("POST", "skills/gift_wrap/companions", {"add": [name]}).status_code == 422
    assert api.send("POST", "skills/gift_wrap/companions", {"add": ["delivery"]}).status_code == 200
    assert api.send("GET", "skills/delivery/companions").json()["needed_by"] == ["gift_wrap"]


def test_a_companion_must_be_live_or_in_the_same_change(cast, delivery):
    skill = cast.create(needs=["delivery", "typo"])
    assert "No other skill is named typo" in cast.api(cast.editor).send("GET", "skills/gift_wrap/lint").text
    cast.edit(skill, needs=["delivery"])
    [(subject, text)] = problems(cast.submit(skill))
    assert subject == "gift_wrap" and "delivery, which is not live here" in text
    change = cast.ship(skill, delivery)
    assert change.state == "published"
    assert f"agents will also get {delivery}" in html.text(
        cast.browser(cast.approver).get(f"/changes/{change.pk}/")
    )


def test_a_needed_skill_cannot_be_removed_alone(cast, refunds, delivery):
    assert "need it as a companion" in cast.browser(cast.editor).get(f"/skills/{delivery.pk}/remove/").text
    change = cast.submit(removals=[delivery])
    assert "removes or renames" in problems(change)[0][1]
    with pytest.raises(Conflict):
        cast.publish(change)
    assert cast.ship(cast.edit(refunds, needs=[]).skill, removals=[delivery]).state == "published"


def test_a_rename_reaches_the_drafts_that_its_author_may_edit(cast, refunds, delivery):
    theirs = cast.create("invoices", by=cast.outsider, team="billing", needs=["delivery"])
    rename_skill(cast.editor, delivery, "shipping")
    assert [each.main_draft().document.needs for each in (refunds, theirs)] == [["shipping"], ["delivery"]]
    assert [subject for subject, _text in problems(cast.submit(delivery))] == ["refunds"]
    assert cast.ship(delivery, refunds).state == "published"


def test_an_undo_warns_of_a_lost_companion_which_holds_up_no_later_change(cast, delivery):
    first = cast.ship(delivery)
    cast.ship(skill := cast.create(needs=["delivery"]))
    browser, path = cast.browser(cast.approver), reverse("change-revert", args=[first.pk])
    assert "will be offered without it" in browser.get(path).text
    browser.post(path)
    assert cast.live() == {"gift_wrap": 1}
    assert cast.ship(cast.edit(skill, title="Wrapping").skill).state == "published"


@pytest.mark.parametrize("cause", ["cannot see: narrow", "switched off", "never offered"])
def test_the_review_warns_of_a_companion_that_would_not_arrive(cast, cause):
    offer = "never" if cause == "never offered" else "matched"
    other = cast.create("invoices", by=cast.outsider, team="billing", offer=offer)
    cast.ship(other, by=cast.outsider, approver=cast.admin)
    cast.agent("narrow", sees_everything=False, teams=[cast.shop])
    if cause == "switched off":
        switch_off.switch_off(cast.admin, other, cast.production)
    check = cast.submit(cast.create(needs=["invoices"])).latest_check()
    assert check.status == "passed" and cause in check.warnings[0].text()


def with_tool(cast, name, required=(), **fields):
    parameters = object_of(required, **dict.fromkeys(required, TEXT))
    return cast.create(name, tools=[{"name": name, "parameters": parameters, **fields}])


def test_parameters_suggest_the_tools_that_return_or_look_up_an_identifier(cast):
    with_tool(cast, "find_user_id_by_email", ["email"])
    with_tool(cast, "stock", risk="read", output=object_of(itemId=TEXT))
    with_tool(cast, "cancel_order", ["order_id"])
    with_tool(cast, "get_invoice", ["order_id"])
    by_order = {"parameters": object_of(["order_id"], order_id=TEXT)}
    cast.create("refunds", tools=[{"name": "get_refund", **by_order}, {"name": "pay_back", **by_order}])
    skill = with_tool(cast, "return_items", ["order_id", "item_ids", "user_id", "reason"])
    found = cast.api(cast.viewer).send("GET", "skills/return_items/companions").json()["suggestions"]
    assert [each["reason"] for each in found] == [
        "return_items needs user_id, which find_user_id_by_email returns.",
        "return_items needs item_ids, which stock returns.",
        "return_items needs order_id, which get_invoice looks up.",
    ]
    tab = EditorTab(cast.browser(cast.editor), skill)
    tab.save(op="suggest:needs")
    tab.save(op=tab.page.select_one("#suggested-companions button")["data-op"])
    assert tab.document.needs == ["find_user_id_by_email"]
    assert len(tab.page.select("#suggested-companions li")) == 2


def test_traces_suggest_what_was_called_first_once_there_are_enough_sessions(cast):
    skills = {name: cast.create(name) for name in ("get_order", "return_items", "survey", "weather")}
    cast.ship(*skills.values())
    run = cast.queued_run("get_order")
    run.save()

    def record(number, *tools):
        where = {"run": run, "environment": cast.production, "release": 1, "session": f"s{number}"}
        SkillUse.objects.bulk_create(SkillUse(skill=skills[each], tool=each, **where) for each in tools)

    def reasons():
        skill = skills["return_items"]
        return [each.reason.text() for each in companions.suggest(skill, skill.main_draft().document)]

    for number in range(23):
        assert number != companions.FEWEST_SESSIONS - 1 or reasons() == []
        record(number, "get_order", "get_order", "return_items", "survey")
    for number in (23, 24):
        record(number, "weather", "return_items", "get_order")
    assert reasons() == ["return_items was called after get_order in 92% of 25 recent sessions."]


def test_a_models_examples_are_marked_until_someone_rewords_them(cast, model):
    cast.add_model(model)
    model.says("**EXAMPLE: Wrap it**\nEXAMPLE: As  a present")
    skill, browser = cast.create(examples=["Mine"]), cast.browser(cast.editor)
    assert "No worker is running" in browser.post(f"/skills/{skill.pk}/proposals/").text
    cast.run_proposals()
    api = cast.api(cast.editor)
    assert api.send("POST", "skills/gift_wrap/proposals").json()["examples"] == ["Wrap it", "As a present"]
    api.send("POST", "skills/gift_wrap/examples", {"add": ["Wrap it", "Mine"], "model_written": True})
    tab = EditorTab(browser, skill)
    tab.save({"examples": "Mine\nWrap it\nAs a present", "model_written": "As a present\n"})
    assert tab.document.model_written == ["Wrap it", "As a present"]
    assert "Wrap it · As a present" in tab.reply["parts"]["by-model"]
    EditorTab(browser, skill).save({"examples": "Mine\nWrap it up\nAs a present"})
    assert tab.document.model_written == ["As a present"]
    assert "that a model wrote: 1" in browser.get(f"/changes/{cast.submit(skill).pk}/").text
