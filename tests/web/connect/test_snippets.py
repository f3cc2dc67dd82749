"""The code that the page shows, run as it stands against the served product."""

import asyncio
import json
import os
import runpy
import shutil
import subprocess

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.client.corner import Corner
from tests.support import builders, html
from tests.support.server import unique
from tests.support.upstream import Upstream

AWKWARD = 'it\'s "$(echo run)" `echo run` \\ </pre>{{ x }} 退货 \U0001f381 \x1b\u2028'
MESSAGE = f"zebra crossing {AWKWARD}."


@pytest.fixture(scope="module")
def shop(server):
    with Upstream() as service, Corner(server, promised_context=["user_id", AWKWARD + "."]) as corner:
        binding = {"connection": server.connect(service.url)}
        corner.service, corner.look, corner.cancel = service, unique("look"), unique("cancel")
        parameters = {"item": {"type": "string", "examples": [AWKWARD]}, "user_id": builders.TEXT}
        look = builders.http_tool(corner.look, "GET", "/look", parameters, binding, context=["user_id"])
        look["parameters"]["required"] = ["item"]
        cancel = builders.http_tool(corner.cancel, "DELETE", "/cancel", binding=binding)
        corner.skill = corner.ship(
            tools=[look, cancel], examples=[MESSAGE], keywords=["zebra crossing"], rules="Be brief."
        )
        corner.browser = server.client()
        form = html.controls(
            html.soup(corner.browser.get(f"{server.url}/sign-in/")).select_one("form.card, .card form")
        )
        sign_in = {key: server.demo["users"]["admin"][key] for key in ("username", "password")}
        assert corner.browser.post(f"{server.url}/sign-in/", data=form | sign_in).status_code == 302
        yield corner


@pytest.fixture
def shown(server, shop, monkeypatch, tmp_path):
    """Gives a snippet's text, having set the variables that the page's set-up names."""
    shop.service.requests.clear()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    values = {"YOUR_KEY": shop.key}

    def snippet(way, name="code"):
        url = f"{server.url}/admin/{shop.agent.key_path.partition('/keys')[0]}/connect/"
        page = html.soup(shop.browser.get(url, params={"with": way}))
        for setup in page.select("#snippet-setup"):
            for variable, _, value in (word.partition("=") for word in setup.text.split() if "=" in word):
                monkeypatch.setenv(variable, values.get(value, value))
        return page.select_one(f"#snippet-{name}").text

    return snippet


def run_python(code, tmp_path):
    (script := tmp_path / "snippet.py").write_text(code)
    runpy.run_path(str(script), run_name="__main__")["skills"].close()


def assert_looked_up(shop):
    assert dict(shop.service.requests[0].query) == {"item": AWKWARD, "user_id": "CHANGE_ME"}


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl(shown, shop):
    script = shown("curl").replace("\n\n", "\necho\n")
    ran = subprocess.run(["sh", "-e"], input=script.encode(), capture_output=True, check=True, env=os.environ)
    catalog, routed, called = map(json.loads, ran.stdout.split(b"\n"))
    assert len(catalog["tools"]) == 2
    assert [skill["name"] for skill in routed["skills"]] == [shop.skill]
    assert called["result"] == {"fine": True}
    assert_looked_up(shop)


def test_the_client(shown, shop, tmp_path, capsys):
    run_python(shown("python"), tmp_path)
    count, routed, result = capsys.readouterr().out.splitlines()
    assert (count[:7], routed, result) == ("2 tools", str([shop.skill]), "{'fine': True}")
    assert_looked_up(shop)


@pytest.mark.parametrize("typed", ["y", "n"])
@pytest.mark.parametrize("way", ["openai", "langchain"])
def test_a_models_loop(shown, shop, upstream, monkeypatch, tmp_path, capsys, way, typed):
    script = [(shop.look, {"item": AWKWARD}), (shop.cancel, {})]

    def model(handler):
        message = {"role": "assistant", "content": "All done."}
        if script:
            name, arguments = script.pop(0)
            function = {"name": name, "arguments": json.dumps(arguments)}
            message |= {
                "content": None,
                "tool_calls": [{"id": name, "type": "function", "function": function}],
            }
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        handler.reply({"id": unique("chat"), "choices": [choice]}, Content_Type="application/json")

    upstream.behaviour = model
    code = shown(way)
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.setenv(variable, upstream.url)
    for variable in [each for each in os.environ if each.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setattr("builtins.input", lambda question: typed)
    run_python(code, tmp_path)

    assert capsys.readouterr().out == "All done.\n"
    last = json.loads(upstream.requests[-1].body)
    assert [tool["function"]["name"] for tool in last["tools"]] == [shop.look, shop.cancel]
    system, user, *rest = last["messages"]
    assert ("Be brief." in system["content"], user["content"]) == (True, MESSAGE)
    looked, cancelled = (json.loads(each["content"]) for each in rest if each["role"] == "tool")
    assert looked == {"result": {"fine": True}}
    assert_looked_up(shop)
    assert ("result" in cancelled, len(shop.service.requests)) == ((True, 2) if typed == "y" else (False, 1))


@pytest.mark.parametrize("name", ["code", "search"])
def test_an_mcp_clients_settings(shown, shop, name):
    [settings] = json.loads(shown("mcp", name).replace("YOUR_KEY", shop.key))["mcpServers"].values()
    call = {"name": shop.look, "arguments": {"item": AWKWARD}}

    async def use():
        async with (
            httpx2.AsyncClient(headers=settings["headers"], timeout=60) as http,
            Client(streamable_http_client(settings["url"], http_client=http)) as client,
        ):
            return await (
                client.call_tool("call_tool", call) if name == "search" else client.call_tool(**call)
            )

    assert asyncio.run(use()).structured_content == {"fine": True}
    assert_looked_up(shop)
