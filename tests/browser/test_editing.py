import json

from playwright.sync_api import expect

from tests.browser.steps import add_parameter, control, new_skill, open_skill, paste, press, reach, saved
from tests.support.server import ok, unique


def tool_of(server, name):
    return ok(server.editor.get(f"skills/{name}/draft"))["tools"][0]


def test_a_new_parameter_is_there_on_reopening_in_both_views(server, sign_in):
    page = sign_in("editor")
    name = new_skill(page, "Fixed answer", unique("Wrap"))
    add_parameter(page, 0, "colours", "Which colours")
    control(page, "tools.0.parameters.0.type").select_option("array")
    expect(page.get_by_text("Choose what this list holds.")).to_be_visible()
    saved(page)
    control(page, "tools.0.parameters.0.items.type").select_option("string")
    expect(page.get_by_text("Choose what this list holds.")).to_be_hidden()
    saved(page)

    page.reload()
    expect(control(page, "tools.0.parameters.0.name")).to_have_value("colours")
    reach(page.locator("[id='view.tools.0.parameters']")).click()
    colours = {"type": "array", "description": "Which colours", "items": {"type": "string"}}
    shown = json.loads(control(page, "tools.0.parameters.json").input_value())
    assert (
        shown == tool_of(server, name)["parameters"] == {"type": "object", "properties": {"colours": colours}}
    )


def test_the_second_of_two_tabs_sees_the_conflict_and_keeps_its_text(server, sign_in):
    name, first = server.put(unique("skill")), sign_in("editor")
    second = first.context.new_page()
    for tab in (first, second):
        open_skill(tab, name)
    first.get_by_label("When to use it").fill("Theirs")
    first.get_by_label("What it is not for").fill("Only theirs")
    saved(first)
    second.get_by_label("When to use it").fill("Mine")
    expect(second.locator("#conflict")).to_contain_text("Theirs")
    expect(control(second, "description")).to_have_value("Mine")
    press(second, "Save these choices")
    saved(second)
    draft = ok(server.editor.get(f"skills/{name}/draft"))
    assert (draft["description"], draft["not_for"]) == ("Mine", "Only theirs")


def test_chinese_titles_propose_distinct_readable_names(sign_in):
    page = sign_in("editor")
    names = [new_skill(page, "Instructions only", title) for title in ("查订单", "查物流")]
    assert names == ["cha_ding_dan", "cha_wu_liu"]
    expect(page.get_by_role("button", name="Try it")).to_be_hidden()


def test_the_path_follows_a_parameter_through_two_renamings(server, sign_in):
    page = sign_in("editor")
    name = new_skill(page, "Call a service", unique("Stock"))
    add_parameter(page, 0, "first")
    page.get_by_label("Path").fill("/stock/{first}")
    saved(page)
    for typed, spelled in (("second", "second"), ("编号", "bian_hao")):
        control(page, "tools.0.parameters.0.name").fill(typed)
        expect(page.get_by_label("Path")).to_have_value(f"/stock/{{{spelled}}}")
    assert tool_of(server, name)["binding"]["path"] == "/stock/{bian_hao}"


def test_pasted_cells_spread_over_the_grid_and_a_heading_follows_its_parameter(server, sign_in):
    page = sign_in("editor")
    name = new_skill(page, "Look-up table", unique("Fees"))
    paste(control(page, "tools.0.binding.rows.0.0"), "上海\t8 元\r\n北京\t10 元\r\n")
    expect(control(page, "tools.0.binding.rows.1.1")).to_have_value("10 元")
    saved(page)
    control(page, "tools.0.parameters.0.name").fill("城市")
    expect(control(page, "tools.0.binding.columns.0")).to_have_value("cheng_shi")
    control(page, "tools.0.binding.columns.0").fill("城市")
    saved(page)
    assert tool_of(server, name)["binding"]["rows"][1] == {"cheng_shi": "北京", "answer": "10 元"}


def test_leaving_with_a_bad_field_shows_it_first(server, sign_in):
    page = sign_in("editor")
    open_skill(page, server.put(unique("skill")))
    editing = page.url
    reach(page.get_by_label("Technical name")).fill("query_stock")
    press(page, "History")
    expect(page.get_by_text("Another skill is already named query_stock.")).to_be_in_viewport()
    assert page.url == editing


def test_a_template_gives_its_title(sign_in):
    page = sign_in("editor")
    page.goto("/skills/new/")
    for template in ("Return policy", "Opening hours"):
        page.get_by_text(template, exact=True).click()
        expect(page.get_by_label("Title")).to_have_value(template)
