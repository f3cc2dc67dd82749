from playwright.sync_api import expect

from tests.browser.steps import control, press
from tests.support.server import ok, unique


def test_a_reload_leaves_one_token_and_the_copied_invitation(server, sign_in):
    page, name = sign_in("admin"), unique("ci")
    page.goto("/account/")
    control(page, "name").fill(name)
    press(page, "Create a token")
    expect(page.locator("#new-secret")).to_be_visible()
    page.reload()
    expect(page.get_by_text("This was already done")).to_be_visible()
    assert [each["name"] for each in ok(server.admin.get("tokens"))].count(name) == 1

    page.goto("/admin/people/invitations/")
    control(page, "email").fill(f"{name}@example.com")
    control(page, "is_admin").check()
    press(page, "Make a link")
    link = page.locator("#new-secret").inner_text()
    page.reload()
    assert server.anonymous.get(link).status_code == 200


def test_a_typed_secret_outlasts_a_clash_between_two_tabs(server, sign_in, upstream):
    name = server.connect("https://old.invalid", auth="bearer", secret="old")
    first = sign_in("admin", "zh-CN")
    first.goto("/admin/connections/")
    press(first, name)
    first.locator("a[href$='/staging/'].button").click()
    (second := first.context.new_page()).goto(first.url)
    for page, url in ((first, "https://theirs.invalid"), (second, upstream.url)):
        control(page, "base_url").fill(url)
        control(page, "secret").fill(f"typed-for-{url}")
        press(page, "保存")
    expect(second.locator(".merge-field")).to_have_count(2)
    expect(second.locator(".merge-field").first).to_contain_text("theirs", use_inner_text=True)
    assert "typed-for" not in second.content()
    press(second, "保存")
    second.get_by_role("button", name="测试").first.click()
    expect(second.locator("[role=status] .notice.success")).to_be_visible()
    assert upstream.requests[-1].headers["Authorization"] == f"Bearer typed-for-{upstream.url}"


def test_the_audit_log_counts_days_in_the_browsers_zone(sign_in):
    page = sign_in("admin", timezone_id="Asia/Shanghai")
    page.goto("/admin/audit/")
    control(page, "since").fill("2020-01-01")
    control(page, "skill").fill("query_stock")
    press(page, "Filter")
    expect(page.get_by_text("in the time zone Asia/Shanghai")).to_be_visible()
    expect(page.get_by_role("cell", name="Published a change").first).to_be_visible()
