"""The time from `serve --demo` on an empty home to its first answer, beside that of an earlier commit."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.server import ROOT, Server, installation, ok

from . import tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", default="fc845b5", help="the commit to compare with (default: 0.1.0's)")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", arguments.beside], cwd=ROOT, check=True, capture_output=True
        )
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        checkouts = [ROOT, Path(folder)]
        tables.header("Encoder", "Until", "Seconds", f"At {arguments.beside}", "Ratio")
        for title, encoder in (("None", "none"), ("Local", "")):
            seconds: dict[Path, list[tuple[float, float]]] = {each: [] for each in checkouts}
            # They take turns. The first round compiles the code and warms the caches, and is left out.
            for turn in range(arguments.rounds + 1):
                for checkout in checkouts[:: -1 if turn % 2 else 1]:
                    seconds[checkout].append(_start(checkout, encoder))
            for place, until in enumerate(("It is ready", "A call is answered")):
                ours, theirs = (median(each[place] for each in seconds[it][1:]) for it in checkouts)
                tables.row(title, until, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}×")


def _start(checkout: Path, encoder: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder, "home")) as environment:
        environment |= {"SKILL_CONSOLE_ENCODER": encoder}
        began = time.monotonic()
        with Server(environment, "--demo", command=[sys.executable, str(checkout / "manage.py")]) as server:
            ready = time.monotonic() - began
            assert ok(server.call("query_stock", {"product_id": "P10023"}))["ok"]
            return ready, time.monotonic() - began


if __name__ == "__main__":
    main()
