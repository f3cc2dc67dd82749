"""No edit is lost, and what a person types is kept as typed."""

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from skills_app.actions.skills import quick_fix, remove, save
from skills_app.models import DraftRevision, Skill
from skills_app.spec import documents, merge
from tests.support import html
from tests.support.builders import TEXT, call, http_tool, object_of, skill, workflow
from tests.support.html import EditorTab

B = "tools.0.binding"
DRAFT = "skills/gift_wrap/draft"


def table(*rows, **fields):
    rows = [{"city": city, "fee": fee} for city, fee in rows]
    return [{"name": "gift_wrap", "binding": {"kind": "table", "rows": rows}, **fields}]


@pytest.fixture
def tabs(cast):
    def open_two(**fields):
        row = cast.create(**fields)
        return [EditorTab(cast.browser(person), row) for person in (cast.editor, cast.teammate)]

    return open_two


def test_a_page_that_stays_open_starts_from_its_last_save(cast, tabs):
    mine, _theirs = tabs()
    mine.save({"title": "Mine"})
    for number in range(3 * DraftRevision.KEPT):
        cast.edit(mine.skill, by=cast.teammate, title=f"Theirs {number}")
    assert mine.save({"rules": "My rules"}).status_code == 200
    assert (mine.document.title, mine.document.rules) == ("Theirs 29", "My rules")
    assert mine.values["title"] == "Theirs 29"
    assert DraftRevision.objects.count() <= 2 * DraftRevision.KEPT


@settings(max_examples=8, phases=[Phase.generate])
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 1)), min_size=3, max_size=6))
def test_two_people_who_keep_to_their_own_cells_never_clash(cast, tabs, turns):
    with transaction.atomic():
        both, expected = tabs(tools=table("A1", "B2")), [["A", "1"], ["B", "2"]]
        for number, (who, row) in enumerate(turns):
            expected[row][who] = f"Edit {number}"
            assert both[who].save({f"{B}.rows.{row}.{who:d}": f"Edit {number}"}).status_code == 200
        assert [list(row.values()) for row in both[0].tool.binding.rows] == expected
        transaction.set_rollback(True)


def test_a_clash_in_a_table_is_one_cell_in_words(tabs):
    mine, theirs = tabs(tools=table(("Paris", "1"), ("Rome", "2")))
    theirs.save({f"{B}.rows.0.1": "5", f"{B}.rows.1.1": "7"})
    assert mine.save({f"{B}.rows.1.1": "8"}).status_code == 409
    [clash] = html.soup(mine.reply["conflict"]).select(".merge-field")
    assert "Rows › Rome › fee" in clash.text and "{" not in clash.text
    mine.save(resolve="on")
    assert [row["fee"] for row in mine.tool.binding.rows] == ["5", "8"]


def test_a_save_that_is_sent_twice_is_applied_once(tabs):
    mine, theirs = tabs(tools=table("A1"))
    theirs.save({"title": "Theirs"})
    request = {**mine.values, "base": mine.base, "op": f"add:{B}.rows"}
    for _again in range(2):
        assert mine.client.post(f"/skills/{mine.skill.pk}/save/", request).status_code == 200
    assert (len(mine.tool.binding.rows), mine.document.title) == (2, "Theirs")


@pytest.mark.parametrize("path", [DRAFT, "skills/gift_wrap/quick-fix"])
def test_an_older_etag_merges_other_fields_and_a_clash_gives_both_values(cast, path):
    cast.ship(row := cast.create(title="Old"))
    quick_fix.start(cast.editor, row)
    api = cast.api(cast.editor)
    read = api.send("GET", path)

    def put(etag=read["ETag"], **fields):
        return api.send("PUT", path, {**read.json(), **fields}, If_Match=etag)

    put(title="First", keywords=["a"])
    merged = put(rules="Second", keywords=["b"]).json()
    assert (merged["title"], merged["rules"], merged["keywords"]) == ("First", "Second", ["a", "b"])
    refused = put(title="Third")
    [clash] = refused.json()["clashes"]
    assert refused.status_code == 412
    assert [clash[key] for key in ("field", "base", "mine", "theirs")] == ["title", "Old", "Third", "First"]
    assert put('"1-0000000000000000"', returns="Unknown start").status_code == 412


def test_restoring_keeps_what_was_saved_after_the_page_was_drawn(cast):
    cast.ship(row := cast.create(title="One"))
    seen, browser = cast.edit(row, title="Two").revision, cast.browser(cast.editor)
    cast.edit(row, by=cast.teammate, title="Three", rules="Unseen")
    refused = browser.post(url := f"/skills/{row.pk}/discard/", {"revision": seen})
    assert refused.status_code == 422 and "Three" in html.text(refused)
    browser.post(url, html.controls(html.soup(refused).select_one("form.card")))
    assert (row.main_draft().document.title, row.main_draft().document.rules) == ("One", "Unseen")


def test_discarding_many_removes_new_skills_but_no_edit_made_since(cast):
    rows, browser = [cast.create(name) for name in ("a", "b")], cast.browser(cast.editor)
    url = "/skills/bulk/discard/?" + "&".join(f"skill={row.pk}" for row in rows)

    def form():
        values = html.controls(html.soup(browser.get(url)).select_one("form.card"))
        return values | {"skills": [row.pk for row in rows]}

    stale = form()
    cast.edit(rows[1], by=cast.teammate, title="Unseen")
    assert (browser.post(url, stale).status_code, Skill.objects.count()) == (422, 2)
    assert (browser.post(url, form()).status_code, Skill.objects.count()) == (302, 0)


def test_typing_does_not_bring_a_removed_skill_back(cast, tabs):
    mine, _theirs = tabs()
    cast.ship(mine.skill)
    cast.ship(removals=[mine.skill])
    remove.remove_skill(cast.teammate, mine.skill)
    response = mine.client.post(
        f"/skills/{mine.skill.pk}/save/",
        {**mine.values, "title": "Late"},
        headers={"Accept": "application/json"},
    )
    assert "was removed" in response.json()["detail"] and Skill.objects.get().removed_at


def test_discarding_a_draft_that_was_never_submitted_removes_it_and_names_its_callers(cast):
    row, browser = cast.create(), cast.browser(cast.editor)
    cast.create("flow", title="Checkout", tools=[workflow(call("one", "gift_wrap"))])
    for page in ("remove", "discard"):
        assert (
            "Checkout"
            in html.soup(browser.get(f"/skills/{row.pk}/{page}/")).select_one(".notice.warning").text
        )
    assert cast.api(cast.editor).send("GET", "skills/gift_wrap/preview").json()["used_by"] == ["flow"]
    assert "Checkout uses it" in browser.post("/skills/bulk/discard/", {"skills": [row.pk]}).text
    browser.post(f"/skills/{row.pk}/discard/", {"revision": 1})
    assert [each.name for each in Skill.objects.all()] == ["flow"]


def _with_own_workflow(cast):
    flow = workflow(call("one", "gift_wrap"), cases=[{"expect": ["gift_wrap"]}], name="own_flow")
    upstream = {"name": "gift_wrap", "binding": {"kind": "mcp", "connection": "shop"}}
    return cast.create(
        tools=[upstream, {**flow, "fallback": [{"kind": "tool", "tool": "gift_wrap"}]}],
        cases=[{"message": "Wrap it", "calls": [{"tool": "gift_wrap"}]}],
    )


@pytest.mark.parametrize("way", ["form", "action", "duplicate"])
def test_references_follow_a_renamed_or_copied_tool(cast, way):
    row = _with_own_workflow(cast)
    caller = cast.create("flow", tools=[workflow(call("one", "gift_wrap"))])
    if way == "form":
        tab = EditorTab(cast.browser(cast.editor), row)
        for typed in ("pap", "paper"):
            tab.save({"name": typed})
    elif way == "action":
        save.rename_skill(cast.editor, row, "paper")
    else:
        row = save.duplicate_skill(cast.editor, row, name="paper", title="", team=cast.shop).skill
    document = row.main_draft().document
    upstream, flow = document.tools
    assert (upstream.name, upstream.binding.tool) == ("paper", "gift_wrap")
    assert flow.uses == flow.binding.cases[0].expect == [document.cases[0].calls[0].tool] == ["paper"]
    assert caller.main_draft().document.tools[0].uses == ["gift_wrap" if way == "duplicate" else "paper"]


def test_a_renamed_skill_keeps_one_tool_through_any_merge(tabs):
    mine, theirs = tabs(tools=table("A1"))
    base = mine.document
    theirs.save({f"{B}.rows.0.1": "9"})
    edited = theirs.document
    mine.save({"name": "paper", "tools.0.description": "Mine", "tools.0.timeout": "5"})
    [tool] = mine.document.tools
    assert (tool.name, tool.description, tool.binding.rows[0]["fee"]) == ("paper", "Mine", "9")

    renamed = documents.renamed(base, "paper")
    keys = {each.key for each in merge.differences(base, renamed, edited)}
    assert keys == {"name", "tools.paper.name", "tools.paper.binding"}
    for key in ("tools.paper.binding", "tools.gift_wrap"):
        [tool] = merge.merged(renamed, edited, {key}, base)["tools"]
        assert tool["binding"]["rows"][0]["fee"] == "9"


def test_a_new_step_follows_a_tool_that_the_other_side_renamed():
    base = skill(tools=[http_tool(), workflow()])
    mine = skill(tools=[http_tool(), workflow(call("one"))])
    merged = merge.merge_skills(base, mine, skill(tools=[http_tool("find"), workflow()]))
    assert documents.parse(merged.value).tools[1].uses == ["find"]


def test_cells_are_kept_as_typed(tabs):
    mine, _theirs = tabs(tools=table(("Two\nlines", 1)))
    mine.save(
        {f"{B}.rows.0.0": mine.values[f"{B}.rows.0.0"] + "!", f"{B}.rows.0.1": '"Free"'}, f"add:{B}.rows"
    )
    mine.save({f"{B}.pasted": '"Deluxe" box\t"a\r\nb"\r\n'}, f"spread:{B}.rows.1.0")
    assert (
        mine.tool.binding.rows
        == table(("Two\nlines!", '"Free"'), ('"Deluxe" box', "a\nb"))[0]["binding"]["rows"]
    )


def test_commas_colons_and_braces_are_kept_as_typed(tabs):
    mine, _theirs = tabs(tools=table(parameters=object_of(at=TEXT)))
    typed = {
        "examples": "Hi, can you wrap it?",
        f"{B}.reply": "{name}, it is free.",
        "tools.0.parameters.0.choices": "Paris, France\r\n10:30",
        "tools.0.parameters.0.x-aliases": "10:30: half past ten",
    }
    assert mine.save(typed).status_code == 200
    assert (mine.document.examples, mine.tool.binding.reply) == (
        ["Hi, can you wrap it?"],
        "{name}, it is free.",
    )
    assert mine.tool.properties["at"] == {
        **TEXT,
        "enum": ["Paris, France", "10:30"],
        "x-aliases": {"10:30": ["half past ten"]},
    }


def test_a_path_takes_a_parameter_by_its_chinese_name(tabs):
    mine, _theirs = tabs(tools=[http_tool(parameters={"a": TEXT})])
    mine.save({"tools.0.parameters.0.name": "订单号", f"{B}.path": "/orders/{订单号}"})
    assert mine.tool.binding.path == "/orders/{ding_dan_hao}"


def test_tags_in_two_cases_stay_apart_and_the_form_says_so(cast):
    row, browser = cast.create("loud", tags=["VIP"]), cast.browser(cast.editor)
    cast.create("quiet", tags=["vip"])
    found = html.soup(browser.get("/skills/?tag=VIP")).select("#results code")
    assert [each.text for each in found] == ["loud"]
    assert "two different tags" in browser.get(f"/skills/{row.pk}/tips/").json()["tags"]


def test_every_replacement_is_previewed(cast):
    for number in range(52):
        cast.create(f"skill_{number}", rules="Acme")
    page = cast.browser(cast.editor).get("/skills/replace/?find=Acme&replace=Zenith&places=descriptions")
    assert all("Zenith" in card.text for card in html.soup(page).select("#matches section:has(h2)"))
    body = {"find": "Acme", "replace": "Zenith", "with_changes": True}
    found = cast.api(cast.editor).send("POST", "bulk/find", body).json()
    assert [each["changes"][0]["after"] for each in found] == ["Zenith"] * 52


def test_a_quick_fix_is_not_discarded_with_an_edit_made_since(cast):
    cast.ship(row := cast.create())
    quick_fix.start(cast.editor, row)
    browser = cast.browser(cast.editor)
    form = html.soup(browser.get(f"/skills/{row.pk}/?draft=quick_fix")).select_one('[action$="/discard/"]')
    save.save_draft(cast.teammate, row, skill(title="Unseen"), None, kind="quick_fix")
    assert browser.post(form["action"], html.controls(form)).status_code == 409
    assert row.draft("quick_fix").document.title == "Unseen"


def test_bulk_routes_and_renaming_start_from_the_etag_that_they_name(cast):
    cast.ship(row := cast.create(rules="Acme"))
    cast.edit(row, title="Seen")
    api = cast.api(cast.editor)
    etag = api.send("GET", DRAFT)["ETag"]
    cast.edit(row, by=cast.teammate, returns="Unseen")
    seen = {"skills": ["gift_wrap"], "etags": {"gift_wrap": etag}}
    replace = {"find": "Acme", "environment": "production", **seen}
    assert api.send("POST", "bulk/replace", replace).status_code == 412
    assert api.send("POST", "bulk/edit", {"action": "discard", **seen}).status_code == 204
    renamed = api.send("POST", "skills/gift_wrap/rename", {"name": "paper"}, If_Match=etag).json()
    assert (renamed["name"], renamed["title"], renamed["returns"]) == ("paper", "", "Unseen")
