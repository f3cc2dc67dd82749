"""The values that a guard saw in a recorded call, as a test of that guard."""

from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from skills_app.actions.runs.context import InstalledRunContext
from skills_app.models import Run, Skill, User
from skills_app.runtime.guards import records
from skills_app.spec.guards import GuardCase

from . import runs


def recorded_case(
    viewer: User, run_id: UUID, skill: str, guard: str, step: str = ""
) -> tuple[Skill, GuardCase]:
    """Returns the guard's skill, and a test that expects the verdict of that step, or else of the last."""
    trace = runs.trace(viewer, run_id)
    for call in reversed(records.calls_in(trace.steps, trace.run.context)):
        for verdict in call.verdicts:
            if (verdict.skill, verdict.title) == (skill, guard) and step in ("", call.step):
                title = _("A call on %(day)s") % {"day": call.now.date().isoformat()}
                return _skill_named(skill, trace.run), call.as_case(verdict).model_copy(
                    update={"title": title}
                )
    raise Http404


def _skill_named(name: str, run: Run) -> Skill:
    """Finds the skill by the name that it had for the run, which its draft may no longer have."""
    if released := InstalledRunContext(run).release.skills.get(name):
        return get_object_or_404(Skill, pk=released.skill_id)
    live = Skill.objects.filter(live_in__version__name=name)
    return Skill.objects.filter(name=name).first() or get_object_or_404(live.distinct()[:1])
