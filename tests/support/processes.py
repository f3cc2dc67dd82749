"""`web` and `worker` as separate commands, each with a home of its own unless the broker lives in it."""

import json
import re
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support import html
from tests.support.server import MANAGE, Server, eventually, ok, unique


def shared_keys():
    return {
        "SKILL_CONSOLE_SECRET_KEY": secrets.token_urlsafe(48),
        "SKILL_CONSOLE_ENCRYPTION_KEYS": f"first:{secrets.token_urlsafe(32)}",
    }


class Command:
    """A command that runs until it is stopped, and can be started again."""

    def __init__(self, environment, folder, *arguments):
        self.home, self.arguments = folder / unique(arguments[0]), arguments
        self._log = self.home.with_suffix(".log")
        if "REDIS_URL" not in environment:
            self.home = Path(environment["SKILL_CONSOLE_HOME"])
        self.environment = {**environment, "SKILL_CONSOLE_HOME": str(self.home)}
        self.start()

    def start(self):
        with self._log.open("a") as log:
            self._earlier_output = len(self.output)
            self.process = subprocess.Popen(
                [*MANAGE, *self.arguments], env=self.environment, stdout=log, stderr=log
            )

    def ready(self):
        def announcement():
            assert self.process.poll() is None, self.output
            return re.search(r"is at (\S+)|is ready for", self.output[self._earlier_output :])

        if url := eventually(announcement, 180)[1]:
            # The same port after a restart.
            self.url, self.arguments = url, ("web", "--port", url.rpartition(":")[2])
        return self

    def kill(self):
        if self.process.poll() is None:
            for each in [*self.children(), self.process]:
                each.kill()
        self.process.wait()

    def children(self):
        return psutil.Process(self.process.pid).children()

    @property
    def output(self):
        return self._log.read_text()

    def lines(self, **fields):
        """Those of a JSON log that have these values."""
        lines = map(json.loads, self.output.rpartition("\n")[0].splitlines())
        return [line for line in lines if fields.items() <= line.items()]


class Cluster(Server):
    """An installation set up as its manual says. The helpers of `Server` go to its first web process."""

    def __init__(self, environment, folder):
        self.environment, self.folder = {**environment, **shared_keys()}, folder
        self._clients = ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._clients.close()

    def run(self, *arguments, **variables):
        environment = self.environment | variables
        return subprocess.run(
            [*MANAGE, *arguments], env=environment, capture_output=True, text=True, timeout=90
        )

    def start(self, *arguments, **variables):
        command = Command(self.environment | variables, self.folder, *arguments)
        self._clients.callback(command.kill)
        return command

    def set_up(self, web):
        """An admin who edits too, the team `shop`, no approvals, and an agent that sees everything."""
        self.url = web.url
        self.anonymous = self.client()
        self.editor = self.approver = self.admin = self.client(self._first_admins_token())
        ok(self.admin.put("teams/shop", json={"name": "Shop"}))
        ok(self.admin.put("environments/production", json={"required_approvals": 0}))
        self.agent = self.new_agent(sees_everything=True, max_risk="write")

    def approved(self, *names):
        return self.submit(*names)

    def at(self, web, client):
        """The same caller, at another web process."""
        twin = httpx.Client(
            base_url=f"{web.url}/api/v1/", headers=client.headers, timeout=60, trust_env=False
        )
        return self._clients.enter_context(twin)

    def _first_admins_token(self):
        link = re.search(r"link: (\S+)", self.run("setup", SKILL_CONSOLE_URL=self.url).stdout)[1]
        self.browser = self.client()
        form = html.controls(html.soup(self.browser.get(link)).select_one("form.card, .card form"))
        typed = {name: "a long first password" for name in form if "password" in name}
        assert self.browser.post(link, data={**form, **typed, "username": "first"}).status_code == 302
        asked = {"name": "tests", "csrfmiddlewaretoken": self.browser.cookies["csrftoken"]}
        page = self.browser.post(f"{self.url}/account/", data=asked)
        return re.search(r"sc[a-z]_[\w-]{43}", page.text)[0]


def metrics(cluster, web):
    """By name without its prefix, followed by the values of its labels."""
    families = text_string_to_metric_families(cluster.scraper.get(f"{web.url}/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return {(each.name.removeprefix("skill_console_"), *each.labels.values()): each.value for each in samples}
