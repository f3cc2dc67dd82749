"""This version, started on a copy of each kept home and backup. A failure here needs a migration."""

import base64
import hmac
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from skills_app.spec import documents
from tests.homes import kept
from tests.support.model_server import ModelServer, calls
from tests.support.server import MANAGE, Server, eventually, ok
from tests.support.upstream import Upstream

_KEPT = [(each, None) for each in kept.archives()]
_KEPT += [(each, backup) for each in kept.archives() if (backup := kept.backup_of(each)).exists()]


@pytest.fixture(scope="module", params=_KEPT, ids=lambda pair: (pair[1] or pair[0]).name)
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    archive, backup = request.param
    record = kept.unpack(archive, folder)
    if backup:
        (folder / "home" / "console.sqlite3").unlink()
        subprocess.run([*MANAGE, "restore", backup], env=kept.environment(folder / "home"), check=True)
    with Upstream() as service, ModelServer() as model, Server(kept.environment(folder / "home")) as opened:
        clients = {caller: opened.client(token) for caller, token in record["tokens"].items()}
        opened.admin, opened.editor, opened.approver = (
            clients["admin"],
            clients["editor"],
            clients["approver"],
        )
        opened.agent, opened.record, opened.service, opened.model = clients["agent"], record, service, model
        # Before any test has changed anything.
        opened.answers = {
            caller: {path: ok(clients[caller].get(path)) for path in paths}
            for caller, paths in record["answers"].items()
        }
        service.answers({"quantity": 7})
        kept.point_services_at(opened, service.url, model.url)
        yield opened
    assert "Traceback" not in opened.output, opened.output


def as_far_as(recorded, now):
    """`now`, less the fields that were added since."""
    if isinstance(recorded, dict) and isinstance(now, dict):
        return {name: as_far_as(recorded[name], now[name]) for name in now if name in recorded}
    if isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        return list(map(as_far_as, recorded, now))
    return now


def test_a_home_is_kept():
    assert kept.archives()


def test_the_catalog_and_all_history_read_as_they_did(server):
    for caller, recorded in server.record["answers"].items():
        for path, answer in recorded.items():
            assert as_far_as(answer, server.answers[caller][path]) == answer, f"{path}, for the {caller}"


def test_each_version_still_hashes_to_its_stored_hash(server):
    answers = server.answers["admin"]
    hashes = {
        f"{path}/{version['number']}": version["hash"]
        for path, listed in answers.items()
        if path.endswith("/versions")
        for version in listed["results"]
    }
    assert hashes
    assert {path: documents.content_hash(documents.parse(answers[path])) for path in hashes} == hashes


def test_passwords_sign_in_and_a_revoked_key_stays_revoked(server):
    browser = kept.signed_in(server, "editor", server.record["passwords"]["editor"])
    assert "查库存" in browser.get(f"{server.url}/skills/", follow_redirects=True).text
    assert server.client(server.record["revoked key"]).get("catalog").status_code == 401


def test_messages_are_routed_by_the_stored_index(server):
    routed = ok(server.agent.post("route", json={"message": "Is this still available?"}))
    assert routed["skills"][0]["name"] == "stock" and "warning" not in routed


def test_tools_run_with_the_connections_secret(server):
    assert ok(server.call("can_ship", {"product_id": "P10023"}))["result"] == {"left": 7}
    sent = [each for each in server.service.requests if each.path == "/stock/P10023"][-1]
    assert sent.headers["Authorization"] == f"Bearer {server.record['secrets']['connection']}"
    assert ok(server.call("points"))["result"] == {"user": "u7", "points": 120}
    assert ok(server.call("sizes", {"size": "medium"}))["result"]["rows"] == [{"size": "M", "cm": 98.5}]


def test_guards_documents_files_and_limited_tokens_go_on(server):
    if "file" not in server.record:
        assert "voucher" not in server.catalog()
        return
    assert server.agent.get(server.url + server.record["file"]).content == kept.FILE
    assert "two years" in ok(server.call("policy", {"query": "warranty"}))["result"]["passages"][0]["text"]
    held = ok(server.call("voucher", {"amount": 500}, session="new"))["run"]
    assert ok(server.agent.post(f"runs/{held}/confirm"))["error"]["code"] == "escalated"
    ok(server.call("stock", {"product_id": "P10023"}))
    sent = [each for each in server.service.requests if each.path == "/stock/P10023"][-1]
    assert sent.headers["X-App"] == server.record["secrets"]["app"]
    assert server.client(server.record["tokens"]["job"]).post("skills/stock/discard").status_code == 403


def test_a_conversation_goes_on_with_the_models_key(server):
    server.model.says(calls(("stock", {"product_id": "P10024"})), "Seven.")
    assert ok(server.agent.post("chat", json={"message": "P10024?", "session": "s1"}))["answer"] == "Seven."
    assert "还有 3 件。" in [message["content"] for message in server.model.asked[0]["messages"]]
    assert server.model.requests[0].headers["Authorization"] == f"Bearer {server.record['secrets']['model']}"


def test_a_set_time_is_kept_and_still_publishes(server):
    changes = ok(server.admin.get("changes"))["results"]
    [timed] = [each for each in changes if each["status"] == "scheduled"]
    assert timed["publish_at"].startswith("299")
    soon = datetime.now(UTC) + timedelta(seconds=2)
    ok(server.editor.put(f"changes/{timed['id']}/schedule", json={"publish_at": soon.isoformat()}))
    eventually(lambda: server.catalog()["refund"]["returns"] == "Later")
    # The trial is laid over the new release.
    eventually(
        lambda: ok(server.editor.get(f"changes/{server.record['changes']['canary']}/canary"))["is_serving"]
    )


def test_changes_go_on_from_where_they_were_and_the_webhook_hears_of_it(server):
    changes = server.record["changes"]
    ok(server.approver.post(f"changes/{changes['waiting']}/approve"))
    for change in (changes["canary"], changes["waiting"]):
        ok(server.editor.post(f"changes/{change}/publish"))
    eventually(lambda: server.catalog()["sizes"]["returns"] == "尺码表")
    ok(server.approver.post(f"changes/{changes['published']}/revert"))
    catalog = server.catalog()
    assert (catalog["complaints"]["title"], catalog["points"]["returns"]) == ("On trial", "")

    heard = eventually(lambda: [each for each in server.service.requests if each.path == "/hook"])[0]
    signed = f"{heard.headers['webhook-id']}.{heard.headers['webhook-timestamp']}.".encode() + heard.body
    signature = hmac.digest(server.record["secrets"]["webhook"].encode(), signed, "sha256")
    assert heard.headers["webhook-signature"] == f"v1,{base64.b64encode(signature).decode()}"
