"""Slips that admins make every day, and what the console says to them."""

import pytest

from skills_app.actions.access import people
from skills_app.models import AgentKey, PersonalToken, Team, User
from skills_app.models.access import Invitation, ResetLink
from skills_app.models.notices import Webhook
from tests.support import html
from tests.support.cast import PASSWORD


@pytest.fixture
def admin(cast):
    return cast.browser(cast.admin)


@pytest.fixture
def api(cast):
    return cast.api(cast.admin)


@pytest.mark.parametrize(
    ("model", "page", "selector", "typed"),
    [
        (PersonalToken, "/account/", "[name=name]", {"name": "ci"}),
        (Invitation, "/admin/people/invitations/", "[name=email]", {"name": "Li", "is_admin": "on"}),
        (ResetLink, "/admin/people/{person}/", "[action$='reset-link/'] button", {}),
        (AgentKey, "/admin/agents/{agent}/", "[hx-post$='keys/'] button", {}),
        (Webhook, "/admin/webhooks/new/", "[name=url]", {"name": "CI", "url": "https://ci.example/hook"}),
    ],
)
def test_reloading_the_page_of_a_new_secret_makes_no_other(cast, admin, model, page, selector, typed):
    page = page.format(person=cast.editor.pk, agent=cast.agent().pk)

    def drawn():
        form = html.soup(admin.get(page)).select_one(selector).find_parent("form")
        return form.get("action") or form.get("hx-post") or page, html.controls(form) | typed

    path, posted = drawn()
    secret = html.soup(admin.post(path, posted)).select_one("#new-secret").text
    reloaded = admin.post(path, posted, follow=True)
    assert "already done" in reloaded.text and secret not in reloaded.text
    assert model.objects.count() == 1
    path, posted = drawn()
    assert html.soup(admin.post(path, posted | {"name": "Second"})).select_one("#new-secret")


def test_a_refused_form_does_not_count_as_sent(admin):
    posted = {"form_id": "same", "name": ""}
    assert [admin.post("/account/", posted).status_code for _ in range(2)] == [422, 422]


@pytest.mark.parametrize(
    ("status", "is_ok", "words"),
    [(204, True, "204 in"), (404, False, "Check the base URL"), (405, False, "405"), (503, False, "failing")],
)
def test_only_a_success_passes_a_connections_test(cast, admin, api, upstream, status, is_ok, words):
    row = cast.connect(upstream.url)
    upstream.answers(b"", status)
    shown = html.soup(admin.post(f"/admin/connections/{row.pk}/staging/test/")).p
    assert ("success" in shown["class"], words in shown.text) == (is_ok, True)
    upstream.answers(b"", status)
    assert api.send("POST", "connections/shop/values/staging/test").json()["ok"] is is_ok


@pytest.mark.parametrize(
    ("method", "path", "field", "rest"),
    [
        ("PUT", "teams/{}", "name", {}),
        ("PUT", "environments/{}", "name", {}),
        ("PUT", "people/{}", "name", {"password": PASSWORD}),
        ("PUT", "people/{}", "email", {"password": PASSWORD}),
        ("POST", "agents", "name", {"environment": "staging"}),
        ("POST", "webhooks", "name", {"url": "https://ci.example/hook"}),
    ],
)
def test_a_second_one_cannot_take_a_name_or_an_email(api, method, path, field, rest):
    first, second = ("li@example.com", "LI@example.com") if field == "email" else ("售后 One", "售后　ＯＮＥ")
    assert api.send(method, path.format("first"), {field: first, **rest}).status_code == 201
    refused = api.send(method, path.format("second"), {field: second, **rest})
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, field)


def test_an_environment_cannot_take_a_built_in_name(api):
    assert api.send("PUT", "environments/other", {"name": "production"}).status_code == 422
    assert api.send("PUT", "environments/production", {"name": "Production"}).status_code == 200


def test_those_that_already_share_a_name_or_an_email_stay_editable(cast, api):
    User.objects.update(name="张伟", email="shared@example.com")
    Team.objects.update(name="Sales")
    same = {"name": "张伟", "email": "Shared@example.com", "is_active": False}
    assert api.send("PUT", "people/editor", same).status_code == 200
    assert api.send("PUT", "people/editor", {"name": "张伟（售后）"}).status_code == 200
    assert api.send("PUT", "teams/shop", {"name": "SALES"}).status_code == 200


def test_a_leaver_is_marked_wherever_admins_list_people(cast, admin):
    cast.create()
    people.save_person(cast.admin, cast.editor, is_active=False)
    for page in ("/admin/people/", f"/admin/teams/{cast.shop.pk}/", "/admin/audit/"):
        marked = html.soup(admin.get(page)).select("main .badge.danger")
        assert [each.parent.a.text for each in marked] == ["editor"]
    assert "shop shop 3" in html.text(admin.get("/admin/teams/"))
