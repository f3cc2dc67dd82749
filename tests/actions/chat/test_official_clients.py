"""Our requests and definitions, beside those of the providers' own Python clients."""

import json
from collections.abc import Iterator

import openai
import pytest
from anthropic.types import ToolParam
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from pydantic import TypeAdapter

from skills_app.formats import tool_definitions
from skills_app.models import LanguageModel
from skills_app.runtime.embeddings import EncoderSetting
from tests.support import builders
from tests.support.model_server import calls
from tests.support.upstream import embeddings

pytestmark = pytest.mark.embedded_only
VERSION = "2024-10-21"


def as_typed(kind, value):
    """Returns what is left of the value once a client's type has read it, which drops unknown fields."""

    def plain(read):
        if isinstance(read, dict):
            return {name: plain(each) for name, each in read.items()}
        return [plain(each) for each in read] if isinstance(read, list | Iterator) else read

    adapter = TypeAdapter(kind)
    return plain(adapter.validate_python(value))


def addressed(request):
    return request.path, request.query, request.headers["api-key"]


def test_a_turns_requests_fit_openais_types(cast, model, upstream):
    cast.connect(upstream.url)
    cast.ship(cast.create("orders", keywords=["order"], tools=[builders.http_tool()]))
    cast.add_model(model, reasoning_effort="low")
    model.says(calls(("lookup", {})), "Shipped.")
    cast.chat("my order")
    assert [as_typed(CompletionCreateParamsStreaming, each) for each in model.asked] == model.asked
    assert [each["reasoning_effort"] for each in model.asked] == ["low", "low"]


@pytest.mark.parametrize("strict", [False, True])
def test_definitions_fit_anthropics_type(strict):
    skill = builders.skill(tools=[builders.http_tool(parameters={"id": builders.TEXT})])
    [definition] = tool_definitions.definitions([skill], "anthropic", strict=strict)
    assert as_typed(ToolParam, definition) == definition


@pytest.mark.parametrize("path", ["", "/", "/openai/deployments/m", "/openai/deployments/m/{operation}"])
def test_azure_is_addressed_as_its_own_client_does(cast, model, upstream, path):
    def azure(server):
        return openai.AzureOpenAI(azure_endpoint=server.url, api_key="the-api-key", api_version=VERSION)

    def pasted(server, operation):
        return f"{server.url}{path.format(operation=operation)}?api-version={VERSION}"

    fields = {"base_url": pasted(model, "chat/completions"), "model": "m", "key": "the-api-key"}
    assert cast.api(cast.admin).send("PUT", "models/azure", fields).status_code == 201
    hello = [{"role": "user", "content": "Hello"}]
    assert LanguageModel.objects.get().client().complete(hello, [], 30).text == "Hello."
    azure(model).chat.completions.create(model="m", messages=hello, stream=False)

    upstream.behaviour = embeddings
    EncoderSetting(pasted(upstream, "embeddings"), "m", "the-api-key").load(pytest.fail).encode(["a"])
    azure(upstream).embeddings.create(model="m", input=["a"], encoding_format="float")
    for ours, theirs in (model.requests, upstream.requests):
        assert addressed(ours) == addressed(theirs) and "Authorization" not in ours.headers
    assert json.loads(ours.body) == json.loads(theirs.body)


@pytest.mark.parametrize("query", ["?key=1", "?api-version=", f"?api-version={VERSION}&api-key=1"])
def test_no_other_query_is_stored_since_it_may_hold_a_key(cast, model, query):
    reply = cast.api(cast.admin).send("PUT", "models/azure", {"base_url": model.url + query, "model": "m"})
    assert reply.json()["errors"][0]["field"] == "base_url"
