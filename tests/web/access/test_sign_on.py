import base64
import hashlib
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.auth import get_user
from django.test import Client

from console.web.access import sign_on
from skills_app.actions.access import invitations
from skills_app.actions.access.people import save_person, set_role
from skills_app.actions.access.roles import map_group
from skills_app.models import AuditEntry, User
from skills_app.models.access import GroupRole, Identity
from tests.support import html

VERIFIED = {"email": "li@example.com", "email_verified": True}


class Visitor(Client):
    def __init__(self, provider):
        super().__init__(headers={"Host": "localhost"})
        self.provider = provider

    def authorize(self, choice, **start):
        """The address to which the provider sends the browser back."""
        self.asked = self.post("/sign-on/", start)["Location"]
        return self.provider.http.post(self.asked, data=choice).headers["Location"]

    def sign_on(self, subject="s1", start=None, **claims):
        self.provider.set_claims(subject, **claims)
        self.reply = self.get(self.authorize({"sub": subject}, **start or {}), follow=True)
        self.text = html.text(self.reply)
        return self

    @property
    def person(self):
        return person if (person := get_user(self)).is_authenticated else None


@pytest.fixture
def visitor(cast, provider, settings):
    settings.OIDC_ISSUER = provider.url
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = provider.register(
        "http://localhost/sign-on/callback/"
    )
    map_group(cast.admin, "sellers", "editor", cast.shop)
    map_group(cast.admin, "店长", "approver", cast.shop)
    map_group(cast.admin, "it", "admin")
    return lambda: Visitor(provider)


def roles(person):
    return {each.team.slug: each.role for each in person.memberships.all()}


def test_a_member_of_a_mapped_group_gets_an_account_through_pkce(visitor, provider):
    about = {"preferred_username": "li", "name": "李", "groups": ["sellers", "other"], **VERIFIED}
    browser = visitor().sign_on(start={"next": "/changes/"}, **about)
    person = browser.person
    assert (person.username, person.name, person.email) == ("li", "李", "li@example.com")
    assert (roles(person), person.is_admin, person.has_usable_password()) == (
        {"shop": "editor"},
        False,
        False,
    )
    assert browser.reply.redirect_chain == [("/changes/", 302)]
    assert browser.session.get_expiry_age() <= 12 * 3600
    asked = parse_qs(urlsplit(browser.asked).query)
    digest = hashlib.sha256(provider.token_requests[-1]["code_verifier"].encode()).digest()
    assert asked["code_challenge"] == [base64.urlsafe_b64encode(digest).decode().rstrip("=")]


def test_roles_follow_the_groups_and_those_given_by_hand_stay(cast, visitor):
    person = visitor().sign_on(groups=["sellers"]).person
    set_role(cast.admin, cast.shop, person, "viewer")
    set_role(cast.admin, cast.billing, person, "approver")
    for member_of, role in [(["sellers", "店长", "it"], "approver"), ("sellers", "editor"), ([], "viewer")]:
        again = visitor().sign_on(groups=member_of).person
        assert (again, again.is_admin) == (person, "it" in member_of)
        assert roles(again) == {"shop": role, "billing": "approver"}
    visitor().sign_on(groups=[])
    entries = AuditEntry.objects.filter(action="person.sign_on")
    assert [each.details["roles"]["shop"] for each in entries] == [
        ["editor", None],
        ["approver", "editor"],
        ["editor", "approver"],
        [None, "editor"],
    ]


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_groups_that_entra_id_leaves_out_move_no_role_and_everyone_is_told(cast, visitor, overage, caplog):
    person = visitor().sign_on(groups=["sellers", "it"]).person
    map_group(cast.admin, "sellers", "approver", cast.billing)
    again = visitor().sign_on(**overage)
    assert (again.person, again.person.is_admin, roles(person)) == (person, True, {"shop": "editor"})
    assert "Your roles stay as they were" in again.text and "left out the groups" in caplog.text
    assert AuditEntry.objects.filter(action="person.sign_on").latest("pk").details["groups_left_out"]
    newcomer = visitor().sign_on("s2", **overage)
    assert (newcomer.person, "more groups than" in newcomer.text) == (None, True)
    assert roles(visitor().sign_on(groups=[]).person) == {}


@pytest.mark.parametrize(
    ("token", "userinfo", "is_verified"),
    [
        ({"xms_edov": True}, {"email": "li@example.com"}, True),
        ({"xms_edov": "1"}, {}, True),
        ({"xms_edov": False}, {}, False),
        ({"xms_edov": True, "email_verified": False}, {}, False),
        ({"xms_edov": True}, {"email": "wu@example.com"}, False),
    ],
)
def test_entra_id_vouches_for_the_tokens_address_in_its_own_claim(token, userinfo, is_verified):
    claims = sign_on.read_claims({"sub": "s", "email": "li@example.com", **token}, userinfo)
    assert claims.email_is_verified == is_verified


def test_saving_a_person_does_not_make_their_groups_roles_permanent(cast, visitor):
    person, browser = visitor().sign_on(groups=["店长", "it"]).person, cast.browser(cast.admin)
    form = html.controls(
        html.soup(browser.get(path := f"/admin/people/{person.pk}/")).select_one("form.card")
    )
    assert browser.post(path, form).status_code == 302
    assert (roles(person), User.objects.get(pk=person.pk).is_admin) == ({"shop": "approver"}, True)
    assert (
        cast.api(cast.admin).send("PUT", f"people/{person.username}", {"is_admin": False}).status_code == 422
    )
    person = visitor().sign_on(groups=[]).person
    assert (roles(person), person.is_admin) == ({}, False)


def test_an_admin_by_hand_stays_one_after_leaving_the_admins_group(cast, visitor):
    save_person(cast.admin, cast.admin, email="li@example.com")
    for member_of in (["it"], []):
        person = visitor().sign_on(groups=member_of, **VERIFIED).person
        assert (person, person.is_admin) == (cast.admin, True)


def test_a_mapping_takes_away_at_once_and_gives_at_the_next_sign_on(cast, visitor):
    person, api = visitor().sign_on(groups=["sellers", "店长", "it"]).person, cast.api(cast.admin)
    rows = {row["group"]: f"group-roles/{row['id']}" for row in api.send("GET", "group-roles").json()}
    assert cast.api(person).send("DELETE", rows["it"]).status_code == 409
    for group in ("it", "店长"):
        assert api.send("DELETE", rows[group]).status_code == 204
    api.send("POST", "group-roles", {"group": "sellers", "team": "billing", "role": "viewer"})
    assert (roles(person), User.objects.get(pk=person.pk).is_admin) == ({"shop": "editor"}, False)
    assert roles(visitor().sign_on(groups=["sellers"]).person) == {"shop": "editor", "billing": "viewer"}
    for body in ({"role": "editor"}, {"role": "admin", "team": "shop"}):
        assert api.send("POST", "group-roles", {"group": "x", **body}).json()["errors"][0]["field"] == "team"
    assert GroupRole.objects.count() == 2


@pytest.mark.parametrize(
    "about",
    [
        {"preferred_username": "ADMIN"},
        {"email": "li@example.com"},
        {"email": "LI@example.com", "email_verified": "false"},
    ],
)
def test_a_matching_username_or_unverified_email_opens_no_account(cast, visitor, about):
    save_person(cast.admin, cast.admin, email="li@example.com")
    browser = visitor().sign_on(groups=["sellers"], **about)
    assert (browser.person, Identity.objects.count()) == (None, 0)
    assert "already exists" in browser.text


def test_a_newcomer_with_someone_elses_name_gets_one_that_tells_them_apart(cast, visitor):
    save_person(cast.admin, cast.editor, name="张伟")
    person = visitor().sign_on(name="张伟", preferred_username="zw", groups=["sellers"]).person
    assert person.name == "张伟 (zw)"


def test_an_unverified_email_is_not_kept_and_namesakes_get_accounts_of_their_own(visitor):
    about = {"preferred_username": "li", "groups": ["sellers"]}
    first = visitor().sign_on("s1", email="li@example.com", **about).person
    second = visitor().sign_on("s2", **VERIFIED, **about).person
    assert [(each.username, each.email) for each in (first, second)] == [
        ("li", ""),
        ("li-2", "li@example.com"),
    ]


def test_a_reused_address_opens_an_account_only_once_an_admin_disconnects_it(cast, visitor):
    old = visitor().sign_on("s1", groups=["sellers"], **VERIFIED)
    person = old.person
    assert "belongs to another sign-on account" in visitor().sign_on("s2", **VERIFIED).text
    cast.api(cast.admin).send("DELETE", f"people/{person.username}/sign-on")
    assert (old.person, roles(person)) == (None, {})
    assert visitor().sign_on("s2", **VERIFIED).person == person


def test_someone_signed_in_connects_their_own_sign_on_account_and_nobody_elses(cast, visitor):
    for person, answer in [(cast.viewer, "is connected"), (cast.editor, "Someone else here already uses")]:
        (browser := visitor()).force_login(person)
        assert answer in browser.sign_on(start={"connect": "1"}, groups=["店长"]).text
    assert visitor().sign_on(groups=["店长"]).person == cast.viewer
    assert (roles(cast.viewer), roles(cast.editor)) == ({"shop": "approver"}, {"shop": "editor"})


def test_without_a_mapped_group_it_takes_an_invitation(cast, visitor):
    _row, token = invitations.invite(cast.admin, email="li@example.com", team=cast.billing, role="viewer")
    refused = visitor().sign_on(groups=["<b>guests"], email="li@example.com")
    assert (refused.person, "Your groups: <b>guests" in refused.text) == (None, True)
    assert roles(visitor().sign_on(start={"invitation": token}).person) == {"billing": "viewer"}
    invitations.invite(cast.admin, email="wu@example.com", team=cast.shop)
    assert roles(visitor().sign_on("s2", email="wu@example.com", email_verified=True).person) == {
        "shop": "editor"
    }


def test_a_deactivated_person_cannot_sign_on_nor_begin_again(cast, visitor):
    browser = visitor().sign_on(groups=["sellers"], **VERIFIED)
    person, people = browser.person, User.objects.count()
    save_person(cast.admin, person, is_active=False)
    for subject in ("s1", "s2"):
        assert "is deactivated" in visitor().sign_on(subject, groups=["sellers"], **VERIFIED).text
    save_person(cast.admin, person, is_active=True)
    assert (browser.person, User.objects.count()) == (None, people)


def test_the_way_back_works_once_and_only_in_the_browser_that_left(visitor, provider):
    provider.set_claims("s1", groups=["sellers"])
    browser, other = visitor(), visitor()
    back = browser.authorize({"sub": "s1"}, next="https://elsewhere.example/")
    assert "began in another browser" in other.get(back, follow=True).text
    assert (other.person, browser.get(back)["Location"]) == (None, "/")
    assert "took too long" in browser.get(back, follow=True).text


def test_failures_at_the_provider_are_told_on_the_sign_in_page(visitor, provider, settings, caplog):
    browser = visitor()
    # This provider leaves the state out of a denial.
    state = parse_qs(urlsplit(browser.post("/sign-on/")["Location"]).query)["state"][0]
    assert (
        "cancelled" in browser.get(f"/sign-on/callback/?error=access_denied&state={state}", follow=True).text
    )
    settings.OIDC_CLIENT_SECRET = "wrong"
    assert "no usable answer" in visitor().sign_on(groups=["sellers"]).text
    assert "invalid_client" in caplog.text
    settings.OIDC_ISSUER = f"{provider.url}/no-such-realm"
    assert "no usable answer" in browser.post("/sign-on/", follow=True).text


@pytest.mark.parametrize(
    ("name", "found", "expected"),
    [
        ("realm.roles", {"realm": {"roles": ["b", "a"]}}, ["a", "b"]),
        ("https://a.example/groups", {"https://a.example/groups": "a"}, ["a"]),
        ("groups", {"groups": [1, None, {}, "a\x00", "x" * 256, "b"]}, ["b"]),
        ("realm.roles", {"realm": 1}, []),
    ],
)
def test_groups_are_read_from_any_claim(settings, name, found, expected):
    settings.OIDC_GROUPS_CLAIM = name
    assert sign_on.read_claims({"sub": "s", **found}, {"sub": "s"}).groups == expected


def test_the_user_info_borrows_neither_subject_nor_verification_from_the_token():
    assert not sign_on.read_claims({"sub": "s", **VERIFIED}, {"email": "wu@example.com"}).email_is_verified
    with pytest.raises(ValueError, match="subject"):
        sign_on.read_claims({"sub": "s"}, {"sub": "t"})


def test_without_the_settings_nothing_of_it_shows(server):
    assert "sign-on" not in server.anonymous.get(f"{server.url}/sign-in/").text
    assert server.anonymous.get(f"{server.url}/sign-on/callback/").status_code == 404
    assert server.admin.get("group-roles").status_code == 404
