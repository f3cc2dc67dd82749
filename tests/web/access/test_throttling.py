from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.test import Client
from django.utils import timezone

from skills_app.models.access import Attempts
from tests.support.cast import PASSWORD


def attempt(address, password="wrong", username="editor", browser=None):
    form = {"username": username, "password": password}
    return (browser or Client()).post("/sign-in/", form, REMOTE_ADDR=address)


def test_guesses_from_one_address_stop_for_a_while_and_shut_nobody_else_out(cast):
    for username in ("editor", "nobody"):
        answers = [
            attempt("192.0.2.1", username=name).status_code for name in [username, username.upper()] * 3
        ]
        assert answers == [422] * 5 + [429]
    counted = list(Attempts.objects.order_by("pk").values_list("count", "until"))
    refused = attempt("192.0.2.1", PASSWORD)
    assert (refused.status_code, 0 < int(refused["Retry-After"]) <= 300) == (429, True)
    assert list(Attempts.objects.order_by("pk").values_list("count", "until")) == counted
    assert attempt("192.0.2.2", PASSWORD).status_code == 302
    Attempts.objects.update(until=timezone.now())
    assert attempt("192.0.2.1", PASSWORD).status_code == 302
    assert Attempts.objects.count() == 3


def test_guesses_from_many_addresses_stop_but_not_the_persons_own_browser(cast):
    own, someone_elses = Client(), Client()
    for browser, username in [(own, "editor"), (someone_elses, "viewer")]:
        attempt("192.0.2.1", PASSWORD, username, browser)
        browser.post("/sign-out/")
    someone_elses.cookies[f"browser_{cast.editor.pk}"] = someone_elses.cookies[
        f"browser_{cast.viewer.pk}"
    ].value
    assert [attempt(f"192.0.2.{number}").status_code for number in range(21)] == [422] * 20 + [429]
    assert attempt("192.0.2.1", PASSWORD, browser=someone_elses).status_code == 429
    assert attempt("192.0.2.1", PASSWORD, browser=own).status_code == 302
    assert [attempt("192.0.2.1", browser=own).status_code for _ in range(11)] == [422] * 10 + [429]


def test_one_network_cannot_try_every_name_and_successes_do_not_count(cast):
    assert {attempt("2001:db8::1", PASSWORD).status_code for _ in range(6)} == {302}
    answers = [attempt(f"2001:db8::{number}", username=f"name{number}").status_code for number in range(51)]
    assert answers == [422] * 50 + [429]


def test_guesses_at_the_same_moment_get_no_further(committed_cast):
    def guess(_number):
        try:
            return attempt("192.0.2.1").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(guess, range(16))) == [422] * 5 + [429] * 11


def test_reset_requests_are_limited_by_name_and_by_address(db, settings, monkeypatch):
    settings.SENDS_EMAIL, asked = True, []
    monkeypatch.setattr("console.ops.links.send_own_resets", lambda base, name, address: asked.append(name))

    def ask(name, address):
        return Client().post("/reset/", {"name": name}, REMOTE_ADDR=address).status_code

    assert [ask("li", f"192.0.2.{number}") for number in range(3)] == [200, 200, 429]
    assert [ask(f"name{number}", "192.0.2.9") for number in range(11)] == [200] * 10 + [429]
    assert len(asked) == 12
