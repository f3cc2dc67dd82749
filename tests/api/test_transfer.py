"""Imports and exports without a browser: the API, and the commands."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from skills_app.actions.publishing import switch_off
from skills_app.models import Skill
from tests.formats.helpers import openapi
from tests.support.builders import skill_data

SPEC = json.dumps(openapi({"/a": {"get": {}, "put": {}}})).encode()


def test_a_preview_lists_the_operations_and_an_upload_takes_the_picked_ones(cast):
    cast.connect()
    api = cast.api(cast.editor)
    preview = api.send("POST", "imports?team=shop&preview=true&filename=api.json", SPEC).json()
    assert [each["name"] for each in preview["operations"]] == preview["created"] == ["get_a", "put_a"]
    assert (preview["warnings"][0]["subject"], Skill.objects.count()) == ("api.json", 0)
    upload = {"file": SimpleUploadedFile("api.json", SPEC)}
    report = api.post("/api/v1/imports?team=shop&connection=shop&operation=put_a", upload).json()
    assert (report["created"], report["warnings"]) == (["put_a"], [])
    assert Skill.objects.get().main_draft().document.tools[0].connection == "shop"


@pytest.mark.parametrize(
    ("method", "path", "cause"),
    [
        ("POST", "imports?team=shop&encoding=nope", "nope"),
        ("POST", "imports?team=shop&operation=nope", "nope"),
        ("POST", "imports?team=shop&mcp=true", "connection"),
        ("GET", "exports?format=nope", "format"),
        ("GET", "exports?skill=theirs", "no skill named theirs"),
        ("GET", "exports", "no skill to export"),
    ],
)
def test_a_mistake_is_named(cast, method, path, cause):
    cast.create("theirs", by=cast.outsider, team="billing")
    response = cast.api(cast.editor).send(method, path, SPEC)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)


def test_an_export_is_of_the_drafts_or_of_what_is_live(cast):
    cast.ship(row := cast.create(description="Live."))
    cast.edit(row, description="Draft.")
    switch_off.switch_off(cast.editor, row, cast.production)
    cast.create("unpublished")
    api = cast.api(cast.viewer)
    [draft] = api.send("GET", "exports?format=anthropic&strict=true&skill=gift_wrap").json()
    assert (draft["description"], draft["strict"]) == ("Draft.", True)
    live = api.send("GET", "exports?environment=production")
    assert ([each["description"] for each in live.json()], live["Export-Warnings"]) == (["Live."], "2")
    preview = api.send("GET", "exports?environment=production&preview=true").json()
    assert [each["subject"] for each in preview["warnings"]] == ["unpublished", "gift_wrap"]


def test_a_clash_is_listed_with_both_values_and_settled_by_its_key(cast):
    row, api = cast.create(title="Old"), cast.api(cast.editor)
    content = api.send("GET", "exports?format=csv").content.replace(b"Old", b"Mine")
    cast.edit(row, title="Theirs")
    report = api.send("POST", "imports?team=shop&update=true", content).json()
    [clash] = report["clashes"]
    key = clash.pop("key")
    assert clash == {
        "skill": "gift_wrap",
        "field": "title",
        "base": "Old",
        "mine": "Mine",
        "theirs": "Theirs",
    }
    assert (report["updated"], len(report["errors"])) == ([], 1)
    api.send("POST", f"imports?team=shop&update=true&mine={key}", content)
    assert row.main_draft().document.title == "Mine"


def test_an_import_that_names_its_previews_revision_keeps_what_was_saved_since(cast):
    row, api = cast.create(), cast.api(cast.editor)
    content = json.dumps(skill_data(title="Mine")).encode()
    revisions = api.send("POST", "imports?team=shop&update=true&preview=true", content).json()["revisions"]
    cast.edit(row, rules="Theirs")
    api.send("POST", f"imports?team=shop&update=true&revision=gift_wrap:{revisions['gift_wrap']}", content)
    assert (row.main_draft().document.title, row.main_draft().document.rules) == ("Mine", "Theirs")


def test_the_commands_take_a_folder_out_and_in_again(cast, tmp_path, capsys):
    def run_import(*options, person="teammate"):
        call_command("import", str(tmp_path), "--team", "shop", "--as", person, *options)
        return json.loads(capsys.readouterr().out)

    row = cast.create()
    call_command("export", "--to", "yaml", "--out", tmp_path, "--as", "viewer")
    assert run_import()["unchanged"] == ["gift_wrap"]
    cast.edit(row, title="Edited")
    assert run_import("--update")["unchanged"] == ["gift_wrap"]
    file = tmp_path / "gift_wrap.yaml"
    file.write_text(file.read_text() + "title: Typed\n")
    with pytest.raises(CommandError, match="left out"):
        run_import()
    assert "Allow updates" in capsys.readouterr().err
    with pytest.raises(CommandError, match="left out"):
        run_import("--update")
    [clash] = json.loads(capsys.readouterr().out)["clashes"]
    assert run_import("--update", "--mine", clash["key"])["updated"] == ["gift_wrap"]
    assert row.main_draft().saved_by == cast.teammate
    for person, cause in (("viewer", "Editor role"), ("nobody", "no user nobody")):
        with pytest.raises(CommandError, match=cause):
            run_import(person=person)


@pytest.mark.parametrize("content_type", ["text/plain", "application/json"])
def test_pasted_text_is_the_body(cast, content_type):
    text = "{name: leave, description: 查询年假} // by hand"
    report = cast.api(cast.editor).post("/api/v1/imports?team=shop", text, content_type=content_type).json()
    assert report["created"] == ["leave"]
