"""Whether the cut-off holds for few skills and few examples: random subsets of each catalog."""

import random

from skills_app.routing.encoders import Encoder

from . import catalogs, encoders, tables
from .catalogs import Catalog, Labelled

# How many skills, and how many subsets of that size are pooled.
SIZES = {3: 20, 5: 12, 10: 6, 20: 3}
STRAYS_A_SUBSET = 50


def main() -> None:
    encoder = encoders.Remembering(encoders.from_arguments(__doc__))
    tables.header("served / none", "Examples", *(f"{size} skills" for size in SIZES))
    for catalog in catalogs.load_all():
        for examples in (0, 1, 3, 10) if catalog.has_examples else (0, 3):
            _report(catalog.redrawn(1, examples), examples, encoder)


def _report(catalog: Catalog, examples: int, encoder: Encoder) -> None:
    pools = [[_subset(catalog, size, seed) for seed in range(count)] for size, count in SIZES.items()]
    found = [
        catalogs.figures([result for subset in pool for result in subset.routed(encoder)]) for pool in pools
    ]
    tables.row(catalog.name, examples, *(f"{each.served:.0f} / {each.none:.0f}" for each in found))


def _subset(catalog: Catalog, size: int, seed: int) -> Catalog:
    chance = random.Random(f"{size} {seed}")
    skills = chance.sample(catalog.skills, size)
    names = {skill.name for skill in skills}
    # The messages of the skills left out are the harder strays: an agent's users stay near its subject.
    near = [Labelled(message, None) for message, skill in catalog.labelled if skill and skill not in names]
    far = [each for each in catalog.labelled if not each.skill]
    half = STRAYS_A_SUBSET // 2
    strays = chance.sample(near, min(half, len(near))) + chance.sample(far, half)
    return Catalog(catalog.name, skills, [each for each in catalog.labelled if each.skill in names] + strays)


if __name__ == "__main__":
    main()
