"""A desk whose large refunds need a supervisor: its service, its skill, and short ways to call it."""

import json

import pytest

from skills_app.actions.execute import execute
from skills_app.actions.runs import start
from skills_app.models import Run
from tests.support.builders import TEXT, call, finish, http_tool, object_of, workflow

LARGE = {"order_id": "A1", "amount": 900}
_REFUND = {"order_id": TEXT, "amount": {"type": "number"}, "card": {**TEXT, "x-sensitive": True}}
_ORDER = object_of(status=TEXT, total={"type": "number"}, phone={**TEXT, "x-sensitive": True})


def refund_skill(connection="shop", suffix=""):
    """The skill's fields. `erase` also needs the user's yes, and `settle` writes a note before it refunds."""
    order, refund, erase, note, settle = (
        name + suffix for name in ("order", "refund", "erase", "note", "settle")
    )
    binding, lookups = (
        {"connection": connection},
        [{"id": "order", "tool": order, "inputs": {"order_id": "input.order_id"}}],
    )
    inputs = {"order_id": "input.order_id", "amount": "input.amount"}
    steps = call("first", note), call("pay", refund, inputs), finish(paid="true")
    tools = [
        http_tool(order, "GET", "/order", {"order_id": TEXT}, binding, output=_ORDER),
        http_tool(refund, "POST", "/refund", _REFUND, binding),
        http_tool(erase, "DELETE", "/erase", _REFUND, binding, confirm={"text": "Erase {input.order_id}?"}),
        http_tool(note, "POST", "/note", {}, binding),
        workflow(*steps, name=settle, risk="write", parameters=object_of(inputs, **_REFUND)),
    ]
    guarded = {"tools": [refund, erase], "lookups": lookups}
    guards = [
        {
            "title": "Large refunds",
            "require": "input.amount <= 500 && lookups.order.total <= 1000 && lookups.order.phone != ''",
            "otherwise": "escalate",
            "wait_hours": 48,
            "message": "A supervisor has to allow {input.amount}.",
            **guarded,
        },
        {
            "title": "Paid orders",
            "require": "lookups.order.status == 'paid'",
            "message": "Not paid.",
            **guarded,
        },
    ]
    return {"tools": tools, "guards": guards, "keywords": [f"refund{suffix}"]}


class Service:
    def __init__(self, upstream):
        self.upstream, self.order = upstream, {"status": "paid", "total": 950, "phone": "13800001111"}
        upstream.behaviour = self.reply

    def reply(self, handler):
        handler.reply(self.order if handler.received.method == "GET" else {"done": True})

    @property
    def writes(self):
        return [each.path[1:] for each in self.upstream.requests if each.method != "GET"]

    @property
    def amounts(self):
        return [json.loads(each.body)["amount"] for each in self.upstream.requests if each.path == "/refund"]


class Desk(Service):
    """The skill, live, with a supervisor who has no role in any team."""

    def __init__(self, cast, upstream):
        super().__init__(upstream)
        self.cast, self.supervisor = cast, cast.person("lead", name="Lin", email="lin@example.com")
        cast.shop.supervisors.add(self.supervisor)
        cast.connect(upstream.url)
        self.skill = cast.create("refunds", **refund_skill())
        self.change = cast.ship(self.skill)

    def queue(self, tool="refund", arguments=LARGE, session="s1"):
        run = self.cast.queued_run("refund", arguments)
        run.tool, run.session = tool, session
        start.enqueue(run)
        return run

    def call(self, *arguments, **options):
        return self.work_on(self.queue(*arguments, **options))

    def work_on(self, run):
        execute(run.pk)
        return Run.objects.get(pk=run.pk)


@pytest.fixture
def refunds(cast, upstream):
    return Desk(cast, upstream)
