"""What people do on the pages, by the words that they see."""

from contextlib import suppress

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

_PASTE = """(cell, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    cell.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""
# A branch shows its menus for adding steps only while it is open.
_CLOSED_AROUND = (
    "xpath=./ancestor::details[not(@open)]/summary | "
    "parent::*[@class='block']/parent::div[contains(@class, 'step')]/details[not(@open)]/summary"
)


def reach(target):
    """Opens the sections around a part of the skill form, from the outermost, and returns that part."""
    target.first.wait_for(state="attached")
    closed = target.first.locator(_CLOSED_AROUND)
    for _attempt in range(20):
        if not closed.count():
            break
        # A note or a tip may open it first.
        with suppress(PlaywrightTimeout):
            closed.first.click(timeout=2000)
    return target


def press(page, name):
    folded = page.locator("#fields").get_by_role("button", name=name, exact=True, include_hidden=True)
    if folded.count() == 1:
        reach(folded)
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).click()


def control(page, name):
    return reach(page.locator(f'[name="{name}"]:not([type=hidden])'))


def paste(cell, text):
    cell.evaluate(_PASTE, text)


def saved(page):
    expect(page.locator("#save-state")).to_have_attribute("data-state", "saved")
    expect(page.locator("#fields:not([inert])")).to_be_attached()


def new_skill(page, starter, title):
    page.goto("/skills/new/")
    page.get_by_text(starter, exact=True).click()
    page.get_by_label("Title").fill(title)
    expect(page.get_by_label("Technical name")).not_to_have_value("")
    name = page.get_by_label("Technical name").input_value()
    press(page, "Create draft")
    saved(page)
    return name


def open_skill(page, name):
    page.goto(f"/skills/?q={name}")
    page.locator("tr", has=page.get_by_text(name, exact=True)).locator("a.strong").click()
    saved(page)


def add_parameter(page, index, name, meaning=""):
    press(page, "Add a parameter")
    control(page, f"tools.0.parameters.{index}.name").fill(name)
    control(page, f"tools.0.parameters.{index}.description").fill(meaning)
    saved(page)


def submit(page):
    press(page, "Submit for review")
    press(page, "Submit")
    page.wait_for_url("**/changes/*/")
    # While it polls, the page reloads itself when someone approves, which would cut a `goto` short.
    page.locator("[hx-get*='/status/']").wait_for(state="detached", timeout=60_000)
    return page.url


def clicks(page):
    return page.evaluate("+(sessionStorage.clicks ?? 0)")
