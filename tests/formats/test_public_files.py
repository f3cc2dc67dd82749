"""Real files import whole, export within each target's rules, and send the requests that they describe."""

import json
from urllib.parse import parse_qsl

import pytest
import skills_ref

from skills_app.formats import exports, tool_definitions
from skills_app.spec import completeness, documents, schemas
from tests.formats import provider_rules
from tests.formats.helpers import lines, read, sent, tool_named

SAMPLES = {
    "samples/manifest-json": 1,
    "samples/skill-list": 3,
    "samples/skill-list/skills.json": 2,
    "samples/skill-list/workflow.json": 1,
    "samples/pack": 1,
    "samples/pack/meeting_room/manifest.yaml": 1,
    "samples/skill-md": 2,
    "samples/sheet/skills.csv": 2,
    "samples": 9,
}


@pytest.fixture(scope="module")
def counts(shared):
    found = {**SAMPLES, "formats/skill-md": len(list(shared.glob("formats/skill-md/*/SKILL.md")))}
    for kind in ("openapi", "tools"):
        expected = json.loads((shared / "formats" / kind / "expected.json").read_text())
        found |= {f"formats/{kind}/{name}": count for name, count in expected.items()}
    return found


@pytest.fixture(scope="module")
def skill_sets(counts, read_shared):
    return [read_shared(path).skills for path in counts]


def test_every_file_imports_whole_and_could_be_submitted(counts, read_shared):
    for path, count in counts.items():
        found = read_shared(path)
        assert (path, len(found.skills), found.errors) == (path, count, [])
        assert lines(each for skill in found.skills for each in completeness.blockers(skill)) == ""


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("target", ["openai", "anthropic", "gemini", "mcp"])
def test_every_definition_meets_its_providers_rules(skill_sets, target, strict):
    for skills in skill_sets:
        definitions = tool_definitions.definitions(skills, target, strict=strict)
        assert len(definitions) == sum(len(skill.tools) for skill in skills)
        for definition in definitions:
            assert lines(schemas.unusable(provider_rules.check(definition, target))) == ""


def test_every_skill_md_export_passes_the_reference_validator(skill_sets, tmp_path):
    for number, skills in enumerate(skill_sets):
        for name, content in exports.export(skills, "skill-md").files.items():
            (path := tmp_path / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        assert [skills_ref.validate(each) for each in (tmp_path / str(number)).iterdir()] == [[]] * len(
            skills
        )


@pytest.mark.parametrize("path", ["formats/skill-md", "samples", "formats/openapi/notion.json"])
def test_native_yaml_imports_to_the_same_hashes(read_shared, path):
    skills = read_shared(path).skills
    again = read(exports.export(skills, "yaml").zipped()).skills
    assert sorted(map(documents.content_hash, again)) == sorted(map(documents.content_hash, skills))


def test_the_samples_say_what_their_readme_expects(read_shared):
    skills = {skill.name: skill for skill in read_shared("samples").skills}
    pallet, room = skills["find_pallet"], skills["meeting_room"]
    assert (pallet.tags, list(pallet.tools[0].output["properties"])) == (["仓库", "wms"], ["moves"])
    assert skills["request_leave"].tools[0].parameters["required"] == ["kind", "start"]
    [workflow] = skills["balance_then_leave"].tools
    assert (list(workflow.properties), workflow.uses) == (
        ["kind", "year", "start"],
        ["leave_balance", "request_leave"],
    )
    assert workflow.binding.steps[1].condition == "steps.leave_balance.enough == true"
    assert read_shared("samples/skill-list/workflow.json").skills[0].tools == [workflow]
    assert (room.title, len(room.tools), room.not_for) == ("会议室", 2, "- 出差订酒店")
    assert "哪间会议室空着" in room.description and "先问人数" in room.rules
    assert skills["colon"].description == "Refunds: use when a buyer wants money back"
    assert skills["windows"].description == "客户要开发票时使用"
    rows = [skills[name] for name in ("return_policy", "opening_hours")]
    assert [(len(each.keywords), len(each.examples)) for each in rows] == [(2, 2), (2, 1)]


PET = {"name": "Rex", "photoUrls": ["a"], "tags": [{"name": "good"}]}
ALERTS = [{"labels": {"alertname": "Disk"}, "annotations": {"summary": "full"}}]
SILENCE = {
    "id": "1",
    "matchers": [{"name": "job", "value": "db", "isRegex": False, "isEqual": True}],
    "startsAt": "2026-01-01T00:00:00Z",
    "endsAt": "2026-01-02T00:00:00Z",
    "createdBy": "ann",
    "comment": "upgrade",
}
UUID = "3fa85f64-5717-4562-b3fc-2c963f66afa6"
FLOW = "FW" + "a" * 32
PETSTORE, EXPANDED = "readme-petstore.json", "oai-petstore-expanded.yaml"
TWILIO, ALERTMANAGER = "twilio-studio.json", "alertmanager.yaml"


@pytest.mark.parametrize(
    ("spec", "name", "arguments", "request_line", "query", "body"),
    [
        (EXPANDED, "findPets", {"tags": ["a", "b"]}, "GET /pets", [("tags", "a"), ("tags", "b")], None),
        (EXPANDED, "addPet", {"name": "Rex"}, "POST /pets", [], {"name": "Rex"}),
        (EXPANDED, "find_pet_by_id", {"id": 7}, "GET /pets/7", [], None),
        (PETSTORE, "addPet", PET, "POST /pet", [], PET),
        (PETSTORE, "deletePet", {"petId": 7}, "DELETE /pet/7", [], None),
        (PETSTORE, "updatePetWithForm", {"petId": 7, "name": "A&B"}, "POST /pet/7", [], [("name", "A&B")]),
        (
            PETSTORE,
            "updateUser",
            {"username": "a", "body_username": "b"},
            "PUT /user/a",
            [],
            {"username": "b"},
        ),
        (
            *(PETSTORE, "createUsersWithListInput", {"body": [{"username": "a"}]}),
            *("POST /user/createWithList", [], [{"username": "a"}]),
        ),
        (
            *(TWILIO, "CreateExecution", {"FlowSid": FLOW, "To": "+1", "From": "+2", "Parameters": {"a": 1}}),
            *(
                f"POST /v2/Flows/{FLOW}/Executions",
                [],
                [("To", "+1"), ("From", "+2"), ("Parameters", '{"a":1}')],
            ),
        ),
        (TWILIO, "ListFlow", {"PageToken": "x"}, "GET /v2/Flows", [("PageToken", "x")], None),
        (ALERTMANAGER, "postAlerts", {"body": ALERTS}, "POST /alerts", [], ALERTS),
        (ALERTMANAGER, "postSilences", SILENCE, "POST /silences", [], SILENCE),
        (ALERTMANAGER, "deleteSilence", {"silenceID": UUID}, f"DELETE /silence/{UUID}", [], None),
        (
            *(ALERTMANAGER, "getReceivers", {"receiver_matchers": ['a="1"', "b"]}, "GET /receivers"),
            *([("receiver_matchers", 'a="1"'), ("receiver_matchers", "b")], None),
        ),
    ],
)
def test_an_imported_tool_sends_the_request_that_its_spec_describes(
    read_shared, upstream, spec, name, arguments, request_line, query, body
):
    upstream.answers([])
    got = sent(upstream, tool_named(read_shared(f"formats/openapi/{spec}"), name), arguments)
    parse = {
        None: lambda text: text or None,
        "application/json": json.loads,
        "application/x-www-form-urlencoded": parse_qsl,
    }[got.headers["Content-Type"]]
    assert (f"{got.method} {got.path}", got.query, parse(got.body.decode())) == (request_line, query, body)
