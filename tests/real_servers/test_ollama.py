"""The built-in agent against Ollama with a tiny model. This tests the protocol, and not the answers."""

import os
import subprocess
from pathlib import Path

import httpx
import numpy as np
import pytest

from skills_app.actions.admin import language_models
from skills_app.models import LanguageModel
from skills_app.runtime.embeddings import EncoderSetting
from tests import stack
from tests.support import html
from tests.support.builders import TEXT, http_tool
from tests.support.stores import Store

pytestmark = [
    pytest.mark.embedded_only,
    # pytest-django runs tests without a database apart from the others, which would start Ollama twice.
    pytest.mark.usefixtures("cast"),
    pytest.mark.skipif(not (stack.OLLAMA and stack.CHAT_MODEL), reason="needs Ollama: see .ci/servers"),
]
CONTEXT = 512
# ChatML, with calls as bare JSON. Ollama learns from the template how to tell a call from an answer.
TEMPLATE = """{{ range .Tools }}{{ .Function.Name }} {{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
MODELFILE = f'FROM {stack.CHAT_MODEL}\nPARAMETER num_thread 1\nTEMPLATE """{TEMPLATE}"""'


class Ollama(Store):
    def prepare(self):
        self.url = f"http://127.0.0.1:{self.port}"
        own = {"OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": str(CONTEXT)}
        self.environment = {"PATH": os.environ["PATH"], "HOME": self.folder, **own}
        Path(self.folder, "Modelfile").write_text(MODELFILE)

    def command(self):
        return [stack.OLLAMA, "serve"]

    def answers(self):
        return httpx.get(self.url, trust_env=False).is_success


@pytest.fixture(scope="module")
def ollama():
    with Ollama() as server:
        create = [stack.OLLAMA, "create", "m"]
        subprocess.run(create, cwd=server.folder, env=server.environment, check=True, capture_output=True)
        server.url += "/v1"
        yield server


@pytest.fixture
def saying(cast, ollama):
    """Sets the model up. A grammar makes it write the given JSON, since it is too small to follow orders."""
    language_models.save_setup(cast.admin, cast.agent(), seconds=300, most_calls=1)

    def set_up(value, **extra):
        grammar = {"type": "json_schema", "json_schema": {"name": "said", "schema": {"const": value}}}
        LanguageModel.objects.all().delete()
        return cast.add_model(ollama, extra={"temperature": 0, "response_format": grammar, **extra})

    return set_up


@pytest.mark.parametrize("streams", [True, False])
def test_an_answer_comes_whole_or_in_pieces_with_its_usage(saying, streams):
    row, heard = saying("有货 in stock"), []
    row.streams = streams
    completion = row.client().complete([{"role": "user", "content": "Hi"}], [], 300, heard.append)
    assert (completion.text.strip(), len(set(heard)) > 3) == ('"有货 in stock"', streams)
    assert completion.usage["prompt_tokens"] > 0 and completion.usage["completion_tokens"] > 3


def test_its_call_is_run_and_it_takes_the_result_back(cast, saying, upstream):
    cast.connect(upstream.url)
    cast.ship(cast.create("orders", keywords=["order"], tools=[http_tool(parameters={"id": TEXT})]))
    saying({"name": "lookup", "arguments": {"id": "A1"}})
    # It can say nothing else, so its second reply is one call too many.
    assert cast.chat("Where is order A1?").turn["stop_reason"] == "too_many_calls"
    assert [each.query for each in upstream.requests] == [[("id", "A1")]]


def test_a_reply_cut_at_its_limit_is_no_answer(cast, saying):
    cast.ship(cast.create())
    saying("Your refund is 1,500 yuan.", max_tokens=4)
    run = cast.chat("Hello")
    assert (run.turn["stop_reason"], "refund" in run.turn["answer"]) == ("model_error", False)
    assert "cut off at its token limit" in html.text(cast.browser(cast.admin).get(f"/runs/{run.pk}/"))


def test_the_trace_tells_when_it_has_cut_the_prompt_in_silence(cast, saying):
    cast.ship(cast.create())
    saying("Hi")
    for words, is_cut in ((1, False), (CONTEXT, True)):
        run = cast.chat("Hello " * words, session=f"s{words}")
        page = html.text(cast.browser(cast.admin).get(f"/runs/{run.pk}/"))
        assert (run.turn["stop_reason"], f"counted only {CONTEXT} tokens" in page) == ("answered", is_cut)


def test_the_test_button_passes_on_its_objections(cast, saying):
    row = saying({"name": "ping", "arguments": {}})
    assert language_models.probe(cast.admin, row).ok
    row.reasoning_effort = "high"
    assert "does not support thinking" in language_models.probe(cast.admin, row).message
    row.model = "missing"
    assert "the model's name" in language_models.probe(cast.admin, row).message


def test_its_embeddings_come_in_the_order_of_the_texts(ollama):
    vectors = EncoderSetting(ollama.url, "m").load(pytest.fail).encode(["refund", "weather", "refund"])
    assert np.allclose(vectors[0], vectors[2], atol=0.01) and not np.allclose(
        vectors[0], vectors[1], atol=0.01
    )
