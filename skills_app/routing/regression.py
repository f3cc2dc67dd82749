"""What a would-be release does to every skill's cases."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal

from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Case, Expectation

from . import ridge, texts
from .decisions import Decision
from .progress import Progress, unwatched
from .router import Router, Weighing

Blocker = Literal["must_pass", "keyword", "margin"]


@dataclass(frozen=True)
class MovedCase:
    # The skill that holds the case, by its name in the would-be release.
    skill: str
    message: str
    expect: Expectation
    must_pass: bool
    before: Decision
    after: Decision
    passed_before: bool
    passes: bool
    # The live release lacks this case. `before` is still what it does with the message.
    is_new: bool
    why: Blocker | None

    @property
    def newly_fails(self) -> bool:
        return not self.passes and (self.is_new or self.passed_before)

    @property
    def blocks(self) -> bool:
        return self.why is not None

    def as_json(self) -> JsonObject:
        return asdict(self)

    @classmethod
    def from_json(cls, data: JsonObject) -> "MovedCase":
        before, after = (Decision.from_json(data[side]) for side in ("before", "after"))
        return replace(cls(**data), before=before, after=after)


@dataclass(frozen=True)
class GateReport:
    # Each release is counted on its own cases.
    passed_before: int
    cases_before: int
    passed_after: int
    cases_after: int
    # Those that block come first, and then those that newly fail.
    moved: list[MovedCase]

    @property
    def blocking(self) -> list[MovedCase]:
        return [case for case in self.moved if case.blocks]

    @property
    def blocks(self) -> bool:
        return bool(self.blocking)

    def as_json(self) -> JsonObject:
        return asdict(self)

    @classmethod
    def from_json(cls, data: JsonObject) -> "GateReport":
        return replace(cls(**data), moved=[MovedCase.from_json(each) for each in data["moved"]])


def compare(
    before: Router, after: Router, progress: Progress = unwatched, *, renamed: Mapping[str, str] | None = None
) -> GateReport:
    """Runs the cases of both releases. `renamed` maps live names to would-be ones.

    A failing case blocks when it is
    - must-pass, unless it was must-pass and failing already;
    - an existing case that passed, and the rules that its message meets have changed;
    - an existing case that passed, and its margin fell by more than refitting noise.
    The cases of a removed skill, like deleted cases, count for the live release only.
    """
    renamed = renamed or {}
    live_cases, cases = _cases_by_message(before), _cases_by_message(after)
    messages = list(cases | live_cases)
    passed_before = passed_after = 0
    moved = []
    for old, new, message in zip(
        before.weigh(messages), after.weigh(messages, progress), messages, strict=True
    ):
        live, would_be = _Outcome(before, old, before.decide(old)), _Outcome(after, new, after.decide(new))
        passed_before += sum(live.passes(owner, case) for owner, case in live_cases.get(message, ()))
        for owner, case in cases.get(message, ()):
            passed_after += would_be.passes(owner, case)
            if found := _moved(owner, case, live, would_be, live_cases.get(message, []), renamed):
                moved.append(found)
    moved.sort(key=lambda case: (not case.blocks, not case.newly_fails, case.skill))
    progress(1.0)
    cases_before, cases_after = (sum(map(len, each.values())) for each in (live_cases, cases))
    return GateReport(passed_before, cases_before, passed_after, cases_after, moved)


@dataclass(frozen=True)
class _Outcome:
    router: Router
    weighing: Weighing
    decision: Decision

    def passes(self, owner: str, case: Case) -> bool:
        if case.expect == "first":
            return self.decision.first == owner
        return any(pick.name == owner for pick in self.decision.served) == (case.expect == "served")

    def margin(self, owner: str, case: Case) -> float:
        lead = self.router.lead(
            self.weighing, owner, 1 if case.expect == "first" else self.router.most_skills
        )
        return -lead if case.expect == "not_served" else lead

    def noise(self, owner: str) -> float:
        return ridge.refitting_noise(len(texts.of_skill(self.router.skills[owner])))

    def standing_by_rules(self, renamed: Mapping[str, str]) -> set[tuple[str, int | None]]:
        """Returns each skill that a rule hits, with how many outrank it by priority, or None if vetoed."""
        hits = self.weighing.hits
        priorities = {name: self.router.skills[name].priority for name in hits if hits[name].cause != "veto"}
        ahead = {name: sum(other > own for other in priorities.values()) for name, own in priorities.items()}
        return {(renamed.get(name, name), ahead.get(name)) for name in hits}


def _cases_by_message(router: Router) -> dict[str, list[tuple[str, Case]]]:
    found: dict[str, list[tuple[str, Case]]] = {}
    for skill in router.skills.values():
        for case in skill.cases:
            found.setdefault(case.message, []).append((skill.name, case))
    return found


def _moved(
    owner: str,
    case: Case,
    live: _Outcome,
    would_be: _Outcome,
    live_cases: list[tuple[str, Case]],
    renamed: Mapping[str, str],
) -> MovedCase | None:
    live_owner = next(
        (old for old, new in renamed.items() if new == owner), "" if owner in renamed else owner
    )
    earlier = [each for name, each in live_cases if name == live_owner and each.expect == case.expect]
    passed, passes = live.passes(live_owner, case), would_be.passes(owner, case)

    why: Blocker | None = None
    if not passes and case.must_pass and (passed or not any(each.must_pass for each in earlier)):
        why = "must_pass"
    elif not passes and passed and earlier:
        if live.standing_by_rules(renamed) != would_be.standing_by_rules({}):
            why = "keyword"
        elif live.margin(live_owner, case) - would_be.margin(owner, case) > live.noise(live_owner):
            why = "margin"

    first = live.decision.first
    went_elsewhere = (first and renamed.get(first, first)) != would_be.decision.first
    if not (why or went_elsewhere or passed != passes or not (earlier or passes)):
        return None
    sides = (live.decision, would_be.decision)
    return MovedCase(
        owner, case.message, case.expect, case.must_pass, *sides, passed, passes, not earlier, why
    )
