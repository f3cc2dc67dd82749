import os
import re
import signal
import socket
import stat
import subprocess
import sys
import sysconfig
import zipfile

import psutil

from tests.support import html
from tests.support.server import MANAGE, ROOT, Server, ok, unique

STOCK = {"product_id": "P10023"}


def test_the_demo_writes_its_sign_ins_for_the_owner_alone(server):
    assert set(server.demo) == {"users", "agent_key"}
    assert list(server.demo["users"]) == ["editor", "approver", "admin"]
    for person in server.demo["users"].values():
        assert set(person) == {"username", "password", "token"}
        assert person["password"] in server.output
    for name in ("demo.json", "secret.key", "encryption.key"):
        assert stat.S_IMODE((server.home / name).stat().st_mode) == 0o600


def test_the_demo_stops_whole_and_starts_again_as_it_was(empty_installation):
    with Server(empty_installation, "--demo") as first:
        first.ship(name := first.put(unique("skill")))
        worker = first.worker_pid()
    assert (first.process.returncode, psutil.pid_exists(worker)) == (0, False)
    with Server(empty_installation, "--demo") as second:
        assert second.demo == first.demo
        assert name in second.catalog()
        assert ok(second.call("query_stock", STOCK))["ok"]
        second.process.send_signal(signal.SIGINT)
        assert second.process.wait(30) == 0
    assert "Traceback" not in first.output + second.output


def test_a_plain_start_prints_a_link_that_makes_the_first_admin_once(empty_installation):
    with Server(empty_installation) as server:
        link, browser = re.search(r"link: (\S+)", server.output)[1], server.anonymous
        form = html.controls(html.soup(browser.get(link)).select_one("form.card, .card form"))
        typed = {name: "a long first password" for name in form if "password" in name}
        assert browser.post(link, data={**form, **typed, "username": "first"}).status_code == 302
        assert browser.get(f"{server.url}/admin/people/").status_code == 200
        assert server.client().get(link).status_code == 403
        assert not (server.home / "demo.json").exists()
        assert "URLconf" not in browser.get(f"{server.url}/nowhere/").text


def test_a_port_in_use_is_named(empty_installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ended = subprocess.run(
            [*MANAGE, "serve", "--port", port], env=empty_installation, capture_output=True, text=True
        )
    assert (ended.returncode, f"Port {port} cannot be used" in ended.stderr) == (1, True)


def test_the_wheel_serves_the_demo_outside_the_checkout(empty_installation, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed := tmp_path / "installed")
    search_path = os.pathsep.join([str(installed), sysconfig.get_path("purelib")])
    environment = {**empty_installation, "PYTHONPATH": search_path}
    with Server(environment, "--demo", command=[sys.executable, "-S", "-m", "console"]) as server:
        assert (
            "登录" in server.anonymous.get(f"{server.url}/sign-in/", headers={"Accept-Language": "zh"}).text
        )
        assert server.anonymous.get(f"{server.url}/static/console/console.css").status_code == 200
        assert ok(server.call("query_stock", STOCK))["ok"]
