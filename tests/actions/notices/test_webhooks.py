import base64
import hmac
import json
import time
from datetime import timedelta

import pytest
from django.utils import timezone
from slack_sdk.models.blocks import Block
from slack_sdk.webhook import WebhookClient

from skills_app.actions.notices.send import send_due
from skills_app.actions.publishing.notify import Event, announce
from skills_app.models import AuditEntry
from skills_app.models.notices import Delivery, Webhook
from tests.support import html

MARKUP = '<!channel> <@U1> <at user_id="all">all</at> @all [here](http://example.com) *now*'


def signature(key, text):
    return base64.b64encode(hmac.digest(key, text, "sha256")).decode()


@pytest.fixture
def sent(cast, change, upstream, settings):
    settings.PUBLIC_URL = "https://skills.example.com"

    def send(webhook, detail=""):
        announce(Event.CHANGES_REQUESTED, change, cast.approver, detail)
        send_due(webhook.pk)
        return upstream.requests[-1], json.loads(upstream.requests[-1].body)

    return send


def try_again(webhook):
    Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())
    send_due(webhook.pk)
    return Delivery.objects.first()


def test_json_is_signed_with_the_secret_that_was_shown_once(cast, change, upstream, sent):
    api = cast.api(cast.admin)
    made = api.send("POST", "webhooks", {"name": "Tickets", "url": f"{upstream.url}/in/?token=a%2Fb"}).json()
    request, body = sent(Webhook.objects.get(), MARKUP)
    signed = (
        f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode() + request.body
    )
    key = base64.b64decode(made["new_secret"].removeprefix("whsec_"))
    assert request.headers["webhook-signature"] == f"v1,{signature(key, signed)}"
    assert (request.path, request.query) == ("/in/", [("token", "a/b")])
    data = body["data"]
    assert (body["type"], data["change"], data["detail"]) == ("changes_requested", change.pk, MARKUP)
    link = data["url"].removeprefix("https://skills.example.com")
    assert cast.browser(cast.viewer).get(link)["Location"] == f"/changes/{change.pk}/"
    assert "new_secret" not in api.send("PUT", f"webhooks/{made['id']}", {"name": "Renamed"}).json()


def test_slacks_own_client_accepts_and_sends_the_same_body(hook, sent, upstream):
    _request, body = sent(hook("slack"), MARKUP + "x" * 4000)
    blocks, rest = Block.parse_all(body["blocks"]), {"text": body["text"], "unfurl_links": False}
    WebhookClient(upstream.url).send(blocks=blocks, **rest)
    assert json.loads(upstream.requests[-1].body) | {"mrkdwn": False} == body


def test_feishu_signs_in_the_body(hook, sent, upstream):
    upstream.answers({"code": 0, "msg": "success"})
    _request, body = sent(hook("feishu", secret="bot secret", language="zh-hans"))
    assert body["sign"] == signature(f"{body['timestamp']}\nbot secret".encode(), b"")
    assert abs(int(body["timestamp"]) - time.time()) < 60
    assert body["msg_type"] == "text" and "已退回" in body["content"]["text"]
    assert Delivery.objects.get().state == "sent"


def test_dingtalk_signs_in_the_query(hook, sent, upstream):
    upstream.answers({"errcode": 0, "errmsg": "ok"})
    request, body = sent(hook("dingtalk", "/robot/send?access_token=abc", secret="SEC1"))
    query = dict(request.query)
    assert query["sign"] == signature(b"SEC1", f"{query['timestamp']}\nSEC1".encode())
    assert abs(int(query["timestamp"]) / 1000 - time.time()) < 60
    assert (query["access_token"], body["msgtype"], Delivery.objects.get().state) == ("abc", "text", "sent")


@pytest.mark.parametrize(
    ("format", "text_of"),
    [
        ("slack", lambda body: body["blocks"][0]["text"]["text"]),
        ("feishu", lambda body: body["content"]["text"]),
        ("dingtalk", lambda body: body["text"]["content"]),
        ("wecom", lambda body: body["text"]["content"]),
    ],
)
def test_users_text_stays_text_and_fits_a_chat(hook, sent, format, text_of):
    request, body = sent(hook(format), MARKUP + "退" * 4000)
    assert "channel" in text_of(body) and not set("<>@[]*") & set(text_of(body))
    assert len(text_of(body).encode()) <= 2048 and b"https://skills.example.com/notices/" in request.body


@pytest.mark.parametrize(
    ("format", "reply", "status", "wait"),
    [
        ("feishu", {"code": 19021, "msg": "sign match fail"}, 200, None),
        ("feishu", {"code": 11232}, 200, 60),
        ("feishu", {"code": 9499, "msg": "too many request", "data": {}}, 400, 60),
        ("feishu", {"code": 9499, "msg": "Bad Request", "data": {}}, 400, None),
        ("dingtalk", {"errcode": 660026, "errmsg": "sending too many messages per minute"}, 200, 610),
        ("wecom", {"errcode": 45033}, 200, 10),
        ("dingtalk", {"errcode": 310000}, 200, None),
        ("dingtalk", {"errcode": 410100}, 200, 610),
        ("wecom", {"errcode": 45009}, 200, 60),
        ("wecom", b"<html>Sign in</html>", 200, None),
        ("slack", b"channel_is_archived", 410, None),
        ("json", None, 302, None),
        ("json", None, 503, 10),
    ],
)
def test_a_refusal_is_kept_and_tried_again_only_if_it_may_pass(
    hook, sent, upstream, format, reply, status, wait
):
    upstream.answers(reply, status)
    sent(hook(format))
    delivery = Delivery.objects.get()
    assert delivery.error.startswith(f"HTTP {status}")
    assert delivery.state == ("pending" if wait else "failed")
    assert not wait or wait - 9 < (delivery.due_at - timezone.now()).total_seconds() <= wait


def test_attempts_carry_one_id_and_come_to_an_end(hook, sent, upstream):
    upstream.answers(None, 500)
    sent(webhook := hook())
    states = [try_again(webhook).state for _ in range(7)]
    assert states == ["pending"] * 5 + ["failed"] * 2
    assert [each.headers["webhook-id"] for each in upstream.requests] == [
        str(Delivery.objects.get().message_id)
    ] * 7


def test_a_receiver_that_asks_for_a_pause_gets_nothing_meanwhile(change, hook, sent, upstream):
    upstream.answers(None, 429, Retry_After=120)
    webhook = hook("slack")
    announce(Event.PUBLISHED, change, None)
    sent(webhook)
    assert len(upstream.requests) == 1
    assert Delivery.objects.filter(due_at__gt=timezone.now() + timedelta(seconds=100)).count() == 2
    upstream.answers(b"ok")
    assert (try_again(webhook).state, len(upstream.requests)) == ("sent", 3)


def test_a_delivery_whose_worker_died_is_sent_once_its_lease_ends(change, hook, upstream):
    webhook = hook()
    announce(Event.PUBLISHED, change, None)
    Delivery.objects.update(claim="0" * 32, attempts=1, due_at=timezone.now() + timedelta(minutes=1))
    send_due(webhook.pk)
    assert upstream.requests == []
    assert try_again(webhook).state == "sent"


def test_a_webhook_gets_only_what_it_asked_for(cast, change, hook):
    wanted = hook(
        path="/a", events=["published"], teams=[cast.shop, cast.billing], environments=[cast.production]
    )
    hook(path="/b", events=["undone"])
    hook(path="/c", teams=[cast.billing])
    hook(path="/d", environments=[cast.staging])
    hook(path="/e", is_active=False)
    announce(Event.PUBLISHED, change, None)
    assert [each.webhook for each in Delivery.objects.all()] == [wanted]


def test_address_and_secret_are_never_shown_again_even_in_an_error(cast, upstream):
    browser, api = cast.browser(cast.admin), cast.api(cast.admin)
    form = {"name": "群", "format": "dingtalk", "language": "en", "is_active": "on"}
    hidden = {"url": f"{upstream.url}/hook/path-token?access_token=query-token", "secret": "signing-token"}
    page = browser.post("/admin/webhooks/new/", form | hidden)["Location"]
    assert browser.post(page, form).status_code == 302
    webhook = Webhook.objects.get()
    assert webhook.unsealed() == tuple(hidden.values())

    upstream.answers(b"No /hook/path-token?access_token=query-token for signing-token", 404)
    tested = browser.post(f"{page}test/", follow=True)
    assert "HTTP 404 No /hook/[secret]" in html.soup(tested).select_one("td code").text
    shown = [
        tested.text,
        api.send("GET", "webhooks").text,
        api.send("GET", f"webhooks/{webhook.pk}/deliveries").text,
    ]
    assert "-token" not in str([shown, list(Webhook.objects.values()), list(AuditEntry.objects.values())])


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("url", {"url": ""}),
        ("url", {"url": "ftp://example.com/a"}),
        ("url", {"url": "https://me:password@example.com/a"}),
        ("secret", {"secret": "short"}),
        ("secret", {"secret": "whsec_" + "不是" * 20}),
        ("secret", {"format": "slack", "secret": "any"}),
    ],
)
def test_a_bad_address_or_secret_is_refused_beside_its_field(cast, field, values):
    form = {"name": "Chat", "format": "json", "language": "en", "url": "https://example.com/a", **values}
    page = html.soup(cast.browser(cast.admin).post("/admin/webhooks/new/", form))
    assert [each["id"] for each in page.select(".field-error")] == [f"id_{field}_error"]
