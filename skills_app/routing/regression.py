"""What a would-be release does to every skill's cases."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Literal

from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Case, Expectation, case_key

from . import companions, ridge, texts
from .conversation import Turn
from .decisions import Decision
from .progress import Progress, unwatched
from .ranking import Weighing
from .router import MESSAGES_A_STEP, Router

Blocker = Literal["must_pass", "keyword", "offer", "margin"]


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
    earlier: list[JsonObject] = field(default_factory=list)

    @property
    def key(self) -> str:
        return case_key(self.message, self.earlier)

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


def turns_of(case: Case) -> list[Turn]:
    turns, replies = [], []
    for each in case.earlier:
        if each.role == "agent":
            replies.append(each.text)
        else:
            turns.append(Turn(each.text, "\n".join(replies)))
            replies = []
    return [*turns, Turn(case.message, "\n".join(replies))]


def meets(decision: Decision, owner: str, expect: Expectation) -> bool:
    if expect == "first":
        return decision.first == owner
    return any(pick.name == owner for pick in decision.offered) == (expect == "served")


def compare(
    before: Router, after: Router, progress: Progress = unwatched, *, renamed: Mapping[str, str] | None = None
) -> GateReport:
    """Runs the cases of both releases. `renamed` maps live names to would-be ones.

    A failing case blocks when it is
    - must-pass, unless it was must-pass and failing already;
    - an existing case that passed, and the rules that its message meets have changed;
    - an existing case that passed, and an `offer` or a `needs` that it rests on has changed;
    - an existing case that passed, and its margin fell by more than refitting noise.
    The cases of a removed skill, like deleted cases, count for the live release only.
    """
    renamed = renamed or {}
    live_cases, cases = _cases_by_key(before), _cases_by_key(after)
    passed_before = passed_after = 0
    moved = []
    tried = [owned[0][1] for owned in (cases | live_cases).values()]
    for key, live, would_be in _outcomes(before, after, tried, progress):
        passed_before += sum(live.passes(owner, case) for owner, case in live_cases.get(key, ()))
        for owner, case in cases.get(key, ()):
            passed_after += would_be.passes(owner, case)
            if found := _moved(owner, case, live, would_be, live_cases.get(key, []), renamed):
                moved.append(found)
    moved.sort(key=lambda case: (not case.blocks, not case.newly_fails, case.skill))
    progress(1.0)
    cases_before, cases_after = (sum(map(len, each.values())) for each in (live_cases, cases))
    return GateReport(passed_before, cases_before, passed_after, cases_after, moved)


@dataclass
class _Outcome:
    """What a release makes of a message. Most cases need only `first`, so the rest is worked out lazily."""

    router: Router
    whole: Weighing
    visible: Collection[str] | None = None
    sure_first: str | None = None
    # The same with its parts and its conversation.
    full: Weighing | None = None
    # The turn before this one in its conversation.
    previous: "_Outcome | None" = None

    @property
    def weighing(self) -> Weighing:
        self.full = self.full or self.router.with_parts([self.whole])[0]
        return self.full

    @cached_property
    def decision(self) -> Decision:
        return self.router.decide(self.weighing, visible=self.visible)

    @property
    def first(self) -> str | None:
        return self.sure_first or self.decision.first

    def passes(self, owner: str, case: Case) -> bool:
        if self.sure_first and (case.expect == "first" or self.sure_first == owner):
            return (self.sure_first == owner) == (case.expect != "not_served")
        return meets(self.decision, owner, case.expect)

    def margin(self, owner: str, expect: Expectation) -> float:
        if expect == "first":
            return self.router.lead(self.weighing, owner, 1)
        lead = max(
            self.router.lead(self.weighing, name, self.router.most_skills)
            for name in {owner, *self.bringers(owner)}
        )
        return -lead if expect == "not_served" else lead

    def bringers(self, owner: str) -> set[str]:
        """Returns the skills that have `owner` offered whenever they are."""
        skills = self.router.skills
        seen = {name for name, skill in skills.items() if skill.offer != "never"}
        return {name for name in seen if owner in companions.needed_by([name], skills, seen)}

    def noise(self, owner: str) -> float:
        return ridge.refitting_noise(len(texts.of_skill(self.router.skills[owner])))

    def standing_by_rules(self, renamed: Mapping[str, str]) -> list[set[tuple[str, int | None]]]:
        """Returns by turn the skills that a rule hits, with how many outrank each, or None if vetoed."""
        hits = self.weighing.hits
        priorities = {name: self.router.skills[name].priority for name in hits if hits[name].cause != "veto"}
        ahead = {name: sum(other > own for other in priorities.values()) for name, own in priorities.items()}
        earlier = self.previous.standing_by_rules(renamed) if self.previous else []
        return [*earlier, {(renamed.get(name, name), ahead.get(name)) for name in hits}]


def _outcomes(
    before: Router, after: Router, cases: list[Case], progress: Progress
) -> Iterator[tuple[str, _Outcome, _Outcome]]:
    """Yields each case's key, with what either release makes of its last message."""
    messages = [case.message for case in cases if not case.earlier]
    unlimited = [None] * len(messages)
    sides = _of_messages(before, messages, unlimited), _of_messages(after, messages, unlimited, progress)
    yield from zip(messages, *sides, strict=True)
    for case in cases:
        if case.earlier:
            turns = turns_of(case)
            yield case.key, _of_turns(before, turns)[-1], _of_turns(after, turns)[-1]


def _of_messages(
    router: Router,
    messages: Sequence[str],
    visible: Sequence[Collection[str] | None],
    progress: Progress = unwatched,
) -> Iterator[_Outcome]:
    for start in range(0, len(messages), MESSAGES_A_STEP):
        step = slice(start, start + MESSAGES_A_STEP)
        found = [
            _Outcome(router, whole, seen, router.sure_first(whole, visible=seen))
            for whole, seen in zip(router.weigh_whole(messages[step]), visible[step], strict=True)
        ]
        unsure = [each for each in found if not each.sure_first]
        for each, full in zip(unsure, router.with_parts([each.whole for each in unsure]), strict=True):
            each.full = full
        yield from found
        progress((start + len(found)) / len(messages))


def rerouted(
    routers: tuple[Router, Router],
    messages: Sequence[str],
    visible: Sequence[tuple[Collection[str], Collection[str]]],
    renamed: Mapping[str, str],
    progress: Progress = unwatched,
) -> Iterator[tuple[int, Decision, Decision]]:
    """Yields the place of each message whose first skill would change, with both releases' decisions."""
    live = _of_messages(routers[0], messages, [seen for seen, _new in visible])
    would_be = _of_messages(routers[1], messages, [seen for _old, seen in visible], progress)
    for place, (old, new) in enumerate(zip(live, would_be, strict=True)):
        if _goes_elsewhere(old, new, renamed):
            yield place, old.decision, new.decision


def _goes_elsewhere(live: _Outcome, would_be: _Outcome, renamed: Mapping[str, str]) -> bool:
    return (live.first and renamed.get(live.first, live.first)) != would_be.first


def _of_turns(
    router: Router, turns: Sequence[Turn], visible: Collection[str] | None = None
) -> list[_Outcome]:
    found: list[_Outcome] = []
    for weighing, decision in router.weigh_turns(turns, visible=visible):
        found.append(_Outcome(router, weighing, full=weighing, previous=found[-1] if found else None))
        found[-1].decision = decision
    return found


def _cases_by_key(router: Router) -> dict[str, list[tuple[str, Case]]]:
    found: dict[str, list[tuple[str, Case]]] = {}
    for skill in router.skills.values():
        for case in skill.cases:
            found.setdefault(case.key, []).append((skill.name, case))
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
        why = _cause(live, would_be, live_owner, case.expect, renamed)

    went_elsewhere = _goes_elsewhere(live, would_be, renamed)
    if not (why or went_elsewhere or passed != passes or not (earlier or passes)):
        return None
    sides = (live.decision, would_be.decision)
    said = [each.model_dump() for each in case.earlier]
    return MovedCase(
        owner, case.message, case.expect, case.must_pass, *sides, passed, passes, not earlier, why, said
    )


def _cause(
    live: _Outcome, would_be: _Outcome, live_name: str, expect: Expectation, renamed: Mapping[str, str]
) -> Blocker | None:
    """Returns why a skill no longer stands where it did, or None if refitting alone may explain it."""
    name = renamed.get(live_name, live_name)
    if name not in would_be.router.skills or _offer_changed(live, would_be, live_name, expect, renamed):
        return "offer"
    if live.standing_by_rules(renamed) != would_be.standing_by_rules({}):
        return "keyword"
    fall = live.margin(live_name, expect) - would_be.margin(name, expect)
    return "margin" if fall > live.noise(live_name) else None


def _offer_changed(
    live: _Outcome, would_be: _Outcome, live_name: str, expect: Expectation, renamed: Mapping[str, str]
) -> bool:
    name = renamed.get(live_name, live_name)
    was, now = live.router.skills[live_name].offer, would_be.router.skills[name].offer
    if expect == "first":
        return now == "never"
    # Only the skills that either release offers here can have brought it.
    offered = {renamed.get(each.name, each.name) for each in live.decision.offered}
    offered |= {each.name for each in would_be.decision.offered}
    old = {(renamed.get(each, each), live.router.skills[each].offer) for each in live.bringers(live_name)}
    new = {(each, would_be.router.skills[each].offer) for each in would_be.bringers(name)}
    return was != now or any(each in offered for each, _offer in old ^ new)


@dataclass(frozen=True)
class Loss:
    """A turn after which an agent called a skill that the would-be release does not offer there."""

    turn: int
    # By its live name.
    skill: str
    before: Decision
    after: Decision


def first_loss(
    routers: tuple[Router, Router],
    visible: tuple[Collection[str], Collection[str]],
    turns: Sequence[Turn],
    called: Sequence[Sequence[str]],
    renamed: Mapping[str, str],
) -> Loss | None:
    """Replays a real conversation on both releases. `called` has the skills called after each turn."""

    def as_renamed(names: Sequence[str]) -> list[str]:
        return [renamed.get(name, name) for name in names]

    new_turns = [replace(t, called=as_renamed(t.called), waiting=as_renamed(t.waiting)) for t in turns]
    would_be = _of_turns(routers[1], new_turns, visible[1])
    lacking = [
        (turn, name)
        for turn, names in enumerate(called)
        for name in names
        if not meets(would_be[turn].decision, renamed.get(name, name), "served")
    ]
    # Most conversations lack nothing, and need no second replay.
    live = _of_turns(routers[0], turns[: lacking[-1][0] + 1], visible[0]) if lacking else []
    for turn, name in lacking:
        old, new = live[turn], would_be[turn]
        is_hidden = renamed.get(name, name) not in visible[1]
        if meets(old.decision, name, "served") and (is_hidden or _cause(old, new, name, "served", renamed)):
            return Loss(turn, name, old.decision, new.decision)
    return None
