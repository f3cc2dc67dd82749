"""Calls through a real worker, on PgBouncer, on Redis with TLS, and across a failover by Sentinel."""

import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import kombu
import pytest
import redis
from django.core.exceptions import ImproperlyConfigured

from console.ops.redis_address import RedisAddress
from skills_app.actions.workers import wake
from tests.support import stores
from tests.support.server import MANAGE, Server, eventually, ok

pytestmark = [
    pytest.mark.embedded_only,
    pytest.mark.skipif(not stores.are_installed(), reason="needs the programs of PostgreSQL and Redis"),
]
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


class PgBouncer(stores.PostgreSQL):
    """In transaction mode. It wipes a connection after each transaction, so no state survives by luck."""

    stop_signal = stores.Store.stop_signal

    def __init__(self, database):
        self.database = database

    def prepare(self):
        Path(self.folder).chmod(0o755)
        Path(self.folder, "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.database.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_reset_query_always = 1\n"
        )

    def command(self):
        return [PGBOUNCER, "pgbouncer.ini"]


class TlsRedis(stores.Store):
    """It takes only TLS, and a password."""

    def __init__(self, tls, *lines, password="p@ss", options=()):
        self.tls, self.lines, self.password, self.options = tls, lines, password, options

    def prepare(self):
        lines = [
            *(
                "bind 127.0.0.1",
                "port 0",
                f"tls-port {self.port}",
                "tls-auth-clients no",
                "tls-replication yes",
            ),
            *(f"tls-cert-file {self.tls.server}", f"tls-key-file {self.tls.server}"),
            *(f"tls-ca-cert-file {self.tls.authority}", f"requirepass {self.password}", *self.lines),
        ]
        Path(self.folder, "redis.conf").write_text("\n".join(lines))

    def command(self):
        return ["redis-server", "redis.conf", *self.options]

    def client(self):
        trust = {"ssl": True, "ssl_ca_certs": self.tls.authority, "ssl_certfile": self.tls.server}
        return redis.Redis("127.0.0.1", self.port, password=self.password, retry=None, **trust)

    def answers(self):
        return self.client().ping()


def check_a_call_goes_through(server, broker):
    """The web process listens there, counts the call there, and hands it to the worker there."""
    with broker.client() as client:
        eventually(lambda: client.pubsub_numsub(wake.SETTLED_CHANNEL)[0][1])
        client.config_resetstat()
        agent = server.new_agent(sees_everything=True, rate_limit=60)
        assert ok(server.call("query_stock", {"product_id": "P10023"}, agent=agent))["ok"]
        used = {"cmdstat_lpush", "cmdstat_evalsha", "cmdstat_publish"}
        eventually(lambda: used <= client.info("commandstats").keys())


@pytest.mark.skipif(not PGBOUNCER, reason="needs PgBouncer")
def test_it_runs_on_pgbouncer_and_on_redis_with_tls(empty_installation, tls, tmp_path):
    with (
        stores.PostgreSQL() as database,
        PgBouncer(database) as pooler,
        TlsRedis(tls, "tls-auth-clients yes") as broker,
    ):
        files = urlencode({"ssl_ca_certs": tls.authority, "ssl_certfile": tls.server})
        url = f"rediss://:p%40ss@127.0.0.1:{broker.port}/2?{files}"
        environment = empty_installation | {"DATABASE_URL": pooler.url, "REDIS_URL": url}
        with Server(environment, "--demo") as server:
            check_a_call_goes_through(server, broker)
            assert server.put("gift_wrap", description="Wraps a xylophone.")
            found = server.editor.post("bulk/find", json={"find": "xylophone", "replace": "gift"})
            assert "gift_wrap" in str(ok(found))
            subprocess.run([*MANAGE, "backup", tmp_path / "backup.zip"], env=environment, check=True)
    assert "Traceback" not in server.output and "insecure" not in server.output, server.output


def test_calls_go_on_after_sentinel_has_replaced_the_master(empty_installation, tls):
    with (
        TlsRedis(tls, "repl-diskless-sync-delay 0") as master,
        TlsRedis(tls, f"replicaof 127.0.0.1 {master.port}", "masterauth p@ss") as replica,
    ):
        eventually(lambda: replica.client().info("replication")["master_link_status"] == "up")
        lines = [f"sentinel monitor main 127.0.0.1 {master.port} 1", "sentinel auth-pass main p@ss"]
        with TlsRedis(tls, *lines, password="other", options=["--sentinel"]) as sentinel:
            query = {"master_name": "main", "sentinel_password": "other", "ssl": "true"}
            # The first sentinel is away.
            url = (
                f"sentinel://:p%40ss@127.0.0.1:{stores.free_port()}/2;sentinel://127.0.0.1:{sentinel.port}?"
                + urlencode({**query, "ssl_ca_certs": tls.authority})
            )
            with Server(empty_installation | {"REDIS_URL": url}, "--demo") as server:
                check_a_call_goes_through(server, master)
                master.kill()
                # Only now, so that a busy machine causes no failover of its own.
                (asking := sentinel.client()).sentinel_set("main", "down-after-milliseconds", 1500)
                eventually(lambda: asking.sentinel_master("main")["port"] == replica.port, 120)
                assert ok(server.call("query_stock", {"product_id": "P10023"}))["ok"]
                check_a_call_goes_through(server, replica)


@pytest.mark.parametrize(
    ("query", "is_trusted"),
    [("", False), ("?ssl_cert_reqs=CERT_REQUIRED", False), ("?ssl_cert_reqs=none", True)],
)
def test_celery_and_our_clients_agree_on_an_unknown_certificate(tls, query, is_trusted):
    def connects(attempt):
        try:
            return bool(attempt())
        except redis.ConnectionError as error:
            assert "CERTIFICATE_VERIFY_FAILED" in str(error)
            return False

    with TlsRedis(tls) as broker:
        address = RedisAddress(f"rediss://:p%40ss@127.0.0.1:{broker.port}{query}")
        celery = address.celery_settings()
        with kombu.Connection(celery["broker_url"], ssl=celery["broker_use_ssl"]) as connection:
            by_celery = connects(lambda: connection.transport.create_channel(connection.transport))
        assert (by_celery, connects(address.client().ping)) == (is_trusted, is_trusted)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("127.0.0.1:6379", "must look like"),
        ("redis://:hush@127.0.0.1:port/0", "must look like"),
        ("redis://:hush@127.0.0.1/first", "must look like"),
        ("sentinel://:hush@127.0.0.1/0", "master_name"),
        ("redis://:hush@127.0.0.1?ssl_ca_certs=ca.pem", "no use for ssl_ca_certs"),
        ("rediss://:hush@127.0.0.1?ssl_ca_certs=missing.pem", "missing.pem, which is no file"),
        ("rediss://:hush@127.0.0.1?ssl_cert_reqs=yes", "required, optional or none"),
    ],
)
def test_a_wrong_address_is_explained_without_its_password(url, words):
    with pytest.raises(ImproperlyConfigured, match=words) as caught:
        RedisAddress(url)
    assert "hush" not in str(caught.value)
