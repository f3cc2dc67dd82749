"""Skills as tools of a LangChain agent, whose interrupts ask the end user to confirm."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.func import task
from langgraph.types import interrupt

from .client import Client
from .values import JsonObject, Reply, read_reply


def skill_tools(
    client: Client,
    definitions: Iterable[JsonObject],
    *,
    session: str,
    context: Mapping[str, Any] | None = None,
    supervisor_wait: float = 60,
    on_escalated: Callable[[Reply], object] = lambda reply: None,
) -> list[BaseTool]:
    """Takes the `tools` of a routing or of the catalog, in either of OpenAI's formats.

    The agent needs a checkpointer. Interrupts and their answers are those of `HumanInTheLoopMiddleware`.
    """

    def settled(reply: Reply) -> JsonObject:
        if reply.is_escalated:
            on_escalated(reply)
            reply = client.outcome(reply, wait=supervisor_wait)
        return asdict(reply)

    # A resumed tool starts again from the top. Tasks then answer from the checkpoint, so nothing is sent
    # twice, and each answer meets the question that it was given to.
    @task
    def call(name: str, arguments: JsonObject) -> JsonObject:
        return settled(client.call(name, arguments, session=session, context=context or {}))

    @task
    def answer(stop: JsonObject, agrees: bool) -> JsonObject:
        return settled((client.confirm if agrees else client.decline)(read_reply(stop)))

    class SkillTool(BaseTool):
        def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> Any:
            # As one value, since LangChain would take a parameter named `config` for its own.
            return (tool_input,), {}

        def _run(self, arguments: JsonObject) -> str:
            reply = read_reply(call(self.name, arguments).result())
            while reply.error and reply.needs_confirmation:
                asked = {
                    "name": reply.error.tool,
                    "args": reply.error.arguments,
                    "description": reply.question,
                }
                review = {"action_name": reply.error.tool, "allowed_decisions": ["approve", "reject"]}
                [decision] = interrupt({"action_requests": [asked], "review_configs": [review]})["decisions"]
                reply = read_reply(answer(asdict(reply), decision["type"] == "approve").result())
            return reply.text

    functions = (each.get("function", each) for each in definitions)
    return [
        SkillTool(name=each["name"], description=each["description"], args_schema=each["parameters"])
        for each in functions
    ]
