import pytest

from skills_app import lint
from tests.support.builders import DELIVERY, skill

GOOD = {**DELIVERY, "not_for": "Refunds.", "keywords": ["parcel"]}
MEANT = {"type": "string", "description": "Something"}


def fields(**changes):
    return [each.field_name for each in lint.wording_warnings(skill(**GOOD | changes), 1000)]


def of_parameters(context=(), **schema):
    tool = skill(tools=[{"name": "a", "parameters": schema, "context": list(context)}]).tools[0]
    return " ".join(each.text() for each in lint.parameter_warnings(tool))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"not_for": " "}, ["not_for"]),
        ({"examples": ["a", "A", "b"]}, ["examples"]),
        ({"keywords": ["申请退款"], "negative_keywords": ["退款"]}, ["keywords"]),
        ({"keywords": ["refundable"], "negative_keywords": ["refund"]}, []),
        ({"negative_keywords": ["Shipping"]}, ["examples"]),
        ({"cases": [{"message": "track my shipment"}]}, ["examples"]),
        ({"rules": "规" * 1000}, ["description"]),
    ],
)
def test_wording(changes, expected):
    assert fields(**changes) == expected


@pytest.mark.parametrize(
    ("name", "schema", "said"),
    [
        ("city", {"type": "string"}, "Say what city means"),
        ("startDate", MEANT, "looks like a date"),
        ("created_at", MEANT, "looks like a date"),
        ("day", {"type": "string", "description": "送货日期"}, "looks like a date"),
        ("tenant_id", MEANT, "never say"),
        ("userId", MEANT, "never say"),
        ("filter[id]", MEANT, "Anthropic, Gemini"),
        ("page-size", MEANT, "refused by Gemini"),
    ],
)
def test_a_parameter_is_flagged(name, schema, said):
    assert said in of_parameters(properties={name: schema})


def test_sound_parameters_are_left_alone():
    sound = {
        "update": MEANT,
        "order_id": MEANT,
        "page_token": MEANT,
        "start_date": {**MEANT, "format": "date"},
    }
    assert of_parameters(["tenant_id"], properties={**sound, "tenant_id": {}}) == ""


def test_nested_fields_and_a_root_combinator_are_flagged():
    said = of_parameters(
        properties={"to": {"description": "Whom", "properties": {"city": {}}}},
        anyOf=[{"properties": {"to": {}}}],
    )
    assert ("city" in said, "anyOf" in said, "what to means" in said) == (True, True, False)


def test_a_shared_keyword_names_the_other_skill_in_any_script():
    keywords = lint.Keywords([skill("refunds", keywords=["退貨"]), skill("old_name", keywords=["退货"])])
    [shared] = keywords.shared(skill("returns", keywords=["退货", "换货"]), "old_name")
    assert shared.values == {"keyword": "退货", "skills": "refunds"}


def test_a_document_skill_is_told_whose_keyword_takes_its_subject():
    keywords = lint.Keywords([skill("help", keywords=["Warranty", "war", "积分"])])

    def taken(title, **more):
        mine = skill("mine", title=title, tools=[{"name": "mine", "binding": {"kind": "documents"}}], **more)
        return [each.values["keyword"] for each in keywords.shared(mine, "") if "go there" in each.text(str)]

    assert (taken("Warranty policy"), taken("会员积分规则")) == (["warranty"], ["积分"])
    assert taken("Warranty policy", keywords=["warranty"]) == taken("Opening hours") == []
