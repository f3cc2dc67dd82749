"""How the latest releases fare: their skills' failures since, beside the week before."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from skills_app.actions import policy
from skills_app.actions.traces.counts import Counts
from skills_app.models import Change, Deployment, Environment, Role, Tally, User

_MOST_RELEASES, _WEEK = 5, timedelta(days=7)
# A person judges here, so it takes less to raise a flag than to stop a canary.
_FEWEST_FAILURES, _SMALLEST_RISE = 3, 10


@dataclass(frozen=True)
class Health:
    deployment: Deployment
    since: Counts
    before: Counts
    may_undo: bool

    @property
    def is_worse(self) -> bool:
        rise = (self.since.failure_percent or 0) - (self.before.failure_percent or 0)
        return self.since.failures >= _FEWEST_FAILURES and rise >= _SMALLEST_RISE


def of_latest(viewer: User, environment: Environment) -> list[Health]:
    """Of those that can still be undone by themselves, since none of their skills has moved again."""
    published = policy.deployments(viewer).filter(
        environment=environment,
        kind=Deployment.Kind.PUBLISH,
        change__state=Change.State.PUBLISHED,
        created_at__gte=timezone.now() - 2 * _WEEK,
    )
    moved_again = published.filter(
        change__items__skill__live_in__environment=environment,
        change__items__skill__live_in__moved_in__gt=F("number"),
    )
    latest = published.exclude(pk__in=moved_again.values("pk")).select_related("change", "actor")
    deployments = list(latest.defer("moves")[:_MOST_RELEASES])
    undoable = policy.changes(viewer, Role.APPROVER).filter(pk__in=[each.change_id for each in deployments])
    return [Health(each, *_counts(viewer, each), each.change in undoable) for each in deployments]


def _counts(viewer: User, deployment: Deployment) -> tuple[Counts, Counts]:
    tallies = Tally.objects.filter(
        environment=deployment.environment_id,
        day__gte=(deployment.created_at - _WEEK).date(),
        skill__in=policy.skills(viewer).filter(change_items__change=deployment.change_id),
    )
    # A trial's uses belong to neither side.
    trials = Deployment.objects.filter(environment=deployment.environment_id, kind=Deployment.Kind.CANARY)
    tallies = tallies.exclude(release__in=trials.values("number"))
    since, before = (
        tallies.filter(release__gte=deployment.number),
        tallies.filter(release__lt=deployment.number),
    )
    return Counts.sum_of(since), Counts.sum_of(before)
