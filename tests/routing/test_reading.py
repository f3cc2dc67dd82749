"""Refusals, pinyin and typing slips. The messages are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_app.routing import negation, texts
from skills_app.routing.encoders import NoEncoder
from skills_app.routing.index import STOCK_TEXTS
from skills_app.routing.pinyin import Speller

from .helpers import names, router, shop

SKILLS = shop(
    refunds={"keywords": ["refund", "退款", "不想要了"], "examples": ["I want my money back", "我要退款"]},
    delivery={
        "negative_keywords": ["refund"],
        "examples": ["What is my tracking number", "Where is my parcel", "查一下快递单号", "我的快递到哪了"],
    },
)
SPELLER = Speller(["我要退款", "开发票", "查一下快递单号", "修改收货地址", "立刻发货", "女装"], STOCK_TEXTS)


@pytest.fixture(params=["none", "local"], scope="module")
def desk(request):
    return router(
        SKILLS, NoEncoder() if request.param == "none" else request.getfixturevalue("remembering_model")
    )


@pytest.mark.parametrize(
    "message",
    [
        "I don't want a refund, just the tracking number",
        "i dont need a refund i just need the tracking number",
        "I’m not asking for a refund. Where is my parcel?",
        "The tracking number please, not a refund",
        "Instead of a refund, send me the tracking number",
        "No refund please, just the tracking number",
        "Actually no refund, where is my parcel",
        "Don't refund me, just tell me the tracking number",
        "This is not a refund, I only want the tracking number",
        "不退款了，查一下快递单号",
        "我不要退款，只要快递单号",
        "不是要退款我只是想查快递单号",
        "退款就不用了，我的快递到哪了",
        "bu yao tuikuan, zhi yao kuaidi danhao",
    ],
)
def test_a_refused_keyword_neither_leads_nor_rules_out(desk, message):
    decision = desk.route(message)
    assert (decision.first, decision.vetoed) == ("delivery", [])
    assert all(pick.cause != "keyword" for pick in decision.served)


@pytest.mark.parametrize(
    "message",
    [
        "I don't want this shirt, refund it",
        "I didn't get my refund, where is it?",
        "Not able to get a refund, please help",
        "No refund has come, where is it?",
        "No, just a refund",
        "I don't want a voucher but a refund",
        "I don't want to wait for my refund any longer, please hurry",
        "I don't want it and need a refund",
        "你好，要不要退款",
        "还没收到退款，怎么回事",
        "不想要了，怎么办",
        "这个不要了退款吧，谢谢",
    ],
)
def test_a_keyword_that_is_not_refused_still_leads(desk, message):
    assert [(pick.name, pick.cause) for pick in desk.route(message).served[:1]] == [("refunds", "keyword")]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("wo yao tui kuan", "我要退款"),
        ("woyaotuikuan", "我要退款"),
        ("tuì kuǎn", "退款"),
        ("tui4kuan3", "退款"),
        ("我要tuikuan", "我要退款"),
        ("i want a fapiao", "i want a 发票"),
        ("xiugai souhuo dizi", "修改收货地址"),
        ("nvzhuang", "女装"),
        ("我要退宽", "我要退款"),
        ("开发漂", "开发票"),
        ("修改收获地址", "修改收货地址"),
    ],
)
def test_sounds_are_respelled_as_known_words(typed, meant):
    assert SPELLER.respell(typed) == meant


@pytest.mark.parametrize(
    "text", ["i like this one", "can you change me", "like", "我要退款", "a1001", "café"]
)
def test_sound_text_is_left_alone(text):
    assert SPELLER.respell(text) == text


def test_a_catalog_without_chinese_respells_nothing():
    assert Speller(["greet me"], STOCK_TEXTS).respell("ni hao") == "ni hao"


def test_pinyin_and_slips_reach_examples_and_keywords(desk):
    assert [desk.route(each).first for each in ("wo de kuaidi dao na le", "查快第单号")] == ["delivery"] * 2
    assert [desk.route(each).served[0].evidence for each in ("tuikuan", "我想退宽")] == ["退款"] * 2


def test_many_messages_at_once_are_routed_as_each_alone(desk):
    messages = [*texts.EVERYDAY_REQUESTS[::8], "", "?", "tuikuan", "not a refund, just my parcel", "礼物包装"]
    for together, alone in zip(desk.route_many(messages), map(desk.route, messages), strict=True):
        assert names(together.served) == names(alone.served)
        assert together.best_score == pytest.approx(alone.best_score, abs=2e-4)


pieces = st.sampled_from(
    ["a", "n", "g", "xi", "tui", "kuan", "ǎ", "3", " ", "'", ",", "不要", "退宽", "not a ", "just"]
)


@given(st.lists(pieces | st.text(max_size=2), max_size=12).map("".join).map(texts.plain))
def test_any_text_is_read_and_a_refusal_only_shortens_it(text):
    assert bool(SPELLER.respell(text)) == bool(text)
    assert len((negation.find(text) or negation.Refusal("", False)).rest) < max(len(text), 1)
