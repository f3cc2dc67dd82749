"""Routing a turn by what came before it, and messages that hold two requests."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_app.routing.conversation import Turn

from .helpers import names, router, shop

REFUND, SHIPPING, WRAP = "I want my money back", "How long does shipping take", "Do you offer gift wrap"


@pytest.fixture(scope="module")
def ruled():
    return router(shop(sizes={"keywords": ["parcel"]}, refunds={"negative_keywords": ["card"]}))


def last(routing, *turns, **options):
    return routing.replay([Turn(each) if isinstance(each, str) else each for each in turns], **options)[-1]


def first(decision):
    return decision.served[0].name, decision.served[0].cause


@pytest.mark.parametrize(
    "message", ["20261225001", "A1001", "it's A-77310", "pat@mail.test", "yes", "the blue one", "那明天呢"]
)
def test_a_follow_up_keeps_the_subject(ruled, message):
    decision = last(ruled, REFUND, message)
    assert (first(decision), decision.is_follow_up) == (("refunds", "follow_up"), True)
    assert "follows up" in decision.reason.text()


def test_the_subject_lasts_through_many_answers_and_an_aside(ruled):
    assert last(ruled, REFUND, "A1001", "thanks", "the blue one", "tomorrow", "yes").first == "refunds"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (SHIPPING, "delivery"),
        ("parcel A1001", "sizes"),
        ("thanks", None),
        ("Which volcano erupted most often during the last two centuries", None),
    ],
)
def test_a_change_of_subject_leaves_it(ruled, message, expected):
    decision = last(ruled, REFUND, message)
    assert (decision.first, decision.is_follow_up) == (expected, False)


@pytest.mark.parametrize(
    ("reply", "message", "is_kept"),
    [
        ("确认吗？", "hao de", True),
        ("Shall I go ahead?", "great, thanks!", True),
        ("It takes 2 days.", "great, thanks!", False),
        ("Anything else?", "no, goodbye", False),
        ("还有别的吗？", "没有了，再见", False),
        ("It is on its way back to you.", f"OK. {SHIPPING}?", True),
        ("已经退到招商银行卡。", "招商银行的 parcel 到哪里了", True),
    ],
)
def test_a_message_that_takes_up_the_reply_keeps_the_subject(ruled, reply, message, is_kept):
    assert ("refunds" in names(last(ruled, REFUND, Turn(message, reply)).served)) == is_kept


def test_an_answer_to_a_question_does_not_turn_to_a_skill_that_the_question_names(ruled):
    assert last(ruled, REFUND, Turn("A1001", "Which parcel?")).first == "refunds"


def test_calling_a_skill_that_is_always_offered_is_no_change_of_subject():
    routing = router(shop(sizes={"offer": "always"}))
    assert last(routing, REFUND, *[Turn("A1001", called=["sizes"])] * 6).first == "refunds"


def test_a_follow_up_keeps_nothing_vetoed_hidden_or_gone(ruled):
    assert "refunds" not in names(last(ruled, REFUND, "card 20261225001").offered)
    turn = Turn("20261225001", called=["gone"], waiting=["refunds"])
    assert ruled.route_turn(turn, {"refunds": 1, "gone": 1}, visible={"sizes"}).offered == []


@pytest.mark.parametrize("earlier", [[], [SHIPPING]])
def test_a_yes_gets_the_skill_that_the_agent_proposed(ruled, earlier):
    decision = last(ruled, *earlier, Turn("yes please", "Shall I wrap it as a present?"))
    assert ("gift_wrap", "reply") in [(pick.name, pick.cause) for pick in decision.served]


def test_a_call_counts_for_more_than_what_was_only_offered(ruled):
    assert first(last(ruled, REFUND, Turn("A1001", called=["sizes"]))) == ("sizes", "called")


@pytest.mark.parametrize("message", ["A1001", "thanks", SHIPPING])
def test_a_skill_whose_run_waits_is_on_offer_whatever_is_said(ruled, message):
    decision = last(ruled, WRAP, Turn(message, waiting=["refunds"]))
    assert ("refunds", "waiting") in [(pick.name, pick.cause) for pick in decision.offered]


@pytest.mark.parametrize("earlier", [[], ["What are the measurements"]])
@pytest.mark.parametrize("joiner", [" and ", ", also ", " "])
def test_two_requests_get_both_skills(earlier, joiner):
    decision = last(router(shop(), most_skills=2), *earlier, REFUND + joiner + WRAP)
    assert {"refunds", "gift_wrap"} <= set(names(decision.served))


def test_the_requests_in_a_long_letter_are_not_lost_in_it():
    letter = (
        "My name is Pat and I live near the old harbour. We have been away all summer visiting cousins. "
        f"{REFUND}. The weather has been dreadful since then, as you will know. {WRAP}? Kind regards to all."
    )
    decision = router(shop(), most_skills=1).route(letter)
    assert {"refunds", "gift_wrap"} <= set(names(decision.served))
    assert "several requests" in decision.served[1].reason.text()


def test_companions_take_no_place_and_bring_their_own():
    skills = shop(refunds={"needs": ["sizes"]}, sizes={"needs": ["gift_wrap", "refunds"]})
    decision = last(router(skills, most_skills=1), REFUND, Turn("A1001", called=["sizes"]))
    assert names(decision.served) == ["refunds"]
    assert [(pick.name, pick.cause) for pick in decision.companions] == [
        ("sizes", "companion"),
        ("gift_wrap", "companion"),
    ]


def test_always_and_never():
    routing = router(shop(sizes={"offer": "always"}, refunds={"offer": "never", "keywords": ["money"]}))
    assert names(routing.route("hello").offered) == ["sizes"]
    assert routing.route("hello", visible={"delivery"}).offered == []
    assert "refunds" not in names(routing.route(REFUND).offered + routing.search("refunds").offered)


def test_a_search_finds_a_near_miss_and_a_skill_by_name(ruled):
    query = "Which volcano erupted last century"
    missed = ruled.route(query)
    assert (missed.served, names(ruled.search(query).served)) == ([], names(missed.ranked))
    assert ruled.search("gift_wrap").first == "gift_wrap"


phrases = st.sampled_from(
    [REFUND, WRAP, "and", "parcel", "card", "yes", "?", "礼物", "A1001", "\ud800", "\0"]
)
texts = st.lists(phrases | st.text(max_size=6), max_size=4).map(" ".join)
some_skills = st.lists(st.sampled_from(["refunds", "delivery", "sizes", "gift_wrap", "gone"]), unique=True)


@given(st.lists(st.builds(Turn, texts, texts, some_skills, some_skills), max_size=4), some_skills)
def test_a_stored_memory_routes_as_a_replay_does(ruled, turns, visible):
    memory = {}
    for turn, replayed in zip(turns, ruled.replay(turns, visible=visible), strict=True):
        decision = ruled.route_turn(turn, memory, visible=visible)
        offered = names(decision.offered)
        assert decision == replayed
        assert len(set(offered)) == len(offered)
        assert {*offered, *decision.memory} <= set(visible) - {"gone"}
        assert all(each.reason.text() for each in (decision, *decision.offered))
        memory = json.loads(json.dumps(decision.memory, allow_nan=False))
