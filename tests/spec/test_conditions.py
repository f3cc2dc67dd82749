"""Rows become CEL, come back from it, and decide what they say."""

import random
from datetime import UTC, datetime

import pytest

from skills_app.spec import conditions, expressions, guards, jsontext
from skills_app.spec.conditions import checks, rows
from skills_app.spec.conditions.rows import (
    Aggregate,
    Calculation,
    Clause,
    Condition,
    Duration,
    Each,
    Elapsed,
    Keyed,
    OneItem,
    Pairs,
    Table,
)
from tests.support.builders import TEXT, object_of

TRIP = {
    "tier": "gold",
    "cabin": "economy",
    "booked": "2026-05-14T09:00:00",
    "insured": False,
    "note": "",
    "flights": [
        {"status": "landed", "price": 120.1, "at": "2026-05-16T12:00:00Z"},
        {"status": "open", "price": "80.20"},
    ],
    "cards": {"gift_1": {"source": "gift", "balance": 200}, "card_2": {"source": "card"}},
}
DATA = {
    "input": {"card": "gift_1", "bags": 4, "people": ["a", "b"], "pay": ["voucher_1", "voucher_2", "card_2"]},
    "session": {"user": "mia"},
    "lookups": {"trip": TRIP},
    "now": datetime(2026, 5, 15, 12, tzinfo=UTC).isoformat(),
}
FLIGHTS, CARDS, BOOKED = "lookups.trip.flights", "lookups.trip.cards", "lookups.trip.booked"
BAGS = Table(
    "lookups.trip.tier",
    ("gold", "plain"),
    (("2", "3"), ("0", "1")),
    "lookups.trip.cabin",
    ("economy", "first"),
)


def where(*parts):
    return Condition((Clause(*parts),))


def count(items, condition=None):
    return Aggregate("count", items, "it", "it", condition)


FLOWN, GIFT = where("it.status", "is", '"landed"'), Clause("input.card", "starts_with", '"gift"')
PRICES, BALANCE = Aggregate("sum", FLIGHTS, "it", "it.price"), Keyed(CARDS, "input.card", ("balance",))
TRAVELLERS, FIRST_AT = Pairs("input.people", FLIGHTS), OneItem("first", FLIGHTS, "it", rest=("at",))
VERDICTS = [
    (Clause("lookups.trip.tier", "one_of", '["gold","silver"]'), True),
    (Clause("lookups.trip.tier", "not_one_of", '["gold","silver"]'), False),
    (Clause("input.card", "one_of", CARDS), True),
    (Clause("session.user", "not_one_of", "input.people"), True),
    (Clause("input.people", "includes", '"a"'), True),
    (Clause("input.people", "not_includes", '"a"'), False),
    (GIFT, True),
    (Clause("input.card", "not_starts_with", '"gift"'), False),
    (Clause("input.card", "ends_with", '"gift"'), False),
    (Clause("input.card", "not_ends_with", '"gift"'), True),
    (Clause("input.card", "not_contains", '"ft_"'), False),
    (Clause("session.user", "set"), True),
    (Clause("session.voucher", "set"), False),
    (Clause("session.voucher", "not_set"), True),
    (Clause(Keyed(CARDS, "input.card", ("limit",)), "set"), False),
    (Clause("lookups.trip.gone", "unset_or_empty"), True),
    (Clause("lookups.trip.note", "unset_or_empty"), True),
    (Clause("lookups.trip.tier", "unset_or_empty"), False),
    (Clause("lookups.trip.gone", "set_and_filled"), False),
    (Clause("lookups.trip.tier", "set_and_filled"), True),
    (Clause("lookups.trip.insured", "yes"), False),
    (Clause("lookups.trip.insured", "no"), True),
    (Each("every", FLIGHTS, "it", FLOWN), False),
    (Each("every", FLIGHTS, "it", where("it.price", "above", "80")), True),
    (Each("some", FLIGHTS, "it", FLOWN), True),
    (Each("none", FLIGHTS, "it", FLOWN), False),
    (Each("none", FLIGHTS, "it", where("it.price", "above", "500")), True),
    (
        Each("some", "input.pay", "it", Condition((Each("some", CARDS, "it2", where("it2", "is", "it")),))),
        True,
    ),
    (Clause(count("input.people"), "is", count(FLIGHTS)), True),
    (Clause(count("input.people"), "is", count("input.pay")), False),
    (Clause(count("input.pay", where("it", "starts_with", '"voucher"')), "at_most", "1"), False),
    (Clause(count("input.pay", where("it", "starts_with", '"card"')), "at_most", "1"), True),
    (Clause(PRICES, "is", "200.3"), True),
    (Clause(PRICES, "at_most", BALANCE), False),
    (Clause(Aggregate("sum", FLIGHTS, "it", "it.price", FLOWN), "at_most", BALANCE), True),
    (Clause(Aggregate("min", FLIGHTS, "it", "it.price"), "is", "80.2"), True),
    (Clause(Aggregate("max", FLIGHTS, "it", "it.price"), "below", "120"), False),
    (Clause(OneItem("first", FLIGHTS, "it", rest=("status",)), "is", '"landed"'), True),
    (Clause(OneItem("last", FLIGHTS, "it", rest=("status",)), "is", '"landed"'), False),
    (Clause(OneItem("last", FLIGHTS, "it", FLOWN, ("price",)), "is", "120.1"), True),
    (Clause(OneItem("first", "input.pay", "it", where("it", "contains", '"2"')), "is", '"voucher_2"'), True),
    (Each("some", TRAVELLERS, "it", where("it.first", "is", '"b"')), True),
    (
        Clause(
            OneItem("first", TRAVELLERS, "it", where("it.first", "is", '"b"'), ("second", "price")),
            "is",
            "80.2",
        ),
        True,
    ),
    (Clause(Table("lookups.trip.insured", ("true", "false"), (("30",), ("0",))), "is", "0"), True),
    (Clause("input.bags", "at_most", BAGS), False),
    (Clause("input.bags", "at_most", Calculation(BAGS, "*", count("input.people"))), True),
    (
        Clause("lookups.trip.cabin", "one_of", Table("lookups.trip.tier", ("gold",), (('["economy"]',),))),
        True,
    ),
    (Clause(Calculation("10", "-", Calculation("input.bags", "-", "1")), "is", "7"), True),
    (Clause(Elapsed("since", BOOKED, "-05:00"), "at_most", Duration(24 * 60)), True),
    (Clause(Elapsed("since", BOOKED, "Asia/Shanghai"), "at_most", Duration(24 * 60)), False),
    (Clause(Elapsed("until", FIRST_AT), "at_least", Duration(24 * 60)), True),
    (Clause(Elapsed("until", FIRST_AT), "at_least", Duration(24 * 60 + 1)), False),
    (Condition((GIFT, Clause(BALANCE, "at_least", "201")), "when"), False),
    (Condition((GIFT, Clause(BALANCE, "at_least", "200"), Clause("input.bags", "is", "4")), "when"), True),
    (Condition((Clause("input.bags", "is", "0"), Clause("input.gone", "is", "1")), "when"), True),
    (Condition((Clause("input.bags", "is", "0"), Condition((GIFT, GIFT), "any"))), False),
]


@pytest.mark.parametrize(("row", "verdict"), VERDICTS, ids=lambda each: getattr(each, "source", ""))
def test_each_kind_of_row_decides_what_it_says(row, verdict):
    condition = row if isinstance(row, Condition) else Condition((row,))
    assert conditions.parse(row.source) == condition
    assert expressions.check(row.source, guards.ROOTS, is_condition=True) is None
    assert expressions.holds(row.source, DATA, is_strict=True) is verdict


@pytest.mark.parametrize(
    "row",
    [
        Clause("input.bags", "at_most", Table("input.card", ("gold",), (("1",),))),
        Clause(Keyed(CARDS, "session.user", ("balance",)), "at_least", "0"),
        Clause("input.gone", "not_one_of", '["a"]'),
        Each("none", "input.gone", "it", FLOWN),
        Each("every", Pairs("input.people", "input.pay"), "it", where("it.first", "is_not", "it.second")),
        Each("every", Pairs("input.card", "input.card"), "it", where("it.first", "is", "it.second")),
        Clause(OneItem("last", FLIGHTS, "it", where("it.price", "above", "500"), ("price",)), "above", "0"),
        Each("none", FLIGHTS, "it", where("it.gone", "is", "1")),
        Clause(Elapsed("since", BOOKED), "at_most", Duration(24 * 60)),
    ],
)
def test_a_row_without_a_sound_answer_stops_a_guard(row):
    with pytest.raises(expressions.EvaluationError):
        expressions.holds(row.source, DATA, is_strict=True)


class RandomRows:
    """Builds conditions as the form does, with awkward names and texts."""

    NAMES = ("a", "in", "FIELD", "it", "now", "名字", "a b", 'x"y', 1)
    TEXTS = ("", "a", "VALUE", " && ", "\\", '"', "\n", "退款", "_", "😀", "// no")

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice

    def condition(self, depth, loops, joints=("all", "any", "when")):
        if depth <= 0 or self.chance.random() < 0.4:
            return Condition((self.row(depth, loops, ()),))
        return self.group(depth, loops, self.pick(joints))

    def group(self, depth, loops, joint):
        # A group within one of its own kind is the same as its rows.
        others = [each for each in ("all", "any", "when") if each != ("any" if joint == "any" else "all")]
        return Condition(tuple(self.row(depth - 1, loops, others) for _ in range(self.pick([2, 3]))), joint)

    def row(self, depth, loops, joints):
        kind = self.chance.random() if depth > 0 else 1
        if kind < 0.2 and joints:
            return self.group(depth, loops, self.pick(joints))
        if kind < 0.4:
            inner = self.condition(depth - 1, loops + 1)
            return Each(self.pick(["every", "some", "none"]), self.field(loops), rows.variable(loops), inner)
        operator, field = self.pick(list(rows.OPERATORS)), self.found(depth, loops)
        if operator in rows.WITHOUT_VALUE:
            return Clause(self.field(loops) + f".z{self.chance.randrange(10**6)}", operator)
        if operator in rows.AMONG:
            return Clause(
                field, operator, jsontext.dumps([self.literal() for _ in range(self.pick([0, 1, 3]))])
            )
        if operator in rows.OF_LISTS or self.chance.random() < 0.5:
            return Clause(field, operator, jsontext.dumps(self.literal()))
        return Clause(
            field, operator, self.pick([self.found(depth, loops), Duration(self.pick([0, 90, 4320]))])
        )

    def literal(self):
        return self.pick([*self.TEXTS, 0, -3, 2.5, 1e22, 10**20, -(10**20), True, False])

    def field(self, loops):
        root = self.pick(["input", "lookups", "steps", *map(rows.variable, range(loops))])
        return expressions.spelled((root, *self.chance.choices(self.NAMES, k=self.pick([1, 2]))))

    def found(self, depth, loops):
        kind, variable = self.chance.randrange(12) if depth > 0 else 9, rows.variable(loops)
        if kind == 0:
            return Keyed(
                self.field(loops),
                self.field(loops),
                tuple(self.chance.choices(self.NAMES, k=self.pick([0, 2]))),
            )
        if kind in (1, 2):
            function, test = self.pick(["count", "sum", "min", "max"]), self.condition(depth - 1, loops + 1)
            of = variable if function == "count" else self.pick([variable, self.found(depth - 1, loops + 1)])
            return Aggregate(function, self.field(loops), variable, of, self.pick([None, test]))
        if kind == 3:
            names, columns = (tuple(self.chance.sample(self.TEXTS, self.pick(n))) for n in ([1, 3], [0, 2]))
            cells = tuple(tuple(self.pick(["", "1", '"a"', "[1]"]) for _ in columns or "x") for _ in names)
            return Table(self.field(loops), names, cells, self.field(loops) if columns else "", columns)
        if kind == 4:
            return Elapsed(self.pick(["since", "until"]), self.field(loops), self.pick(["", "+08:00"]))
        if kind == 5:
            return Calculation(
                self.pick(["-1", self.found(depth - 1, loops)]),
                self.pick("+-*/"),
                self.found(depth - 1, loops),
            )
        if kind == 7:
            test = self.pick([None, self.condition(depth - 1, loops + 1)])
            rest = tuple(self.chance.choices(self.NAMES, k=self.pick([0, 2])))
            return OneItem(self.pick(["first", "last"]), self.field(loops), variable, test, rest)
        if kind == 8:
            return Pairs(self.field(loops), self.found(depth - 1, loops))
        return "" if kind == 6 else self.field(loops)


def test_any_rows_come_back_from_their_cel():
    for seed in range(600):
        condition = RandomRows(seed).condition(3, 0)
        assert conditions.parse(condition.source) == condition, (seed, condition.source)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("lookups.order.user_id==session.user_id", "lookups.order.user_id == session.user_id"),
        (
            "sum(lookups.products.map(p, p.price)) <= 500 "
            "&& now - timestamp(lookups.order.paid_at) <= duration('720h')",
            "sum(lookups.products.map(it, it.price)) <= 500 "
            '&& now - timestamp(lookups.order.paid_at) <= duration("720h")',
        ),
        ("(input['a'] in ['x',\n 'y'])", 'input.a in ["x","y"]'),
        ("500 >= input.a", "input.a <= 500"),
        ("!(input.a > 1) || input.b", "input.a > 1 ? input.b : true"),
        ("input.a.exists_one(x, x > 1)", "size(input.a.filter(it, it > 1)) == 1"),
        ("input.a.filter(x, x.b).size() > 0", "size(input.a.filter(it, it.b)) > 0"),
        ("sum(input.a.map(x, x.b, x.c)) > 0", "sum(input.a.filter(it, it.b).map(it, it.c)) > 0"),
        ("input.a.all(it2, it2.b.all(it, it < it2.c))", "input.a.all(it, it.b.all(it2, it2 < it.c))"),
        ("input.a.all(x, x.all(x, x))", "input.a.all(it, it.all(it2, it2))"),
        (
            "{'a': {'x': 1, 'y': 2}, 'b': {'y': 4, 'x': 3}}[input.a][input.b] > 1",
            '{"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}}[input.a][input.b] > 1',
        ),
        ("now - timestamp(input.a) < duration('1h30m')", 'now - timestamp(input.a) < duration("90m")'),
    ],
)
def test_a_formula_that_is_typed_another_way_is_read_as_rows(typed, stored):
    assert conditions.parse(typed).source == stored


@pytest.mark.parametrize(
    "source",
    [
        "true",
        "input.a ==",
        "other.a == 1",
        "it.a == 1",
        "input.a.matches('x')",
        "input.a % 2 == 0",
        "!(input.a && input.b)",
        "!input.a.all(x, x)",
        "input.a ? input.b : false",
        "input.a == b'x'",
        "size(input.a.map(x, x.b).filter(x, x > 1)) > 0",
        "size(input.a.filter(x, x > 1).filter(x, x < 5)) > 0",
        "{'a': {'x': 1}, 'b': {'y': 2}}[input.a][input.b] > 1",
        "{1: 2}[input.a] > 1",
        "now - timestamp(input.a) < duration('90s')",
        "input.a" + " + 1" * 20 + " > 0",
    ],
)
def test_a_formula_that_rows_cannot_say_has_none(source):
    assert conditions.parse(source) is None


def test_conditions_that_the_first_rows_stored_keep_their_rows_and_text():
    stored = {
        'steps.a.b != "x"': Clause("steps.a.b", "is_not", '"x"'),
        'reply["错误"].contains("a")': Clause('reply["错误"]', "contains", '"a"'),
        "input.id in steps.a.ids": Clause("steps.a.ids", "includes", "input.id"),
        "7 in each.a": Clause("each.a", "includes", "7"),
        'errors.a in [null, "", [], {}]': Clause("errors.a", "empty"),
        '!(steps.a[0] in [null, "", [], {}])': Clause(OneItem("first", "steps.a", "it"), "filled"),
        "status >= 500": Clause("status", "at_least", "500"),
    }
    for joint, separator in (("all", " && "), ("any", " || ")):
        parsed = conditions.parse(separator.join(stored))
        assert (parsed, parsed.source) == (Condition(tuple(stored.values()), joint), separator.join(stored))


NUMBER = {"type": "number"}
SCHEMA = object_of(
    input=object_of(
        n=NUMBER,
        word=TEXT,
        lines={"type": "array", "items": object_of(price=NUMBER, ok={"type": "boolean"})},
        cards={"type": "object", "additionalProperties": object_of(balance=NUMBER)},
    ),
    now=TEXT,
)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("input.lines.all(x, x.price > input.n && x.ok) && input.word in input.cards", ""),
        ('"a" in input.cards && size(input.word) < 9 && input.word in [1, "a"]', ""),
        ("input.cards[input.word].balance >= sum(input.lines.map(x, x.price)) * 2", ""),
        ("input.lines.all(x, x.ok > 1)", "it.ok cannot be compared"),
        ('input.cards[input.word].balance == "a"', "cannot be compared"),
        ('size(input.lines) == "a"', "cannot be compared"),
        ('input.n in [1, "a"]', "cannot be compared"),
        ("input.word in input.n", "cannot be compared"),
        ('input.n.startsWith("a")', "cannot be compared"),
        ("now - timestamp(input.word) <= 24", "cannot be compared"),
        ("input.n.exists(x, x)", "input.n is not a list."),
        ("pairs(input.lines, input.n).all(x, x.first.ok)", "input.n is not a list."),
        ("pairs(input.lines, input.lines).all(x, x.second.ok > 1)", "cannot be compared"),
        ("input.lines.filter(x, x.price > 1)[0].ok > 1", "cannot be compared"),
        ("input.n", "must come to yes or no"),
        ("input.n > 1 && _ == _", "not finished"),
        ('{"a": _}[input.word] > 1', "not finished"),
        ('{"": 1}[input.word] > 1', "a heading"),
        ('{"a": 1, "a": 2}[input.word] > 1', "the heading a twice"),
        ("input.word in []", "at least one value"),
        ('input.lines.all(x, x.name > "1,200")', "not an amount or a time"),
    ],
)
def test_what_is_wrong_with_rows_is_named(source, problem):
    found = [each.text() for each in list(conditions.gaps(source)) or conditions.problems(source, SCHEMA)]
    assert [problem in each for each in found] == [True] * bool(problem)


def test_a_field_that_items_do_not_declare_is_found():
    source = "input.lines.all(x, x.cost > x.price) && input.cards[input.word].limit > 0"
    source += " && input.lines.filter(x, x.ok)[0].tax > input.lines[0].price"
    assert list(checks.undeclared_item_fields(source, SCHEMA)) == ["cost", "limit", "tax"]
