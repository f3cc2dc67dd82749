"""The time to check a one-skill edit among 150 skills with 1,000 cases: cold, and with vectors cached."""

import time

from benchmarks import catalogs, encoders, tables
from skills_app.routing import local_encoder, regression
from skills_app.routing.encoders import Encoder
from skills_app.routing.index import Index, fit
from skills_app.routing.router import Router
from skills_app.spec.skill import Case, Skill

CASES = 1_000


def main() -> None:
    catalog, encoder = catalogs.load("clinc150"), local_encoder.load()
    cases = {skill.name: catalog.messages_of(skill.name) for skill in catalog.skills}
    live = []
    for place, skill in enumerate(catalog.skills):
        share = len(range(place, CASES, len(catalog.skills)))
        live.append(catalogs.edited(skill, cases=[Case(message=text) for text in cases[skill.name][:share]]))
    stored = fit(live, encoder).to_bytes()

    cache = encoders.Remembering(encoder)
    cold = _check(live, stored, "do they take bookings for six", cache)
    again = _check(live, stored, "can a table be reserved there", cache)
    tables.header("Skills", "Cases", "Cold s", "Again s", "Share")
    counted = sum(len(skill.cases) for skill in live)
    tables.row(len(live), counted, f"{cold:.1f}", f"{again:.1f}", f"{again / cold:.2f}")


def _check(live: list[Skill], stored: bytes, new_example: str, encoder: Encoder) -> float:
    started = time.process_time()
    would_be = [catalogs.edited(live[0], examples=[*live[0].examples, new_example]), *live[1:]]
    index = Index.from_bytes(fit(would_be, encoder).to_bytes())
    regression.compare(Router(live, Index.from_bytes(stored), encoder), Router(would_be, index, encoder))
    return time.process_time() - started


if __name__ == "__main__":
    main()
