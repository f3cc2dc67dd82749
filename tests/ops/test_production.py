"""The settings of a company's installation, and two web processes that share only their stores."""

import re
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest

from tests import stack
from tests.client.relay import Relay
from tests.support.processes import Cluster
from tests.support.server import ROOT, eventually, installation, ok

PUBLIC = {"SKILL_CONSOLE_URL": "https://skills.example.com"}
SIGN_ON = {
    "SKILL_CONSOLE_OIDC_ISSUER": "https://id.example.com",
    "SKILL_CONSOLE_OIDC_CLIENT_ID": "console",
    "SKILL_CONSOLE_OIDC_CLIENT_SECRET": "secret",
}
PASSWORD = "a password of some length"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    with installation(folder / "home") as environment, Cluster(environment, folder) as cluster:
        assert cluster.run("migrate").returncode == 0
        with Relay(stack.POSTGRESQL_URL) as cluster.relay:
            variables = {}
            if stack.POSTGRESQL_URL:
                port, relayed = urlsplit(stack.POSTGRESQL_URL).port, urlsplit(cluster.relay.url).port
                variables["DATABASE_URL"] = environment["DATABASE_URL"].replace(f":{port}/", f":{relayed}/")
            # The first has no public address, since the set-up's client sends no secure cookie without TLS.
            cluster.webs = [cluster.start("web", "--port", "0", **variables, **more) for more in ({}, PUBLIC)]
            cluster.webs[1].ready()
            cluster.set_up(cluster.webs[0].ready())
            yield cluster


def sign_in(cluster, web, username, password, address="192.0.2.1"):
    """As a proxy on loopback passes it on."""
    token, host = "t" * 32, "skills.example.com" if web is cluster.webs[1] else "localhost"
    headers = {
        "Host": host,
        "Origin": f"https://{host}",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-For": address,
        "Cookie": f"csrftoken={token}",
    }
    form = {"username": username, "password": password, "csrfmiddlewaretoken": token}
    return cluster.client().post(f"{web.url}/sign-in/", data=form, headers=headers)


def session_of(reply):
    return {"Cookie": re.search(r"sessionid=\w+", reply.headers["Set-Cookie"])[0]}


def test_the_deployment_check_finds_nothing(empty_installation, tmp_path):
    done = Cluster(empty_installation, tmp_path).run(
        "check", "--deploy", "--fail-level", "DEBUG", **PUBLIC, **SIGN_ON
    )
    assert (done.stdout, done.stderr) == ("System check identified no issues (0 silenced).\n", "")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"SKILL_CONSOLE_OIDC_ISSUER": "https://id.example.com"}, "CLIENT_SECRET together"),
        ({**SIGN_ON, "SKILL_CONSOLE_OIDC_ISSUER": "http://id.example.com"}, "must start with https://"),
    ],
)
def test_sign_on_that_is_half_set_up_or_unsafe_stops_the_start(tmp_path, variables, cause):
    command = [sys.executable, "-c", "import console.settings"]
    environment = {"SKILL_CONSOLE_HOME": str(tmp_path), **variables}
    assert cause in subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True).stderr


def test_behind_a_proxy_everything_stays_on_https(cluster):
    ok(cluster.admin.put("people/wu", json={"password": PASSWORD}))
    reply = sign_in(cluster, cluster.webs[1], "wu", PASSWORD)
    assert reply.status_code == 302
    assert "max-age=31536000" in reply.headers["Strict-Transport-Security"]
    assert all("; Secure" in cookie for cookie in reply.headers.get_list("Set-Cookie"))
    plain = cluster.client().get(f"{cluster.webs[1].url}/changes/", headers={"X-Forwarded-Proto": "http"})
    assert plain.headers["Location"] == "https://skills.example.com/changes/"


def test_a_process_with_an_embedded_broker_of_its_own_is_refused(cluster, tmp_path):
    database = cluster.environment.get("DATABASE_URL", f"sqlite:///{cluster.folder}/home/console.sqlite3")
    ended = cluster.run("worker", SKILL_CONSOLE_HOME=str(tmp_path), DATABASE_URL=database, REDIS_URL="")
    assert ended.returncode == 1
    assert "Give every process the same REDIS_URL, or the same SKILL_CONSOLE_HOME" in ended.stderr


def test_wrong_passwords_add_up_across_processes(cluster):
    ok(cluster.admin.put("people/li", json={"password": PASSWORD}))
    assert [sign_in(cluster, web, "li", "wrong").status_code for web in cluster.webs * 3] == [422] * 5 + [429]
    assert [sign_in(cluster, web, "li", PASSWORD).status_code for web in cluster.webs] == [429, 429]
    assert sign_in(cluster, cluster.webs[0], "li", PASSWORD, "192.0.2.2").status_code == 302


def test_a_deactivation_at_one_process_holds_at_the_other_at_once(cluster):
    ok(cluster.admin.put("people/leaver", json={"password": PASSWORD}))
    other = cluster.webs[1]
    session = session_of(sign_in(cluster, other, "leaver", PASSWORD))
    assert cluster.client().get(f"{other.url}/account/", headers=session).status_code == 200
    ok(cluster.admin.put("people/leaver", json={"is_active": False}))
    assert cluster.client().get(f"{other.url}/account/", headers=session).status_code == 302


def test_a_link_that_still_works_reaches_no_log(cluster):
    ok(cluster.admin.put("people/zhao", json={"password": PASSWORD}))
    path = urlsplit(ok(cluster.admin.post("people/zhao/reset-link"))["link"]).path
    form, cookie = {"password": "short", "csrfmiddlewaretoken": "t" * 32}, {"Cookie": f"csrftoken={'t' * 32}"}
    browser = cluster.client()
    assert browser.post(cluster.url + path, data=form).status_code == 403
    assert browser.post(cluster.url + path, data=form, headers=cookie).status_code == 422
    assert path.split("/")[2] not in cluster.webs[0].output


@pytest.mark.external_stack
def test_pages_and_api_answer_503_without_the_database_and_come_back_with_it(cluster):
    ok(cluster.admin.put("people/chen", json={"password": PASSWORD}))
    session = session_of(sign_in(cluster, cluster.webs[0], "chen", PASSWORD))

    def page(**headers):
        return httpx.get(f"{cluster.url}/account/", headers=session | headers, trust_env=False, timeout=60)

    cluster.relay.down()
    try:
        replies = [page(), page(**{"Accept-Language": "zh"}), cluster.admin.get("me")]
        assert cluster.anonymous.get(f"{cluster.url}/static/console/console.css").status_code == 200
    finally:
        cluster.relay.up()
    assert {(each.status_code, each.headers["Retry-After"]) for each in replies} == {(503, "5")}
    assert "The database cannot be reached" in replies[0].text
    assert "数据库" in replies[1].text
    assert "The database cannot be reached" in replies[2].json()["detail"]
    eventually(lambda: page().status_code == cluster.admin.get("me").status_code == 200)
