import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_app.routing.conversation import Turn
from skills_app.routing.decisions import Decision
from skills_app.routing.encoders import NoEncoder
from skills_app.routing.index import fit
from skills_app.routing.router import Router

from .helpers import names, router, shop

WANTS_REFUND = "I want my money back for the parcel"
PARCEL = {"keywords": ["parcel"]}


def test_the_model_names_its_score_and_the_nearest_example():
    decision = router(shop()).route(WANTS_REFUND)
    first = decision.served[0]
    assert (first.name, first.cause, first.evidence) == ("refunds", "model", "I want my money back")
    assert f"{first.score:.2f}" in first.reason.text()
    assert f"reaches the cut-off of {decision.cut_off:.2f}" in decision.reason.text()


def test_a_stray_message_is_ranked_but_not_served():
    decision = router(shop()).route("Which volcano erupted last century")
    assert (decision.served, len(decision.ranked)) == ([], 3)
    assert f"{decision.best_score:.2f}, is under the cut-off" in decision.reason.text()


@pytest.mark.parametrize("message", ["hello", "Thanks!", "你好"])
def test_small_talk_gets_no_skill(message):
    decision = router(shop()).route(message)
    assert (decision.served, decision.small_talk) == ([], True)
    assert "small talk" in decision.reason.text()


def test_a_skill_may_claim_a_greeting():
    assert router(shop(welcome={"examples": ["hello", "hi there"]})).route("hello").first == "welcome"


def test_a_keyword_comes_first_and_the_model_fills_the_places_left():
    decision = router(shop(sizes=PARCEL)).route(WANTS_REFUND)
    assert [(pick.name, pick.cause) for pick in decision.served[:2]] == [
        ("sizes", "keyword"),
        ("refunds", "model"),
    ]
    assert "keyword “parcel”" in decision.reason.text()


def test_under_the_cut_off_only_rules_serve():
    decision = router(shop(sizes={"patterns": [r"zq\d"]})).route("zq7")
    assert names(decision.served) == ["sizes"]
    assert r"pattern “zq\d”" in decision.reason.text()


def test_keyword_hits_go_by_priority_and_then_by_score():
    skills = shop(delivery=PARCEL, refunds=PARCEL, sizes=PARCEL | {"priority": 1})
    assert names(router(skills).route(WANTS_REFUND).served) == ["sizes", "refunds", "delivery"]


def test_priority_alone_lifts_no_skill():
    assert router(shop(sizes={"priority": 9})).route(WANTS_REFUND).first == "refunds"


@pytest.mark.parametrize("most", [1, 2, 4])
def test_the_number_served_is_a_setting(most):
    decision = router(shop(), most_skills=most).route(WANTS_REFUND)
    assert (len(decision.served), len(decision.ranked)) == (most, 3)


def test_a_veto_beats_the_model_and_is_named():
    decision = router(shop(refunds={"negative_keywords": ["parcel"]})).route(WANTS_REFUND)
    assert (decision.served, names(decision.vetoed)) == ([], ["refunds"])
    assert "refunds was ruled out by its negative keyword “parcel”" in decision.reason.text()


def test_a_skill_out_of_sight_takes_no_place_and_opens_no_door():
    decision = router(shop(refunds=PARCEL)).route(WANTS_REFUND, visible={"sizes", "delivery"})
    assert (decision.served, sorted(names(decision.ranked))) == ([], ["delivery", "sizes"])


def test_without_an_index_rules_still_route():
    unfitted = Router(shop(sizes=PARCEL), None, NoEncoder())
    assert names(unfitted.route(WANTS_REFUND).served) == ["sizes"]
    assert "no skill to compare" in unfitted.route("money back").reason.text()


def test_a_stale_index_serves_no_removed_skill_and_quotes_no_removed_example():
    index = fit(shop(), NoEncoder())
    assert "refunds" not in str(Router(shop(refunds=None), index, NoEncoder()).route(WANTS_REFUND))
    first = Router(shop(refunds={"examples": []}), index, NoEncoder()).route(WANTS_REFUND).served[0]
    assert first.evidence == "Use when a buyer wants money back for an order."


@pytest.fixture(scope="module")
def ruled():
    return router(shop(sizes=PARCEL, refunds={"negative_keywords": ["card"]}), most_skills=2)


phrases = st.sampled_from(["money back", "parcel", "card", "shipping", "礼物", "A1001", "\ud800", "\0"])
messages = st.lists(phrases | st.text(max_size=6), max_size=4).map(" ".join)
some_skills = st.lists(st.sampled_from(["refunds", "delivery", "sizes", "gift_wrap", "gone"]), unique=True)


@given(messages, some_skills, some_skills)
def test_any_decision_keeps_the_rules(ruled, message, visible, previous):
    decision = ruled.route_turn(Turn(message), dict.fromkeys(previous, 0.5), visible=visible)
    served = names(decision.served)
    assert len(set(served)) == len(served) <= 2
    assert served == names(decision.ranked)[: len(served)]
    assert set(names(decision.ranked + decision.vetoed)) <= set(visible) - {"gone"}
    assert not set(served) & set(names(decision.vetoed))
    assert all(each.reason.text() for each in (decision, *decision.ranked, *decision.vetoed))
    assert Decision.from_json(json.loads(json.dumps(decision.as_json(), allow_nan=False))) == decision


@given(st.lists(messages, max_size=4))
def test_a_batch_routes_as_its_messages_do_alone(ruled, batch):
    assert ruled.route_many(batch) == [ruled.route(message) for message in batch]


@given(messages, st.sampled_from(["refunds", "delivery", "sizes"]))
def test_a_lead_is_positive_only_for_a_skill_that_is_served(ruled, message, name):
    [weighing] = ruled.weigh([message])
    served = names(ruled.decide(weighing).served)
    for places in (1, 2):
        lead = ruled.lead(weighing, name, places)
        assert lead == 0 or (lead > 0) == (name in served[:places])
