"""A shop whose tools are tables, so that guards can be released and met without a service."""

import pytest

from skills_app.actions.execute import execute
from skills_app.actions.publishing import review
from skills_app.actions.runs import start, usage
from skills_app.models import Run
from tests.support.builders import TEXT, object_of

LIMIT = {
    "title": "Small refunds",
    "tools": ["refund"],
    "require": "input.amount <= 500",
    "message": "Too much.",
}
PAID = {
    "title": "Paid orders",
    "tools": ["refund"],
    "lookups": [{"id": "order", "tool": "get_order", "inputs": {"order_id": "input.order_id"}}],
    "require": "lookups.order.status == 'paid'",
}
KNOWN = {"title": "Known customers", "tools": ["refund"], "require": "session.user_id == 'ann'"}
SECRET = {**TEXT, "x-sensitive": True}


def tool(name, reply, parameters=None, **fields):
    binding = {"kind": "table", "reply": reply}
    return {"name": name, "parameters": object_of(**parameters or {}), "binding": binding, **fields}


def get_order(**fields):
    return tool("get_order", {"status": "shipped", "note": "fragile"}, {"order_id": TEXT}) | fields


def identify(**fields):
    return tool("identify", {"id": "ann"}, {"name": TEXT}, remember={"user_id": "input.name"}) | fields


def refund(**fields):
    parameters = {"order_id": TEXT, "amount": {"type": "number"}, "card": SECRET}
    return tool("refund", {"done": True}, parameters, risk="write") | fields


class Shop:
    """Three live skills, `orders`, `people` and `refunds`, and the draft of `rules`, which has no tool."""

    def __init__(self, cast):
        self.cast = cast
        self.orders = cast.create("orders", tools=[get_order()])
        self.people = cast.create("people", tools=[identify()])
        self.refunds = cast.create("refunds", tools=[refund()])
        self.rules = cast.create("rules", tools=[], offer="never")
        self.first = cast.ship(self.orders, self.people, self.refunds)

    def propose(self, skill, **fields):
        self.cast.edit(skill, **fields)
        return self.cast.submit(skill)

    def release(self, skill, **fields):
        change = self.propose(skill, **fields)
        review.approve(self.cast.admin, change)
        assert self.cast.publish(change).state == "published", change.latest_check().findings
        return change

    def call(self, name="refund", session="", /, **arguments):
        run = self.cast.queued_run(name, arguments)
        run.session = session
        start.enqueue(run)
        return self.work_on(run)

    def work_on(self, run):
        execute(run.pk)
        usage.record_usage()
        return Run.objects.get(pk=run.pk)


@pytest.fixture
def guarded(cast):
    return Shop(cast)
