"""No input makes an importer raise anything but its own error, and what is past a limit is refused."""

import copy
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.formats import exports, imports
from skills_app.formats.sheets import write
from skills_app.spec.problems import InputError, TooLarge
from tests.formats.helpers import json_body, lines, object_of, openapi, read, zipped
from tests.formats.test_postman import COLLECTION
from tests.support import builders
from tests.support.builders import TEXT

NODE = {"$ref": "#/components/schemas/Node"}
SCHEMA = {
    **object_of(["a"], a={**TEXT, "enum": ["x"], "nullable": True}, b={"type": "array", "items": NODE}),
    "allOf": [object_of(a={"minLength": 1}, c={"oneOf": [TEXT, {"$ref": "#"}]})],
}
REPLY = {"responses": {"200": {"content": {"application/json": {"schema": NODE}}}}}
PARAMETERS = [{"name": "id", "in": "path", "schema": TEXT}, {"name": "q", "in": "query", "schema": NODE}]
SWAGGER_PARAMETERS = [{"name": "f", "in": "formData", "type": "array", "items": TEXT}]
DATA = [
    openapi(
        {"/a/{id}": {"parameters": PARAMETERS, "post": {"tags": ["t"], **json_body(NODE), **REPLY}}},
        servers=[{"url": "https://{a}", "variables": {"a": {"default": "b"}}}],
        components={"schemas": {"Node": SCHEMA}, "securitySchemes": {"k": {"in": "query", "name": "k"}}},
    ),
    openapi(
        {"/a": {"post": {"consumes": ["text/plain"], "parameters": SWAGGER_PARAMETERS}}}, "2.0", host="a"
    ),
    {"tools": [{"name": "a", "inputSchema": SCHEMA, "outputSchema": SCHEMA, "annotations": {"title": "A"}}]},
    {"id": "a", "name": "A", "tags": ["x"], "tools": [{"name": "b", "parameters": [{"name": "c", **TEXT}]}]},
    [
        {"skill_name": "a", "parameters": {"b": {**TEXT, "required": True}}},
        {"workflow_name": "w", "steps": [{"skill": "a", "then": "x"}, {"condition": "y", "then": "a"}]},
    ],
    COLLECTION,
    builders.skill_data(cases=[{"message": "Hi"}]),
]
FILES = {
    "SKILL.md": b"---\nname: a\ndescription: b: c\nmetadata:\n  tags: [x]\n---\n# T\n[l](a.md)",
    "a.yaml": b"- &a {name: a, tags: [b]}\n- <<: *a\n  name: b\n  rules: |\n    c\n",
    "a.sh": b"curl -u a:b -H 'X-A: b' 'https://a.example/{b}/1?c=d' -F e=@f -d '{\"g\": [1]}'",
    "b.json": b"// c\n{name: a, tags: [b, 'c'], parameters: {d: {type: string,}}}",
    "b.sh": b'curl a.example -b c=d -d \'<a b="1">{{c}}</a>\'\ncurl b --json \'{"query": "{a(b: {{c}})}"}\'',
    "a.csv": write.template("skills", "csv"),
    "a.xlsx": write.template("skills", "xlsx"),
    "a.zip": zipped({"a/SKILL.md": "---\ndescription: b\n---", "b.json": {"name": "b"}}),
}
KEYS = [
    "type",
    "$ref",
    "$id",
    "items",
    "properties",
    "required",
    "allOf",
    "anyOf",
    "enum",
    "name",
    "in",
    "schema",
]
ODD = [
    None,
    True,
    0,
    -1.5,
    "",
    "#",
    "array",
    "body",
    "\x00",
    [],
    [[]],
    [None],
    ["a", "a"],
    {},
    {"a": None},
    NODE,
]


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for each in value.values() if isinstance(value, dict) else value:
            yield from containers(each)


def survives(content, filename):
    try:
        found = read(content, filename)
    except InputError as error:
        assert lines(error.problems)
        return
    assert found.skills or found.errors or found.additions
    assert isinstance(lines(found.warnings + found.errors), str)
    for format_name in ("openai", "gemini", "skill-md", "yaml", "csv"):
        assert exports.export(found.skills, format_name, strict=True).files or not found.skills


@settings(max_examples=150)
@given(st.sampled_from(DATA), st.randoms(use_true_random=True))
def test_any_field_of_a_file_may_hold_anything(original, random):
    data = json.loads(json.dumps(original))
    for _change in range(random.randint(1, 3)):
        holder = random.choice(list(containers(data)))
        keys = random.choice([list(holder), KEYS]) if isinstance(holder, dict) else range(len(holder))
        holder[random.choice(keys)] = copy.deepcopy(random.choice(ODD))
    survives(data, random.choice(["a.json", "a/manifest.json"]))


@settings(max_examples=200)
@given(st.sampled_from(sorted(FILES)), st.randoms(use_true_random=True))
def test_any_byte_of_a_file_may_be_wrong(filename, random):
    content = bytearray(FILES[filename])
    for _change in range(random.randint(1, 3)):
        start = random.randrange(len(content))
        content[start : start + random.choice([0, 1, 1, 5])] = [
            random.choice(b"\x00\xff\n\t :-#&*!|>'\"[]{}%@,\\a1")
        ]
    survives(bytes(content), random.choice([filename, ""]))


@pytest.mark.parametrize("name", ["../a.json", "a/../../b.json", "/etc/a.json", "..\\a.json", "C:\\a.json"])
def test_a_zip_with_an_entry_that_climbs_out_is_refused(name):
    with pytest.raises(InputError, match="leads out of it"):
        read(zipped({"fine.json": {"name": "a"}, name: {"name": "b"}}))


@pytest.mark.parametrize("first", ["a.json", "[Content_Types].xml"])
def test_an_archive_that_would_expand_past_the_limit_is_refused_unopened(first):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(first, "{}")
        archive.filelist[0].file_size = 201 * 1024 * 1024
    for upload in (content.getvalue(), zipped({"inner.zip": content.getvalue()})):
        with pytest.raises(TooLarge, match="200 MB"):
            read(upload)


def test_aliases_that_would_expand_past_the_limit_are_refused():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    text = "\n".join(["l0: &l0 lol", *levels])
    for content, filename in ((text, "a.yaml"), (f"---\n{text}\n---\n", "SKILL.md")):
        with pytest.raises(TooLarge, match="aliases"):
            read(content, filename)


@pytest.mark.parametrize(
    ("content", "filename"),
    [("[" * 500_000, "a.json"), ("[" * 500_000, "a.yaml"), ("- " * 500_000, "a.yaml")],
    ids=["json", "flow", "block"],
)
def test_deep_nesting_is_refused(content, filename):
    with pytest.raises(InputError, match="nested more than 100 deep"):
        read(content, filename)


def test_a_folder_is_read_without_following_links(tmp_path):
    (folder := tmp_path / "skills").mkdir()
    (tmp_path / "outside.json").write_text('{"name": "outside"}')
    (folder / "link.json").symlink_to(tmp_path / "outside.json")
    (folder / "packed.zip").write_bytes(zipped({"a.yaml": "name: a"}))
    (folder / "broken.json").write_text("{\n,")
    (folder / "notes.docx").write_text("")
    found = imports.read_path(folder)
    assert [each.name for each in found.skills] == ["a"]
    assert "skills/link.json: Links" in lines(found.warnings) and "notes.docx" in lines(found.warnings)
    assert lines(found.errors) == "skills/broken.json: This is not valid JSON: look at line 2, column 1."
