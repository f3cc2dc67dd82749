"""An upload and a GraphQL query, set up and tried in the browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import add_parameter, control, new_skill, press, saved
from tests.support.server import unique

pytestmark = pytest.mark.embedded_only


def choose(page, name, label):
    control(page, f"tools.0.{name}").select_option(label=label)
    saved(page)


def test_a_picked_file_is_uploaded_and_the_risk_follows_a_query(sign_in):
    page = sign_in("editor")
    new_skill(page, "Call a service", unique("Scans"))
    control(page, "tools.0.binding.connection").select_option("shop")
    saved(page)
    page.get_by_label("Path").fill("/scans")
    add_parameter(page, 0, "scan")
    choose(page, "parameters.0.type", "File")
    choose(page, "binding.body_format", "Web form with files")
    press(page, "Try it")
    picker = page.locator("#try [type=file]")
    picker.set_input_files({"name": "big.png", "mimeType": "image/png", "buffer": bytes(800_000)})
    assert "at most 750 KB" in picker.evaluate("picker => picker.validationMessage")
    picker.set_input_files({"name": "发票 1.png", "mimeType": "image/png", "buffer": bytes(700_000)})
    expect(page.locator("#try [name='argument.0']")).not_to_have_value("")
    press(page, "Run the draft")
    expect(page.locator("#try-result")).to_contain_text('filename="发票 1.png"')
    expect(page.locator("#try-result")).to_contain_text("[a file of 700000 bytes]")
    page.keyboard.press("Escape")

    choose(page, "binding.body_format", "GraphQL")
    for text, risk in (("{ orders }", "read"), ("mutation { cancel }", "write")):
        control(page, "tools.0.binding.graphql").fill(text)
        expect(control(page, "tools.0.risk")).to_have_value(risk)
