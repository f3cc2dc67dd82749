import pytest
from hypothesis import given

from skills_app.spec.find_replace import Replacement, apply
from skills_app.spec.problems import TooLarge
from tests.support import builders


def table_tool(**fields):
    return {"name": "gift_wrap", "binding": {"kind": "table", "reply": {"gift": ["A Gift", 3]}}, **fields}


def test_words_change_and_names_addresses_and_patterns_do_not():
    parameters = {"gift": {**builders.TEXT, "description": "Which gift", "enum": ["gift"]}}
    tool = builders.http_tool("gift", path="/gift", parameters=parameters)
    before = builders.skill("gift", description="GIFT or gift", patterns=["gift"], tools=[tool])
    after = apply(before, Replacement("gift", "box", places=["descriptions", "answers"]))[0]
    assert (after.name, after.description, after.patterns) == ("gift", "box or box", ["gift"])
    assert after.tools[0].binding == before.tools[0].binding
    assert after.tools[0].parameters["properties"] == {
        "gift": {**builders.TEXT, "description": "Which box", "enum": ["gift"]}
    }


def test_only_the_chosen_places_and_letter_case_are_searched():
    before = builders.skill(description="A Gift", examples=["a gift"], tools=[table_tool()])
    after, count = apply(before, Replacement("Gift", "Box", match_case=True, places=["answers", "phrases"]))
    assert (count, after.description, after.examples) == (1, "A Gift", ["a gift"])
    assert after.tools[0].binding.reply == {"gift": ["A Box", 3]}


def test_both_texts_are_taken_literally():
    after, count = apply(builders.skill(description="a.c abc"), Replacement("a.c", r"\1 $0"))
    assert (count, after.description) == (1, r"\1 $0 abc")


def test_a_path_in_a_workflow_message_is_left_alone():
    message = {"id": "tell", "kind": "message", "text": "Your order {input.order} left"}
    step = builders.branch("check", "true", then=[message])
    after = apply(builders.skill(tools=[builders.workflow(step)]), Replacement("order", "parcel"))[0]
    assert after.tools[0].binding.steps[0].then[0].text == "Your parcel {input.order} left"


def test_phrases_that_become_empty_or_alike_go():
    before = builders.skill(keywords=["包装", "礼品包装", "礼品"], cases=[{"message": "包装"}])
    after = apply(before, Replacement("包装", places=["phrases"]))[0]
    assert (after.keywords, after.cases) == (["礼品"], [])


def test_a_skill_cannot_be_blown_up():
    with pytest.raises(TooLarge):
        apply(builders.skill(rules="x" * 5000), Replacement("x", "y" * 500))


@given(builders.skills)
def test_replacing_and_replacing_back_gives_the_same_skill(skill):
    places = ["descriptions", "answers"]
    there, count = apply(skill, Replacement("e", "\N{SNOWMAN}", match_case=True, places=places))
    if "\N{SNOWMAN}" not in skill.model_dump_json():
        assert apply(there, Replacement("\N{SNOWMAN}", "e", places=places)) == (skill, count)


def test_addresses_and_tool_names_in_prose_stay_unless_asked_for():
    kept = "https://acme.example/acme, help@acme.cn, get_acme, findAcme, `acme`, https://a.cn/acme卡"
    before = builders.skill(rules=f"Acme. 见https://a.cn了解Acme: {kept}", tools=[{"name": "findAcme"}])
    assert apply(before, Replacement("acme", "Zed"))[0].rules == f"Zed. 见https://a.cn了解Zed: {kept}"
    assert "help@zed.cn" in apply(before, Replacement("help@acme.cn", "help@zed.cn"))[0].rules
    everywhere = Replacement("acme", "Zed", places=["descriptions", "addresses"])
    assert "acme" not in apply(before, everywhere)[0].rules


def test_a_row_and_its_choice_change_together_or_not_at_all():
    def catalog(key, note):
        item = {**builders.TEXT, "enum": [key], "default": key, "x-aliases": {key: ["it"]}}
        binding = {"kind": "table", "rows": [{"item": key, "note": note}]}
        return builders.skill(
            tools=[table_tool(parameters=builders.object_of(item=item), binding=binding)],
            cases=[{"message": "Price?", "calls": [{"tool": "gift_wrap", "arguments": {"item": key}}]}],
        )

    before = catalog("Acme", "Acme is new")
    assert apply(before, Replacement("Acme", "Zed"))[0] == catalog("Acme", "Zed is new")
    with_choices = Replacement("Acme", "Zed", places=["answers", "choices"])
    assert apply(before, with_choices)[0] == catalog("Zed", "Zed is new")
