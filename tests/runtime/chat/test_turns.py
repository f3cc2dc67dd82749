"""The built-in agent's loop, against a scripted model and a real service."""

import threading

import pytest

from skills_app.formats import tool_definitions
from skills_app.runtime.chat.history import History, tokens
from skills_app.runtime.chat.language_model import Model
from skills_app.runtime.chat.offers import FIND, LOAD, READ, Offer
from skills_app.runtime.chat.stop_rules import ChatSettings
from skills_app.runtime.chat.turn import Turn
from skills_app.runtime.executor import Executor, Place
from skills_app.runtime.http.endpoints import Endpoint
from tests.support import builders
from tests.support.builders import TEXT, http_tool, object_of
from tests.support.model_server import calls, events, fault_in


def tool(name, method="GET", **fields):
    return {**http_tool(name, method, "/{id}"), "parameters": object_of(["id"], id=TEXT), **fields}


SHOP = builders.skill(
    "shop",
    rules="Be brief.",
    references={"policy.md": "Thirty days."},
    tools=[
        *(tool("look"), tool("save", "POST"), tool("erase", "DELETE")),
        {**http_tool("mine", path="/{user}", parameters={"user": TEXT}), "context": ["user"]},
        tool(
            "escalate", errors=[{"when": "true", "code": "handoff", "queue": "desk", "message": "Too large."}]
        ),
    ],
)
MANY = {f"skill_{n}": builders.skill(f"skill_{n}", tools=[tool(f"tool_{n}")]) for n in range(25)}


@pytest.fixture
def take(runtime, model):
    def turn(message="Help", skills=None, routed=("shop",), history=None, search=None, **settings):
        skills = skills or {"shop": SHOP}
        runtime.steps.clear()
        runtime.tools = {each.name: each for skill in skills.values() for each in skill.tools}
        executor, offer = (
            Executor(runtime, runtime, {"user": "me"}),
            Offer(ChatSettings(**settings), skills, routed, search=search),
        )

        def call(tool, given, step, deadline):
            return executor.call(tool.name, given, Place(step, 0, deadline))

        turn.last = Turn(
            Model(Endpoint(model.url), "m"), offer, history or History(), runtime, call, "Asia/Shanghai"
        )
        return turn.last.take(message, offer.settings.seconds)

    yield turn
    assert fault_in(turn.last.messages) is None


def test_the_model_gets_only_the_picked_skills_and_the_time(take, model):
    take(skills={"shop": SHOP, **MANY}, most_tools=6, routed=["shop", "skill_1", "skill_2"])
    system = model.asked[0]["messages"][0]["content"]
    assert model.tool_names() == ["look", "save", "erase", "mine", "escalate", "tool_1", READ]
    assert all(words in system for words in ("Be brief.", "Asia/Shanghai"))
    take(routed=[])
    assert "tools" not in model.asked[-1]


def test_with_25_skills_at_most_a_fifth_of_the_definitions_is_sent(take, model):
    take(skills=MANY, routed=list(MANY)[:3])
    assert (
        tokens(model.asked[0]["tools"]) <= tokens(tool_definitions.definitions(MANY.values(), "openai")) / 5
    )


def test_from_a_short_index_the_model_loads_a_skill_and_reads_its_file(take, model, upstream):
    model.says(
        calls((LOAD, {"skill": "shop"})),
        calls((READ, {"skill": "shop", "file": "policy.md"}), ("look", {"id": "a"})),
        "Done.",
    )
    assert take(skills={**MANY, "shop": SHOP}, offer="index", index_tokens=100).answer == "Done."
    first, last = (model.asked[index]["messages"][0]["content"] for index in (0, -1))
    assert (model.tool_names(0), "- shop:" in first, "skill_24" in first, "Be brief." in first) == (
        [LOAD],
        True,
        False,
        False,
    )
    assert ("Be brief." in last, "Thirty days." in str(model.asked[-1]), upstream.paths) == (
        True,
        True,
        ["a"],
    )


def test_a_model_that_lacks_a_tool_can_ask_for_more(take, model, upstream):
    model.says(calls((FIND, {})), calls((FIND, {"query": "keep it"})), calls(("save", {"id": "a"})), "Done.")
    take(skills={"shop": SHOP, **MANY}, routed=["skill_1"], search={"keep it": ["shop"]}.get)
    assert [each.code for each in take.last.called] == ["invalid_argument", "", ""]
    assert (model.tool_names(0), upstream.paths) == (["tool_1", FIND], ["a"])
    assert "Be brief." in model.asked[2]["messages"][0]["content"]


def test_a_real_read_that_was_not_offered_runs(take, model, upstream):
    model.says(calls(("tool_2", {"id": "a"})), calls(("tool_3", {"id": "b"})), "Done.")
    assert (take(skills=MANY, routed=["skill_1"], most_tools=1).reason, upstream.paths) == (
        "answered",
        ["a", "b"],
    )
    assert take.last.offer.ever_offered == {"tool_1", "tool_2", "tool_3"}


def test_a_write_that_was_not_offered_runs_once_the_model_has_seen_its_rules(take, model, upstream):
    model.says(calls(("save", {"id": "a"}), ("save", {"id": "b"})), calls(("save", {"id": "c"})), "Done.")
    assert (take(routed=[], most_tools=1).reason, upstream.paths) == ("answered", ["c"])
    assert ("Be brief." in str(model.asked[0]), "Be brief." in str(model.asked[1])) == (False, True)


def test_a_skill_that_is_never_offered_cannot_be_brought_in(take, model, upstream):
    model.says(calls(("look", {"id": "a"})), calls(("look", {"id": "b"})))
    ending = take(skills={"shop": SHOP.model_copy(update={"offer": "never"})})
    assert (ending.reason, upstream.paths) == ("repeated_failures", [])


def test_under_the_cap_companions_come_before_the_next_skill(take, model):
    changes = {"skill_1": {"needs": ["skill_5"]}, "skill_9": {"offer": "always"}}
    skills = {name: each.model_copy(update=changes.get(name)) for name, each in MANY.items()}
    take(skills=skills, routed=["skill_1", "skill_2", "skill_5", "skill_9"], most_tools=3)
    assert model.tool_names() == ["tool_1", "tool_5", "tool_9"]


def test_reads_run_side_by_side_and_writes_in_order(take, model, upstream):
    both_reads = threading.Barrier(2, timeout=20)
    upstream.behaviour = lambda handler: (
        handler.command == "GET" and both_reads.wait(),
        handler.reply(handler.path),
    )
    model.says(
        calls(
            *((name, {"id": id}) for name, id in zip(["look", "look", "save", "save"], "abcd", strict=True))
        ),
        "Done.",
    )
    assert (take().reason, upstream.paths[2:]) == ("answered", ["c", "d"])


def test_empty_arguments_mean_none_and_broken_ones_are_fed_back_and_corrected(take, model, upstream):
    model.says(
        calls(("mine", "")),
        calls(("look", '{"a":')),
        calls(("look", {"id": ["x"]})),
        calls(("look", {"id": "a"})),
        "Done.",
    )
    assert take().reason == "answered"
    assert [each.code for each in take.last.called] == ["", "invalid_argument", "invalid_argument", ""]
    assert upstream.paths == ["me", "a"]


def test_it_stops_after_8_calls(take, model, upstream):
    model.says(*(calls(*(("look", {"id": f"{n}{m}"}) for m in range(3))) for n in range(9)))
    assert (take().reason, len(upstream.requests)) == ("too_many_calls", 8)


def test_it_stops_after_2_failures_in_a_row_and_hands_over_if_set_to(take, model, upstream):
    upstream.answers_by_path(good="fine")
    model.says(*(calls(("look", {"id": id})) for id in ("a", "good", "b", "c", "d")))
    ending = take(stop_reply="Sorry.", handoff_queue="desk")
    assert (ending.answer, ending.handoff) == ("Sorry.", {"queue": "desk", "reason": "repeated_failures"})
    assert upstream.paths == ["a", "good", "b", "c"]


@pytest.mark.parametrize(("name", "requests"), [("look", 3), ("save", 1)])
def test_the_same_result_twice_counts_as_a_failure_and_no_write_is_repeated(
    take, model, upstream, name, requests
):
    model.says(calls((name, {"id": "a"})))
    assert (take().reason, len(upstream.requests)) == ("repeated_failures", requests)


def test_it_stops_after_2_corrections(take, model):
    model.says(calls(("look", {})))
    assert (take().reason, len(model.requests)) == ("too_many_corrections", 3)


def test_it_stops_at_the_deadline(take, model):
    model.says(lambda handler: events(handler, ending=False) or (model.released.wait(30) and None))
    assert take(seconds=1).reason == "deadline"


def test_a_model_that_fails_or_says_nothing_gets_the_set_reply(take, model):
    model.says(lambda handler: handler.reply(None, 402), "")
    assert [take(stop_reply="Sorry.").answer for _ in range(2)] == ["Sorry."] * 2


def test_a_tools_handoff_ends_the_turn(take, model, upstream):
    model.says(calls(("escalate", {"id": "a"}), ("save", {"id": "b"})))
    assert (take().handoff, upstream.paths) == ({"queue": "desk", "reason": "Too large."}, ["a"])


def test_a_model_can_neither_confirm_for_itself_nor_act_for_another_user(take, model, upstream):
    tries = [
        ("mine", {"user": "other"}),
        ("erase", {"id": "a", "confirm": True}),
        ("confirm", {}),
        ("erase", {"id": "a"}),
    ]
    model.says(*(calls(each) for each in tries), calls(("erase", {"id": "a"}), content="Shall I?"))
    ending = take(most_failures=9)
    assert [each.code for each in take.last.called] == ["forbidden", "invalid_argument", "unknown_tool"]
    assert (ending.reason, ending.answer, upstream.requests) == ("needs_confirmation", "Shall I?", [])
    assert ending.waits_for.token not in str(model.asked)


@pytest.mark.parametrize("rows", [1, 400])
def test_over_40_turns_the_prompt_keeps_its_budget_and_half_the_unfolded_size(take, model, upstream, rows):
    upstream.answers([{"status": "shipped"}] * rows)
    history, unfolded = History(), []
    for number in range(40):
        model.says(calls(("look", {"id": f"A{number}"})), f"Order A{number} has been shipped.")
        ending = take(f"Where is my order A{number}?", history=history, prompt_tokens=3000)
        unfolded += take.last.messages
        history = history.with_turn(str(number), take.last.messages, take.last.line(ending))
    assert max(tokens(each["messages"]) + tokens(each["tools"]) for each in model.asked) <= 3000
    prompt = model.asked[-1]["messages"]
    print(f"{rows} rows: prompt {tokens(prompt)}, unfolded {tokens(unfolded)}")
    assert tokens(prompt) <= tokens(unfolded) / 2
    assert prompt[0]["content"].index("order A0?") < prompt[0]["content"].index("order A30?")
