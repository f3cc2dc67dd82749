import json
import math

import pytest

from skills_app.routing import regression, ridge
from skills_app.routing.regression import GateReport
from tests.routing.helpers import router, shop
from tests.support.builders import REFUNDS

MONEY_BACK, REFUND_PARCEL = (case["message"] for case in REFUNDS["cases"])
THIEF = {"keywords": ["parcel"]}
COPYCAT = {"examples": [MONEY_BACK]}


def compare(before, after, **options):
    return regression.compare(router(before), router(after), **options)


def blocked(report):
    return [(case.message, case.why) for case in report.blocking]


def with_case(message, **fields):
    return {"cases": [{"message": message, **fields}]}


def test_a_harmless_edit_moves_nothing():
    report = compare(shop(), shop(sizes={"examples": ["How long are the sleeves"]}))
    assert report == GateReport(2, 2, 2, 2, [])


def test_a_stolen_message_blocks_and_says_where_it_went():
    report = compare(shop(), shop(delivery=THIEF))
    assert blocked(report) == [(MONEY_BACK, "keyword"), (REFUND_PARCEL, "keyword")]
    assert (report.passed_before, report.passed_after) == (2, 0)
    case = report.moved[0]
    assert (case.skill, case.before.first, case.after.first) == ("refunds", "refunds", "delivery")
    assert GateReport.from_json(json.loads(json.dumps(report.as_json()))) == report


def test_a_negative_keyword_mends_the_theft():
    assert not compare(shop(), shop(delivery=THIEF | {"negative_keywords": ["refund", "money back"]})).moved


def test_a_veto_of_its_own_case_blocks():
    report = compare(shop(), shop(refunds={"negative_keywords": ["please"]}))
    assert blocked(report) == [(REFUND_PARCEL, "keyword")]


def test_a_priority_that_reorders_keywords_blocks():
    report = compare(shop(refunds=THIEF, sizes=THIEF), shop(refunds=THIEF, sizes=THIEF | {"priority": 1}))
    assert [case.why for case in report.blocking] == ["keyword", "keyword"]


def test_a_margin_that_falls_by_more_than_noise_blocks():
    assert (MONEY_BACK, "margin") in blocked(compare(shop(), shop(delivery=COPYCAT)))


@pytest.mark.parametrize(("must_pass", "why"), [(False, None), (True, "must_pass")])
def test_a_failure_within_noise_is_shown_and_blocks_only_if_it_must_pass(monkeypatch, must_pass, why):
    monkeypatch.setattr(ridge, "refitting_noise", lambda _texts: math.inf)
    refunds = with_case(MONEY_BACK, must_pass=must_pass)
    [case] = compare(shop(refunds=refunds), shop(refunds=refunds, delivery=COPYCAT)).moved
    assert (case.newly_fails, case.why) == (True, why)


@pytest.mark.parametrize(("must_pass", "why"), [(False, None), (True, "must_pass")])
def test_a_new_case_that_fails_blocks_only_if_it_must_pass(must_pass, why):
    [case] = compare(shop(), shop(sizes=with_case("Which volcano erupted", must_pass=must_pass))).moved
    assert (case.is_new, case.newly_fails, case.why) == (True, True, why)


def test_a_case_that_failed_already_holds_nobody_up():
    sizes = with_case("Which volcano erupted", must_pass=True)
    assert not compare(shop(sizes=sizes), shop(sizes=sizes, gift_wrap={"title": "Wrapping"})).moved


def test_a_served_case_may_move_down_without_failing():
    refunds = with_case(MONEY_BACK, expect="served")
    [case] = compare(shop(refunds=refunds), shop(refunds=refunds, delivery=THIEF)).moved
    assert (case.after.first, case.passes, case.blocks) == ("delivery", True, False)


@pytest.mark.parametrize(
    ("change", "why"), [({"keywords": ["volcano"]}, "keyword"), ({"examples": ["volcano erupted"]}, "margin")]
)
def test_serving_what_must_not_be_served_blocks(change, why):
    sizes = with_case("Which volcano erupted", expect="not_served")
    assert blocked(compare(shop(sizes=sizes), shop(sizes=sizes | change))) == [("Which volcano erupted", why)]


def test_a_mended_case_is_shown():
    report = compare(shop(delivery=THIEF), shop())
    assert [(case.passed_before, case.passes) for case in report.moved] == [(False, True)] * 2


def test_a_removed_skill_takes_its_cases_with_it():
    assert compare(shop(), shop(refunds=None)) == GateReport(2, 2, 0, 0, [])


def test_a_renamed_skill_keeps_its_cases():
    renamed = {"refunds": "repay"}
    assert not compare(shop(), shop(refunds=None, repay=REFUNDS), renamed=renamed).moved
    assert compare(shop(), shop(refunds=None, repay=REFUNDS, delivery=THIEF), renamed=renamed).blocks
