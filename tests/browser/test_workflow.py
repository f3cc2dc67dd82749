"""A branching workflow from nothing to an agent's call, with no JSON or CEL typed."""

from playwright.sync_api import expect

from tests.browser.steps import control, new_skill, press, saved, submit
from tests.support.server import ok

STEPS = "tools.0.binding.steps"


def pick(page, name, label):
    control(page, f"{STEPS}.{name}").select_option(label=label)
    saved(page)


def build(page):
    name = new_skill(page, "Workflow", "Stock then delivery")
    page.get_by_label("When to use it").fill("Use when a wholesaler asks about a bulk purchase.")
    pick(page, "0.tool", "查库存 (query_stock)")
    pick(page, "0.inputs.product_id.pick", "Ask the user for it")
    pick(page, "add", "If / otherwise")
    pick(page, "1.condition.0.field.pick", "query_stock › quantity")
    pick(page, "1.condition.0.operator", "is at least")
    control(page, f"{STEPS}.1.condition.0.value.text").fill("１０")
    pick(page, "1.then.add", "Finish with a result")
    pick(page, "1.then.add", "Call a tool")
    pick(page, "1.then.0.tool", "Delivery estimate (estimate_delivery)")
    pick(page, "1.then.0.inputs.city.pick", "Ask the user for it")
    pick(page, "1.then.1.fields.0.pick", "estimate_delivery › days")
    pick(page, "1.otherwise.add", "Finish with a message")
    control(page, f"{STEPS}.1.otherwise.0.text").fill("Only a few are left of ")
    page.get_by_label("Insert a field…").first.select_option(label="query_stock › name")
    press(page, "Add a test")
    control(page, "tools.0.binding.cases.0.arguments.product_id").fill("P1")
    control(page, "tools.0.binding.cases.0.results.query_stock.quantity").fill("3")
    control(page, f"{STEPS}.0.id").fill("库存")
    press(page, "Expect what it does now")
    saved(page)
    return name


def try_it(page, product):
    press(page, "Try it")
    page.locator("#try").get_by_label("product_id").fill(product)
    page.locator("#try").get_by_label("city").fill("上海")
    press(page, "Run the draft")
    expect(page.locator("#try-result")).to_contain_text("It worked.")
    return [box.get_attribute("data-step") for box in page.locator("#try .box.taken").all()]


def test_a_branching_workflow_is_built_tried_approved_and_called(server, sign_in):
    name = build(editor := sign_in("editor"))
    expect(editor.locator(".field-note, .field-error")).to_have_count(0)
    expect(editor.locator("#diagrams .box")).to_have_count(5)
    expect(editor.locator(".expected")).to_contain_text("query_stock ⇒")
    assert try_it(editor, "P10023") == ["ku_cun", "step_1", "estimate_delivery", "step_2"]
    editor.keyboard.press("Escape")

    (approver := sign_in("approver")).goto(submit(editor))
    expect(approver.locator(".box.added")).to_have_count(5)
    expect(approver.locator(".diff").last).to_contain_text("库存 › quantity is at least 10")
    press(approver, "Approve and publish")
    expect(approver.locator("#status h2")).to_have_text("Published")

    few = ok(server.call(name, {"product_id": "P10024"}))
    assert few["result"] == {"message": "Only a few are left of 机械键盘 Mechanical keyboard"}
    asking = ok(server.call(name, {"product_id": "P10023"}))
    assert asking["error"]["code"] == "missing_argument"
    given = ok(server.agent.post(f"runs/{asking['run']}/input", json={"arguments": {"city": "上海"}}))
    assert given["result"] == {"days": 1}
