import json
from base64 import b64decode
from urllib.parse import parse_qsl

import pytest
from django.contrib.sessions.models import Session

from skills_app.actions import revisions
from skills_app.actions.admin import rotate_key
from skills_app.models import ConnectionValue, bootstrap
from tests.api.test_administration import whole_database
from tests.support import html
from tests.support.builders import TEXT
from tests.support.networks import Identity, tinyproxy
from tests.support.upstream import Upstream
from tests.web.admin.tabs import Tab

CA = Identity("Company CA")
CLIENT, EXPIRED = Identity("console", CA), Identity("console", CA, days=-1)
VALUE = "connections/shop/values/staging"


@pytest.fixture
def api(cast, upstream):
    cast.connect(upstream.url, [cast.staging])
    return cast.api(cast.admin)


@pytest.fixture
def open_tab(cast, api):
    path = f"/admin/connections/{ConnectionValue.objects.get().connection_id}/staging/"
    return lambda: Tab(cast.browser(cast.admin), path)


def put(api, url, **fields):
    return api.send("PUT", VALUE, {"base_url": url, **fields})


def probed(api, **body):
    return api.send("POST", f"{VALUE}/test", body or None).json()


def more(place, name, **fields):
    return {"place": place, "name": name, **fields}


def test_all_that_the_form_takes_is_sent_stays_secret_and_outlasts_a_rotation(
    cast, api, open_tab, tmp_path, settings
):
    serving = Identity("erp", CA).serving(tmp_path, CA)
    with Upstream(serving) as service, tinyproxy(tmp_path, password="classified-5") as proxy:
        typed = {
            "base_url": service.url,
            "auth": "basic",
            "username": "classified-1",
            "secret": "x",
            "name_0": "X-App",
            "secret_0": "classified-2",
            "place_1": "query",
            "name_1": "sig",
            "secret_1": "classified-3",
            "place_2": "cookie",
            "name_2": "sid",
            "secret_2": "classified-4",
            "proxy_url": proxy.url,
            "proxy_username": "clerk",
            "proxy_password": "classified-5",
            "ca_certificates": f"公司根证书\n{CA.certificate}".replace("\n", "\r\n"),
            "client_certificate": CLIENT.certificate,
            "client_key": CLIENT.key("classified-6"),
        }
        tab = open_tab()
        assert tab.save(**typed, key_password="wrong") == 422 and "does not open it" in tab.text
        shown = tab.markup
        assert tab.save(key_password="classified-6") == 302
        assert open_tab().save() == 302 and put(api, service.url, auth="basic").status_code == 200

        settings.ENCRYPTION_KEYS = {"newer": "n" * 32, **settings.ENCRYPTION_KEYS}
        rotate_key.rotate(cast.admin)
        settings.ENCRYPTION_KEYS = {"newer": "n" * 32}
        assert probed(api)["ok"] and len(proxy.requests()) == 1
    [got] = service.requests
    assert b64decode(got.headers["Authorization"].split()[1]) == b"classified-1:x"
    assert (got.headers["X-App"], got.headers["Cookie"]) == ("classified-2", "sid=classified-4")
    assert got.query == [("sig", "classified-3")]

    row = ConnectionValue.objects.get()
    saves = [each.get_decoded().get("last_saved_form") for each in Session.objects.all()]
    shown += json.dumps([revisions.base_of(row, each[1]) for each in saves if each])
    shown += (
        open_tab().markup + api.send("GET", VALUE).text + api.send("GET", "audit").text + whole_database()
    )
    assert "classified" not in shown and "PRIVATE KEY" not in shown
    listed = api.send("GET", VALUE).json()["more_credentials"]
    assert listed[2] == more("cookie", "sid", secret_from="")


def test_what_is_cleared_in_the_form_loses_its_secret(api, upstream, open_tab):
    credentials = [more("header", "X-App", secret="app")]
    proxy = {"proxy_url": upstream.url, "proxy_username": "clerk", "proxy_password": "p"}
    identity = {"client_certificate": CLIENT.certificate, "client_key": CLIENT.key()}
    basic = {"auth": "basic", "username": "key", "secret": "x"}
    assert (
        put(api, upstream.url, more_credentials=credentials, **basic, **proxy, **identity).status_code == 200
    )
    cleared = dict.fromkeys(["name_0", "proxy_url", "proxy_username", "client_certificate"], "")
    assert open_tab().save(**cleared, clear_secret="on") == 302
    assert ConnectionValue.objects.get().more_secrets() == {"username": "key"}
    assert probed(api)["ok"] and b64decode(upstream.requests[0].headers["Authorization"][6:]) == b"key:"


def test_credentials_that_two_admins_add_merge_and_two_secrets_for_one_clash(open_tab):
    tabs = [open_tab() for _each in range(3)]
    assert tabs[0].save(name_0="X-App", secret_0="classified-1") == 302
    assert tabs[1].save(name_0="X-Key", secret_0="classified-2") == 302
    assert tabs[2].save(name_0="X-App", secret_0="classified-3") == 422
    assert [each[0] for each in tabs[2].clashes] == ["More credentials › header X-App"]
    assert "classified" not in tabs[2].markup and tabs[2].choose("mine") == 302
    sent = ConnectionValue.objects.get().endpoint().credentials("header")
    assert sent == {"X-App": "classified-3", "X-Key": "classified-2"}


def test_a_username_that_an_earlier_version_stored_is_encrypted_by_migrating(api, upstream):
    assert put(api, upstream.url, auth="basic", auth_name="classified", secret="x").json()["auth_name"] == ""
    ConnectionValue.objects.update(auth_name="classified", more_ciphertext="")
    bootstrap.after_migrate()
    assert "classified" not in whole_database()
    assert (
        probed(api)["ok"] and b64decode(upstream.requests[0].headers["Authorization"][6:]) == b"classified:x"
    )


@pytest.mark.parametrize("way", ["basic", "body"])
def test_the_token_request_takes_more_parameters_and_either_way_to_prove_the_client(api, upstream, way):
    with Upstream() as issuer:
        issuer.answers({"error": "access_denied", "error_description": "No such audience"}, 401)
        client = {"auth": "oauth2", "auth_name": "id", "secret": "the-secret", "token_url": issuer.url}
        wanted = {"audience": "https://erp.example", "resource": "urn:erp"}
        put(api, upstream.url, **client, token_parameters=wanted, token_auth=way)
        assert "access_denied: No such audience" in probed(api)["message"]
    [asked] = issuer.requests
    in_body = {"client_id": "id", "client_secret": "the-secret"} if way == "body" else {}
    assert dict(parse_qsl(asked.body.decode())) == {"grant_type": "client_credentials", **wanted, **in_body}
    assert ("Authorization" in asked.headers) == (way == "basic")


def test_a_connection_that_takes_the_users_token_is_tested_with_one_or_without(cast, api, upstream):
    upstream.behaviour = lambda handler: handler.reply(
        status=200 if handler.headers["Authorization"] else 401
    )
    put(api, upstream.url, auth="bearer", secret_from="user_token")
    assert "Give a user's token" in probed(api)["message"]
    assert probed(api, user_token="classified-1")["ok"]
    path = f"/admin/connections/{ConnectionValue.objects.get().connection_id}/staging/test/"
    assert "HTTP 200" in html.text(cast.browser(cast.admin).post(path, {"user_token": "classified-1"}))
    assert "classified" not in whole_database()


def test_what_cannot_work_is_refused_with_its_cause(cast, api):
    cast.agent(pinned_context={"tenant": "a"}, promised_context=["shop_id"])
    cast.ship(
        cast.create(
            tools=[
                {
                    "name": "a",
                    "parameters": {"type": "object", "properties": {"shop_id": TEXT}},
                    "context": ["shop_id"],
                    "binding": {"kind": "table", "reply": "a"},
                }
            ]
        )
    )
    before, bearer = api.send("GET", VALUE).json(), {"auth": "bearer", "secret": "s"}
    for fields, said in [
        ({"auth": "basic", "secret": "x"}, "Enter the username"),
        ({"secret_from": "user_token"}, "as a bearer token"),
        ({**bearer, "secret_from": "user_token"}, "not both"),
        ({"auth": "bearer", "secret_from": "Bearer abc"}, "and not the token"),
        *(({"auth": "bearer", "secret_from": each}, "ordinary context") for each in ("tenant", "shop_id")),
        ({"more_credentials": [more("header", "Host", secret="a")]}, "cannot be the name"),
        ({"more_credentials": [more("header", "X-App")]}, "either a secret or"),
        ({"more_credentials": [more("cookie", "sid", secret="a; b=c")]}, "no semicolon"),
        ({"more_credentials": [more("query", "a", secret="a")] * 2}, "Two credentials"),
        ({**bearer, "more_credentials": [more("header", "authorization", secret="a")]}, "Two credentials"),
        ({"more_credentials": [more("query", f"a{n}", secret="a") for n in range(11)]}, "at most 10"),
        (
            {
                **bearer,
                "auth": "oauth2",
                "auth_name": "a",
                "token_url": "https://a.example",
                "token_parameters": {"password": "a"},
            },
            "not encrypted",
        ),
        ({"proxy_url": "http://a:b@proxy.example"}, "with no password"),
        ({"proxy_url": "socks5://proxy.example"}, "Give an address such as"),
        ({"proxy_url": "http://proxy.example", "proxy_password": "a"}, "both the proxy's"),
        ({"ca_certificates": CA.certificate + CLIENT.certificate[:200]}, "whole certificates"),
        ({"ca_certificates": "证书"}, "whole certificates"),
        ({"client_certificate": CLIENT.certificate + CLIENT.key()}, "holds a private key"),
        ({"client_certificate": CLIENT.certificate}, "private key as PEM"),
        ({"client_key": CLIENT.key()}, "that this key belongs to"),
        ({"client_certificate": CLIENT.certificate, "client_key": CA.key()}, "not the key of"),
        ({"client_certificate": CLIENT.certificate, "client_key": CLIENT.key("a")}, "is encrypted"),
        ({"client_certificate": EXPIRED.certificate, "client_key": EXPIRED.key()}, "expired on"),
    ]:
        refusal = put(api, "https://other.example", **fields)
        assert refusal.status_code in (400, 422) and said in refusal.text, fields
    assert api.send("GET", VALUE).json() == before


def test_a_failed_test_names_its_cause_in_the_admins_language(api, tmp_path):
    with Upstream(Identity("erp", CA).serving(tmp_path, CA)) as service:
        put(api, service.url)
        said = api.send("POST", f"{VALUE}/test", Accept_Language="zh-CN").json()["message"]
    assert "请添加签发它的 CA" in said and "CERTIFICATE_VERIFY_FAILED" in said
