"""What a reviewer must see first: risk, which agents see a skill, and work that was undone before."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from skills_app.models import Change, Version
from skills_app.spec.scope import Scope
from skills_app.spec.skill import Skill, Tool

from . import labels
from .workflows.wording import tool_title

_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Highlight:
    text: str
    is_warning: bool = False


def highlights(change: Change) -> list[Highlight]:
    items = list(change.items.select_related("skill", "version", "replaces"))
    pairs = [item.documents for item in items]
    found = [*_risk(change, pairs), *_ownership(pairs)]
    for agent in change.environment.agents.prefetch_related("teams"):
        found += _sight(agent.name, agent.scope(), pairs)
    if change.state in Change.UNDER_WAY:
        found += _returning(change, [item.version for item in items if item.version])
        masked = change.environment.switch_offs.filter(skill__in=change.items.values("skill"))
        if names := [str(each.skill) for each in masked.select_related("skill")]:
            text = _("%(skills)s is switched off, and stays off after this is published.")
            found.append(Highlight(text % {"skills": _some(names)}, is_warning=True))
    return sorted(found, key=lambda each: not each.is_warning)


def _risk(change: Change, pairs: list[tuple[Skill | None, Skill | None]]) -> Iterator[Highlight]:
    if change.lowered_tools:
        owners = {tool.name: after for _before, after in pairs if after for tool in after.tools}
        lowered = [
            tool_title(owners[name], name) if name in owners else name for name in change.lowered_tools
        ]
        text = _("%(tools)s claims less risk than it had, or than its method implies. An admin must approve.")
        yield Highlight(text % {"tools": _some(lowered)}, is_warning=True)
    new_tools: dict[str, list[str]] = {"destructive": [], "write": []}
    for before, after in pairs:
        old_risks = {tool.name: tool.risk for tool in before.tools} if before else {}
        for tool, title in _titled_tools(after):
            if tool.name not in old_risks:
                new_tools.get(tool.risk, []).append(title)
            elif (old := old_risks[tool.name]) != tool.risk:
                values = {"tool": title, "old": labels.RISKS[old], "new": labels.RISKS[tool.risk]}
                yield Highlight(_("The risk of %(tool)s goes from “%(old)s” to “%(new)s”.") % values, True)
    for risk, names in new_tools.items():
        if names:
            values = {"tools": _some(names), "risk": labels.RISKS[risk]}
            yield Highlight(_("New with the risk “%(risk)s”: %(tools)s.") % values, is_warning=True)


def _ownership(pairs: list[tuple[Skill | None, Skill | None]]) -> Iterator[Highlight]:
    for before, after in pairs:
        shared = {tool.name: tool.shared_with for tool in before.tools} if before else {}
        for tool, title in _titled_tools(after):
            if teams := [team for team in tool.shared_with if team not in shared.get(tool.name, [])]:
                text = _("%(tool)s becomes usable in the workflows of %(teams)s.")
                yield Highlight(text % {"tool": title, "teams": _some(teams)}, is_warning=True)
        if before and after and before.team != after.team:
            values = {"skill": after.label, "old": before.team, "new": after.team}
            yield Highlight(_("%(skill)s moves from the team %(old)s to %(new)s.") % values, is_warning=True)


def _sight(agent: str, scope: Scope, pairs: list[tuple[Skill | None, Skill | None]]) -> Iterator[Highlight]:
    old, new = (_visible(scope, [pair[side] for pair in pairs]) for side in (0, 1))
    if gained := [new[name] for name in sorted(new.keys() - old)]:
        yield Highlight(_("The agent %(agent)s gains %(names)s.") % {"agent": agent, "names": _some(gained)})
    if lost := [old[name] for name in sorted(old.keys() - new)]:
        yield Highlight(
            _("The agent %(agent)s loses %(names)s.") % {"agent": agent, "names": _some(lost)}, True
        )


def _visible(scope: Scope, skills: list[Skill | None]) -> dict[str, str]:
    """The title of each tool that the scope shows, by its name."""
    views = filter(None, (scope.view(skill) for skill in skills if skill))
    return {
        name: tool_title(view, name)
        for view in views
        for name in [tool.name for tool in view.tools] or [view.name]
    }


def _titled_tools(skill: Skill | None) -> list[tuple[Tool, str]]:
    return [(tool, tool_title(skill, tool.name)) for tool in skill.tools] if skill else []


def _returning(change: Change, versions: list[Version]) -> Iterator[Highlight]:
    # By content, since restoring an undone version makes a new one.
    earlier = Version.objects.filter(
        change_items__change__in=change.environment.changes.filter(state=Change.State.REVERTED),
        content_hash__in=[each.content_hash for each in versions],
    ).distinct()
    if names := [str(each) for each in earlier.defer("text")]:
        text = _("This brings back %(versions)s, which was published before and then undone.")
        yield Highlight(text % {"versions": _some(names)}, is_warning=True)


def _some(names: list[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    if len(names) <= _NAMES_SHOWN:
        return shown
    return _("%(names)s and %(number)s more") % {"names": shown, "number": len(names) - _NAMES_SHOWN}
