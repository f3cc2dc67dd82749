"""What a language model does with the test cases that a change may affect."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from skills_app.models import LanguageModel
from skills_app.routing.regression import turns_of
from skills_app.routing.router import Router
from skills_app.runtime.chat import offers
from skills_app.runtime.chat.language_model import Model
from skills_app.runtime.chat.rehearsal import Rehearsal, rehearse
from skills_app.spec import jsontext, model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.scope import WIDEST
from skills_app.spec.skill import Case, Skill, case_key

MOST_CHAINS, MOST_ANSWERS, _ANSWERS_A_SKILL = 100, 15, 5
_REHEARSALS_AT_ONCE = 4


@dataclass(frozen=True)
class _Stage:
    model: Model
    skills: dict[str, Skill]
    # The skills offered, by each case's key.
    routes: dict[str, list[str]]

    @classmethod
    def of(cls, model: Model, router: Router, cases: Collection[Case]) -> "_Stage":
        views = (WIDEST.view(each) for each in model_view.with_rules(router.skills.values()).values())
        skills = {each.name: each for view in views if view and (each := offers.runnable(view))}
        messages = [case.message for case in cases if not case.earlier]
        decisions = dict(zip(messages, router.route_many(messages), strict=True))
        decisions |= {case.key: router.replay(turns_of(case))[-1] for case in cases if case.earlier}
        return cls(model, skills, {key: [pick.name for pick in d.offered] for key, d in decisions.items()})

    def play(self, case: Case) -> Rehearsal:
        return rehearse(self.model, self.skills, self.routes[case.key], case)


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
    cases = {case.key: case for _name, case in (*chains, *reworded)}.values()
    before, after = (_Stage.of(row.client(), router, cases) for router in (live, would_be))

    def is_affected(name: str, case: Case) -> bool:
        routed = after.routes[case.key]
        return routed != before.routes[case.key] or any(each in changed for each in (name, *routed))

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
            **case.model_dump(include={"earlier"} if case.earlier else set()),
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


def chain_key(failed: JsonObject) -> tuple[str, str]:
    """Returns the skill and the key of the case whose expected calls failed."""
    return failed["skill"], case_key(failed["message"], failed.get("earlier", ()))


def _chain(calls: list[tuple[str, JsonObject]]) -> str:
    return " → ".join(f"{tool} {jsontext.dumps(arguments)}" for tool, arguments in calls) or "∅"
