"""The skill form starts small, and its folded sections hide nothing that needs the editor."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import control, new_skill, open_skill, press, reach, saved
from tests.support.builders import TEXT, branch, finish, object_of, workflow
from tests.support.server import ok, unique

pytestmark = pytest.mark.embedded_only

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
STEPS = "tools.0.binding.steps"


def section(page, name):
    return page.locator(f'[id="more.{name}"]')


def summary(page, name):
    return page.locator(f'[id="summary.{name}"]')


def opened(page):
    return page.locator(".section[open]").evaluate_all("all => all.map((each) => each.id.slice(5))")


def measure(page):
    """Returns the page's height in screens, and how many controls and closed sections the form shows."""
    page.wait_for_load_state("networkidle")
    shown = page.locator("#editor :is(input, select, textarea, button, .button, summary)").filter(
        visible=True
    )
    return page.evaluate("document.documentElement.scrollHeight / innerHeight"), shown.count()


def answering(name, **fields):
    return {"name": name, "binding": {"kind": "table", "reply": "Yes."}, **fields}


@pytest.fixture
def editing(server, sign_in):
    """Opens a new skill of which lint has nothing to say, and deletes it afterwards."""
    name = unique("wrap")

    def open_page(**fields):
        texts = {"description": f"Use for {name}.", "not_for": "Cards.", "examples": ["a b", "c d", "e f"]}
        server.put(name, **{"tools": [answering(name)], **texts, **fields})
        open_skill(page := sign_in("editor", viewport=LAPTOP), name)
        return page

    open_page.name = name
    yield open_page
    ok(server.editor.delete(f"skills/{name}"))


def test_a_new_skill_fits_its_screens(sign_in):
    page = sign_in("editor", viewport=LAPTOP)
    for template, most_screens, most_controls in (
        ("Instructions only", 1, 13),
        ("Return policy", 1, 13),
        ("Call a service", 2, 22),
        ("Fixed answer", 1, 13),
    ):
        new_skill(page, template, unique("Small"))
        screens, controls = measure(page)
        assert screens <= most_screens and controls <= most_controls, (template, screens, controls)
    # Lint has its say once the skill says what it is for.
    control(page, "description").fill("Use when a buyer asks about ribbons.")
    expect(page.locator(".field-tip")).to_have_count(2)
    assert measure(page) == (1, controls)


def test_a_new_document_skill_fits_one_screen(sign_in):
    (page := sign_in("editor", viewport=LAPTOP)).goto("/skills/new/")
    expect(template := page.get_by_text("Answer from documents", exact=True)).to_be_in_viewport()
    template.click()
    text = f"# {unique('Returns')}\n\n## Time limit\n\nThirty days.\n\n## Postage\n\nWe pay it."
    page.set_input_files(
        "[type=file]", {"name": "a.md", "mimeType": "text/markdown", "buffer": text.encode()}
    )
    press(page, "Create draft")
    saved(page)
    screens, controls = measure(page)
    assert screens == 1 and controls <= 14


def test_folds_and_their_text_outlast_saves_and_redraws(server, editing):
    page = editing(keywords=["ribbon"], tags=["gifts"])
    assert opened(page) == []
    expect(summary(page, "routing")).to_contain_text("Keywords: ribbon")
    summary(page, "rules").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("Be <b>brief</b>.")
    summary(page, "rules").press("Enter")
    expect(summary(page, "rules")).to_contain_text("Be <b>brief</b>.")

    page.locator("#sections").get_by_text("Title, team and tags").press("Enter")
    expect(summary(page, "naming")).to_be_focused()
    server.put(editing.name, priority=3)
    control(page, "title").fill("Wrapping")
    expect(summary(page, "routing")).to_contain_text("Priority: 3")
    assert opened(page) == ["naming"]
    draft = ok(server.editor.get(f"skills/{editing.name}/draft"))
    assert (draft["rules"], draft["keywords"], draft["tags"]) == ("Be <b>brief</b>.", ["ribbon"], ["gifts"])


def test_an_error_a_tip_and_a_clash_open_their_sections(server, editing):
    page = editing(keywords=["coupon"])
    expect(page.get_by_text("also belongs to check_discount")).to_be_visible()
    summary(page, "routing").click()
    with page.expect_response("**/tips/"):
        control(page, "not_for").fill("Gift cards.")
    saved(page)
    assert opened(page) == []

    control(page, "tools.0.timeout").fill("soon")
    expect(page.locator(".field-error")).to_be_visible()
    summary(page, "tools.0.technical").click()
    press(page, "Submit for review")
    expect(page.locator(".field-error")).to_be_in_viewport()
    control(page, "tools.0.timeout").fill("")
    saved(page)

    server.put(editing.name, tools=[answering(editing.name, timeout=7)])
    page.context.set_offline(True)
    control(page, "tools.0.timeout").fill("9")
    summary(page, "tools.0.other").click()
    page.context.set_offline(False)
    expect(page.locator("#conflict")).to_be_visible()
    assert "tools.0.other" in opened(page)


def test_a_link_opens_the_field_to_mend(editing):
    order = object_of(order={**TEXT, "description": "Such as A1."})
    service = {"kind": "http", "connection": "shop", "method": "GET", "path": "/orders"}
    tools = [answering(unique("first")), {"name": unique("second"), "binding": service, "parameters": order}]
    page = editing(tools=tools)
    address = page.url
    for anchor in ("tools.1.binding.connection", "view.tools.1.parameters", "more.tools.1.errors", "rules"):
        page.goto("about:blank")
        page.goto(f"{address}#{anchor}")
        focused = page.locator(f'[id="{anchor}"]:focus, [id="{anchor}"][open] > :focus')
        expect(focused).to_be_in_viewport()
        assert "tools.0" not in opened(page)


def test_steps_read_as_sentences_and_stay_open_when_they_move(editing):
    steps = [branch("many", "input.count > 5", [finish("yes", many="true")]), finish("no", many="false")]
    count = object_of(count={"type": "integer", "description": "Such as 3."})
    page = editing(tools=[workflow(*steps, name=editing.name, parameters=count)])
    expect(summary(page, f"{STEPS}.0")).to_have_text("If count is more than 5")
    assert opened(page) == []
    reach(page.locator(f'[data-op="down:{STEPS}.0.then.0"]')).click()
    expect(section(page, f"{STEPS}.0.otherwise.0")).to_have_attribute("open", "")
    assert not section(page, f"{STEPS}.1").evaluate("fold => fold.open")
    control(page, f"{STEPS}.0.then.add").select_option(label="Finish with a message")
    expect(page.get_by_label("Message", exact=True)).to_be_visible()


def test_the_list_and_the_submit_button_stay_in_view(sign_in):
    page = sign_in("editor", "zh-CN")
    open_skill(page, "refund_order")
    control(page, "tools.0.binding.steps.0.id")
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        control(page, "tags").scroll_into_view_if_needed()
        assert page.evaluate("scrollY") > 300
        expect(page.locator("#sections a").first).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("link", name="提交审核")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
