import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.web.skills import starters
from skills_app.actions.publishing import review, switch_off
from skills_app.models import Agent, Change, ConnectionValue, Skill
from tests.support import html
from tests.support.builders import TEXT, http_tool

MARKUP = '"><b id="injected">x</b></textarea></script>'


def listed(client, **filters):
    return [cell.code.text for cell in html.soup(client.get("/skills/", filters)).select("td.main-cell")]


def post_as_drawn(client, path, **typed):
    form = html.soup(client.get(path)).select_one("main form[method=post]:not([action])")
    return client.post(path, {**html.controls(form), **typed})


def test_the_catalog_searches_and_filters(cast):
    cast.ship(cast.create("live", tags=["a b"]), edited := cast.create("edited"), off := cast.create("off"))
    cast.edit(edited, keywords=["退款"], tags=["a"])
    switch_off.switch_off(cast.editor, off, cast.production)
    cast.submit(cast.create("waiting", title="Ünïcode 100%"))
    cast.create("theirs", by=cast.outsider, team="billing")
    editor = cast.browser(cast.editor)
    assert listed(editor) == ["edited", "live", "off", "waiting"]
    assert listed(cast.browser(cast.admin), team="billing") == ["theirs"]
    assert [listed(editor, q=each) for each in ("退", "üNÏ", "%")] == [["edited"], ["waiting"], ["waiting"]]
    assert listed(editor, tag="a") == ["edited"]
    assert {
        state: listed(editor, state=state)
        for state in ("live", "edited", "in_review", "draft", "switched_off")
    } == {
        "live": ["edited", "live", "off"],
        "edited": ["edited", "waiting"],
        "in_review": ["waiting"],
        "draft": ["waiting"],
        "switched_off": ["off"],
    }


def test_the_catalog_pages_with_a_fixed_number_of_queries(cast):
    editor, counts = cast.browser(cast.editor), []
    for names in (["a"], [f"b{number:02}" for number in range(26)]):
        cast.ship(*map(cast.create, names))
        with CaptureQueriesContext(connection) as queries:
            editor.get("/skills/")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert listed(editor, page=2) == ["b24", "b25"]


# That of documents needs a file, and has tests of its own.
@pytest.mark.parametrize("starter", [each for each in starters.ALL if each != "documents"])
def test_a_new_skill_starts_from_a_template_and_is_named_from_its_title(cast, starter):
    editor = cast.browser(cast.editor)
    for _ in range(2):
        assert (
            editor.get(post_as_drawn(editor, "/skills/new/", title="查订单", starter=starter).url).status_code
            == 200
        )
    assert [each.name for each in Skill.objects.all()] == ["cha_ding_dan", "cha_ding_dan_2"]
    refused = post_as_drawn(editor, "/skills/new/", title="Again", name="Cha Ding Dan")
    assert "already named cha_ding_dan" in html.soup(refused).select_one("#id_name_error").text


def test_an_uploaded_file_becomes_drafts_and_a_broken_one_names_its_fault(cast):
    def upload(content):
        return post_as_drawn(
            cast.browser(cast.editor), "/skills/import/", file=SimpleUploadedFile("a.json", content)
        )

    assert "1 new" in html.text(upload(json.dumps([{"name": "a", "inputSchema": {}}]).encode()))
    assert "line 2" in html.text(upload(b"[\n{"))


def test_the_review_page_leads_with_risk_and_sight_and_shows_words_and_authors(cast):
    cast.connect()
    cast.agent("reader", max_risk="read")
    cast.ship(row := cast.create(description="顾客想要退款时使用", tools=[http_tool()]))
    cast.edit(row, by=cast.teammate, keywords=["ribbon"])
    cast.edit(row, description="顾客想要退货时使用", tools=[http_tool(method="POST")])
    page = html.soup(cast.browser(cast.approver).get(f"/changes/{cast.submit(row).pk}/"))
    assert [each.text for each in page.select("#highlights p")] == [
        "The risk of lookup goes from “Only reads” to “Changes data”.",
        "The agent reader loses lookup.",
    ]
    assert [each.text for each in page.select("del")][:1] == ["退款"]
    assert [each.text for each in page.select("ins")][:2] == ["退货", "ribbon"]
    assert "editor, teammate" in page.select_one("#status").text


def test_a_refused_review_keeps_the_comment(cast):
    change = cast.submit(cast.create())
    review.request_changes(cast.teammate, change, "No.")
    response = cast.browser(cast.approver).post(
        f"/changes/{change.pk}/approve/", {"text": "My long thoughts"}
    )
    assert (response.status_code, html.soup(response).textarea.text) == (409, "My long thoughts")


def test_a_conflict_is_shown_before_anyone_approves_and_leads_to_the_merge(cast):
    cast.ship(row := cast.create())
    theirs = cast.submit(cast.edit(row, keywords=["theirs"]).skill, cast.create("other"))
    mine = cast.submit(cast.edit(row, keywords=[], title="Mine").skill)
    review.approve(cast.approver, theirs)
    cast.publish(theirs)
    page = html.soup(cast.browser(cast.approver).get(f"/changes/{mine.pk}/"))
    assert not page.select("[formaction$='approve/']")
    post_as_drawn(cast.browser(cast.editor), page.select_one("#status .error a")["href"])
    assert (row.main_draft().document.title, row.main_draft().document.keywords) == ("Mine", ["theirs"])


def test_a_removal_is_submitted_from_the_skills_page(cast):
    cast.ship(row := cast.create())
    editor = cast.browser(cast.editor)
    link = html.soup(editor.get(f"/skills/{row.pk}/remove/")).select_one("a[href*='remove=']")
    post_as_drawn(editor, link["href"])
    assert Change.objects.first().items.get().version is None


def test_editing_a_connection_leaves_its_secret_alone(cast):
    row, admin = cast.connect(auth="bearer", secret="the-secret"), cast.browser(cast.admin)
    assert post_as_drawn(admin, f"/admin/connections/{row.pk}/", description="New words").status_code == 302
    path = f"/admin/connections/{row.pk}/staging/"
    assert post_as_drawn(admin, path, base_url="https://new.example").status_code == 302
    assert "the-secret" not in admin.get(path).text
    assert {each.endpoint().secret for each in ConnectionValue.objects.all()} == {"the-secret"}


def test_the_test_button_tells_wrong_credentials_from_right_ones(cast, upstream):
    path = f"/admin/connections/{cast.connect(upstream.url).pk}/staging/test/"
    assert "answered HTTP 200" in cast.browser(cast.admin).post(path).text
    upstream.answers(status=401)
    assert "refused the credentials" in cast.browser(cast.admin).post(path).text


def test_saving_an_agent_untouched_keeps_its_context(cast):
    agent = cast.agent(pinned_context={"tenant": 7, "user": "7"}, tags=["a, b"], teams=[cast.shop])
    post_as_drawn(cast.browser(cast.admin), f"/admin/agents/{agent.pk}/", name="renamed")
    saved = Agent.objects.get(name="renamed")
    assert (saved.pinned_context, saved.scope()) == (agent.pinned_context, agent.scope())


def test_markup_stays_text(cast):
    texts = dict.fromkeys(["title", "description", "rules"], MARKUP) | {
        "tags": [MARKUP],
        "examples": [MARKUP],
    }
    tool = {**http_tool(parameters={MARKUP: {**TEXT, "description": MARKUP, "enum": [MARKUP]}})}
    row = cast.create(**texts, tools=[{**tool, "binding": {"kind": "table", "rows": [{MARKUP: MARKUP}]}}])
    review.add_comment(cast.editor, change := cast.ship(row), MARKUP)
    pages = [
        f"/skills/{row.pk}/{each}"
        for each in ("", "try/", "history/?before=", "duplicate/", "remove/", "live/production/off/")
    ]
    pages += [
        "/",
        "/skills/",
        "/changes/",
        f"/changes/{change.pk}/",
        f"/changes/{change.pk}/undo/",
        "/releases/production/",
        "/admin/audit/",
    ]
    for path in pages:
        response = cast.browser(cast.admin).get(path)
        assert (path, "injected" in response.text, html.soup(response).select("#injected")) == (
            path,
            True,
            [],
        )


def test_a_change_that_was_overtaken_leaves_the_inbox_and_can_be_submitted_again(cast):
    skill = cast.create()
    overtaken = cast.submit(skill, other := cast.create("other"))
    cast.ship(cast.edit(skill, title="Newer").skill)
    approver = cast.browser(cast.approver)
    assert not html.soup(approver.get("/changes/?tab=inbox")).select("tbody tr")
    assert html.soup(approver.get("/changes/?tab=all")).select(".change-conflict")
    again = html.soup(cast.browser(cast.editor).get(f"/changes/new/?again={overtaken.pk}"))
    assert {each["value"] for each in again.select("[name=skills][checked]")} == {
        str(skill.pk),
        str(other.pk),
    }
