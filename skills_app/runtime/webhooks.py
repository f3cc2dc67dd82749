"""Sends a message to a webhook, in the body and with the signature that its kind of receiver documents."""

import base64
import hmac
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit

from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject

from .http import client
from .http.endpoints import Endpoint

SECRET_PREFIX = "whsec_"
# WeCom takes 2,048 bytes of text, which is the least of the four.
_CHAT_BYTES = 2000
# Chats read mentions, tags and links even in plain text, and only Slack documents an escape.
_LOOK_ALIKES = str.maketrans("<>@[]*", "＜＞＠［］＊")
_SHORTEST_TOKEN = 8


@dataclass(frozen=True)
class Message:
    id: str
    event: str
    happened_at: datetime
    headline: str
    lines: list[str]
    link: str
    facts: JsonObject


class Undelivered(Exception):
    def __init__(self, reason: str, *, may_pass: bool, pause: float = 0) -> None:
        super().__init__(reason)
        self.may_pass = may_pass
        # The seconds for which the receiver wants nothing more.
        self.pause = pause


@dataclass(frozen=True)
class _Post:
    body: JsonObject
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Format:
    compose: Callable[[Message, str], _Post]
    # The field of an HTTP 200 reply that says whether it worked.
    code_field: str = ""
    # The codes that mean "busy" or "too fast", and the seconds to wait after each.
    pauses: dict[int, int] = field(default_factory=dict)


def send(format_name: str, url: str, secret: str, message: Message, seconds: float) -> None:
    kind, parts = _FORMATS[format_name], urlsplit(url)
    post, query = kind.compose(message, secret), parse_qsl(parts.query, keep_blank_values=True)
    endpoint = Endpoint(f"{parts.scheme}://{parts.netloc}", secret=secret)
    # An error page may echo the address, whose tokens are secrets too.
    for token in (*parts.path.split("/"), *(value for _name, value in query)):
        if len(token) >= _SHORTEST_TOKEN:
            endpoint = Endpoint(endpoint.base_url, secret=token, origin=endpoint)
    request = client.Request(
        "POST",
        parts.path or "/",
        [*(pair for pair in query if pair[0] not in post.query), *post.query.items()],
        {"Content-Type": "application/json; charset=utf-8", **post.headers},
        jsontext.dumps(post.body),
    )
    try:
        reply = client.send(endpoint, request, seconds, fetches_result=False)
    except client.Failure as failure:
        raise Undelivered(str(failure), may_pass=failure.kind != "refused") from None
    _judge(kind, reply)


def is_address(url: str) -> bool:
    return "#" not in url and url.isprintable() and client.is_base_url(url.partition("?")[0])


def signing_key(secret: str) -> bytes:
    """Returns a secret's bytes. Raises ValueError if what follows the prefix is not Base64."""
    if not secret.startswith(SECRET_PREFIX):
        return secret.encode()
    return base64.b64decode(secret.removeprefix(SECRET_PREFIX), validate=True)


def _judge(kind: _Format, reply: client.Reply) -> None:
    code = reply.body.get(kind.code_field) if kind.code_field and isinstance(reply.body, dict) else None
    if 200 <= reply.status < 300 and (code == 0 or not kind.code_field):
        return
    said = "" if reply.body is None else " ".join(jsontext.as_text(reply.body).split())[:300]
    # Feishu has one code for "too many request" and for "Bad Request".
    pause = kind.pauses.get(code, 0) if isinstance(code, int) and "bad request" not in said.lower() else 0
    raise Undelivered(
        f"HTTP {reply.status} {said}".strip(),
        may_pass=bool(pause) or reply.status in (408, 425, 429) or reply.status >= 500,
        pause=reply.retry_after or pause,
    )


def _json(message: Message, secret: str) -> _Post:
    """Composes a JSON post, signed as the Standard Webhooks specification says."""
    data = {**message.facts, "text": message.headline, "url": message.link or None}
    body = {"type": message.event, "timestamp": message.happened_at.isoformat(), "data": data}
    now = str(int(time.time()))
    signature = _signature(signing_key(secret), f"{message.id}.{now}.{jsontext.dumps(body)}")
    headers = {"webhook-id": message.id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
    return _Post(body, headers=headers)


def _slack(message: Message, secret: str) -> _Post:
    words = _words(message)
    texts: list[JsonObject] = [{"type": "plain_text", "text": words, "emoji": False}]
    texts += [{"type": "mrkdwn", "text": f"<{message.link}>"}] if message.link else []
    return _Post(
        {
            # What a push notification shows.
            "text": words.partition("\n")[0].replace("&", "&amp;"),
            "mrkdwn": False,
            "unfurl_links": False,
            "blocks": [{"type": "section", "text": text} for text in texts],
        }
    )


def _feishu(message: Message, secret: str) -> _Post:
    now = str(int(time.time()))
    # The time and the secret are the key, and what is signed is empty.
    signed = {"timestamp": now, "sign": _signature(f"{now}\n{secret}".encode(), "")} if secret else {}
    return _Post({**signed, "msg_type": "text", "content": {"text": _text(message)}})


def _dingtalk(message: Message, secret: str) -> _Post:
    now = str(int(time.time() * 1000))
    signed = {"timestamp": now, "sign": _signature(secret.encode(), f"{now}\n{secret}")} if secret else {}
    return _Post({"msgtype": "text", "text": {"content": _text(message)}}, query=signed)


def _wecom(message: Message, secret: str) -> _Post:
    return _Post({"msgtype": "text", "text": {"content": _text(message)}})


def _text(message: Message) -> str:
    return f"{_words(message)}\n{message.link}".strip()


def _words(message: Message) -> str:
    # The name is always there, for a bot that is guarded by a keyword.
    words = "\n".join([f"Skill Console · {message.headline}", *message.lines]).translate(_LOOK_ALIKES)
    room = _CHAT_BYTES - len(message.link.encode())
    return words if len(words.encode()) <= room else words.encode()[:room].decode(errors="ignore") + "…"


def _signature(key: bytes, text: str) -> str:
    return base64.b64encode(hmac.digest(key, text.encode(), "sha256")).decode()


_FORMATS = {
    "json": _Format(_json),
    "slack": _Format(_slack),
    "feishu": _Format(_feishu, "code", {9499: 60, 11232: 60, 11233: 60}),
    # A bot that has sent too fast is barred for ten minutes.
    "dingtalk": _Format(_dingtalk, "errcode", {-1: 10, 130101: 610, 410100: 610, 660026: 610}),
    "wecom": _Format(_wecom, "errcode", {-1: 10, 45009: 60, 45033: 10}),
}
