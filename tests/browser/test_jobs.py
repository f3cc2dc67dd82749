"""What people come to do, each with no JSON typed and within its number of clicks."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.utils import translation
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.browser.steps import clicks, control, press, saved
from tests.formats.helpers import openapi
from tests.support import builders
from tests.support.cast import PASSWORD
from tests.support.server import Server, eventually, ok, unique

PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}


def words_in(locale):
    def translated(text):
        with translation.override({"zh-CN": "zh-hans"}.get(locale, locale)):
            return translation.gettext(text)

    return translated


def newcomer(server):
    ok(server.admin.put(f"people/{(username := unique('lead'))}", json={"password": PASSWORD}))
    ok(server.admin.put(f"teams/shop/members/{username}", json={"role": "editor"}))
    return username


def change_on(page, server):
    page.wait_for_url(re.compile(r"/changes/\d+/"))
    return ok(server.admin.get(page.url.removeprefix(server.url).strip("/")))


@pytest.mark.parametrize("locale", ["en", "zh-CN"])
def test_a_newcomer_makes_tries_and_submits_a_return_policy(server, sign_in, locale):
    page, _ = sign_in(newcomer(server), locale, PASSWORD), words_in(locale)
    expect(page.get_by_role("heading", name=_("Make your first skill"))).to_be_visible()
    page.locator("#first-skill").get_by_text(_("Return policy")).click()
    press(page, _("Create draft"))
    saved(page)
    expect(page.locator(".field-error, .field-note")).to_have_count(0)
    (answer := control(page, "tools.0.binding.reply")).click()
    answer.fill("14 天内可退 / 14 days")
    press(page, _("Try it"))
    press(page, _("Run the draft"))
    expect(page.locator("#try-result")).to_contain_text("14 天内可退 / 14 days")
    page.locator("#try").get_by_role("button", name=_("Close")).click()
    press(page, _("Submit for review"))
    press(page, _("Submit"))
    change = change_on(page, server)
    assert (change["state"], change["title"]) == ("open", _("Return policy"))
    assert clicks(page) <= 10
    ok(server.admin.post(f"changes/{change['id']}/withdraw"))


def test_the_same_is_done_by_keyboard_alone(server, sign_in):
    page = sign_in(newcomer(server), password=PASSWORD)

    def reach_and_press(name):
        page.wait_for_load_state()
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText").split("\n")[0] == name:
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {name}.")

    reach_and_press("Skip to the content")
    reach_and_press("Delivery fees")
    page.wait_for_url("**/skills/new/*")
    reach_and_press("Create draft")
    saved(page)
    reach_and_press("Try it")
    expect(page.get_by_role("button", name="Run the draft")).to_be_visible()
    reach_and_press("Run the draft")
    expect(page.locator("#try-result")).to_contain_text("express")
    page.keyboard.press("Escape")
    reach_and_press("Submit for review")
    page.wait_for_url("**/changes/new/*")
    reach_and_press("Submit")
    page.wait_for_url(re.compile(r"/changes/\d+/"))
    assert clicks(page) == 0
    ok(server.admin.post(f"changes/{change_on(page, server)['id']}/withdraw"))


def test_a_phrase_that_went_to_the_wrong_skill_is_mended_from_its_trace(server, sign_in):
    phrase, name = "我的订单能绣上名字吗", unique("monogram")
    server.ship(server.put(name, title="刺绣定制", description="Use for monograms.", examples=["monogram"]))
    told = {"message": phrase, "skills": ["query_stock"], "calls": [{"tool": name}]}
    run = ok(server.agent.post("reports", json=told))["run"]
    eventually(lambda: run in server.editor.get("traces?cause=routing").text)

    page, _ = sign_in("editor", "zh-CN"), words_in("zh-CN")
    press(page.get_by_role("navigation"), _("Dashboard"))
    expect(page.locator("#misrouted li", has_text=phrase)).to_contain_text("需要的是“刺绣定制”")
    press(page, phrase)
    press(page, _("Mend"))
    expect(page.locator(".case", has_text=phrase).locator(".badge.success")).to_be_visible()
    press(page, _("Submit for review"))
    press(page, _("Submit"))
    change = change_on(page, server)
    assert clicks(page) <= 6
    assert [case["message"] for case in ok(server.editor.get(f"skills/{name}/draft"))["cases"]] == [phrase]
    ok(server.approver.post(f"changes/{change['id']}/approve"))
    ok(server.approver.post(f"changes/{change['id']}/publish"))
    eventually(lambda: ok(server.agent.post("route", json={"message": phrase}))["skills"][0]["name"] == name)


def test_an_approver_goes_from_the_notice_to_an_approval_on_a_phone(server, sign_in):
    name, title = unique("engraving"), unique("刻字")
    server.ship(server.put(name, title=title, description="Use for engraving."))
    message = unique("can you etch ")
    ok(server.agent.post("route", json={"message": message}))
    server.checked(change := server.submit(server.put(name, keywords=[message])))

    page, _ = sign_in("approver", "zh-CN", **PHONE), words_in("zh-CN")
    page.get_by_role("link", name=_("Notices")).tap()
    page.get_by_role("link", name=f"#{change} {title}").tap()
    expect(page.locator("ins", has_text=message)).to_be_visible()
    expect(page.locator("#effects")).to_contain_text(message)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.get_by_role("button", name=_("Approve"), exact=True).tap()
    expect(page.locator(".change-approved")).to_be_visible()
    ok(server.editor.post(f"changes/{change}/withdraw"))


def test_an_admin_sees_failures_after_a_release_and_undoes_it(server, sign_in, upstream):
    upstream.answers_by_path(items={"fine": True})
    name = server.ship_http_tool(upstream.url, retries=0)
    assert ok(server.call(name))["ok"]
    [tool] = ok(server.editor.get(f"skills/{name}/draft"))["tools"]
    server.ship(
        server.put(name, tools=[{**tool, "output": builders.object_of(["total"], total=builders.TEXT)}])
    )
    assert not any(ok(server.call(name))["ok"] for _ in range(4))
    eventually(lambda: len(ok(server.admin.get("traces", params={"skill": name}))["results"]) == 5)

    page = sign_in("admin")
    alarm = page.locator(".alarm", has_text=name)
    expect(alarm).to_contain_text("4 of 4 uses of its skills have failed. In the week before: 0 of 1.")
    alarm.get_by_role("link", name="Undo this change").click()
    press(page, "Undo now")
    expect(page.locator(".change-reverted")).to_be_visible()
    assert clicks(page) <= 3
    assert ok(server.call(name))["ok"]
    press(page, "Home")
    expect(page.get_by_role("heading", name="Published lately")).to_be_visible()
    expect(alarm).to_have_count(0)


async def call_over_mcp(url, key, tool, arguments):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        return [each.name for each in (await client.list_tools()).tools], await client.call_tool(
            tool, arguments
        )


def test_an_engineer_goes_from_an_empty_installation_to_a_call_over_mcp(
    empty_installation, new_page, upstream
):
    upstream.answers({"city": "Suzhou"})
    parameter = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    paths = {
        "/parcels/{id}": {
            "get": {"operationId": "find_parcel", "summary": "Find a parcel", "parameters": [parameter]}
        }
    }
    with Server({**empty_installation, "SKILL_CONSOLE_ENCODER": "none"}) as server:
        page = new_page(server.url)

        def next_task(name):
            press(page, "Home")
            press(page, name)

        page.goto(re.search(r"\S+/setup/\S+", server.output)[0])
        page.get_by_label("Username").fill("engineer")
        for field in page.locator("[type=password]").all():
            field.fill(PASSWORD)
        press(page, "Create and sign in")

        page.get_by_label("Name").fill("Logistics")
        expect(page.get_by_label("Key")).to_have_value("logistics")
        press(page, "Save")

        next_task("Add skills")
        file = {
            "name": "parcels.json",
            "mimeType": "application/json",
            "buffer": json.dumps(openapi(paths)).encode(),
        }
        page.get_by_label("File").set_input_files(file)
        press(page, "Preview")
        press(page, "Import as drafts")
        expect(page.locator("#report").get_by_role("link", name="Find a parcel")).to_be_visible()

        next_task("Connect a service")
        press(page, "New connection")
        page.get_by_label("Name", exact=True).fill("parcels")
        press(page, "Save")
        page.locator(".card", has_text="Staging").get_by_role("link", name="Add an address").click()
        page.get_by_label("Base URL").fill(upstream.url)
        press(page, "Save")

        next_task("Publish")
        press(page, "Choose a connection")
        press(page, "Choose a connection")
        page.get_by_text("You can publish here yourself.").click()
        press(page, "Submit")
        press(page, "Publish to Staging")
        expect(page.locator(".change-published")).to_be_visible()

        next_task("Give an agent a key")
        press(page, "New agent")
        page.get_by_label("Name", exact=True).fill("Desk")
        page.get_by_label("Environment").select_option(label="Staging")
        page.get_by_label("Sees every skill").check()
        press(page, "Save")
        press(page, "Create a key")
        call = call_over_mcp(
            server.url, page.locator("#new-secret").inner_text(), "find_parcel", {"id": "P1"}
        )
        # Playwright's event loop holds this thread.
        with ThreadPoolExecutor() as threads:
            tools, result = threads.submit(asyncio.run, call).result()
    assert (tools, result.is_error) == (["find_parcel"], False)
    assert "Suzhou" in result.content[0].text
    assert [request.path for request in upstream.requests] == ["/parcels/P1"]
