import json
from functools import partial

import pytest

from skills_app.actions.errors import Forbidden
from skills_app.actions.transfer import imports
from skills_app.formats import imports as format_imports
from skills_app.formats.imports import Options
from skills_app.models import AuditEntry, Draft, Skill
from skills_app.spec.problems import InputError
from tests.formats.helpers import json_body, lines, object_of, openapi
from tests.support.builders import TEXT, skill_data
from tests.support.imports import import_file


@pytest.fixture
def upload(cast):
    def run(data, filename="", **options):
        content = (data if isinstance(data, str) else json.dumps(data)).encode()
        return import_file(cast.editor, cast.shop, content, filename=filename, **options)

    return run


def draft(name="gift_wrap"):
    return Skill.objects.get(name=name).main_draft().document


def test_a_preview_gives_the_same_report_and_writes_nothing(cast, upload):
    upload([skill_data("same"), skill_data("changed")])
    cast.create(by=cast.outsider, team="billing")
    data = [skill_data("same"), skill_data("changed", title="New"), skill_data("fresh"), skill_data()]
    before = list(Draft.objects.values()), AuditEntry.objects.count()
    preview = upload(data, "all.json", update=True, preview=True)
    assert (preview.created, preview.updated, preview.unchanged) == (["fresh"], ["changed"], ["same"])
    assert {each.subject for each in preview.errors} == {"all.json:1 gift_wrap"}
    assert (list(Draft.objects.values()), AuditEntry.objects.count()) == before
    assert upload(data, "all.json", update=True) == preview


def test_a_preview_needs_an_editor_too(cast):
    with pytest.raises(Forbidden):
        import_file(cast.viewer, cast.shop, b"name: a", preview=True)


def test_a_newer_description_moves_the_request_and_keeps_what_people_wrote(cast, upload):
    cast.connect()
    query = [{"name": "id", "in": "query"}, {"name": "old-one", "in": "query"}]
    first = openapi({"/v1/find": {"get": {"operationId": "find", "summary": "Finds.", "parameters": query}}})
    upload(first, options=Options(connection="shop"))
    tool = draft("find").tools[0].model_dump()
    tool["parameters"]["properties"] |= {"id": {**TEXT, "description": "Mine."}, "tenant": TEXT}
    tool["binding"]["placements"]["tenant"] = {"location": "header", "name": "X-Tenant"}
    cast.edit(
        Skill.objects.get(), description="Mine.", keywords=["k"], tools=[{**tool, "context": ["tenant"]}]
    )
    assert upload(first).unchanged == ["find"]

    body = json_body(object_of(id={"type": "integer", "description": "Theirs."}))
    report = upload(openapi({"/v2/find": {"post": {"operationId": "find", **body}}}), update=True)
    [tool] = (document := draft("find")).tools
    assert (report.updated, document.description, document.keywords) == (["find"], "Mine.", ["k"])
    assert tool.properties == {"id": {"type": "integer", "description": "Mine."}, "tenant": TEXT}
    binding = tool.binding
    assert (binding.connection, binding.method, binding.path, tool.risk) == (
        "shop",
        "POST",
        "/v2/find",
        "write",
    )
    assert (list(binding.placements), "parameters.id" in lines(report.warnings)) == (["tenant"], True)


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("SKILL.md", "---\nname: gift_wrap\ndescription: New.\n---\n"),
        ("a.csv", "name,description,keywords\ngift_wrap,New.,"),
    ],
)
def test_a_written_file_replaces_only_what_it_states(cast, upload, filename, text):
    cast.create(keywords=["mine"], rules="Mine.")
    before = draft()
    assert upload(text, filename, update=True).updated == ["gift_wrap"]
    assert draft() == before.model_copy(update={"description": "New."})


def test_sheets_add_examples_and_cases_to_the_teams_own_skills(cast, upload):
    cast.create(title="Gifts", examples=["Old"])
    cast.create("theirs", by=cast.outsider, team="billing")
    text = "skill,example,message\ngift_wrap,Old,\nGifts,New,Free?\ntheirs,Mine now,"
    report = upload(text, "a.csv")
    assert (report.updated, report.unchanged) == (["gift_wrap"], [])
    assert [each.subject for each in report.errors] == ["a.csv:4 theirs"]
    assert (draft().examples, [case.message for case in draft().cases]) == (["Old", "New"], ["Free?"])
    assert upload(text, "a.csv").unchanged == ["gift_wrap"]


def test_a_sheet_replaces_the_rows_of_a_look_up_table_on_request(cast, upload):
    cast.create(
        tools=[{"name": "gift_wrap", "parameters": object_of(size=TEXT), "binding": {"kind": "table"}}]
    )
    sheet = {
        "data": "Prices\nSize;Price\nS;007",
        "filename": "a.csv",
        "options": Options(rows_for="gift_wrap"),
    }
    assert "Allow updates" in lines(upload(**sheet).errors)
    upload(**sheet, update=True)
    assert draft().tools[0].binding.rows == [{"size": "S", "Price": "007"}]


def test_only_what_was_picked_is_written_and_never_over_a_newer_draft(cast):
    rows = [cast.create(name) for name in ("kept", "moved")]
    data = [skill_data(name, title="New") for name in ("kept", "moved", "fresh", "unticked")]
    cast.edit(rows[1], title="Edited since")
    report = imports.import_from(
        cast.editor,
        cast.shop,
        partial(format_imports.read, json.dumps(data).encode(), ""),
        Options(),
        update=True,
        only={"kept": 1, "moved": 1, "fresh": 0, "absent": None},
    )
    assert (report.created, report.updated) == (["fresh"], ["kept"])
    assert [each.subject for each in report.errors] == ["absent", "moved"]
    assert (draft("moved").title, Skill.objects.count()) == ("Edited since", 3)


def test_a_connection_must_be_granted_to_the_team(cast):
    cast.connect()
    with pytest.raises(InputError, match="no connection named shop"):
        import_file(cast.outsider, cast.billing, b"curl a.example", options=Options("shop"))


def test_a_definition_finds_its_tool_in_a_skill_that_people_renamed(cast, upload):
    cast.create("weather", tools=[{"name": "getForecast"}])
    report = upload([{"name": "getForecast", "parameters": object_of(city=TEXT)}], update=True)
    assert (report.updated, list(draft("weather").tools[0].properties)) == (["weather"], ["city"])


def test_a_workflow_file_builds_on_the_teams_drafts_and_keeps_corrected_steps(cast, upload):
    flow = {"workflow_name": "flow", "steps": ["gift_wrap"]}
    assert "gift_wrap is unknown" in lines(upload(flow).warnings)
    tool = {"name": "gift_wrap", "parameters": object_of(size=TEXT), "binding": {"kind": "table", "reply": 1}}
    cast.create(tools=[tool])
    assert upload(flow, update=True).updated == ["flow"]
    workflow = draft("flow").tools[0].model_dump()
    assert workflow["binding"]["steps"][0]["inputs"] == {"size": "input.size"}

    workflow["binding"]["steps"][0]["inputs"]["size"] = '"large"'
    row = cast.edit(Skill.objects.get(name="flow"), tools=[workflow]).skill
    assert upload(flow, update=True).unchanged == ["flow"]
    assert cast.ship(row, Skill.objects.get(name="gift_wrap")).state == "published"


def test_newer_choices_keep_the_other_words_that_people_gave_them(cast, upload):
    size = {"enum": ["S", "M"], "x-aliases": {"S": ["小号"], "M": ["中号"]}, "x-nearest": True}
    cast.create(
        tools=[
            {
                "name": "gift_wrap",
                "parameters": object_of(["user"], size=size, user=TEXT),
                "context": ["user"],
            }
        ]
    )
    upload([{"name": "gift_wrap", "parameters": object_of(size={"enum": ["M", "L"]})}], update=True)
    newer = {"enum": ["M", "L"], "x-aliases": {"M": ["中号"]}, "x-nearest": True}
    assert draft().tools[0].parameters == object_of(["user"], size=newer, user=TEXT)
