"""Chinese typed through an input method: no page saves, sends or searches half a word."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.server import ok, unique

from .steps import control, open_skill, saved

pytestmark = pytest.mark.embedded_only


@contextmanager
def composing(page, field, word):
    """Types a letter and then pinyin with Enter pressed in it, and picks the word once the block ends."""
    devtools, sent = page.context.new_cdp_session(page), []
    page.on("request", lambda each: sent.append(each.url + str(each.post_data_buffer)))
    field.focus()
    # The letter starts the page's timers, which then run out in the middle of the word.
    page.keyboard.insert_text("A")
    devtools.send("Input.imeSetComposition", {"text": "tuikuan", "selectionStart": 7, "selectionEnd": 7})
    page.keyboard.press("Enter")
    page.wait_for_timeout(700)
    expect(field).to_have_value("Atuikuan")
    yield
    devtools.send("Input.insertText", {"text": word})
    expect(field).to_have_value(f"A{word}")
    assert not [each for each in sent if "tuikuan" in each]


def test_the_form_and_the_search_wait_for_the_word(server, sign_in):
    name, page = server.put(unique("skill")), sign_in("editor")
    open_skill(page, name)
    for field in ("not_for", "keywords"):
        control(page, field).clear()
        with composing(page, control(page, field), "退款"):
            expect(page.locator("#save-state")).not_to_have_attribute("data-state", "saved")
        saved(page)
    draft = ok(server.editor.get(f"skills/{name}/draft"))
    assert (draft["not_for"], draft["keywords"]) == ("A退款", ["A退款"])

    page.goto(page.get_by_role("link", name="Test cases").first.get_attribute("href"))
    with page.expect_request(lambda each: "%E9%80%80" in (each.post_data or "")):  # noqa: SIM117
        with composing(page, page.locator("#id_text"), "退款"):
            pass

    page.goto("/skills/")
    with composing(page, page.get_by_role("searchbox"), "退款"):
        pass
    page.wait_for_url("**q=A%E9%80%80%E6%AC%BE*")
    expect(page.locator("#results")).to_contain_text(name)


def test_enter_within_a_word_submits_no_form(sign_in):
    page = sign_in("editor")
    page.goto("/skills/new/")
    with composing(page, page.get_by_label("Title"), "退款"):
        pass
    expect(page.get_by_label("Technical name")).to_have_value("a_tui_kuan")

    page.goto("/playground/")
    with composing(page, page.get_by_label("Message", exact=True), "退款"):
        expect(page.locator(".bubble")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".bubble.mine")).to_have_text("A退款")
