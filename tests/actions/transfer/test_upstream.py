import json

import pytest

from skills_app.actions.admin import connections
from skills_app.actions.errors import Forbidden
from skills_app.actions.transfer import imports
from skills_app.formats.imports import Options
from skills_app.models import Skill
from skills_app.spec.problems import InputError
from tests.formats.helpers import object_of, sent
from tests.support import html
from tests.support.builders import TEXT

TOOLS = [
    {"name": "orders.find", "description": "Key s3cret-key.", "inputSchema": object_of(id=TEXT)},
    {
        "name": "stock",
        "description": "Stock.",
        "inputSchema": object_of(),
        "annotations": {"readOnlyHint": True},
    },
]


def mcp_server(handler):
    """Of revision 2025-11-25, with a tool to a page."""
    message = json.loads(handler.received.body or "{}")
    if "id" not in message:
        return handler.reply(b"", 202 if message else 405)
    is_first_page = not message.get("params", {}).get("cursor")
    result = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "shop", "version": "1"},
        },
        "tools/list": {"tools": TOOLS[:1], "nextCursor": "2"} if is_first_page else {"tools": TOOLS[1:]},
        "tools/call": {"content": []},
    }.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown."}}
    return handler.reply({"jsonrpc": "2.0", "id": message["id"], **answer}, Content_Type="application/json")


def take(actor, team, path="/mcp"):
    return imports.import_from(actor, team, imports.mcp_server_source(team, path), Options("shop"))


def test_a_servers_tools_become_drafts_that_call_it_by_its_own_names(cast, upstream):
    upstream.behaviour = mcp_server
    cast.connect(upstream.url, auth="bearer", secret="s3cret-key")
    assert take(cast.editor, cast.shop).created == ["orders_find", "stock"]
    assert {each.headers["Authorization"] for each in upstream.requests} == {"Bearer s3cret-key"}
    find, stock = (each.main_draft().document for each in Skill.objects.all())
    assert (find.description, find.tools[0].risk, stock.tools[0].risk) == (
        "Key [secret].",
        "destructive",
        "read",
    )
    call = sent(upstream, find.tools[0], {"id": "7"})
    assert (call.path, json.loads(call.body)["params"]["name"]) == ("/mcp", "orders.find")

    again = cast.api(cast.editor).send("POST", "imports?team=shop&connection=shop&mcp=true&mcp_path=/mcp")
    assert again.json()["unchanged"] == ["orders_find", "stock"]
    asked = {"team": cast.shop.pk, "connection": "shop", "path": "/mcp"}
    assert "2 unchanged" in html.text(cast.browser(cast.editor).post("/skills/import/mcp/", asked))


def test_the_server_is_asked_only_for_an_editor_of_a_team_that_may_use_it(cast, upstream):
    cast.connect(upstream.url)
    with pytest.raises(Forbidden):
        take(cast.viewer, cast.shop)
    with pytest.raises(InputError, match="no connection named shop"):
        take(cast.outsider, cast.billing)
    with pytest.raises(InputError, match="path"):
        take(cast.editor, cast.shop, "/../other")
    assert upstream.requests == []


def test_production_is_asked_only_if_an_admin_allows_it_and_a_failure_is_named(cast, upstream):
    upstream.answers(status=404)
    row = cast.connect(upstream.url, [cast.production])
    with pytest.raises(InputError, match="no address for staging"):
        take(cast.editor, cast.shop)
    connections.save_connection(cast.admin, row, try_in_production=True)
    with pytest.raises(InputError, match=r"No MCP server answered.*404"):
        take(cast.editor, cast.shop)
