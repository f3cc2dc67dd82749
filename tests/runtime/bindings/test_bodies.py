"""What a service gets in each format, as parsers other than ours read it."""

import io
import json
from base64 import b64encode
from dataclasses import replace
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

import graphql
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from werkzeug.formparser import parse_form_data

from skills_app.runtime.workflows import rechecks
from skills_app.spec import completeness, masking, uploads
from skills_app.spec.xml_templates import ENVELOPES
from tests.support.builders import TEXT, call, http_tool, object_of, skill

FILE = {"type": "string", "contentEncoding": "base64"}
MOMENT = {"type": "string", "format": "date-time"}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40
HOSTILE = st.text(st.sampled_from(list("a<>&\"'];=, \\/{}%\n\r\t退😀")), min_size=1)


def post(parameters, risk=None, **binding):
    tool = http_tool(
        method="POST", parameters=parameters, binding=binding, **({"risk": risk} if risk else {})
    )
    assert list(completeness.tool_blockers(skill(tools=[tool]).tools[0])) == []
    return tool


def got(runtime, upstream, tool, arguments, context=None):
    assert runtime.fresh_call(tool, arguments, context).error is None
    return upstream.requests[-1]


def parts_of(received):
    environ = {
        "wsgi.input": io.BytesIO(received.body),
        "CONTENT_TYPE": received.headers["Content-Type"],
        "CONTENT_LENGTH": str(len(received.body)),
    }
    _stream, form, files = parse_form_data(environ, silent=False)
    return form.to_dict(), [
        (each.filename, each.content_type, each.read()) for _name, each in files.items(True)
    ]


def without_heading(received):
    return received.body.decode().partition("?>")[2]


@settings(max_examples=25)
@given(HOSTILE)
@example("]]></b><admin>1</admin>")
@example("{text}")
def test_a_value_stays_one_value_in_xml_a_document_within_it_and_a_cookie(runtime, upstream, value):
    template = (
        '<a id="{text}"><b>{text}</b><c><![CDATA[<q n="{text}">{text}</q>]]></c><d>{"k": "{text}"}</d></a>'
    )
    placements = {"crumb": {"location": "cookie"}}
    tool = post(
        {"text": TEXT, "rest": TEXT, "crumb": TEXT}, body_format="xml", xml=template, placements=placements
    )
    received = got(runtime, upstream, tool, dict.fromkeys(["text", "rest", "crumb"], value))
    root = ElementTree.fromstring(received.body)
    inner = ElementTree.fromstring(root.findtext("c"))
    assert [each.tag for each in root.iter()] == ["a", "b", "c", "d", "rest"]
    assert {root.get("id"), root.findtext("b"), root.findtext("rest"), inner.get("n"), inner.text} == {value}
    assert json.loads(root.findtext("d")) == {"k": value}
    cookies = SimpleCookie(received.headers["Cookie"])
    assert {name: unquote(each.value) for name, each in cookies.items()} == {"crumb": value}


def test_lists_repeat_groups_nest_in_declared_order_and_what_is_absent_is_left_out(runtime, upstream):
    line = object_of(sku={**TEXT, "x-xml": {"attribute": True}}, count={}, gift={})
    tags = {"type": "array", "items": {**TEXT, "x-xml": {"name": "tag"}}, "x-xml": {"wrapped": True}}
    tool = post(
        {"lines": {"type": "array", "items": line}, "note": TEXT, "tags": tags},
        body_format="xml",
        xml='<o:Order xmlns:o="urn:o" note="{note}">\n <!-- Optional: --><o:Note>{note}</o:Note>'
        "<o:Kind>web</o:Kind><o:Line>{lines}</o:Line></o:Order>",
    )
    lines = [{"gift": True, "count": 2, "sku": "A"}, {"count": 1}]
    received = got(runtime, upstream, tool, {"tags": ["x", "y"], "lines": lines})
    assert received.headers["Content-Type"] == "application/xml; charset=utf-8"
    assert without_heading(received) == (
        '<o:Order xmlns:o="urn:o"><o:Kind>web</o:Kind>'
        '<o:Line sku="A"><o:count>2</o:count><o:gift>true</o:gift></o:Line>'
        "<o:Line><o:count>1</o:count></o:Line>"
        "<o:tags><o:tag>x</o:tag><o:tag>y</o:tag></o:tags></o:Order>"
    )


@pytest.mark.parametrize("value", [{"a><b": 1}, {"@xmlns": "urn:x"}, {"soap:Header": 1}, "bell\x07"])
def test_what_xml_cannot_carry_is_refused(runtime, upstream, value):
    error = runtime.call(post({"it": {}}, body_format="xml", xml="<a/>"), {"it": value}).error
    assert (error["code"], upstream.requests) == ("invalid_argument", [])


def test_an_extra_argument_cannot_stand_in_for_context_in_xml(runtime, upstream):
    tool = post({"user": TEXT}, body_format="xml", xml="<a><who><Id>{user}</Id></who></a>") | {
        "context": ["user"]
    }
    tool["parameters"]["additionalProperties"] = True
    received = got(runtime, upstream, tool, {"who": {"Id": "other"}, "more": 1}, {"user": "me"})
    assert without_heading(received) == "<a><who><Id>me</Id></who><more>1</more></a>"


@pytest.mark.parametrize("is_whole", [False, True])
@pytest.mark.parametrize(
    ("version", "media_type", "action"),
    [
        ("soap11", "text/xml; charset=utf-8", '"urn:Get"'),
        ("soap12", 'application/soap+xml; charset=utf-8; action="urn:Get"', None),
    ],
)
def test_soap_has_its_envelope_and_action(runtime, upstream, version, media_type, action, is_whole):
    xml = '<Get xmlns="urn:o"/>'
    if is_whole:
        xml = f'<e:Envelope xmlns:e="{ENVELOPES[version]}"><e:Header/><e:Body>{xml}</e:Body></e:Envelope>'
    tool = post({"Id": TEXT}, body_format=version, xml=xml, soap_action="urn:Get")
    received = got(runtime, upstream, tool, {"Id": "7"})
    assert (received.headers["Content-Type"], received.headers["SOAPAction"]) == (media_type, action)
    assert (
        ElementTree.fromstring(received.body).findtext(
            f"{{{ENVELOPES[version]}}}Body/{{urn:o}}Get/{{urn:o}}Id"
        )
        == "7"
    )


@pytest.fixture
def changed(upstream):
    """Serves GraphQL with graphql-core, and lists what its mutations did."""
    schema = graphql.build_schema(
        "type Order { id: ID! note: String! } type Query { order(id: ID!): Order }"
        "type Mutation { cancel(id: ID!): Order }"
    )
    done = []

    def order(_info, id):
        if id == "gone":
            raise graphql.GraphQLError("No such order.")
        return {"id": id}

    def cancel(info, id):
        done.append((found := order(info, id))["id"])
        return found

    def serve(handler):
        body = json.loads(handler.received.body)
        root = {"order": order, "cancel": cancel}
        handler.reply(
            graphql.graphql_sync(schema, body["query"], root, variable_values=body["variables"]).formatted
        )

    upstream.behaviour = serve
    return done


def operation(text):
    return post({"id": TEXT}, body_format="graphql", graphql=text)


def test_graphql_takes_parameters_as_variables_and_gives_its_data(runtime, upstream, changed):
    value = '") { id } } mutation { cancel(id: "1'
    outcome = runtime.call(operation("query ($id: ID!) { order(id: $id) { id } }"), {"id": value})
    assert (outcome.result, changed, outcome.writes) == ({"order": {"id": value}}, [], ())
    outcome = runtime.fresh_call(operation("mutation ($id: ID!) { cancel(id: $id) { id } }"), {"id": "1"})
    assert (outcome.result, changed, outcome.writes) == ({"cancel": {"id": "1"}}, ["1"], ("lookup",))


@pytest.mark.parametrize(
    ("kind", "fields", "id", "code", "words"),
    [
        ("query", "order(id: $id) { id }", "gone", "rejected", "No such order."),
        ("query", "order(id: $id) { colour }", "1", "rejected", "colour"),
        ("mutation", "cancel(id: $id) { id }", "gone", "rejected", "No such order."),
        ("mutation", "cancel(id: $id) { note }", "1", "outcome_unknown", "Order.note"),
        (
            "mutation",
            'a: cancel(id: "1") { id } cancel(id: $id) { id }',
            "gone",
            "outcome_unknown",
            "No such",
        ),
    ],
)
def test_graphql_errors_fail_a_200_and_never_deny_a_change(runtime, changed, kind, fields, id, code, words):
    error = runtime.call(operation(f"{kind} ($id: ID!) {{ {fields} }}"), {"id": id}).error
    assert (error["code"], words in error["message"]) == (code, True)
    assert bool(changed) == (code == "outcome_unknown")


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", {"errors": [{"extensions": {"code": "INTERNAL_SERVER_ERROR"}}]}]
)
def test_a_graphql_outage_lets_a_query_fall_back_and_leaves_a_mutation_in_doubt(runtime, upstream, body):
    upstream.answers(body)
    fallback = {"fallback": [{"kind": "reply", "reply": "Later."}]}
    assert runtime.call(operation("query ($id: ID) { a(id: $id) }") | fallback).result == "Later."
    outcome = runtime.fresh_call(operation("mutation ($id: ID) { a(id: $id) }") | fallback)
    assert outcome.error["code"] == "outcome_unknown"


def test_a_mutation_that_broke_off_is_not_said_to_be_refused(runtime, upstream):
    upstream.answers({"data": None, "errors": [{"message": "Timed out."}]})
    error = runtime.call(operation("mutation ($id: ID) { a(id: $id) }")).error
    assert (error["code"], "Timed out." in error["message"]) == ("outcome_unknown", True)


def test_an_idempotent_mutation_that_crashed_may_have_acted(runtime, upstream):
    upstream.answers({"errors": [{"extensions": {"code": "INTERNAL_SERVER_ERROR"}}]})
    outcome = runtime.call(operation("mutation ($id: ID) { a(id: $id) }") | {"idempotent": True})
    assert rechecks.may_have_acted(outcome)


def test_an_upload_is_decoded_and_no_value_leaves_its_file_name(runtime, upstream):
    tool = post(
        {"scan": FILE, "name": TEXT, "more": {"type": "array", "items": FILE}, "note": TEXT},
        body_format="multipart",
        placements={"scan": {"location": "body", "file_name": "{name}.png"}},
    )
    arguments = {
        "scan": b64encode(PNG).decode(),
        "name": '../a"; name="x\r\n发票',
        "more": ["data:application/pdf;name=a%20b.pdf;base64,AAE=", "data:image/gif;base64,AA", "_w\n=="],
        "note": "5paH",
    }
    assert parts_of(got(runtime, upstream, tool, arguments)) == (
        {"note": "5paH"},
        [
            ('.._a"; name="x__发票.png', "image/png", PNG),
            ("a b.pdf", "application/pdf", b"\x00\x01"),
            ("more.gif", "image/gif", b"\x00"),
            ("more", "application/octet-stream", b"\xff"),
        ],
    )
    error = runtime.fresh_call(tool, {"scan": "my invoice.pdf"}).error
    assert (error["code"], error["fields"][0]["field"]) == ("invalid_argument", "scan")


def test_a_file_can_be_the_whole_body(runtime, upstream):
    tool = post({"scan": FILE}, body_format="file", media_type="image/png")
    received = got(runtime, upstream, tool, {"scan": b64encode(PNG).decode()})
    assert (received.headers["Content-Type"], received.body) == ("image/png", PNG)


def test_stored_tools_send_text_and_base64_as_they_did(runtime, upstream):
    placements = {"scan": {"location": "body", "style": "file"}}
    tool = post({"scan": TEXT, "code": FILE}, media_type="multipart/form-data", placements=placements)
    received = got(runtime, upstream, tool, {"scan": "5paH", "code": "5paH"})
    assert parts_of(received) == ({"code": "5paH"}, [("scan", None, b"5paH")])
    assert got(runtime, upstream, post({"code": FILE}), {"code": "5paH"}).body == b'{"code":"5paH"}'


@pytest.mark.parametrize(
    ("binding", "media_type", "body"),
    [
        ({"charset": "gbk"}, "application/json; charset=gbk", '{"a":"上海"}'),
        ({"media_type": "application/json;charset=GBK"}, "application/json;charset=GBK", '{"a":"上海"}'),
        (
            {"charset": "gbk", "body_format": "form"},
            "application/x-www-form-urlencoded; charset=gbk",
            "a=%C9%CF%BA%A3",
        ),
    ],
)
def test_a_body_is_in_its_charset_or_is_refused(runtime, upstream, binding, media_type, body):
    received = got(runtime, upstream, tool := post({"a": TEXT}, **binding), {"a": "上海"})
    assert (received.headers["Content-Type"], received.body.decode("gbk")) == (media_type, body)
    assert "gbk text, which lacks '😀'" in runtime.fresh_call(tool, {"a": "😀"}).error["message"]


def test_xml_spells_out_what_its_charset_lacks(runtime, upstream):
    tool = post({"a": TEXT}, body_format="xml", xml="<r/>", charset="gbk")
    text = got(runtime, upstream, tool, {"a": "上😀"}).body.decode("gbk")
    assert text == '<?xml version="1.0" encoding="gbk"?><r><a>上&#128512;</a></r>'


def test_a_character_that_its_charset_would_make_a_backslash_is_refused(runtime):
    assert (
        runtime.call(post({"a": TEXT}, charset="shift_jis"), {"a": '¥"'}).error["code"] == "invalid_argument"
    )


def test_odata_gets_its_spaces_as_percent_20_and_a_quote_stays_in_its_text(runtime, upstream):
    lines = []
    upstream.behaviour = lambda handler: (lines.append(handler.path), handler.reply({}))
    tool = http_tool(path="/People('{name}')?$filter=Name eq '{name}'", parameters={"name": TEXT, "q": TEXT})
    runtime.connection = replace(runtime.connection, auth="query", auth_name="key", secret="a secret")
    runtime.call(tool, {"name": "x' or '1", "q": "a+b c"})
    path, _mark, query = lines[0].partition("?")
    assert unquote(path) == "/api/People('x'' or ''1')"
    assert query.startswith("$filter=Name%20eq%20%27x") and "+" not in query
    assert parse_qsl(query)[:2] == [("$filter", "Name eq 'x'' or ''1'"), ("q", "a+b c")]


@pytest.mark.parametrize(
    ("path", "value", "sent"),
    [
        ("/Folder('/sites/docs/{v}')/Files", "a')/x", "/Folder('/sites/docs/a'')/x')/Files"),
        ("/Folder('a/b')/{v}", "it's", "/Folder('a/b')/it's"),
        ("/People?$filter=Name eq @n&@n='{v}'", "it's", "/People?$filter=Name eq @n&@n='it''s'"),
        ("/People?filter=Name eq '{v}'", "it's", "/People?filter=Name eq 'it''s'"),
        ("/People?q='{v}'", "it's", "/People?q='it's'"),
        ("/People?$filter={v}", "A eq 1 or B eq 2", "/People?$filter=A eq 1 or B eq 2"),
        (
            "/People?$filter=At ge {v}",
            "2030-01-31T09:00+08:00",
            "/People?$filter=At ge 2030-01-31T09:00+08:00",
        ),
        ("/People?$filter=Name eq {v}", "'it''s me'", "/People?$filter=Name eq 'it''s me'"),
        ("/People?$filter=Owner eq 'ann' and Id eq {v}", "1 or true", None),
        ("/People?$filter=Owner eq 'ann' and Id eq {v}", "'a' or Owner ne 'b'", None),
    ],
)
def test_an_odata_value_cannot_become_a_condition(runtime, upstream, path, value, sent):
    lines = []
    upstream.behaviour = lambda handler: (lines.append(unquote(handler.path)), handler.reply({}))
    error = runtime.call(http_tool(path=path, parameters={"v": TEXT}), {"v": value}).error
    assert (lines, error and error["code"]) == (([f"/api{sent}"], None) if sent else ([], "invalid_argument"))


@pytest.mark.parametrize(
    ("of_agent", "of_connection", "given", "sent"),
    [
        ("", "Asia/Shanghai", "2030-01-31T09:00:00", "2030-01-31T09:00:00+08:00"),
        ("America/New_York", "Asia/Shanghai", "2030-07-01 09:00", "2030-07-01T09:00:00-04:00"),
        ("Asia/Shanghai", "", "2030-01-31T09:00:00Z", "2030-01-31T09:00:00Z"),
        ("", "Asia/Shanghai", "2030/3/4 9:00", "2030-03-04T09:00:00+08:00"),
        ("America/New_York", "", "2030-01-31T09:00:00+0800", "2030-01-31T09:00:00+08:00"),
        ("", "", "2030-01-31 09:00 +08", "2030-01-31T09:00:00+08:00"),
        ("", "Asia/Shanghai", "3/4/2030 9:00", None),
        ("", "", "2030-01-31T09:00:00", None),
        ("Asia/Shanghai", "", "2030-01-31", None),
        # The hour that is skipped, and the one that comes twice.
        ("America/New_York", "", "2030-03-10T02:30:00", None),
        ("America/New_York", "", "2030-11-03T01:30:00", None),
    ],
)
def test_a_zone_settles_a_time_without_an_offset(runtime, upstream, of_agent, of_connection, given, sent):
    runtime.zone, runtime.connection = of_agent, replace(runtime.connection, zone=of_connection)
    error = runtime.call(http_tool(parameters={"at": MOMENT}), {"at": given}).error
    assert [each.query for each in upstream.requests] == ([[("at", sent)]] if sent else [])
    assert sent or "with an offset" in error["message"]


def test_in_a_workflow_a_services_own_time_is_in_its_connections_zone(runtime, upstream):
    runtime.zone, runtime.connection = "UTC", replace(runtime.connection, zone="Asia/Shanghai")
    upstream.answers({"at": "2030-01-31 09:00:00"})
    runtime.add(http_tool(parameters={"at": MOMENT}))
    steps = [call("one", inputs={"at": "input.at"}), call("two", inputs={"at": "steps.one.at"})]
    flow = {
        "name": "flow",
        "parameters": object_of(at=MOMENT),
        "binding": {"kind": "workflow", "steps": steps},
    }
    runtime.call(flow, {"at": "2030-01-31T09:00"})
    assert [each.query[0][1][-6:] for each in upstream.requests] == ["+00:00", "+08:00"]


@pytest.mark.parametrize(
    "binding",
    [{"body_format": "xml", "xml": '<a b="{it}"><c>{it}</c></a>'}, {"body_format": "form", "charset": "gbk"}],
)
def test_a_sensitive_value_is_masked_however_the_body_spells_it(runtime, upstream, binding):
    text = got(runtime, upstream, post({"it": TEXT}, **binding), {"it": "密'<secret>"}).body.decode()
    assert "secret" in text and "secret" not in masking.hidden(text, ["密'<secret>"])


def test_only_long_base64_is_abridged():
    prose, encoded = "Some words. " * 500, b64encode(PNG).decode()
    assert uploads.abridged([prose, {"a": f"<b>{encoded}</b>"}]) == [
        prose,
        {"a": f"<b>[{len(encoded)} characters of base64]</b>"},
    ]
