import json

import pytest

from skills_app.formats import imports
from skills_app.spec.problems import InputError

from .helpers import lines, read, sent, tool_named, zipped


def pairs(**given):
    return [{"key": key, "value": value} for key, value in given.items()]


def post(name, **body):
    return {"name": name, "request": {"method": "POST", "url": "{{base}}/in", "body": body}}


GET_ORDER = {
    "name": "Get order",
    "event": [{"listen": "test", "script": {"exec": ["pm.environment.set('a', 'hunter2')"]}}],
    "request": {
        "method": "GET",
        "description": {"content": "Send the key hunter2-key."},
        "header": [*pairs(Shop="hunter2", Pass="{{pin}}"), {"key": "Debug", "value": "1", "disabled": True}],
        "url": {
            "raw": "{{base}}/{{version}}/orders/:id/{{part}}.json?page={{page}}",
            "query": [*pairs(page="{{page}}"), {"key": "old", "value": None, "disabled": True}],
            "variable": [{"key": "id", "value": "7", "description": "The order's number."}],
        },
    },
    "response": [{"code": 404, "body": '{"error": "x"}'}, {"code": 200, "body": '{"token": "hunter2"}'}],
}
RAW = (
    '{\r\n "count": {{count}}, // it\'s "whole"\r\n "to": {"city": "{{city}}"}, "any": {{any}}, "via": "web"}'
)
COLLECTION = {
    "info": {"name": "Shop"},
    "auth": {"type": "apikey", "apikey": pairs(key="Shop", value="hunter2-key")},
    "variable": pairs(base="https://old.example", version="v2", count="3", part="hunter2"),
    "item": [
        {"name": "Orders", "item": [GET_ORDER, {"name": "Old", "disabled": True, "request": "a.example"}]},
        post("下单", mode="raw", raw=RAW, options={"raw": {"language": "json"}}),
        post("Form", mode="urlencoded", urlencoded=pairs(a="{{a}}", password="hunter2")),
        post("Upload", mode="formdata", formdata=[{"key": "scan", "type": "file", "src": "/a.png"}]),
        post("Bytes", mode="file", file={"src": "/a.bin"}),
        post(
            "Graph",
            mode="graphql",
            graphql={"query": "query($n: In!) { a(n: $n) }", "variables": '{"n": {"b": {{count}}}}'},
        ),
        post("Xml", mode="raw", raw='<a b="{{b}}"><c>{{c}}</c></a>'),
        {"name": "https://b.example/ping?key=hunter2", "request": "https://b.example/ping?key=hunter2"},
    ],
}
ENVIRONMENT = {
    "name": "Staging",
    "values": [*pairs(base="https://shop.example/api"), {"key": "pin", "value": "hunter2", "type": "secret"}],
}


@pytest.fixture(scope="module")
def found():
    return read(zipped({"shop.json": COLLECTION, "a.json": ENVIRONMENT}), "all.zip", connection="shop")


def test_each_request_becomes_a_skill_and_no_secret_is_kept(found):
    names = ["get_order", "xia_dan", "form", "upload", "bytes", "graph", "xml", "get_ping"]
    assert ([each.name for each in found.skills], found.errors) == (names, [])
    assert "hunter2" not in repr(found)
    assert (found.skills[0].tags, found.skills[1].title) == (["Orders"], "下单")
    for words in ("scripts were not run", "Shop (apikey) is a credential", "out: old, Debug", "out: Old"):
        assert words in lines(found.warnings)
    assert "end in, https://shop.example" in lines(found.warnings)
    assert "server of its own: https://b.example" in lines(found.warnings)


def test_variables_in_the_address_are_parameters_and_examples_give_the_result(found, upstream):
    tool = tool_named(found, "get_order")
    assert list(tool.properties) == tool.parameters["required"] == ["id", "part", "page"]
    assert tool.properties["id"]["description"] == "The order's number."
    assert list(tool.output["properties"]) == ["token"]
    got = sent(upstream, tool, {"id": "7", "part": "a", "page": "2"})
    assert (got.path, got.query) == ("/api/v2/orders/7/a.json", [("page", "2")])


def test_variables_in_json_keep_their_types(found, upstream):
    tool, arguments = tool_named(found, "xia_dan"), {"count": 2, "to": {"city": "北京"}, "any": [1]}
    assert (tool.properties["count"], tool.properties["any"]) == ({"type": "number"}, {})
    assert json.loads(sent(upstream, tool, arguments).body) == arguments | {"via": "web"}


@pytest.mark.parametrize(
    ("name", "arguments", "media_type", "content"),
    [
        ("form", {"a": "1"}, "application/x-www-form-urlencoded", b"a=1"),
        ("upload", {"scan": "/wA="}, "multipart/form-data", b"\r\n\xff\x00\r\n"),
        ("bytes", {"file": "/wA="}, "application/octet-stream", b"\xff\x00"),
        ("graph", {"n": {"b": 1}}, "application/json", b'"variables":{"n":{"b":1}}'),
        ("xml", {"b": "1", "c": "&"}, "application/xml", b'<a b="1"><c>&amp;</c></a>'),
    ],
)
def test_each_kind_of_body_is_sent_as_postman_would(found, upstream, name, arguments, media_type, content):
    upstream.answers({"data": {}})
    got = sent(upstream, tool_named(found, name), arguments)
    assert got.headers["Content-Type"].startswith(media_type) and content in got.body


def test_the_spellings_of_version_2_0_and_of_postmans_api():
    url = {"protocol": "http", "host": ["a", "example"], "port": "81", "path": ["b", ":c"]}
    auth = {"type": "basic", "basic": {"username": "ann", "password": "{{word}}"}}
    items = [
        {"name": "A", "request": {"url": url, "header": "X-Shop: 1\nX-Word: {{word}}", "auth": auth}},
        {"name": "B", "request": {"url": "{{host}}d?e=1", "auth": {"type": "noauth"}}},
    ]
    found = read({"collection": {"info": {}, "item": items}})
    assert [(each.tools[0].binding.path, list(each.tools[0].properties)) for each in found.skills] == [
        ("/b/{c}", ["c", "X_Shop"]),
        ("/d", ["e"]),
    ]
    assert found.base_urls == ["http://a.example:81"] and "{{host}} has no value" in lines(found.warnings)


def test_requests_are_picked_by_folder_and_the_environment_is_found_on_the_disk(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(COLLECTION))
    (tmp_path / "s.postman_environment.json").write_text(json.dumps(ENVIRONMENT), "utf-8-sig")
    found = imports.read_path(tmp_path / "a.json", imports.Options(operations=["orders"]))
    assert [each.name for each in found.skills] == ["get_order"] and len(found.operations) == 8
    assert found.base_urls[0] == "https://shop.example"


@pytest.mark.parametrize(
    ("data", "words"), [(ENVIRONMENT, "with its collection"), ({"order": [], "requests": []}, "as v2.1")]
)
def test_postmans_other_files_are_named(data, words):
    with pytest.raises(InputError, match=words):
        read(data)
