"""The fields that a tool's recent results had, for a tool that declares none."""

from skills_app.models import Step
from skills_app.spec import schemas
from skills_app.spec.jsontext import JsonObject

_SAMPLES = 8
# Steps have no index by tool, so the search for one that was never called must end somewhere.
_RECENT_STEPS = 20_000


def recent_fields(tool: str) -> JsonObject:
    """Returns a schema of names and types, which holds none of the results' values."""
    newest = Step.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    steps = Step.objects.filter(pk__gt=newest - _RECENT_STEPS, tool=tool, state=Step.State.SUCCEEDED)
    return schemas.fields_seen(list(steps.order_by("-pk").values_list("result", flat=True)[:_SAMPLES]))
