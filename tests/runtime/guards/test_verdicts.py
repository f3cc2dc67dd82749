"""A guard means what its reader thinks, or it has no answer."""

from datetime import UTC, datetime

import pytest

from skills_app.runtime.guards import verdicts
from skills_app.spec import guard_checks
from skills_app.spec.guards import Guard
from tests.support import builders

GIVEN = {
    "nothing": None,
    "level": "high",
    "amounts": ["0.10", 0.2],
    "items": [{"kind": "book", "price": 5}, {"price": 7}],
    "nulls": [{"kind": "book"}, {"kind": None}],
    "words": ["a", None],
    "none": [],
    "made": "2031-05-14T15:00:00",
    "day": "2031-05-01",
}
NOW = datetime(2031, 5, 15, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("outcome", "require"),
    [
        ("unknown", "input.absent != 'x'"),
        ("unknown", "!(input.absent == 'x')"),
        ("unknown", "input.nothing != 'x'"),
        ("unknown", "input.nothing == input.nothing"),
        ("unknown", "!(input.nothing in ['x'])"),
        ("unknown", "!('x' in input.words)"),
        ("unknown", "!input.nothing"),
        ("unknown", "size(input.nothing) == 0"),
        ("unknown", "input.absent.all(each, each > 0)"),
        ("unknown", "input.items.all(each, each.kind != 'gun')"),
        ("unknown", "!input.items.exists(each, each.kind == 'gun')"),
        ("unknown", "size(input.items.filter(each, each.kind == 'gun')) == 0"),
        ("unknown", "input.nulls.all(each, each.kind != 'gun')"),
        ("unknown", "input.nulls.all(each, !(each.kind in ['gun']))"),
        ("unknown", "!('gun' in input.nulls.map(each, each.kind))"),
        ("unknown", "sum(input.nulls.map(each, each.kind)) < 9"),
        ("unknown", "max(input.none) < 9"),
        ("unknown", "input.level > 'low'"),
        ("unknown", "max([input.level, 'low']) == 'low'"),
        ("unknown", "session.user_id != 'x'"),
        ("unknown", "context.user_id != 'x'"),
        ("unknown", "now - timestamp(input.made) <= duration('24h')"),
        ("passed", "now - timestamp(input.made, '-05:00') <= duration('24h')"),
        ("failed", "now - timestamp(input.made, 'Asia/Shanghai') <= duration('24h')"),
        ("passed", "timestamp('2031-05-15T15:00:00') - timestamp(input.made) <= duration('24h')"),
        ("passed", "now - timestamp(input.day) <= duration('720h')"),
        ("passed", "sum(input.amounts) == 0.3 && min(input.amounts) == 0.1 && sum(input.none) == 0"),
        ("passed", "input.nothing == null && !has(input.absent) && !has(session.user_id)"),
        ("passed", "input.items.all(each, !has(each.kind) || each.kind == 'book')"),
        ("passed", "input.absent > 1 || input.level == 'high'"),
        ("passed", "'a' in input.words && null in input.words && input.nothing in ['x', null]"),
        ("failed", "input.items.all(each, each.kind == 'gun')"),
    ],
)
def test_what_a_formula_comes_to(outcome, require):
    verdict = verdicts.judge(Guard(require=require), verdicts.call_data(GIVEN, {}, {}, NOW))
    assert verdict.outcome == outcome, verdict.reason


def test_a_test_whose_time_has_no_offset_cannot_ship_since_it_would_always_be_stopped():
    cases = [{"now": "2031-05-01T09:00", "allowed": False}]
    skill = builders.skill(guards=[{"title": "Any", "require": "true", "cases": cases}])
    assert [each.path for each in guard_checks.blockers(skill)] == [("guards", 0, "cases", 0, "now")]


def test_a_message_quotes_a_looked_up_item_as_a_formula_spells_it():
    guard = Guard(require="false", message="{lookups.trip.legs[1].to}, {lookups.trip.legs.0.to}")
    data = verdicts.call_data({}, {}, {}, NOW) | {"lookups": {"trip": {"legs": [{"to": "A"}, {"to": "B"}]}}}
    assert verdicts.judge(guard, data).message == "B, A"


@pytest.mark.parametrize(
    ("require", "words", "is_misstated"),
    [
        ("input.amount <= 300", "Refunds over 500 need a supervisor.", True),
        ("input.amount <= 300", "退款超过500元须主管批准", True),
        ("input.amount <= 300", "At most 1,200.50", True),
        ("now - timestamp(input.at) <= duration('336h')", "Within 30 days", True),
        ("now - timestamp(input.at) <= duration('336h')", "Within 2 weeks", False),
        ("input.amount <= 1200.5", "At most 1,200.50 for 2 people", False),
        ("input.cents <= 50000", "At most $500", False),
        ("size(input.people) < 6", "At most 5 people", False),
        ("input.amount <= 50000", "Rule 7: 5万, since 2030-01-31 (2). Call 400-820-8820 {input.a.0}", False),
        ("input.amount <= 300 || input.is_vip", "Over 500", False),
    ],
)
def test_words_that_name_another_limit_than_the_condition_are_noticed(require, words, is_misstated):
    found = guard_checks.limits_misstated(Guard(title=words, message=words, require=require))
    assert [each.path for each in found] == [("title",), ("message",)] * is_misstated
