"""The page that lists a team's live rules in plain words, to read or to print for an auditor."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from console.web import labels
from console.web.shortcuts import actor, environment_named
from console.web.workflows.wording import Wording
from skills_app.actions import policy
from skills_app.models import Environment, Role, Team
from skills_app.queries import guards
from skills_app.queries.guards import LiveGuard, TeamRules


@require_safe
def team_rules(request: HttpRequest, environment: str, team: str = "") -> HttpResponse:
    user, shown = actor(request), environment_named(environment)
    teams = list(policy.teams(user))
    chosen = get_object_or_404(Team, slug=team) if team else guards.first_with_guards(shown, teams)
    context: dict[str, Any] = {
        "environment": shown,
        "environments": Environment.objects.all(),
        "teams": teams,
        "team": chosen,
        "now": timezone.now(),
    }
    if chosen:
        policy.require_role(user, Role.VIEWER, chosen)
        context |= _in_words(guards.of_team(shown, chosen), chosen, teams)
    return render(request, "guards/team_rules.html", context)


def _in_words(rules: TeamRules, team: Team, readable: list[Team]) -> dict[str, Any]:
    wording = Wording.of_skills(each.document for each in rules.release.skills.values())

    def guard(live: LiveGuard) -> dict[str, Any]:
        return {
            **live._asdict(),
            "words": wording.guard_parts(live.skill, live.guard),
            "outline": wording.guard_outline(live.guard),
            "otherwise": labels.OTHERWISE[live.guard.otherwise],
            "team": rules.teams[live.skill.team],
            "may_open": rules.teams[live.skill.team] in readable,
            "supervisors": rules.supervisors(live.skill.team),
            "approval": rules.approvals.get(live.skill_id),
        }

    return {
        "own": list(map(guard, rules.own)),
        "others": list(map(guard, rules.others)),
        "supervisors": rules.supervisors(team.slug),
        "is_on_trial": rules.is_on_trial,
        "confirmations": [
            {
                "tool": wording.tool(tool.name),
                "question": tool.confirm and wording.text(tool.confirm.text),
                "lookups": [wording.lookup(each) for each in tool.confirm.lookups] if tool.confirm else [],
                "approval": rules.approvals.get(skill.skill_id),
            }
            for skill, tool in rules.confirmations
        ],
        "facts": [
            {
                "tool": wording.tool(tool.name),
                "values": {name: wording.value(source) for name, source in tool.remember.items()},
                "approval": rules.approvals.get(skill.skill_id),
            }
            for skill, tool in rules.facts
        ],
    }
