from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.browser.steps import add_parameter, control, new_skill, press, saved, submit
from tests.support.server import ok


def test_a_skill_goes_from_the_form_to_a_waiting_agent_and_back(server, sign_in):
    editor = sign_in("editor")
    name = new_skill(editor, "Call a service", "查价格")
    assert name == "cha_jia_ge"
    editor.get_by_label("When to use it").fill("顾客想知道一件商品的标价时使用。")
    control(editor, "keywords").fill("标价，单价、price tag")
    add_parameter(editor, 0, "sku", "商品编号")
    editor.get_by_label("Required").check()
    editor.get_by_label("Connection").select_option("shop")
    editor.get_by_label("Path").fill("/stock/{sku}")
    expect(editor.locator("#preview")).to_contain_text("商品编号")

    press(editor, "Try it")
    press(editor, "Run the draft")
    expect(editor.locator("#try")).to_contain_text("This is required.")
    editor.locator("#try").get_by_label("sku").fill("P10023")
    press(editor, "Run the draft")
    expect(editor.locator("#try-result")).to_contain_text("GET /stock/P10023")
    press(editor, "Fill the output fields from this reply")
    expect(control(editor, "tools.0.output.0.name")).to_have_value("product_id")
    saved(editor)

    change = submit(editor)
    expect(editor.get_by_text("someone else must review it")).to_be_visible()
    etag = server.agent.get("catalog").headers["ETag"]
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(server.agent.get, "catalog?wait=55", headers={"If-None-Match": etag})
        approver = sign_in("approver", "zh-CN")
        approver.goto("/changes/")
        approver.get_by_role("link", name="查价格").click()
        assert approver.url == change
        expect(approver.locator("ins", has_text="price tag")).to_be_visible()
        expect(approver.locator(".check-passed")).to_be_visible()
        assert not waiting.done()
        press(approver, "批准并发布")
        expect(approver.locator(".change-published")).to_be_visible()
        received = {skill["name"]: skill for skill in ok(waiting.result())["skills"]}
    assert received[name]["keywords"] == ["标价", "单价", "price tag"]
    assert ok(server.call(name, {"sku": "P10023"}))["result"]["price"] > 0

    approver.locator("#status a.danger").click()
    press(approver, "立即撤销")
    expect(approver.locator(".change-reverted")).to_be_visible()
    assert server.call(name, {"sku": "P10023"}).json()["error"]["code"] == "unknown_tool"


def test_the_api_reference_lists_the_agents_routes(sign_in):
    page = sign_in("editor")
    press(page, "API reference")
    expect(page.get_by_text("/api/v1/tools/{tool}/call")).to_be_visible()
