from playwright.sync_api import expect


def test_the_status_page_owns_up_when_it_cannot_refresh(sign_in):
    page = sign_in("admin")
    page.clock.install()
    page.goto("/admin/status/")
    expect(page.locator("#processes")).to_contain_text("Web server")
    page.route("**/admin/status/", lambda route: route.abort())
    page.clock.fast_forward(5000)
    expect(page.locator("#outdated:visible")).to_contain_text("out of date")
    expect(page.get_by_text("Everything is running.")).to_be_hidden()
    page.unroute("**/admin/status/")
    page.clock.fast_forward(5000)
    expect(page.get_by_text("Everything is running.")).to_be_visible()
