"""The demo's shop and sign-ins, kept in the home from one start to the next."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from skills_app.demo import install, shop

from .keys import write_private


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
        yield _read(sign_ins_file)


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}
