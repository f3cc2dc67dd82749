"""Invitations, password resets, and what a deactivation ends."""

from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.utils import timezone

from console.ops import links
from skills_app.actions.access import invitations, passwords
from skills_app.actions.access.people import save_person
from skills_app.actions.access.tokens import issue_token
from skills_app.actions.errors import Forbidden
from skills_app.models import AuditEntry, User
from skills_app.models.access import Invitation, ResetLink
from tests.support import html
from tests.support.cast import PASSWORD

NEW = {"password": "another long password"}
INVITED = {"email": "li@example.com", "team": "shop", "role": "approver"}


def status(link):
    return Client().get(link).status_code


def test_an_invitation_comes_by_email_and_makes_one_account_with_its_role(cast, mailbox, settings):
    settings.PUBLIC_URL = "http://testserver"
    reply = cast.api(cast.admin).send("POST", "invitations", INVITED, Accept_Language="zh").json()
    assert (reply["sent_to"], reply["link"]) == ("li@example.com", "")
    assert (mailbox[0]["To"], mailbox[0]["Subject"]) == ("li@example.com", "邀请你加入 Skill Console")
    browser, link = Client(), mailbox.link()
    assert link.startswith("http://testserver/invitation/")
    for mistake in ({"username": "EDITOR"}, {"password": "short"}):
        assert browser.post(link, {"username": "li", **NEW, **mistake}).status_code == 422
    assert browser.post(link, {"username": "li", **NEW}).status_code == 302
    person = get_user(browser)
    assert (person.email, person.is_admin, person.memberships.get().role) == (
        "li@example.com",
        False,
        "approver",
    )
    assert Client().post(link, {"username": "li2", **NEW}).status_code == 403
    assert [each.action for each in AuditEntry.objects.all()[:3]] == [
        "team.role",
        "person.save",
        "person.invite",
    ]


@pytest.mark.parametrize("sends_email", [False, True])
def test_a_link_that_is_not_sent_is_shown_to_copy(cast, mailbox, settings, sends_email):
    settings.SENDS_EMAIL, mailbox.is_refusing = sends_email, True
    page = cast.browser(cast.admin).post("/admin/people/invitations/", {**INVITED, "team": cast.shop.pk})
    assert status(html.soup(page).select_one("#new-secret").text) == 200
    assert ("No such mailbox" in page.text) == sends_email


def test_an_invitation_ends_when_it_is_replaced_revoked_or_old(cast):
    api = cast.api(cast.admin)
    replaced, revoked = (api.send("POST", "invitations", INVITED).json() for _ in range(2))
    assert (status(replaced["link"]), status(revoked["link"])) == (403, 200)
    api.send("DELETE", f"invitations/{revoked['id']}")
    assert status(revoked["link"]) == 403
    old = api.send("POST", "invitations", INVITED).json()
    Invitation.objects.filter(pk=old["id"]).update(expires_at=timezone.now())
    assert (status(old["link"]), api.send("GET", "invitations").json()) == (403, [])


def test_a_pointless_invitation_is_refused_by_field(cast):
    save_person(cast.admin, cast.editor, email="LI@example.com")
    for body, field in [(INVITED, "email"), ({"team": "shop"}, "email"), ({"name": "Li"}, "team")]:
        assert cast.api(cast.admin).send("POST", "invitations", body).json()["errors"][0]["field"] == field


def test_a_reset_by_email_tells_nobody_who_exists_and_ends_the_old_ways_in(committed_cast, mailbox):
    cast = committed_cast
    save_person(cast.admin, cast.editor, email="li@example.com")
    save_person(cast.admin, cast.viewer, email="gone@example.com", is_active=False)
    User.objects.filter(username="approver").update(email="signs-on@example.com", password="!")
    old_session = cast.browser(User.objects.get(username="editor"))
    replies = [
        Client().post("/reset/", {"name": name}, headers={"Host": "testserver:6666"}, SERVER_PORT="8000")
        for name in ("editor", "LI@example.com", "nobody", "viewer", "approver", "teammate")
    ]
    assert len({(reply.status_code, html.text(reply)) for reply in replies}) == 1
    links.background.submit(int).result()
    assert [message["To"] for message in mailbox] == ["li@example.com"] * 2
    assert mailbox.link().startswith("http://127.0.0.1:8000/reset/")
    assert ResetLink.objects.first().expires_at < timezone.now() + timedelta(hours=1)
    browser = Client()
    assert browser.post(mailbox.link(0), {"password": "12345678"}).status_code == 422
    assert browser.post(mailbox.link(0), NEW).status_code == 302
    assert get_user(browser).check_password(NEW["password"])
    assert (status(mailbox.link(0)), status(mailbox.link(1))) == (403, 403)
    assert get_user(old_session).is_anonymous


def test_without_email_an_admin_makes_the_link(cast):
    assert "Ask an admin" in Client().post("/reset/", {"name": "editor"}).text
    page = cast.browser(cast.admin).post(f"/admin/people/{cast.editor.pk}/reset-link/")
    assert Client().login(username="editor", password=PASSWORD)
    Client().post(html.soup(page).select_one("#new-secret").text, NEW)
    assert Client().login(username="editor", **NEW)


@pytest.mark.parametrize("change", [{"email": "new@example.com"}, NEW])
def test_a_reset_link_ends_with_the_address_or_password_that_it_was_made_for(cast, change):
    _link, token = passwords.create_reset_link(cast.admin, cast.editor)
    save_person(cast.admin, cast.editor, **change)
    assert status(f"/reset/{token}/") == 403


def test_what_a_deactivation_ends_does_not_come_back(cast):
    leaver = cast.person("leaver", is_admin=True)
    api, browsers = cast.api(leaver), [cast.browser(leaver) for _ in range(2)]
    pending = [
        f"/reset/{passwords.create_reset_link(cast.admin, leaver)[1]}/",
        f"/reset/{passwords.create_reset_link(leaver, cast.editor)[1]}/",
        f"/invitation/{invitations.invite(leaver, name='Li', is_admin=True)[1]}/",
    ]

    def answers(browser):
        return [api.send("GET", "me").status_code, browser.get("/").status_code, *map(status, pending)]

    assert answers(browsers[0]) == [200] * 5
    # The second browser stays shut until the person is active again.
    for is_active, browser in zip((False, True), browsers, strict=True):
        cast.api(cast.admin).send("PUT", "people/leaver", {"is_active": is_active})
        assert answers(browser) == [401, 302, 403, 403, 403]
    assert Client().login(username="leaver", password=PASSWORD)


def test_a_request_under_way_at_a_deactivation_makes_no_token_or_link(cast):
    leaver = cast.person("leaver", is_admin=True)
    save_person(cast.admin, User.objects.get(pk=leaver.pk), is_active=False)
    for make in (
        lambda: issue_token(leaver, "late"),
        lambda: invitations.invite(leaver, name="Li", is_admin=True),
        lambda: passwords.create_reset_link(leaver, cast.editor),
    ):
        with pytest.raises(Forbidden):
            make()


def test_an_admins_links_end_with_being_an_admin(cast):
    former = cast.person("former", is_admin=True)
    _row, token = invitations.invite(former, name="Li", is_admin=True)
    save_person(cast.admin, former, is_admin=False)
    assert status(f"/invitation/{token}/") == 403
