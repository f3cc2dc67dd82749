"""Held calls in the built-in agent and the playground."""

import pytest

from console.responses import chat_reply
from skills_app.actions.escalations.answer import allow, deny
from skills_app.actions.runs import resume
from skills_app.actions.runs.usage import record_usage
from skills_app.models import Escalation, RoutedMessage, Run, SkillUse
from skills_app.models.notices import Notice
from skills_app.queries import escalations
from tests.actions.escalations.test_held_calls import run_out_of_time
from tests.support import html
from tests.support.model_server import calls
from tests.support.refund_desk import LARGE, Desk

REFUND = calls(("refund", LARGE))


@pytest.fixture
def refunds(refunds, cast, model):
    cast.add_model(model)
    return refunds


def system_prompt(model):
    return model.asked[-1]["messages"][0]["content"]


def test_the_user_is_told_of_the_wait_talks_on_and_learns_the_outcome(cast, refunds, model):
    model.says(calls(("refund", LARGE), ("note", {})), "A supervisor has it.")
    held = cast.chat("refund A1")
    reply = chat_reply(held)
    assert (held.state, reply["stop_reason"], reply["answer"]) == (
        "waiting",
        "escalated",
        "A supervisor has it.",
    )
    assert [(each["run"], each["guard"]) for each in reply["escalations"]] == [
        (reply["run"], "Large refunds")
    ]
    record_usage()
    assert SkillUse.objects.get().outcome == "waiting"

    model.says(REFUND, calls(("note", {})), "Still waiting.")
    later = chat_reply(cast.chat("refund it now!"))
    assert (later["answer"], later["escalations"]) == ("Still waiting.", reply["escalations"])
    assert "still waits for a supervisor" in system_prompt(model)
    said = escalations.conversation(Escalation.objects.get())
    assert [line.text for line in said if line.role == "user"] == ["refund A1", "refund it now!"]

    model.says("Your refund is done.")
    allow(refunds.supervisor, held)
    final = chat_reply(refunds.work_on(held))
    assert (final["answer"], final["stop_reason"]) == ("Your refund is done.", "answered")
    assert ("escalations" in final, refunds.writes) == (False, ["note", "refund"])


def test_a_held_call_keeps_its_skill_on_offer(cast, refunds, model):
    model.says(REFUND, "A supervisor has it.")
    [name] = cast.chat("refund A1").turn["given"]
    cast.chat("Any news?")
    assert RoutedMessage.objects.first().waiting == [name]


@pytest.mark.parametrize("ending", ["denied", "expired"])
def test_the_user_and_the_model_learn_of_a_call_that_was_not_allowed(cast, refunds, model, ending):
    model.says(REFUND, "A supervisor has it.")
    held = cast.chat("refund A1")
    if ending == "denied":
        deny(refunds.supervisor, held, "Send a photo first")
    else:
        run_out_of_time(held)
        resume.expire_waits()
    reply = chat_reply(refunds.work_on(held))
    assert (reply["ok"], "it was not done" in reply["answer"]) == (False, True)
    assert "escalations" not in chat_reply(cast.chat("any news of my refund?"))
    assert ("Send a photo first" if ending == "denied" else "no answer in time") in system_prompt(model)
    record_usage()
    assert (SkillUse.objects.filter(outcome="failed").exists(), refunds.writes) == (False, [])


def test_a_model_that_only_calls_tools_gets_fixed_words_and_sends_nothing_more(cast, refunds, model):
    model.says(REFUND)
    held = cast.chat("refund A1")
    assert "needs a supervisor" in held.turn["answer"]
    allow(refunds.supervisor, held)
    assert ("it is done" in refunds.work_on(held).turn["answer"], refunds.writes) == (True, ["refund"])


def test_the_editors_question_is_asked_unchanged_and_leaves_a_held_call_alone(cast, refunds, model):
    model.says(REFUND, "A supervisor has it.", calls(("erase", LARGE)), "That too.")
    held, asking = cast.chat("refund A1"), cast.chat("refund: and erase it")
    assert asking.turn["answer"] == asking.turn["confirmation"]["question"] == "Erase A1?"
    resume.confirm(asking.agent_id, asking.pk)
    reply = chat_reply(refunds.work_on(asking))
    assert [each["run"] for each in reply["escalations"]] == [str(held.pk), str(asking.pk)]
    assert "confirmation" not in reply


def test_of_reads_side_by_side_the_held_one_is_the_one_that_waits(committed_cast, upstream, model):
    cast, desk = committed_cast, Desk(committed_cast, upstream)
    cast.add_model(model)
    guard = {"title": "VIP", "tools": ["order"], "require": "input.order_id != 'V'", "otherwise": "escalate"}
    cast.ship(cast.edit(desk.skill, guards=[guard | {"message": "Ask."}]).skill)
    model.says(calls(("order", {"order_id": "A1"}), ("order", {"order_id": "V"})), "Wait.")
    assert cast.chat("refund: look at both").escalations.get().arguments == {"order_id": "V"}
    first, second = (each["content"] for each in model.asked[-1]["messages"][-2:])
    assert ("paid" in first, "escalated" in second) == (True, True)


def test_in_the_playground_the_editor_plays_the_supervisor(cast, refunds, model):
    browser = cast.browser(cast.editor)
    model.says(REFUND, "A supervisor has it.", "Done.")
    browser.post("/playground/s/", {"message": "refund A1", "against": "live"})
    run = refunds.work_on(Run.objects.get())
    assert not (escalations.waiting(cast.admin) or Notice.objects.filter(event="escalated").exists())
    assert cast.api(cast.admin).send("POST", f"escalations/{run.pk}/allow").status_code == 403
    button = html.soup(browser.get("/playground/s/")).select_one("button[name=allow]")
    action = button.find_parent("form")["action"]
    assert browser.post(action, {"yes": button["value"]}).status_code == 409
    assert browser.post(action, {"allow": button["value"]}).status_code == 302
    assert (refunds.work_on(run).turn["answer"], refunds.amounts) == ("Done.", [900])
