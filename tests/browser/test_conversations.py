import json

from playwright.sync_api import expect

from tests.browser.steps import open_skill, press, saved
from tests.support.builders import TEXT, object_of, skill_data
from tests.support.server import ok, unique


def test_an_editor_accepts_a_companion_tries_a_conversation_and_keeps_it(server, sign_in):
    tool = {"name": (name := unique("send_back")), "parameters": object_of(["order_id"], order_id=TEXT)}
    server.put(name, title="Send back", keywords=["zebra"], tools=[tool])
    open_skill(page := sign_in("editor"), name)
    press(page, "Suggest companions")
    page.locator("#suggested-companions button").first.click()
    expect(page.locator("#companions :checked[type=checkbox]")).to_have_count(1)
    saved(page)

    page.get_by_label("Where would a message go?").fill("Take my zebra back")
    press(page, "Check")
    page.get_by_label("The agent replies").fill("Shall I book a pick-up?")
    page.get_by_label("The user then says").fill("yes")
    press(page, "Continue")
    second_turn = page.locator("[data-side=draft]").nth(1)
    expect(second_turn).to_contain_text("Send back")
    expect(second_turn).to_contain_text("+ ")
    expect(page.locator("[data-side=draft]").first).to_be_hidden()
    expect(second_turn).to_be_in_viewport()
    press(page, "Keep as a test case")
    press(page, "Added to the draft")
    expect(page.locator(".case")).to_contain_text("Shall I book a pick-up?")
    expect(page.locator(".case")).to_contain_text("Passes")
    # The styles of the list of cases once laid out each line of a conversation as a case.
    expect(page.locator(".case .earlier li").first).to_have_css("display", "list-item")
    ok(server.editor.delete(f"skills/{name}"))


def test_one_button_keeps_an_import_apart_from_another_teams_names(server, sign_in):
    ok(server.admin.put("teams/desk", json={"name": "Desk"}))
    name = unique("get_order")
    ok(server.admin.put(f"skills/{name}/draft", json=skill_data(name, team="desk")))
    (page := sign_in("editor")).goto("/skills/import/")
    content = json.dumps([{"name": name, "description": "Reads.", "input_schema": object_of()}]).encode()
    page.set_input_files("[name=file]", {"name": "a.json", "mimeType": "application/json", "buffer": content})
    press(page, "Preview")
    expect(page.locator("#taken-names")).to_be_visible()
    expect(page.get_by_text("Left out", exact=True)).to_have_count(0)
    page.locator("#taken-names button").click()
    expect(page.locator("#prefix")).to_have_value("shop")
    press(page, "Import as drafts")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    ok(server.editor.delete(f"skills/shop_{name}"))
    ok(server.admin.delete(f"skills/{name}"))
