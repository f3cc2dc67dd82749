"""The top of a change's page: where it stands, its buttons, and what a reviewer must see first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from console.web import labels
from console.web.workflows.wording import tool_title
from skills_app.actions import policy
from skills_app.actions.errors import Conflict
from skills_app.actions.publishing import approvals, conflicts, lifecycle, publish, routing_check
from skills_app.actions.publishing.lifecycle import Step
from skills_app.models import Change, Check, Environment, Role, Team, User, Version
from skills_app.queries import guard_review, skills
from skills_app.spec.model_view import is_for_models
from skills_app.spec.scope import Scope
from skills_app.spec.skill import Skill, Tool

_NAMES_SHOWN = 8


def status_panel(user: User, change: Change) -> dict[str, Any]:
    check, steps = change.latest_check(), lifecycle.allowed_steps(user, change)
    status, is_under_way = lifecycle.status_of(change), change.state in Change.UNDER_WAY
    may_conflict = change.state in (*Change.IN_REVIEW, Change.State.CONFLICT)
    needed = approvals.outstanding(change) if is_under_way else None
    may_approve = Step.APPROVE in steps and bool(needed)
    is_last_approval = (
        may_approve and change.state == Change.State.OPEN and approvals.would_complete(change, user)
    )
    return {
        "change": change,
        "status": status,
        "check": check,
        "may": dict.fromkeys(steps, True),
        "needed": needed,
        "moved": conflicts.moved_skills(change) if may_conflict else [],
        "is_overdue": is_under_way and change.is_due and status != lifecycle.Status.BLOCKED,
        "is_under_way": is_under_way,
        "is_busy": change.state == Change.State.PUBLISHING
        or (is_under_way and check.status == Check.Status.PENDING),
        "is_barred": not approvals.eligible(change).filter(pk=user.pk).exists(),
        "may_edit": policy.has_role_in_change(user, Role.EDITOR, change),
        "may_approve": may_approve,
        "would_complete": is_last_approval and not change.publish_at and policy.is_party(user, change),
        "blocking_cases": len(routing_check.blocking_cases(change, check)),
        "taken_messages": _taken_messages(change),
        "guarded_teams": list(change.guarded_teams.all()),
        "promotions": _promotions(change) if Step.PROMOTE in steps else [],
        "why_not_undo": _why_not_undo(user, change) if Step.UNDO not in steps else "",
        "outlasted": publish.outlasted_by(change),
    }


def _taken_messages(change: Change) -> list[tuple[Any, int]]:
    lost = approvals.teams_losing_messages(change) if (teams := list(change.affected_teams.all())) else {}
    guarded = set(change.guarded_teams.all()) if teams else set()
    return [(team, lost.get(team, 0)) for team in teams if team in lost or team not in guarded]


def _promotions(change: Change) -> list[tuple[Environment, list[Any]]]:
    """Lists the environments that the change may go on to, with the skills whose work it would overwrite."""
    if change.environment.slug == Environment.PRODUCTION:
        return []
    promoted = change.promotions.filter(state__in=[*Change.UNDER_WAY, Change.State.PUBLISHED])
    others = Environment.objects.exclude(slug__in=[change.environment.slug, Environment.STAGING])
    return [
        (environment, conflicts.unseen_by_promotion(change, environment))
        for environment in others.exclude(pk__in=promoted.values("environment"))
    ]


def _why_not_undo(user: User, change: Change) -> str:
    if change.state == Change.State.PUBLISHED and policy.has_role_in_change(user, Role.APPROVER, change):
        try:
            lifecycle.require(user, change, Step.UNDO)
        except Conflict as refusal:
            return str(refusal)
    return ""


@dataclass(frozen=True)
class Highlight:
    text: str
    is_warning: bool = False


def highlights(change: Change) -> list[Highlight]:
    items = list(change.items.select_related("skill", "version", "replaces"))
    pairs = [item.documents for item in items]
    found = [*_guards(change), *_risk(change, pairs), *_ownership(pairs), *_offers(pairs)]
    for agent in change.environment.agents.prefetch_related("teams"):
        found += _gained_and_lost(agent.name, agent.scope(), pairs)
    if change.state in Change.UNDER_WAY:
        found += _without_supervisors(pairs)
        found += _returning(change, [item.version for item in items if item.version])
        switched_off = change.environment.switch_offs.filter(skill__in=change.items.values("skill"))
        if names := [str(each.skill) for each in switched_off.select_related("skill")]:
            text = _("%(skills)s is switched off, and stays off after this is published.")
            found.append(Highlight(text % {"skills": _first_names(names)}, is_warning=True))
    return sorted(found, key=lambda each: not each.is_warning)


def _guards(change: Change) -> Iterator[Highlight]:
    headlines = guard_review.headlines_of(change.latest_check())
    yield from (Highlight(each.text(_), is_warning=True) for each in headlines.weakened)
    yield from (Highlight(each.text(_)) for each in headlines.others[:_NAMES_SHOWN])
    if (more := len(headlines.others) - _NAMES_SHOWN) > 0:
        yield Highlight(
            _("More changes to guards, which loosen none, are below: %(number)s.") % {"number": more}
        )


def _without_supervisors(pairs: list[tuple[Skill | None, Skill | None]]) -> Iterator[Highlight]:
    asking = {
        after.team
        for _before, after in pairs
        if after and any((each.otherwise, each.mode) == ("escalate", "enforce") for each in after.guards)
    }
    for team in Team.objects.filter(slug__in=asking).exclude(supervisors__is_active=True):
        text = _(
            "%(team)s has no supervisor. Until an admin names one, only admins can answer its held calls."
        )
        yield Highlight(text % {"team": team})


def _risk(change: Change, pairs: list[tuple[Skill | None, Skill | None]]) -> Iterator[Highlight]:
    if change.lowered_tools:
        owners = {tool.name: after for _before, after in pairs if after for tool in after.tools}
        lowered = [
            tool_title(owners[name], name) if name in owners else name for name in change.lowered_tools
        ]
        text = _("%(tools)s claims less risk than it had, or than its method implies. An admin must approve.")
        yield Highlight(text % {"tools": _first_names(lowered)}, is_warning=True)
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
            values = {"tools": _first_names(names), "risk": labels.RISKS[risk]}
            yield Highlight(_("New with the risk “%(risk)s”: %(tools)s.") % values, is_warning=True)


def _ownership(pairs: list[tuple[Skill | None, Skill | None]]) -> Iterator[Highlight]:
    for before, after in pairs:
        shared = {tool.name: tool.shared_with for tool in before.tools} if before else {}
        for tool, title in _titled_tools(after):
            if teams := [team for team in tool.shared_with if team not in shared.get(tool.name, [])]:
                text = _("%(tool)s becomes usable in the workflows of %(teams)s.")
                yield Highlight(text % {"tool": title, "teams": _first_names(teams)}, is_warning=True)
        if before and after and before.team != after.team:
            values = {"skill": after.label, "old": before.team, "new": after.team}
            yield Highlight(_("%(skill)s moves from the team %(old)s to %(new)s.") % values, is_warning=True)


def _offers(pairs: list[tuple[Skill | None, Skill | None]]) -> Iterator[Highlight]:
    templates = {
        "always": _("%(skill)s will be offered with every message."),
        "never": _("%(skill)s will never be offered."),
        "matched": _("%(skill)s will be offered only when a message matches it."),
    }
    titles = skills.skill_titles() if any(each and each.needs for pair in pairs for each in pair) else {}
    for before, after in pairs:
        if after is None:
            continue
        old, values = before or Skill(name=after.name), {"skill": after.label}
        if old.offer != after.offer and (before or is_for_models(after)):
            yield Highlight(templates[after.offer] % values, bool(before) or after.offer == "always")
        if added := [titles.get(name, name) for name in after.needs if name not in old.needs]:
            text = _("Whenever %(skill)s is offered, agents will also get %(names)s.")
            yield Highlight(text % (values | {"names": _first_names(added)}))
        if dropped := [titles.get(name, name) for name in old.needs if name not in after.needs]:
            text = _("%(skill)s will no longer bring %(names)s with it.")
            yield Highlight(text % (values | {"names": _first_names(dropped)}), is_warning=True)
        if written := set(after.model_written).intersection(after.examples).difference(old.examples):
            text = _("New examples of %(skill)s that a model wrote: %(number)s.")
            yield Highlight(text % (values | {"number": len(written)}))


def _gained_and_lost(
    agent: str, scope: Scope, pairs: list[tuple[Skill | None, Skill | None]]
) -> Iterator[Highlight]:
    old, new = (_visible(scope, [pair[side] for pair in pairs]) for side in (0, 1))
    if gained := [new[name] for name in sorted(new.keys() - old)]:
        yield Highlight(
            _("The agent %(agent)s gains %(names)s.") % {"agent": agent, "names": _first_names(gained)}
        )
    if lost := [old[name] for name in sorted(old.keys() - new)]:
        yield Highlight(
            _("The agent %(agent)s loses %(names)s.") % {"agent": agent, "names": _first_names(lost)}, True
        )


def _visible(scope: Scope, skills: list[Skill | None]) -> dict[str, str]:
    """Returns the title of each tool that the scope shows, by its name."""
    views = filter(None, (scope.view(skill) for skill in skills if skill and is_for_models(skill)))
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
        yield Highlight(text % {"versions": _first_names(names)}, is_warning=True)


def _first_names(names: list[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    if len(names) <= _NAMES_SHOWN:
        return shown
    return _("%(names)s and %(number)s more") % {"names": shown, "number": len(names) - _NAMES_SHOWN}
