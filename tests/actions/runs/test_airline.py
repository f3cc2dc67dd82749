"""An invented airline's policy: sums, a table, times without a zone, and a look-up for each item."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.builders import TEXT, object_of

from .shop import guard, stopped_by, tool

pytestmark = pytest.mark.embedded_only

ZONE, NUMBER = "America/New_York", {"type": "number"}
BOOKING = {"id": "booking", "tool": "get_booking", "inputs": {"id": "input.booking"}}
MEMBER = {"id": "member", "tool": "get_member", "inputs": {"id": "lookups.booking.member"}}
FLIGHTS = {
    "id": "flights",
    "tool": "get_flight",
    "for_each": "lookups.booking.legs",
    "inputs": {"id": "item.number + '@' + item.date"},
}
FREE_BAGS = "{'regular': {'basic': 0, 'economy': 1}, 'gold': {'basic': 2, 'economy': 3}}"
GUARDS = [
    guard("lookups.flights.all(f, f.status != 'flown')", "Not flown", ["cancel"], lookups=[BOOKING, FLIGHTS]),
    guard(
        f"now - timestamp(lookups.booking.made_at, '{ZONE}') <= duration('24h')"
        " || lookups.flights.exists(f, f.status == 'cancelled') || lookups.booking.insured",
        "Within a day, cancelled by us, or insured",
        ["cancel"],
        lookups=[BOOKING, FLIGHTS],
    ),
    guard(
        f"input.paid_bags >= max([0, input.bags - {FREE_BAGS}[lookups.member.tier][lookups.booking.cabin]"
        " * size(lookups.booking.passengers)])",
        "Bags past the allowance are paid",
        ["add_bags"],
        lookups=[BOOKING, MEMBER],
    ),
    guard(
        "sum(input.payments.map(p, p.amount)) == size(lookups.booking.passengers)"
        " * sum(lookups.flights.map(f, f.prices[lookups.booking.cabin]))",
        "Payments add up",
        ["pay"],
        lookups=[BOOKING, FLIGHTS],
    ),
    guard(
        "input.payments.all(p, p.id in lookups.member.methods"
        " && (!has(lookups.member.methods[p.id].balance)"
        " || lookups.member.methods[p.id].balance >= p.amount))"
        " && input.payments.filter(p, p.id.startsWith('certificate')).size() <= 1",
        "Own methods that cover their part, and one certificate",
        ["pay"],
        lookups=[BOOKING, MEMBER],
    ),
]
FLOWN, LATE, BAGS, TOTAL, METHODS = (each["title"] for each in GUARDS)
PAYMENTS = {"type": "array", "items": object_of(id=TEXT, amount=NUMBER)}
TOOLS = [
    *(tool(name, parameters={"id": TEXT}) for name in ("get_booking", "get_member", "get_flight")),
    tool("cancel", method="POST", parameters={"booking": TEXT}),
    tool("add_bags", method="POST", parameters={"booking": TEXT, "bags": NUMBER, "paid_bags": NUMBER}),
    tool("pay", method="POST", parameters={"booking": TEXT, "payments": PAYMENTS}),
]


def ago(hours):
    moment = datetime.now(ZoneInfo("UTC")) - timedelta(hours=hours)
    return f"{moment.astimezone(ZoneInfo(ZONE)):%Y-%m-%dT%H:%M:%S}"


def paying(**amounts):
    return {"payments": [{"id": name, "amount": amount} for name, amount in amounts.items()]}


def records():
    legs = [{"number": "A1", "date": "2031-05-01"}, {"number": "A2", "date": "2031-05-09"}]
    methods = {"card": {}, "certificate_1": {"balance": "250.00"}, "certificate_2": {"balance": 500}}
    booking = {"member": "ann", "cabin": "economy", "legs": legs, "passengers": [{}, {}], "insured": False}
    return {
        "B1": booking | {"made_at": ago(25)},
        "ann": {"tier": "gold", "methods": methods},
        "A1@2031-05-01": {"status": "open", "prices": {"economy": 100.1}},
        "A2@2031-05-09": {"status": "open", "prices": {"economy": "200.20"}},
    }


def test_the_policy_holds(shop, call):
    cases = [
        ("cancel", {}, {}, LATE),
        ("cancel", {}, {"B1": {"made_at": ago(22)}}, None),
        ("cancel", {}, {"B1": {"insured": True}}, None),
        ("cancel", {}, {"B1": {"insured": "no"}}, LATE),
        ("cancel", {}, {"B1": {"made_at": None}}, LATE),
        ("cancel", {}, {"A2@2031-05-09": {"status": "cancelled"}}, None),
        ("cancel", {}, {"B1": {"insured": True}, "A1@2031-05-01": {"status": "flown"}}, FLOWN),
        ("cancel", {}, {"B1": {"insured": True}, "A2@2031-05-09": {"status": None}}, FLOWN),
        ("add_bags", {"bags": 6, "paid_bags": 0}, {}, None),
        ("add_bags", {"bags": 7, "paid_bags": 0}, {}, BAGS),
        ("add_bags", {"bags": 3, "paid_bags": 1}, {"ann": {"tier": "regular"}}, None),
        (
            "add_bags",
            {"bags": 3, "paid_bags": 1},
            {"ann": {"tier": "regular"}, "B1": {"cabin": "basic"}},
            BAGS,
        ),
        ("add_bags", {"bags": 0, "paid_bags": 0}, {"ann": {"tier": "not in the table"}}, BAGS),
        ("pay", paying(certificate_1=250, card=350.6), {}, None),
        ("pay", paying(certificate_1=250, card=350.59), {}, TOTAL),
        ("pay", paying(certificate_1=250.1, card=350.5), {}, METHODS),
        ("pay", paying(certificate_1=250, certificate_2=350.6), {}, METHODS),
        ("pay", paying(strangers_card=600.6), {}, METHODS),
    ]
    shop.ship(*GUARDS, tools=TOOLS)
    data = {}
    for name in ("get_booking", "get_member", "get_flight"):
        shop.instead[name] = lambda handler: handler.reply(data[dict(handler.received.query)["id"]])
    for name, arguments, changes, title in cases:
        data |= {key: record | changes.get(key, {}) for key, record in records().items()}
        shop.service.requests.clear()
        run = call(name, {"booking": "B1", **arguments})
        assert (stopped_by(run), name in shop.paths) == (title, not title), (arguments, changes, run.error)
