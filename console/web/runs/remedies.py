"""Advice for each cause of trouble, and the place where it is mended."""

from collections import Counter
from typing import Any, NamedTuple

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from skills_app.actions import policy
from skills_app.models import Cause, Connection, Environment, Role, Skill, User
from skills_app.queries import runs, to_mend
from skills_app.queries.runs import Trace


class Remedy(NamedTuple):
    symptom: Any
    action: Any
    # An id on the editor's page. {tool} is the tool's position. Without one, the runs say what to do.
    anchor: str = ""


REMEDIES: dict[str, Remedy] = {
    Cause.ARGUMENTS: Remedy(
        _("The model left out an argument, or gave a wrong one."),
        _("Explain the parameters"),
        "tools.{tool}.parameters",
    ),
    Cause.DESCRIPTION: Remedy(
        _("The model made up a tool, or went round in circles."), _("Reword when to use it"), "description"
    ),
    Cause.ROUTING: Remedy(
        _("The model needed a skill that routing had not picked."), _("Add example phrases"), "examples"
    ),
    Cause.UPSTREAM: Remedy(
        _("The service failed, or was too slow."),
        _("Set retries and fallbacks"),
        "more.tools.{tool}.fallback",
    ),
    Cause.CONNECTION: Remedy(
        _(
            "The service did not accept the connection: its credentials are wrong or missing, or its "
            "account is unpaid. An admin can mend that."
        ),
        _("Check the connection"),
        "tools.{tool}.binding.connection",
    ),
    Cause.REQUEST: Remedy(
        _(
            "The service turned the request down. Its path or fields may be wrong. If that is its usual "
            "way of saying no, add a rule for that reply."
        ),
        _("Check the request"),
        "tools.{tool}.binding.path",
    ),
    Cause.SETUP: Remedy(
        _(
            "The agent left out context that the tool needs, a tool that it uses is switched off, or a "
            "workflow went over a limit."
        ),
        _("See the failures"),
    ),
    to_mend.FAILURES: Remedy(_("Calls failed, even if a fallback then answered."), _("See the failures")),
    to_mend.GUARD: Remedy(
        _("A guard could not be worked out, and so stopped the call."), _("Check the guard"), "guards"
    ),
    to_mend.SCORES: Remedy(_("Its answers got poor scores."), _("Improve its rules"), "rules"),
    to_mend.UNMATCHED: Remedy(
        _("Users asked for something that no skill covers."), _("Give them to a skill")
    ),
}


def link_for(trouble: to_mend.Trouble, environment: Environment) -> str:
    """Returns where a trouble is mended. The tool to blame is found once the link is followed."""
    if trouble.skill is None:
        return reverse("messages", args=[environment.slug])
    if trouble.guard:
        return reverse("skill", args=[trouble.skill.pk], query={"guard": trouble.guard}, fragment="guards")
    return reverse("mend", args=[environment.slug, trouble.skill.pk, trouble.kind])


def usual_place(viewer: User, environment: Environment, skill: Skill, kind: str) -> str:
    """Returns the place to mend the tool that most often had this trouble of late, or else its runs."""
    cause, tool = kind if kind in Cause.values else "", ""
    if cause and (uses := runs.search_skill_uses(viewer, environment, skill.name, cause=cause)[0]):
        [(tool, _count)] = Counter(each.tool for each in uses).most_common(1)
        latest = runs.trace(viewer, next(each.run_id for each in uses if each.tool == tool))
        tool = (
            next((it.failed_tool for it in latest.uses if it.tool == tool and it.cause == cause), "") or tool
        )
    query = {"environment": environment.slug, "skill": skill.name, "cause": cause}
    if kind == to_mend.FAILURES:
        has_failed = runs.search_skill_uses(viewer, environment, skill.name, outcome="failed")[0]
        query["outcome"] = "failed" if any(not each.cause for each in has_failed) else "absorbed"
    return _place(viewer, environment, skill, kind, tool) or reverse("runs", query=query)


def for_trace(viewer: User, trace: Trace) -> list[dict[str, Any]]:
    blamed = {(use.skill, use.cause): use.failed_tool or use.tool for use in trace.uses if use.cause}
    skills = Skill.objects.in_bulk([name for name, _cause in blamed], field_name="name")
    return [
        {
            "skill": name,
            "remedy": REMEDIES[cause],
            "url": name in skills and _place(viewer, trace.run.environment, skills[name], cause, tool),
        }
        for (name, cause), tool in blamed.items()
    ]


def _place(viewer: User, environment: Environment, skill: Skill, kind: str, tool: str) -> str:
    """Returns the control that mends it, or nothing if there is none that the viewer may use."""
    anchor = REMEDIES[kind].anchor
    if "{tool}" in anchor:
        # A workflow's step may be another skill's tool.
        skill = Skill.objects.filter(tool_names=tool).first() or skill
    if not (anchor and policy.has_role(viewer, Role.EDITOR, skill.team)):
        return ""
    # The form shows the draft, in which the tool may have moved or gone.
    tools = skill.main_draft().document.tools
    position = next((at for at, each in enumerate(tools) if each.name == tool), None)
    if position is None:
        return reverse("skill", args=[skill.pk], fragment=None if "{tool}" in anchor else anchor)
    is_admins = kind == Cause.CONNECTION and policy.is_admin(viewer)
    if is_admins and (connection := Connection.objects.filter(name=tools[position].connection).first()):
        return reverse("connection-value", args=[connection.pk, environment.slug])
    return reverse("skill", args=[skill.pk], fragment=anchor.format(tool=position))
