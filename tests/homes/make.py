"""Makes the kept home and backup of this version: `python -m tests.homes.make`. Earlier ones stay."""

import json
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.homes import history, kept
from tests.support.model_server import ModelServer
from tests.support.server import MANAGE, ROOT, Server, ok
from tests.support.upstream import Upstream

_FILES = ("home/console.sqlite3", "home/encryption.key", "home/secret.key", "record.json")


def main():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        record = _run(folder / "home")
        (folder / "record.json").write_text(json.dumps(record, ensure_ascii=False, indent=1), "utf-8")
        empty = _compact(folder / "home" / "console.sqlite3")
        _pack(folder, archive := kept.FOLDER / f"{version}{kept.SUFFIX}")
        (backup := kept.backup_of(archive)).unlink(missing_ok=True)
        subprocess.run([*MANAGE, "backup", backup], env=kept.environment(folder / "home"), check=True)
        backup.chmod(0o644)
    print(f"{archive.relative_to(ROOT)}: {archive.stat().st_size // 1024} KB")
    print(f"Tables without a row: {', '.join(empty)}")


def _run(home):
    with Upstream() as service, ModelServer() as model, Server(kept.environment(home)) as server:
        service.answers({"quantity": 3})
        record = history.set_up(server, service, model)
        record["changes"] = history.make_changes(server)
        record["file"] = history.make_traffic(server, service, model)
        history.come_to_rest(server)
        record["answers"] = _answers(server, record["tokens"])
    assert "Traceback" not in server.output, server.output
    return record


def _answers(server, tokens):
    """By caller and path."""
    clients = {caller: server.client(token) for caller, token in tokens.items()}
    answers = {caller: {} for caller in tokens}

    def ask(caller, path, *reworded):
        answers[caller][path] = _without(ok(clients[caller].get(path)), reworded)
        return answers[caller][path]

    for path in ("people", "teams", "connections", "agents", "agents/1/chat", "models", "webhooks", "audit"):
        ask("admin", path)
    ask("admin", "webhooks/1/deliveries")
    ask("editor", "tokens")
    ask("job", "skills/policy/draft")
    for environment in ask("admin", "environments"):
        ask("admin", f"environments/{environment['slug']}/releases")
        ask("admin", f"environments/{environment['slug']}/messages")
    for name in (skill["name"] for skill in ask("admin", "skills")["results"]):
        ask("admin", f"skills/{name}/draft")
        for version in ask("admin", f"skills/{name}/versions")["results"]:
            ask("admin", f"skills/{name}/versions/{version['number']}")
    for change in ask("admin", "changes")["results"]:
        ask("admin", f"changes/{change['id']}", "problems", "warnings", "moved")
        if change["state"] == "canary":
            ask("admin", f"changes/{change['id']}/canary", "figures")
    for use in ask("admin", "traces")["results"]:
        ask("admin", f"traces/{use['run']}", "reason")
    for path in ("skills/stock/quick-fix", "notices/settings"):
        ask("editor", path)
    for person in ("editor", "approver", "viewer"):
        ask(person, "me")
        ask(person, "notices", "text")
    for agent in ("agent", "canary agent"):
        ask(agent, "catalog")
    ask("agent", "catalog?format=openai")
    return answers


def _without(value, names):
    """Less the fields that hold the product's own sentences, which any version may reword."""
    if isinstance(value, dict):
        return {name: _without(each, names) for name, each in value.items() if name not in names}
    return [_without(each, names) for each in value] if isinstance(value, list) else value


def _compact(path):
    """Leaves one file without deleted rows, and gives the names of its empty tables."""
    with closing(sqlite3.connect(path)) as database:
        database.execute("VACUUM")
        tables = database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"
        ).fetchall()
        return [
            name for (name,) in tables if not database.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchall()
        ]


def _pack(folder, archive):
    for name in _FILES:
        content = (folder / name).read_bytes()
        for path in (folder, ROOT, sys.prefix):
            assert f"{path}/".encode() not in content, f"{name} holds a path of this machine: {path}"
    with tarfile.open(archive, "w:xz") as packed:
        for name in _FILES:
            # Not `add`, which would keep the owner's name.
            member = tarfile.TarInfo(name)
            member.size = (folder / name).stat().st_size
            with (folder / name).open("rb") as file:
                packed.addfile(member, file)


if __name__ == "__main__":
    main()
