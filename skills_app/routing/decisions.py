"""Where a message went, and why."""

from dataclasses import asdict, dataclass, field
from typing import Literal, get_args

from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem

from .conversation import Memory, Source

Cause = Literal["keyword", "pattern", "model", "request", "veto", "companion", "always", Source]


@dataclass(frozen=True)
class Pick:
    name: str
    score: float
    cause: Cause
    # The keyword or pattern, the skill that needs a companion, or for the model the nearest example.
    evidence: str = ""

    @property
    def reason(self) -> Problem:
        match self.cause:
            case "keyword":
                template = _("The message contains its keyword “%(evidence)s”.")
            case "pattern":
                template = _("The message fits its pattern “%(evidence)s”.")
            case "veto":
                template = _("Ruled out: the message contains its negative keyword “%(evidence)s”.")
            case "follow_up":
                return problem(_("The message follows up on the last one, which used this skill."))
            case "called":
                return problem(_("The agent has just used this skill."))
            case "waiting":
                return problem(_("A call of this skill is waiting for an answer."))
            case "reply":
                return problem(_("The agent's last reply speaks of this skill."))
            case "related":
                template = _("It is close to “%(evidence)s”, which the conversation is about.")
            case "request":
                template = _(
                    "The message holds several requests, and it scores %(score)s for one of them. "
                    "Its text closest to that one is “%(evidence)s”."
                )
                return problem(template, score=f"{self.score:.2f}", evidence=self.evidence)
            case "companion":
                template = _("“%(evidence)s” is offered, and needs this skill.")
            case "always":
                return problem(_("It is always offered."))
            case "model":
                template = _("It scores %(score)s. Its text closest to the message is “%(evidence)s”.")
                return problem(template, score=f"{self.score:.2f}", evidence=self.evidence)
        return problem(template, evidence=self.evidence)


@dataclass(frozen=True)
class Decision:
    served: list[Pick]
    # The best three, whether or not they were served.
    ranked: list[Pick]
    vetoed: list[Pick]
    # The model's best score among the skills that could be served, and what it had to reach.
    best_score: float
    cut_off: float
    small_talk: bool = False
    # Offered beside those served, in no routed place: their companions, and the skills always offered.
    companions: list[Pick] = field(default_factory=list)
    # For the conversation's next turn. It is no part of the JSON form.
    memory: Memory = field(default_factory=dict, compare=False)

    @property
    def offered(self) -> list[Pick]:
        return self.served + self.companions

    @property
    def is_follow_up(self) -> bool:
        """Whether the first skill is owed to the conversation, so that the message means little alone."""
        if not self.served:
            return False
        first = self.served[0]
        return first.cause in get_args(Source) or (first.cause == "model" and first.score < self.cut_off)

    @property
    def first(self) -> str | None:
        return self.served[0].name if self.served else None

    @property
    def reason(self) -> Problem:
        """Says why nothing was served, or else why anything was."""
        figures = {"score": f"{self.best_score:.2f}", "cut_off": f"{self.cut_off:.2f}"}
        if self.served and (self.served[0].cause != "model" or self.is_follow_up):
            return self.served[0].reason
        if self.served:
            return Problem(_("The best score, %(score)s, reaches the cut-off of %(cut_off)s."), figures)
        if self.vetoed and (not self.ranked or self.vetoed[0].score >= self.cut_off):
            template = _("%(skill)s was ruled out by its negative keyword “%(evidence)s”, and no other fits.")
            return problem(template, skill=self.vetoed[0].name, evidence=self.vetoed[0].evidence)
        if self.small_talk:
            return problem(_("The message looks like small talk, which needs no skill."))
        if not self.ranked:
            return problem(_("No keyword matched, and there is no skill to compare the message with."))
        template = _(
            "No keyword matched, and the best score, %(score)s, is under the cut-off of %(cut_off)s."
        )
        return Problem(template, figures)

    def as_json(self) -> JsonObject:
        return {name: value for name, value in asdict(self).items() if name != "memory"}

    @classmethod
    def from_json(cls, data: JsonObject) -> "Decision":
        parts = ("served", "ranked", "vetoed", "companions")
        picks = {part: [Pick(**each) for each in data.get(part, ())] for part in parts}
        return cls(**{**data, **picks})
