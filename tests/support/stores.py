"""A PostgreSQL and a Redis of a test's own, which it may kill, freeze and start again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from tests.support.server import eventually


def postgresql_program(name):
    """Debian keeps them off the PATH."""
    return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)


def are_installed():
    return bool(postgresql_program("initdb") and shutil.which("redis-server"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Store:
    user = environment = None
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.folder, self.port = tempfile.mkdtemp(), free_port()
        self.prepare()
        self.start()
        return self.ready()

    def __exit__(self, *error):
        self.process.send_signal(self.stop_signal)
        self.process.wait(30)
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        self.process = self._spawn(self.command())

    def ready(self):
        def is_up():
            # PostgreSQL does not start until the last process of its predecessor has gone.
            if self.process.poll() is not None:
                self.start()
            with suppress(psycopg.OperationalError, redis.RedisError, httpx.TransportError):
                return self.answers()

        eventually(is_up)
        return self

    def kill(self):
        self._signal_all(signal.SIGKILL)
        self.process.wait()

    @contextmanager
    def frozen(self):
        """As behind a broken network: connections stay open, and nothing answers."""
        self._signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal_all(signal.SIGCONT)

    def _signal_all(self, number):
        parent = psutil.Process(self.process.pid)
        # So that it starts no more children.
        parent.suspend()
        for each in [*parent.children(), parent]:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(number)

    def _spawn(self, command):
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            command, cwd=self.folder, user=self.user, env=self.environment, stdout=quiet, stderr=quiet
        )


class PostgreSQL(Store):
    # It refuses to run as root.
    user = "postgres" if os.getuid() == 0 else None
    stop_signal = signal.SIGQUIT

    @property
    def url(self):
        return f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def prepare(self):
        shutil.chown(self.folder, self.user or os.getuid())
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        assert self._spawn([postgresql_program("initdb"), "-D", ".", *options]).wait() == 0

    def command(self):
        # Without fsync, a commit still outlives the process, though not the machine.
        options = ["-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F", "-N", "200"]
        return [postgresql_program("postgres"), "-D", ".", *options]

    def answers(self):
        with psycopg.connect(self.url, connect_timeout=2):
            return True


class Redis(Store):
    """It keeps nothing on disk, so a kill loses every message."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        with redis.Redis.from_url(self.url, socket_timeout=2) as client:
            return client.ping()
