import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from skills_app.models import AuditEntry, Draft, Skill
from tests.formats.helpers import openapi, read
from tests.support import html
from tests.support.builders import http_tool


class ImportPage:
    """Posts as the page's script does: the form, and whatever the last report added to it."""

    def __init__(self, client, path="/skills/import/", content=None, filename="a.json", **typed):
        self.client, self.path, self.file = client, path, content and (filename, content)
        self.values = html.controls(html.soup(client.get(path)).select_one("#import")) | typed
        self.report = html.soup("")

    def press(self, step, **typed):
        drawn = {
            name: [
                each["value"] for each in self.report.select(f"[name={name}]:is([checked], [type=hidden])")
            ]
            for name in ("take", "operation")
        }
        drawn |= {each["name"]: each["value"] for each in self.report.select("[type=radio][checked]")}
        file = {"file": SimpleUploadedFile(*self.file)} if self.file else {}
        data = {**self.values, **drawn, **file, **typed, "step": step}
        self.report = html.soup(response := self.client.post(self.path, data, headers={"HX-Request": "true"}))
        return html.text(response)


def test_a_long_description_asks_for_operations_first(cast, monkeypatch):
    monkeypatch.setattr("console.web.transfer.forms.MOST_UNPICKED", 2)
    content = json.dumps(openapi({f"/{name}": {"get": {}} for name in "abc"})).encode()
    page = ImportPage(cast.browser(cast.editor), content=content)
    assert "3 operations" in page.press("preview")
    assert "1 new" in page.press("preview", operation="get_b")
    page.press("pick")
    assert "2 new" in page.press("preview", operation=["get_b", "get_c"])
    assert "Choose at least one" in page.press("import", take=[])
    assert "1 new" in page.press("import", take="get_c 0")
    assert [each.name for each in Skill.objects.all()] == ["get_c"]


def test_an_edit_after_the_preview_is_merged_and_a_clash_is_asked_about(cast):
    rows = cast.create(), cast.create("other")
    content = b"name,title\ngift_wrap,Filed\nother,Filed"
    page = ImportPage(cast.browser(cast.editor), content=content, filename="a.csv")
    assert "Title Filed" in page.press("preview")
    cast.edit(rows[0], title="Typed"), cast.edit(rows[1], rules="Typed")
    result = page.press("import")
    assert "after the preview" in result and "In the file" in result
    found = [row.main_draft().document for row in rows]
    assert [(each.title, each.rules) for each in found] == [("Typed", ""), ("Filed", "Typed")]
    page.press("import")
    assert rows[0].main_draft().document.title == "Typed"


def test_the_preview_of_an_old_export_asks_about_a_clash(cast):
    row, browser = cast.create(title="Old"), cast.browser(cast.editor)
    content = browser.post("/skills/export/", {"which": "all", "format": "csv"}).content
    cast.edit(row, title="Typed", rules="Typed")
    page = ImportPage(browser, content=content.replace(b"Old", b"Filed"), filename="skills.csv")
    page.press("preview")
    assert [page.report.select_one(each).text for each in (".theirs del", ".mine ins")] == ["Typed", "Filed"]
    page.press("import", **{page.report.select_one("[type=radio]")["name"]: "mine"})
    assert (row.main_draft().document.title, row.main_draft().document.rules) == ("Filed", "Typed")


def test_a_skill_that_would_call_something_else_is_not_ticked(cast):
    cast.create("find", tools=[http_tool("find", path="/orders")])
    paths = {"/people": {"get": {"operationId": "find"}, "put": {"operationId": "store"}}}
    page = ImportPage(cast.browser(cast.editor), content=json.dumps(openapi(paths)).encode())
    assert "would call shop: GET /people" in page.press("preview")
    assert [each["value"] for each in page.report.select("[name=take][checked]")] == ["store 0"]
    assert "2 new" in page.press("preview", name_prefix="crm")


def test_choosing_another_connection_takes_the_tick_from_a_skill_that_has_one(cast):
    cast.create("find", tools=[http_tool("find", path="/orders", binding={"connection": "first"})])
    cast.connect()
    paths = {"/orders": {"get": {"operationId": "find", "parameters": [{"name": "id", "in": "query"}]}}}
    page = ImportPage(cast.browser(cast.editor), content=json.dumps(openapi(paths)).encode())
    page.press("preview")
    assert page.report.select("[name=take][checked]")
    page.press("refresh", connection="shop")
    assert not page.report.select("[name=take][checked]")


def test_a_pasted_commands_credentials_are_neither_stored_nor_sent_back(cast):
    command = "curl -u ann:hunter2 'https://a.example/orders?api_key=hunter2'"
    page = ImportPage(cast.browser(cast.editor), "/skills/import/curl/", command=command)
    for step in ("preview", "import"):
        assert "1 new" in page.press(step) and "hunter2" not in str(page.report)
    assert "hunter2" not in str([*Draft.objects.values(), *AuditEntry.objects.values()])
    assert "starting with the word curl" in page.press("preview", command="wget a.example")


def test_a_sheet_from_a_chinese_excel_fills_the_chosen_skills_table(cast):
    row = cast.create(tools=[{"name": "gift_wrap", "binding": {"kind": "table"}}])
    content = "尺码,价格\n大,<b>9</b>".encode("gbk")
    page = ImportPage(cast.browser(cast.editor), "/skills/import/sheet/", content, "a.csv", holds="rows")
    assert "Choose the skill" in page.press("preview")
    page.values["skill"] = row.pk
    assert "encoding" in page.press("preview")
    page.values["encoding"] = "gb18030"
    assert "<b>9</b>" in page.press("preview")
    page.press("import")
    assert row.main_draft().document.tools[0].binding.rows == [{"尺码": "大", "价格": "<b>9</b>"}]


@pytest.mark.parametrize(("language", "heading"), [("en", "Name"), ("zh-CN", "名称")])
def test_a_template_is_in_the_readers_language(cast, language, heading):
    browser = cast.browser(cast.viewer, headers={"Accept-Language": language})
    response = browser.get("/skills/import/template/?kind=cases&format=csv")
    assert response.content.decode("utf-8-sig").startswith(f'"{heading}"')


def test_an_export_says_what_it_leaves_out_and_holds_only_what_one_may_see(cast):
    chosen, _other = cast.create(), cast.create("other")
    theirs, browser = cast.create("theirs", by=cast.outsider, team="billing"), cast.browser(cast.viewer)
    drawn = html.controls(html.soup(browser.get(f"/skills/export/?skill={chosen.pk}")).select_one("#export"))

    def post(headers=None, **typed):
        return browser.post("/skills/export/", drawn | typed, headers=headers)

    assert "cannot hold bindings" in html.text(post({"HX-Request": "true"}, format="skill-md"))
    assert [each.name for each in read(post().content).skills] == ["gift_wrap"]
    assert [each.name for each in read(post(which="all", format="yaml").content).skills] == [
        "gift_wrap",
        "other",
    ]
    assert post(skills=theirs.pk).status_code == 422


@pytest.mark.parametrize(
    "text",
    [
        "{name: leave, description: 查询年假,}",
        "name: leave\r\ndescription: 查询年假",
        "---\r\nname: leave\r\ndescription: 查询年假\r\n---\r\nAsk for the year.",
        "Name\tDescription\r\nleave\t查询年假\r\n",
    ],
)
def test_pasted_text_is_imported_whatever_its_format(cast, text):
    page = ImportPage(cast.browser(cast.editor), "/skills/import/text/", text=text)
    assert "1 new" in page.press("preview") and not Skill.objects.exists()
    assert "Line 3" in page.press("preview", text="\n{name: a,\ndescription：b}")
    page.press("preview")
    page.press("import")
    assert "查询年假" in str(Draft.objects.values().get())
