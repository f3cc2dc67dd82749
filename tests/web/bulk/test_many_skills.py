"""Bulk actions, and find and replace."""

from skills_app.models import Change, SwitchOff
from tests.support import html
from tests.support.builders import http_tool


def document(skill):
    return skill.main_draft().document


def ids(*skills):
    return [str(each.pk) for each in skills]


def as_drawn(client, path):
    return html.controls(html.soup(client.get(path)).select_one("main form[method=post]"))


def test_tags_are_added_and_removed_as_people_type_them(cast):
    one, two, editor = cast.create("one", tags=["old"]), cast.create("two"), cast.browser(cast.editor)
    editor.post("/skills/bulk/add-tags/", {"skills": ids(one, two), "tags": "促销，old"})
    assert (document(one).tags, document(two).tags) == (["old", "促销"], ["促销", "old"])
    editor.post("/skills/bulk/remove-tags/", {"skills": ids(one), "tags": "old"})
    assert (document(one).tags, document(two).tags) == (["促销"], ["促销", "old"])


def test_one_skill_of_another_team_stops_all(cast):
    own, other = cast.create("a_own"), cast.create("z_other", by=cast.outsider, team="billing")
    body = {"action": "add_tags", "skills": [own.name, other.name], "tags": ["sale"]}
    assert cast.api(cast.editor).send("POST", "bulk/edit", body).status_code == 403
    assert document(own).tags == document(other).tags == []


def test_with_nothing_ticked_all_that_the_filters_match_are_offered(cast):
    tagged, _other = cast.create("one", tags=["sale"]), cast.create("two")
    page = html.soup(cast.browser(cast.editor).get("/skills/bulk/discard/?tag=sale"))
    assert [(box["value"], box.has_attr("checked")) for box in page.select("[name=skills]")] == [
        (str(tagged.pk), False)
    ]


def test_many_are_switched_off_discarded_and_moved(cast):
    cast.ship(one := cast.create("one"), two := cast.create("two"))
    cast.edit(one, title="Edited")

    def act(action, **more):
        body = {"action": action, "skills": ["one", "two"], **more}
        assert cast.api(cast.admin).send("POST", "bulk/edit", body).status_code == 204

    act("switch_off", environment="production", reason="Sold out")
    assert set(SwitchOff.objects.values_list("skill", "reason")) == {
        (one.pk, "Sold out"),
        (two.pk, "Sold out"),
    }
    act("discard")
    assert document(one).title != "Edited"
    act("move", team="billing")
    assert document(one).team == document(two).team == "billing"


def test_a_connection_goes_only_to_tools_without_one_and_only_if_granted(cast):
    def skill(name, connection, **fields):
        return cast.create(name, tools=[http_tool(name, binding={"connection": connection})], **fields)

    cast.connect()
    skills = [
        skill("bare", ""),
        skill("other", "elsewhere"),
        skill("billed", "", by=cast.admin, team="billing"),
    ]
    body = {"action": "connect", "connection": "shop", "skills": ["bare", "other", "billed"]}
    refused = cast.api(cast.admin).send("POST", "bulk/edit", body)
    assert (refused.status_code, "billed: The team has no connection" in refused.text) == (422, True)
    cast.api(cast.admin).send("POST", "bulk/edit", {**body, "skills": ["bare", "other"]})
    assert [document(each).tools[0].binding.connection for each in skills] == ["shop", "elsewhere", ""]


SEARCH = "/skills/replace/?find=七天&replace=十四天&places=descriptions"


def test_a_replacement_is_previewed_and_becomes_one_change_that_needs_approval(cast):
    skills = [cast.create(name, rules="七天内可退") for name in ("one", "two", "edited")]
    cast.ship(*skills, cast.create("unrelated"))
    cast.edit(skills[2], title="Not yet submitted")
    editor = cast.browser(cast.editor)
    page = html.soup(editor.get(SEARCH))
    assert len(page.select("ins")) == 3
    chosen = [box["value"] for box in page.select("[name=skills][checked]")]
    assert chosen == ids(*skills[:2])
    assert document(skills[0]).rules == "七天内可退"

    editor.post(SEARCH, {**as_drawn(editor, SEARCH), "skills": chosen})
    change = Change.objects.get(state="open")
    assert (change.title, change.items.count()) == ("“七天” → “十四天”", 2)
    assert [document(each).rules for each in skills] == ["十四天内可退", "十四天内可退", "七天内可退"]


def test_a_draft_edited_after_the_preview_stops_the_replacement(cast):
    one, two = (cast.create(name, rules="七天内可退") for name in ("one", "two"))
    values = as_drawn(editor := cast.browser(cast.editor), SEARCH)
    cast.edit(two, by=cast.teammate, rules="七天内发货")
    response = editor.post(SEARCH, {**values, "skills": ids(one, two)})
    assert "Someone edited one of these drafts meanwhile" in html.text(response)
    assert (document(one).rules, Change.objects.count()) == ("七天内可退", 0)


def test_other_teams_drafts_are_not_searched(cast):
    (
        cast.create("own", rules="secret"),
        cast.create("theirs", by=cast.outsider, team="billing", rules="secret"),
    )
    found = cast.api(cast.editor).send("POST", "bulk/find", {"find": "SECRET"}).json()
    assert found == [{"name": "own", "count": 1, "is_as_live": False}]
