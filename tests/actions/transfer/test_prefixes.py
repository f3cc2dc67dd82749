"""Importing names that another team holds."""

import json

import pytest

from skills_app.formats.imports import Options
from skills_app.models import Skill
from skills_app.spec import documents
from tests.support.builders import TEXT, call, finish, object_of, skill_data, workflow
from tests.support.imports import import_file
from tests.web.transfer.test_pages import ImportPage

pytestmark = pytest.mark.embedded_only


def desk(p=""):
    """A desk whose skills name one another in every way that they can."""
    order, lookups = f"{p}get_order", [{"id": "get_order", "tool": f"{p}get_order"}]
    refund = {
        "name": f"{p}refund",
        "description": f"Call {order} first.",
        "parameters": object_of(id={**TEXT, "description": f"From {order}."}),
        "fallback": [{"kind": "tool", "tool": order}],
        "confirm": {"text": "Refund {lookups.get_order.id}?", "lookups": lookups},
    }
    guard = {
        "title": "Paid",
        "tools": [f"{p}refund", "get_invoice"],
        "lookups": lookups,
        "require": "lookups.get_order.paid",
        "message": f"Ask {order}: {{lookups.get_order.id}}",
        "cases": [{"tool": f"{p}refund"}],
    }
    rules = f"先调用{order}。A refund needs `{p}refund`, see https://a.example/get_order and get_orders."
    flow = workflow(call("get_order", order), finish(), name=f"{p}check")
    cases = [{"message": "get_order", "calls": [{"tool": order}]}]
    return [
        skill_data(order),
        skill_data(f"{p}refund", tools=[refund], guards=[guard], rules=rules, needs=[order, "get_invoice"]),
        skill_data(f"{p}check", tools=[flow], cases=cases),
    ]


@pytest.fixture
def upload(cast):
    for name in ("get_order", "get_invoice"):
        cast.create(name, by=cast.outsider, team="billing")

    def run(data, filename="a.json", **options):
        content = (data if isinstance(data, str) else json.dumps(data)).encode()
        return import_file(cast.editor, cast.shop, content, filename=filename, **options)

    return run


def draft(name):
    return Skill.objects.get(name=name).main_draft().document


def test_a_prefix_is_offered_and_every_reference_follows_it(upload):
    preview = upload(desk(), preview=True)
    assert (preview.taken_names, preview.suggested_prefix) == (["get_order"], "shop")
    report = upload(desk(), auto_prefix=True)
    assert (report.errors, report.prefix) == ([], "shop")
    for expected in desk("shop_"):
        assert draft(expected["name"]).model_dump() == documents.parse(expected).model_dump()
    assert upload(desk(), auto_prefix=True, update=True).unchanged == report.created


@pytest.mark.parametrize("name", ["get_order", "shop_get_order"])
def test_a_skill_is_picked_by_its_name_with_or_without_the_prefix(upload, name):
    report = upload(desk(), auto_prefix=True, only={name: None})
    assert (report.created, report.errors) == (["shop_get_order"], [])


def test_later_files_reach_what_was_imported_with_the_prefix(upload):
    tools = [{"name": "get_order", "description": "Reads an order.", "input_schema": object_of()}]
    assert upload(tools, auto_prefix=True).created == ["shop_get_order"]
    text = (
        "---\nname: returns\ndescription: Returns.\nneeds: get_order\n---\nCall get_order, then get_invoice."
    )
    options = Options(prefix="shop")
    assert upload(text, "SKILL.md", options=options).created == ["shop_returns"]
    skill = draft("shop_returns")
    assert (skill.needs, skill.rules) == (["shop_get_order"], "Call shop_get_order, then get_invoice.")
    upload("name,message\nget_order,Where is it", "cases.csv", options=options)
    assert [len(draft(name).cases) for name in ("shop_get_order", "get_order")] == [1, 0]


def test_the_suggestion_avoids_a_prefix_that_another_team_uses(cast, upload):
    cast.create("shop_hours", by=cast.outsider, team="billing")
    answer = cast.api(cast.editor).send("POST", "imports?team=shop&auto_prefix=true", desk()).json()
    assert (answer["prefix"], answer["created"][0]) == ("shop2", "shop2_get_order")


def test_the_page_takes_the_prefix_with_one_button(cast, upload):
    page = ImportPage(cast.browser(cast.editor), content=json.dumps(desk()).encode())
    assert "Other teams already use these names: get_order" in page.press("preview")
    assert "3 new" in page.press("", use_prefix=page.report.select_one("[name=use_prefix]")["value"])
    page.press("import", name_prefix=page.report.select_one("#prefix")["value"])
    assert draft("shop_refund").needs == ["shop_get_order", "get_invoice"]
