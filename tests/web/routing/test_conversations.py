"""Conversations as test cases, in the gate, in the replay of real traffic, and in the form's probe."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.actions.errors import Conflict
from skills_app.models import RoutedMessage
from skills_app.spec import limits, transcripts
from skills_app.spec.skill import EarlierMessage
from tests.support import html
from tests.support.builders import DELIVERY, REFUNDS, http_tool
from tests.support.imports import import_file

pytestmark = pytest.mark.embedded_only

ASKED = [{"role": "user", "text": "Please refund my order"}, {"role": "agent", "text": "Shall I go ahead?"}]
YES = {"message": "yes", "earlier": ASKED, "expect": "served"}
OTHER_YES = {**YES, "earlier": [{"role": "user", "text": "I want my money back"}]}


@pytest.fixture
def refunds(cast):
    # Keywords fill every routed place, so the wallet can come only as a companion.
    words = {"keywords": ["refund", "money"]}
    skill = cast.create("refunds", **REFUNDS | {"cases": [YES]}, needs=["wallet"], priority=1, **words)
    wallet = cast.create("wallet", description="钱包余额")
    others = [cast.create(name, **DELIVERY, **words) for name in ("delivery", "shipping")]
    cast.ship(skill, wallet, *others)
    return skill


def cases_of(skill):
    return [each.model_dump(exclude_defaults=True) for each in skill.main_draft().document.cases]


_LINES = st.lists(st.sampled_from(["a", "User: b", "智能体：c", " d", "退款"]), min_size=1, max_size=3)
_MESSAGES = st.builds(
    EarlierMessage, role=st.sampled_from(["user", "agent"]), text=_LINES.map("\n".join).map(str.strip)
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(_MESSAGES, max_size=4), st.booleans())
def test_a_transcript_reads_back_as_it_was_written(earlier, chinese):
    assert transcripts.read(transcripts.write(earlier, chinese)) == earlier


def test_the_page_adds_rewords_and_removes_conversations_that_end_alike(cast):
    skill, browser = cast.create(), cast.browser(cast.editor)
    path = f"/skills/{skill.pk}/cases/"
    for earlier in ("用户：Please refund my order\r\nAgent: Shall I go ahead?", "I want my money back"):
        browser.post(path, {"text": "yes", "earlier": earlier, "expect": "served"})
    assert cases_of(skill) == [YES, OTHER_YES]
    link = html.soup(browser.get(path)).select_one(".case a")["href"]
    drawn = html.controls(html.soup(browser.get(link)).select_one("form:has([name=earlier])"))
    assert drawn["earlier"] == "User: I want my money back"
    same = browser.post(link, drawn | {"earlier": "User: Please refund my order\nAgent: Shall I go ahead?"})
    assert "has the same words" in same.text
    assert "at most" in browser.post(link, drawn | {"earlier": "a\n" * (limits.EARLIER_MESSAGES + 1)}).text
    browser.post(link, drawn | {"message": "sure"})
    assert cases_of(skill) == [YES, OTHER_YES | {"message": "sure"}]
    assert "removed or reworded" in browser.post(link, drawn).text
    newest = html.controls(html.soup(browser.get(path)).select_one(".case form"))
    browser.post(f"{path}change/", newest | {"remove": ""})
    assert cases_of(skill) == [YES]


def test_the_api_adds_rewords_and_removes_them(cast):
    skill, api = cast.create(), cast.api(cast.editor)
    api.send("POST", "skills/gift_wrap/cases", {"add": [YES, OTHER_YES, {"message": "yes"}]})
    known = {"message": "yes", "earlier": ASKED}
    api.send("POST", "skills/gift_wrap/cases/reword", {"case": known, "to": {"message": "sure"}})
    assert cases_of(skill) == [YES | {"message": "sure"}, OTHER_YES, {"message": "yes"}]
    removed = {"remove": ["yes"], "remove_conversations": [known | {"message": "sure"}]}
    api.send("POST", "skills/gift_wrap/cases", removed)
    assert cases_of(skill) == [OTHER_YES]
    bad = {"add": [{"message": "yes", "earlier": [{"role": "system", "text": "a"}]}]}
    assert api.send("POST", "skills/gift_wrap/cases", bad).status_code == 422


def test_edits_to_two_conversations_that_end_alike_merge(cast):
    skill, api = cast.create(cases=[YES, OTHER_YES]), cast.api(cast.editor)
    read = api.send("GET", "skills/gift_wrap/draft")
    cast.edit(skill, cases=[YES | {"must_pass": True}, OTHER_YES])
    mine = read.json() | {"cases": [YES, OTHER_YES | {"expect": "not_served"}]}
    assert api.send("PUT", "skills/gift_wrap/draft", mine, If_Match=read["ETag"]).status_code == 200
    assert cases_of(skill) == [YES | {"must_pass": True}, OTHER_YES | {"expect": "not_served"}]


def test_a_workbook_carries_conversations_and_a_sheet_adds_them(cast):
    skill = cast.create(cases=[YES, OTHER_YES])
    content = cast.browser(cast.editor).post("/skills/export/", {"which": "all", "format": "xlsx"}).content
    report = import_file(cast.editor, cast.shop, content, filename="a.xlsx", update=True)
    assert (report.unchanged, report.errors) == (["gift_wrap"], [])
    sheet = '名称,消息,之前的对话\ngift_wrap,好的,"用户：包一下\n客服：要红色的吗？"'
    import_file(cast.editor, cast.shop, sheet.encode(), filename="a.csv")
    earlier = [{"role": "user", "text": "包一下"}, {"role": "agent", "text": "要红色的吗？"}]
    assert cases_of(skill) == [YES, OTHER_YES, {"message": "好的", "earlier": earlier}]


def test_the_gate_blocks_a_change_that_breaks_an_earlier_turn(cast, refunds):
    change = cast.submit(cast.edit(refunds, negative_keywords=["please"]).skill)
    report = change.latest_check().report
    assert (report.passed_before, [(each.message, each.why) for each in report.blocking]) == (
        1,
        [("yes", "keyword")],
    )
    assert "Shall I go ahead?" in cast.browser(cast.approver).get(f"/changes/{change.pk}/").text
    with pytest.raises(Conflict):
        cast.publish(change)


def real_conversation(cast):
    row = {"environment": cast.production, "agent": cast.agent(), "session": "s", "team": cast.shop}
    row |= {"skill_name": "refunds", "served": ["refunds"]}
    RoutedMessage.objects.create(text="Please refund my order, I am li@corp.example", **row)
    return RoutedMessage.objects.create(
        text="yes", last_reply="Shall I go ahead?", called=["wallet"], is_follow_up=True, **row
    )


def test_the_replay_finds_a_real_conversation_that_would_lose_a_skill(cast, refunds):
    real_conversation(cast)
    harmless = cast.submit(cast.edit(refunds, title="Paybacks").skill)
    assert harmless.latest_check().replay["conversations"] == {"replayed": 1, "losses": []}
    change = cast.submit(cast.edit(refunds, needs=[]).skill)
    assert [each["skill"] for each in change.latest_check().replay["conversations"]["losses"]] == ["wallet"]
    page = html.text(cast.browser(cast.approver).get(f"/changes/{change.pk}/"))
    assert "1 of 1 conversations would lose" in page and "li@corp.example" not in page


def test_the_review_shows_what_led_to_a_loss_and_the_word_that_causes_it(cast, refunds):
    message = real_conversation(cast)
    message.pk, message.text, message.last_reply, message.called = None, "thanks", "", ["refunds"]
    message.save()
    change = cast.submit(cast.edit(refunds, negative_keywords=["yes"]).skill)
    lost = html.soup(cast.browser(cast.approver).get(f"/changes/{change.pk}/")).find(
        id="lost-in-conversations"
    )
    said = [each.text for each in lost.select(".words")]
    assert said == ["Please refund my order, I am someone@example.com", "Shall I go ahead?", "yes"]
    assert "negative keyword “yes”" in lost.text


def test_the_review_shows_a_repeated_message_once_with_its_count(cast, refunds):
    real_conversation(cast)
    message = RoutedMessage.objects.get(is_follow_up=False)
    for session in "ab":
        message.pk, message.session, message.text = None, session, "refund please"
        message.save()
    change = cast.submit(cast.edit(refunds, negative_keywords=["refund"]).skill)
    page = html.soup(cast.browser(cast.approver).get(f"/changes/{change.pk}/"))
    rows = [" ".join(each.parent.text.split()) for each in page.select("#moved-messages .words")]
    assert rows == ["refund please × 2", "Please refund my order, I am someone@example.com"]


def test_a_real_conversation_is_kept_masked_and_once(cast, refunds):
    message = real_conversation(cast)
    assert cast.api(cast.outsider).send("POST", f"messages/{message.pk}/keep").status_code == 403
    browser, path = cast.browser(cast.editor), f"/conversations/{message.pk}/keep/"
    assert path in browser.get(f"/messages/production/use/?message={message.pk}").text
    drawn = html.controls(html.soup(browser.get(path)).select_one("form:has([name=earlier])"))
    assert cases_of(refunds) == [YES]
    browser.post(path, drawn)
    assert cast.api(cast.editor).send("POST", f"messages/{message.pk}/keep").status_code == 200
    masked = {"role": "user", "text": "Please refund my order, I am someone@example.com"}
    assert cases_of(refunds) == [YES, YES | {"earlier": [masked, ASKED[1]]}]


def test_the_editor_rewords_a_real_conversation_and_chooses_its_skill(cast, refunds):
    other, browser = cast.create(), cast.browser(cast.editor)
    typed = {"earlier": "I want my money back", "message": "yes", "skill": other.pk, "expect": "not_served"}
    browser.post(f"/conversations/{real_conversation(cast).pk}/keep/", typed)
    assert (cases_of(refunds), cases_of(other)) == ([YES], [OTHER_YES | {"expect": "not_served"}])


def test_a_kept_conversation_hides_what_traces_hide(cast):
    output = {"type": "object", "properties": {"pin": {"type": "string", "x-sensitive": True}}}
    cast.connect()
    skill = cast.create("refunds", **REFUNDS, tools=[http_tool("look_up", output=output)])
    cast.ship(skill)
    run = cast.queued_run("look_up")
    run.session = "s"
    run.save()
    run.steps.create(key="call", tool="look_up", result={"pin": "tulip"})
    row = {"environment": cast.production, "agent": run.agent, "session": "s", "team": cast.shop}
    message = RoutedMessage.objects.create(
        text="yes", last_reply="Your PIN is tulip. Go on?", skill_name="refunds", **row
    )
    cast.api(cast.editor).send("POST", f"messages/{message.pk}/keep")
    assert cases_of(skill)[-1]["earlier"] == [{"role": "agent", "text": "Your PIN is •••. Go on?"}]


def test_the_probe_keeps_what_the_editor_expects_and_shows_it_again(cast, refunds):
    browser, path = cast.browser(cast.editor), f"/skills/{refunds.pk}/route/"
    drawn = html.controls(html.soup(browser.post(path, {"message": "Where is it?"})))
    assert drawn["expect"] == "first"
    browser.post(path, drawn | {"expect": "not_served"})
    assert cases_of(refunds) == [YES, {"message": "Where is it?", "expect": "not_served"}]
    assert html.controls(html.soup(browser.post(path, {"message": "Where is it?"})))["expect"] == "not_served"


def test_the_probe_holds_a_conversation_and_keeps_it(cast, refunds):
    browser, path = cast.browser(cast.editor), f"/skills/{refunds.pk}/route/"
    first = html.controls(html.soup(browser.post(path, {"message": "I want my money back"})))
    page = html.soup(browser.post(path, {"said": first["said"], "message": "yes"}))
    last = [each.text for each in page.select("[data-side=draft]")[1].select(".pick-name")]
    assert last[0] == "Refunds" and "+ wallet" in last
    browser.post(path, {"said": html.controls(page)["said"], "step": "keep"})
    assert cases_of(refunds) == [YES, OTHER_YES]
    for said in ("[1]", '[{"text": 1}]', "{", json.dumps(ASKED * limits.EARLIER_MESSAGES)):
        assert html.soup(browser.post(path, {"said": said})).select(".field-error")
    body = {"message": "yes", "earlier": ASKED}
    answer = cast.api(cast.editor).send("POST", "skills/refunds/route", body).json()
    assert len(answer["turns"]) == 2 and "refunds" in json.dumps(answer["draft"])
