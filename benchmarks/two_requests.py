"""Two messages for different skills, joined into one: how often both skills are served."""

import random
from collections.abc import Iterator
from itertools import islice
from statistics import fmean

from skills_app.routing import words

from . import catalogs, encoders, tables
from .catalogs import Catalog, Labelled

PAIRS = 200
# The rules were chosen on the pairs of seed 1.
SEED = 2
_JOINERS, _CHINESE_JOINERS = (" and ", " also ", ". Also, "), ("，另外", " 另外 ", "，还有")


def main() -> None:
    encoder = encoders.Remembering(encoders.from_arguments(__doc__))
    tables.header("Catalog", "Both served", "Skills served", "Both served if sent as two messages")
    for catalog in catalogs.load_all():
        router, pairs = catalogs.fitted(catalog.skills, encoder), list(islice(joined(catalog, SEED), PAIRS))
        together, apart, counts = [], [], []
        for message, pair in pairs:
            whole, *halves = (
                {pick.name for pick in decision.served}
                for decision in router.route_many([message, *(each.message for each in pair)])
            )
            together.append(all(each.skill in whole for each in pair))
            apart.append(all(each.skill in served for each, served in zip(pair, halves, strict=True)))
            counts.append(len(whole))
        found = (catalogs.percent(together), fmean(counts), catalogs.percent(apart))
        tables.row(catalog.name, *(f"{figure:.1f}" for figure in found))


def joined(catalog: Catalog, seed: int) -> Iterator[tuple[str, list[Labelled]]]:
    chance, pool = random.Random(seed), [each for each in catalog.labelled if each.skill]
    while True:
        first, second = pair = chance.sample(pool, 2)
        if first.skill != second.skill:
            joiner = chance.choice(_CHINESE_JOINERS if words.script(first.message) == "CJK" else _JOINERS)
            yield first.message + joiner + second.message, pair


if __name__ == "__main__":
    main()
