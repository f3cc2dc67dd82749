"""What a change does to every team's test cases and recent real messages, in routing and with a model."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache

from skills_app.actions.routing import encoders, indexes, live_index
from skills_app.actions.routing.lint import of_change
from skills_app.models import Agent, Change, Check, Environment, LanguageModel, release_cache
from skills_app.models.release_cache import LoadedRelease
from skills_app.routing import regression
from skills_app.routing.progress import Progress, part_of
from skills_app.routing.router import Router
from skills_app.runtime.chat import offers
from skills_app.runtime.chat.language_model import Model
from skills_app.runtime.chat.rehearsal import Rehearsal, rehearse
from skills_app.spec import jsontext
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.scope import WIDEST
from skills_app.spec.skill import Case, Skill

MESSAGES_REPLAYED = 1_000

MOST_CHAINS, MOST_ANSWERS, _ANSWERS_A_SKILL = 100, 15, 5
_REHEARSALS_AT_ONCE = 4


@dataclass(frozen=True)
class _Side:
    release: LoadedRelease
    router: Router


def check_routing(check: Check, progress: Progress) -> JsonObject:
    """Works out the check's `gate`, `replay`, `rehearsals` and `lint`."""
    encoder, environment = encoders.current(), check.change.environment
    base = environment.deployments.filter(number=check.base_number).first()
    live = release_cache.load(base.release_id) if base else release_cache.EMPTY
    would_be = release_cache.load(check.release_id)
    # Both with one encoder, so that only the change can move a message.
    live_key = indexes.ensure(live.documents, encoder, part_of(progress, 0, 0.1))
    key = indexes.ensure(would_be.documents, encoder, part_of(progress, 0.1, 0.6))
    live_index.assign_encoder(check.release, encoder.name)
    before = _Side(live, indexes.router(live.documents, live_key, caching=True))
    after = _Side(would_be, indexes.router(would_be.documents, key, caching=True))

    names = {each.skill_id: name for name, each in would_be.skills.items()}
    renamed = {old: new for old, each in live.skills.items() if (new := names.get(each.skill_id, old)) != old}
    report = regression.compare(before.router, after.router, part_of(progress, 0.6, 0.8), renamed=renamed)
    replay = _replay(environment, before, after, renamed, part_of(progress, 0.8, 0.95))
    touched = set(check.change.items.values_list("skill", flat=True))
    changed = [each.document for each in would_be.skills.values() if each.skill_id in touched]
    lint = of_change(changed, check.release_id, indexes.load(key))
    rehearsed = rehearse_cases(before.router, after.router, [each.name for each in changed], renamed)
    return {
        "rehearsals": rehearsed,
        "gate": report.as_json(),
        "replay": replay,
        "lint": [asdict(each) for each in lint],
    }


def blocking_cases(change: Change, check: Check) -> list[tuple[str, str]]:
    """Returns the skill and message of each case that blocks, less those that an admin has let through."""
    by_routing = [(case.skill, case.message) for case in check.report.blocking] if check.report else []
    chains = check.rehearsals["failed"] if check.rehearsals else []
    blocking = dict.fromkeys(
        [*by_routing, *((each["skill"], each["message"]) for each in chains if each["blocks"])]
    )
    allowed = {tuple(case) for each in change.overrides.all() for case in each.cases} if blocking else set()
    return [case for case in blocking if case not in allowed]


def _replay(
    environment: Environment, before: _Side, after: _Side, renamed: dict[str, str], progress: Progress
) -> JsonObject:
    @cache
    def visible_to(agent_id: int) -> tuple[set[str], set[str]]:
        scope = Agent.objects.get(pk=agent_id).scope()
        old, new = ({s.name for s in side.release.documents if scope.view(s)} for side in (before, after))
        return old, new

    # A follow-up means nothing without its conversation.
    recent = environment.messages.filter(is_follow_up=False).values_list("pk", "agent", "text")
    rows = list(recent[:MESSAGES_REPLAYED])
    texts = [text for _pk, _agent, text in rows]
    moved = []
    weighed = zip(rows, before.router.weigh(texts), after.router.weigh(texts, progress), strict=True)
    for (pk, agent_id, _text), old, new in weighed:
        seen_before, seen_after = visible_to(agent_id)
        was = before.router.decide(old, visible=seen_before)
        would_be = after.router.decide(new, visible=seen_after)
        if (was.first and renamed.get(was.first, was.first)) != would_be.first:
            # By id, so that the text goes when the message expires.
            moved.append({"message": pk, "before": was.as_json(), "after": would_be.as_json()})
    return {"replayed": len(rows), "moved": moved}


@dataclass(frozen=True)
class _Stage:
    model: Model
    skills: dict[str, Skill]
    # The skills served for each message.
    routes: dict[str, list[str]]

    @classmethod
    def of(cls, model: Model, router: Router, messages: Collection[str]) -> "_Stage":
        views = (WIDEST.view(each) for each in router.skills.values())
        skills = {each.name: each for view in views if view and (each := offers.runnable(view))}
        decisions = zip(messages, router.route_many(list(messages)), strict=True)
        return cls(
            model, skills, {message: [pick.name for pick in each.served] for message, each in decisions}
        )

    def play(self, case: Case) -> Rehearsal:
        return rehearse(self.model, self.skills, self.routes[case.message], case)


def rehearse_cases(
    live: Router, would_be: Router, changed: Collection[str], renamed: dict[str, str]
) -> JsonObject | None:
    """Puts the affected test cases to a language model.

    Raises ModelError, so that a change is never passed because its cases could not run.
    """
    live_skills = {renamed.get(name, name): each for name, each in live.skills.items()}
    chains = [
        (skill.name, case)
        for skill in would_be.skills.values()
        for case in skill.cases
        if case.calls is not None
    ]
    reworded = [
        (name, case)
        for name in changed
        if name in would_be.skills
        and name in live_skills
        and would_be.skills[name].rules != live_skills[name].rules
        for case in [each for each in would_be.skills[name].cases if each.expect != "not_served"][
            :_ANSWERS_A_SKILL
        ]
    ][:MOST_ANSWERS]
    if not (chains or reworded) or (row := LanguageModel.objects.first()) is None:
        return None
    messages = {case.message for _name, case in (*chains, *reworded)}
    before, after = (_Stage.of(row.client(), router, messages) for router in (live, would_be))

    def is_affected(name: str, case: Case) -> bool:
        routed = after.routes[case.message]
        return routed != before.routes[case.message] or any(each in changed for each in (name, *routed))

    def verdict(owned: tuple[str, Case]) -> JsonObject | None:
        name, case = owned
        expected = case.calls or []
        # A model's choices vary, so one miss proves nothing.
        if after.play(case).fits(expected) or (second := after.play(case)).fits(expected):
            return None
        is_old = name in live_skills and case in live_skills[name].cases
        return {
            "skill": name,
            "message": case.message,
            "expected": _chain([(each.tool, each.arguments) for each in expected]),
            "actual": _chain(second.calls),
            "blocks": not is_old or any(before.play(case).fits(expected) for _try in range(2)),
        }

    def answers(owned: tuple[str, Case]) -> JsonObject:
        name, case = owned
        return {
            "skill": name,
            "message": case.message,
            "before": before.play(case).answer,
            "after": after.play(case).answer,
        }

    affected = sorted(
        (each for each in chains if is_affected(*each)), key=lambda each: each[0] not in changed
    )
    with ThreadPoolExecutor(_REHEARSALS_AT_ONCE) as pool:
        failed = list(filter(None, pool.map(verdict, affected[:MOST_CHAINS])))
        compared = list(pool.map(answers, reworded))
    return {
        "ran": len(affected[:MOST_CHAINS]),
        "affected": len(affected),
        "failed": failed,
        "answers": compared,
    }


def _chain(calls: list[tuple[str, JsonObject]]) -> str:
    return " → ".join(f"{tool} {jsontext.dumps(arguments)}" for tool, arguments in calls) or "∅"
