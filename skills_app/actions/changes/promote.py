from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict
from skills_app.actions.locking import locked
from skills_app.models import Change, ChangeItem, Environment, User

from . import conflicts, lifecycle
from .opening import open_change


@transaction.atomic
def promote(actor: User, source: Change, environment: Environment) -> Change:
    """Aims the versions of a published change at another environment, for that one's own approvals."""
    environment = locked(environment)
    source.refresh_from_db()
    lifecycle.require(actor, source, Change.Step.PROMOTE)
    require_nothing_overwritten(source, environment)
    change = Change(
        environment=environment,
        title=source.title,
        note=source.note,
        submitter=actor,
        promoted_from=source,
        draft_kind=source.draft_kind,
        frozen_over=source.frozen_over,
        ends_at=source.ends_at,
    )
    items = [
        ChangeItem(skill=item.skill, version=item.version, draft_revision=item.draft_revision)
        for item in source.items.select_related("skill", "version")
    ]
    # Whoever submitted these versions stays barred from approving them. Whoever promotes them is not.
    barred = [] if source.promoted_from_id else [source.submitter_id]
    return open_change(change, items, [*barred, *source.authors.values_list("pk", flat=True)])


def require_nothing_overwritten(source: Change, environment: Environment) -> None:
    if skills := conflicts.unseen_by_promotion(source, environment):
        message = _(
            "%(skills)s changed in %(environment)s after this was written, and promoting would overwrite "
            "that. Merge it into the draft, and submit the draft instead."
        )
        names = ", ".join(skill.name for skill in skills[:20])
        raise Conflict(message % {"environment": environment, "skills": names})
