"""A public retail support desk: its own tools served over HTTP, and its written policy as guards."""

import json
import runpy
from functools import cache
from pathlib import Path

import pytest

from tests import stack
from tests.support.upstream import Upstream

FOLDER = Path(stack.SHARED_DATA) / "desk"
IDENTIFYING = ["find_user_id_by_email", "find_user_id_by_name_zip"]
ON_PENDING = [
    "cancel_pending_order",
    "modify_pending_order_address",
    "modify_pending_order_items",
    "modify_pending_order_payment",
]
ON_DELIVERED = ["return_delivered_order_items", "exchange_delivered_order_items"]
SWAPS = ["modify_pending_order_items", "exchange_delivered_order_items"]
WRITES = [*ON_PENDING, *ON_DELIVERED, "modify_user_address"]
WITH_PAYMENT = [*SWAPS, "modify_pending_order_payment", "return_delivered_order_items"]
SWAP = "Swap for another available option of the same product"

_ORDER = {"id": "order", "tool": "get_order_details", "inputs": {"order_id": "input.order_id"}}
_CUSTOMER = {"id": "customer", "tool": "get_user_details", "inputs": {"user_id": "session.user_id"}}
_OLD_PRICES = "input.item_ids.map(id, lookups.order.items.filter(line, line.item_id == id)[0].price)"
_PRODUCTS = {
    "id": "products",
    "tool": "get_product_details",
    "for_each": "lookups.order.items",
    "inputs": {"product_id": "item.product_id"},
}
_METHOD = "lookups.customer.payment_methods[input.payment_method_id]"
_NEW_PRICES = "input.new_item_ids.map(id, lookups.products.filter(p, id in p.variants)[0].variants[id].price)"


def _guard(title, tools, require, message, *lookups):
    return {"title": title, "tools": tools, "lookups": list(lookups), "require": require, "message": message}


GUARDS = [
    _guard(
        "Identify the customer first",
        [*WRITES, "get_user_details", "get_order_details", "get_product_details", "list_all_product_types"],
        "has(session.user_id)",
        "Find the customer by email, or by name and zip code, before anything else.",
    ),
    _guard(
        "Only the customer's own profile",
        ["get_user_details", "modify_user_address"],
        "input.user_id == session.user_id",
        "This profile belongs to another customer.",
    ),
    _guard(
        "Only the customer's own order",
        ["get_order_details", *ON_PENDING, *ON_DELIVERED],
        "lookups.order.user_id == session.user_id",
        "This order belongs to another customer.",
        _ORDER,
    ),
    _guard(
        "One customer a conversation, by email",
        ["find_user_id_by_email"],
        "!has(session.user_id) || lookups.found.user_id == session.user_id",
        "This conversation is already about another customer.",
        {"id": "found", "tool": "find_user_id_by_email", "inputs": {"email": "input.email"}},
    ),
    _guard(
        "One customer a conversation, by name",
        ["find_user_id_by_name_zip"],
        "!has(session.user_id) || lookups.found.user_id == session.user_id",
        "This conversation is already about another customer.",
        {
            "id": "found",
            "tool": "find_user_id_by_name_zip",
            "inputs": {name: f"input.{name}" for name in ("first_name", "last_name", "zip")},
        },
    ),
    _guard(
        "Only a pending order can be changed",
        ON_PENDING,
        'lookups.order.status == "pending"',
        "The order is {lookups.order.status}, so it can no longer be changed.",
        _ORDER,
    ),
    _guard(
        "Only a delivered order can come back",
        ON_DELIVERED,
        'lookups.order.status == "delivered"',
        "The order is {lookups.order.status}, so nothing can be returned or exchanged.",
        _ORDER,
    ),
    _guard(
        "Two reasons to cancel",
        ["cancel_pending_order"],
        'input.reason in ["no longer needed", "ordered by mistake"]',
        "An order is cancelled only if it is not needed any more or was a mistake.",
    ),
    _guard(
        "Only the customer's own payment method",
        WITH_PAYMENT,
        "input.payment_method_id in lookups.customer.payment_methods",
        "This payment method is not in the customer's profile.",
        _CUSTOMER,
    ),
    _guard(
        "A new payment method must differ",
        ["modify_pending_order_payment"],
        "input.payment_method_id != lookups.order.payment_history[0].payment_method_id",
        "The order is already paid that way.",
        _ORDER,
    ),
    _guard(
        "A gift card must cover the order",
        ["modify_pending_order_payment"],
        f'{_METHOD}.source != "gift_card" || {_METHOD}.balance >= sum(lookups.order.items.map(i, i.price))',
        "The gift card does not cover the order.",
        _ORDER,
        _CUSTOMER,
    ),
    _guard(
        "Refund the way it was paid, or to a gift card",
        ["return_delivered_order_items"],
        "input.payment_method_id == lookups.order.payment_history[0].payment_method_id"
        f' || {_METHOD}.source == "gift_card"',
        "A refund goes to the method that paid, or to one of the customer's gift cards.",
        _ORDER,
        _CUSTOMER,
    ),
    _guard(
        "Only items of the order",
        [*SWAPS, "return_delivered_order_items"],
        "input.item_ids.all(id, size(input.item_ids.filter(other, other == id))"
        " <= size(lookups.order.items.filter(line, line.item_id == id)))",
        "The order does not hold all of these items.",
        _ORDER,
    ),
    _guard(
        SWAP,
        SWAPS,
        "size(input.item_ids) == size(input.new_item_ids)"
        " && pairs(input.item_ids, input.new_item_ids).all(a, a.first != a.second && lookups.products.exists("
        "b, a.first in b.variants && a.second in b.variants && b.variants[a.second].available))",
        "Each item can only become a different option of the same product that is in stock.",
        _ORDER,
        _PRODUCTS,
    ),
    _guard(
        "A gift card must cover the difference",
        SWAPS,
        f'{_METHOD}.source != "gift_card" || {_METHOD}.balance >= sum({_NEW_PRICES}) - sum({_OLD_PRICES})',
        "The gift card does not cover the difference in price.",
        _ORDER,
        _CUSTOMER,
        _PRODUCTS,
    ),
]


def tools():
    """Returns the desk's tools with `http` bindings, and with no facts, guards or output."""
    definitions = (each["function"] for each in json.loads((FOLDER / "tools.json").read_text()))
    return [
        {
            "name": each["name"],
            "description": each["description"],
            "risk": "write" if each["name"] in (*WRITES, "transfer_to_human_agents") else "read",
            "parameters": each["parameters"],
            "binding": {
                "kind": "http",
                "connection": "shop",
                "method": "POST" if each["name"] in (*WRITES, "transfer_to_human_agents") else "GET",
                "path": f"/{each['name']}",
            },
        }
        for each in definitions
    ]


def skills():
    """Returns the fields of a skill with the tools, and of one that holds the policy."""
    facts = {name: {"remember": {"user_id": "result.user_id"}} for name in IDENTIFYING}
    questions = {name: {"confirm": {"text": f"Shall I {name.replace('_', ' ')}?"}} for name in WRITES}
    desk = [tool | (facts | questions).get(tool["name"], {}) for tool in tools()]
    return [
        {"name": "desk", "description": "Use for orders, returns and the customer's profile.", "tools": desk},
        {"name": "desk_rules", "description": "The policy.", "tools": [], "offer": "never", "guards": GUARDS},
    ]


def ship(cast, service):
    cast.connect(service.url)
    assert cast.ship(*(cast.create(**each) for each in skills())).state == "published"


def tasks():
    return [json.loads(line) for line in (FOLDER / "tasks.jsonl").read_text().splitlines()]


@cache
def _code(name):
    module = runpy.run_path(str(FOLDER / "tools" / f"{name}.py"))
    return next(each for each in module.values() if hasattr(each, "invoke"))


def invoke(data, name, arguments):
    return _code(name).invoke(data, **arguments)


def fresh_data():
    return json.loads((FOLDER / "data.json").read_text())


class Desk(Upstream):
    """Answers GET and POST at /<tool>. A tool's `Error` text is a 400, and a customer's id {"user_id": …}."""

    def __init__(self):
        super().__init__()
        self.data, self.behaviour = fresh_data(), self._answer

    def _answer(self, handler):
        request = handler.received
        name = request.path.rpartition("/")[2]
        text = invoke(self.data, name, json.loads(request.body) if request.body else dict(request.query))
        if text.startswith("Error"):
            handler.reply({"error": text}, 400)
        elif text.startswith("{"):
            handler.reply(text.encode())
        else:
            handler.reply({"user_id" if name in IDENTIFYING else "text": text})


@pytest.fixture
def desk():
    if not (stack.SHARED_DATA and FOLDER.is_dir()):
        pytest.skip("needs the public support desk: set TEST_SHARED_DATA")
    with Desk() as service:
        yield service
