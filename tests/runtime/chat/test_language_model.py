"""The ways in which OpenAI-compatible servers differ."""

import json
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_app.runtime.chat import language_model
from skills_app.runtime.chat.language_model import CompletionBuilder, Model, ModelError
from skills_app.runtime.http.endpoints import Endpoint
from tests.support import builders
from tests.support.model_server import calls, events

HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "look"}}]
SIGNED = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(language_model, "time", SimpleNamespace(monotonic=time.monotonic, sleep=taken.append))
    return taken


def ask(server, messages=HELLO, seconds=30, **options):
    return Model(Endpoint(server.url, "bearer", secret="the-api-key"), "m", **options).complete(
        messages, TOOLS, seconds
    )


def fails(status, message="No.", **headers):
    return lambda handler: handler.reply({"error": {"message": message}}, status, **headers)


def piece(index=None, id=None, **function):
    return {"tool_calls": [{"function": function, "id": id} | ({} if index is None else {"index": index})]}


def made(completion):
    return [(call.name, call.arguments) for call in completion.calls]


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_is_read_under_either_name_and_replayed_even_when_empty(model, streams, field):
    model.says(calls(("look", {}), **{field: ""}))
    assert ask(model, streams=streams).as_message()["reasoning_content"] == ""
    assert "tool_choice" not in model.asked[0]


@pytest.mark.parametrize("is_demanded", [True, False])
def test_reasoning_is_sent_back_or_not_as_the_server_wants_whatever_the_setting(model, is_demanded):
    def strict(handler):
        is_sent = "reasoning_content" in handler.asked["messages"][1]
        return "Fine." if is_sent == is_demanded else fails(400, "Mind the reasoning_content.")(handler)

    model.says(strict)
    history = [*HELLO, {"role": "assistant", "content": "Hi", "reasoning_content": "Hm."}, *HELLO]
    assert [ask(model, history, replays_reasoning=each).text for each in (is_demanded, not is_demanded)] == [
        "Fine."
    ] * 2
    assert len(model.requests) == 3


def test_a_stream_is_asked_for_with_the_extra_fields_and_a_plain_reply_is_taken_too(model):
    model.answers(
        {"choices": [{"message": {"content": "<think>Hm.</think> Yes."}}], "usage": {"prompt_tokens": 7}}
    )
    completion = ask(model, extra={"enable_thinking": False})
    assert (completion.text, completion.thoughts, completion.usage) == ("Yes.", "Hm.", {"prompt_tokens": 7})
    assert (model.asked[0]["stream"], model.asked[0]["enable_thinking"]) == (True, False)


def test_arguments_may_be_an_object_and_a_call_may_lack_its_wrapper_and_id(model):
    message = {
        "content": None,
        "tool_calls": [{"name": "look", "arguments": {"a": 1}}, {"name": "look", "arguments": ""}],
    }
    model.answers({"choices": [{"finish_reason": "tool", "message": message}]})
    completion = ask(model)
    assert made(completion) == [("look", {"a": 1}), ("look", {})]
    assert len({call.id for call in completion.calls} - {""}) == 2
    assert completion.as_message()["tool_calls"][0]["function"]["arguments"] == '{"a":1}'


def test_chunks_are_merged_by_index_and_the_first_real_id_is_kept(model):
    chunks = [
        piece(0, "real", name="look", arguments='{"a"'),
        piece(1, name="other"),
        piece(0, "", name="", arguments=":1}"),
    ]
    model.says(lambda handler: events(handler, *chunks))
    completion = ask(model)
    assert (made(completion), completion.calls[0].id) == ([("look", {"a": 1}), ("other", {})], "real")


def test_whole_calls_that_all_come_at_index_0_stay_apart(model):
    model.says(lambda handler: events(handler, *(piece(0, id, name="look", arguments="{}") for id in "ab")))
    assert [call.id for call in ask(model).calls] == ["a", "b"]


@pytest.mark.parametrize("filler", [b": keep-alive\n\n", b"\n"])
def test_keep_alive_lines_do_not_outlast_the_deadline(model, filler):
    def keep_alive(handler):
        events(handler, ending=False)
        while not model.released.wait(0.05):
            handler.wfile.write(filler)

    model.says(keep_alive)
    with pytest.raises(ModelError) as caught:
        ask(model, seconds=0.5)
    assert caught.value.is_timeout


def ends(reason, **message):
    def reply(handler):
        if not handler.asked["stream"]:
            return handler.reply({"choices": [{"message": message, "finish_reason": reason}]})
        events(handler, message, ending=False)
        last = json.dumps({"choices": [{"delta": {}, "finish_reason": reason}]})
        handler.wfile.write(f"data: {last}\n\ndata: [DONE]\n\n".encode())
        return None

    return reply


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("message", [{"content": "The refund is 1"}, calls(("erase", ""))])
@pytest.mark.parametrize(
    ("reason", "words", "requests"),
    [
        ("length", "token limit", 1),
        ("content_filter", "content filter", 1),
        ("content_filter: PROHIBITED_CONTENT", "content filter", 1),
        ("insufficient_system_resource", "broke off", 3),
    ],
)
def test_a_reply_that_was_cut_short_is_no_answer(model, pauses, streams, message, reason, words, requests):
    model.says(ends(reason, **message))
    with pytest.raises(ModelError, match=words):
        ask(model, streams=streams)
    assert len(model.requests) == requests


def test_a_streams_usage_is_asked_for_unless_the_server_or_the_admin_objects(model):
    model.says(fails(400, "Unrecognized request argument supplied: stream_options"), "Fine.")
    for options in ({}, {"streams": False}, {"extra": {"stream_options": None}}):
        assert ask(model, **options).text == "Fine."
    assert [each.get("stream_options", "-") for each in model.asked] == [{"include_usage": True}, *"---"]


def test_an_effort_that_the_model_refuses_is_reported_and_not_dropped(model):
    model.says(fails(400, "Unsupported value: 'reasoning_effort' does not support 'max'."))
    with pytest.raises(ModelError, match="does not support"):
        ask(model, reasoning_effort="max")
    assert [each["reasoning_effort"] for each in model.asked] == ["max"]


def test_geminis_calls_stay_apart_and_keep_their_signature(model):
    first, second = (piece(id="", name="look", arguments=f'{{"a":{number}}}') for number in (1, 2))
    first["tool_calls"][0] |= SIGNED
    model.says(lambda handler: events(handler, first, second))
    completion = ask(model)
    assert made(completion) == [("look", {"a": 1}), ("look", {"a": 2})]
    sent_back = completion.as_message()["tool_calls"]
    assert [each.get("extra_content") for each in sent_back] == [SIGNED["extra_content"], None]


def test_a_gateways_signed_thoughts_are_put_together_again(model):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "c2Vh"}
    pieces = [
        text | {"text": "Let me "},
        text | {"text": "look."},
        text | {"signature": "c2ln"},
        sealed,
        sealed,
    ]
    model.says(lambda handler: events(handler, *({"reasoning_details": [each]} for each in pieces)))
    whole = text | {"text": "Let me look.", "signature": "c2ln"}
    assert ask(model).as_message()["reasoning_details"] == [whole, sealed, sealed]


@pytest.mark.parametrize(
    ("signed", "objection", "then"),
    [
        (SIGNED, "property 'extra_content' is unsupported", "None"),
        (SIGNED, "Corrupted thought signature.", "skip_thought_signature_validator"),
        ({}, "Function call is missing a thought_signature.", "skip_thought_signature_validator"),
    ],
)
def test_a_session_goes_on_with_another_model(model, signed, objection, then):
    earlier = {"role": "assistant", **calls(("look", {}))}
    earlier["tool_calls"][0] |= signed
    history = [*HELLO, earlier, {"role": "tool", "tool_call_id": "id0", "content": "{}"}]
    model.says(lambda handler: handler.reply([{"error": {"message": objection}}], 400), "Fine.")
    assert ask(model, history).text == "Fine."
    assert then in str(model.asked[1]["messages"][1]["tool_calls"][0].get("extra_content"))
    assert earlier["tool_calls"][0].get("extra_content") == signed.get("extra_content")


def test_a_stream_that_breaks_off_is_asked_again(model, pauses):
    model.says(lambda handler: events(handler, {"content": "Half"}, ending=False), "Whole.")
    assert ask(model).text == "Whole."


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"Retry_After": 9}, 9, 9),
        ({"retry_after_ms": 2500}, 2.5, 2.5),
        ({"Retry_After": "Thu, 01 Jan 2015 00:00:00 GMT"}, 0.25, 0.5),
        ({}, 0.25, 0.5),
    ],
)
def test_a_busy_server_is_given_the_pause_that_it_asks_for(model, pauses, headers, least, most):
    model.says(fails(429, **headers), "Now.")
    assert (ask(model).text, least <= pauses[0] <= most) == ("Now.", True)


@pytest.mark.parametrize(
    ("status", "said", "requests", "words"),
    [
        (503, "Overloaded", 3, "503"),
        (429, "insufficient_quota", 3, "insufficient_quota"),
        (402, "Insufficient Balance", 1, "no credit"),
        (401, "Bad key the-api-key", 1, "Bad key [secret]"),
        (400, '"auto" tool choice requires a flag', 1, "--enable-auto-tool-choice"),
        (500, "tools param requires --jinja flag", 1, "llama.cpp"),
    ],
)
def test_retries_are_capped_and_errors_say_what_to_do(model, pauses, status, said, requests, words):
    model.says(fails(status, said))
    with pytest.raises(ModelError) as caught:
        ask(model)
    assert (len(model.requests), words in str(caught.value)) == (requests, True)


@given(
    st.lists(
        st.dictionaries(
            st.sampled_from(["content", "reasoning", "tool_calls", *language_model.SIGNED_FIELDS]),
            builders.json_values,
        ),
        max_size=3,
    ),
    builders.json_values,
)
def test_no_chunk_breaks_the_assembly(deltas, odd):
    assembly = CompletionBuilder()
    for delta in (
        *deltas,
        odd,
        {"tool_calls": [{"index": odd, "id": odd, "function": {"name": odd, "arguments": odd}}]},
    ):
        assembly.add({"choices": [{"delta": delta, "finish_reason": odd}], "usage": odd})
    for call in assembly.finished("call").as_message().get("tool_calls", []):
        assert call["id"] and isinstance(json.loads(call["function"]["arguments"]), dict)
