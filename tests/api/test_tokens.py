"""Tokens that are limited to some teams and one level of access."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from skills_app.actions.access import tokens
from skills_app.models import AuditEntry, Membership, PersonalToken
from tests.support.builders import skill_data
from tests.support.cast import Api
from tests.support.routes import API
from tests.support.scene import ask, undone


def limited(person, access, *teams):
    return Api(tokens.issue_token(person, "ci", access, teams)[1])


def answers(cast, scene, client):
    cast.apis = {**cast.apis, "admin": client}
    for route in API:
        with undone():
            yield route, ask(cast, scene, route, "admin")


@pytest.mark.parametrize(("access", "role"), [("read", "viewer"), ("edit", "editor"), ("submit", "editor")])
def test_an_admins_limited_token_does_no_more_than_the_role(cast, scene, access, role):
    done = {
        (route.method, route.path.removeprefix("api/v1/")): route
        for route, response in answers(cast, scene, limited(cast.admin, access, cast.shop))
        if response.status_code < 400
    }
    assert [key for key, route in done.items() if role not in route.allowed] == []
    writes = {path for method, path in done if method != "GET"}
    assert ("GET", "skills/{name}/draft") in done
    assert ("skills/{name}/draft" in writes) == (access != "read")
    assert ("changes" in writes) == (access == "submit")
    never = "publish$|schedule|canary|switch-|token|password|approve|revert|escalations|playground"
    assert [path for path in writes if re.search(never, path)] == []


def test_a_token_for_one_team_neither_sees_nor_touches_another(cast, scene):
    for route, response in answers(cast, scene, limited(cast.admin, "submit", cast.billing)):
        if response.status_code < 400:
            assert "outsider" in route.allowed, route
            assert "openapi" in route.path or b"gift_wrap" not in response.content, route


def test_a_job_edits_and_submits_and_its_person_cannot_approve(cast):
    made = (
        cast.api(cast.approver)
        .send("POST", "tokens", {"name": "ci", "access": "submit", "teams": ["shop"]})
        .json()
    )
    assert (made["access"], made["teams"], made["expires_at"]) == ("submit", ["shop"], None)
    assert AuditEntry.objects.filter(action="token.issue", details__contains='"submit"').exists()
    job, body = Api(made["token"]), {"environment": "production", "skills": ["gift_wrap"]}
    assert job.send("PUT", "skills/gift_wrap/draft", skill_data()).status_code == 201

    tomorrow = (timezone.now() + timedelta(days=1)).isoformat()
    assert job.send("POST", "changes", {**body, "publish_at": tomorrow}).status_code == 403
    change = job.send("POST", "changes", body).json()["id"]
    assert "Read, edit and submit" in job.send("POST", f"changes/{change}/approve").json()["detail"]
    assert cast.api(cast.approver).send("POST", f"changes/{change}/approve").status_code == 403


def test_a_token_has_no_more_than_its_person_has_now(cast):
    cast.grant(cast.editor, cast.billing, "editor")
    job = limited(cast.editor, "edit", cast.shop)
    refused = job.send("PUT", "skills/bill/draft", skill_data("bill", team="billing"))
    assert refused.json()["detail"] == "This token is not for the team billing."
    Membership.objects.filter(user=cast.editor, team=cast.shop).update(role="viewer")
    assert job.send("PUT", "skills/gift_wrap/draft", skill_data()).status_code == 403


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"teams": ["shop"]}, "can only read, edit or submit"),
        ({"access": "read", "teams": ["billing"]}, "role in the team billing"),
        ({"expires_at": "2020-01-01T00:00Z"}, "has passed"),
    ],
)
def test_a_token_that_makes_no_sense_is_refused(cast, fields, words):
    assert words in cast.api(cast.editor).send("POST", "tokens", {"name": "ci", **fields}).text


def test_a_token_from_the_page_expires_and_says_so(cast):
    browser = cast.browser(cast.editor)
    page = browser.post(
        "/account/", {"name": "ci", "access": "read", "teams": cast.shop.pk, "expires_at": 30}
    )
    job, row = Api(re.search(r"scp_[\w-]{43}", page.text)[0]), PersonalToken.objects.get()
    assert (row.access, row.teams, (row.expires_at - timezone.now()).days) == ("read", ["shop"], 29)
    assert job.send("GET", "skills").status_code == 200

    PersonalToken.objects.update(expires_at=timezone.now())
    refused = job.send("GET", "skills")
    assert (refused.status_code, "has expired" in refused.text) == (401, True)
    assert "Expired" in browser.get("/account/").text
