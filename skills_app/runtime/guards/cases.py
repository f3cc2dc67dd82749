"""Runs a skill's guard tests, with no outside call, for the form, the API and the checks."""

from collections.abc import Iterator, Mapping

from skills_app.spec.guard_checks import of_guard
from skills_app.spec.guards import Guard, GuardCase
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill, Tool

from .verdicts import Verdict, judge_case


def run_guard_case(skill: Skill, guard: Guard, case: GuardCase, tools: Mapping[str, Tool]) -> Verdict:
    name = case.tool or next(iter(skill.tools_guarded_by(guard)), "")
    return judge_case(guard, case, tools.get(name))


def failures(skill: Skill, tools: Mapping[str, Tool]) -> Iterator[Problem]:
    for index, guard in enumerate(skill.guards):
        for position, case in enumerate(guard.cases):
            verdict = run_guard_case(skill, guard, case, tools)
            if verdict.passed == case.allowed:
                continue
            if verdict.reason:
                template = _("The test “%(title)s” cannot run: %(reason)s")
            elif case.allowed:
                template = _("The test “%(title)s” expects the call to be allowed, but the guard stops it.")
            else:
                template = _("The test “%(title)s” expects the call to be stopped, but the guard allows it.")
            title, path = case.title or position + 1, ("cases", position, "allowed")
            yield of_guard(problem(template, *path, title=title, reason=verdict.reason), guard, index)
