import pytest

from skills_app.actions.chat import start
from skills_app.actions.execute import execute
from skills_app.models import Run
from skills_app.runtime.chat.history import message_tokens, tokens
from skills_app.spec.problems import InputError
from tests.support import html
from tests.support.builders import call, http_tool, workflow
from tests.support.model_server import calls


def test_the_form_takes_the_context_lines_that_it_proposes(cast):
    cast.agent(promised_context=["user_id", "two\u2028lines"])
    editor = cast.browser(cast.editor)
    page = editor.get("/playground/", follow=True)
    drawn = html.controls(html.soup(page).select_one("form:has([name=message])"))
    assert drawn["context"].split() == ["user_id:"]
    sent = editor.post(page.request["PATH_INFO"], drawn | {"message": "Hello"})
    assert not html.soup(sent).select(".field-error") and sent.status_code < 400


def settled(run_id):
    execute(run_id)
    return Run.objects.get(pk=run_id)


def sent(cast, message):
    return settled(start.in_playground(cast.editor, message, "s", {}, with_drafts=False, agent=None).pk)


def by_hand(cast, turn, tool, **arguments):
    return settled(start.call_by_hand(cast.editor, turn, tool, arguments, {}).pk)


@pytest.fixture
def refunds(cast, upstream):
    cast.connect(upstream.url)
    tools = [
        http_tool("pay", "DELETE", "/pay", parameters={"amount": {"type": "integer"}}),
        http_tool("identify", remember={"known": "true"}),
        workflow(call("first", "identify"), call("then", "pay"), name="both", risk="destructive"),
    ]
    known = {"title": "Known", "require": "has(session.known)", "message": "Who is it?"}
    small = {"title": "Small", "require": "!has(input.amount) || input.amount <= 50", "otherwise": "escalate"}
    guards = [{"tools": ["pay"], "message": "Wait.", **each} for each in (known, small)]
    cast.ship(cast.create("refunds", keywords=["refund"], tools=tools, guards=guards))


def test_a_call_by_hand_meets_facts_guards_the_user_and_a_supervisor(cast, refunds, upstream):
    turn, editor = sent(cast, "refund please"), cast.browser(cast.editor)
    assert "playground/turns" in html.soup(editor.get("/playground/s/")).select_one("#try-body")["hx-get"]
    assert by_hand(cast, turn, "pay", amount=80).error["guard"] == "Known"
    assert by_hand(cast, turn, "identify").state == "succeeded"

    editor.post(f"/playground/turns/{turn.pk}/call/?tool=pay", {"argument.0": "80"})
    run = settled(Run.objects.get(state="queued").pk)
    page = html.soup(editor.get("/playground/s/"))
    assert list(page.select(".bubble.call")[-1].stripped_strings)[1:] == ["pay", "amount", "80"]
    editor.post(f"/playground/turns/{run.pk}/answer/", {"yes": run.asked[0]})
    run = settled(run.pk)
    assert run.is_escalated and len(upstream.requests) == 1
    assert "Small" in html.soup(editor.get("/playground/s/")).select_one("#trace .verdicts").text
    editor.post(f"/playground/turns/{run.pk}/answer/", {"allow": run.asked[0]})
    assert (settled(run.pk).state, len(upstream.requests)) == ("succeeded", 2)
    assert "The user confirmed" in editor.get("/playground/s/").text


def test_only_a_routed_tool_can_be_called_by_hand(cast, refunds):
    turn = sent(cast, "Which volcano erupted last century")
    assert start.tools_to_call(turn) == []
    with pytest.raises(InputError):
        by_hand(cast, turn, "identify")


def test_the_model_is_told_of_a_no_and_the_page_shows_the_real_call(cast, refunds, model):
    cast.add_model(model)
    model.says(calls(("identify", {})), calls(("pay", {"amount": 40})), "Pay 4?", "Fine.")
    run, editor = sent(cast, "refund please"), cast.browser(cast.editor)
    assert "40" in html.soup(editor.get("/playground/s/")).select_one(".bubble.call").text
    editor.post(f"/playground/turns/{run.pk}/answer/")
    assert "Declined" in editor.get("/playground/s/").text
    sent(cast, "Was it paid?")
    assert "The user declined pay" in model.asked[-1]["messages"][0]["content"]


def test_the_trace_of_a_confirmed_workflow_is_in_order_and_whole(cast, refunds, model):
    cast.add_model(model)
    model.says(calls(("both", {})), "Pay it?", "Paid.")
    asked = (run := sent(cast, "refund please")).turn["tokens"]
    start.answer_confirmation(cast.editor, run, agrees=True)
    done = settled(run.pk).turn["tokens"]
    page = html.soup(cast.browser(cast.editor).get("/playground/s/"))
    headings = [" ".join(each.text.split()[:2]) for each in page.select(".timeline > li > h3")]
    assert headings[1:4] == ["The model", "The model", "The user"] and headings[4].startswith("both")
    last = model.asked[-1]
    assert done["sent"] == asked["sent"] + message_tokens(last["messages"]) + tokens(last["tools"])


def test_a_question_to_documents_is_typed_once_and_answered_in_passages(cast):
    tools = [{"name": "policy", "binding": {"kind": "documents"}}]
    references = {"policy.md": "# Batteries\n\nBatteries are covered for <b>six</b> months."}
    cast.ship(cast.create("policy", keywords=["batteries"], tools=tools, references=references))
    turn, editor = sent(cast, "Are batteries covered?"), cast.browser(cast.editor)
    form = html.soup(editor.get(f"/playground/turns/{turn.pk}/call/")).select_one("form")
    assert html.controls(form)["argument.0"] == "Are batteries covered?"
    by_hand(cast, turn, "policy", query="Are batteries covered?")
    by_hand(cast, turn, "policy", query="zebra")
    turns = html.soup(editor.get("/playground/s/")).select_one("#turns")
    assert "covered for <b>six</b> months" in turns.select_one(".passage").text
    assert "No passage fits" in turns.text and not turns.select("pre")
