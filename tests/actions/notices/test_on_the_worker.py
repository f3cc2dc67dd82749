"""The whole way: real actions, a real worker, a real mail server, and one receiver that hangs."""

import json

from tests.support.server import Server, eventually, ok
from tests.support.upstream import Upstream


def test_everyone_is_told_while_one_receiver_hangs(empty_installation, mailbox, upstream):
    mail = {
        "SKILL_CONSOLE_EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}",
        "SKILL_CONSOLE_EMAIL_FROM": "Skills <skills@example.com>",
    }
    with Server(empty_installation | mail, "--demo") as server, Upstream() as stuck:
        stuck.holds_replies()
        hanging = ok(server.admin.post("webhooks", json={"name": "Stuck", "url": stuck.url}))["id"]
        ok(server.admin.post("webhooks", json={"name": "Tickets", "url": upstream.url}))
        for name in ("editor", "approver"):
            ok(server.admin.put(f"people/{name}", json={"email": f"{name}@example.com"}))

        change = server.approved(server.put("gift_wrap"))
        eventually(lambda: stuck.requests)
        server.checked(change)
        assert ok(server.approver.post(f"changes/{change}/publish"))["state"] == "published"
        ok(server.approver.post(f"changes/{change}/revert"))
        assert ok(server.call("refund_order", {"order_id": "A1004"}))["error"]["code"] == "handoff"

        eventually(lambda: len(upstream.requests) == 5 and len(mailbox.messages) == 6)
        events = [json.loads(each.body)["type"] for each in upstream.requests]
        assert events == ["review_requested", "approved", "published", "undone", "handed_over"]
        assert [each["To"] for each in mailbox.messages].count("editor@example.com") == 4
        assert [each["event"] for each in ok(server.editor.get("notices"))["results"]][:4] == events[:0:-1]
        waiting = ok(server.admin.get(f"webhooks/{hanging}/deliveries"))["results"]
        assert len(waiting) == 5 and waiting[0]["state"] == "pending"
    assert "Traceback" not in server.output
