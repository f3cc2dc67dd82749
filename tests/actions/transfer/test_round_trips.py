"""Exporting skills, and importing the file again."""

import io
import json
import zipfile
from contextlib import contextmanager

import openpyxl
import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from skills_app.actions.skills import remove, save
from skills_app.actions.transfer.exports import export_skills
from skills_app.formats import exports, tool_definitions
from skills_app.formats.imports import Options
from skills_app.models import Draft, ExportedSkill, Skill
from skills_app.spec import documents
from tests.formats.helpers import lines, openapi, zipped
from tests.support import builders
from tests.support.builders import TEXT
from tests.support.guarded_shop import KNOWN, LIMIT, PAID, get_order, identify, refund
from tests.support.imports import import_file

CALLS = [{"tool": "gift_wrap", "arguments": {"size": "S"}, "result": None}]
_PLAIN = {"earlier": [], "passage": None}
FREE = {"message": "Is it free?", "expect": "first", "must_pass": True, "calls": CALLS, **_PLAIN}
LATE = {"message": "Too late?", "expect": "served", "must_pass": False, "calls": None, **_PLAIN}
OWN_FORMATS = ["native", "yaml", "skill-md", "csv", "xlsx"]


def draft(name="gift_wrap"):
    return Skill.objects.get(name=name).main_draft().document


def stored():
    return list(Draft.objects.order_by("pk").values())


class File:
    """An export in someone's hands."""

    def __init__(self, cast, format_name, by=None, **options):
        self.cast, self.by = cast, by or cast.editor
        export = export_skills(self.by, format_name, **options)
        self.name, self.content = export.filename, export.content()

    def replace(self, old, new):
        if self.name.endswith(".xlsx"):
            with self.tabs() as (skills, _cases):
                for cell in (cell for row in skills for cell in row if cell.value):
                    cell.value = cell.value.replace(old, new)
        elif self.name.endswith(".zip"):
            archive = zipfile.ZipFile(io.BytesIO(self.content))
            texts = {name: archive.read(name).decode() for name in archive.namelist()}
            self.content = zipped({name: text.replace(old, new) for name, text in texts.items()})
        else:
            self.content = self.content.replace(old.encode(), new.encode())
        return self

    @contextmanager
    def tabs(self):
        book = openpyxl.load_workbook(io.BytesIO(self.content))
        yield book.worksheets
        book.save(content := io.BytesIO())
        self.content = content.getvalue()

    def send(self, update=True, **options):
        return import_file(
            self.by, self.cast.shop, self.content, filename=self.name, update=update, **options
        )


def cell(tab, heading, row=2):
    return tab.cell(row, [each.value for each in tab[1]].index(heading) + 1)


odd_texts = builders.texts | st.sampled_from(["=1+1", "007", "Total", "{1}", "\x07", "_x0041_", "---", "a|b"])
cases = st.fixed_dictionaries(
    {"message": odd_texts.filter(bool)},
    optional={
        "expect": st.sampled_from(["served", "not_served"]),
        "must_pass": st.booleans(),
        "calls": st.sampled_from([[], CALLS]),
    },
)


@st.composite
def catalogs(draw):
    names = st.sampled_from(["gift_wrap", "gift-wrap", "total", "name", "a1", "third"])
    catalog = []
    for number, name in enumerate(draw(st.lists(names, min_size=1, max_size=4, unique=True))):
        document = draw(builders.skills).model_dump()
        for tool in document["tools"] if number else ():
            tool["name"] += str(number)
        words = {"title": odd_texts, "rules": odd_texts, "tags": st.lists(odd_texts.filter(bool), max_size=2)}
        document |= draw(st.fixed_dictionaries({"cases": st.lists(cases, max_size=3)}, optional=words))
        team = draw(st.sampled_from(["shop", "billing"]))
        catalog.append(documents.parse({**document, "name": name, "team": team}))
    return catalog


@pytest.mark.parametrize("format_name", exports.FORMATS)
@settings(max_examples=15)
@given(catalog=catalogs(), option=st.booleans(), edited_since=st.booleans())
def test_importing_any_export_changes_nothing(cast, format_name, catalog, option, edited_since):
    with transaction.atomic():
        cast.create("plain", tools=[builders.http_tool("plain", parameters={"id": TEXT})])
        rows = [save.create_skill(cast.admin, each).skill for each in catalog]
        file = File(cast, format_name, by=cast.admin, strict=option, chinese=option)
        if edited_since:
            cast.edit(rows[0], by=cast.admin, title="Since", keywords=["since"], cases=[LATE], tools=[])
        before, report = stored(), file.send()
        assert (report.created, report.updated, report.undecided, stored()) == ([], [], [], before)
        if format_name in OWN_FORMATS:
            assert (lines(report.errors), len(report.unchanged)) == ("", len(before))
        transaction.set_rollback(True)


@pytest.mark.parametrize("format_name", OWN_FORMATS)
def test_only_what_was_changed_in_the_file_applies(cast, format_name):
    row = cast.create(
        title="Old title", rules=" Old rules\r\n", keywords=["a,b"], examples=["One"], cases=[FREE]
    )
    other = cast.create("other")
    file = File(cast, format_name).replace("Old title", "New title").replace("One", "Two")
    cast.edit(row, by=cast.teammate, not_for="Theirs", examples=["One", "Three"], cases=[FREE, LATE])
    cast.edit(other, by=cast.teammate, name="renamed", description="Theirs")
    expected = draft().model_copy(update={"title": "New title"}).model_dump(exclude={"examples"})
    assert "Allow updates" in lines(file.send(update=False).errors)
    report = file.send()
    assert (report.updated, report.unchanged, report.errors) == (["gift_wrap"], ["renamed"], [])
    assert (draft().model_dump(exclude={"examples"}), sorted(draft().examples)) == (
        expected,
        ["Three", "Two"],
    )
    assert (draft("renamed").description, file.send().updated) == ("Theirs", [])


@pytest.mark.parametrize("format_name", OWN_FORMATS)
@pytest.mark.parametrize(("side", "title"), [("mine", "In the file"), ("theirs", "In the draft")])
def test_a_clash_writes_nothing_until_a_side_is_chosen(cast, format_name, side, title):
    row = cast.create(title="Old title", rules="Old rules")
    file = File(cast, format_name).replace("Old title", "In the file").replace("Old rules", "New rules")
    cast.edit(row, by=cast.teammate, title="In the draft")
    before, report = stored(), file.send()
    [outcome] = report.undecided
    [clash] = outcome.clashes
    assert (clash.field, clash.mine, clash.theirs) == ("title", "In the file", "In the draft")
    assert ("Choose which to keep" in lines(report.errors), stored()) == (True, before)
    assert file.send(choices={outcome.key_of(clash): side}).errors == []
    assert (draft().title, draft().rules) == (title, "New rules")


@pytest.mark.parametrize("format_name", ["yaml", "xlsx"])
def test_an_export_can_be_restored_as_it_stands(cast, format_name):
    row, before = cast.create(rules="Old rules"), draft()
    file = File(cast, format_name).replace("Old rules", "New rules")
    cast.edit(row, title="Since", name="renamed")
    assert "other edits stay" in lines(file.send(preview=True).warnings)
    assert "after the preview" in lines(file.send(overwrite=True, revisions={"renamed": 1}).errors)
    assert file.send(overwrite=True).updated == ["gift_wrap"]
    assert draft() == before.model_copy(update={"rules": "New rules"})


def test_skills_whose_folders_would_share_a_name_return_unchanged(cast):
    cast.create("gift_wrap", description=""), cast.create("gift-wrap", description="")
    assert sorted(File(cast, "skill-md").send().unchanged) == ["gift-wrap", "gift_wrap"]


def test_an_export_of_what_is_live_leaves_the_drafts_newer_edits(cast):
    cast.ship(row := cast.create(title="Old title", rules="Live"))
    cast.edit(row, rules="Not live yet")
    File(cast, "xlsx", environment=cast.production).replace("Old title", "New title").send()
    assert (draft().title, draft().rules) == ("New title", "Not live yet")


@pytest.mark.parametrize("format_name", OWN_FORMATS)
def test_another_consoles_export_still_imports_and_says_what_it_replaces(cast, format_name):
    row = cast.create(title="Old title", cases=[FREE])
    file = File(cast, format_name)
    ExportedSkill.objects.all().delete()
    assert file.send().unchanged == ["gift_wrap"]
    cast.edit(row, title="Since")
    assert "did not make this export" in lines(file.send().warnings)
    assert (draft().title, draft().model_dump()["cases"]) == ("Old title", [FREE])


def test_an_emptied_cell_clears_and_a_deleted_column_does_not(cast):
    tool = {"name": "wrap", "binding": {"kind": "table", "reply": "Yes."}}
    cast.create(
        title="Gifts",
        not_for="Cards",
        keywords=["gift"],
        priority=3,
        rules="Stay",
        cases=[FREE],
        tools=[tool],
    )
    with (file := File(cast, "xlsx")).tabs() as (skills, cases):
        for heading in ("What it is not for", "Keywords", "Priority", "Fixed answer", "Name"):
            cell(skills, heading).value = None
        skills.delete_cols(cell(skills, "Special rules").column)
        cell(cases, "Must pass").value = None
    assert file.send().errors == []
    found = draft()
    assert (found.not_for, found.keywords, found.priority, found.rules) == ("", [], 0, "Stay")
    assert (found.tools[0].binding.reply, found.model_dump()["cases"]) == (
        None,
        [FREE | {"must_pass": False}],
    )


def test_an_empty_cell_of_a_file_without_a_mark_is_named(cast):
    cast.create(keywords=["gift"])
    report = import_file(cast.editor, cast.shop, b"name,title,keywords,rules\ngift_wrap,New,,", update=True)
    assert lines(report.warnings).endswith("which changes nothing: keywords.")


def test_a_case_is_reworded_deleted_or_added_in_the_sheet(cast):
    cast.create(cases=[FREE, LATE])
    with (file := File(cast, "xlsx")).tabs() as (_skills, cases):
        cell(cases, "Message").value = "Does it cost?"
        cases.delete_rows(3)
        cases.append(["gift_wrap", "Too soon?", "served"])
    file.send()
    assert draft().model_dump()["cases"] == [
        FREE | {"message": "Does it cost?"},
        LATE | {"message": "Too soon?"},
    ]


@pytest.mark.parametrize("mishap", ["no tab", "bad row"])
def test_a_case_that_was_not_read_is_not_deleted(cast, mishap):
    cast.create(cases=[FREE, LATE])
    with (file := File(cast, "xlsx")).tabs() as (_skills, cases):
        cell(cases, "Expect").value = "maybe"
        if mishap == "no tab":
            cases.parent.remove(cases)
    assert file.send().unchanged == ["gift_wrap"]


def test_the_tab_of_cases_alone_keeps_a_colleagues_edits(cast):
    row = cast.create(cases=[FREE, LATE])
    with (file := File(cast, "xlsx")).tabs() as (skills, cases):
        skills.parent.remove(skills)
        cases.append(["gift_wrap", "Too soon?", "served"])
    cast.edit(row, cases=[FREE])
    assert file.send(update=False).updated == ["gift_wrap"]
    assert draft().model_dump()["cases"] == [FREE, LATE | {"message": "Too soon?"}]


def test_a_deleted_row_is_named_and_its_skill_stays(cast):
    cast.create(), cast.create("other")
    with (file := File(cast, "xlsx")).tabs() as (skills, _cases):
        skills.delete_rows(3)
    report = file.send()
    assert (report.unchanged, Skill.objects.count()) == (["gift_wrap"], 2)
    assert lines(report.warnings).endswith("They stay as they are: other.")


def test_a_changed_name_renames_and_a_copied_row_is_a_new_skill(cast):
    row = cast.create(cases=[FREE])
    cast.create("other")
    with (file := File(cast, "xlsx")).tabs() as (skills, _cases):
        cell(skills, "Name").value = "wrapping"
        skills.append(["copy", *(each.value for each in skills[3][1:])])
    report = file.send()
    assert (report.updated, report.created, report.unchanged) == (["wrapping"], ["copy"], ["other"])
    assert "so that skill is renamed" in lines(report.warnings) and "another one" in lines(report.warnings)
    assert (row.main_draft().document.name, draft("wrapping").model_dump()["cases"]) == ("wrapping", [FREE])


def test_marks_that_sorting_moved_to_other_rows_mislead_nobody(cast):
    cast.create(title="Gifts"), cast.create("other", title="Other")
    with (file := File(cast, "xlsx")).tabs() as (skills, _cases):
        one, other = (cell(skills, "Export mark (do not edit)", row) for row in (2, 3))
        one.value, other.value = other.value, one.value
    assert file.send().unchanged == ["gift_wrap", "other"]


def test_a_skill_that_was_removed_since_does_not_return(cast):
    cast.ship(row := cast.create(title="Old title"))
    file = File(cast, "csv")
    cast.ship(removals=[row])
    remove.remove_skill(cast.editor, row)
    assert (file.send().errors, "removed after the export" in lines(file.send().warnings)) == ([], True)
    assert "removed after the export" in lines(file.replace("Old title", "New").send().errors)


@pytest.mark.parametrize("format_name", OWN_FORMATS)
def test_each_skill_of_two_teams_returns_to_its_own_for_those_who_may_edit_it(cast, format_name):
    cast.create(title="Old title"), cast.create("bills", by=cast.outsider, team="billing", title="Old title")
    cast.grant(cast.editor, cast.billing, "viewer")
    file = File(cast, format_name)
    assert file.send().unchanged == ["bills", "gift_wrap"]
    report = file.replace("Old title", "New title").send()
    assert (report.updated, "Only an editor of billing" in lines(report.errors)) == (["gift_wrap"], True)
    cast.grant(cast.editor, cast.billing, "editor")
    assert (file.send().updated, draft("bills").team) == (["bills"], "billing")


@pytest.mark.parametrize("format_name", ["native", "yaml", "xlsx"])
def test_two_teams_are_restored_to_an_empty_console(cast, format_name):
    cast.create(), cast.create("bills", by=cast.outsider, team="billing")
    file = File(cast, format_name, by=cast.admin)
    Skill.objects.all().delete()
    assert file.send().created == ["bills", "gift_wrap"]
    assert (draft().team, draft("bills").team) == ("shop", "billing")


def test_a_mark_shows_nothing_of_a_skill_that_one_may_not_see(cast):
    cast.create("bills", by=cast.outsider, team="billing", cases=[FREE])
    file = File(cast, "xlsx", by=cast.outsider)
    file.by = cast.editor
    report = file.send(preview=True)
    assert (report.outcomes, report.undecided, "already named" in lines(report.errors)) == ([], [], True)


@pytest.mark.parametrize("format_name", [*tool_definitions.FORMATS, "skill-md"])
def test_a_parameter_changed_in_a_tool_list_joins_the_one_that_a_colleague_added(cast, format_name):
    def tool(**more):
        return builders.http_tool("wrap", parameters={"size": {**TEXT, "maxLength": 777}, **more})

    row = cast.create(tools=[tool()])
    file = File(cast, format_name).replace("777", "888")
    cast.edit(row, tools=[tool(note=TEXT)])
    File(cast, format_name)
    assert file.send().updated == ["gift_wrap"]
    assert draft().tools[0].properties == {"size": {**TEXT, "maxLength": 888}, "note": TEXT}


def test_an_exported_document_is_still_one_that_the_api_and_its_schema_take(cast):
    cast.create()
    [document] = json.loads(File(cast, "native").content)
    assert Draft202012Validator(documents.json_schema()).is_valid(document)
    assert (documents.EXPORT_MARK in document, documents.parse(document)) == (True, draft())


def test_a_second_service_with_the_same_operation_names_takes_over_no_live_skill(cast):
    def send(path, prefix="", **options):
        content = json.dumps(openapi({path: {"get": {"operationId": "find", "summary": "Finds."}}})).encode()
        read = Options(connection="shop", prefix=prefix)
        return import_file(cast.editor, cast.shop, content, options=read, update=True, **options)

    cast.connect()
    send("/orders")
    cast.ship(Skill.objects.get())
    assert "calls shop: GET /orders" in lines(send("/people").errors)
    assert send("/people", prefix="crm").created == ["crm_find"]
    assert [draft(name).tools[0].binding.path for name in ("find", "crm_find")] == ["/orders", "/people"]
    assert send("/v2/orders", only={"find": None}).updated == ["find"]


def guarded_fields():
    asking = refund(confirm={"text": "Refund {input.amount}?", "lookups": PAID["lookups"]})
    case = {"title": "大额", "arguments": {"amount": 900.5}, "allowed": False}
    return {"tools": [asking, get_order(), identify()], "guards": [LIMIT | {"cases": [case]}, PAID]}


@pytest.mark.parametrize("format_name", exports.FORMATS)
def test_an_export_holds_guards_whole_or_says_that_it_cannot(format_name):
    skill = builders.skill(**guarded_fields())
    export = exports.export([skill], format_name)
    warns = any("cannot hold guards" in each.text() for each in export.warnings)
    assert warns == (format_name not in ("native", "yaml"))


@pytest.mark.parametrize("format_name", ["native", "yaml"])
def test_guards_come_back_whole_and_removing_one_is_named(cast, format_name):
    skill = cast.create(**guarded_fields())
    original, file = draft(), File(cast, format_name)
    cast.edit(skill, guards=[], tools=[refund()])
    file.send(overwrite=True)
    assert draft() == original

    cast.edit(skill, guards=[LIMIT, PAID, KNOWN])
    assert "This removes these guards: Known customers" in lines(file.send(overwrite=True).warnings)


@pytest.mark.parametrize("format_name", ["skill-md", "csv", "xlsx", "openai"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_file_that_cannot_hold_guards_takes_none_away(cast, format_name, overwrite):
    skill = cast.create(tools=[refund(), get_order(), identify(remember={})], guards=[PAID])
    file = File(cast, format_name).replace("Use for gift wrap.", "Use for refunds.")
    kept = cast.edit(skill, **guarded_fields()).document
    file.send(overwrite=overwrite)
    assert draft().guards == kept.guards
    assert [(it.remember, it.confirm) for it in draft().tools] == [
        (it.remember, it.confirm) for it in kept.tools
    ]
    assert format_name == "openai" or draft().description == "Use for refunds."
