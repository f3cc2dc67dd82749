"""The public catalogs with their labelled messages, and the four figures measured on them."""

import json
import os
import random
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from skills_app.formats import imports
from skills_app.routing.decisions import Decision
from skills_app.routing.encoders import Encoder
from skills_app.routing.index import fit
from skills_app.routing.router import Router
from skills_app.spec.skill import Skill


class Labelled(NamedTuple):
    message: str
    # None when no skill should be served.
    skill: str | None


class Answer(NamedTuple):
    ranked: list[str]
    served: list[str]
    best_score: float

    @classmethod
    def of(cls, decision: Decision) -> "Answer":
        ranked, served = ([pick.name for pick in picks] for picks in (decision.ranked, decision.served))
        return cls(ranked, served, decision.best_score)


class Figures(NamedTuple):
    """Percentages. The first three are of the messages that have a skill, and `none` is of the others."""

    top_1: float
    recall_at_3: float
    served: float
    none: float

    def __str__(self) -> str:
        return " / ".join(f"{figure:.1f}" for figure in self)


@dataclass(frozen=True)
class Catalog:
    name: str
    skills: list[Skill]
    labelled: list[Labelled]

    @property
    def has_examples(self) -> bool:
        return any(skill.examples for skill in self.skills)

    def messages_of(self, skill: str) -> list[str]:
        return [each.message for each in self.labelled if each.skill == skill]

    def keeping_examples(self, count_at: Callable[[int], int]) -> "Catalog":
        cut = [edited(skill, examples=skill.examples[: count_at(at)]) for at, skill in enumerate(self.skills)]
        return replace(self, skills=cut)

    def redrawn(self, seed: int, examples: int) -> "Catalog":
        """Each skill's examples are drawn afresh from its examples and messages, and the rest are asked."""
        chance, skills = random.Random(seed), []
        labelled = [each for each in self.labelled if not each.skill]
        for skill in self.skills:
            pool = skill.examples + self.messages_of(skill.name)
            chance.shuffle(pool)
            skills.append(edited(skill, examples=pool[:examples]))
            labelled += [Labelled(text, skill.name) for text in pool[max(examples, len(skill.examples)) :]]
        return Catalog(self.name, skills, labelled)

    def routed(self, encoder: Encoder) -> list[tuple[Labelled, Answer]]:
        decisions = fitted(self.skills, encoder).route_many([each.message for each in self.labelled])
        return list(zip(self.labelled, map(Answer.of, decisions), strict=True))


def load(name: str) -> Catalog:
    return _read(shared("routing") / name)


def load_all() -> list[Catalog]:
    return [_read(path.parent) for path in sorted(shared("routing").glob("*/skills.json"))]


def fitted(skills: Sequence[Skill], encoder: Encoder) -> Router:
    return Router(skills, fit(skills, encoder), encoder)


def edited(skill: Skill, **fields: object) -> Skill:
    return skill.model_copy(update=fields)


def figures(results: Sequence[tuple[Labelled, Answer]]) -> Figures:
    in_scope = [(labelled.skill, answer) for labelled, answer in results if labelled.skill]
    return Figures(
        percent(skill in answer.ranked[:1] for skill, answer in in_scope),
        percent(skill in answer.ranked for skill, answer in in_scope),
        percent(skill in answer.served for skill, answer in in_scope),
        percent(not answer.served for labelled, answer in results if not labelled.skill),
    )


def cut_to_refuse(results: Sequence[tuple[Labelled, Answer]], none: float) -> list[tuple[Labelled, Answer]]:
    """The same answers under the cut-off that refuses `none` percent of the out-of-scope messages."""
    strays = sorted(answer.best_score for labelled, answer in results if not labelled.skill)
    cut_off = strays[min(round(len(strays) * none / 100), len(strays) - 1)]
    return [
        (labelled, answer._replace(served=answer.ranked if answer.best_score >= cut_off else []))
        for labelled, answer in results
    ]


def percent(outcomes: Iterable[bool]) -> float:
    return 100 * fmean(outcomes)


def shared(name: str) -> Path:
    folder = os.environ.get("TEST_SHARED_DATA", "")
    if not (folder and (Path(folder) / name).is_dir()):
        sys.exit(f"Set TEST_SHARED_DATA to the folder that holds {name}/, as docs/benchmarks.md describes.")
    return Path(folder) / name


def _read(folder: Path) -> Catalog:
    skills = imports.read((folder / "skills.json").read_bytes()).skills
    lines = map(json.loads, (folder / "cases.jsonl").read_bytes().splitlines())
    return Catalog(folder.name, skills, [Labelled(line["message"], line["expect"]) for line in lines])
