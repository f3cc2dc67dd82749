from datetime import timedelta

from django.utils import timezone

from skills_app.models import Escalation
from tests.support.routes.rows import ADMIN, PEOPLE

# The viewer supervises, and the approver does not.
SUPERVISORS = {"viewer", *ADMIN}
PAGES = [
    ("GET", "escalations/", PEOPLE),
    ("GET POST", "escalations/{held}/", SUPERVISORS),
    ("POST", "admin/teams/{team}/supervisors/", ADMIN, {"supervisor": "{person}"}),
]
API = [
    ("GET", "escalations", PEOPLE),
    ("GET", "escalations/{held}", SUPERVISORS),
    ("POST", "escalations/{held}/allow", SUPERVISORS, {"note": "Fine."}),
    ("POST", "escalations/{held}/deny", SUPERVISORS, {"note": "Too much."}),
    ("GET PUT", "teams/{shop}/supervisors", ADMIN, {"supervisors": ["editor"]}),
    ("PUT DELETE", "teams/{shop}/supervisors/{username}", ADMIN),
]


def scene(cast):
    cast.shop.supervisors.add(cast.viewer)
    run, until = cast.queued_run("gift_wrap"), timezone.now() + timedelta(days=1)
    run.state, run.waiting_for, run.due_at = "waiting", "supervisor", until
    run.error = {"code": "escalated", "message": "Ask first.", "guard": "Large orders"}
    run.save()
    Escalation.objects.create(
        run=run,
        team=cast.shop,
        entry=run.tool,
        tool=run.tool,
        guard="Large orders",
        require="input.amount <= 500",
        arguments={"amount": 900},
        saw={"lookups.order.items": [{"price": 900}]},
        expires_at=until,
    )
    return {"held": run.pk}
