"""A public support desk's policy, built in the form with no formula typed, and then enforced."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import control, new_skill, press, saved
from tests.support import desk as policy
from tests.support.server import Server, ok, unique

pytestmark = pytest.mark.embedded_only


@pytest.fixture
def server(empty_installation):
    """Its own, since the desk's fact `user_id` would fill the context of the shared demo's tools."""
    with Server(empty_installation, "--demo") as demo:
        yield demo


def pick(page, name, words):
    control(page, name).select_option(label=words)
    saved(page)


def start_from(page, template, tools):
    press(page, "Add a guard")
    page.get_by_text(template, exact=True).click()
    for name in tools:
        with page.expect_response("**/guard-templates/*"):
            page.locator(f'[name=tools][value="{name}"]').check()


def add(page):
    count = page.locator(".guard").count()
    press(page, "Add the guard")
    expect(page.locator(".guard")).to_have_count(count + 1)
    saved(page)


def run_draft(page, **typed):
    for name, value in typed.items():
        page.locator("#try").get_by_label(name).fill(value)
    press(page, "Run the draft")
    expect(page.locator("#try-result")).to_be_visible()


def customer(data, states):
    """Finds a customer with an order in each of the states, and with a card that paid none of them."""
    for user_id, user in data["users"].items():
        orders = {data["orders"][each]["status"]: data["orders"][each] for each in user["orders"]}
        if states <= orders.keys() and len(orders["pending"]["payment_history"]) == 1:
            paid = orders["pending"]["payment_history"][0]["payment_method_id"]
            if cards := [each for each in user["payment_methods"] if each != paid and "gift" not in each]:
                return user_id, user["email"], orders, cards[0]
    raise AssertionError("The desk has no such customer.")


def test_a_desks_rules_are_built_with_no_formula_and_enforced(server, sign_in, desk):
    tools, connection = policy.tools(), server.connect(desk.url)
    for tool in tools:
        tool["binding"]["connection"] = connection
    server.put("desk", tools=tools, description="Use for the retail desk.", examples=["Swap my keyboard"])
    user_id, email, orders, card = customer(desk.data, {"pending", "delivered"})
    pending, delivered = (orders[state]["order_id"] for state in ("pending", "delivered"))
    other = next(
        o for o in desk.data["orders"].values() if o["user_id"] != user_id and o["status"] == "pending"
    )

    page = sign_in("editor")
    name = new_skill(page, "Business rules", unique("Desk rules"))
    press(page, "Add a guard")
    page.get_by_text("An empty guard").click()
    control(page, "guards.0.title").fill("Only a pending order can be changed")
    for tool in policy.ON_PENDING:
        pick(page, "guards.0.tools.add", tool)
    press(page, "Add a look-up")
    pick(page, "guards.0.lookups.0.tool", "get_order_details")
    # The desk's tools declare no output, so their fields are learned from a try.
    press(page, "Try get_order_details")
    run_draft(page, order_id=pending)
    page.keyboard.press("Escape")
    pick(page, "guards.0.require.0.field.pick", "order › status")
    control(page, "guards.0.require.0.value.text").fill("pending")
    control(page, "guards.0.message").fill("The order can no longer be changed.")
    press(page, "Add a test")
    control(page, "guards.0.cases.0.lookups.order.status").fill("delivered")
    expect(page.locator(".verdict")).to_contain_text("Fails The call is stopped. The order can")
    pick(page, "guards.0.cases.0.allowed", "Should be stopped")
    expect(page.locator(".verdict")).to_contain_text("Passes")

    start_from(page, "The customer's own record", [*policy.ON_PENDING, *policy.ON_DELIVERED])
    for tool in policy.IDENTIFYING:
        page.locator(f'[name=identifying][value="{tool}"]').check()
    control(page, "result_field").fill("user_id")
    add(page)
    page.keyboard.press("Escape")
    start_from(page, "The customer's own record", ["get_user_details", "modify_user_address"])
    add(page)
    start_from(page, "An allowed state", policy.ON_DELIVERED)
    page.get_by_label("Allowed values").fill("delivered")
    add(page)
    start_from(page, "An allowed state", ["cancel_pending_order"])
    page.get_by_label("The state").select_option(label="reason")
    page.get_by_label("Allowed values").fill("no longer needed, ordered by mistake")
    add(page)

    press(page, "Add a guard")
    page.get_by_text("An empty guard").click()
    control(page, "guards.5.title").fill("Only the customer's own payment method")
    pick(page, "guards.5.tools.add", "modify_pending_order_payment")
    press(page, "Add a look-up")
    pick(page, "guards.5.lookups.0.tool", "get_user_details")
    press(page, "Try get_user_details")
    page.locator("#try [name^=fact]").fill(user_id)
    page.locator("#try [name^=argument]").fill(user_id)
    run_draft(page)
    page.keyboard.press("Escape")
    expect(page.locator("[data-learns-fields]")).to_have_count(0)
    pick(page, "guards.5.require.0.field.pick", "payment_method_id")
    pick(page, "guards.5.require.0.operator", "is one of")
    pick(page, "guards.5.require.0.value.pick", "user › payment_methods")
    control(page, "guards.5.message").fill("This payment method is not in the customer's profile.")
    saved(page)
    expect(page.locator(".field-note, .field-error")).to_have_count(0)

    press(page, "Try it")
    page.locator("#try").get_by_role("link", name="modify_pending_order_payment").click()
    run_draft(page, payment_method_id=card, order_id=other["order_id"], user_id=user_id)
    refusal = page.locator("#try .flow", has_text="Only the customer's own order")
    expect(refusal).to_contain_text(other["user_id"])
    refusal.get_by_role("button", name="Keep as a test").click()
    expect(page.locator(".guard.open .verdict")).to_contain_text("Passes The call is stopped.")
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    server.ship("desk", name)
    agent = server.new_agent(sees_everything=True, max_risk="write", promised_context=[])

    def stopped_by(tool, **arguments):
        reply = server.call(tool, arguments, agent=agent, session="talk").json()
        error = reply.get("error", {})
        assert not error or "guard" in error, error
        return error.get("guard")

    def cancel(order_id):
        return stopped_by("cancel_pending_order", order_id=order_id, reason="ordered by mistake")

    def pay(method):
        return stopped_by("modify_pending_order_payment", order_id=pending, payment_method_id=method)

    assert cancel(pending) == "Only the customer's own order"
    assert not stopped_by("find_user_id_by_email", email=email)
    assert cancel(other["order_id"]) == "Only the customer's own order"
    assert stopped_by("get_user_details", user_id=other["user_id"]) == "Only the customer's own record"
    assert cancel(delivered) == "Only a pending order can be changed"
    returned = {"order_id": pending, "item_ids": ["1"], "payment_method_id": card}
    assert stopped_by("return_delivered_order_items", **returned) == "Only if status is delivered"
    assert pay(other["payment_history"][0]["payment_method_id"]) == "Only the customer's own payment method"
    assert [each.path for each in desk.requests if each.method == "POST"] == []
    assert not pay(card) and not cancel(pending)
    assert desk.data["orders"][pending]["status"] == "cancelled"
    assert len(ok(server.editor.get(f"skills/{name}/draft"))["guards"]) == 6
