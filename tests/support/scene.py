"""A state in which every route has something to work on, and a way to ask each."""

import copy
from contextlib import contextmanager

import pytest
from django.db import transaction
from django.test import Client

from skills_app.actions.access import tokens
from skills_app.actions.admin import agents
from skills_app.actions.chat.start import in_playground
from skills_app.actions.execute import execute
from skills_app.actions.publishing import review
from skills_app.actions.runs import start
from skills_app.actions.runs.usage import record_usage
from skills_app.models import SetupLink
from tests.support.cast import Api
from tests.support.routes import AREAS, PEOPLE


@pytest.fixture
def scene(cast, upstream, model, monkeypatch):
    monkeypatch.setattr("console.api.chat.WAIT_SECONDS", 0)
    monkeypatch.setattr("console.api.skills.views.TRY_WAIT_SECONDS", 0)
    monkeypatch.setattr("console.api.routing.FIT_WAIT_SECONDS", 0)
    row, agent, link = (
        cast.create(keywords=["wrap"], cases=[{"message": "wrap it"}]),
        cast.agent(),
        SetupLink(),
    )
    cast.ship(row)
    messages = [cast.route(text) for text in ("wrap 我的礼物", "会员积分")]
    published = cast.ship(cast.edit(row, title="Two").skill)
    review.approve(cast.teammate, approved := cast.submit(cast.create("other")))
    key, agent_key = agents.issue_key(cast.admin, agent)
    setup_token = link.generate()
    link.save()
    model_row = cast.add_model(model, "shop")
    execute(call := start.enqueue(cast.queued_run("gift_wrap")))
    execute(turn := in_playground(cast.editor, "wrap it", "shop", {}, with_drafts=False, agent=None).pk)
    record_usage()
    cast.apis = {name: cast.api(getattr(cast, name)) for name in PEOPLE}
    browsers = {name: cast.browser(getattr(cast, name)) for name in PEOPLE}
    cast.browsers = {name: (browser, browser.cookies) for name, browser in browsers.items()}
    return {
        "model": model_row.pk,
        "call": call,
        "turn": turn,
        **{name: name for name in ("staging", "production", "shop", "fresh")},
        "one": 1,
        "add_tags": "add-tags",
        "upstream": "upstream",
        "name": row.name,
        "skill": row.pk,
        "unsubmitted": cast.create("unsubmitted").name,
        "published": published.pk,
        "approved": approved.pk,
        "blocked": cast.submit(cast.create("thief", keywords=["wrap"], priority=1)).pk,
        "message": messages[0].pk,
        "open": cast.submit(cast.edit(row, title="Three").skill).pk,
        "run": start.try_out(cast.editor, row, row.name, {}, {}).pk,
        "token": tokens.issue_token(cast.editor, "old")[0].pk,
        "person": cast.teammate.pk,
        "username": cast.teammate.username,
        "team": cast.shop.pk,
        "environment": cast.staging.pk,
        "connection": cast.connect(upstream.url).pk,
        "agent": agent.pk,
        "key": key.pk,
        "agent_key": agent_key,
        "setup": setup_token,
        **{name: value for area in AREAS for name, value in area.scene(cast).items()},
    }


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def ask(cast, scene, route, caller, body=None, **headers):
    path = "/" + route.path.format(**scene)
    if route.path.startswith("api/v1/"):
        client = cast.apis[caller] if caller in PEOPLE else Api(scene.get(caller.replace(" ", "_"), ""))
        headers |= {} if "{fresh}" in route.path else {"If-Match": "*"}
        return client.send(
            route.method, path.removeprefix("/api/v1/"), route.body if body is None else body, **headers
        )
    client, cookies = cast.browsers[caller] if caller in PEOPLE else (Client(), {})
    # An earlier request may have signed out, which was undone in the database but not in the client.
    client.cookies = copy.deepcopy(cookies) or client.cookies
    headers |= {"Authorization": f"Bearer {scene['agent_key']}"} if caller == "agent key" else {}
    if route.method == "GET":
        return client.get(path, body, headers=headers)
    return client.post(
        path, body or {name: value.format(**scene) for name, value in route.body.items()}, headers=headers
    )
