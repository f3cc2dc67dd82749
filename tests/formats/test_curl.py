import json

import pytest

from skills_app.spec.problems import InputError

from .helpers import lines, read, sent

URL = "https://shop.example/v1/orders/1042/notes?api-version=2&tag=a&tag=b"


def imported(command):
    found = read(command, connection="shop")
    assert found.errors == []
    return found.skills[0].tools[0]


@pytest.mark.parametrize(
    "command",
    [
        f"""curl -X POST '{URL}' -H 'Content-Type: application/json' -d '{{"text": "hi", "count": 2}}'""",
        f"""# Add a note\n$ curl -sSL "{URL}" \\\r\n  --json '{{"text": "hi",\n"count": 2}}' | jq .""",
        f"""```bash\ncurl --url '{URL}' -H 'sec-fetch-mode: cors' """
        """--data-raw $'{"text":"it\\'s","count":2}'\n```""",
        f'''curl ^"{URL.replace("&", "^&")}^" ^\n'''
        r'''  --data-raw ^"^{^\^"text^\^":^\^"hi^\^",^\^"count^\^":2^}^"''',
    ],
)
def test_each_way_of_writing_a_command_sends_the_same_request(upstream, command):
    got = sent(upstream, imported(command), {"order_id": "7", "tag": ["x"], "text": "a", "count": 1})
    assert (got.method, got.path) == ("POST", "/v1/orders/7/notes")
    assert (got.query, json.loads(got.body)) == (
        [("tag", "x"), ("api-version", "2")],
        {"text": "a", "count": 1},
    )


@pytest.mark.parametrize(
    ("options", "method", "media_type", "query"),
    [
        ("-d a=1", "POST", "application/x-www-form-urlencoded", []),
        ("-G --data-urlencode 'a=1 2'", "GET", "", [("a", "eA==")]),
        ("-XPUT -F a=@scan.txt", "PUT", "multipart/form-data", []),
    ],
)
def test_forms_and_queries(upstream, options, method, media_type, query):
    got = sent(upstream, imported(f"curl {options} shop.example/find"), {"a": "eA=="})
    assert (got.method, got.headers.get("Content-Type", "").partition(";")[0], got.query) == (
        method,
        media_type,
        query,
    )


@pytest.mark.parametrize(
    "rest",
    [
        "https://a.example/x -H 'Authorization: Bearer hunter2'",
        "https://a.example/x -H 'X-Shop: hunter2' -H 'hunter2'",
        "https://a.example/x -u ann:hunter2 -b s=hunter2 --oauth2-bearer hunter2 --unknown=hunter2",
        "https://ann:hunter2@a.example/x?k=hunter2&access_token=hunter2",
        "https://a.example/bot123:hunter2/hooks/hunter2hunter2hunter2?hunter2hunter2hunter2",
        """https://a.example/x -d '{"password": "hunter2", "deep": {"k": "hunter2"}}'""",
        "https://a.example/x -d hunter2",
        "https://a.example/x -H 'Cookie: hunter2",
    ],
)
def test_credentials_go_nowhere(rest):
    found = read(f"curl {rest}")
    assert found.skills or found.errors
    assert "hunter2" not in repr(found)
    names = {name for skill in found.skills for name in skill.tools[0].properties}
    assert not names & {"Authorization", "access_token", "password"}


def test_several_commands_are_read_and_a_bad_one_is_named_by_its_line():
    found = read(
        "curl https://a.example/x\n\ncurl -X POST\ncurl -X DELETE https://a.example/y/{id}", "calls.sh"
    )
    assert [(skill.name, skill.tools[0].risk) for skill in found.skills] == [
        ("get_x", "read"),
        ("delete_y_by_id", "destructive"),
    ]
    assert lines(found.errors) == "calls.sh:3: The curl command has no http or https address."


def test_what_the_connections_address_already_holds_is_not_sent_twice():
    options = {"connection": "shop", "connection_urls": ["https://test.example/bot123:secret/"]}
    found = read("curl https://a.example/bot123:secret/orders", **options)
    assert found.skills[0].tools[0].binding.path == "/orders"
    assert "secret" not in lines(found.warnings)


ENVELOPE = """<?xml version="1.0"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">
<s:Header><Password>hunter2</Password></s:Header><!-- hunter2 -->
<s:Body><GetOrder xmlns="urn:shop"><Id>ORD-{{id}}</Id><Day>2026-01-02</Day><Kind>full</Kind></GetOrder>
</s:Body></s:Envelope>"""


def test_a_soap_request_takes_its_variables_and_values_as_parameters(upstream):
    tool = imported(
        f"""curl a.example/ws -H 'SOAPAction: "urn:Get"' -H 'Content-Type: text/xml' -d '{ENVELOPE}'"""
    )
    assert (tool.name, list(tool.properties)) == ("get_order", ["id", "Day", "Kind"])
    assert "hunter2" not in repr(tool)
    got = sent(upstream, tool, {"id": "<7>", "Day": "today"})
    assert got.headers["SOAPAction"] == '"urn:Get"'
    assert b"<Id>ORD-&lt;7&gt;</Id><Day>today</Day><Kind>full</Kind>" in got.body


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({"query": "query Q($id: ID!) { order(id: $id) { total } }", "variables": {"id": "1"}}, "$id: ID!"),
        ({"query": '{ order(id: "{{id}}") { total } } # hunter2'}, "query($id: String!)"),
        ({"query": 'query($n: Int) { order(id: "{{id}}", n: $n) { total } }'}, "($id: String!, $n: Int)"),
        ({"query": "mutation A { a } query B($id: ID) { order(id: $id) }", "operationName": "B"}, "query B"),
    ],
)
def test_a_graphql_request_takes_its_variables_as_parameters(upstream, body, text):
    tool = imported(f"curl a.example/graphql --json '{json.dumps(body)}'")
    assert (tool.name, tool.risk) == ("order", "read") and "hunter2" not in repr(tool)
    upstream.answers({"data": {"order": None}})
    got = json.loads(sent(upstream, tool, {"id": "7"}).body)
    assert got["variables"] == {"id": "7"} and text in got["query"]


@pytest.mark.parametrize(
    "options",
    [
        """-F 'scan=@"/home/ann/a.pdf";type=application/pdf' -F note=hi""",
        r"""-H 'Content-Type: multipart/form-data; boundary=b' --data-raw $'--b\r\nContent-Disposition: """
        r"""form-data; name="scan"; filename="a.pdf"\r\n\r\n\r\n--b\r\nContent-Disposition: form-data; """
        r"""name="note"\r\n\r\nhi\r\n--b--'""",
    ],
)
def test_an_upload_sends_the_files_bytes(upstream, options):
    got = sent(upstream, imported(f"curl a.example/scans {options}"), {"scan": "/wA=", "note": "ok"})
    assert b'filename="scan.pdf"' in got.body and b"\r\n\r\n\xff\x00\r\n" in got.body and b"ok" in got.body


def test_a_credential_deep_in_the_body_is_no_parameter():
    tool = imported("""curl a.example/x -d '{"user": {"name": "{{name}}", "token": "{{token}}"}}'""")
    assert list(tool.properties["user"]["properties"]) == ["name"]


def test_cookies_become_parameters_unless_they_sign_in(upstream):
    tool = imported("curl a.example/cart -b 'JSESSIONID=hunter2; lang=zh' -H 'Cookie: store={{store}}'")
    assert list(tool.properties) == ["lang", "store"]
    assert set(sent(upstream, tool, {"store": "7"}).headers["Cookie"].split("; ")) == {"lang=zh", "store=7"}


@pytest.mark.parametrize(
    "body",
    [
        r"""-d "{\"query\": \"query(\$id: ID!) { order(id: \$id) }\"}" """,
        r"""--data-raw $'{"query":"query($id: ID\041) {\\n order(id: $id) }"}'""",
        r"""--data-raw $'[{"query":"query($id: ID\x21) { order(id: $id) }"}]'""",
    ],
)
def test_a_shells_escapes_are_read_in_a_graphql_body(body):
    tool = imported(f"curl a.example/graphql -H 'Content-Type: application/json' {body}")
    assert (tool.binding.body_format, tool.parameters["required"]) == ("graphql", ["id"])


def test_an_escaped_dollar_is_a_dollar_only_between_double_quotation_marks(upstream):
    tool = imported(r"""curl -G "a.example/x?\$top=1" --data-urlencode "\$filter=a eq 'b'" -d '\$c=1'""")
    got = sent(upstream, tool, dict.fromkeys(tool.properties, "1"))
    assert [name for name, _value in got.query] == ["$top", "$filter", "\\$c"]


@pytest.mark.parametrize(
    ("path", "kept"),
    [
        ("/orders/SO20240101/lines", "/orders/{order_id}/lines"),
        ("/crm/users/user_test_001", "/crm/users/{user_id}"),
        ("/2010-04-01/hash/sha256/v20240101", None),
        ("/api/T1001", None),
    ],
)
def test_a_numbered_part_of_a_path_is_an_id(path, kept):
    assert imported(f"curl a.example{path}").binding.path == (kept or path)


def test_a_body_keeps_its_session_and_says_what_became_of_its_password():
    found = read("curl 'a.example/ask?session_id=1' -d session_id=c7 -d password=hunter2")
    assert list(found.skills[0].tools[0].properties) == ["session_id"]
    assert "session_id is a credential" in lines(found.warnings)
    assert "password looks like a credential, so it was not imported, and a connection cannot" in lines(
        found.warnings
    )


def test_elements_that_repeat_in_a_sample_are_a_list(upstream):
    line = "<t:Line><t:Sku>A</t:Sku><t:Qty>1</t:Qty></t:Line>"
    others = '<t:p k="a">1</t:p><t:p k="b">2</t:p>'
    xml = f'<t:Add xmlns:t="urn:t"><t:Ids><t:int>1</t:int> <t:int>2</t:int></t:Ids>{line * 2}{others}</t:Add>'
    tool = imported(f"curl 'a.example/ws?WSDL' -d '{xml}'")
    assert list(tool.properties) == ["int", "Line", "k", "p", "k_2", "p_2"]
    arguments = dict.fromkeys(tool.properties, "x") | {"int": ["7"], "Line": [{"Qty": "1", "Sku": "A"}] * 3}
    assert f"<t:Ids><t:int>7</t:int></t:Ids>{line * 3}<t:p " in sent(upstream, tool, arguments).body.decode()


def test_a_wsdl_file_is_refused_with_the_way_on():
    with pytest.raises(InputError, match=r"WSDL.*curl command"):
        read('<wsdl:definitions xmlns:wsdl="http://schemas.xmlsoap.org/wsdl/"/>')
