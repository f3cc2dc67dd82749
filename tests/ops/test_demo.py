"""The demo's link, its roles and its sample week."""

import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from skills_app.actions.publishing import lifecycle
from skills_app.actions.routing import indexes
from skills_app.actions.skills.save import save_draft
from skills_app.demo import install, sample, shop
from skills_app.models import Change, Environment, Escalation, RoutedMessage, Run, Skill, Team, release_cache
from tests.support import html
from tests.support.server import Server, eventually, ok

CHINESE = re.compile("[\u4e00-\u9fff]")


@pytest.fixture
def installed(db, settings, remembered_fits):
    settings.HANDLER_MODULES = [settings.DEMO_HANDLERS]
    with shop.running(["a", "b"]) as port:
        install.install(f"http://127.0.0.1:{port}", {"staging": "a", "production": "b"})
        yield


def live():
    production = Environment.objects.get(slug="production")
    return indexes.router(release_cache.of_deployment(production.live).documents, production.index_key)


def offer(skill):
    """What an agent relies on, without the words for people."""
    tools = json.dumps([tool.model_dump(exclude={"description"}) for tool in skill.tools], ensure_ascii=False)
    return re.sub(r'"(description|title)": "[^"]*"', "", tools), skill.examples, skill.keywords, skill.cases


@pytest.mark.embedded_only
@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_the_sample_is_in_one_language_and_keeps_what_the_shop_offered(installed, language):
    before = live()
    sample.begin(language)
    sample.begin("en" if language != "en" else "zh-hans")
    while sample.take_next_step():
        pass
    after = live()

    for name, skill in before.skills.items():
        assert offer(after.skills[name]) == offer(skill)
        for message in (*skill.examples, *(case.message for case in skill.cases)):
            assert (message, after.route(message).first) == (message, before.route(message).first)
    texts = [*Team.objects.values_list("name", flat=True), *Change.objects.values_list("title", flat=True)]
    texts += RoutedMessage.objects.values_list("text", flat=True)
    for skill in after.skills.values():
        texts += [skill.title, skill.description, skill.not_for, skill.returns, skill.rules, *skill.tags]
        texts += re.findall(r'"description":"([^"]+)"', "".join(it.model_dump_json() for it in skill.tools))
    assert [each for each in texts if each and bool(CHINESE.search(each)) == (language == "en")] == []

    assert Team.objects.count() == 2
    stopped = Change.objects.get(state=Change.State.OPEN)
    assert lifecycle.status_of(stopped) == lifecycle.Status.BLOCKED
    assert {case.skill for case in stopped.latest_check().report.blocking} == {"check_discount"}
    assert Escalation.objects.waiting().count() == 1
    assert {each.answer for each in Escalation.objects.all()} == {"", "allowed", "denied"}
    assert not Run.objects.filter(state__in=Run.BUSY).exists()
    assert 6 <= (timezone.now() - Run.objects.earliest("created_at").created_at) / timedelta(days=1) <= 7
    repairs = Run.objects.filter(tool="repair_status")
    assert set(repairs.filter(state="failed").values_list("deployment__number", flat=True)) == {2}
    assert repairs.filter(deployment__number=3).count() >= 25
    assert Run.objects.filter(tool="exchange_policy").first().result["passages"]


def test_the_sample_publishes_nobodys_edit(installed):
    skill = Skill.objects.get(name="query_stock")
    edited = skill.main_draft().document.model_copy(update={"title": "Mine"})
    save_draft(install.own_people()["editor"], skill, edited, skill.main_draft().revision)
    sample.begin("en")
    sample.take_next_step()
    assert (skill.main_draft().document.title, live().skills["query_stock"].title) == ("Mine", "查库存")


def test_a_demo_with_a_later_history_gets_no_sample(installed):
    Change.objects.update(created_at=timezone.now())
    sample.begin("en")
    assert (sample.progress(), sample.take_next_step()) == (("", 0), False)


def switch(server, browser, role):
    token = html.soup(browser.get(f"{server.url}/account/")).select_one("[name=csrfmiddlewaretoken]")["value"]
    data = {"role": role, "next": "/skills/", "csrfmiddlewaretoken": token}
    return browser.post(f"{server.url}/demo/role/", data=data)


@pytest.mark.embedded_only
def test_the_link_switches_roles_and_its_sample_outlasts_a_kill(empty_installation):
    environment = empty_installation | {"SKILL_CONSOLE_LOG_LEVEL": "debug"}
    with Server(environment, "--demo") as first:
        link, secret = re.search(r"(\S+/demo/open/(\S+)/)", first.output).groups()
        assert first.client().get(link.replace(secret, "guess")).status_code == 404
        by_password = first.client()
        form = html.controls(html.soup(by_password.get(f"{first.url}/sign-in/")).select_one(".card form"))
        by_password.post(f"{first.url}/sign-in/", data=form | first.demo["users"]["editor"])
        assert switch(first, by_password, "admin").status_code == 403

        opened = (browser := first.client()).get(link)
        assert (opened.headers["Location"], opened.headers["Referrer-Policy"]) == ("/demo/", "no-referrer")
        assert "still being made" in browser.get(f"{first.url}/").text
        eventually(lambda: ok(first.admin.get("traces"))["results"])
        first.process.kill()
        assert first.output.count(secret) == 1

    with Server(environment, "--demo") as second:
        assert secret in second.output
        cookies, browser = browser.cookies, second.client()
        browser.cookies = cookies
        eventually(lambda: "include a week of sample traffic" in browser.get(f"{second.url}/").text)
        assert len(ok(second.admin.get("changes"))["results"]) == 5
        assert switch(second, browser, "admin").headers["Location"] == "/skills/"
        assert browser.get(f"{second.url}/admin/people/").status_code == 200
        ok(second.admin.put("people/other", json={"password": "a long enough password"}))
        assert switch(second, browser, "other").status_code == 403
        assert ok(second.call("query_stock", {"product_id": "P10023"}))["result"]["quantity"] == 42
    assert "Traceback" not in first.output + second.output
    assert "SecurityWarning" not in second.output

    with Server(environment) as plain:
        assert plain.client().get(f"{plain.url}/demo/open/{secret}/").status_code == 404
        (visitor := plain.client()).cookies = browser.cookies
        bar = html.soup(visitor.get(f"{plain.url}/")).select_one("#demo-bar")
        assert ("sample traffic" in bar.text, bar.select("button")) == (True, [])
