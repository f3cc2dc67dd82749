import json

from playwright.sync_api import expect

from tests.formats.helpers import openapi
from tests.support.builders import skill_data
from tests.support.server import ok

from .steps import press


def test_an_editor_previews_a_service_picks_from_it_and_imports_drafts(server, sign_in):
    paths = {
        "/parcels": {"get": {"summary": "List parcels", "deprecated": True}},
        "/parcels/{id}": {"delete": {"summary": "Destroy a parcel"}},
    }
    file = {"name": "parcels.json", "mimeType": "application/json"}
    page = sign_in("editor")
    press(page, "Skills")
    press(page, "Import")
    page.get_by_label("File").set_input_files(
        {**file, "buffer": json.dumps(openapi(paths), indent=1).encode()}
    )
    press(page, "Preview")
    report = page.locator("#report")
    expect(report).to_contain_text("2 new")
    expect(report.locator("li", has_text="deprecated")).to_contain_text("parcels.json:5")
    assert server.editor.get("skills/get_parcels/draft").status_code == 404

    page.get_by_label("Destroy a parcel").uncheck()
    page.get_by_label("Connection").select_option("shop")
    expect(report).not_to_contain_text("No connection was named")
    press(page, "Import as drafts")
    expect(report.get_by_role("link", name="List parcels")).to_be_visible()
    assert ok(server.editor.get("skills/get_parcels/draft"))["tools"][0]["binding"]["connection"] == "shop"
    assert server.editor.get("skills/delete_parcels_by_id/draft").status_code == 404
    assert server.agent.get("catalog/get_parcels").status_code == 404

    page.get_by_label("File").set_input_files({**file, "buffer": b"[\n{"})
    expect(report).to_be_empty()
    press(page, "Preview")
    expect(report).to_contain_text("line 2")


def new_skill(server, name, **fields):
    ok(server.editor.put(f"skills/{name}/draft", json=skill_data(name, **fields)))


def retitle(server, name, title):
    draft = server.editor.get(f"skills/{name}/draft")
    headers = {"If-Match": draft.headers["ETag"]}
    ok(server.editor.put(f"skills/{name}/draft", json={**draft.json(), "title": title}, headers=headers))


def test_a_clash_is_settled_in_the_preview_and_asked_about_again_if_the_draft_moves(server, sign_in):
    new_skill(server, "ribbons", title="Old ribbons")
    content = server.editor.get("exports?format=csv&skill=ribbons").content.replace(b"Old", b"Filed")
    retitle(server, "ribbons", "Typed ribbons")
    page = sign_in("editor")
    page.goto("/skills/import/")
    page.get_by_label("File").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    press(page, "Preview")
    page.get_by_label("In the file").check()
    retitle(server, "ribbons", "Newer ribbons")
    press(page, "Import as drafts")
    expect(page.locator("#report")).to_contain_text("not imported yet")
    page.get_by_label("In the file").check()
    press(page, "Import as drafts")
    expect(page.get_by_role("link", name="Filed ribbons")).to_be_visible()


def test_pasted_cases_are_previewed_as_they_are_typed(server, sign_in):
    new_skill(server, "bows", title="Bows")
    page = sign_in("editor")
    page.goto("/skills/?q=bows")
    press(page, "Bows")
    press(page, "Test cases")
    page.get_by_label("Messages").fill("I was here, first")
    expect(page.locator("#pasted .words")).to_have_text("I was here")
    page.get_by_label("Take each line as it is").check()
    expect(page.locator("#pasted .words")).to_have_text("I was here, first")
    page.get_by_label("Take each line as it is").uncheck()
    page.get_by_label("Messages").fill('Said\tOutcome\n"Two\nlines"\tserved\nRed bow\tfirst\nTotal\t2')
    expect(page.locator("#pasted :checked")).to_have_count(2)
    page.get_by_label("Red bow").uncheck()
    press(page, "Add to the draft")
    expect(page.locator(".case .words")).to_have_text("Two lines")
    [case] = ok(server.editor.get("skills/bows/draft"))["cases"]
    assert (case["message"], case["expect"]) == ("Two\nlines", "served")
