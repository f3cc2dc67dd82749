from pathlib import Path

from playwright.sync_api import expect

from tests.browser.steps import clicks, press, saved, submit
from tests.support.server import ok

POLICY = Path(__file__).parents[1] / "formats" / "documents" / "policy_en.docx"


def test_a_policy_becomes_a_published_skill_within_twelve_clicks(server, sign_in):
    editor = sign_in("editor")
    press(editor, "New skill")
    editor.get_by_text("Answer from documents", exact=True).click()
    with editor.expect_file_chooser() as chooser:
        editor.get_by_label("Document", exact=True).click()
    chooser.value.set_files(POLICY)
    press(editor, "Create draft")
    saved(editor)

    editor.get_by_label("Ask a question").click()
    editor.keyboard.type("What is the delivery fee to the islands?\n")
    expect(editor.locator("#passages .flow").first).to_contain_text("25 euros")
    editor.get_by_role("button", name="This one must come back").first.click()
    expect(editor.locator("#passages")).to_contain_text("Kept as a test case")
    submit(editor)

    approver = sign_in("approver")
    approver.get_by_role("link", name="Harbour Bikes policy").click()
    expect(approver.locator("#passage-cases")).to_contain_text("name a passage: 1. Failed: 0.")
    press(approver, "Approve and publish")
    expect(approver.locator(".change-published")).to_be_visible()
    assert clicks(editor) + clicks(approver) <= 12
    found = ok(server.call("harbour_bikes_policy", {"query": "Are tyres covered?"}))["result"]["passages"]
    assert (found[0]["file"], found[0]["heading"]) == ("policy_en.docx", "Harbour Bikes policy › Warranty")
