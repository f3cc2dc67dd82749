"""Fitting time, memory and index size as the catalog grows. Give other sizes as arguments."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from skills_app.routing import local_encoder
from skills_app.routing.index import Index, fit
from skills_app.routing.router import Router
from skills_app.spec.limits import MEGABYTE
from skills_app.spec.skill import Skill

from . import catalogs, encoders, tables
from .catalogs import Catalog, Labelled

MESSAGES = 500
BRANCHES = """
aberdeen bergen cordoba dunedin erfurt fukuoka granada haifa izmir jaipur kaunas lucerne malmo nantes odense
padua quito rennes salzburg tartu utrecht varna wuhan xalapa york zagreb accra bilbao cusco durban essen fez
ghent hobart
"""


def main() -> None:
    local_encoder.load()
    titles = ("Cold fit s", "× the first", "Refit s", "Peak MB", "Index MB", "Median ms", "top-1 / recall@3")
    tables.header("Skills", *titles)
    first = 0.0
    for size in [int(argument) for argument in sys.argv[1:]] or [200, 2_000]:
        # A process for each size, so that each has its own peak of memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            cold, rest = process.submit(_measure, size).result()
        first = first or cold
        tables.row(size, f"{cold:.0f}", f"{cold / first:.1f}", *rest)


def branched(size: int) -> Catalog:
    """clinc150 again for each branch of a company. Every text names its branch, so that no two are equal."""
    source, branches = catalogs.load("clinc150"), BRANCHES.split()
    skills, labelled = [], []
    for number in range(size):
        turn, place = divmod(number, len(source.skills))
        skill, branch = source.skills[place], branches[turn]
        examples = [f"{example}, {branch} branch" for example in skill.examples]
        skills.append(Skill(name=f"{skill.name}_{branch}", description=skill.description, examples=examples))
        labelled += [
            Labelled(f"{text}, {branch} branch", skills[-1].name) for text in source.messages_of(skill.name)
        ]
    return Catalog(f"{size} skills", skills, labelled[:: max(len(labelled) // MESSAGES, 1)])


def _measure(size: int) -> tuple[float, list[str]]:
    catalog, encoder = branched(size), local_encoder.load()
    remembering = encoders.Remembering(encoder)
    fits = []
    for _cold_then_warm in range(2):
        started = time.process_time()
        stored = fit(catalog.skills, remembering).to_bytes()
        fits.append(time.process_time() - started)

    router = Router(catalog.skills, Index.from_bytes(stored), encoder)
    seconds, ranks = [], []
    for message, skill in catalog.labelled:
        started = time.process_time()
        ranks.append([pick.name == skill for pick in router.route(message).ranked])
        seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    top_1, recall = catalogs.percent(each[0] for each in ranks), catalogs.percent(map(any, ranks))
    return fits[0], [
        f"{fits[1]:.0f}",
        f"{peak / MEGABYTE:.0f}",
        f"{len(stored) / MEGABYTE:.1f}",
        f"{median(seconds) * 1000:.1f}",
        f"{top_1:.1f} / {recall:.1f}",
    ]


if __name__ == "__main__":
    main()
