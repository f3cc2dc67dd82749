import json
import random
import string
from base64 import b64encode
from urllib.parse import quote

import pytest

from skills_app.runtime.http.endpoints import Credential, Endpoint
from skills_app.runtime.http.network import Network

KEY = "sk_live_4eC39HqLyjWD"
REPLY = {
    "text": "Fix the box: 1 x 12345678, size X. Ask the administrator for a password, or press key x.",
    "values": [
        "x",
        "X",
        1,
        "1",
        12345678,
        True,
        None,
        "password",
        "admin",
        "2024-01-01",
        "api_token",
        "测试",
    ],
    "x": {"author": "svc_reporting", "email": "jane.doe@example.com", "api_token": None},
}


@pytest.mark.parametrize(
    "secret",
    [
        "",
        "x",
        "X",
        "1",
        "True",
        "None",
        "admin",
        "password",
        "administrator",
        "12345678",
        "2024-01-01",
        "测试",
    ],
)
def test_a_short_or_common_secret_damages_no_reply(secret):
    for endpoint in (
        Endpoint("", "basic", KEY, secret),
        Endpoint("", "basic", "jane.doe@example.com", secret),
        Endpoint("", "bearer", secret=secret),
        Endpoint("", "query", "key", secret),
        Endpoint("", more_credentials=(Credential("header", "X-App", secret),)),
        Endpoint("", network=Network("", "clerk", secret)),
    ):
        assert endpoint.scrub(REPLY) == REPLY
        assert not endpoint.is_echoed_in(json.dumps(REPLY).encode())


@pytest.mark.parametrize("password", ["x", "", "api_token"])
def test_a_key_that_is_sent_as_the_username_is_masked(password):
    header = f"Basic {b64encode(f'{KEY}:{password}'.encode()).decode()}"
    masked = Endpoint("", "basic", KEY, password).scrub([f"Bad key {KEY}.", header, REPLY])
    assert (masked[0], masked[1].rstrip("="), masked[2]) == ("Bad key [secret].", "Basic [secret]", REPLY)


@pytest.mark.parametrize("password", ["secret", "Tr0ub4dor&3"])
def test_a_username_beside_a_password_is_data(password):
    assert Endpoint("", "basic", "svc_reporting", password).scrub(REPLY) == REPLY


def test_a_short_secret_is_masked_beside_its_name():
    echo = {"url": "/a?pin=1234&spin=1234&pin=12345", "PIN": [1234], "raw": '{"pin": "1234"}', "id": 1234}
    assert Endpoint("", "query", "pin", "1234").scrub(echo) == {
        "url": "/a?pin=[secret]&spin=1234&pin=12345",
        "PIN": ["[secret]"],
        "raw": '{"pin": "[secret]"}',
        "id": 1234,
    }
    masked = Endpoint("", "bearer", secret="sesame").scrub("Bearer sesame. Bad token 'sesame'. Open, sesame")
    assert masked == "Bearer [secret]. Bad token '[secret]'. Open, sesame"


def test_any_random_key_is_masked_in_each_spelling_and_found_in_a_file():
    chance = random.Random(1)
    for _round in range(40):
        key = "".join(
            chance.choices(string.ascii_letters + string.digits + '+/="&é', k=chance.randint(16, 60))
        )
        endpoint = Endpoint("", more_credentials=(Credential("cookie", "sid", key),))
        for spelt in (key, quote(key, safe=""), json.dumps(key)[1:-1]):
            assert endpoint.scrub(f"<{spelt}>") == "<[secret]>"
        content = b"\x89PNG\xff" + key.encode()
        assert endpoint.is_echoed_in(content) and endpoint.scrub(content) == content
