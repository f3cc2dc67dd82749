"""Sign-on, an expired sign-in and the content policy, as a browser meets them."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.steps import control, open_skill, press, saved
from tests.support.processes import Cluster
from tests.support.server import ok, unique
from tests.web.access.conftest import free_port
from tests.web.access.provider import provider as provider


def expire(page):
    page.context.clear_cookies(name="sessionid")


def sign_in_again(page, server, username):
    with page.context.expect_page() as opened:
        press(page, "Sign in again")
    tab = opened.value
    tab.fill("[name=username]", username)
    tab.fill("[name=password]", server.demo["users"][username]["password"])
    press(tab, "Sign in")
    expect(page.locator("#signed-out")).to_be_hidden()


def test_a_form_is_sent_whole_after_its_author_signs_in_again_and_not_after_someone_else(server, sign_in):
    page, name = sign_in("editor"), unique("发布")
    page.goto("/account/")
    control(page, "name").fill(name)
    expire(page)
    control(page, "name").press("Enter")
    sign_in_again(page, server, "approver")
    expect(control(page, "name")).to_have_value(name)
    expire(page)
    control(page, "name").press("Enter")
    sign_in_again(page, server, "editor")
    expect(page.locator("#new-secret")).to_be_visible()
    assert [name in getattr(server, each).get("tokens").text for each in ("editor", "approver")] == [
        True,
        False,
    ]


def test_the_editor_and_a_chosen_file_outlast_the_sign_in(server, sign_in):
    page, name = sign_in("editor"), server.put(unique("kept"))
    open_skill(page, name)
    expire(page)
    control(page, "not_for").fill("过期后输入的文字")
    sign_in_again(page, server, "editor")
    saved(page)
    assert ok(server.editor.get(f"skills/{name}/draft"))["not_for"] == "过期后输入的文字"

    page.goto("/skills/import/")
    tools = b'[{"name": "from_a_file", "description": "Reads a file.", "input_schema": {"type": "object"}}]'
    page.set_input_files("[type=file]", {"name": "t.json", "mimeType": "application/json", "buffer": tools})
    expire(page)
    page.locator("#source button").last.click()
    sign_in_again(page, server, "editor")
    expect(page.locator("#report")).to_contain_text("from_a_file")


def test_a_part_of_a_page_that_meets_a_503_is_asked_for_again(sign_in):
    page = sign_in("editor")
    press(page, "Skills")
    page.route(re.compile(r"q=query_stock"), lambda route: route.fulfill(status=503), times=1)
    control(page, "q").fill("query_stock")
    press(page, "Try again")
    expect(page.locator("#results")).not_to_contain_text("refund_order")
    expect(page.locator("#results")).to_contain_text("query_stock")


def test_no_page_that_an_admin_can_reach_breaks_the_content_policy(sign_in):
    """The fixture fails the test on a violation."""
    page, waiting, seen = sign_in("admin"), ["/"], set()
    while waiting:
        path = waiting.pop()
        if (kind := re.sub(r"[\da-f-]{36}|\d+", "*", path)) in seen:
            continue
        seen.add(kind)
        if "attachment" in page.request.head(path).headers.get("content-disposition", ""):
            continue
        assert "script-src 'self';" in page.goto(path).headers["content-security-policy"]
        if page.locator("#api-docs").count():
            page.locator(".opblock-summary").first.click()
            press(page, "Try it out")
            page.get_by_role("button", name="Authorize", exact=True).click()
            expect(page.locator(".modal-ux")).to_be_visible()
        links = page.locator("a[href^='/']:not([target])").evaluate_all(
            "all => all.map(a => a.getAttribute('href'))"
        )
        waiting += [urlsplit(link).path for link in links]
    assert {"/skills/*/", "/changes/*/", "/admin/people/invitations/", "/api/docs/"} <= seen


@pytest.fixture
def company(empty_installation, tmp_path, provider):
    """A console with sign-on, under another host name than its provider's."""
    url = f"http://localhost:{(port := free_port())}"
    client_id, secret = provider.register(f"{url}/sign-on/callback/")
    sign_on = {
        "SKILL_CONSOLE_OIDC_ISSUER": provider.url,
        "SKILL_CONSOLE_OIDC_CLIENT_ID": client_id,
        "SKILL_CONSOLE_OIDC_CLIENT_SECRET": secret,
    }
    # Each command has a home of its own, and so would have its own SQLite.
    database = {"DATABASE_URL": f"sqlite:///{tmp_path}/console.sqlite3"}
    with Cluster(database | empty_installation | sign_on, tmp_path) as cluster:
        assert cluster.run("migrate").returncode == 0
        cluster.set_up(cluster.start("web", "--port", str(port)).ready())
        cluster.public_url = url
        yield cluster


def test_a_newcomer_signs_on_and_has_the_role_of_their_group(chromium, company, provider):
    ok(company.admin.post("group-roles", json={"group": "客服", "team": "shop", "role": "approver"}))
    provider.set_claims("s1", preferred_username="li", name="李明", groups=["客服"])
    with chromium.new_context(base_url=company.public_url) as context:
        # The provider's own page names a stylesheet on the internet.
        context.route(re.compile("^https:"), lambda route: route.abort())
        page = context.new_page()
        page.goto("/account/")
        press(page, "Sign in with your company account")
        page.locator("input[name=sub]").fill("s1")
        page.locator("input[name=sub]").press("Enter")
        page.wait_for_url("/account/")
        expect(page.locator("h1")).to_have_text("李明")
        expect(page.locator(".badges")).to_contain_text("Shop · Approver · from a group")
        ok(company.admin.put("people/li", json={"is_active": False}))
        page.reload()
        expect(page.locator("h1")).to_have_text("Sign in")
