"""An airline's rules, built as rows in a workflow with no formula typed, and what they decide."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.browser.steps import control, open_skill, press, saved
from tests.support.builders import TEXT, branch, finish, object_of, workflow
from tests.support.server import ok, unique

CONDITION = "tools.0.binding.steps.0.condition"
PARAMETERS = object_of(
    tier={**TEXT, "enum": ["gold", "plain"]},
    cabin={**TEXT, "enum": ["economy", "business"]},
    bags={"type": "integer"},
    booked=TEXT,
    payments={"type": "array", "items": TEXT},
    flights={"type": "array", "items": object_of(status=TEXT)},
)


def pick(page, *choices):
    """Chooses options by their words, each as `control=words`."""
    for name, label in (each.split("=") for each in choices):
        control(page, f"{CONDITION}.{name}").select_option(label=label)
        saved(page)


def fill(page, name, text):
    control(page, f"{CONDITION}.{name}").fill(text)


def add_row(page, index):
    page.get_by_role("button", name="Add a condition", exact=True).press("Enter")
    expect(control(page, f"{CONDITION}.{index}.field.pick")).to_be_focused()


def build(page):
    pick(page, "0.field.pick=bags", "0.operator=is at most", "0.value.pick=From a small table")
    pick(page, "0.value.row_key.pick=tier", "0.value.column_key.pick=cabin")
    expect(page.locator(".field-note")).to_contain_text("This condition is not finished.")
    for cell, text in {"0.0": "2", "0.1": "３", "1.0": "0", "1.1": "1"}.items():
        fill(page, f"0.value.cells.{cell}", text)
    add_row(page, 1)
    pick(page, "1.field.pick=For no item of", "1.items.pick=flights")
    pick(page, "1.rows.0.field.pick=item › status", "1.rows.0.operator=is one of")
    fill(page, "1.rows.0.value.text", "flying，landed")
    add_row(page, 2)
    pick(page, "2.field.pick=The number of items in", "2.field.items.pick=payments", "2.operator=is at most")
    fill(page, "2.value.text", "1")
    press(page, "Only some items")
    pick(page, "2.field.where.0.field.pick=item", "2.field.where.0.operator=starts with")
    fill(page, "2.field.where.0.value.text", "certificate")
    add_row(page, 3)
    pick(page, "3.field.pick=Only when … then require …", "3.rows.0.field.pick=cabin")
    pick(page, "3.rows.1.field.pick=The time since", "3.rows.1.field.moment.pick=booked")


def test_rows_are_built_kept_and_decide_a_workflows_path(server, sign_in):
    name = unique("change_trip")
    steps = [branch("allowed", "", [finish("yes", allowed="true")], [finish("no", allowed="false")])]
    server.put(name, tools=[workflow(*steps, name=name, parameters=PARAMETERS)])
    open_skill(page := sign_in("editor"), name)
    build(page)
    page.reload()
    saved(page)
    expect(page.locator(".field-note, .field-error")).to_have_count(0)
    expect(control(page, f"{CONDITION}.0.value.cells.0.1")).to_have_value("3")
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    def is_allowed(hours_ago=23, **changes):
        arguments = {
            "tier": "gold",
            "cabin": "economy",
            "bags": 2,
            "flights": [{"status": "open"}],
            "payments": ["certificate_1", "card_1"],
            "booked": (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat(),
        }
        body = {"tool": name, "arguments": arguments | changes}
        return ok(server.editor.post(f"skills/{name}/try", json=body))["result"]["allowed"]

    assert is_allowed()
    assert is_allowed(hours_ago=25, cabin="business", bags=3)
    assert not is_allowed(hours_ago=25)
    assert not is_allowed(bags=3)
    assert not is_allowed(flights=[{"status": "open"}, {"status": "landed"}])
    assert not is_allowed(payments=["certificate_1", "certificate_2"])
    ok(server.editor.delete(f"skills/{name}"))
