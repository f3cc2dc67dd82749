from playwright.sync_api import expect

from tests.browser.steps import open_skill, press, saved
from tests.support.builders import http_tool, object_of
from tests.support.model_server import calls
from tests.support.server import ok, unique


def send(page, message):
    page.get_by_label("Message", exact=True).fill(message)
    press(page, "Send")


def test_an_editor_talks_to_a_draft_reads_the_trace_and_keeps_the_turn(server, sign_in, chatting):
    name = unique("stock")
    tool = http_tool(name, path="/stock/{id}") | {"parameters": object_of(["id"], id={"type": "string"})}
    server.put(name, keywords=["zebra"], tools=[tool])
    chatting.says(calls((name, {"id": "P10023"}), reasoning_content="The stock tool fits."), "There are 42.")
    press(page := sign_in("editor"), "Playground")
    send(page, "zebra P10023")
    expect(page.locator(".bubble").last).to_have_text("There are 42.")
    trace = page.locator("#trace")
    for words in ("its keyword “zebra”", "The stock tool fits.", "GET /stock/P10023", "Answered"):
        expect(trace).to_contain_text(words)
    press(page, "Keep as a test case")
    page.get_by_role("link", name="Added to the draft").click()
    expect(page.locator(".case")).to_contain_text(f"{name} id=P10023")

    chatting.says("EXAMPLE: Any left?\nEXAMPLE: Sold out?\nNOT FOR: Orders.")
    open_skill(page, name)
    press(page, "Ask the model for ideas")
    page.locator("#proposals li", has_text="Sold out?").get_by_role("button").click()
    saved(page)
    assert ok(server.editor.get(f"skills/{name}/draft"))["examples"] == ["Sold out?"]
    expect(page.locator("#by-model")).to_contain_text("Sold out?")
    press(page, "Add a parameter")
    saved(page)
    expect(page.locator("#proposals")).to_contain_text("Any left?")
    ok(server.editor.delete(f"skills/{name}"))


def test_without_a_model_the_person_fills_in_the_arguments(sign_in):
    press(page := sign_in("editor"), "Playground")
    send(page, "查一下库存")
    page.get_by_label("product_id").fill("P10023")
    press(page, "Make the call")
    expect(page.locator("#turns")).to_contain_text('"quantity": 42')
