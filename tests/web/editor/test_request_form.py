"""Setting up SOAP, GraphQL and uploads in the form, and meeting them in reviews, tries, guards and traces."""

import json
from base64 import b64encode

import pytest

from console.web import diffs
from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from skills_app.formats import updates
from skills_app.spec import completeness, model_view
from tests.support import html
from tests.support.builders import TEXT, http_tool
from tests.web.editor.test_guard_try_out import try_it, worker  # noqa: F401

pytestmark = pytest.mark.embedded_only
BINDING = "tools.0.binding"
FILE = {"type": "string", "contentEncoding": "base64"}
BYTES = bytes(range(256)) * 400


@pytest.fixture
def tab(cast, upstream):
    cast.connect(upstream.url)
    return html.EditorTab(cast.browser(cast.editor), cast.create(tools=[http_tool(path="/graphql")]))


def test_a_pasted_soap_request_gets_its_parameters_and_follows_their_names(cast, tab, upstream):
    before = tab.document
    assert not {f"{BINDING}.{each}" for each in ("xml", "soap_action", "graphql", "charset")} & set(
        tab.values
    )
    tab.save({f"{BINDING}.body_format": "soap11"}, "redraw")
    typed = {f"{BINDING}.xml": "<Get><Id>?</Id></Get>", f"{BINDING}.soap_action": '"urn:Get"'}
    tab.save(typed | {f"{BINDING}.charset": "gbk"}, f"declare:{BINDING}")
    tab.save({"tools.0.parameters.0.name": "order_id"}, "add:tools.0.parameters")
    tab.save({"tools.0.parameters.1.x-xml.name": "Lang", "tools.0.parameters.1.x-xml.attribute": "on"})
    assert (tab.tool.risk, tab.tool.needed, list(completeness.tool_blockers(tab.tool))) == (
        "write",
        ["order_id"],
        [],
    )
    shown = try_it(cast, tab.skill, "lookup", order_id="单 <7>", new_field="zh").text
    assert upstream.requests[0].body.decode("gbk") in shown
    assert '<Get Lang="zh"><Id>单 &lt;7&gt;</Id></Get>' in shown and 'SOAPAction: "urn:Get"' in shown
    rows = {row.label: row.pieces[-1].text for row in diffs.rows(before, tab.document)}
    assert rows["How it runs › Body format"] == "SOAP 1.1"
    assert rows["How it runs › XML request"] == "<Get><Id>{order_id}</Id></Get>"
    assert rows["Parameters › new_field › XML › Name in the XML"] == "Lang"
    # A provider's definition, exported and imported again, says nothing of XML.
    definition = {"name": "lookup", "parameters": model_view.parameters(tab.tool)}
    again = type(before).model_validate({"name": before.name, "tools": [definition]})
    assert updates.with_definitions(tab.document, again, []).tools[0].properties == tab.tool.properties


def test_the_risk_follows_a_graphql_text_as_it_is_typed(tab):
    tab.save({f"{BINDING}.body_format": "graphql"}, "redraw")
    for text, risk in (("{ a }", "read"), ("mutation ($n: [Int!]!, $m: String) { a }", "write")):
        tab.save({f"{BINDING}.graphql": text})
        # As the page's script does.
        tab.values |= tab.reply["corrections"]
        assert (tab.tool.binding.method, tab.tool.risk, tab.values["tools.0.risk"]) == ("POST", risk, risk)
    tab.save({"tools.0.risk": "destructive"}, f"declare:{BINDING}")
    assert (tab.tool.risk, tab.tool.needed) == ("destructive", ["n"])
    assert tab.tool.properties == {"n": {"type": "array", "items": {"type": "integer"}}, "m": TEXT}
    tab.save({"tools.0.parameters.0.name": "numbers"})
    assert (tab.tool.binding.placements["numbers"].name, list(completeness.tool_blockers(tab.tool))) == (
        "n",
        [],
    )


def test_a_file_is_uploaded_from_a_try_and_shown_by_its_size(cast, tab, upstream):
    tab.save({f"{BINDING}.body_format": "multipart"}, "add:tools.0.parameters")
    tab.save({"tools.0.parameters.0.type": "file", "tools.0.parameters.0.name": "scan"}, "redraw")
    tab.save({f"{BINDING}.placements.0.media_type": "image/png"})
    assert tab.tool.properties == {"scan": FILE}
    page = try_it(
        cast, tab.skill, "lookup", scan=f"data:text/plain;name=a.png;base64,{b64encode(BYTES).decode()}"
    )
    assert b'filename="a.png"\r\nContent-Type: image/png\r\n\r\n' + BYTES in upstream.requests[0].body
    assert "[a file of 102400 bytes]" in page.text and "Still picked: a.png" in page.text
    tab.save({f"{BINDING}.body_format": "json"}, "redraw")
    try_it(cast, tab.skill, "lookup", scan="data:text/plain;name=a.png;base64,AA==")
    assert json.loads(upstream.requests[1].body) == {"scan": "AA=="}


def test_an_agents_call_meets_a_graphql_look_up_and_its_zone_and_leaves_a_short_trace(cast, upstream):
    cast.connect(upstream.url)
    cast.agent(zone="Asia/Shanghai")
    query = {"body_format": "graphql", "graphql": "query ($id: ID!) { order(id: $id) { status } }"}
    parameters = {"id": TEXT, "scan": FILE, "at": {**TEXT, "format": "date-time"}}
    guard = {
        "title": "Open",
        "tools": ["attach"],
        "lookups": [{"id": "found", "tool": "get_order", "inputs": {"id": "input.id"}}],
        "require": 'lookups.found.order.status == "open"',
        "message": "It is closed.",
    }
    tools = [
        http_tool("get_order", "POST", "/graphql", {"id": TEXT}, query),
        http_tool("attach", "POST", "/files", parameters),
    ]
    cast.ship(cast.create(tools=tools, guards=[guard]))

    def attach(reply):
        upstream.answers_by_path(graphql=reply, files={})
        run = cast.queued_run(
            "attach", {"id": "7", "scan": b64encode(BYTES).decode(), "at": "2030-01-31 09:00"}
        )
        execute(start.enqueue(run))
        return cast.browser(cast.admin).get(f"/runs/{run.pk}/").text

    attach({"data": {"order": {"status": "open"}}, "errors": [{"message": "Stale."}]})
    trace = attach({"data": {"order": {"status": "open"}}})
    assert upstream.paths == ["graphql", "graphql", "files"]
    assert json.loads(upstream.requests[-1].body)["at"] == "2030-01-31T09:00:00+08:00"
    assert "characters of base64]" in trace and len(trace) < len(BYTES)


def test_each_blank_of_a_sample_is_a_parameter_of_its_own_and_of_its_type(tab):
    tab.save({f"{BINDING}.body_format": "soap11"}, "redraw")
    sample = """<Pay><From><Id>?</Id></From><To><Id>?</Id></To><Sum unit="CNY">decimal</Sum>
      <!--Optional:--> <Note>?</Note><!--Zero or more repetitions:--><Tag>?</Tag>
      <Bills><int>int</int> <int>int</int></Bills></Pay>"""
    tab.save({f"{BINDING}.xml": sample}, f"declare:{BINDING}")
    assert tab.tool.properties == {
        **dict.fromkeys(("Id", "Id_2", "Note"), TEXT),
        "Sum": {"type": "number"},
        "Tag": {"type": "array", "items": TEXT},
        "int": {"type": "array", "items": {"type": "integer"}},
    }
    assert tab.tool.needed == ["Id", "Id_2", "Sum", "int"]
    assert (
        "<To><Id>{Id_2}</Id></To>" in tab.tool.binding.xml
        and "<Bills><int>{int}</int></Bills>" in tab.tool.binding.xml
    )
