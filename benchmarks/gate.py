"""How many harmless edits the gate blocks, and how many harmful ones it catches."""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from benchmarks import catalogs, edits, encoders, tables
from benchmarks.catalogs import Catalog
from skills_app.routing import local_encoder, regression
from skills_app.routing.encoders import Encoder
from skills_app.routing.index import fit
from skills_app.routing.ranking import Weighing
from skills_app.routing.router import Router

HARMLESS_EDITS, HARMFUL_EDITS = 100, 40


class Live(Router):
    """Every edit is compared with the same release on the same messages, so it weighs them once."""

    @cached_property
    def _weighed(self) -> dict[str, Weighing]:
        messages = [case.message for skill in self.skills.values() for case in skill.cases]
        return dict(zip(messages, super().weigh_whole(messages), strict=True))

    def weigh_whole(self, messages: Sequence[str]) -> list[Weighing]:
        return [self._weighed[message] for message in messages]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogs", nargs="*", help="all of them by default")
    parser.add_argument("--seed", default="", help="draws other edits")
    arguments = parser.parse_args()
    encoder = encoders.Remembering(local_encoder.load())
    tables.header("Catalog", "Edit", "Made", "Broke a case", "Blocked")
    for catalog in list(map(catalogs.load, arguments.catalogs)) or catalogs.load_all():
        _measure(catalog, encoder, arguments.seed, "harmless", edits.HARMLESS, HARMLESS_EDITS)
        _measure(catalog, encoder, arguments.seed, "harmful", edits.HARMFUL, HARMFUL_EDITS)


def _measure(
    catalog: Catalog, encoder: Encoder, seed: str, label: str, kinds: list[edits.Edit], count: int
) -> None:
    skills = edits.with_cases(catalog)
    live = Live(skills, fit(skills, encoder), encoder)
    total = Counter[str]()
    for edit in kinds:
        chance, tally = random.Random(f"{catalog.name} {edit.__name__}{seed}"), Counter[str]()
        for _ in range(count // len(kinds)):
            report = regression.compare(
                live, catalogs.fitted(edits.apply(edit, catalog, skills, chance), encoder)
            )
            tally.update(made=1, broke=any(case.newly_fails for case in report.moved), blocked=report.blocks)
        name = edit.__name__.replace("_", " ")
        tables.row(catalog.name, name, tally["made"], int(tally["broke"]), int(tally["blocked"]))
        total += tally
    tables.row(catalog.name, f"**all {label}**", total["made"], total["broke"], total["blocked"])


if __name__ == "__main__":
    main()
