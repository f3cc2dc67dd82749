"""Files from a service's reply to whoever may fetch them."""

import asyncio
from base64 import b64decode
from datetime import timedelta
from urllib.parse import quote

import pytest
from django.utils import timezone
from skill_console_client import AsyncClient, Client

from skills_app.actions.execute import execute
from skills_app.actions.periodic import purge_old_rows
from skills_app.actions.runs import start
from skills_app.actions.runs.context import find_agent_file
from skills_app.actions.runs.usage import record_usage
from skills_app.models import Run, RunFile, Step
from tests.support.builders import TEXT, call, http_tool, object_of
from tests.support.model_server import calls
from tests.support.server import ok

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
NAMED = f"attachment; filename*=utf-8''{quote('发票.png')}"


def test_an_agent_fetches_its_file_by_http_the_client_and_mcp(server, upstream):
    upstream.answers(PNG, Content_Type="image/png", Content_Disposition=NAMED)
    tool = server.ship_http_tool(upstream.url)
    file = ok(server.call(tool))["result"]["file"]
    assert file | {"url": ""} == {"media_type": "image/png", "size": len(PNG), "name": "发票.png", "url": ""}
    got = server.agent.get(url := server.url + file["url"])
    assert (got.content, got.headers["content-type"]) == (PNG, "image/png")
    assert got.headers["content-disposition"] == NAMED
    others = server.anonymous, server.admin, server.new_agent()
    assert [each.get(url).status_code for each in others] == [401, 401, 404]
    assert server.agent.get(url[:-1]).status_code == 404

    key = server.agent.headers["Authorization"].split()[1]
    with Client(server.url, key, cache_dir=None) as client:
        assert client.file(client.call(tool)) == PNG
        with pytest.raises(ValueError, match="neither"):
            client.file(f"{upstream.url}/a.png")

    async def fetched():
        async with AsyncClient(server.url, key, cache_dir=None) as client:
            return await client.file(file["url"])

    assert asyncio.run(fetched()) == PNG

    def by_mcp():
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
        headers = {"MCP-Protocol-Version": "2025-06-18", "Accept": "application/json, text/event-stream"}
        return ok(server.agent.post(f"{server.url}/mcp", json=body, headers=headers))["result"]["content"][-1]

    assert b64decode(by_mcp()["data"]) == PNG
    upstream.answers(b"<svg onload='alert(1)'/>", Content_Type="image/svg+xml")
    headers = server.agent.get(by_mcp()["uri"]).headers
    assert (headers["content-type"], headers["content-disposition"]) == (
        "application/octet-stream",
        "attachment",
    )
    assert "sandbox" in headers["content-security-policy"]


@pytest.fixture
def run_of(cast, upstream):
    cast.connect(upstream.url)
    upstream.answers(PNG, Content_Type="image/png", Content_Disposition=NAMED)

    def run(tool="lookup"):
        queued = cast.queued_run(tool)
        queued.session = "s"
        execute(run_id := start.enqueue(queued))
        record_usage()
        return Run.objects.get(pk=run_id)

    return run


def page_of(run):
    return f"/runs/{run.pk}/files/{run.files.get().pk}/"


def test_a_workflow_passes_a_file_on_and_its_trace_offers_it(cast, run_of):
    steps = [call("get"), {"id": "end", "kind": "result", "fields": {"invoice": "steps.get.file"}}]
    flow = {"name": "flow", "binding": {"kind": "workflow", "steps": steps}}
    cast.ship(cast.create(tools=[http_tool(), flow]))
    run, browser = run_of("flow"), cast.browser(cast.viewer)
    assert run.result["invoice"]["name"] == "发票.png"
    assert f'<img src="{page_of(run)}"' in browser.get(f"/runs/{run.pk}/").text
    assert browser.get(page_of(run)).content == PNG


def test_the_built_in_agent_is_told_the_address_that_its_key_can_fetch(cast, run_of, model):
    cast.add_model(model)
    cast.ship(cast.create(keywords=["invoice"], tools=[http_tool()]))
    model.says(calls(("lookup", {})), "Here it is.")
    turn = cast.chat("my invoice")
    file = find_agent_file(turn.agent_id, turn.pk, RunFile.objects.get().pk)
    assert f"/api/v1/runs/{turn.pk}/files/{file.pk}" in str(model.asked[-1])
    assert cast.browser(cast.admin).get(page_of(turn)).content == PNG


def test_a_sensitive_file_is_only_for_the_agent_and_for_whoever_tried_it(cast, run_of):
    skill = cast.create(tools=[http_tool(output=object_of(file={"type": "object", "x-sensitive": True}))])
    cast.ship(skill)
    assert cast.browser(cast.admin).get(page_of(run_of())).status_code == 404
    execute((tried := start.try_out(cast.editor, skill, "lookup", {}, {})).pk)
    editor = cast.browser(cast.editor)
    assert page_of(tried) in editor.get(f"/skills/{skill.pk}/try/{tried.pk}/").text
    assert editor.get(page_of(tried)).content == PNG
    assert cast.browser(cast.teammate).get(page_of(tried)).status_code == 404


def test_a_last_good_file_outlasts_the_run_that_fetched_it(cast, upstream, run_of):
    cast.ship(cast.create(tools=[http_tool(retries=0, fallback=[{"kind": "last_good"}])]))
    first = run_of()
    upstream.answers(None, 500)
    second = run_of()
    Run.objects.filter(pk=first.pk).update(created_at=timezone.now() - timedelta(days=999))
    purge_old_rows()
    kept = RunFile.objects.get()
    assert (second.result["file"]["url"], bytes(kept.content)) == (f"/api/v1{page_of(second)[:-1]}", PNG)
    # With its file gone, the old result is no answer.
    assert run_of().error["code"] == "unavailable"


def test_a_guard_judges_xml_but_no_odd_value(cast, upstream, run_of):
    guard = {
        "title": "Small orders",
        "tools": ["cancel"],
        "lookups": [{"id": "order", "tool": "lookup"}],
        "require": "lookups.order.total != 900",
        "message": "Too large.",
    }
    output = object_of(total={"type": "integer"}, owner=TEXT)
    cancel = http_tool("cancel", "POST", remember={"owner": "result.owner"}, output=output)
    cast.ship(cast.create(tools=[http_tool(output=output), cancel], guards=[guard]))
    errors = []
    for total in ("12", "900", ""):
        upstream.answers(f'<o owner="li"><total>{total or "?"}</total></o>'.encode(), Content_Type="text/xml")
        errors.append(run_of("cancel").error)
    assert Step.objects.get(tool="cancel", error=None).trace["remembered"] == {"owner": "li"}
    assert (errors[0], errors[1]["message"], "failed" in errors[2]["message"]) == (None, "Too large.", True)


def test_a_sensitive_field_of_xml_is_masked_however_often_it_comes(cast, upstream, run_of):
    card = object_of(pin={**TEXT, "x-sensitive": True})
    cast.ship(cast.create(tools=[http_tool(output=object_of(card=card))]))
    for count in (1, 2):
        upstream.answers(b"<r>" + b"<card><pin>zq</pin></card>" * count + b"</r>", Content_Type="text/xml")
        trace = cast.api(cast.viewer).send("GET", f"traces/{run_of().pk}").json()
        assert "zq" not in str([trace["steps"][0]["result"], trace["steps"][0]["trace"].get("body")])
