"""The demo's shop, sign-ins and link, which the home keeps, and the thread that makes its sample."""

import json
import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from skills_app.demo import install, sample, shop

from .keys import generated_secret, write_private

# Between two steps of the sample, so that others get their turn at SQLite's one lock.
_PAUSE_SECONDS = 0.15

logger = logging.getLogger(__name__)
# Set when there may be steps of the sample to take, and when one has failed.
sample_wanted, sample_failed = threading.Event(), threading.Event()


def link_secret() -> str:
    return generated_secret(settings.HOME / "demo-link.key")


@contextmanager
def running_demo() -> Iterator[dict[str, Any]]:
    """Starts the shop, installs the demo if need be, and gives its sign-ins."""
    sign_ins_file, shop_file = settings.HOME / "demo.json", settings.HOME / "demo-shop.json"
    earlier = _read(shop_file)
    tokens = earlier.get("tokens") or {name: secrets.token_urlsafe(24) for name in ("staging", "production")}
    with shop.running(list(tokens.values()), earlier.get("port", 0)) as port:
        url = f"http://127.0.0.1:{port}"
        with transaction.atomic():
            is_new = not install.is_installed()
            if is_new:
                install.install(url, tokens)
            elif url != earlier.get("url"):
                install.point_at_shop(url, tokens)
            if is_new or not sign_ins_file.exists():
                write_private(sign_ins_file, json.dumps(install.new_sign_ins(), indent=2))
        write_private(shop_file, json.dumps({"url": url, "port": port, "tokens": tokens}, indent=2))
        with _making_sample():
            yield _read(sign_ins_file)


@contextmanager
def _making_sample() -> Iterator[None]:
    """Makes the sample once it is wanted, and finishes one that was begun. A stop waits for one step."""
    stopping = threading.Event()

    def make() -> None:
        while sample_wanted.wait() and not stopping.is_set():
            sample_wanted.clear()
            sample_failed.clear()
            try:
                while not stopping.wait(_PAUSE_SECONDS) and sample.take_next_step():
                    pass
            except Exception:
                logger.exception("The demo's sample could not be finished")
                sample_failed.set()
            finally:
                connection.close()
            if stopping.is_set():
                return

    sample_wanted.set()
    thread = threading.Thread(target=make, name="demo-sample", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        sample_wanted.set()
        thread.join()


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}
