"""Two admins edit the same thing, and neither edit is lost."""

import json
import threading
from contextlib import nullcontext, suppress
from functools import partial

import pytest
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.actions import revisions
from skills_app.actions.access import people, roles
from skills_app.actions.admin import agents, connections, language_models, webhooks
from skills_app.actions.errors import EditConflict
from skills_app.models import Agent, ChatSetup, ConnectionValue, LanguageModel, Membership, User
from skills_app.models.access import GroupRole
from skills_app.models.notices import Webhook
from tests.support import html
from tests.support.routes import ADMIN, API, PAGES
from tests.support.scene import ask, undone
from tests.web.admin.tabs import Tab

# Each page that edits a row: a field with two new values, and another field with one.
EDITS = {
    "admin/people/{person}/": ("name", "Li", "Wu", {"email": "li@example.com"}),
    "admin/teams/{team}/": ("name", "Sales", "Orders", {}),
    "admin/environments/{environment}/": ("required_approvals", "2", "3", {"name": "Test"}),
    "admin/connections/{connection}/": ("most_calls", "2", "3", {"description": "The shop"}),
    "admin/connections/{connection}/{staging}/": (
        *("base_url", "https://a.example", "https://b.example"),
        {"auth_name": "X-Key"},
    ),
    "admin/agents/{agent}/": ("max_risk", "read", "write", {"tags": "sale"}),
    "admin/chat/models/{model}/": ("model", "small", "large", {"extra": '{"top_p":1}'}),
    "admin/chat/agents/{agent}/": ("seconds", "7", "8", {"instructions": "Be brief.\r\nBe kind."}),
    "admin/webhooks/{webhook}/": ("format", "slack", "wecom", {"name": "Room"}),
    "notices/settings/": ("language", "zh-hans", None, {"wants_email": []}),
}
# Forms that overwrite nothing that another person may have set.
WITHOUT_A_REVISION = (
    *("/account/", "/account/password/", "/invitations/", "/reset-link/", "/keys/"),
    *("/revoke/", "/disconnect/", "/test/", "/role/", "/supervisors/"),
)


@pytest.fixture
def admin(cast):
    return cast.browser(cast.admin)


@pytest.fixture
def api(cast):
    return cast.api(cast.admin)


def test_every_form_of_a_setting_names_its_revision(cast, scene):
    editing = set()
    for route in PAGES:
        if route.method == "GET" and route.path.startswith(("admin/", "account/", "notices/settings")):
            for form in html.soup(ask(cast, scene, route, "admin")).select(
                "main form:is([method=post], [hx-post])"
            ):
                target = form.get("action") or form.get("hx-post") or f"/{route.path}"
                if not (form.select("[name=revision][value]") or target == "/sign-on/"):
                    assert target.endswith(WITHOUT_A_REVISION), f"The form for {target} must be an EditForm."
                elif target == f"/{route.path}" and not target.endswith(("/new/", "/groups/")):
                    editing.add(route.path)
    assert editing == EDITS.keys()


def test_every_form_merges_other_fields_and_shows_a_clash(admin, scene):
    for page, (field, theirs, mine, other) in EDITS.items():
        path = "/" + page.format(**scene)
        first, second, third = (Tab(admin, path) for _ in range(3))
        assert (path, first.save(**{field: theirs}), second.save(**other)) == (path, 302, 302)
        merged = Tab(admin, path).values
        assert {name: merged.get(name, []) for name in (field, *other)} == {field: theirs, **other}
        if mine:
            assert (path, third.save(**{field: mine}), len(third.clashes)) == (path, 422, 1)
            assert (third.values[field], Tab(admin, path).values[field]) == (mine, theirs)
            assert third.choose("mine") == 302
            stored = Tab(admin, path).values
            assert {name: stored[name] for name in (field, *other)} == {field: mine, **other}


def test_every_route_that_overwrites_a_setting_takes_an_etag(cast, scene):
    writes = [
        route
        for route in API
        if route.method in ("PUT", "DELETE")
        and (route.allowed == ADMIN or "settings" in route.path)
        and not route.path.endswith(("{fresh}", "{key}", "{invitation}", "sign-on", "supervisors/{username}"))
    ]
    assert len(writes) >= 15
    for route in writes:
        api, path = cast.apis["admin"], route.path.format(**scene).removeprefix("api/v1/")
        with undone():
            etag = api.send("GET", path)["ETag"]
            refused, taken = (
                api.send(route.method, path, route.body, If_Match=each) for each in ('"old"', etag)
            )
        assert (path, refused.status_code, taken.status_code < 300) == (path, 412, True)


def test_an_old_form_brings_back_neither_a_leaver_nor_a_role(cast, admin):
    tab = Tab(admin, f"/admin/people/{cast.editor.pk}/")
    people.save_person(cast.admin, cast.editor, is_active=False)
    people.set_role(cast.admin, cast.shop, cast.editor, None)
    later = people.save_team(cast.admin, type(cast.shop)(), slug="later", name="Later")
    people.set_role(cast.admin, later, cast.editor, "viewer")
    assert tab.save(name="Li", **{f"role_{cast.billing.pk}": "editor"}) == 302
    person = User.objects.get(name="Li")
    held = dict(person.memberships.values_list("team__slug", "role"))
    assert (person.is_active, held) == (False, {"later": "viewer", "billing": "editor"})


def test_an_old_form_does_not_widen_an_agent_again(cast, admin):
    agent = cast.agent(teams=[cast.shop, cast.billing], tags=["a, b"], pinned_context={"tenant": 7})
    tab = Tab(admin, f"/admin/agents/{agent.pk}/")
    narrow = {"sees_everything": False, "teams": [cast.shop], "tags": [], "environment": cast.staging}
    agents.save_agent(cast.admin, agent, max_risk="read", pinned_context={"tenant": 8}, **narrow)
    assert tab.save(teams=["billing"], pinned_context="tenant = 7\r\nshop = a") == 302
    saved = Agent.objects.get()
    assert (saved.sees_everything, list(saved.teams.all()), saved.tags) == (False, [], [])
    assert (saved.max_risk, saved.environment) == ("read", cast.staging)
    assert saved.pinned_context == {"tenant": 8, "shop": "a"}


def test_a_form_that_is_sent_again_starts_from_its_own_last_save(cast, admin):
    agent = cast.agent()
    tab = Tab(admin, f"/admin/agents/{agent.pk}/")
    agents.save_agent(cast.admin, agent, max_risk="read")
    for typed, stored in (("5", 5), ("6", 6), ("", None)):
        assert tab.save(rate_limit=typed) == 302
        assert list(Agent.objects.values_list("rate_limit", "max_risk")) == [(stored, "read")]
    tab = Tab(admin, "/admin/teams/new/")
    assert [tab.save(slug=slug, name="Sales") for slug in ("one", "two")] == [302, 422]
    assert "already taken" in tab.text


def test_nobody_takes_the_username_under_which_another_person_is_shown(cast):
    api = cast.api(cast.admin)
    assert api.send("PUT", f"people/{cast.approver.username}", {"name": ""}).status_code == 200
    name = {"name": cast.approver.username.upper()}
    assert api.send("PUT", f"people/{cast.editor.username}", name).status_code == 422
    assert api.send("PUT", f"people/{cast.approver.username}", name).status_code == 200


def test_a_clash_is_in_words_and_a_choice_overrules_only_what_was_seen(cast, admin):
    agent = cast.agent()
    tab = Tab(admin, f"/admin/agents/{agent.pk}/")
    agents.save_agent(cast.admin, agent, max_risk="read", rate_limit=5)
    assert tab.save(max_risk="write", rate_limit="6") == 422
    assert tab.clashes == [("Highest risk", "Only reads", "Changes data"), ("Requests a minute", "5", "6")]
    agents.save_agent(cast.admin, agent, rate_limit=7)
    assert (tab.choose("theirs"), tab.clashes[1]) == (422, ("Requests a minute", "7", "6"))
    assert tab.save() == 302
    assert list(Agent.objects.values_list("max_risk", "rate_limit")) == [("read", 6)]


def secret_pages(cast):
    """Each secret's page and field, a way to set it, and one to ask whether it is stored."""
    shop = cast.connect(environments=[cast.staging], auth="bearer", secret="first-classified")
    model = language_models.save_model(
        cast.admin, LanguageModel(), name="m", base_url="https://m.example", model="m", key="first-classified"
    )
    hook, _made = webhooks.save_webhook(
        cast.admin, Webhook(), name="h", url="https://h.example/first-classified"
    )
    save_hook = partial(webhooks.save_webhook, cast.admin, hook)
    value = partial(
        connections.set_value, cast.admin, shop, cast.staging, base_url="https://shop.example", auth="bearer"
    )
    return [
        (
            f"people/{cast.editor.pk}",
            "password",
            partial(people.save_person, cast.admin, cast.editor),
            lambda text: User.objects.get(username="editor").check_password(text),
        ),
        (
            f"connections/{shop.pk}/staging",
            "secret",
            value,
            lambda text: ConnectionValue.objects.get().endpoint().secret == text,
        ),
        (
            f"chat/models/{model.pk}",
            "key",
            partial(language_models.save_model, cast.admin, model),
            lambda text: LanguageModel.objects.get().client().endpoint.secret == text,
        ),
        (f"webhooks/{hook.pk}", "url", save_hook, lambda text: Webhook.objects.get().unsealed()[0] == text),
        (
            f"webhooks/{hook.pk}",
            "secret",
            save_hook,
            lambda text: Webhook.objects.get().unsealed()[1] == text,
        ),
    ]


@pytest.mark.parametrize("side", ["mine", "theirs"])
def test_two_new_secrets_clash_without_showing_and_the_typed_one_is_kept(cast, admin, side):
    typed = {each: f"https://h.example/{each}-classified" for each in ("mine", "theirs")}
    for page, field, save, is_stored in secret_pages(cast):
        tab = Tab(admin, f"/admin/{page}/")
        save(**{field: typed["theirs"]})
        assert tab.save(**{field: typed["mine"]}) == 422
        assert tab.clashes[0][1:] == ("The one that is stored now", "The one that you entered")
        base = json.dumps(revisions.base_of(_row_of(page), tab.values["revision"]))
        assert "-classified" not in tab.markup + base and "gAAAA" not in base and "$" not in base
        assert tab.choose(side) == 302 and is_stored(typed[side])


def _row_of(page):
    model = {"people": User, "connections": ConnectionValue, "chat": LanguageModel, "webhooks": Webhook}
    rows = model[page.partition("/")[0]].objects
    return rows.get(username="editor") if "people" in page else rows.get()


def test_a_secret_outlasts_a_mistake_in_another_field_but_not_typing_into_its_dots(cast, admin):
    row = cast.connect(environments=[cast.staging], auth="bearer", secret="old")
    tab = Tab(admin, f"/admin/connections/{row.pk}/staging/")
    assert tab.save(base_url="shop", secret="new") == 422
    sealed, stored = tab.values["secret"], ConnectionValue.objects.get()
    for damaged in (sealed + "x", "x" + sealed, sealed[:-9], f"sealed:{stored.key_name}:{stored.ciphertext}"):
        assert tab.save(base_url="https://b.example", secret=damaged) == 422
    assert tab.save(secret=sealed) == 302
    assert ConnectionValue.objects.get().endpoint().secret == "new"


def test_an_address_that_was_deleted_returns_only_when_asked_for(cast, admin):
    row = cast.connect(environments=[cast.staging])
    tab = Tab(admin, f"/admin/connections/{row.pk}/staging/")
    connections.clear_value(cast.admin, row, cast.staging)
    assert (tab.save(), tab.clashes) == (422, [("Base URL", "(empty)", "https://shop.example")])
    assert (tab.choose("mine"), row.values.count()) == (302, 1)


def test_a_page_deletes_nothing_that_was_edited_since(cast, admin):
    row = cast.connect(environments=[cast.staging])
    tab = Tab(admin, f"/admin/connections/{row.pk}/", "form[action$='staging/clear/']")
    connections.set_value(cast.admin, row, cast.staging, base_url="https://new.example")
    assert (tab.save(), row.values.count()) == (409, 1)


def test_adding_a_member_again_changes_no_role(cast, admin):
    tab = Tab(admin, f"/admin/teams/{cast.shop.pk}/", "form:has(select[name=person])")
    assert [each.text for each in tab.form.select("[name=person] option")][1:] == ["admin", "outsider"]
    tab.save(person=cast.approver.pk)
    assert "approver is already in this team, as Approver" in html.text(admin.get("/admin/teams/"))
    tab.save(person=cast.outsider.pk)
    held = [Membership.of(each, cast.shop).role for each in (cast.approver, cast.outsider)]
    assert held == ["approver", "editor"]


def test_a_role_is_changed_in_the_list_unless_someone_else_just_did(cast, admin):
    selector = f"form:has(input[name=person][value='{cast.editor.pk}'])"
    first, second = (Tab(admin, f"/admin/teams/{cast.shop.pk}/", selector) for _ in range(2))
    assert (first.save(role=""), second.save(role="approver")) == (302, 422)
    assert second.clashes == [("Role", "Not a member", "Approver")]
    assert (second.choose("mine"), Membership.of(cast.editor, cast.shop).role) == (302, "approver")


def test_a_groups_role_is_replaced_only_after_asking(cast, admin):
    tab = Tab(admin, "/admin/people/groups/")
    roles.map_group(cast.admin, "buyers", "approver", cast.shop)
    assert tab.save(group="buyers", team=cast.shop.pk, role="viewer") == 422
    assert tab.clashes == [("Role", "Approver", "Viewer")]
    assert (tab.choose("mine"), GroupRole.objects.get().role) == (302, "viewer")


def test_an_old_write_does_not_make_a_groups_admin_one_for_good(cast, api):
    etag = api.send("GET", "people/editor")["ETag"]
    roles.map_group(cast.admin, "it", "admin")
    roles.follow_groups(cast.editor, ["it"], may_rise=True)
    assert (
        api.send("PUT", "people/editor", {"name": "Li", "is_admin": False}, If_Match=etag).status_code == 200
    )
    assert User.objects.get(name="Li").is_admin_by_group


def test_the_api_merges_with_an_etag_and_overwrites_without(cast, api):
    path = f"agents/{cast.agent(teams=[cast.shop]).pk}"
    read = api.send("GET", path)
    whole = {name: value for name, value in read.json().items() if name not in ("id", "keys")}
    api.send("PUT", path, whole | {"max_risk": "read", "teams": []})
    merged = api.send("PUT", path, whole | {"teams": ["shop", "billing"]}, If_Match=f"W/{read['ETag']}")
    assert (merged.json()["max_risk"], merged.json()["teams"]) == ("read", ["billing"])
    assert merged["ETag"] == api.send("GET", path)["ETag"]
    refused = api.send("PUT", path, whole | {"max_risk": "write"}, If_Match=read["ETag"])
    [clash] = refused.json()["clashes"]
    assert (refused.status_code, clash["field"], clash["mine"], clash["theirs"]) == (
        412,
        "max_risk",
        "write",
        "read",
    )
    assert api.send("PUT", path, whole).json()["max_risk"] == "destructive"


def test_a_long_value_keeps_the_etag_short_and_still_merges(cast, api):
    path = f"agents/{cast.agent().pk}/chat"
    old, theirs, mine = (
        "".join(chr(0x4E00 + (n * step) % 9973) for n in range(8000)) for step in (7, 11, 13)
    )
    etag = api.send("PUT", path, {"instructions": old})["ETag"]
    assert len(etag) < 600
    api.send("PUT", path, {"instructions": theirs})
    assert (
        api.send("PUT", path, {"instructions": old, "seconds": 9}, If_Match=etag).json()["instructions"]
        == theirs
    )
    [clash] = api.send("PUT", path, {"instructions": mine}, If_Match=etag).json()["clashes"]
    assert (clash["mine"], clash["theirs"]) == (mine, theirs)


def test_an_etag_brings_back_nothing_that_was_removed(api):
    fields = {"base_url": "https://m.example", "model": "m"}
    etag = api.send("PUT", "models/main", fields)["ETag"]
    api.send("DELETE", "models/main")
    assert api.send("PUT", "models/main", fields, If_Match=etag).status_code == 412


def test_an_edit_from_any_earlier_revision_changes_only_what_it_edited(cast):
    agent = cast.agent()
    save = partial(language_models.save_setup, cast.admin, agent)
    options = {"seconds": [5, 6, 7], "instructions": ["", "a" * 300, "b" * 300], "handoff_queue": ["", "q"]}
    edits = st.fixed_dictionaries(
        {}, optional={name: st.sampled_from(each) for name, each in options.items()}
    )

    def read(for_header):
        row = ChatSetup.of(agent.pk)
        return revisions.revision_of(row, for_header=for_header), {
            name: getattr(row, name) for name in options
        }

    @settings(max_examples=60)
    @given(st.lists(st.tuples(st.integers(0, 5), edits), max_size=6), st.booleans())
    def check(steps, for_header):
        with undone():
            seen = [read(for_header)]
            for index, edit in steps:
                (revision, base), now = seen[index % len(seen)], seen[-1][1]
                edited = {name: value for name, value in edit.items() if value != base[name]}
                is_clash = any(now[name] not in (base[name], value) for name, value in edited.items())
                with pytest.raises(EditConflict) if is_clash else nullcontext():
                    revisions.save(ChatSetup.of(agent.pk), base | edit, revision, save)
                seen.append(read(for_header))
                assert seen[-1][1] == (now if is_clash else now | edited)

    check()


def test_of_first_saves_at_one_moment_only_one_sets_a_field(committed_cast):
    cast = committed_cast
    agent, saved, together = cast.agent(), [], threading.Barrier(4)
    revision = revisions.revision_of(row := ChatSetup.of(agent.pk))

    def save(seconds):
        together.wait()
        with suppress(EditConflict):
            revisions.save(
                row, {"seconds": seconds}, revision, partial(language_models.save_setup, cast.admin, agent)
            )
            saved.append(seconds)
        connection.close()

    threads = [threading.Thread(target=save, args=[seconds]) for seconds in range(1, 5)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert saved == [ChatSetup.of(agent.pk).seconds]
