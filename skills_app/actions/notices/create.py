"""Creating a notice: its readers' receipts, and a delivery for each mailbox and webhook that wants it."""

from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from skills_app.models import Membership, User
from skills_app.models.notices import Delivery, Event, Notice, Receipt, Webhook

_MOST_CHARACTERS = 5000
_BETWEEN_HAND_OVER_EMAILS = timedelta(hours=1)


def notify_people(notice: Notice, teams: set[int], audience: QuerySet[User]) -> None:
    notice.teams.add(*teams)
    may_see = Q(is_admin=True) | Q(pk__in=Membership.objects.filter(team__in=teams).values("user"))
    if notice.event == Event.ESCALATED:
        may_see = Q(is_admin=True) | Q(supervised_teams__in=teams)
    people = set(audience.filter(may_see, is_active=True).values_list("pk", flat=True)) - {notice.actor_id}
    Receipt.objects.bulk_create(Receipt(notice=notice, user_id=person) for person in people)
    if settings.SENDS_EMAIL:
        Delivery.objects.bulk_create(
            Delivery(notice=notice, user=person, due_at=timezone.now())
            for person in _to_email(notice, people)
        )
    post_to_webhooks(notice, webhooks_for(notice.event, notice.environment_id, teams))


def post_to_webhooks(notice: Notice, webhooks: Iterable[Webhook]) -> None:
    Delivery.objects.bulk_create(
        Delivery(notice=notice, webhook=webhook, due_at=timezone.now()) for webhook in webhooks
    )


def webhooks_for(event: str, environment_id: int, teams: set[int]) -> list[Webhook]:
    wanting = Webhook.objects.filter(
        Q(teams=None) | Q(teams__in=teams),
        Q(environments=None) | Q(environments=environment_id),
        is_active=True,
    )
    return [webhook for webhook in wanting.distinct() if event in (webhook.events or [event])]


def storable_text(text: str) -> str:
    """Makes any text fit for the database, so that a notice never fails the work that it tells of."""
    return text[:_MOST_CHARACTERS].replace("\x00", " ").encode(errors="replace").decode()


def _to_email(notice: Notice, people: set[int]) -> QuerySet[User]:
    willing = User.objects.filter(pk__in=people).exclude(email="").exclude(notice_settings__wants_email=False)
    if notice.event != Event.HANDED_OVER:
        return willing
    lately = Delivery.objects.filter(
        user__in=people,
        notice__event=Event.HANDED_OVER,
        notice__created_at__gt=timezone.now() - _BETWEEN_HAND_OVER_EMAILS,
    )
    return willing.exclude(pk__in=lately.values("user"))
