"""A kept home is an archive of the folder `home`, and of `record.json`: its secrets, and what it answered."""

import json
import os
import tarfile
from pathlib import Path

from tests import stack
from tests.support import html

FOLDER = Path(__file__).parent
SUFFIX = ".tar.xz"
FILE = b"%PDF-1.4\x00\xff"
_FOR_EVER = "36500"


def archives():
    return sorted(FOLDER.glob(f"*{SUFFIX}"))


def backup_of(archive):
    """A backup of the same home. That of 0.1.0 is of other data, and has its own tests."""
    return FOLDER.with_name("backups") / f"{archive.name.removesuffix(SUFFIX)}.zip"


def unpack(archive, folder):
    with tarfile.open(archive) as packed:
        for member in packed:
            (path := folder / member.name).parent.mkdir(exist_ok=True)
            path.write_bytes(packed.extractfile(member).read())
    return json.loads((folder / "record.json").read_text("utf-8"))


def environment(home):
    """Always the embedded stack, since only that lives in a home. Nothing is purged, however old it gets."""
    variables = {**os.environ}
    stack.forget_product_variables(variables)
    return variables | {
        "SKILL_CONSOLE_HOME": str(home),
        "SKILL_CONSOLE_ENCODER": "none",
        "SKILL_CONSOLE_HANDLERS": "tests.homes.handlers",
        **{f"SKILL_CONSOLE_{kind}_DAYS": _FOR_EVER for kind in ("RUN", "MESSAGE", "NOTICE")},
    }


def fill_in(browser, url, **typed):
    """Sends the page's form that has these fields."""
    form = html.soup(browser.get(url)).select_one(f"form:has([name={next(iter(typed))}])")
    return browser.post(url, data=html.controls(form) | typed)


def signed_in(server, username, password):
    browser = server.client()
    page = fill_in(browser, f"{server.url}/sign-in/", username=username, password=password)
    assert page.status_code == 302, html.text(page)
    return browser


def point_services_at(server, service_url, model_url):
    """Only the addresses change: the stored secrets stay."""
    for path, fields in {
        "connections/shop/values/staging": {"base_url": service_url, "auth": "bearer"},
        "connections/shop/values/production": {"base_url": service_url, "auth": "bearer"},
        "webhooks/1": {"name": "Releases", "url": f"{service_url}/hook"},
        "models/main": {"base_url": model_url, "model": "m"},
    }.items():
        server.admin.put(path, json=fields).raise_for_status()
