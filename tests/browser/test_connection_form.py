from playwright.sync_api import expect

from tests.support.server import ok


def test_the_form_shows_only_what_the_credentials_need_and_grows_a_row_at_a_time(server, sign_in, upstream):
    name, page = server.connect(upstream.url), sign_in("admin")
    page.goto("/admin/connections/")
    page.get_by_role("link", name=name).click()
    page.locator(".card", has_text="Staging").get_by_role("link", name="Edit").click()
    boxes = page.locator("main form :is(input, select, textarea):visible")
    expect(boxes).to_have_count(3)
    page.select_option("[name=auth]", "basic")
    page.get_by_label("Username", exact=True).fill("the-api-key-1")
    page.get_by_text("More credentials").click()
    expect(boxes).to_have_count(8)
    page.fill("[name=name_0]", "X-App")
    expect(boxes).to_have_count(12)
    page.fill("[name=secret_0]", "app-1")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert ok(server.admin.post(f"connections/{name}/values/staging/test"))["ok"]
    assert upstream.requests[0].headers["X-App"] == "app-1"
