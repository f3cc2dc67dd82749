"""What happens in a home before it is kept: a little of everything, done as people and agents would."""

import re
import secrets

from tests.homes import kept
from tests.homes.skills import SKILLS
from tests.support.builders import skill_data
from tests.support.model_server import calls
from tests.support.server import eventually, ok


def set_up(server, service, model):
    """People, teams, services and agents. Gives their secrets."""
    passwords = {name: secrets.token_urlsafe(16) for name in ("admin", "editor", "approver", "viewer")}
    browser, link = server.client(), re.search(r"link: (\S+)", server.output)[1]
    assert kept.fill_in(browser, link, username="admin", password=passwords["admin"]).status_code == 302
    tokens = {"admin": _new_token(server, browser)}
    admin = server.admin = server.client(tokens["admin"])
    ok(admin.put("teams/shop", json={"name": "商店"}))
    ok(admin.put("teams/billing", json={"name": "Billing"}))
    for role in ("editor", "approver", "viewer"):
        ok(admin.put(f"people/{role}", json={"email": f"{role}@example.com", "password": passwords[role]}))
        ok(admin.put(f"teams/shop/members/{role}", json={"role": role}))
        tokens[role] = _new_token(server, kept.signed_in(server, role, passwords[role]))
    server.editor, server.approver = server.client(tokens["editor"]), server.client(tokens["approver"])
    limits = {"access": "read", "teams": ["shop"], "expires_at": "2999-01-01T00:00Z"}
    tokens["job"] = ok(server.editor.post("tokens", json={"name": "ci", **limits}))["token"]
    ok(admin.put("teams/shop/supervisors/approver"))
    ok(server.editor.put("notices/settings", json={"language": "zh-hans"}))
    ok(admin.post("invitations", json={"name": "Newcomer", "team": "billing"}))
    ok(admin.post("people/viewer/reset-link"))

    found = {name: secrets.token_urlsafe(24) for name in ("connection", "app", "model", "webhook")}
    ok(admin.put("connections/shop", json={"teams": ["shop"], "most_calls": 4}))
    for environment in ("staging", "production"):
        value = {"base_url": service.url, "auth": "bearer", "secret": found["connection"]}
        value["more_credentials"] = [{"place": "header", "name": "X-App", "secret": found["app"]}]
        ok(admin.put(f"connections/shop/values/{environment}", json=value))
    ok(admin.put("models/main", json={"base_url": model.url, "model": "m", "key": found["model"]}))
    hook = {"url": f"{service.url}/hook", "secret": found["webhook"], "events": ["published", "undone"]}
    ok(
        admin.post(
            "webhooks", json={"name": "Releases", **hook, "teams": ["shop"], "environments": ["production"]}
        )
    )

    reach = {"environment": "production", "max_risk": "destructive", "pinned_context": {"user_id": "u7"}}
    for name, key_name in (("assistant", "agent"), ("pilot", "canary agent")):
        agent = ok(admin.post("agents", json={"name": name, "teams": ["shop"], **reach}))["id"]
        tokens[key_name] = ok(admin.post(f"agents/{agent}/keys"))["token"]
    revoked = ok(admin.post(f"agents/{agent}/keys"))
    ok(admin.delete(f"agents/{agent}/keys/{revoked['id']}"))
    ok(admin.put("agents/1/chat", json={"instructions": "Be brief.", "zone": "Asia/Shanghai"}))
    server.agent = server.client(tokens["agent"])
    return {"passwords": passwords, "tokens": tokens, "revoked key": revoked["token"], "secrets": found}


def make_changes(server):
    """Gives the ids of those that a later version must be able to go on with.

    Most edit `returns`, which routing does not read, since each index adds much to the archive.
    """
    editor, approver, admin = server.editor, server.approver, server.admin
    for document in SKILLS:
        ok(editor.put(f"skills/{document['name']}/draft", json=document))
    names = [document["name"] for document in SKILLS]
    staged = ok(editor.post("changes", json={"environment": "staging", "skills": names, "title": "第一批"}))[
        "id"
    ]
    _publish(server, staged)
    first = ok(editor.post(f"changes/{staged}/promote", json={"environment": "production"}))["id"]
    ok(approver.post(f"changes/{first}/comments", json={"text": "Reads well."}))
    ok(approver.post(f"changes/{first}/approve"))
    _publish(server, first)

    undone = server.ship(server.put("sizes", returns="Undone"))["id"]
    ok(approver.post(f"changes/{undone}/revert"))
    live = ok(server.agent.get("catalog"))["release"]
    server.ship(server.put("sizes", returns="Rolled back"))
    ok(admin.post(f"environments/production/releases/{live}/roll-back"))
    ok(editor.post(f"changes/{server.submit(server.put('sizes', returns='Withdrawn'))}/withdraw"))
    sent_back = server.submit(server.put("sizes", returns="Sent back"))
    ok(approver.post(f"changes/{sent_back}/request-changes", json={"text": "Name it in Chinese."}))

    overtaken = server.approved(server.put("points", returns="Overtaken"))
    server.checked(overtaken)
    published = server.ship(server.put("points", returns="积分"))["id"]
    assert editor.post(f"changes/{overtaken}/publish").status_code == 409
    blocked = server.submit(server.put("opening_hours", negative_keywords=["when"]))
    assert server.checked(blocked)["status"] == "failed"
    ok(admin.post(f"changes/{blocked}/override", json={"reason": "The case is out of date."}))
    timed = server.approved(server.put("refund", returns="Later"))
    ok(editor.put(f"changes/{timed}/schedule", json={"publish_at": "2999-01-01T00:00+08:00"}))
    waiting = server.submit(server.put("sizes", returns="尺码表"))
    trial = server.approved(server.put("complaints", title="On trial"))
    ok(editor.put(f"changes/{trial}/canary", json={"percent": 10, "agents": ["pilot"]}))
    eventually(lambda: ok(editor.get(f"changes/{trial}/canary"))["is_serving"])

    server.put("stock", returns="An edit that was never submitted.")
    ok(editor.post("skills/stock/quick-fix"))
    ok(editor.post("skills/show_map/switch-off", json={"environment": "production", "reason": "We moved."}))
    ok(admin.put("skills/invoice/draft", json=skill_data("invoice", team="billing", description="")))
    exported = editor.get("exports", params={"skill": "label", "format": "csv"}).content
    again = {"team": "shop", "filename": "label.csv", "update": True, "background": True}
    job = ok(editor.post("imports", params=again, content=exported))["id"]
    eventually(lambda: ok(editor.get(f"imports/{job}"))["report"])
    return {"published": published, "waiting": waiting, "canary": trial}


def make_traffic(server, service, model):
    """Gives the path of a file that a call left."""
    for message in ("P10023 还有货吗", "What is the weather on Mars?"):
        ok(server.agent.post("route", json={"message": message, "session": "s0"}))
    for tool, arguments in (
        ("can_ship", {"product_id": "P10023"}),
        ("points", {}),
        ("sizes", {"size": "中号"}),
    ):
        assert ok(server.call(tool, arguments))["ok"]
    refund = ok(server.call("refund", {"order": "A1001"}))
    assert ok(server.agent.post(f"runs/{refund['run']}/confirm"))["ok"]
    ok(server.editor.post("skills/stock/try", json={"tool": "stock", "arguments": {"product_id": "P10023"}}))
    model.says(calls(("stock", {"product_id": "P10023"})), "还有 3 件。")
    asked = {"message": "P10023 还有货吗", "session": "s1", "stream": True}
    assert "event: done" in server.agent.post("chat", json=asked).text
    failed = [{"tool": "stock", "ok": False, "error_code": "timeout", "ms": 20000}]
    ok(server.agent.post("reports", json={"message": "Is it in stock?", "calls": failed}))

    assert ok(server.call("identify", {"phone": "1"}, session="s2"))["ok"]
    held = ok(server.call("voucher", {"amount": 500}, session="s2"))["run"]
    assert ok(server.agent.post(f"runs/{held}/confirm"))["error"]["code"] == "escalated"
    ok(server.approver.post(f"escalations/{held}/allow", json={"note": "老顾客"}))
    eventually(lambda: ok(server.agent.get(f"runs/{held}")).get("ok"))
    ok(server.agent.post(f"runs/{held}/score", json={"score": "up"}))
    service.answers(kept.FILE, Content_Type="application/pdf")
    file = ok(server.call("label"))["result"]["file"]["url"]
    eventually(lambda: len({each["run"] for each in ok(server.admin.get("traces"))["results"]}) == 9)
    return file


def come_to_rest(server):
    """So that opening the home sends nothing and changes nothing."""
    for change in ok(server.admin.get("changes"))["results"]:
        server.checked(change["id"])
    eventually(
        lambda: all(
            each["state"] == "sent" for each in ok(server.admin.get("webhooks/1/deliveries"))["results"]
        )
    )
    kept.point_services_at(server, "https://shop.invalid", "https://model.invalid/v1")


def _publish(server, change):
    ok(server.editor.post(f"changes/{change}/publish"))
    eventually(lambda: ok(server.editor.get(f"changes/{change}"))["state"] == "published")


def _new_token(server, browser):
    return re.search(r"scp_[\w-]{43}", kept.fill_in(browser, f"{server.url}/account/", name="kept").text)[0]
