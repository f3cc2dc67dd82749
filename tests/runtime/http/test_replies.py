"""What comes back from a service: encodings, XML and SOAP, streams, forms and files."""

import json
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.runtime.handlers import Connection
from skills_app.runtime.http import bodies, xml_data
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec import limits
from tests.support.builders import TEXT, http_tool, object_of

WHOLE = {"type": "integer"}
PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
GBK = '{"名称": "耳机"}'.encode("gbk")
SOAP_11, SOAP_12 = "http://schemas.xmlsoap.org/soap/envelope/", "http://www.w3.org/2003/05/soap-envelope"


def list_of(items):
    return {"type": "array", "items": items}


@pytest.fixture
def read(runtime, upstream):
    def call(content, media_type, status=200, headers=None, **tool):
        content = content.encode() if isinstance(content, str) else content
        upstream.answers(
            content, status, **({"Content_Type": media_type} if media_type else {}), **headers or {}
        )
        return runtime.fresh_call(http_tool(**tool))

    return call


@pytest.mark.parametrize(
    ("content", "media_type", "named", "result"),
    [
        (GBK, "application/json;charset=GBK", "", {"名称": "耳机"}),
        ("朱镕基".encode("gbk"), 'text/plain; charset="gb2312"', "", "朱镕基"),
        ("髙橋①".encode("cp932"), "text/plain;charset=Windows-31J", "", "髙橋①"),
        ("ไทย".encode("cp874"), "text/plain;charset=windows-874", "", "ไทย"),
        (b"\x805 " + "亐".encode("gbk"), "text/plain;charset=windows-936", "", "€5 亐"),
        ('<meta charset="gb2312">耳'.encode("gbk"), "text/html", "", '<meta charset="gb2312">耳'),
        ('<meta charset="gb2312">耳机', "text/html", "", '<meta charset="gb2312">耳机'),
        (b"caf\xe9 \x80", "text/plain; charset=ISO-8859-1", "", "café €"),
        ('{"a": "é 中"}', "application/json; charset=ISO-8859-1", "", {"a": "é 中"}),
        ("é", "text/plain; charset=ISO-8859-1", "latin-1", "Ã©"),
        ('{"a": "耳"}'.encode("utf-16"), "application/json", "", {"a": "耳"}),
        ('{"a": "耳"}'.encode("utf-8-sig"), "application/json", "gbk", {"a": "耳"}),
        ('<?xml version="1.0" encoding="GBK"?><a>耳</a>'.encode("gbk"), "text/xml", "", {"a": "耳"}),
        ('<?xml version="1.0" encoding="utf-16"?><a>耳</a>', "text/xml", "", {"a": "耳"}),
        (GBK, "application/json", "gbk", {"名称": "耳机"}),
        (GBK, "application/json; charset=iso-8859-1", "gbk", {"名称": "耳机"}),
        (GBK, "application/json; charset=utf-8", "gbk", {"名称": "耳机"}),
        ("耳机", "text/plain; charset=utf-8", "gbk", "耳机"),
        ("耳机", "text/plain; charset=zip", "", "耳机"),
        ('{"a": 1}', "application/octet-stream", "", {"a": 1}),
        ("a=%B6%FA&b=1&b=x+y&c=", f"{bodies.FORM}; charset=gbk", "", {"a": "耳", "b": ["1", "x y"], "c": ""}),
        ("OK", bodies.FORM, "", "OK"),
        ('{"a": "\u2028"}\r\n\n{"a": 2}', "application/x-ndjson", "", [{"a": "\u2028"}, {"a": 2}]),
        ('{"a": 1}\n', "application/jsonl", "", [{"a": 1}]),
    ],
)
def test_a_reply_is_read_as_declared(read, runtime, content, media_type, named, result):
    runtime.connection = Endpoint(runtime.connection.base_url, encoding=named)
    assert read(content, media_type).result == result


@pytest.mark.parametrize(
    "media_type", ["application/json", "text/plain; charset=utf-8", "text/event-stream", ""]
)
def test_an_undecodable_reply_fails_a_read_once_and_says_why(read, upstream, media_type):
    error = read(GBK, media_type).error
    assert (error["code"], len(upstream.requests)) == ("unavailable", 1)
    assert "not valid UTF-8 at byte 2" in error["message"] and "connection" in error["message"]


def test_an_error_body_is_decoded_too_or_said_to_be_unreadable(read):
    assert "耳机" in read(GBK, "application/json; charset=gbk", 400).error["message"]
    error = read(GBK, "application/json", 400).error
    assert (error["code"], "not valid UTF-8" in error["message"]) == ("rejected", True)


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_write_with_an_undecodable_reply_is_done_and_sent_once(runtime, upstream, idempotent):
    upstream.answers(GBK, Content_Type="application/json")
    fields = {
        "output": object_of(["id"], id=TEXT),
        "shape": {"summary": "Made {id}"},
        "idempotent": idempotent,
    }
    page = runtime.answer(http_tool(method="POST", **fields)).page(1)
    assert (page["result"], "empty" in page, len(upstream.requests)) == (None, False, 1)
    assert page["note"].startswith("The service accepted the call, so do not repeat it. The reply is not")
    # A resumed run says the same from its journal.
    assert runtime.call(http_tool(method="POST", **fields)).notes == (page["note"],)
    assert len(upstream.requests) == 1


def test_a_write_whose_error_rules_cannot_read_the_reply_is_in_doubt(read):
    rules = [{"when": "reply.code != 0", "code": "rejected"}]
    assert read(GBK, "application/json", method="POST", errors=rules).error["code"] == "outcome_unknown"


ORDER = """<o:order xmlns:o="urn:o" xmlns:i="http://www.w3.org/2001/XMLSchema-instance" id="007">
  <o:total currency="CNY">12.5</o:total><o:paid>true</o:paid><note i:nil="true"/>
  <lines><line><n>2</n></line></lines><text>a <b>big</b> box</text>
</o:order>"""


def test_xml_becomes_data(read):
    assert read(ORDER, "application/xml").result == {
        "order": {
            "@id": "007",
            "total": {"@currency": "CNY", "#text": "12.5"},
            "paid": "true",
            "note": None,
            "lines": {"line": {"n": "2"}},
            "text": {"b": "big", "#text": "a big box"},
        }
    }


LINE = object_of(n=WHOLE)


@pytest.mark.parametrize(
    ("xml", "output", "result"),
    [
        ("<a><b><n>1</n></b></a>", object_of(a=object_of(b=list_of(LINE))), {"a": {"b": [{"n": 1}]}}),
        ("<a><b><n>1</n></b><b><n>2</n></b></a>", object_of(b=list_of(LINE)), {"b": [{"n": 1}, {"n": 2}]}),
        ("<a/>", object_of(a=object_of(b=list_of(LINE))), {"a": {"b": []}}),
        ("<a><bs><b><n>1</n></b></bs></a>", object_of(bs=list_of(LINE)), {"bs": [{"n": 1}]}),
        ("<a><bs><b>1</b><b>2</b></bs></a>", object_of(bs=list_of(WHOLE)), {"bs": [1, 2]}),
        ("<a><bs/><c/></a>", object_of(bs=list_of(WHOLE), c=TEXT), {"bs": [], "c": ""}),
        ("<as><a><n>1</n></a></as>", list_of(LINE), [{"n": 1}]),
        ("<as><a><n>1</n></a><a><n>2</n></a></as>", list_of(LINE), [{"n": 1}, {"n": 2}]),
        ("<as/>", list_of(LINE), []),
        (
            '<a n="1"><B u="kg">2</B></a>',
            object_of(n=WHOLE, b=WHOLE | {"xml": {"name": "B"}}),
            {"n": 1, "b": 2},
        ),
        ("<a><b>1</b></a>", object_of(b=object_of(**{"#text": WHOLE})), {"b": {"#text": 1}}),
        ("<a><other>1</other></a>", LINE, {"other": "1"}),
        ("<a><n>1</n></a>", {"type": "object"}, {"a": {"n": "1"}}),
        ("<a><n>1</n></a>", TEXT, "<a><n>1</n></a>"),
    ],
)
def test_the_output_fields_lay_xml_out(read, xml, output, result):
    assert read(xml, "text/xml", output=output).result == result


@pytest.mark.parametrize(
    ("text", "media_type"),
    [
        ("<a><b></a>", "text/xml"),
        ("<b>hi</b>", "text/plain"),
        ("<html><p>hi</p></html>", "application/xhtml+xml"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a>x&nbsp;y</a>', "text/xml"),
    ],
)
def test_what_is_no_xml_data_stays_text(read, text, media_type):
    assert read(text, media_type).result == text


def test_two_elements_where_one_is_declared_are_passed_on_with_a_note(read):
    outcome = read("<a><b><n>1</n></b><b><n>2</n></b></a>", "text/xml", output=object_of(b=LINE))
    assert (outcome.result, outcome.notes[0].endswith("declared: b.")) == ({"b": [{"n": 1}, {"n": 2}]}, True)


def test_xml_cannot_grow_or_nest_without_bound(read):
    assert "entities" in read('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "text/xml").error["message"]
    assert "deep" in read("<a>" * 5000 + "</a>" * 5000, "text/xml").error["message"]
    assert read('<!DOCTYPE a [<!ATTLIST a b CDATA "long">]><a/>', "text/xml").result == {"a": None}


@pytest.mark.parametrize("when", ['reply.contains("<code>1</code>")', "reply.r.code == 1"])
def test_an_error_rule_reads_xml_as_text_or_as_data(read, when):
    rules = [{"when": when, "code": "rejected"}]
    assert read("<r><code>1</code></r>", "text/xml", errors=rules).error["code"] == "rejected"
    assert read("<r><code>0</code></r>", "text/xml", errors=rules).error is None


def test_a_handler_still_gets_xml_as_text(runtime, upstream):
    upstream.answers(b"<a>1</a>", Content_Type="text/xml")
    assert Connection(runtime.connection).request("GET", "/").body == "<a>1</a>"


def envelope(body, namespace=SOAP_11):
    return (
        f'<s:Envelope xmlns:s="{namespace}"><s:Header><t>1</t></s:Header><s:Body>{body}</s:Body></s:Envelope>'
    )


def fault(code):
    return envelope(f"<s:Fault><faultcode>s:{code}</faultcode><faultstring>无此订单</faultstring></s:Fault>")


FAULT_12 = envelope(
    "<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code>"
    '<s:Reason><s:Text xml:lang="zh">无此订单</s:Text></s:Reason></s:Fault>',
    SOAP_12,
)


def test_a_soap_envelope_is_unwrapped(read):
    reply = envelope('<GetResponse xmlns="urn:x"><GetResult><n>1</n></GetResult></GetResponse>')
    assert read(reply, "text/xml").result == {"GetResponse": {"GetResult": {"n": "1"}}}
    assert read(reply, "text/xml", output=LINE).result == {"n": 1}


@pytest.mark.parametrize(
    ("body", "status", "method", "code"),
    [
        (fault("Client"), 500, "POST", "rejected"),
        (fault("Client.Auth"), 200, "GET", "rejected"),
        (fault("Server"), 500, "GET", "unavailable"),
        (fault("Server"), 200, "POST", "outcome_unknown"),
        (FAULT_12, 400, "POST", "rejected"),
    ],
)
def test_a_soap_fault_is_a_failure_but_no_outage(read, runtime, upstream, body, status, method, code):
    for _call in range(9):
        error = read(body, "text/xml", status, method=method).error
        assert (error["code"], "无此订单" in error["message"]) == (code, True)
    assert len(upstream.requests) == 9


words = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.tuples(words, words), max_size=3))
def test_any_number_of_elements_comes_back_as_a_list(rows):
    xml = "".join(f"<row id={quoteattr(id)}><name>{escape(name)}</name></row>" for id, name in rows)
    schema = object_of(rows=list_of(object_of(id=TEXT, name=TEXT)))
    data, _is_fault = xml_data.parse(f"<r><rows>{xml}</rows></r>")
    assert xml_data.as_declared(data, schema) == {"rows": [{"id": id, "name": name} for id, name in rows]}


def test_a_stream_gives_its_events(read):
    stream = ': ping\n\nretry: 5\n\ndata: {"n": 1}\n\nevent: end\r\nid: 7\r\ndata: 完\r\ndata: 了'
    assert read(stream.encode("gbk"), "text/event-stream; charset=gbk").result == [
        {"event": "message", "data": {"n": 1}},
        {"event": "end", "data": "完\n了", "id": "7"},
    ]


def never_ends(upstream, content):
    def behaviour(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream")
        handler.end_headers()
        handler.wfile.write(content)
        upstream.released.wait(60)

    upstream.behaviour = behaviour


def test_a_stream_that_never_ends_gives_a_read_its_whole_events_and_leaves_a_write_in_doubt(
    runtime, upstream
):
    never_ends(upstream, "data: 1\n\ndata: 2\ndata: 半".encode()[:-1])
    page = runtime.answer(http_tool(timeout=1)).page(1)
    assert (page["result"], "had not ended" in page["note"]) == ([{"event": "message", "data": 1}], True)
    assert runtime.fresh_call(http_tool(method="POST", timeout=1)).error["code"] == "outcome_unknown"
    assert len(upstream.requests) == 2


def test_a_stream_ends_at_done_or_at_the_size_limit(runtime, upstream):
    never_ends(upstream, b"data: 1\n\ndata: [DONE]\n\n")
    assert runtime.fresh_call(http_tool(method="POST")).error is None
    never_ends(upstream, (b"data: " + b"x" * 10_000 + b"\n\n") * 300)
    outcome = runtime.fresh_call(http_tool())
    assert 100 < len(outcome.result) < 210 and "had not ended" in outcome.notes[0]


@pytest.mark.parametrize(
    ("content", "media_type", "kept_as"),
    [
        (PNG, "image/png", "image/png"),
        (b"%PDF-1.4", "application/pdf;charset=UTF-8", "application/pdf"),
        (b"<svg/>", "image/svg+xml", "image/svg+xml"),
        (PNG, "", "application/octet-stream"),
        (b"\x00\x01\x02", "application/x-thing", "application/x-thing"),
        (PNG * 200_000, "image/png", "image/png"),
    ],
    ids=range(6),
)
def test_a_reply_that_is_no_text_becomes_a_file(read, runtime, content, media_type, kept_as):
    file = read(content, media_type).result["file"]
    assert (file["media_type"], file["size"], set(file)) == (
        kept_as,
        len(content),
        {"media_type", "size", "url"},
    )
    assert runtime.files[0].content == content


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        (f"attachment; filename=a.png; filename*=UTF-8''{quote('发票 1.png')}", "发票 1.png"),
        (f"attachment; filename*=gbk''{quote('发票.png', encoding='gbk')}", "发票.png"),
        (f"attachment;filename={quote('发票.png')}", "发票.png"),
        ('inline; filename="发票;1.png"'.encode().decode("latin-1"), "发票;1.png"),
        ('attachment; filename="=?UTF-8?B?5Y+R56WoLnBuZw==?="', "发票.png"),
        ('attachment; filename="../../a%0D%0A.png"', "a.png"),
        ('attachment; filename="\xb7\xa2.png"', None),
        ("attachment", None),
    ],
)
def test_a_file_keeps_its_name(read, disposition, name):
    assert (
        read(PNG, "image/png", headers={"Content_Disposition": disposition}).result["file"].get("name")
        == name
    )


def test_a_file_is_not_shaped_away_nor_kept_from_an_error_nor_too_large(read, runtime, upstream):
    assert read(PNG, "image/png", 404).error["code"] == "rejected"
    assert "10 MB" in read(b"\0" * (limits.FILE_BYTES + 1), "image/png").error["message"]
    assert runtime.files == []
    upstream.answers(PNG, Content_Type="image/png")
    assert "url" in runtime.answer(http_tool(output=TEXT, shape={"fields": ["id"]})).pages[0]["file"]
    assert runtime.answer(http_tool(shape={"fields": ["file.size"]})).pages == [{"file": {"size": len(PNG)}}]


def test_the_secret_comes_back_in_no_format(read, runtime):
    secret = "sk-9f8e7d6c5b4a3210"
    runtime.connection = Endpoint(runtime.connection.base_url, "bearer", secret=secret)
    for content, media_type in [
        (f"<a>{secret[:5]}<![CDATA[{secret[5:]}]]></a>", "text/xml"),
        (f"data: {secret}\n\n", "text/event-stream"),
        (f"a={secret}", bodies.FORM),
    ]:
        assert "[secret]" in json.dumps(read(content, media_type).result)
    assert "withheld" in read(PNG + secret.encode(), "image/png").error["message"]


@pytest.mark.parametrize(
    "step",
    [
        {"kind": "result", "fields": {"got": "steps.first.contains('<ok>') ? 'yes' : 'no'"}},
        {"kind": "call", "tool": "pass_on", "inputs": {"text": "steps.first"}},
    ],
)
def test_a_workflow_that_takes_a_reply_as_text_gets_its_text(runtime, upstream, step):
    upstream.answers(b"<r><ok>1</ok></r>", Content_Type="text/xml")
    runtime.add(http_tool(), http_tool(parameters={"text": TEXT}) | {"name": "pass_on"})
    steps = [{"kind": "call", "id": "first", "tool": "lookup"}, {"id": "second", **step}]
    outcome = runtime.call({"name": "flow", "binding": {"kind": "workflow", "steps": steps}})
    as_before = {"first": "<r><ok>1</ok></r>", "second": {"r": {"ok": "1"}}}
    assert (outcome.error, outcome.result) == (None, as_before if "tool" in step else {"got": "yes"})


@pytest.mark.parametrize("output", [list_of(TEXT), object_of([], file=TEXT, filename=TEXT)])
def test_a_file_is_a_file_whatever_class_describes_it(read, output):
    outcome = read(PNG, "image/png", output=output)
    assert (outcome.result["file"]["size"], outcome.notes) == (len(PNG), ())


def test_a_stream_is_read_though_its_output_fields_describe_one_event(read):
    output = object_of([], n=WHOLE)
    assert read('data: {"n": 1}\n\n', bodies.EVENT_STREAM, output=output).result[0]["data"] == {"n": 1}
    assert read('{"n": 1}\n', "application/x-ndjson", output=output).result == [{"n": 1}]
    assert read("[1]", "application/json", output=output).error["code"] == "unavailable"
