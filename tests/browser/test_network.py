"""A page that is offline, stale or slow says so, and loses nothing."""

import threading

import pytest
from playwright.sync_api import expect

from tests.browser.steps import control, open_skill, paste, press, saved
from tests.support.server import ok, unique

B = "tools.0.binding"


@pytest.fixture
def name(server):
    name = unique("fees")
    binding = {"kind": "table", "rows": [{"city": "Paris", "fee": "1"}]}
    return server.put(name, tools=[{"name": name, "binding": binding}])


@pytest.fixture
def page(sign_in, name):
    open_skill(page := sign_in("editor"), name)
    return page


@pytest.fixture
def draft(server, name):
    return lambda: ok(server.editor.get(f"skills/{name}/draft"))


def rows(draft):
    return [list(row.values()) for row in draft()["tools"][0]["binding"]["rows"]]


def is_in_state(page, state):
    expect(page.locator("#save-state")).to_have_attribute("data-state", state)


def test_rows_pasted_offline_arrive_with_what_was_typed_after_them(page, draft):
    page.context.set_offline(True)
    paste(control(page, f"{B}.rows.0.0"), "Rome\t2\nOslo\t3\n")
    is_in_state(page, "offline")
    control(page, "rules").fill("Typed offline")
    page.context.set_offline(False)
    saved(page)
    expect(control(page, f"{B}.rows.1.0")).to_have_value("Oslo")
    expect(control(page, "rules")).to_have_value("Typed offline")
    assert (rows(draft), draft()["rules"]) == ([["Rome", "2"], ["Oslo", "3"]], "Typed offline")


def test_rows_pasted_in_a_stale_tab_outlast_the_clash(server, page, name, draft):
    [tool] = draft()["tools"]
    tool["binding"]["rows"][0]["fee"] = "Theirs"
    server.put(name, title="Their title", tools=[tool])
    paste(control(page, f"{B}.rows.0.0"), "Paris\t2\nOslo\t3\n")
    expect(page.locator("#conflict")).to_contain_text("Theirs")
    press(page, "Save these choices")
    saved(page)
    expect(control(page, "title")).to_have_value("Their title")
    assert rows(draft) == [["Paris", "2"], ["Oslo", "3"]]


def test_text_in_the_paste_box_is_previewed_and_never_called_saved(page, draft):
    page.get_by_text("Paste from a spreadsheet").click()
    control(page, f"{B}.pasted").fill("city\tfee\nRome\t2\nTotal\t2")
    expect(page.locator(".paste-preview td").first).to_have_text("Rome")
    expect(page.get_by_text("looks like a total")).to_be_visible()
    is_in_state(page, "unused")
    press(page, "Add a row")
    expect(control(page, f"{B}.rows.1.0")).to_be_focused()
    is_in_state(page, "unused")
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")
    press(page, "Replace the table")
    saved(page)
    assert rows(draft) == [["Rome", "2"], ["Total", "2"]]


def test_a_colleagues_edit_appears_without_disturbing_the_typing(server, page, name, draft):
    rules = control(page, "rules")
    control(page, "title").press_sequentially("My ")
    saved(page)
    server.put(name, rules="Their rules")
    page.keyboard.type("long ")
    expect(rules).to_have_value("Their rules")
    page.keyboard.type("title")
    saved(page)
    assert (draft()["title"], draft()["rules"]) == ("My long title", "Their rules")


def test_choosing_their_text_shows_it_in_the_field_that_has_the_caret(server, page, name, draft):
    server.put(name, title="Their title")
    control(page, "title").fill("My title")
    page.locator("#conflict .theirs").click()
    press(page, "Save these choices")
    saved(page)
    assert control(page, "title").input_value() == draft()["title"] == "Their title"


def test_a_save_whose_answer_was_lost_does_not_clash_with_the_next(page, draft):
    page.route("**/save/", lambda route: (route.fetch(), route.abort()), times=1)
    control(page, "title").fill("Hel")
    is_in_state(page, "offline")
    control(page, "title").fill("Hello")
    saved(page)
    assert draft()["title"] == "Hello"


def test_a_save_that_hangs_says_so_frees_the_form_and_is_sent_again(page, draft):
    page.route("**/save/", lambda route: None, times=1)
    press(page, "Add a row")
    is_in_state(page, "slow")
    control(page, "title").click()
    page.keyboard.type("Meanwhile")
    saved(page)
    assert (len(rows(draft)), draft()["title"]) == (2, "Meanwhile")


def test_a_tab_that_shows_a_deleted_skill_is_told(server, page, name):
    ok(server.editor.delete(f"skills/{name}"))
    control(page, "title").fill("Late")
    expect(page.locator("#save-state")).to_contain_text("this draft was removed")


def test_trying_offline_offers_a_retry_and_shows_no_earlier_success(page):
    for button, result in (("Try it", "#try-body form"), *[("Run the draft", "#try-result")] * 2):
        page.context.set_offline(True)
        press(page, button)
        expect(page.locator("#unreachable")).to_be_visible()
        expect(page.get_by_text("It worked.")).to_be_hidden()
        page.context.set_offline(False)
        press(page, "Try again")
        expect(page.locator(result)).to_be_visible()


def test_a_chat_keeps_its_message_offline_and_goes_on_when_the_network_is_back(sign_in, chatting):
    may_answer = threading.Event()
    chatting.says(lambda handler: may_answer.wait(60) and "There are 42.")
    press(page := sign_in("editor"), "Playground")
    page.get_by_label("Message", exact=True).fill("查一下库存")
    page.context.set_offline(True)
    press(page, "Send")
    expect(page.locator("#unreachable")).to_be_visible()
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.get_by_text("Running…")).to_be_visible()
    page.context.set_offline(True)
    may_answer.set()
    expect(page.locator("#reconnecting")).to_be_visible()
    expect(page.get_by_text("Running…")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.locator(".bubble").last).to_have_text("There are 42.")
    expect(page.locator("#reconnecting")).to_be_hidden()
