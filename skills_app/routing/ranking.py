"""Ranks skills by a message's scores, and finds the text that explains each score."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from skills_app.spec.skill import Skill

from . import texts
from .conversation import Context
from .decisions import Cause, Pick
from .encoders import Floats
from .index import Index, Scores
from .rules import Hit


@dataclass(frozen=True, eq=False)
class Weighing:
    """All that is known of a message before anything is picked."""

    plain_message: str
    hits: dict[str, Hit]
    scores: Scores
    # The message's parts, if it may hold several requests.
    parts: Sequence["Weighing"] = ()
    # Its parts are then its sentences.
    is_long: bool = False
    # In their place, where weighing them would tell little more: the skills that their words point at.
    mentioned: Sequence[str] = ()
    # None at the start of a conversation.
    context: Context | None = None


class Ranking:
    def __init__(self, skills: Mapping[str, Skill], index: Index) -> None:
        self.skills = skills
        self._index = index
        self._quotes: dict[str, dict[str, str]] = {}

    @cached_property
    def places(self) -> dict[str, int]:
        """Each fitted skill's place in an array of scores."""
        return {name: place for place, name in enumerate(self._index.names)}

    def score(self, weighing: Weighing, name: str) -> float:
        place = self.places.get(name)
        return 0.0 if place is None else round(float(weighing.scores.skills[place]), 4)

    def fit(self, weighing: Weighing, name: str) -> float:
        """Returns the score in cut-offs, a unit that means the same for any encoder and catalog."""
        return self.score(weighing, name) / (weighing.scores.cut_off or 1)

    def best(self, scores: Floats, allowed: Collection[str], count: int) -> list[str]:
        names = (self._index.names[place] for place in np.argsort(-scores, kind="stable"))
        return list(islice((name for name in names if name in allowed), count))

    def pick(self, weighing: Weighing, name: str, cause: Cause, evidence: str = "") -> Pick:
        if cause in ("model", "request"):
            evidence = self._nearest_text(weighing, self.skills[name])
        return Pick(name, self.score(weighing, name), cause, evidence)

    def _nearest_text(self, weighing: Weighing, skill: Skill) -> str:
        if skill.name not in self._quotes:
            self._quotes[skill.name] = dict(texts.of_skill(skill))
        quotes = self._quotes[skill.name]
        nearest = self._index.nearest_texts(skill.name, weighing.scores)
        return next((quotes[text] for text in nearest if text in quotes), skill.description or skill.label)
