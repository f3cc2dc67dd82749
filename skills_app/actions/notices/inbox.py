"""A person's own notices and settings. These concern nobody else, and so leave no audit row."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.errors import Forbidden
from skills_app.models import User
from skills_app.models.notices import Delivery, Event, Notice, NoticeSettings, Receipt

_BATCH = 500


def receipts(actor: User) -> QuerySet[Receipt]:
    """Returns the actor's receipts, without those of teams that they have left or no longer supervise."""
    own = Receipt.objects.filter(user=actor)
    if policy.is_admin(actor):
        return own
    of_notice = Notice.teams.through.objects.filter(notice=OuterRef("notice"))
    is_escalation = Q(notice__event=Event.ESCALATED)
    return own.filter(
        (~is_escalation & Q(Exists(of_notice.filter(team__in=policy.teams(actor)))))
        | (is_escalation & Q(Exists(of_notice.filter(team__in=policy.supervised_teams(actor)))))
    )


def listed(actor: User, *, only_unread: bool = False) -> QuerySet[Receipt]:
    rows = receipts(actor).filter(is_read=False) if only_unread else receipts(actor)
    return rows.select_related("notice__environment", "notice__actor", "notice__skill")


def unread_count(user: User) -> int:
    return receipts(user).filter(is_read=False).count()


def open_notice(actor: User, notice: Notice) -> None:
    """Marks a notice as read.

    Any member of its team may open it, since a link in a group chat also brings those who were not told.
    """
    policy.require_person(actor)
    own = policy.supervised_teams(actor) if notice.event == Event.ESCALATED else policy.teams(actor)
    if not (policy.is_admin(actor) or notice.teams.filter(pk__in=own).exists()):
        if notice.event == Event.ESCALATED:
            raise Forbidden(_("Only a supervisor of the guard's team can answer this."))
        raise Forbidden(_("This notice is for another team."))
    mark(actor, [notice.pk])


def mark(actor: User, notices: Iterable[int] | None = None, *, is_read: bool = True) -> None:
    """Marks these notices as read or unread or, with none named, all of them."""
    policy.require_person(actor)
    rows = Receipt.objects.filter(user=actor, is_read=not is_read)
    (rows if notices is None else rows.filter(notice__in=notices)).update(is_read=is_read)


def save_settings(actor: User, **values: Any) -> NoticeSettings:
    policy.require_person(actor)
    return NoticeSettings.objects.update_or_create(
        user=actor, defaults=values, create_defaults={"language": settings.EMAIL_LANGUAGE, **values}
    )[0]


def purge_notices() -> None:
    limit = timezone.now() - timedelta(days=settings.NOTICE_DAYS)
    while batch := list(Notice.objects.filter(created_at__lt=limit).values_list("pk", flat=True)[:_BATCH]):
        Notice.objects.filter(pk__in=batch).only("pk").delete()
    Delivery.objects.filter(notice=None, created_at__lt=limit).delete()
