"""The code that the page shows, run as it stands against the served product."""

import asyncio
import json
import os
import runpy
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.client.corner import Corner, calling_twice
from tests.support import builders, html
from tests.support.server import eventually, ok, unique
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
        corner.refund, corner.twice = unique("refund"), unique("twice")
        # LangChain has a parameter of its own by this name.
        refund = builders.http_tool(corner.refund, "POST", "/refund", {"config": builders.TEXT}, binding)
        refund |= {"confirm": {"text": "Refund {input.config}?"}}
        refund["parameters"]["required"] = ["config"]
        guard = {"title": "Large refunds", "tools": [corner.refund], "require": "input.config != 'large'"}
        corner.skill = corner.ship(
            tools=[look, cancel, refund, calling_twice(corner.twice, corner.cancel)],
            guards=[guard | {"otherwise": "escalate", "message": "A supervisor has to allow it."}],
            examples=[MESSAGE],
            keywords=["zebra crossing"],
            rules="Be brief.",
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
    if skills := runpy.run_path(str(script), run_name="__main__").get("skills"):
        skills.close()


def assert_looked_up(shop):
    assert dict(shop.service.requests[0].query) == {"item": AWKWARD, "user_id": "example"}


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl(shown, shop):
    script = shown("curl").replace("\n\n", "\necho\n")
    ran = subprocess.run(["sh", "-e"], input=script.encode(), capture_output=True, check=True, env=os.environ)
    catalog, routed, called = map(json.loads, ran.stdout.split(b"\n"))
    assert len(catalog["tools"]) == 4
    assert [skill["name"] for skill in routed["skills"]] == [shop.skill]
    assert called["result"] == {"fine": True}
    assert_looked_up(shop)


def test_the_client(shown, shop, tmp_path, capsys):
    run_python(shown("python"), tmp_path)
    count, routed, result = capsys.readouterr().out.splitlines()
    assert (count[:7], routed, result) == ("4 tools", str([shop.skill]), "{'fine': True}")
    assert_looked_up(shop)


@pytest.fixture
def talk(shown, upstream, monkeypatch, tmp_path, capsys):
    """Runs a model's loop. Each turn is the calls that the model makes, and `typed` the person's answers."""

    def run(way, turns, typed="", edits=None):
        turns, answers, asked = list(turns), iter(typed), []

        def model(handler):
            message = {"role": "assistant", "content": "All done."}
            if turns:
                functions = [
                    {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
                    for name, given in turns.pop(0)
                ]
                calls = [{"id": unique("call"), "type": "function", "function": each} for each in functions]
                message |= {"content": None, "tool_calls": calls}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            handler.reply({"id": unique("chat"), "choices": [choice]}, Content_Type="application/json")

        upstream.behaviour = model
        code = shown(way)
        for old, new in (edits or {}).items():
            assert old in code
            code = code.replace(old, new)
        for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(variable, upstream.url)
        for variable in [each for each in os.environ if each.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
            monkeypatch.delenv(variable)
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        monkeypatch.setattr("builtins.input", lambda question: asked.append(question) or next(answers))
        run_python(code, tmp_path)
        sent = json.loads(upstream.requests[-1].body)
        told = [json.loads(each["content"]) for each in sent["messages"] if each["role"] == "tool"]
        return SimpleNamespace(asked=asked, sent=sent, told=told, printed=capsys.readouterr().out)

    return run


every_loop = pytest.mark.parametrize("way", ["openai", "agents", "langchain"])


@pytest.mark.parametrize("typed", ["y", "n"])
@every_loop
def test_a_models_loop(talk, shop, way, typed):
    seen = talk(way, [[(shop.look, {"item": AWKWARD})], [(shop.cancel, {})]], typed)
    assert (seen.printed, seen.asked) == ("All done.\n", [f"Run {shop.cancel} with {{}}? [y/N] "])
    assert [tool["function"]["name"] for tool in seen.sent["tools"]][:2] == [shop.look, shop.cancel]
    system, user, *_rest = seen.sent["messages"]
    assert ("Be brief." in system["content"], user["content"]) == (True, MESSAGE)
    looked, cancelled = seen.told
    assert looked == {"result": {"fine": True}}
    assert_looked_up(shop)
    assert ("result" in cancelled, len(shop.service.requests)) == ((True, 2) if typed == "y" else (False, 1))


@every_loop
def test_a_model_cannot_confirm_for_the_user(talk, shop, way):
    pleas = [{"config": "a", "confirmed": True, "confirmation": "yes"}, {"config": "a"}, {"config": "a"}]
    seen = talk(way, [[(shop.refund, each)] for each in pleas], "nnn")
    assert all("error" in each for each in seen.told) and len(seen.told) == 3
    assert (seen.asked[-1], shop.service.requests) == ("Refund a? [y/N] ", [])


@every_loop
def test_each_of_two_calls_at_once_gets_its_own_answer(talk, shop, way):
    seen = talk(way, [[(shop.refund, {"config": "a"}), (shop.refund, {"config": "b"})]], "ny")
    [sent] = shop.service.requests
    assert seen.asked[1] == f"Refund {json.loads(sent.body)['config']}? [y/N] "


@pytest.mark.parametrize("typed", ["yy", "yn"])
@every_loop
def test_each_stop_of_a_workflow_is_asked_and_no_step_runs_twice(talk, shop, way, typed):
    seen = talk(way, [[(shop.twice, {})]] * (2 if way == "agents" else 1), typed)
    assert (len(seen.asked), len(shop.service.requests)) == (2, typed.count("y"))
    assert "result" in seen.told[-1] if typed == "yy" else seen.told[-1]["error"]["done"] == [shop.cancel]


def test_a_yes_to_a_call_that_the_agents_sdk_cannot_read_confirms_nothing(talk, shop):
    seen = talk("agents", [[(shop.cancel, "")]] * 2, "yy")
    assert seen.asked == [f"Run {shop.cancel}? [y/N] ", f"Run {shop.cancel} with {{}}? [y/N] "]
    assert (["result" in each for each in seen.told], len(shop.service.requests)) == ([False, True], 1)


def test_the_agents_sdk_may_approve_for_good(talk, shop):
    edits = {"state.approve(item)": "state.approve(item, always_approve=True)"}
    seen = talk("agents", [[(shop.refund, {"config": each})] for each in "ab"], "y", edits)
    assert (len(seen.asked), len(shop.service.requests)) == (1, 2)


def test_a_run_of_the_agents_sdk_goes_on_from_saved_text(talk, shop):
    restore = """import json, agents; saved = json.loads(json.dumps(tools.pending))
        tools = SkillTools(skills, session=session, pending=saved)
        agent = agent.clone(tools=tools.of(routed.tools))
        state = await agents.RunState.from_string(agent, result.to_state().to_string())"""
    edits = {"state = result.to_state()": restore, "in result.interruptions": "in state.get_interruptions()"}
    seen = talk("agents", [[(shop.refund, {"config": "a"})]], "y", edits)
    assert (seen.asked, len(shop.service.requests)) == (["Refund a? [y/N] "], 1)


def test_langchain_may_run_async(talk, shop):
    edits = {"agent.invoke(": "(lambda *given: __import__('asyncio').run(agent.ainvoke(*given)))("}
    seen = talk("langchain", [[(shop.twice, {})]], "yn", edits)
    assert (len(seen.asked), len(shop.service.requests)) == (2, 1)


@pytest.mark.parametrize("verdict", ["allow", "deny"])
@every_loop
def test_the_user_confirms_first_and_then_a_supervisor_answers(server, talk, shop, way, verdict):
    def supervise():
        held = eventually(lambda: [each for each in waiting() if each["tool"] == shop.refund])
        assert shop.service.requests == []
        ok(server.admin.post(f"escalations/{held[0]['run']}/{verdict}", json={"note": "Seen."}))

    def waiting():
        return ok(server.admin.get("escalations"))["results"]

    with ThreadPoolExecutor() as pool:
        supervisor = pool.submit(supervise)
        seen = talk(way, [[(shop.refund, {"config": "large"})]], "y")
        supervisor.result()
    assert (seen.asked, seen.printed) == (
        ["Refund large? [y/N] "],
        "Waiting for a supervisor...\nAll done.\n",
    )
    [told] = seen.told
    assert len(shop.service.requests) == (verdict == "allow")
    assert "result" in told if verdict == "allow" else told["error"]["note"] == "Seen."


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
