"""The dashboard, the search for runs, and one run's page."""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from console.web.routing.views import misrouted_form, misrouted_runs
from console.web.shortcuts import actor, environment_named, skill_for, zone_of
from skills_app.actions import policy
from skills_app.models import Cause, Deployment, Environment, Role, SkillUse
from skills_app.queries import runs, skills
from skills_app.queries.dashboard import Counts, figures, start_of

from . import remedies, traces
from .forms import Paging, RunFilter

WIDTH, HEIGHT = 720, 130
PARTS = ("succeeded", "absorbed", "refused", "failed")
_PERIODS = ("7", "30", "90")
_SKILLS_A_CAUSE = 4
# Of a chart's width on a phone, what the label of a release's mark takes.
_LABEL_PERCENT = 12


@dataclass(frozen=True)
class Bar:
    x: float
    width: float
    counts: Counts
    # The name, top and height of each part.
    parts: list[tuple[str, float, float]]


@require_safe
def dashboard(request: HttpRequest, environment: str) -> HttpResponse:
    viewer, where = actor(request), environment_named(environment)
    days = asked if (asked := request.GET.get("days", "")) in _PERIODS else _PERIODS[1]
    skill = request.GET.get("skill", "").replace("\x00", "")
    found = figures(viewer, where, int(days), skill, zone := zone_of(request))
    editable = policy.skills(viewer, Role.EDITOR).filter(pk__in=[row["skill"] for row in found.by_skill])
    context = {
        "environment": where,
        "environments": Environment.objects.all(),
        "days": days,
        "periods": _PERIODS,
        "skill": skill,
        "total": found.total,
        "outcomes": {name: SkillUse.Outcome(name).label for name in PARTS},
        "uses_chart": _bar_chart(found.by_day),
        "time_chart": _bar_chart(found.by_day, ("mean_ms",)),
        "saved_chart": _bar_chart(found.by_day, ("tokens_saved",)),
        "zone": zone,
        "marks": _marks(found.by_day, found.releases),
        "by_skill": _with_bars(found.by_skill),
        "by_release": _with_bars(found.by_release),
        "by_guard": found.by_guard,
        "editable": set(editable.values_list("pk", flat=True)),
        "misrouted": misrouted_runs(viewer, where, start_of(int(days), zone), skill),
        "titles": skills.skill_titles,
        "causes": [
            (cause, remedies.REMEDIES[cause], found.total[cause], _most_to_blame(found.by_skill, cause))
            for cause in Cause
            if found.total[cause]
        ],
    }
    return render(request, "runs/dashboard.html", context)


@require_safe
def mend(request: HttpRequest, environment: str, id: UUID, kind: str) -> HttpResponse:
    skill = skill_for(request, id)
    if kind not in remedies.REMEDIES:
        raise Http404
    return redirect(remedies.usual_place(actor(request), environment_named(environment), skill, kind))


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    form, paging, viewer = RunFilter(request.GET), Paging(request.GET), actor(request)
    is_valid = form.is_valid() and paging.is_valid()
    found, before = (
        runs.search_skill_uses(viewer, **form.cleaned_data, **paging.cleaned_data) if is_valid else ([], None)
    )
    context = {
        "form": form,
        "rows": [(each, runs.message_of(each.run)) for each in found],
        "before": before,
        "names": policy.skills(viewer).filter(removed_at=None).values_list("name", "title")[:500],
    }
    return render(request, "runs/runs.html", context)


@require_safe
def run_page(request: HttpRequest, id: UUID) -> HttpResponse:
    viewer = actor(request)
    trace = runs.trace(viewer, id)
    context = traces.context(viewer, trace) | {"misrouted_form": misrouted_form(viewer, trace)}
    if trace.decision and trace.run.agent_id:
        same = policy.messages(viewer, Role.EDITOR).filter(
            agent=trace.run.agent_id, session=trace.run.session
        )
        context["real_message"] = same.filter(
            text=trace.run.arguments["message"].replace("\x00", " ").strip()
        ).first()
    return render(request, "runs/run.html", context)


@require_safe
def run_file(request: HttpRequest, id: UUID, file: UUID) -> HttpResponse:
    found = runs.file(actor(request), id, file)
    return HttpResponse(found.content, headers=found.download_headers)


def _bar_chart(rows: list[Counts], names: tuple[str, ...] = PARTS) -> dict[str, Any]:
    highest = max((sum(row[name] or 0 for name in names) for row in rows), default=0)
    step, drawn = WIDTH / max(len(rows), 1), []
    for index, row in enumerate(rows):
        top, parts = float(HEIGHT), []
        for name in names:
            if row[name]:
                top -= (height := HEIGHT * row[name] / highest)
                parts.append((name, round(top, 1), round(height, 1)))
        drawn.append(Bar(round(step * (index + 0.15), 1), round(step * 0.7, 1), row, parts))
    return {"bars": drawn, "highest": highest, "first": rows[0], "last": rows[-1]}


def _marks(days: list[Counts], releases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns a mark for each day with a release. One that is near the next shares its label."""
    marks: list[dict[str, Any]] = []
    for day, same_day in groupby(releases, itemgetter("day")):
        percent = round(100 * ((day - days[0]["day"]).days + 0.5) / len(days), 2)
        own = [
            each
            | {
                "title": each["title"]
                if each["kind"] == Deployment.Kind.PUBLISH
                else Deployment.Kind(each["kind"]).label
            }
            for each in same_day
        ]
        first = own[0]["release"]
        if marks and percent - marks[-1]["percent"] < _LABEL_PERCENT:
            first = marks[-1].pop("first")
        marks.append({"percent": percent, "first": first, "last": own[-1], "releases": own})
    return marks


def _shares(row: Counts, whole: int) -> list[tuple[str, float, float]]:
    """Returns the name, start and length of each part of one horizontal bar, in percent of `whole`."""
    start, parts = 0.0, []
    for name in PARTS:
        parts.append((name, round(start, 1), round(length := 100 * row[name] / max(whole, 1), 1)))
        start += length
    return parts


def _with_bars(rows: list[Counts]) -> list[Counts]:
    most = max((row["uses"] for row in rows), default=0)
    return [row | {"bar": _shares(row, most)} for row in rows]


def _most_to_blame(rows: list[Counts], cause: str) -> list[tuple[Counts, int]]:
    return sorted(((row, row[cause]) for row in rows if row[cause]), key=lambda each: -each[1])[
        :_SKILLS_A_CAUSE
    ]
