from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.routing.encoders import NoEncoder
from skills_app.routing.likeness import group_alike


def grouped(messages, encoder):
    return [sorted(group) for group in group_alike(messages, encoder)]


def test_messages_spelled_alike_are_grouped_and_the_biggest_group_comes_first():
    messages = [
        "loyalty points",
        "可以开发票吗",
        "my loyalty points",
        "怎么开发票",
        "可以開發票嗎",
        "volcano",
    ]
    assert grouped(messages, NoEncoder()) == [[1, 3, 4], [0, 2], [5]]


def test_the_model_groups_by_meaning(remembering_model):
    messages = ["I forgot my password", "Is it going to rain?", "我忘记密码了", "will it be rainy", "volcano"]
    assert grouped(messages, remembering_model) == [[0, 2], [1, 3], [4]]


def test_the_most_typical_message_leads_its_group():
    messages = ["company invoice", "company invoice copy", "invoice copy"]
    assert group_alike(messages, NoEncoder())[0][0] == 1


@settings(max_examples=30)
@given(st.lists(st.text("ab 票?", max_size=4), max_size=6))
def test_each_message_is_in_one_group_with_its_equals(messages):
    groups = group_alike(messages, NoEncoder())
    assert sorted(place for group in groups for place in group) == list(range(len(messages)))
    assert sum(len({messages[place] for place in group}) for group in groups) == len(set(messages))
