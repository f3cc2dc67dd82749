import pytest
import skills_ref
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.formats import exports, updates
from skills_app.runtime.handlers import handler
from tests.formats.helpers import lines, object_of, read, zipped
from tests.support.builders import TEXT, skill

PLAIN = "---\nname: refunds\ndescription: Use for refunds.\n---\nAsk first.\n\nThen pay.\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        f"\n{PLAIN.replace('---', '--- ')}",
    ],
)
@pytest.mark.parametrize("filename", ["SKILL.md", "refunds.md", ""])
def test_a_file_reads_the_same_however_it_was_saved(content, filename):
    [found] = read(content, filename).skills
    assert (found.name, found.description, found.rules) == (
        "refunds",
        "Use for refunds.",
        "Ask first.\n\nThen pay.",
    )


@pytest.mark.parametrize(
    "written",
    [
        "Refunds: fast",
        "Order #12 only",
        '"Money back" cases',
        "[beta] refunds",
        "no",
        "1.10",
        "*all*: a\n  b",
    ],
)
def test_a_description_that_is_not_yaml_is_read_as_meant_and_quoted_on_export(written):
    [found] = read(f"---\nname: a\ndescription: {written}\ntags: [x, y]\n---\n", "SKILL.md").skills
    meant = " ".join(written.split())
    assert (found.description, found.tags) == (meant, ["x", "y"])
    text = exports.export([found], "skill-md").files["a/SKILL.md"].decode()
    assert 'description: "' in text and skills_ref.parser.parse_frontmatter(text)[0]["description"] == meant


def test_reference_files_come_along_and_the_rest_is_named():
    files = {
        "a/SKILL.md": PLAIN.replace("---\nAsk", "license: MIT\n---\n[more](gone.md) Ask"),
        "a/references/policy.md": "30 days\r\n",
        "a/huge.md": "x" * 1024 * 1024,
        "a/scripts/pay.py": "print()",
        "a/logo.png": b"\x89PNG\r\n",
        "a/inner/SKILL.md": "---\ndescription: Inner.\n---\n",
        "b/SKILL.md": "---\nname: b\n---\nNo description.",
        "__MACOSX/a/._SKILL.md": b"\x00\x05",
    }
    found = read(zipped(files), "all.zip")
    assert {each.name: each.references for each in found.skills} == {
        "refunds": {"references/policy.md": "30 days\n"},
        "inner": {},
    }
    assert all(
        name in lines(found.warnings) for name in ("license", "gone.md", "huge.md", "pay.py", "logo.png")
    )
    assert [each.subject for each in found.errors] == ["all/b/SKILL.md"]


awkward = st.lists(
    st.sampled_from(["a", "---", ": ", "#", "\n", '"', "\\", "<", "退", "\x85", "x" * 600]), max_size=5
)
texts = awkward.map(lambda pieces: f"a{''.join(pieces)}a")


@settings(max_examples=40)
@given(st.sampled_from(["a_", "a__b", "no", "a" * 64]), texts, texts)
def test_an_export_passes_the_validator_and_reads_back(tmp_path_factory, name, one, other):
    fields = {
        "title": one[:199] + "a",
        "description": one,
        "not_for": other,
        "rules": other,
        "examples": [one],
    }
    document = skill(name, team="", tools=[], priority=3, references={"notes/a.md": one}, **fields)
    export, folder = exports.export([document], "skill-md"), tmp_path_factory.mktemp("out")
    for path, content in export.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    assert [skills_ref.validate(each) for each in folder.iterdir()] == [[]]
    assert read(export.zipped()).skills == [document]


def test_a_description_edited_after_export_wins():
    text = exports.export([skill(examples=["Wrap it"])], "skill-md").files["gift-wrap/SKILL.md"].decode()
    [found] = read(text.replace("Use for", "Only for", 1), "SKILL.md").skills
    assert (found.name, found.description[:8]) == ("gift_wrap", "Only for")


def test_an_export_writes_nothing_outside_its_folder_or_over_its_own_files():
    references = dict.fromkeys(["../a", "/a", "skill.md", "assets", "ok.md", "ok.md/a"], "text")
    export = exports.export([skill("a_b", references=references), skill("a-b", tools=[])], "skill-md")
    assert sorted(export.files) == ["a-b-2/SKILL.md", "a-b/SKILL.md", "a-b/assets/tools.json", "a-b/ok.md"]
    assert "../a, /a, skill.md, assets, ok.md/a" in lines(export.warnings)


def test_a_pack_is_one_skill_and_its_code_is_only_named():
    text = "# Rooms\n## 1. When to use\nBooking.\n## When NOT to use\nHotels.\n"
    text += "## Prices\n```\n# free\n```"
    files = {
        "rooms/manifest.yaml": "id: rooms\nname: Meeting rooms\nenabled: false\ntriggers: room, desk",
        "rooms/skill.md": text,
        "rooms/schema.json": [{"name": "book", "parameters": object_of(room=TEXT)}, {"parameters": {}}],
        "rooms/tools.py": "raise SystemExit",
    }
    [found] = (reading := read(zipped(files))).skills
    assert (found.title, found.description, found.not_for) == ("Meeting rooms", "Booking.", "Hotels.")
    assert (found.rules, found.keywords, found.references) == (
        "## Prices\n```\n# free\n```",
        ["room", "desk"],
        {},
    )
    assert [(tool.name, tool.binding.kind) for tool in found.tools] == [("book", "client")]
    assert "enabled" in lines(reading.warnings) and "tools.py" in lines(reading.warnings)
    assert lines(reading.errors) == "rooms/schema.json:1: The entry has no name."


def test_a_tool_with_code_takes_the_installed_handler_of_its_name():
    book = handler(name="book", risk="read", context=["user"], needs_connection=True)(print)
    files = {
        "rooms/manifest.json": {"name": "rooms", "description": "Rooms."},
        "rooms/schema.json": [
            {"name": name, "parameters": object_of(room=TEXT)} for name in ("book", "free")
        ],
    }
    options = {"handler": {"book": book}.get, "connection": "shop"}
    found = read(zipped({**files, "rooms/tools.py": ""}), **options)
    booking, other = found.skills[0].tools
    assert booking.binding.model_dump() == {"kind": "python", "handler": "book", "connection": "shop"}
    assert (booking.risk, booking.context, list(booking.properties)) == ("read", ["user"], ["room", "user"])
    assert other.binding.kind == "client"
    assert "book runs on the installed" in lines(found.warnings)
    assert "No handler named free" in lines(found.warnings)
    assert read(zipped(files), **options).skills[0].tools[0].binding.kind == "client"


def test_the_tools_of_an_exported_folder_come_back_as_definitions():
    tools = [
        {"name": "look", "risk": "read", "description": "Looks."},
        {"name": "pay", "parameters": object_of(a=TEXT)},
    ]
    original = skill(tools=tools)
    [again] = read(exports.export([original], "skill-md").content()).skills
    assert (again.references, again.tools[0]) == ({}, original.tools[0])
    assert (again.tools[1].properties, again.tools[1].risk) == ({"a": TEXT}, "write")
    assert updates.with_stated_fields(original, again) == original


def test_a_no_break_space_after_a_key_is_a_space():
    [found] = read('---\nname: hours\ndescription:\xa0"When: open"\n---\n', "SKILL.md").skills
    assert found.description == "When: open"
