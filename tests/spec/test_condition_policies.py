"""The harder rules of a shop and of an airline can be said in rows, and decide as the policy does."""

import copy

import pytest

from skills_app.spec import conditions, expressions, guards, schemas
from skills_app.spec.conditions import checks

_FLIGHT = {"number": "H1", "from": "JFK", "to": "SFO", "status": "available", "leaves": "2026-05-20T08:00:00"}
DATA = {
    "now": "2026-05-15T20:00:00+00:00",
    "session": {"user_id": "mia"},
    "input": {
        "old": ["mug_s", "hat_s"],
        "new": ["mug_l", "hat_l"],
        "method": "gift_1",
        "cabin": "economy",
        "passengers": [{"name": "Mia"}, {"name": "Li"}],
        "insured": True,
        "bags": 5,
        "paid_bags": 1,
        "amount": 200,
        "reason": "plans",
        "flights": [{"number": "H1", "date": "2026-05-20"}, {"number": "H2", "date": "2026-05-27"}],
        "payments": [{"id": "gift_1", "amount": 10}, {"id": "card_1", "amount": 700}],
    },
    "lookups": {
        "user": {
            "tier": "silver",
            "methods": {"gift_1": {"source": "gift", "balance": 10}, "card_1": {"source": "card"}},
        },
        "order": {
            "items": [{"id": "hat_s", "price": 20}, {"id": "mug_s", "price": 5.1}],
            "payments": [{"method": "card_1"}],
        },
        "products": [
            {"variants": {"hat_s": {"price": 20, "stocked": True}, "hat_l": {"price": 28, "stocked": True}}},
            {"variants": {"mug_s": {"price": 5, "stocked": True}, "mug_l": {"price": 7.1, "stocked": True}}},
        ],
        "trip": {
            "cabin": "economy",
            "insured": False,
            "from": "JFK",
            "booked": "2026-05-14T15:30:00",
            "flights": [{"number": "H1", "date": "2026-05-20"}],
        },
        # One look-up for each of the input's flights.
        "flights": [
            {**_FLIGHT, "seats": {"economy": 2}, "prices": {"economy": 100}},
            {**_FLIGHT, "from": "SFO", "to": "JFK", "seats": {"economy": 9}, "prices": {"economy": 200}},
        ],
    },
}
_METHOD = "lookups.user.methods[input.method]"
_FREE_BAGS = (
    '{"regular": {"basic": 0, "economy": 1}, "silver": {"basic": 1, "economy": 2}}'
    "[lookups.user.tier][input.cabin] * size(input.passengers)"
)
# Each rule holds for the data above, and no longer once the value at the path is replaced.
RULES = {
    "only items of the order, each as often as it is there": (
        "input.old.all(a, size(input.old.filter(b, b == a))"
        " <= size(lookups.order.items.filter(b, b.id == a)))",
        ("input", "old", 1, "mug_s"),
    ),
    "each item becomes another option of its product that is in stock": (
        "pairs(input.old, input.new).all(a, a.first != a.second && lookups.products.exists(b,"
        " a.first in b.variants && a.second in b.variants && b.variants[a.second].stocked == true))",
        ("input", "new", ["hat_l", "mug_l"]),
    ),
    "a gift card covers the difference in price": (
        f'{_METHOD}.source == "gift" ? {_METHOD}.balance >= '
        "sum(input.new.map(a, lookups.products.filter(b, a in b.variants)[0].variants[a].price))"
        " - sum(input.old.map(a, lookups.order.items.filter(b, b.id == a)[0].price)) : true",
        ("lookups", "user", "methods", "gift_1", "balance", 9.99),
    ),
    "a refund goes back the way it came, or to a gift card": (
        f'input.method == lookups.order.payments[0].method || {_METHOD}.source == "gift"',
        ("lookups", "user", "methods", "gift_1", "source", "paypal"),
    ),
    "every payment is the user's own, and at most one is by card": (
        "input.payments.all(a, a.id in lookups.user.methods)"
        ' && size(input.payments.filter(a, lookups.user.methods[a.id].source == "card")) <= 1',
        ("input", "payments", 0, "id", "card_1"),
    ),
    "each gift card covers its share": (
        'input.payments.all(a, lookups.user.methods[a.id].source == "gift"'
        " ? a.amount <= lookups.user.methods[a.id].balance : true)",
        ("input", "payments", 0, "amount", 11),
    ),
    "bags above the allowance are paid for": (
        f"input.paid_bags >= input.bags - {_FREE_BAGS}",
        ("lookups", "user", "tier", "regular"),
    ),
    "the payments add up to fares, insurance and bags": (
        "sum(input.payments.map(a, a.amount)) == (sum(lookups.flights.map(a, a.prices[input.cabin]))"
        ' + {"true": 30, "false": 0}[input.insured]) * size(input.passengers) + input.paid_bags * 50',
        ("input", "insured", False),
    ),
    "every flight is open, has seats, and leaves in two hours or more": (
        'lookups.flights.all(a, a.status == "available" && a.seats[input.cabin] >= size(input.passengers)'
        ' && timestamp(a.leaves, "America/New_York") - now >= duration("2h"))',
        ("lookups", "flights", 1, "leaves", "2026-05-15T17:59:00"),
    ),
    "a round trip starts and ends where it did": (
        "lookups.flights[0].from == lookups.trip.from"
        " && lookups.flights[size(lookups.flights) - 1].to == lookups.trip.from",
        ("lookups", "flights", 1, "to", "BOS"),
    ),
    "the return is within 30 days": (
        'input.flights[size(input.flights) - 1].date - input.flights[0].date <= duration("720h")',
        ("input", "flights", 1, "date", "2026-06-20"),
    ),
    "basic economy keeps its flights": (
        'lookups.trip.cabin == "basic" ? input.flights.all(a,'
        " lookups.trip.flights.exists(b, b.number == a.number && b.date == a.date)) : true",
        ("lookups", "trip", "cabin", "basic"),
    ),
    "cancel within a day, in business, or insured for the reason, and only if nothing was flown": (
        '!lookups.flights.exists(a, a.status in ["flying", "landed"]) && ('
        'now - timestamp(lookups.trip.booked, "-05:00") <= duration("24h")'
        ' || lookups.trip.cabin == "business"'
        ' || (lookups.trip.insured == true && input.reason in ["health", "weather"]))',
        ("lookups", "trip", "booked", "2026-05-14T14:59:00"),
    ),
    "one voucher a conversation, of 100 a passenger": (
        "!has(session.voucher) && input.amount == size(input.passengers) * 100",
        ("session", "voucher", "v1"),
    ),
}


@pytest.mark.parametrize(("source", "breach"), RULES.values(), ids=list(RULES))
def test_a_rule_is_rows_and_tells_a_good_call_from_a_bad_one(source, breach):
    stored, schema = conditions.parse(source).source, schemas.with_fields_of(DATA, {})
    assert expressions.check(stored, guards.ROOTS, is_condition=True) is None
    assert [*conditions.gaps(stored), *conditions.problems(stored, schema)] == []
    assert list(checks.undeclared_item_fields(stored, schema)) == []
    assert expressions.holds(stored, DATA, is_strict=True)
    *path, key, value = breach
    owner = breached = copy.deepcopy(DATA)
    for step in path:
        owner = owner[step]
    owner[key] = value
    assert not expressions.holds(stored, breached, is_strict=True)
