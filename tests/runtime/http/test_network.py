import socket
import ssl
import threading
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import uvicorn

from skills_app.runtime import webhooks
from skills_app.runtime.bindings import mcp
from skills_app.runtime.http import client, network
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.runtime.http.network import Network
from tests.support.builders import http_tool
from tests.support.networks import Identity, tinyproxy
from tests.support.server import eventually
from tests.support.upstream import Upstream

CA = Identity("Company CA")
SERVER, CLIENT = Identity("erp", CA), Identity("console", CA)
DIRECT = Network()
TRUSTING = Network(ca_certificates=CA.certificate)
IDENTIFIED = replace(TRUSTING, client_certificate=CLIENT.certificate, client_key=CLIENT.key())
MESSAGE = webhooks.Message("1", "test", datetime.now(UTC), "Hello", [], "", {})
WRITE = http_tool(method="POST")


@pytest.fixture
def proxy(tmp_path):
    with tinyproxy(tmp_path) as running:
        yield running


def through(proxy, way=DIRECT, password="proxy-password"):
    return replace(way, proxy_url=proxy.url, proxy_username="clerk", proxy_password=password)


def test_a_call_and_its_token_request_go_through_the_proxy_with_the_certificate(runtime, proxy, tmp_path):
    with Upstream(SERVER.serving(tmp_path, CA)) as service, Upstream(SERVER.serving(tmp_path, CA)) as issuer:
        issuer.answers({"access_token": "the-token"})
        service.behaviour = lambda handler: handler.reply(handler.connection.getpeercert()["subject"])
        runtime.connection = Endpoint(
            service.url, "oauth2", "id", "the-secret", issuer.url, network=through(proxy, IDENTIFIED)
        )
        for tool in (WRITE, http_tool()):
            assert runtime.fresh_call(tool).result == [[["commonName", "console"]]]
    tunnels = [f"CONNECT {each.url.removeprefix('https://')} HTTP/1.1" for each in (issuer, service, service)]
    assert proxy.requests() == tunnels
    assert "Proxy-Authorization" not in service.requests[0].headers


def test_an_mcp_server_is_reached_through_the_proxy_with_the_certificate(proxy, tmp_path):
    from mcp.server import MCPServer

    app = MCPServer("warehouse", log_level="CRITICAL")
    app.add_tool(lambda: "four", name="count")
    config = uvicorn.Config(
        app.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1, ws="none"
    )
    config.load()
    config.ssl, server = SERVER.serving(tmp_path, CA), uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            eventually(lambda: server.started)
            url = f"https://127.0.0.1:{listener.getsockname()[1]}"
            [tool] = mcp.list_tools(Endpoint(url, network=through(proxy, IDENTIFIED)), "/mcp")
            with pytest.raises(client.Failure, match="certificate is not trusted"):
                mcp.list_tools(Endpoint(url, network=through(proxy)), "/mcp")
        finally:
            server.should_exit = True
            thread.join()
    assert tool["name"] == "count" and proxy.requests()


def test_plain_http_goes_through_the_proxy_and_still_stays_inside_the_connection(runtime, upstream, proxy):
    runtime.connection = replace(runtime.connection, network=through(proxy))
    assert runtime.call(WRITE).result == {"fine": True}
    assert "tinyproxy" in upstream.requests[0].headers["Via"]
    assert "Proxy-Authorization" not in upstream.requests[0].headers
    with Upstream() as other:
        upstream.answers(status=302, Location=f"{other.url}/api/a")
        assert "outside" in runtime.fresh_call(http_tool()).error["message"]
    assert (other.requests, len(proxy.requests())) == ([], 2)


def test_a_write_that_the_proxy_turns_away_is_known_not_to_have_been_sent(runtime, upstream, proxy, tmp_path):
    with Upstream(SERVER.serving(tmp_path)) as service:
        for url, way, said in (
            (upstream.url, Network(proxy.url), "The proxy asks for credentials"),
            (service.url, through(proxy, TRUSTING, "wrong"), "The proxy would not connect"),
            (service.url, through(proxy), "certificate is not trusted"),
        ):
            runtime.connection = Endpoint(url, network=way)
            error = runtime.fresh_call(WRITE).error
            assert error["code"] == "unavailable" and said in error["message"]
    assert upstream.requests == service.requests == []


def test_a_proxy_that_is_down_is_named(upstream):
    with Upstream() as stopped:
        way = Network(stopped.url)
    with pytest.raises(client.Failure, match=r"Through the proxy.*refused") as failed:
        client.send(Endpoint(upstream.url, network=way), client.Request("POST", "/"), 10)
    assert not failed.value.maybe_sent


@pytest.mark.parametrize(
    ("server", "way", "said"),
    [
        (SERVER, Network(), "Add the CA that issued it"),
        (SERVER, Network(ca_certificates=Identity("Another CA").certificate), "Add the CA that issued it"),
        (Identity("erp", CA, days=-1), IDENTIFIED, "certificate has expired"),
        (SERVER, TRUSTING, "Check the client certificate"),
    ],
)
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_tls_failure_names_its_cause(runtime, tmp_path, server, way, said, version):
    serving = server.serving(tmp_path, CA)
    serving.maximum_version = version
    with Upstream(serving) as service:
        runtime.connection = Endpoint(service.url, network=way)
        error = runtime.call(WRITE).error
    assert (error["code"], service.requests) == ("unavailable", [])
    assert said in error["message"]


def test_a_kept_connection_is_not_lent_to_one_without_the_certificate(runtime, tmp_path):
    with Upstream(SERVER.serving(tmp_path, CA)) as service:
        for way, works in ((IDENTIFIED, True), (TRUSTING, False)):
            runtime.connection = Endpoint(service.url, network=way)
            assert (runtime.fresh_call(http_tool()).error is None) == works


def test_the_installations_proxy_serves_what_is_no_connection(upstream, proxy):
    def is_proxied(endpoint):
        client.send(endpoint, client.Request("GET", "/"), 10)
        return "Via" in upstream.requests[-1].headers

    address = proxy.url.replace("//", "//clerk:proxy%2Dpassword@")
    try:
        network.set_default(address, "localhost")
        assert is_proxied(Endpoint(upstream.url))
        assert not is_proxied(Endpoint(upstream.url, network=Network()))
        upstream.answers(status=500)
        with pytest.raises(webhooks.Undelivered):
            webhooks.send("slack", upstream.url, "", MESSAGE, 10)
        assert "Via" in upstream.requests[-1].headers
        network.set_default(address, "localhost, 127.0.0.1")
        assert not is_proxied(Endpoint(upstream.url))
    finally:
        network.set_default("", "")
