"""The end user's own token, from a call's context to the service."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from skills_app.actions.admin import agents, connections, impact
from skills_app.actions.escalations import answer
from skills_app.actions.execute import execute
from skills_app.actions.runs import resume, start, user_tokens
from skills_app.models import Connection, ConnectionValue, Run, Skill, UserTokens
from skills_app.spec.problems import InputError
from tests.api.test_administration import whole_database
from tests.support import html
from tests.support.builders import http_tool
from tests.support.model_server import calls

ANN, BOB, FRESH = "classified-ann-1", "classified-bob-1", "classified-ann-2"
HELD = {"title": "Ask", "require": "false", "otherwise": "escalate", "message": "Wait.", "wait_hours": 72}


def echo(handler):
    handler.reply({"echo": handler.headers["Authorization"]})


@pytest.fixture
def ship(cast, upstream):
    upstream.behaviour = echo
    cast.connect(upstream.url, auth="bearer", secret_from="user_token")
    cast.agent(promised_context=["user_token"])
    return lambda tool, **fields: cast.ship(cast.create(tools=[tool], **fields))


@pytest.fixture
def call(cast):
    def called(token, **context):
        run = cast.queued_run("lookup")
        run.context = {"user_token": token, **context}
        user_tokens.take_from_context(run, ConnectionValue.all_token_names())
        return worked(start.enqueue(run))

    return called


def worked(run_id):
    execute(run_id)
    return Run.objects.get(pk=run_id)


def sent(upstream):
    return [each.headers["Authorization"].removeprefix("Bearer ") for each in upstream.requests]


def test_a_token_waits_encrypted_and_is_wiped_however_its_run_ends(ship, call, upstream):
    ship(http_tool(method="DELETE", risk="destructive"))
    runs = [call(f"Bearer {ANN}"), call(BOB), call(BOB)]
    assert UserTokens.objects.count() == 3 and "classified" not in whole_database()
    resume.confirm(runs[0].agent_id, runs[0].pk)
    assert worked(runs[0].pk).result == {"echo": "Bearer [secret]"}
    resume.decline(runs[1].agent_id, runs[1].pk)
    Run.objects.filter(pk=runs[2].pk).update(due_at=timezone.now())
    resume.expire_waits()
    assert (sent(upstream), UserTokens.objects.count()) == ([ANN], 0)
    assert "classified" not in whole_database()


@pytest.mark.parametrize(
    ("token", "said"),
    [(None, "did not send"), ("a\r\nHost: b", "cannot be a token"), (7, "cannot be a token")],
)
def test_without_a_usable_token_nothing_is_sent(ship, call, upstream, token, said):
    ship(http_tool())
    error = call(token).error
    assert (error["code"], upstream.requests) == ("forbidden", [])
    assert said in error["message"] and "user_token" in error["message"]


def test_an_mcp_server_gets_the_token_and_its_refusal_is_the_users(ship, call, upstream):
    ship({"name": "lookup", "binding": {"kind": "mcp", "connection": "shop"}})
    upstream.answers(status=401)
    assert ("sign in again" in call(ANN).error["hint"], set(sent(upstream))) == (True, {ANN})


def test_one_users_last_good_result_is_not_anothers_and_stands_in_for_no_refusal(ship, call, upstream):
    ship(http_tool(retries=0, fallback=[{"kind": "last_good"}]))
    call(ANN)
    upstream.answers(status=500)
    assert (call(ANN).state, call(BOB).state) == ("succeeded", "failed")
    upstream.answers(status=401)
    assert "sign in again" in call(ANN).error["hint"]


def test_a_held_call_is_one_users_and_takes_their_newer_token(cast, ship, call, upstream):
    ship(http_tool(method="POST"), guards=[HELD])
    held, another = call(ANN, user_id="ann"), call(BOB)
    assert (held.state, another.state, call(FRESH).state) == ("waiting",) * 3
    assert call(FRESH, user_id="ann").repeats == held.pk
    call(BOB, user_id="ann", company="another")
    answer.allow(cast.admin, held)
    assert (worked(held.pk).state, sent(upstream)) == ("succeeded", [FRESH])

    UserTokens.objects.update(given_at=timezone.now() - timedelta(hours=25))
    user_tokens.purge_user_tokens()
    assert not UserTokens.objects.exists()
    answer.allow(cast.admin, another)
    assert "token was wiped" in worked(another.pk).error["message"]


def test_an_agent_must_send_the_token_and_cannot_pin_it(cast, ship):
    agent = cast.agent("forgetful")
    change = cast.submit(cast.create(tools=[http_tool()]))
    assert "user_token" in str(change.latest_check().findings) and change.latest_check().status == "failed"
    with pytest.raises(InputError, match="cannot be pinned"):
        agents.save_agent(cast.admin, agent, pinned_context={"user_token": ANN})


def test_try_it_and_the_playground_ask_for_the_token_and_keep_none(cast, ship, upstream, model, monkeypatch):
    ship(http_tool())
    monkeypatch.setattr(start, "wait_for", lambda run, _seconds: execute(run.pk) or run.refresh_from_db())
    browser, path = cast.browser(cast.editor), f"/skills/{Skill.objects.get().pk}/try/"
    assert html.soup(browser.get(path)).select("[name=token-user_token][type=password]")
    pages = [browser.post(path, {"token-user_token": ANN})]
    again = html.soup(pages[0]).select_one("[name=token-user_token]")["value"]
    pages.append(browser.post(path, {"token-user_token": again}))

    cast.add_model(model)
    model.says(calls(("lookup", {})), "Done.")
    typed = {"message": "gift wrap", "against": "live", "context": f"user_token: {BOB}"}
    browser.post("/playground/talk/", typed)
    execute(Run.objects.get(kind="chat").pk)
    pages.append(browser.get("/playground/talk/"))
    assert sent(upstream) == [ANN, ANN, BOB]
    assert "classified" not in str([each.text for each in pages]) + whole_database() + str(model.requests)


def test_an_admin_is_asked_before_live_skills_need_a_token_that_an_agent_lacks(cast, upstream):
    cast.connect(upstream.url)
    agent = cast.agent()
    cast.ship(cast.create(tools=[http_tool()]))
    browser = cast.browser(cast.admin)
    path = reverse("connection-value", args=[Connection.objects.get().pk, agent.environment.slug])
    typed = {"base_url": upstream.url, "auth": "bearer", "secret_from": "user_token"}
    box = html.soup(browser.post(path, typed)).select_one("[name=may_break]")
    assert box and not ConnectionValue.all_token_names()
    browser.post(path, typed | {"may_break": box["value"]})
    assert ConnectionValue.all_token_names() == {"user_token"}

    agents.save_agent(cast.admin, agent, promised_context=["user_token"], may_break=[])
    with pytest.raises(impact.WouldBreak):
        agents.save_agent(cast.admin, agent, promised_context=[], may_break=[])


def test_a_guard_cannot_look_up_with_a_token_that_an_agent_lacks(cast, ship):
    ship(http_tool(), offer="never")
    table = {"name": "prices", "binding": {"kind": "table", "reply": {"a": 1}}}
    cast.ship(cast.create("prices", tools=[table], tags=["open"]))
    cast.agent("forgetful", sees_everything=False, tags=["open"])
    guard = {"title": "Known", "tools": ["prices"], "require": "lookups.user.ok"}
    guard["lookups"] = [{"id": "user", "tool": "lookup"}]
    check = cast.submit(cast.create("rules", guards=[guard], offer="never")).latest_check()
    assert "user_token" in str(check.findings) and check.status == "failed"


def test_a_trace_hides_a_token_that_was_stored_before_a_connection_took_it(cast, call, upstream):
    row = cast.connect(upstream.url)
    cast.agent()
    cast.ship(cast.create(tools=[http_tool()]))
    run = call(ANN)
    value = {"base_url": upstream.url, "auth": "bearer", "secret_from": "user_token"}
    connections.set_value(cast.admin, row, cast.production, **value)
    page = cast.browser(cast.admin).get(reverse("run", args=[run.pk])).text
    assert "user_token" in page and ANN not in page
