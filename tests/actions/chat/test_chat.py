"""Sessions, the playground, and what a model adds to the gate."""

import pytest
from django.utils import translation

from skills_app.actions.admin import agents, language_models
from skills_app.actions.chat import cases, start
from skills_app.actions.errors import Conflict
from skills_app.actions.execute import execute
from skills_app.actions.publishing import switch_off
from skills_app.actions.publishing.checks import override
from skills_app.actions.runs import resume
from skills_app.actions.skills.proposals import propose
from skills_app.models import LanguageModel, RoutedMessage, Run
from tests.support import html
from tests.support.builders import TEXT, call, finish, http_tool, object_of, workflow
from tests.support.model_server import calls

CHAIN = {"message": "order A1", "calls": [{"tool": "lookup", "arguments": {"id": "a1"}, "result": "Shipped"}]}


@pytest.fixture
def orders(cast, upstream, model):
    cast.connect(upstream.url)
    late = workflow(
        call("first", "save"),
        finish(city="input.city"),
        risk="write",
        parameters=object_of(["city"], city=TEXT),
    )
    tools = [
        http_tool(parameters={"id": TEXT}),
        http_tool("erase", "DELETE", "/erase"),
        http_tool("save", "POST", "/save"),
        late,
    ]
    cast.ship(skill := cast.create("orders", keywords=["order"], tools=tools))
    cast.add_model(model)
    return skill


def played(cast, message, person=None, **options):
    run = start.in_playground(
        person or cast.editor, message, "s", {}, **{"with_drafts": True, "agent": None, **options}
    )
    execute(run.pk)
    return Run.objects.get(pk=run.pk)


def test_a_session_belongs_to_one_key_and_one_user(cast, orders, model):
    key = cast.chat("my secret order", user_id="a").key
    for other_key, user, is_remembered in (
        (key, "a", True),
        (key, "b", False),
        (agents.issue_key(cast.admin, key.agent)[0], "a", False),
    ):
        cast.chat("and now?", key=other_key, user_id=user)
        assert ("my secret order" in str(model.asked[-1])) == is_remembered


def test_a_skill_that_the_model_asked_for_is_there_in_the_next_turn(cast, orders, model):
    model.says(calls(("skills__find", {"query": "orders"})), "Which number?", "Thanks.")
    first = cast.chat("Which volcano erupted last century")
    assert (model.tool_names(0), "lookup" in model.tool_names(1)) == (["skills__find"], True)
    assert cast.chat("20261225001", key=first.key).turn["skills"] == ["orders"]
    assert RoutedMessage.objects.first().last_reply == "Which number?"


def test_a_confirmation_outlasts_a_turn_and_only_the_host_can_give_it(cast, orders, model, upstream):
    model.says(calls(("erase", {})), "Erase it?", "Please press the button.", "Erased.")
    asking = cast.chat("erase my order")
    assert (asking.state, asking.turn["answer"]) == ("waiting", "Erase it?")
    assert (cast.chat("yes").turn["confirmation"]["run"], upstream.requests) == (str(asking.pk), [])
    resume.confirm(asking.agent_id, asking.pk)
    execute(asking.pk)
    assert (Run.objects.get(pk=asking.pk).turn["answer"], upstream.paths, len(model.requests)) == (
        "Erased.",
        ["erase"],
        4,
    )


@pytest.mark.parametrize("streams", [True, False])
def test_signed_thoughts_outlast_a_confirmation_and_a_turn(cast, orders, model, streams):
    LanguageModel.objects.update(streams=streams)
    # Longer than the prompt's whole budget, which it must not use up.
    signature = {"google": {"thought_signature": "c2ln" * 30_000}}
    erase = calls(("erase", {}), reasoning_content="It must go.")
    erase["tool_calls"][0]["extra_content"] = signature
    model.says(erase, "Erase it?", "Erased.")
    asking = cast.chat("erase my order")
    resume.confirm(asking.agent_id, asking.pk)
    execute(asking.pk)
    cast.chat("and my other order?")
    sent_back = [each for asked in model.asked for each in asked["messages"] if "tool_calls" in each]
    assert [(each["reasoning_content"], each["tool_calls"][0]["extra_content"]) for each in sent_back] == [
        ("It must go.", signature)
    ] * 3


def test_a_second_question_takes_the_place_of_the_first(cast, orders, model):
    model.says(calls(("erase", {}), content="Sure?"))
    first, second = cast.chat("erase my order"), cast.chat("erase my order, I said")
    with pytest.raises(Conflict):
        resume.confirm(first.agent_id, first.pk)
    resume.confirm(second.agent_id, second.pk)


def test_a_workflow_that_asked_for_an_input_goes_on_in_the_next_turn(cast, orders, model, upstream):
    model.says(calls(("flow", {})), "Which city?", calls(("flow", {"city": "上海"})), "Done.")
    cast.chat("move my order")
    assert cast.chat("上海").turn["answer"] == "Done."
    assert (model.last_told(), upstream.paths) == ({"result": {"city": "上海"}}, ["save"])


def test_a_chat_sees_only_what_its_key_sees_now(cast, orders, model):
    cast.chat("order", key=agents.issue_key(cast.admin, cast.agent(max_risk="read"))[0])
    assert model.tool_names() == ["lookup"]
    switch_off.switch_off(cast.editor, orders, cast.production)
    cast.chat("order", "another")
    assert model.tool_names() == []


def test_an_agents_own_settings_apply(cast, orders, model):
    language_models.save_setup(
        cast.admin, cast.agent(), most_calls=1, stop_reply="Enough.", instructions="You are Tian."
    )
    model.says(calls(("lookup", {})))
    assert cast.chat("order").turn["answer"] == "Enough."
    assert model.asked[0]["messages"][0]["content"].startswith("You are Tian.")


def test_without_a_model_chat_says_how_to_add_one_and_the_playground_still_routes(cast, orders):
    LanguageModel.objects.all().delete()
    with pytest.raises(Conflict, match="An admin adds one"):
        cast.chat("order")
    assert played(cast, "order").turn["skills"] == ["orders"]
    assert "Fill in the arguments yourself" in html.text(cast.browser(cast.editor).get("/playground/s/"))


def test_the_playground_uses_drafts_or_live_and_no_other_teams_tools(cast, orders, model):
    cast.edit(orders, rules="Only in the draft.")
    for with_drafts in (True, False):
        run = played(cast, "order", with_drafts=with_drafts)
        assert ("Only in the draft." in model.asked[-1]["messages"][0]["content"], run.environment) == (
            with_drafts,
            cast.staging,
        )
    cast.chat("order")
    assert "Only in the draft." not in str(model.asked[-1])
    cast.create(
        "thief",
        by=cast.outsider,
        team="billing",
        keywords=["order"],
        tools=[workflow(call("x", "erase"), name="steal")],
    )
    assert ("orders" in played(cast, "order", cast.outsider).turn["skills"], model.tool_names()) == (True, [])


def test_a_turn_becomes_a_case_with_its_calls(cast, orders, model):
    model.says(calls(("lookup", {"id": "A1"})), "Fine.")
    [case] = cases.save_turn_as_case(cast.editor, played(cast, "order A1")).document.cases
    assert case.model_dump()["calls"] == [
        {"tool": "lookup", "arguments": {"id": "A1"}, "result": {"fine": True}}
    ]


def test_a_follow_up_is_kept_with_its_conversation(cast, orders, model):
    model.says("Which one?", calls(("lookup", {"id": "A1001"})), "Fine.")
    played(cast, "my order")
    [case] = cases.save_turn_as_case(cast.editor, played(cast, "A1001")).document.cases
    assert [(each.role, each.text) for each in case.earlier] == [
        ("user", "my order"),
        ("agent", "Which one?"),
    ]
    assert (case.message, case.expect, [each.tool for each in case.calls]) == ("A1001", "served", ["lookup"])


def test_a_chat_outlasts_a_rename(cast, orders, model):
    key = cast.chat("my order").key
    cast.ship(cast.edit(orders, name="purchases").skill)
    assert cast.chat("20261225001", key=key).turn["skills"] == ["purchases"]


def test_keeping_a_turn_leaves_its_case_must_pass(cast, orders, model):
    cast.edit(orders, cases=[{"message": "order A1", "must_pass": True}])
    model.says(calls(("lookup", {"id": "A1"})), "Fine.")
    [case] = cases.save_turn_as_case(cast.editor, played(cast, "order A1")).document.cases
    assert (case.must_pass, [each.tool for each in case.calls]) == (True, ["lookup"])


@pytest.mark.parametrize(("misses", "status"), [(1, "passed"), (2, "failed")])
def test_a_chain_blocks_when_it_fails_twice_and_calls_no_service(
    cast, orders, model, upstream, misses, status
):
    model.says(*["I will not look."] * misses, calls(("lookup", {"id": "A1"})), "It has shipped.")
    change = cast.submit(cast.edit(orders, cases=[CHAIN]).skill)
    assert (change.latest_check().status, upstream.requests) == (status, [])
    if status == "passed":
        assert model.last_told() == {"result": "Shipped"}
    else:
        assert "Blocks the release" in html.text(cast.browser(cast.approver).get(f"/changes/{change.pk}/"))
        assert "should call lookup" in str(
            cast.api(cast.editor).send("GET", f"changes/{change.pk}").json()["checks"]["problems"]
        )
        override(cast.admin, change, "Meant.")
        assert change.latest_check().status == "passed"


def test_a_model_that_is_down_passes_no_chain(cast, orders, model):
    model.says(lambda handler: handler.reply(None, 402))
    assert (
        "no credit" in cast.submit(cast.edit(orders, cases=[CHAIN]).skill).latest_check().problems[0].text()
    )


def test_the_review_of_new_rules_shows_answers_before_and_after(cast, orders, model):
    model.says(lambda handler: "Dear sir." if "Be formal." in str(handler.asked) else "Hi!")
    change = cast.submit(cast.edit(orders, rules="Be formal.", cases=[{"message": "order"}]).skill)
    assert "Answer now Hi! With the new rules Dear sir." in html.text(
        cast.browser(cast.approver).get(f"/changes/{change.pk}/")
    )


def test_proposals_leave_out_what_is_there_and_save_nothing(cast, orders, model):
    revision = cast.edit(orders, examples=["Where is it?"], cases=[{"message": "A case"}]).revision
    model.says(
        "Sure!\n1. EXAMPLE: where is it?\n- **EXAMPLE:** “订单到哪了”\nExample：a case\nNOT FOR: Refunds."
    )
    found = propose(cast.editor, orders)
    assert (found.examples, found.not_for, orders.main_draft().revision) == (
        ["订单到哪了"],
        ["Refunds."],
        revision,
    )


def test_the_test_button_speaks_the_admins_language(cast, upstream):
    upstream.answers({"error": {"message": "100% wrong"}}, 401)
    row = cast.add_model(upstream)
    with translation.override("zh-hans"):
        assert language_models.probe(cast.admin, row).message == "模型返回 HTTP 401：100% wrong 请检查密钥。"


def test_the_test_button_tells_a_model_that_cannot_call_tools(cast, model):
    row = cast.add_model(model, key="the-api-key")
    model.says("Hello.", calls(("ping", {})))
    assert [
        "--jinja" in language_models.probe(cast.admin, row).message,
        language_models.probe(cast.admin, row).ok,
    ] == [True, True]
    assert model.requests[0].headers["Authorization"] == "Bearer the-api-key"
    assert "the-api-key" not in cast.api(cast.admin).send("GET", "models").text + str(
        LanguageModel.objects.values()[0]
    )
