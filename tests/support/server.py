"""The product as users start it: `serve`, with its own web and worker processes."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg
import pytest
from filelock import FileLock, Timeout

from tests import stack
from tests.support import builders

ROOT = Path(__file__).parents[2]
MANAGE = [sys.executable, str(ROOT / "manage.py")]
_redis_databases = itertools.cycle(stack.REDIS_DATABASES)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result


def unique(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:8]}"


def _claim_redis_database(cleanup):
    """Its URL, or None if another installation holds the next one, in this process or another."""
    address, number = urlsplit(stack.REDIS_URL), next(_redis_databases)
    lock = FileLock(Path(tempfile.gettempdir(), f"skill-console-redis-{address.port}-{number}.lock"))
    try:
        cleanup.enter_context(lock.acquire(blocking=False))
    except Timeout:
        return None
    return address._replace(path=f"/{number}").geturl()


@contextmanager
def installation(home):
    """The environment of an empty installation on this run's stack."""
    environment = {**os.environ}
    stack.forget_product_variables(environment)
    environment |= {"SKILL_CONSOLE_HOME": str(home), "SKILL_CONSOLE_ENCODER": "none"}
    # Starting that process again and again would take much of the tests' time.
    environment["SKILL_CONSOLE_CHECKS_IDLE_SECONDS"] = "3600"
    with ExitStack() as cleanup:
        if stack.REDIS_URL:
            environment["REDIS_URL"] = eventually(lambda: _claim_redis_database(cleanup))
        if stack.POSTGRESQL_URL:
            name, owner = (
                unique("served"),
                cleanup.enter_context(psycopg.connect(stack.POSTGRESQL_URL, autocommit=True)),
            )
            owner.execute(f"CREATE DATABASE {name}")
            cleanup.callback(owner.execute, f"DROP DATABASE {name} WITH (FORCE)")
            environment["DATABASE_URL"] = urlsplit(stack.POSTGRESQL_URL)._replace(path=f"/{name}").geturl()
        yield environment


class Server:
    def __init__(self, environment, *options, command=MANAGE):
        self.environment, self.home = environment, Path(environment["SKILL_CONSOLE_HOME"])
        self.home.mkdir(exist_ok=True)
        self._log = self.home.parent / f"{unique('serve')}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "serve", "--port", "0", *options],
                env=environment,
                cwd=self.home,
                stdout=log,
                stderr=log,
            )
        self._clients = ExitStack()

    def __enter__(self):
        try:
            eventually(lambda: " is at " in self.output or self.process.poll() is not None)
            assert self.process.poll() is None, self.output
            self.url = re.search(r"is at (\S+)", self.output)[1]
            self.anonymous = self.client()
            assert self.anonymous.get(f"{self.url}/readyz").status_code == 200
        except BaseException:
            self.process.kill()
            raise
        if (self.home / "demo.json").exists():
            self.demo = json.loads((self.home / "demo.json").read_text())
            self.editor, self.approver, self.admin = (
                self.client(each["token"]) for each in self.demo["users"].values()
            )
            self.agent = self.client(self.demo["agent_key"])
        return self

    def __exit__(self, *error):
        self._clients.close()
        self.process.terminate()
        self.process.wait(30)

    @property
    def output(self):
        return self._log.read_text()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60, trust_env=False)
        return self._clients.enter_context(client)

    def worker_pid(self):
        return next((child.pid for child in psutil.Process(self.process.pid).children()), None)

    def kill_worker(self):
        os.kill(self.worker_pid(), signal.SIGKILL)

    def put(self, name, **fields):
        path = f"skills/{name}/draft"
        existing = self.editor.get(path)
        document = (
            {**existing.json(), **fields} if existing.is_success else builders.skill_data(name, **fields)
        )
        headers = {"If-Match": existing.headers["ETag"]} if existing.is_success else {}
        ok(self.editor.put(path, json=document, headers=headers))
        return name

    def submit(self, *names):
        return ok(self.editor.post("changes", json={"environment": "production", "skills": names}))["id"]

    def checked(self, change):
        def verdict():
            checks = ok(self.admin.get(f"changes/{change}"))["checks"]
            return checks["status"] != "pending" and checks

        return eventually(verdict)

    def approved(self, *names):
        return ok(self.approver.post(f"changes/{self.submit(*names)}/approve"))["id"]

    def ship(self, *names):
        path = f"changes/{self.approved(*names)}"
        published = ok(self.editor.post(f"{path}/publish"))
        # On a busy machine the checks outlast the request. The worker then publishes, and agents hear later.
        if published["state"] != "published":
            release = eventually(lambda: ok(self.editor.get(path))["release"])
            eventually(lambda: ok(self.agent.get("catalog"))["release"] >= release)
        return published

    def connect(self, url, **credentials):
        name = unique("service")
        ok(self.admin.put(f"connections/{name}", json={"teams": ["shop"]}))
        for environment in ("staging", "production"):
            ok(
                self.admin.put(
                    f"connections/{name}/values/{environment}", json={"base_url": url, **credentials}
                )
            )
        return name

    def ship_http_tool(self, url, credentials=None, binding=None, **fields):
        name, binding = (
            unique("tool"),
            {"connection": self.connect(url, **credentials or {}), **(binding or {})},
        )
        self.ship(self.put(name, tools=[builders.http_tool(name, binding=binding, **fields)]))
        return name

    def new_agent(self, **fields):
        fields = {"environment": "production", "promised_context": ["user_id"], **fields}
        agent = ok(self.admin.post("agents", json={"name": unique("agent"), **fields}))
        key = ok(self.admin.post(f"agents/{agent['id']}/keys"))
        client = self.client(key["token"])
        client.key_path = f"agents/{agent['id']}/keys/{key['id']}"
        return client

    def call(self, tool, arguments=None, *, agent=None, wait=30, headers=None, **body):
        body = {"arguments": arguments or {}, **body}
        return (agent or self.agent).post(
            f"tools/{tool}/call", params={"wait": wait}, json=body, headers=headers
        )

    def catalog(self, agent=None):
        return {skill["name"]: skill for skill in ok((agent or self.agent).get("catalog"))["skills"]}


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


@pytest.fixture
def empty_installation(tmp_path):
    with installation(tmp_path / "home") as environment:
        yield environment


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One demo for all the tests that use it, so each works on skills of its own."""
    with (
        installation(tmp_path_factory.mktemp("demo") / "home") as environment,
        Server(environment, "--demo") as demo,
    ):
        yield demo
    assert "Traceback" not in demo.output, demo.output
