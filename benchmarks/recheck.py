"""The CPU time to check an edit to one skill, by the number of skills and cases, beside another checkout."""

import argparse
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import catalogs, scale, tables
from skills_app.routing import local_encoder
from skills_app.routing.encoders import Floats
from skills_app.routing.index import Index, fit
from skills_app.routing.router import Router
from skills_app.spec.skill import Case, Skill

try:
    from skills_app.routing import regression
except ImportError:
    # Its name in 0.1.0, which `--beside` may run this file on.
    from skills_app.routing import gate as regression  # type: ignore[attr-defined,no-redef]

SIZES = ["150:0", "150:1000", "150:5000", "2000:1000"]
_EXAMPLE = "do they take bookings for six"
_BRANCH = re.compile(r", \w+ branch$")


class Cached:
    """Stands for the product's cache of vectors. Texts that differ only in their branch share one."""

    def __init__(self, name: str, vectors: dict[str, Floats]) -> None:
        self.name, self.vectors, self.seconds_encoding = name, vectors, 0.0
        self._model = None

    def encode(self, texts: Sequence[str]) -> Floats:
        texts = [_BRANCH.sub("", text) for text in texts]
        if missing := [text for text in dict.fromkeys(texts) if text not in self.vectors]:
            started = time.process_time()
            self._model = self._model or local_encoder.load()
            self.vectors.update(zip(missing, self._model.encode(missing), strict=True))
            self.seconds_encoding += time.process_time() - started
        return np.array([self.vectors[text] for text in texts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, metavar="SKILLS:CASES")
    parser.add_argument("--beside", type=Path, metavar="FOLDER", help="a checkout of another version")
    parser.add_argument("--time", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time:
        print(_check(*pickle.loads(arguments.time.read_bytes())))
    else:
        compare(arguments.sizes, arguments.beside, Cached(local_encoder.load().name, {}))


def compare(sizes: Sequence[str], beside: Path | None, encoder: Cached) -> None:
    tables.header("Skills", "Cases", "Seconds", *(["Beside it", "Ratio"] if beside else []))
    for size in sizes:
        skills, cases = map(int, size.split(":"))
        live = with_cases(skills, cases)
        index = fit(live, encoder)
        encoder.encode([_EXAMPLE])
        documents = [skill.model_dump_json(exclude_defaults=True) for skill in live]
        Router(live, index, encoder).route_many([case.message for skill in live for case in skill.cases])
        with tempfile.NamedTemporaryFile() as job:
            Path(job.name).write_bytes(
                pickle.dumps((documents, index.to_bytes(), encoder.name, encoder.vectors))
            )
            ours = _seconds_in(Path(__file__).parents[1], job.name)
            theirs = _seconds_in(beside, job.name) if beside else 0
        tables.row(
            skills, cases, *(f"{each:.2f}" for each in ([ours, theirs, ours / theirs] if theirs else [ours]))
        )


def with_cases(size: int, cases: int) -> list[Skill]:
    source = catalogs.load("clinc150")
    skills = source.skills if size == len(source.skills) else scale.branched(size).skills
    live = []
    for place, skill in enumerate(skills):
        turn, own = divmod(place, len(source.skills))
        messages = source.messages_of(source.skills[own].name)
        said = [f"{text}, {branch} branch" for branch in scale.BRANCHES.split()[turn:] for text in messages]
        kept = (messages + said if skills is source.skills else said)[: len(range(place, cases, size))]
        live.append(catalogs.edited(skill, cases=[Case(message=text) for text in kept]))
    return live


def _seconds_in(checkout: Path, job: str) -> float:
    """Times the check in a fresh process, on that checkout's code."""
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    command = [sys.executable, "-P", __file__, "--time", job]
    return float(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def _check(documents: list[str], stored: bytes, name: str, vectors: dict[str, Floats]) -> float:
    live, encoder = [Skill.model_validate_json(each) for each in documents], Cached(name, vectors)
    # Imports are no part of the work.
    fit(live[:2], encoder)
    started = time.process_time() - encoder.seconds_encoding
    would_be = [catalogs.edited(live[0], examples=[*live[0].examples, _EXAMPLE]), *live[1:]]
    index = Index.from_bytes(fit(would_be, encoder).to_bytes())
    regression.compare(Router(live, Index.from_bytes(stored), encoder), Router(would_be, index, encoder))
    return time.process_time() - encoder.seconds_encoding - started


if __name__ == "__main__":
    main()
