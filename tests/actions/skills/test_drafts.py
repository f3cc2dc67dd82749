import json

import pytest

from skills_app.actions.errors import Conflict, Forbidden, StaleDraft
from skills_app.actions.skills import remove, restore, save
from skills_app.models import AuditEntry, Skill, User
from skills_app.spec.problems import InputError
from tests.support.builders import TEXT, skill, skill_data
from tests.support.imports import import_file


def test_saving_the_same_document_makes_no_revision_and_no_author(cast):
    draft = cast.edit(cast.create(), by=cast.teammate)
    assert (draft.revision, [each.user for each in draft.contributions.all()]) == (1, [cast.editor])


def test_a_stale_save_is_refused(cast):
    row = cast.create()
    cast.edit(row, title="First")
    with pytest.raises(StaleDraft):
        save.save_draft(cast.editor, row, skill(title="Second"), 1)
    assert row.main_draft().document.title == "First"


def test_typing_leaves_one_audit_row_for_each_person(cast):
    row = cast.create()
    for person, title in [(cast.editor, "a"), (cast.editor, "ab"), (cast.teammate, "abc")]:
        save.save_draft(person, row, skill(title=title), None, while_typing=True)
    assert [each.actor for each in AuditEntry.objects.filter(action="skill.save")] == [
        cast.teammate,
        cast.editor,
    ]


@pytest.mark.parametrize(
    ("fields", "field"),
    [({"tools": []}, "name"), ({"name": "other", "tools": [{"name": "gift_wrap"}]}, "tools.0.name")],
)
def test_a_taken_skill_or_tool_name_is_refused(cast, fields, field):
    cast.create()
    with pytest.raises(InputError) as refusal:
        cast.create(**fields)
    assert [each.field_name for each in refusal.value.problems] == [field]
    assert Skill.objects.count() == 1


@pytest.mark.parametrize("nobody", [None, User(is_admin=True, is_active=False)])
def test_no_actor_no_action(cast, nobody):
    with pytest.raises(Forbidden):
        save.create_skill(nobody, skill())


def test_moving_a_skill_takes_an_editor_of_both_teams(cast):
    row = cast.create()
    for person in (cast.editor, cast.outsider):
        with pytest.raises(Forbidden):
            cast.edit(row, by=person, team="billing")
    cast.grant(cast.editor, cast.billing, "editor")
    assert cast.edit(row, team="billing").skill.team == cast.billing


def test_renaming_takes_the_tool_along_and_frees_the_name(cast):
    row = cast.create()
    assert save.rename_skill(cast.editor, row, "wrapping").document.tools[0].name == "wrapping"
    assert cast.create("gift_wrap") != row


def test_restore_and_discard(cast):
    row = cast.create(title="One")
    cast.ship(row)
    cast.edit(row, title="Two")
    cast.submit(row)
    assert restore.discard_draft(cast.editor, row, None).document.title == "One"
    assert restore.restore_version(cast.editor, row.versions.get(number=2), None).document.title == "Two"
    assert cast.live() == {"gift_wrap": 1}


def test_a_duplicate_gets_names_of_its_own(cast):
    row = cast.create(tools=[{"name": "gift_wrap"}, {"name": "ribbons"}])
    copy = save.duplicate_skill(cast.editor, row, name="copy", title="Copy", team=cast.shop).document
    assert [tool.name for tool in copy.tools] == ["copy", "ribbons_2"]


def test_a_live_skill_leaves_through_a_change_and_keeps_its_history(cast):
    row = cast.create()
    cast.ship(row)
    with pytest.raises(Conflict):
        remove.remove_skill(cast.editor, row)
    cast.ship(removals=[row])
    assert cast.live() == {}
    remove.remove_skill(cast.editor, row)
    assert Skill.objects.get().removed_at
    remove.bring_back(cast.editor, row)
    assert (Skill.objects.get().removed_at, row.versions.count()) == (None, 1)


def test_a_skill_that_was_never_submitted_is_deleted(cast):
    remove.remove_skill(cast.editor, cast.create())
    assert not Skill.objects.exists()


def test_importing_again_updates_schemas_only_on_request_and_keeps_what_people_wrote(cast):
    def upload(properties, **options):
        tool = {"name": "weather", "description": "Imported.", "input_schema": {"properties": properties}}
        return import_file(cast.editor, cast.shop, json.dumps([tool]).encode(), **options)

    assert upload({"city": TEXT}).created == ["weather"]
    cast.edit(row := Skill.objects.get(), description="Mine.")
    assert upload({"city": TEXT}).unchanged == ["weather"]
    assert len(upload({"town": TEXT}).errors) == 1
    assert upload({"town": TEXT}, update=True).updated == ["weather"]
    document = row.main_draft().document
    assert (document.description, list(document.tools[0].properties), cast.live()) == ("Mine.", ["town"], {})


def test_an_import_never_touches_another_teams_skill(cast):
    theirs = cast.create(by=cast.outsider, team="billing")
    content = json.dumps([skill_data(title="Taken over"), skill_data("fresh")]).encode()
    report = import_file(cast.editor, cast.shop, content, update=True)
    assert (report.created, {each.subject for each in report.errors}) == (["fresh"], {"gift_wrap"})
    assert theirs.main_draft().revision == 1
