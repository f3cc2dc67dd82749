"""The warning that two skills are too alike, and the grouping of messages."""

import random
from itertools import combinations

from benchmarks import catalogs, encoders, tables
from benchmarks.catalogs import Catalog
from skills_app.routing.encoders import Encoder
from skills_app.routing.index import fit
from skills_app.routing.likeness import group_alike
from skills_app.spec.skill import Skill

GROUPED = 1_000


def main() -> None:
    encoder = encoders.Remembering(encoders.from_arguments(__doc__))
    titles = ("Skills warned of", "Twins found", "Grouped pairs that belong together", "Such pairs grouped")
    tables.header("Catalog", *titles)
    for catalog in catalogs.load_all():
        found = (*_warnings(catalog, encoder), *_grouping(catalog, encoder))
        tables.row(catalog.name, *(f"{figure:.0f}" for figure in found))


def _warnings(catalog: Catalog, encoder: Encoder) -> tuple[float, float]:
    """A twin has a skill's description, and up to as many examples, but none of the same."""
    twins = [
        Skill(
            name=f"{skill.name}_too",
            description=skill.description,
            examples=catalog.messages_of(skill.name)[: len(skill.examples)],
        )
        for skill in catalog.skills[2::5]
    ]
    alone, twinned = fit(catalog.skills, encoder), fit(catalog.skills + twins, encoder)
    return (
        catalogs.percent(bool(alone.too_alike(skill.name)) for skill in catalog.skills),
        catalogs.percent(twin.name.removesuffix("_too") in twinned.too_alike(twin.name) for twin in twins),
    )


def _grouping(catalog: Catalog, encoder: Encoder) -> tuple[float, float]:
    in_scope = [each for each in catalog.labelled if each.skill]
    sample = random.Random(1).sample(in_scope, min(GROUPED, len(in_scope)))
    groups = group_alike([each.message for each in sample], encoder)
    grouped = {pair for group in groups for pair in combinations(sorted(group), 2)}
    belonging = {(a, b) for a, b in combinations(range(len(sample)), 2) if sample[a].skill == sample[b].skill}
    return 100 * len(grouped & belonging) / len(grouped), 100 * len(grouped & belonging) / len(belonging)


if __name__ == "__main__":
    main()
