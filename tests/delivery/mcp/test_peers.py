"""Other people's programs against `/mcp`. `.ci/mcp-peers` installs them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.client.corner import Corner, replying
from tests.client.relay import Relay
from tests.support import builders
from tests.support.upstream import Upstream

OLD_PYTHON = os.environ.get("TEST_MCP_1_PYTHON", "")
CONFORMANCE = os.environ.get("TEST_MCP_CONFORMANCE", "")


@pytest.mark.skipif(not OLD_PYTHON, reason="needs the MCP client 1.x: set TEST_MCP_1_PYTHON")
def test_the_official_client_1(server, shop):
    shop.service.answers(result := {"left": 3, "name": "a\u2028b"})
    with Corner(server) as later:
        key = Corner(server, tags=[shop.tag, later.tag]).key
        program = [OLD_PYTHON, "-I", Path(__file__).with_name("old_client.py")]
        command = [*program, f"{server.url}/mcp", key, shop.look, shop.cancel, shop.guide]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
            seen = json.loads(client.stdout.readline())
            later.ship()
            assert int(client.stdout.readline()) == len(seen["tools"]) + 1
    assert client.returncode == 0
    assert {shop.look, shop.cancel} < set(seen["tools"])
    assert seen["looked"] == seen["cancelled"] == result
    assert "cannot be undone" in seen["question"]
    assert seen["resources"][:2] == [seen["prompt"], "Thirty days."]


# The others need what we do not offer, such as sampling or images, or fixed URIs and form fields.
_IN_BOTH = {
    *("tools-list", "tools-call-simple-text", "tools-call-error", "json-schema-2020-12"),
    *("prompts-list", "prompts-get-simple", "resources-list"),
    *("dns-rebinding-protection", "server-sse-multiple-streams"),
}
_ASKING = [
    "request-state",
    "result-type",
    "tampered-state",
    "missing-input-response",
    "multi-round",
    "validate-input",
    "unsupported-methods",
]
SCENARIOS = {
    "2025-11-25": {*_IN_BOTH, "server-initialize", "ping", "tools-call-elicitation"},
    "2026-07-28": {
        *_IN_BOTH,
        *("server-stateless", "caching", "sep-2164-resource-not-found"),
        *("http-header-validation", "http-custom-header-server-validation"),
        *(f"input-required-result-{each}" for each in _ASKING),
    },
}
# These want a tool that demands sampling, or one that changes the lists.
NEEDS_TEST_HOOKS = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
}

_ADDRESS = {"$anchor": "addressDef", "type": "object", "properties": {"street": builders.TEXT}}
_ALL_KEYWORDS = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": _ADDRESS},
    "properties": {
        "address": {"$ref": "#/$defs/address"},
        **dict.fromkeys(["name", "contactMethod", "phone", "email"], builders.TEXT),
    },
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}


def _asking_twice(name, tool):
    inputs = ["name", "color"]
    steps = [
        {"id": each, "kind": "call", "tool": tool, "inputs": {"region": f"input.{each}"}} for each in inputs
    ]
    parameters = {"type": "object", "properties": dict.fromkeys(inputs, builders.TEXT), "required": inputs}
    return {
        "name": name,
        "risk": "read",
        "parameters": parameters,
        "binding": {"kind": "workflow", "steps": steps},
    }


@pytest.fixture(scope="module")
def keyless_url(server):
    """Skills under the names that the suite calls, behind a relay that adds the key, as the suite cannot."""
    with Upstream() as service, Corner(server) as corner:
        service.answers({"message": "No."}, 400)
        region = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
        asking = ["elicitation", "request_state", "tampered_state"]
        tools = [
            *(replying(name, "Hello.") for name in ("test_simple_text", "test_logging_tool")),
            builders.http_tool("test_error_handling", binding={"connection": server.connect(service.url)}),
            replying("json_schema_2020_12_tool", 1, parameters=_ALL_KEYWORDS),
            replying("test_custom_headers", 1, parameters=region),
            replying("test_streaming_elicitation", 1, risk="destructive"),
            replying(
                "test_elicitation",
                1,
                risk="destructive",
                parameters={"type": "object", "properties": {"message": builders.TEXT}},
            ),
            _asking_twice("test_input_required_result_multi_round", "test_custom_headers"),
            *(
                replying(f"test_input_required_result_{each}", "state-ok", risk="destructive")
                for each in asking
            ),
        ]
        server.ship(corner.draft(tools=tools), corner.draft("test_simple_prompt", tools=[], rules="Be kind."))
        with_key = rb"\g<0>Authorization: Bearer %s\r\n" % corner.key.encode()
        with Relay(
            server.url, lambda sent: re.sub(rb"^[A-Z]+ /mcp\S* HTTP/1.1\r\n", with_key, sent)
        ) as relay:
            yield f"{relay.url}/mcp?schemas=exact"


@pytest.mark.skipif(not CONFORMANCE, reason="needs the MCP conformance suite: set TEST_MCP_CONFORMANCE")
def test_the_conformance_suite(keyless_url, revision, tmp_path):
    options = ["--suite", "all", "--spec-version", revision, "--output-dir", tmp_path]
    ran = subprocess.run(
        [CONFORMANCE, "server", "--url", keyless_url, *options], capture_output=True, text=True
    )
    checks = {
        re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", path.parent.name): json.loads(path.read_text())
        for path in tmp_path.glob("*/checks.json")
    }
    print(
        "COUNT",
        revision,
        len(checks),
        len(SCENARIOS[revision]),
        sum(e["status"] == "SUCCESS" for s in SCENARIOS[revision] for e in checks[s]),
    )
    assert SCENARIOS[revision] <= checks.keys(), ran.stderr
    for scenario in sorted(SCENARIOS[revision]):
        judged = [each for each in checks[scenario] if each["id"] not in NEEDS_TEST_HOOKS]
        assert [each for each in judged if each["status"] in ("FAILURE", "WARNING")] == []
        assert any(each["status"] == "SUCCESS" for each in judged), scenario
