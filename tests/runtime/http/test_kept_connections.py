import asyncio
import math
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from skills_app.runtime.http import client
from skills_app.runtime.http.endpoints import Endpoint
from tests.support.upstream import Handler, Upstream


@pytest.fixture(autouse=True)
def keeping_alive(monkeypatch):
    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")
    monkeypatch.setattr(Handler, "disable_nagle_algorithm", True)
    monkeypatch.setattr(client, "IDLE_SECONDS", 600)
    yield
    close_pools(math.inf)


def close_pools(unused_since):
    pools = client._pools
    asyncio.run_coroutine_threadsafe(pools.close_unused(unused_since), pools.loop()).result()


def callers_port(handler):
    handler.reply(handler.client_address[1])


def ask(url, *, is_repeatable=True, seconds=30, **credentials):
    request = client.Request("GET" if is_repeatable else "POST", "/", [], {}, None)
    return client.send(Endpoint(url, **credentials), request, seconds, is_repeatable=is_repeatable).body


def test_reads_share_a_connection_but_writes_and_other_credentials_do_not(upstream):
    upstream.behaviour = callers_port
    first = ask(upstream.url)
    others = [
        ask(upstream.url, auth="bearer", secret="another secret"),
        ask(upstream.url, is_repeatable=False),
        ask(upstream.url, is_repeatable=False),
    ]
    assert ask(upstream.url) == first
    assert len({first, *others}) == 4


def test_a_connection_that_has_rested_too_long_is_not_used(upstream, monkeypatch):
    upstream.behaviour = callers_port
    monkeypatch.setattr(client, "IDLE_SECONDS", 0)
    assert ask(upstream.url) != ask(upstream.url)


def test_the_pool_of_credentials_that_are_out_of_use_is_closed(upstream):
    upstream.behaviour = callers_port
    old, current = ask(upstream.url, seconds=30), ask(upstream.url, seconds=300, auth="bearer", secret="new")
    close_pools(time.monotonic() + 100)
    assert ask(upstream.url) != old
    assert ask(upstream.url, auth="bearer", secret="new") == current


def test_requests_to_one_service_do_not_wait_for_each_other(upstream):
    all_arrived = threading.Barrier(4, timeout=30)
    upstream.behaviour = lambda handler: handler.reply(all_arrived.wait())
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(ask, [upstream.url] * 4)) == {0, 1, 2, 3}


@pytest.mark.parametrize("is_repeatable", [False, True])
def test_what_fails_on_a_new_connection_is_not_sent_again(upstream, is_repeatable):
    if not is_repeatable:
        ask(upstream.url)
        upstream.requests.clear()
    upstream.behaviour = lambda handler: setattr(handler, "close_connection", True)
    with pytest.raises(client.Failure) as failed:
        ask(upstream.url, is_repeatable=is_repeatable)
    assert (failed.value.maybe_sent, len(upstream.requests)) == (True, 1)


def test_a_write_with_a_malformed_header_is_known_not_to_be_sent(upstream):
    with pytest.raises(client.Failure) as failed:
        ask(upstream.url, is_repeatable=False, auth="bearer", secret="two\nlines")
    assert not (failed.value.maybe_sent or upstream.requests)


def test_a_read_goes_again_if_the_service_closes_the_kept_connection_under_it(upstream):
    def hang_up_on_the_second(handler):
        if len(upstream.requests) == 2:
            handler.close_connection = True
        else:
            handler.reply(len(upstream.requests))

    upstream.behaviour = hang_up_on_the_second
    assert [ask(upstream.url), ask(upstream.url)] == [1, 3]


def test_what_a_service_says_unasked_is_not_taken_for_the_next_reply(upstream):
    is_read, is_said = threading.Event(), threading.Event()

    def add_a_farewell(handler):
        handler.reply("first")
        is_read.wait(60)
        handler.reply("idle for too long", 408)
        is_said.set()

    upstream.behaviour = add_a_farewell
    assert ask(upstream.url) == "first"
    is_read.set()
    assert is_said.wait(60)
    upstream.answers("second")
    assert ask(upstream.url) == "second"


def test_a_late_reply_never_reaches_the_next_caller(upstream):
    ask(upstream.url)
    upstream.holds_replies()
    with pytest.raises(client.Failure) as failed:
        ask(upstream.url, seconds=0.2)
    assert failed.value.kind == "timeout"
    upstream.answers("second")
    upstream.released.set()
    assert ask(upstream.url) == "second"


def test_the_deadline_covers_a_name_look_up(monkeypatch):
    is_over = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: is_over.wait(60) and [])
    with pytest.raises(client.Failure) as failed:
        ask("http://localhost", is_repeatable=False, seconds=0.1)
    is_over.set()
    assert (failed.value.kind, failed.value.maybe_sent) == ("timeout", False)


@pytest.fixture
def certificate(tmp_path):
    """For localhost, with its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "localhost.pem").write_bytes(signed.public_bytes(pem) + private)
    return path


def test_tls_is_kept_alive_and_needs_a_trusted_certificate_for_the_name(certificate, monkeypatch):
    def assert_nothing_is_sent_to(url):
        with pytest.raises(client.Failure, match="CERTIFICATE_VERIFY_FAILED") as failed:
            ask(url, is_repeatable=False)
        assert not (failed.value.maybe_sent or upstream.requests)

    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(certificate)
    with Upstream(serving) as upstream:
        upstream.behaviour, by_name = callers_port, upstream.url.replace("127.0.0.1", "localhost")
        assert_nothing_is_sent_to(by_name)
        monkeypatch.setattr(client, "_tls", lambda *_: ssl.create_default_context(cafile=certificate))
        assert_nothing_is_sent_to(upstream.url)
        assert ask(by_name) == ask(by_name)
