"""Every guard on a tool, whoever owns it, as the tool's form and its live page list them."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from skills_app.actions.skills import toolbox
from skills_app.models import Environment
from skills_app.spec.guards import Guard
from skills_app.spec.skill import Skill

from . import guards


class ToolGuard(NamedTuple):
    # None for the draft that the form shows.
    skill_id: UUID | None
    skill: Skill
    guard: Guard
    # The environments in which it is live, exactly as it is here.
    live_in: list[Environment]


def on_tools_of_draft(document: Skill) -> dict[str, list[ToolGuard]]:
    """Returns, by tool, the guards in the team's drafts, and the live ones that differ from those."""
    names = [tool.name for tool in document.tools]
    drafts = [
        (None, document),
        *((each.skill_id, each.document) for each in toolbox.drafts_with_guards(document)),
    ]
    found = [ToolGuard(skill_id, skill, guard, []) for skill_id, skill in drafts for guard in skill.guards]
    for environment in Environment.objects.select_related("live") if names else ():
        for live in guards.on_tools(environment, names):
            same = (each for each in found if (each.skill.name, each.guard) == (live.skill.name, live.guard))
            if (listed := next(same, None)) is None:
                found.append(listed := ToolGuard(*live, []))
            listed.live_in.append(environment)
    return _by_tool(names, found)


def on_live_tools(environment: Environment, skill_id: UUID) -> dict[str, list[ToolGuard]]:
    names = [
        name for name, owner in guards.live_release(environment).by_tool.items() if owner.skill_id == skill_id
    ]
    return _by_tool(names, [ToolGuard(*each, [environment]) for each in guards.on_tools(environment, names)])


def _by_tool(names: Iterable[str], found: list[ToolGuard]) -> dict[str, list[ToolGuard]]:
    return {
        name: [each for each in found if name in each.skill.tools_guarded_by(each.guard)] for name in names
    }
