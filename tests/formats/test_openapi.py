import email
import json
from urllib.parse import parse_qsl

import pytest

from skills_app.formats.openapi import description
from skills_app.spec import completeness, model_view, validation
from skills_app.spec.problems import InputError, TooLarge
from tests.formats.helpers import json_body, lines, object_of, openapi, read, sent, tool_named, zipped
from tests.support.builders import TEXT

LIST = {"type": "array", "items": TEXT}
FORM = "application/x-www-form-urlencoded"


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def imported(operation, method="post", path="/things", version="3.0.3", schemas=None, **rest):
    rest.setdefault("components", {"schemas": schemas or {}})
    found = read(openapi({path: {method: operation}}, version, **rest), "api.json", connection="service")
    assert found.errors == []
    return found.skills[0].tools[0], lines(found.warnings)


def test_a_parameter_given_by_reference_is_resolved(upstream):
    limit = {"name": "limit", "in": "query", "required": True, "schema": ref("Count")}
    components = {"parameters": {"Limit": limit}, "schemas": {"Count": {"type": "integer"}}}
    tool, _ = imported({"parameters": [{"$ref": "#/components/parameters/Limit"}]}, components=components)
    assert tool.parameters == object_of(["limit"], limit={"type": "integer"})
    got = sent(upstream, tool, {"limit": 3})
    assert (got.query, got.body, got.headers["Content-Type"]) == ([("limit", "3")], b"", None)


def test_a_property_given_by_all_of_reaches_the_service(upstream):
    extended = {"allOf": [ref("Base"), object_of(["size"], size={"allOf": [{"type": "integer"}]})]}
    tool, _ = imported(json_body(extended), schemas={"Base": object_of(["name"], name=TEXT)})
    assert tool.parameters == object_of(["name", "size"], name=TEXT, size={"type": "integer"})
    assert json.loads(sent(upstream, tool, {"name": "a", "size": 2}).body) == {"name": "a", "size": 2}


def test_a_schema_that_holds_itself_is_checked_at_any_depth():
    node = object_of(name=TEXT, children={"type": "array", "items": ref("Node")})
    tool, _ = imported(json_body(ref("Node")), schemas={"Node": node})
    deep = {"children": [{"children": [{"children": [{"name": 1}]}]}]}
    assert [error.message for error in validation.errors(deep, tool.parameters)] == [
        "1 is not of type 'string'"
    ]


def test_a_base_type_that_lists_its_subtypes_can_be_called(upstream):
    pet = {**object_of(["kind"], kind=TEXT), "oneOf": [ref("Cat"), ref("Dog")], "discriminator": {}}
    subtypes = {name: {"allOf": [ref("Pet"), object_of(age={"type": "integer"})]} for name in ("Cat", "Dog")}
    tool, _ = imported(json_body(ref("Pet")), schemas={"Pet": pet, **subtypes})
    assert json.loads(sent(upstream, tool, {"body": {"kind": "Cat"}}).body) == {"kind": "Cat"}


def test_without_servers_or_a_connection_the_draft_asks_for_one():
    found = read("openapi: 3.1.0\npaths:\n  /a:\n    get: {}\n")
    assert (
        lines(completeness.blockers(found.skills[0]))
        == "tools.0.binding.connection: Choose the connection to call."
    )
    assert "each draft asks for one" in lines(found.warnings)


def test_risk_follows_the_method_and_an_unsendable_method_is_kept():
    methods = ["get", "post", "patch", "delete", "head"]
    found = read(openapi({"/a/{id}": {method: {} for method in methods}}))
    tools = [skill.tools[0] for skill in found.skills]
    assert [tool.name for tool in tools] == [f"{method}_a_by_id" for method in methods]
    assert [tool.risk for tool in tools] == ["read", "write", "write", "destructive", "read"]
    assert (tools[-1].binding.kind, "cannot send HEAD" in lines(found.warnings)) == ("client", True)


def test_the_service_receives_the_names_that_providers_refuse(upstream):
    places = {"$top": "query", "filter[id]": "query", "Date<": "query", "Date>": "query", "X-Trace": "header"}
    parameters = [{"name": name, "in": place} for name, place in {**places, "item-id": "path"}.items()]
    tool, _ = imported({"parameters": parameters, **json_body(object_of(名称=TEXT))}, path="/a/{item-id}")
    assert list(tool.properties) == [
        "item_id",
        "top",
        "filter_id",
        "Date_lt",
        "Date_gt",
        "X_Trace",
        "ming_cheng",
    ]
    got = sent(upstream, tool, dict.fromkeys(tool.properties, "1"))
    assert (got.path, [name for name, _ in got.query]) == ("/a/1", list(places)[:4])
    assert (got.headers["X-Trace"], json.loads(got.body)) == ("1", {"名称": "1"})


@pytest.mark.parametrize(
    ("version", "declared", "value", "query"),
    [
        ("3.0.0", {"schema": LIST}, ["a", "b"], "q=a&q=b"),
        ("3.0.0", {"schema": LIST, "explode": False}, ["a", "b"], "q=a,b"),
        ("3.0.0", {"schema": LIST, "style": "pipeDelimited"}, ["a", "b"], "q=a|b"),
        ("3.0.0", {"schema": LIST, "style": "spaceDelimited"}, ["a", "b"], "q=a b"),
        ("3.0.0", {"schema": {"type": "object"}}, {"x": 1, "y": 2}, "x=1&y=2"),
        ("3.0.0", {"schema": {"type": "object"}, "explode": False}, {"x": 1}, "q=x,1"),
        ("3.0.0", {"schema": {"type": "object"}, "style": "deepObject"}, {"x": [1]}, "q[x][0]=1"),
        ("3.1.0", {"content": {"application/json": {"schema": LIST}}}, ["a"], 'q=["a"]'),
        ("2.0", LIST, ["a", "b"], "q=a,b"),
        ("2.0", {**LIST, "collectionFormat": "multi"}, ["a", "b"], "q=a&q=b"),
    ],
)
def test_lists_and_objects_are_written_in_their_style(upstream, version, declared, value, query):
    tool, _ = imported({"parameters": [{"name": "q", "in": "query", **declared}]}, "get", version=version)
    assert sent(upstream, tool, {"q": value}).query == parse_qsl(query)


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "body"),
    [
        ("application/json-patch+json", LIST, ["a"], b'["a"]'),
        ("application/json", {"type": "object", "additionalProperties": TEXT}, {"a": "b"}, b'{"a":"b"}'),
        ("application/json", TEXT, "a", b'"a"'),
        ("application/xml", TEXT, "<a/>", b"<a/>"),
        (FORM, {"type": "object"}, {"a": "b c"}, b"a=b+c"),
    ],
)
def test_a_body_without_named_fields_is_one_parameter(upstream, media_type, schema, value, body):
    got = sent(upstream, imported(json_body(schema, media_type))[0], {"body": value})
    assert (got.headers["Content-Type"], got.body) == (media_type, body)


def test_a_multipart_body_carries_a_file(upstream):
    fields = [{"name": "note", "in": "formData", **TEXT}, {"name": "scan", "in": "formData", "type": "file"}]
    tool, _ = imported({"parameters": fields}, version="2.0")
    got = sent(upstream, tool, {"note": "a\r\n--b", "scan": "5paH"})
    message = email.message_from_bytes(
        f"Content-Type: {got.headers['Content-Type']}\r\n\r\n".encode() + got.body
    )
    parts = [(part.get_filename(), part.get_payload(decode=True).decode()) for part in message.get_payload()]
    assert parts == [(None, "a\r\n--b"), ("scan", "文")]


@pytest.mark.parametrize(
    ("consumes", "parameter", "value"),
    [
        ("application/json", {"in": "formData", "type": "array", "items": {"type": "file"}}, ["/wA="]),
        ("multipart/form-data", {"in": "body", "schema": {**TEXT, "format": "binary"}}, "/wA="),
    ],
)
def test_an_upload_as_springfox_describes_it(upstream, consumes, parameter, value):
    tool, _ = imported({"consumes": [consumes], "parameters": [{"name": "scan", **parameter}]}, version="2.0")
    body = sent(upstream, tool, {"scan": value}).body
    assert b'name="scan"; filename=' in body and b"\r\n\r\n\xff\x00\r\n" in body


def test_an_update_sends_neither_defaults_nor_read_only_fields(upstream):
    private = {"type": "boolean", "default": False}
    schema = object_of(["id"], id={**TEXT, "readOnly": True}, private=private, name=TEXT)
    tool, _ = imported(json_body(schema), "patch")
    assert list(tool.properties) == ["private", "name"]
    assert json.loads(sent(upstream, tool, {"name": "a"}).body) == {"name": "a"}


@pytest.mark.parametrize(
    "schema",
    [
        {**TEXT, "enum": ["a"], "nullable": True},
        {"allOf": [ref("Choice")], "nullable": True},
        {"anyOf": [ref("Choice"), {"nullable": True}]},
    ],
)
def test_nullable_takes_null_and_nothing_more(schema):
    tool, _ = imported(json_body(object_of(a=schema)), schemas={"Choice": {**TEXT, "enum": ["a"]}})
    assert [not validation.errors({"a": each}, tool.parameters) for each in (None, "a", "b")] == [
        True,
        True,
        False,
    ]


def test_credentials_never_become_parameters():
    places = {"Authorization": "header", "X-Auth-Token": "header", "k": "query", "api_key": "query"}
    places |= {"session": "cookie", "Host": "header", "page_token": "query"}
    tool, warnings = imported(
        {"parameters": [{"name": name, "in": place} for name, place in places.items()]},
        components={"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "k"}}},
        servers=[{"url": "https://ann:secret@{zone}.example/v1", "variables": {"zone": {"default": "eu"}}}],
    )
    assert list(tool.properties) == ["page_token"]
    assert all(f": {name} " in warnings for name in list(places)[:-1])
    assert "https://eu.example/v1" in warnings and "secret" not in warnings


def test_operations_are_picked_by_name_tag_or_route_and_keep_their_names():
    spec = openapi({f"/{path}": {"get": {"operationId": "list", "tags": [path.upper()]}} for path in "abc"})
    picks = [["B"], ["get /c"], ["list_3", "A"], []]
    names = [[skill.name for skill in read(spec, operations=each).skills] for each in picks]
    assert names == [["list_2"], ["list_3"], ["list", "list_3"], []]
    assert [each.path for each in read(spec, operations=[]).operations] == ["/a", "/b", "/c"]
    with pytest.raises(InputError, match="No operation has the name or tag D"):
        read(spec, operations=["D"])


def test_a_bad_operation_is_named_with_its_line_and_loses_no_other():
    text = "openapi: 3.0.0\npaths:\n  /a:\n    get: {}\n    put:\n      parameters: [{$ref: '#/gone'}]\n"
    found = read(text, "api.yaml")
    assert ([skill.name for skill in found.skills], found.errors[0].subject) == (
        ["get_a"],
        "api.yaml:5 PUT /a",
    )


def test_references_reach_the_other_files_of_an_import_and_nothing_else(upstream):
    far = {"$ref": f"{upstream.url}/far.json"}
    files = {
        "api.json": openapi({"/a": {"$ref": "paths/a.json"}}),
        "paths/a.json": {"post": json_body({"$ref": "../a/types.json#/Pet"})},
        "a/types.json": {"name": "x", "Pet": object_of(name={"$ref": "#/Name"}, far=far), "Name": TEXT},
    }
    found = read(zipped(files))
    assert (found.skills[0].tools[0].properties, found.errors) == ({"name": TEXT, "far": {}}, [])
    assert ("never fetched" in lines(found.warnings), upstream.requests) == (True, [])


def chain(length):
    return {f"T{n}": object_of(a=ref(f"T{n + 1}"), b=ref(f"T{n + 1}")) for n in range(length)} | {
        f"T{length}": TEXT
    }


def test_references_do_not_multiply_and_a_huge_reply_is_shortened():
    reply = {"responses": {"200": {"content": {"application/json": {"schema": ref("T0")}}}}}
    tool, warnings = imported({**json_body(ref("T0")), **reply}, schemas=chain(100))
    assert len(tool.output["$defs"]) < len(tool.parameters["$defs"]) < 100
    assert "not spelled out" in warnings


def test_an_import_of_too_many_schemas_is_refused(monkeypatch):
    monkeypatch.setattr(description, "MOST_PARTS_IN_AN_IMPORT", 1000)
    paths = {f"/{n}": {"post": json_body(ref("T0"))} for n in range(20)}
    with pytest.raises(TooLarge, match="Pick fewer"):
        read(openapi(paths, components={"schemas": chain(50)}))


def test_a_reply_that_strays_from_its_description_still_comes_through(upstream):
    state = {**TEXT, "enum": ["open"], "maxLength": 4}
    schema = {**object_of(["id"], id=TEXT, state=state), "additionalProperties": False}
    reply = {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}
    found = read(openapi({"/a": {"get": reply}}), connection="shop")
    upstream.answers({"id": None, "state": "closed", "added": 1})
    sent(upstream, tool := tool_named(found, "get_a"), {})
    assert tool.output == object_of(id=TEXT, state={**TEXT, "description": "Such as: open."})
    assert "only for their fields' types" in lines(found.warnings)


PET = {
    "Pet": object_of(
        ["name"],
        id={"type": "integer", "xml": {"attribute": True}},
        name={**TEXT, "xml": {"prefix": "n", "namespace": "urn:n"}},
        tags={"type": "array", "xml": {"wrapped": True}, "items": {"$ref": "#/definitions/Tag"}},
        photos={"type": "array", "items": {**TEXT, "xml": {"name": "photo"}}},
    ),
    "Tag": object_of(label=TEXT) | {"xml": {"name": "tag"}},
}


@pytest.mark.parametrize("version", ["2.0", "3.0.3", "3.1.0"])
def test_an_xml_body_follows_the_xml_objects(upstream, version):
    schema, media_type = {"$ref": "#/definitions/Pet"}, "text/xml; charset=GBK"
    swagger = {"consumes": [media_type], "parameters": [{"name": "it", "in": "body", "schema": schema}]}
    operation = swagger if version == "2.0" else json_body(schema, media_type)
    tool, _ = imported(operation, version=version, definitions=PET)
    got = sent(upstream, tool, {"photos": ["a", "b"], "tags": [{"label": "狗"}], "name": "<", "id": 7})
    assert got.headers["Content-Type"] == "text/xml; charset=gbk"
    assert got.body.decode("gbk").partition("?>")[2] == (
        '<Pet id="7"><n:name xmlns:n="urn:n">&lt;</n:name><tags><tag><label>狗</label></tag></tags>'
        "<photo>a</photo><photo>b</photo></Pet>"
    )
    assert "x-xml" not in json.dumps(model_view.parameters(tool))
    assert "x-xml" not in json.dumps(imported(json_body(schema), definitions=PET)[0].parameters)


def test_a_list_is_an_xml_body_too(upstream):
    schema = {
        "type": "array",
        "items": {"$ref": "#/definitions/Tag"},
        "xml": {"name": "all", "namespace": "urn:t"},
    }
    tool, _ = imported(json_body(schema, "application/xml"), definitions=PET)
    got = sent(upstream, tool, {"body": [{"label": "a"}, {"label": "b"}]})
    assert got.body.endswith(
        b'<all xmlns="urn:t"><tag><label>a</label></tag><tag><label>b</label></tag></all>'
    )


def test_each_part_of_a_multipart_body_has_its_media_type(upstream):
    binary = {**TEXT, "format": "binary"}
    schema = object_of(
        scan=binary,
        pages={"type": "array", "items": {"contentMediaType": "application/pdf"}},
        maybe={"anyOf": [binary, {"type": "null"}]},
        encoded={**TEXT, "contentMediaType": "image/gif", "contentEncoding": "base64"},
        about=object_of(title=TEXT),
    )
    operation = json_body(schema, "multipart/form-data", encoding={"scan": {"contentType": "image/png"}})
    arguments = {
        "scan": "/w==",
        "pages": ["AA=="],
        "maybe": "AQ==",
        "encoded": "Ag==",
        "about": {"title": "a"},
    }
    got = sent(upstream, imported(operation, version="3.1.0")[0], arguments)
    message = email.message_from_bytes(
        f"Content-Type: {got.headers['Content-Type']}\r\n\r\n".encode() + got.body
    )
    assert [
        (it.get_filename(), it.get_content_type(), it.get_payload(decode=True))
        for it in message.get_payload()
    ] == [
        ("scan.png", "image/png", b"\xff"),
        ("pages.pdf", "application/pdf", b"\x00"),
        ("maybe", "application/octet-stream", b"\x01"),
        ("encoded.gif", "image/gif", b"Ag=="),
        (None, "application/json", b'{"title":"a"}'),
    ]


@pytest.mark.parametrize(
    ("declared", "schema", "media_type"),
    [("image/png", {}, "image/png"), ("image/*", {**TEXT, "format": "binary"}, "application/octet-stream")],
)
def test_a_binary_body_is_sent_as_its_bytes(upstream, declared, schema, media_type):
    got = sent(upstream, imported(json_body(schema, declared), "put")[0], {"body": "/wA="})
    assert (got.headers["Content-Type"], got.body) == (media_type, b"\xff\x00")


def test_cookie_parameters_are_sent(upstream):
    cookies = [{"name": "region", "in": "cookie"}, {"name": "cart.id", "in": "cookie", "schema": TEXT}]
    tool, _ = imported({"parameters": cookies}, "get")
    got = sent(upstream, tool, dict(zip(tool.properties, ["eu", "7"], strict=True)))
    assert got.headers["Cookie"] == "region=eu; cart.id=7"
