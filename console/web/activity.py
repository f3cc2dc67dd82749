"""Template tags that show work as running only while a worker is doing it."""

from typing import Any

from django import template

from skills_app.actions.activity import Activity, activity_of
from skills_app.models import Run
from skills_app.models.jobs import Job

register = template.Library()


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
