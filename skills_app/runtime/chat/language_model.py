"""Asks an OpenAI-compatible endpoint for a chat completion, and reads any shape of its reply."""

import random
import re
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from skills_app.runtime.http import client
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec import field_paths, jsontext
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError, Problem, _, problem

_THOUGHT = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)

RETRIES = 2
FIRST_PAUSE_SECONDS = 0.5
_SERVER_FLAGS = _("vLLM needs --enable-auto-tool-choice and --tool-call-parser, and llama.cpp needs --jinja.")
# Where Gemini, and gateways such as OpenRouter, put signed thoughts, which must go back as they came.
SIGNED_FIELDS = ("extra_content", "reasoning_details")
# Google's stand-in, for a call that another model made.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_TOO_LONG = _(
    "The model's reply was cut off at its token limit. Allow it more tokens or a larger context, "
    "or lower its reasoning effort."
)
_FILTERED = _("The provider's content filter stopped the reply.")
_BROKE_OFF = _("The model's reply broke off.")
# By `finish_reason`. Servers have too many words for a good end to list those.
_UNFINISHED = {
    **dict.fromkeys(("length", "model_length", "max_tokens", "model_context_window_exceeded"), _TOO_LONG),
    **dict.fromkeys(("content_filter", "sensitive"), _FILTERED),
    **dict.fromkeys(("error", "abort", "network_error", "insufficient_system_resource"), _BROKE_OFF),
}

# Takes all of the answer's text so far.
Listener = Callable[[str], None]


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    text: str = ""
    signed: JsonObject = field(default_factory=dict)

    @property
    def arguments(self) -> JsonObject | None:
        """Returns the parsed arguments, or None if they are no JSON object."""
        try:
            value = jsontext.loads(self.text.strip() or "{}")
        except InputError:
            return None
        return {} if value is None else value if isinstance(value, dict) else None


@dataclass
class Completion:
    content: str = ""
    # None if the server sent no such field, which differs from an empty one.
    reasoning: str | None = None
    calls: list[ToolCall] = field(default_factory=list)
    usage: JsonObject = field(default_factory=dict)
    signed: JsonObject = field(default_factory=dict)

    @classmethod
    def from_json(cls, data: JsonObject) -> "Completion":
        return cls(**{**data, "calls": [ToolCall(**each) for each in data["calls"]]})

    @property
    def text(self) -> str:
        """Returns the answer, without the thoughts that some servers leave at its start."""
        if "<think>".startswith(self.content.lstrip()):
            return ""
        return self.content[thought.end() :] if (thought := _THOUGHT.match(self.content)) else self.content

    @property
    def thoughts(self) -> str:
        return self.reasoning or (thought[1].strip() if (thought := _THOUGHT.match(self.content)) else "")

    def as_message(self) -> JsonObject:
        message: JsonObject = {"role": "assistant", "content": self.text, **self.signed}
        if self.reasoning is not None:
            message["reasoning_content"] = self.reasoning
        if self.calls:
            # Broken arguments in the history would fail every later request.
            functions = [
                {"name": call.name, "arguments": jsontext.dumps(call.arguments or {})} for call in self.calls
            ]
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": function, **call.signed}
                for call, function in zip(self.calls, functions, strict=True)
            ]
        return message


class CompletionBuilder:
    """Takes a whole reply, or the chunks of a stream."""

    def __init__(self) -> None:
        self.completion = Completion()
        self.has_begun = self.has_ended = False
        self.finish_reason = ""
        self._by_index: dict[Any, ToolCall] = {}

    def add(self, chunk: JsonObject) -> None:
        completion = self.completion
        if isinstance(usage := chunk.get("usage"), dict):
            completion.usage = {name: count for name, count in usage.items() if type(count) is int}
        choice = field_paths.value_at(chunk, ("choices", 0))
        if not isinstance(choice, dict):
            return
        part = choice.get("delta") or choice.get("message") or {}
        self.has_begun = True
        self.has_ended |= bool(choice.get("finish_reason")) or "message" in choice
        # Gemini adds the filter's name after a colon.
        self.finish_reason = _text(choice.get("finish_reason")).partition(":")[0] or self.finish_reason
        if not isinstance(part, dict):
            return
        completion.content += _text(part.get("content") or part.get("refusal"))
        _add_signed(completion.signed, part)
        for name in ("reasoning_content", "reasoning"):
            if isinstance(part.get(name), str):
                completion.reasoning = (completion.reasoning or "") + part[name]
                break
        for position, piece in enumerate(
            part["tool_calls"] if isinstance(part.get("tool_calls"), list) else []
        ):
            if isinstance(piece, dict):
                self._add_call(piece, position, is_whole="delta" not in choice)

    def finished(self, id_prefix: str) -> Completion:
        taken: set[str] = set()
        for index, call in enumerate(self.completion.calls):
            call.id = call.id if call.id and call.id not in taken else f"{id_prefix}_{index}"
            call.name = call.name[:64] or "unnamed"
            taken.add(call.id)
        return self.completion

    def _add_call(self, piece: JsonObject, position: int, *, is_whole: bool) -> None:
        function = piece["function"] if isinstance(piece.get("function"), dict) else piece
        index = str(piece.get("index", position))
        call_id = _text(piece.get("id"))
        name = _text(function.get("name"))
        call = self._by_index.get(index)
        # Some servers send each call whole and at index 0, and Gemini with neither index nor id.
        is_unmarked = "index" not in piece and not call_id and function.get("arguments")
        if (
            call is None
            or is_whole
            or (name and call.name and call_id not in ("", call.id))
            or (name and is_unmarked and call.text and call.arguments is not None)
        ):
            self.completion.calls.append(call := ToolCall())
            self._by_index[index] = call
        call.id, call.name = call.id or call_id, call.name or name
        if (arguments := function.get("arguments")) is not None:
            call.text += jsontext.as_text(arguments)
        _add_signed(call.signed, piece)


def _add_signed(signed: JsonObject, part: JsonObject) -> None:
    if isinstance(content := part.get("extra_content"), dict) and "signature" in str(content):
        signed["extra_content"] = content
    for piece in details if isinstance(details := part.get("reasoning_details"), list) else []:
        if not isinstance(piece, dict):
            continue
        blocks = signed.setdefault("reasoning_details", [])
        last, key = (
            blocks[-1] if blocks else {},
            "summary" if piece.get("type") == "reasoning.summary" else "text",
        )
        # A stream brings a block's text in pieces, and then the signature of the whole.
        is_same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if is_same and key in last and not last.get("signature"):
            text = _text(last[key]) + _text(piece.get(key))
            last |= {name: value for name, value in piece.items() if value} | {key: text}
        else:
            blocks.append(dict(piece))


def without(messages: list[JsonObject], names: Collection[str]) -> list[JsonObject]:
    """Returns the messages, and their calls, without these fields."""
    return [
        {
            name: without(value, names) if name == "tool_calls" else value
            for name, value in each.items()
            if name not in names
        }
        for each in messages
    ]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text(part.get("text")) for part in content if isinstance(part, dict))
    return content.replace("\x00", "") if isinstance(content, str) else ""


@dataclass
class ModelError(Exception):
    message: str
    status: int = 0
    is_passing: bool = False
    is_timeout: bool = False
    retry_after: float | None = None
    # The sentences of a message that holds values, so that it can be translated.
    problems: Sequence[Problem] = ()

    def __str__(self) -> str:
        return self.message

    def text(self, translate: Callable[[str], str]) -> str:
        return " ".join(each.text(translate) for each in self.problems) or translate(self.message)


@dataclass(frozen=True)
class Model:
    endpoint: Endpoint
    name: str
    # Some thinking models answer only as a stream.
    streams: bool = True
    # Some servers demand their reasoning back, and some refuse it.
    replays_reasoning: bool = True
    extra: JsonObject = field(default_factory=dict)
    reasoning_effort: str = ""
    query: list[tuple[str, str]] = field(default_factory=list)
    # The fields that the server has objected to, so far in this request.
    objections: frozenset[str] = frozenset()

    def complete(
        self,
        messages: list[JsonObject],
        tools: list[JsonObject],
        seconds: float,
        listener: Listener | None = None,
    ) -> Completion:
        model, deadline, attempt = self, time.monotonic() + seconds, 0
        while True:
            try:
                return model._ask(messages, tools, deadline - time.monotonic(), listener)
            except ModelError as error:
                if objections := _objections(error) - model.objections:
                    model = replace(model, objections=model.objections | objections)
                    continue
                pause = max(error.retry_after or 0, FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1))
                if not error.is_passing or attempt >= RETRIES or time.monotonic() + pause >= deadline:
                    raise
                time.sleep(pause)
                attempt += 1

    def _ask(
        self, messages: list[JsonObject], tools: list[JsonObject], seconds: float, listener: Listener | None
    ) -> Completion:
        body = {**self.extra, "model": self.name, "messages": self._as_sent(messages), "stream": self.streams}
        body |= {"tools": tools} if tools else {}
        body |= {"reasoning_effort": self.reasoning_effort} if self.reasoning_effort else {}
        options = body.pop("stream_options", {"include_usage": True})
        if self.streams and options and "stream_options" not in self.objections:
            body["stream_options"] = options
        headers = {"Content-Type": "application/json", "User-Agent": "skill-console"}
        request = client.Request("POST", "/chat/completions", self.query, headers, jsontext.dumps(body))
        assembly = CompletionBuilder()
        try:
            for reply in client.stream(self.endpoint, request, seconds):
                if reply.status != 200 or field_paths.value_at(reply.body, ("error",)):
                    raise _refusal(reply, has_tools=bool(tools))
                if reply.body == "[DONE]":
                    assembly.has_ended = True
                    break
                if isinstance(reply.body, dict):
                    assembly.add(reply.body)
                    if listener:
                        listener(assembly.completion.text)
        except client.Failure as failure:
            said = problem(_("The model could not be reached:"))
            raise ModelError(
                f"{said.text()} {failure}",
                is_passing=failure.kind == "network",
                is_timeout=failure.kind == "timeout",
                problems=[said, failure.problem],
            ) from None
        if not assembly.has_begun:
            raise ModelError(_("The address gave no chat completion. It usually ends in /v1."))
        # Half an answer may mislead, and a call that was cut short may lack arguments.
        if fault := _UNFINISHED.get(assembly.finish_reason) if assembly.has_ended else _BROKE_OFF:
            raise ModelError(fault, is_passing=fault == _BROKE_OFF)
        return assembly.finished(f"call_{secrets.token_hex(6)}")

    def _as_sent(self, messages: list[JsonObject]) -> list[JsonObject]:
        # A session's earlier calls may be another model's.
        if self.objections & {*SIGNED_FIELDS, "signature", "thought_signature"}:
            messages = without(messages, SIGNED_FIELDS)
        if "thought_signature" in self.objections and "extra_content" not in self.objections:
            for calls in (each["tool_calls"] for each in messages if "tool_calls" in each):
                calls[0]["extra_content"] = _NO_SIGNATURE
        if self.replays_reasoning == ("reasoning" in self.objections):
            return without(messages, ["reasoning_content"])
        # A server that demands it does so for every call, even one that came without.
        is_thinking = any("reasoning_content" in each for each in messages)
        return [
            {"reasoning_content": "", **each} if is_thinking and "tool_calls" in each else each
            for each in messages
        ]


def _objections(error: ModelError) -> set[str]:
    """Returns the fields that a refusal names, of those that can be sent in another way."""
    names = "|".join((*SIGNED_FIELDS, "stream_options", "(?:thought_)?signature", "reasoning(?![_.]effort)"))
    return (
        set(re.findall(names, error.message.lower().replace(" ", "_")))
        if error.status in (400, 422)
        else set()
    )


def _refusal(reply: client.Reply, *, has_tools: bool) -> ModelError:
    # Gemini puts its error in a list.
    status, body = reply.status, reply.body[0] if isinstance(reply.body, list) and reply.body else reply.body
    detail = field_paths.value_at(body, ("error", "message")) or body or ""
    text = jsontext.as_text(detail)[:500]
    advice = {
        401: _("Check the key."),
        402: _("The account has no credit."),
        404: _("Check the address and the model's name."),
    }
    needs_flags = (
        has_tools
        and status in (400, 500)
        and any(word in text for word in ("tool choice", "jinja", "tool_choice"))
    )
    said = [problem(_("The model answered HTTP %(status)s: %(text)s"), status=status, text=text)]
    said += (
        [problem(next_step)] if (next_step := _SERVER_FLAGS if needs_flags else advice.get(status)) else []
    )
    message = " ".join(each.text() for each in said)
    is_passing = not needs_flags and (status in (200, 408, 409, 429) or status >= 500)
    return ModelError(message, status, is_passing, retry_after=reply.retry_after, problems=said)
