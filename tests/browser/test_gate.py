from playwright.sync_api import expect

from tests.browser.steps import control, open_skill, press, saved, submit
from tests.support import builders
from tests.support.server import ok

CASES = ["Please email the invoice for my parcel", "I need an invoice for that parcel"]


def first_skill(server, message):
    return ok(server.agent.post("route", json={"message": message}))["skills"][0]["name"]


def ship_another_teams_skill(server):
    ok(server.admin.put("teams/billing", json={"name": "Billing"}))
    ok(server.admin.put("teams/billing/members/approver", json={"role": "approver"}))
    examples = ["Send me an invoice", "I need an invoice for my company", "Email the invoice again"]
    fields = {
        "team": "billing",
        "title": "Invoices",
        "description": "Use for invoices.",
        "examples": examples,
    }
    document = builders.skill_data("invoices", cases=[{"message": each} for each in CASES], **fields)
    ok(server.admin.put("skills/invoices/draft", json=document))
    change = ok(server.admin.post("changes", json={"environment": "production", "skills": ["invoices"]}))[
        "id"
    ]
    for step in ("approve", "publish"):
        ok(server.approver.post(f"changes/{change}/{step}"))


def test_a_stealing_keyword_is_blocked_mended_and_shipped(server, sign_in):
    ship_another_teams_skill(server)
    assert first_skill(server, "An invoice for my parcel, to li@corp.example") == "invoices"

    editor = sign_in("editor")
    open_skill(editor, "estimate_delivery")
    control(editor, "keywords").fill("shipping time, 几天能到, parcel, coupon")
    expect(editor.locator(".field-tip")).to_contain_text("also belongs to check_discount")
    control(editor, "keywords").fill("shipping time, 几天能到, parcel")
    editor.get_by_label("Where would a message go?").fill(CASES[0])
    press(editor, "Check")
    expect(editor.locator("[data-side=live] .pick-name").first).to_have_text("Invoices")
    expect(editor.locator("[data-side=draft] li").first).to_contain_text("its keyword “parcel”")

    blocked = submit(editor)
    expect(editor.locator(".check-failed")).to_be_visible()
    stolen = editor.locator("#moved-cases")
    expect(stolen).to_contain_text("The keyword “parcel” of “Delivery estimate” takes these from “Invoices”")
    for message in CASES:
        expect(stolen.get_by_text(message)).to_be_visible()
    expect(editor.locator("#moved-messages")).to_contain_text("× 1")
    expect(editor.locator("#moved-messages")).not_to_contain_text("someone@example.com")
    approver = sign_in("approver")
    approver.goto(blocked)
    expect(approver.locator("#moved-messages")).to_contain_text("to someone@example.com")
    expect(approver.get_by_role("button", name="Approve")).to_have_count(0)

    open_skill(editor, "estimate_delivery")
    control(editor, "negative_keywords").fill("invoice")
    saved(editor)
    approver.goto(submit(editor))
    expect(approver.locator(".check-passed")).to_be_visible()
    expect(approver.locator("#pass-rates")).to_contain_text("→ 100%")
    press(approver, "Approve and publish")
    expect(approver.locator(".change-published")).to_be_visible()
    assert [first_skill(server, each) for each in (CASES[0], "my parcel")] == [
        "invoices",
        "estimate_delivery",
    ]
