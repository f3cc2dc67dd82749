"""What people do on the pages, by the words that they see."""

from playwright.sync_api import expect

_PASTE = """(cell, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    cell.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).click()


def control(page, name):
    return page.locator(f'[name="{name}"]:not([type=hidden])')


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
    return page.url


def clicks(page):
    return page.evaluate("+(sessionStorage.clicks ?? 0)")
