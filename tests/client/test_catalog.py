import os
import stat
import subprocess
import sys
import tomllib

import pytest
from skill_console_client import Client, KeyRejected, Refused, Unavailable

from tests.support.server import ROOT, eventually, ok


def names(client):
    return [tool["function"]["name"] for tool in client.catalog.tools]


@pytest.mark.parametrize("connect", [Client], ids=["sync"], indirect=True)
def test_it_follows_releases_and_drops_what_was_withdrawn(server, corner, connect):
    changes = []
    client = connect(server.url, corner.key, on_change=changes.append)
    change = server.ship(name := corner.draft(rules="Be kind."))
    eventually(lambda: changes and changes[-1].tools)
    assert names(client) == [name]
    assert "Be kind." in client.catalog.instructions

    ok(server.approver.post(f"changes/{change['id']}/revert"))
    eventually(lambda: names(client) == [])
    assert (client.catalog.instructions, client.call(name).error.code) == ("", "unknown_tool")


def test_it_keeps_its_last_good_catalog_while_the_server_is_down(withdrawable, relay, connect):
    corner, name = withdrawable, withdrawable.name
    running = connect(relay.url, corner.key)
    relay.down()
    eventually(lambda: not running.is_current)
    started_meanwhile = connect(relay.url, corner.key)
    assert names(running) == names(started_meanwhile) == [name]
    assert not started_meanwhile.is_current
    assert (error := running.call(name).error).code == "unavailable" and error.retryable
    with pytest.raises(Unavailable):
        running.route("Hello")

    corner.switch_off(name)
    relay.up()
    eventually(lambda: names(running) == names(started_meanwhile) == [])
    relay.down()
    assert names(connect(relay.url, corner.key)) == [], "The disk copy brought back what was withdrawn."


def test_a_revoked_key_stops_it_serving_from_memory_and_disk(corner, relay, connect, tmp_path):
    client = connect(relay.url, corner.key)
    [copy] = (tmp_path / "cache").iterdir()
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert corner.key not in copy.name + copy.read_text()

    corner.revoke()
    eventually(lambda: not copy.exists())
    with pytest.raises(KeyRejected):
        connect(relay.url, corner.key)
    relay.down()
    for use in (lambda: client.catalog, lambda: client.call("any"), lambda: client.route("Hello")):
        with pytest.raises(KeyRejected):
            use()
    with pytest.raises(Unavailable, match="no copy"):
        connect(relay.url, corner.key)


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"<h1>Sign in to the network</h1>", 200), ({"fine": True}, 200), (b"", 401), (b"", 404), (b"", 502)],
)
def test_a_proxys_answer_is_not_taken_for_the_servers(server, upstream, connect, body, status):
    catalog = ok(server.agent.get("catalog?format=openai"))
    upstream.answers(catalog)
    running = connect(upstream.url, "key")
    upstream.answers(body, status)
    eventually(lambda: not running.is_current)
    assert running.catalog.tools == connect(upstream.url, "key").catalog.tools == catalog["tools"]


def test_a_disk_copy_is_for_one_key_and_a_broken_one_is_ignored(server, corner, relay, connect, tmp_path):
    connect(relay.url, corner.key).close()
    relay.down()
    with pytest.raises(Unavailable):
        connect(relay.url, server.demo["agent_key"])
    [copy] = (tmp_path / "cache").iterdir()
    for broken in (copy.read_text()[:20], "[]", '{"etag": "", "body": 1}'):
        copy.write_text(broken)
        with pytest.raises(Unavailable):
            connect(relay.url, corner.key)
    assert connect(server.url, corner.key, cache_dir=copy / "not a folder").is_current


def test_it_gives_each_format_and_one_skill_in_full(server, connect):
    key = server.demo["agent_key"]
    assert "input_schema" in connect(server.url, key, format="anthropic").route("退款").tools[0]
    client = connect(f"{server.url}/", key, format="summary")
    assert "refund_order" in [skill["name"] for skill in client.catalog.skills]
    assert client.route("I want a refund").skills[0].name == "refund_order"
    first = client.route("yes", last_reply="Shall I refund it?").skills[0]
    assert (first.name, first.cause) == ("refund_order", "reply")
    assert client.skill("query_stock")["tools"][0]["parameters"]["required"] == ["product_id"]
    for name in ("nothing", "", "..", "a/b?c"):
        with pytest.raises(Refused) as refusal:
            client.skill(name)
        assert refusal.value.status == 404
    with pytest.raises(Refused, match="format"):
        connect(server.url, key, format="other")
    with pytest.raises(TypeError, match="contxt"):
        connect(server.url, key, contxt={})


FORKING = """
import os, sys, time
from skill_console_client import Client

client = Client(*sys.argv[1:], cache_dir=None, timeout=60)
assert not {"django", "pydantic", "skills_app"} & sys.modules.keys()
if os.fork():
    sys.exit(os.wait()[1])
print(len(client.catalog.tools), flush=True)
for _ in range(1200):
    if not client.catalog.tools:
        break
    time.sleep(0.05)
print(len(client.catalog.tools))
"""


def test_a_forked_worker_goes_on_following(server, withdrawable):
    corner, name = withdrawable, withdrawable.name
    command = [sys.executable, "-c", FORKING, server.url, corner.key]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "client/src")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout.readline() == "1\n"
        corner.switch_off(name)
        assert program.stdout.readline() == "0\n"


def test_it_builds_into_a_typed_wheel_that_needs_only_httpx(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT / "client", check=True, capture_output=True)
    [wheel] = tmp_path.iterdir()
    assert b"skill_console_client/py.typed" in wheel.read_bytes()
    project = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]
    assert [each.partition(">")[0] for each in project["dependencies"]] == ["httpx"]
