import pytest

from skills_app.models import Skill
from skills_app.spec.skill import Case
from tests.support import html
from tests.support.builders import DELIVERY, REFUNDS
from tests.support.imports import import_file


def test_cases_are_pasted_by_the_hundred_changed_and_removed(cast):
    skill, browser = cast.create("delivery", **DELIVERY), cast.browser(cast.editor)
    path, text = f"/skills/{skill.pk}/cases/", "\n".join(f"When will parcel {n} arrive" for n in range(300))
    for _ in range(2):
        browser.post(path, {"text": text, "expect": "served"})
    assert "No worker is running" in browser.get(path).text
    cast.run_fittings()
    page = html.soup(browser.get(path))
    assert len(page.select(".case .success")) == 50
    first, second = (html.controls(form) for form in page.select(".case form")[:2])
    browser.post(f"{path}change/", {**first, "must_pass": "on"})
    browser.post(f"{path}change/", {**second, "remove": ""})
    cases = skill.main_draft().document.cases
    assert (len(cases), cases[-1]) == (
        299,
        Case(message="When will parcel 299 arrive", expect="served", must_pass=True),
    )


def test_a_bad_paste_is_refused_with_the_text_kept(cast):
    response = cast.browser(cast.editor).post(
        f"/skills/{cast.create().pk}/cases/", {"text": "a\tb", "expect": "first"}
    )
    assert (response.status_code, html.controls(html.soup(response))["text"]) == (422, "a\tb")


CALLS = [{"tool": "gift_wrap", "arguments": {}, "result": None}]
GUARDED = {"message": "Is it free?", "expect": "first", "must_pass": True, "calls": CALLS, "earlier": []}
GUARDED["passage"] = None


def cases_of(skill):
    return skill.main_draft().document.model_dump()["cases"]


def test_a_paste_that_needs_a_guess_is_shown_before_it_is_added(cast):
    skill, browser = cast.create(), cast.browser(cast.editor)
    path = f"/skills/{skill.pk}/cases/"
    shown = browser.post(path, {"text": 'question\r\n"Two\r\nlines"\r\nTotal', "expect": "first"})
    assert ("looks like a heading" in shown.text, cases_of(skill)) == (True, [])
    controls = html.controls(html.soup(shown).select_one("#add-cases"))
    assert browser.post(path, controls | {"text": "message\nAnother text"}).status_code == 200
    browser.post(path, controls | {"line.1": "on"})
    assert [case["message"] for case in cases_of(skill)] == ["question", "Two\nlines"]


def test_the_api_previews_a_paste_as_the_page_does(cast):
    skill, api = cast.create(cases=[GUARDED]), cast.api(cast.editor)
    body = {"text": "Message,Expect\nIs it free?,served\nHow much?,first"}
    preview = api.send("POST", "skills/gift_wrap/cases/paste", body | {"preview": True}).json()
    assert [each["state"] for each in preview["lines"]] == ["left_out", "changed", "new"]
    assert cases_of(skill) == [GUARDED]
    assert api.send("POST", "skills/gift_wrap/cases/paste", body).json() == preview
    assert (cases_of(skill)[0], len(cases_of(skill))) == (GUARDED | {"expect": "served"}, 2)
    assert api.send("POST", "tables/read", {"text": "a;b\n1,5;2"}).json()["rows"] == [{"a": "1,5", "b": "2"}]


def test_adding_a_known_message_by_any_path_keeps_must_pass_and_its_calls(cast):
    skill, message = cast.create(cases=[GUARDED]), GUARDED["message"]
    browser, api = cast.browser(cast.editor), cast.api(cast.editor)
    use = {"text": message, "use": "case", "skill": skill.pk, "expect": "first"}
    sheet = f"name,message\ngift_wrap,{message}".encode()
    for add in (
        lambda: browser.post(f"/skills/{skill.pk}/cases/", {"text": message, "expect": "first"}).url,
        lambda: browser.post("/messages/production/use/", use).url,
        lambda: api.send("POST", "skills/gift_wrap/teach", {"message": message}).status_code == 200,
        lambda: (
            api.send("POST", "skills/gift_wrap/cases", {"add": [{"message": message}]}).status_code == 200
        ),
        lambda: import_file(cast.editor, cast.shop, sheet, filename="a.csv").unchanged,
    ):
        assert add() and cases_of(skill) == [GUARDED]


def test_a_case_changed_on_a_stale_page_keeps_the_colleagues_edit(cast):
    skill, browser = cast.create(cases=[{"message": "Is it free?"}]), cast.browser(cast.editor)
    path = f"/skills/{skill.pk}/cases/change/"
    stale = html.controls(html.soup(browser.get(f"/skills/{skill.pk}/cases/")).select_one(".case form"))
    cast.edit(skill, cases=[GUARDED])
    browser.post(path, stale | {"expect": "served"})
    assert cases_of(skill) == [GUARDED | {"expect": "served"}]
    clash = browser.post(path, stale | {"expect": "not_served"})
    assert (clash.status_code, cases_of(skill)[0]["expect"]) == (422, "served")
    browser.post(path, html.controls(html.soup(clash).select_one("form.narrow")))
    assert cases_of(skill) == [GUARDED | {"expect": "not_served"}]
    cast.edit(skill, cases=[])
    assert "removed or reworded" in browser.post(path, stale).text


def test_tips_sit_on_their_controls_and_name_the_other_skill(cast):
    cast.ship(cast.create("delivery", keywords=["Parcel"], **DELIVERY))
    tool = {"name": "shipping", "parameters": {"properties": {"city": {"type": "string"}}}}
    skill = cast.create("shipping", keywords=["ｐａｒｃｅｌ"], tools=[tool], **DELIVERY)
    tips = cast.browser(cast.editor).get(f"/skills/{skill.pk}/tips/").json()
    assert set(tips) == {"not_for", "description", "keywords", "tools.0.parameters.0.description"}
    assert "delivery" in tips["keywords"] and "delivery" in tips["description"]


def test_a_live_skill_is_not_its_own_rival(cast):
    cast.ship(
        skill := cast.create("delivery", keywords=["parcel"], not_for="Refunds.", **DELIVERY),
        cast.create("refunds", **REFUNDS),
    )
    assert cast.browser(cast.editor).get(f"/skills/{skill.pk}/tips/").json() == {}


@pytest.fixture
def unmatched(cast):
    cast.ship(cast.create("refunds", **REFUNDS))
    for text in ("发票怎么开，发到 li@corp.example", "发票怎么开", "发票怎么开", "会员积分能换什么", "hello"):
        cast.route(text)
    return lambda person: html.soup(cast.browser(person).get("/messages/production/")).select(
        ".message-group"
    )


def use_first_group(cast, unmatched, **typed):
    ids = [box["value"] for box in unmatched(cast.editor)[0].select("[type=checkbox]")]
    path, browser = (
        "/messages/production/use/?" + "&".join(f"message={each}" for each in ids),
        cast.browser(cast.editor),
    )
    assert browser.post(path, html.controls(html.soup(browser.get(path)).main) | typed).status_code == 302
    assert [group.h2.text for group in unmatched(cast.editor)] == ["会员积分能换什么 × 1"]


MASKED = {"发票怎么开", "发票怎么开，发到 someone@example.com"}


def test_unmatched_messages_are_grouped_masked_and_without_small_talk(cast, unmatched):
    groups = unmatched(cast.viewer)
    assert [group.h2.text for group in groups] == ["发票怎么开 × 3", "会员积分能换什么 × 1"]
    assert "corp.example" not in str(groups)


def test_unmatched_messages_become_a_new_skill(cast, unmatched):
    use_first_group(cast, unmatched, use="skill", title="开发票")
    assert set(Skill.objects.get(name="kai_fa_piao").main_draft().document.examples) == MASKED


@pytest.mark.parametrize("use", ["example", "case"])
def test_unmatched_messages_become_examples_or_cases(cast, unmatched, use):
    skill = cast.create("invoices")
    use_first_group(cast, unmatched, use=use, skill=skill.pk)
    document = skill.main_draft().document
    found = {"example": set(document.examples), "case": {case.message for case in document.cases}}
    assert (found.pop(use), *found.values()) == (MASKED, set())


def test_ignoring_takes_only_the_ticked_off_only_ones_own_list_and_can_be_undone(cast, unmatched):
    def headings(person):
        return sorted(group.h2.text for group in unmatched(person))

    browser, before, form = cast.browser(cast.editor), headings(cast.editor), unmatched(cast.editor)[0]
    ticked = form.select("[name=message]")
    assert [each["type"] for each in ticked] == ["checkbox", "checkbox"]
    page = html.soup(browser.post(form["action"], {"message": ticked[0]["value"]}, follow=True))
    assert (
        headings(cast.editor)
        == headings(cast.viewer)
        == [before[0], "发票怎么开，发到 someone@example.com × 1"]
    )
    assert headings(cast.outsider) == before
    ignored = (
        cast.api(cast.editor).send("GET", "environments/production/messages/unmatched?ignored=true").json()
    )
    assert [each["text"] for [each] in ignored["groups"]] == ["发票怎么开"]
    undo = page.select_one("form.notice")
    browser.post(undo["action"], html.controls(undo))
    assert headings(cast.editor) == before


def test_the_messages_of_an_agent_for_other_teams_stay_hidden(cast):
    cast.ship(cast.create("refunds", **REFUNDS))
    message = cast.route("会员积分", cast.agent(sees_everything=False, teams=[cast.shop]))
    for path in ("/messages/production/", f"/messages/production/use/?message={message.pk}"):
        assert ["会员积分" in cast.browser(each).get(path).text for each in (cast.editor, cast.outsider)] == [
            True,
            False,
        ]
