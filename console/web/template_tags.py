"""The filters and tags that every template has."""

import secrets
from collections.abc import Container, Mapping
from datetime import datetime
from typing import Any

from django import template
from django.db.models import Model
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext

from skills_app.actions import revisions
from skills_app.actions.publishing import lifecycle
from skills_app.actions.workers.presence import Activity, activity_of
from skills_app.models import Change, Draft, Run
from skills_app.models.workers import Job
from skills_app.routing.decisions import Decision
from skills_app.spec import jsontext
from skills_app.spec.guards import Guard
from skills_app.spec.masking import mask
from skills_app.spec.problems import Problem
from skills_app.spec.skill import Skill

from . import labels
from .workflows.wording import Wording

register = template.Library()


@register.filter
def as_json(value: Any) -> str:
    return jsontext.dumps(value, indent=2)


@register.filter
def as_text(value: Any) -> str:
    return jsontext.as_text(value)


@register.filter
def worded(problem: Problem) -> str:
    return problem.text(gettext)


@register.filter
def moment(value: datetime) -> SafeString:
    """Renders a time, which the page's script shows in the viewer's zone."""
    return format_html('<time datetime="{}">{}</time>', value.isoformat(), f"{value:%Y-%m-%d %H:%M} UTC")


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("console/icons.svg"), name
    )


@register.simple_block_tag(takes_context=True)
def section(context: template.Context, content: str, name: str, label: str, **options: Any) -> str:
    """Folds a part of the skill form under its label and summary. `editor/section.html` has the options."""
    gist = context["form"].summaries.get(name, "")
    return render_to_string(
        "editor/section.html", {"content": content, "name": name, "label": label, "gist": gist, **options}
    )


@register.simple_tag
def form_id() -> SafeString:
    """Renders a random id that tells one drawing of a form from the next, for `resubmission.once_only`."""
    return format_html('<input type="hidden" name="form_id" value="{}">', secrets.token_urlsafe(12))


@register.simple_tag
def revision_of(row: Model) -> SafeString:
    """Renders the hidden field of an `EditForm`, for a form that is written by hand."""
    return format_html('<input type="hidden" name="revision" value="{}">', revisions.revision_of(row))


@register.filter
def why(decision: Decision) -> Problem:
    """Returns the reason that put the first skill first, or why there is none."""
    return decision.served[0].reason if decision.served else decision.reason


@register.filter
def masked(text: str) -> str:
    return mask(text)


@register.filter
def percent_of(part: int, whole: int) -> int:
    """Returns the percentage rounded down, so that 100 means all."""
    return 100 * part // whole


@register.filter
def expectation(expect: str) -> str:
    return str(labels.EXPECTATIONS[expect])


@register.filter
def title_in(name: str, titles: Mapping[str, str]) -> str:
    return titles.get(name, name)


@register.filter
def in_words(guard: Guard, skill: Skill) -> str:
    return Wording().guard(skill, guard)


@register.filter
def is_in(value: object, values: Container[object]) -> bool:
    return value in values


@register.filter
def value_for(values: Mapping[str, Any], key: str) -> Any:
    return values.get(key)


@register.filter
def status_of(change: Change) -> lifecycle.Status:
    return lifecycle.status_of(change)


@register.filter
def draft_query(kind: str) -> str:
    """Returns the query that keeps a skill's address on the same draft."""
    return f"?draft={kind}" if kind == Draft.Kind.QUICK_FIX else ""


@register.inclusion_tag("parts/activity.html")
def activity(work: Run | Job, label: str) -> dict[str, Any]:
    """Shows the label and the progress, or else what the work waits for."""
    percent = work.percent_done if isinstance(work, Job) else None
    return {"activity": activity_of(work), "label": label, "percent": percent}


@register.filter
def unless_idle(word: str, work: Run | Job) -> str:
    """Replaces a word such as "Checking" with what the work waits for, while no worker is doing it."""
    found = activity_of(work)
    return word if found is None or found == Activity.RUNNING else str(found.label)
