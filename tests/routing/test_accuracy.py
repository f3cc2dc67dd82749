"""Routing with the local model. docs/benchmarks.md has the full figures."""

from importlib.resources import files
from pathlib import Path

import pytest

from benchmarks import catalogs, conversation
from skills_app.formats import imports
from tests import stack
from tests.routing.helpers import router


def test_the_floor_holds_on_a_public_catalog(remembering_model):
    """The Chinese one, whose short texts are the quickest to encode."""
    if not (stack.SHARED_DATA and (Path(stack.SHARED_DATA) / "routing").is_dir()):
        pytest.skip("needs the public catalogs: set TEST_SHARED_DATA")
    found = catalogs.figures(catalogs.load("massive_zh").routed(remembering_model))
    assert all(figure >= floor for figure, floor in zip(found, (72, 90, 80, 65), strict=True)), found


def test_the_needed_skill_is_on_offer_in_recorded_conversations(remembering_model):
    if not (stack.SHARED_DATA and (Path(stack.SHARED_DATA) / "conversations").is_dir()):
        pytest.skip("needs the recorded conversations: set TEST_SHARED_DATA")
    [recorded] = [each for each in conversation.load_all() if each.name == "sgd"]
    routing = router(recorded.skills, remembering_model)
    found = conversation.figures(conversation.with_reply, routing, recorded.conversations[1:40:2])
    assert found.on_offer >= 95 and found.skills_a_turn <= 3, found


def test_the_few_skills_of_the_demo_take_their_own_messages_and_leave_others(remembering_model):
    skills = imports.read(files("skills_app.demo").joinpath("skills.json").read_bytes()).skills
    expected = {
        "Are the headphones still available?": "query_stock",
        "订单寄错地方了，帮我换个地址": "change_address",
        "L 码的衣长是多少": "size_guide",
        "Can I get an invoice for my company?": None,
        "可以开发票吗": None,
        "怎么申请发票": None,
        "good morning!": None,
    }
    decisions = router(skills, remembering_model).route_many(list(expected))
    assert dict(zip(expected, (decision.first for decision in decisions), strict=True)) == expected
