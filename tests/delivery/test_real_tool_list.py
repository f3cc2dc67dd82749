import json

from skills_app.models import Skill
from tests.support.html import EditorTab
from tests.support.imports import import_file
from tests.support.server import Server, ok


def test_the_github_tools_ship_as_one_change_and_come_back_the_same(tool_lists, empty_installation):
    content = (tool_lists / "mcp-github.json").read_bytes()
    listed = json.loads(content)
    original = {tool["name"]: tool["inputSchema"] for tool in listed["tools"]}
    with Server(empty_installation, "--demo") as server:
        headers = {"Content-Type": "application/json"}
        created = ok(server.editor.post("imports?team=shop", content=content, headers=headers))["created"]
        assert len(created) == len(original) == 117
        server.ship(*created)
        tools = ok(server.agent.get("catalog?format=mcp"))["tools"]
    assert {tool["name"]: tool["inputSchema"] for tool in tools if tool["name"] in original} == original


def test_saving_each_github_tool_untouched_changes_nothing(tool_lists, cast):
    import_file(cast.editor, cast.shop, (tool_lists / "mcp-github.json").read_bytes())
    browser = cast.browser(cast.editor)
    assert Skill.objects.count() == 117
    for skill in Skill.objects.all():
        text = skill.main_draft().text
        assert EditorTab(browser, skill).save().status_code == 200
        assert (skill.main_draft().text, skill.main_draft().revision) == (text, 1)
