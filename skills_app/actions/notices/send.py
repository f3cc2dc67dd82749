"""Sending notices by email and webhook. Each receiver has its own thread, so a slow one delays no other."""

import logging
import smtplib
import threading
from datetime import timedelta
from email.utils import parseaddr
from uuid import uuid4

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from skills_app.models import User
from skills_app.models.encryption import KeyUnavailable
from skills_app.models.notices import Delivery, Notice, NoticeSettings, Webhook
from skills_app.runtime import webhooks
from skills_app.runtime.webhooks import Undelivered

from . import create, inbox, wording

# After each failure in turn.
RETRY_SECONDS = (10, 60, 300, 1800, 7200, 21600)
SEND_SECONDS = 10
# Longer than any attempt, so it needs no renewing.
_LEASE = timedelta(minutes=2)
_LONGEST_PAUSE = 3600

logger = logging.getLogger(__name__)
# By webhook. None stands for the mail server.
_senders: dict[int | None, threading.Thread] = {}


def send_notice_email(notice: Notice, person: User, message_id: str) -> None:
    chosen = NoticeSettings.of(person)
    # Hours may have passed since the first attempt.
    if not (chosen.wants_email and person.email and inbox.receipts(person).filter(notice=notice).exists()):
        raise Undelivered("The person no longer gets this notice by email.", may_pass=False)
    if not settings.SENDS_EMAIL:
        raise Undelivered("The worker has no SKILL_CONSOLE_EMAIL_URL.", may_pass=True)
    with translation.override(chosen.language):
        message = wording.message(notice, message_id)
        footer = _("You can turn these emails off in your notice settings.")
    sender_domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    email = EmailMessage(
        f"[Skill Console] {message.headline}",
        "\n\n".join(filter(None, [message.headline, *message.lines, message.link, f"-- \n{footer}"])),
        to=[person.email],
        headers={"Message-ID": f"<{message_id}@{sender_domain}>", "Auto-Submitted": "auto-generated"},
    )
    try:
        email.send()
    except (OSError, ValueError) as error:
        raise Undelivered(f"{type(error).__name__}: {error}", may_pass=_is_temporary(error)) from None


def _is_temporary(error: Exception) -> bool:
    """Returns whether a mail error is worth a retry.

    An operator can mend a wrong password or sender in time, but not a mailbox that does not exist.
    """
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code < 500 for code, _reason in error.recipients.values())
    return error.smtp_code < 500 if isinstance(error, smtplib.SMTPDataError) else isinstance(error, OSError)


def start_due_senders() -> None:
    for receiver in _due().order_by().values_list("webhook", flat=True).distinct():
        if not (receiver in _senders and _senders[receiver].is_alive()):
            _senders[receiver] = threading.Thread(
                target=_send_in_thread, args=[receiver], name="notices", daemon=True
            )
            _senders[receiver].start()


def send_due(receiver: int | None) -> None:
    while delivery := _due().filter(webhook=receiver).order_by("pk").first():
        claim = uuid4()
        unchanged = _due().filter(pk=delivery.pk, attempts=delivery.attempts)
        if unchanged.update(claim=claim, attempts=F("attempts") + 1, due_at=timezone.now() + _LEASE):
            _attempt(delivery, Delivery.objects.filter(pk=delivery.pk, claim=claim))


def send_to_webhook(webhook: Webhook, delivery: Delivery) -> None:
    with translation.override(webhook.language):
        name, notice = str(delivery.message_id), delivery.notice
        message = wording.message(notice, name) if notice else wording.test_message(name)
    try:
        webhooks.send(webhook.format, *webhook.unsealed(), message, SEND_SECONDS)
    except KeyUnavailable as error:
        raise Undelivered(str(error), may_pass=True) from None


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=timezone.now())


def _send_in_thread(receiver: int | None) -> None:
    try:
        send_due(receiver)
    except Exception:
        logger.exception("Sending notices failed")
    finally:
        connection.close()


def _attempt(delivery: Delivery, held: QuerySet[Delivery]) -> None:
    """Sends a claimed delivery, and records how it went. `delivery` is as it was before the claim."""
    try:
        _send(delivery)
    except Undelivered as failure:
        error, now = create.storable_text(str(failure)), timezone.now()
        logger.warning("Delivery %s of a notice failed: %s", delivery.pk, error)
        pause = timedelta(seconds=min(failure.pause, _LONGEST_PAUSE))
        if failure.may_pass and delivery.attempts < len(RETRY_SECONDS):
            wait = max(timedelta(seconds=RETRY_SECONDS[delivery.attempts]), pause)
            held.update(claim=None, error=error, due_at=now + wait)
        else:
            held.update(claim=None, error=error, due_at=None, state=Delivery.State.FAILED)
        if pause:
            waiting = Delivery.objects.filter(webhook=delivery.webhook_id, claim=None, due_at__lt=now + pause)
            waiting.update(due_at=now + pause)
    else:
        held.update(claim=None, error="", due_at=None, state=Delivery.State.SENT)


def _send(delivery: Delivery) -> None:
    if delivery.attempts > len(RETRY_SECONDS):
        raise Undelivered("The worker stopped during the last attempt.", may_pass=False)
    if delivery.user and delivery.notice:
        send_notice_email(delivery.notice, delivery.user, str(delivery.message_id))
    elif webhook := Webhook.objects.filter(pk=delivery.webhook_id or 0, is_active=True).first():
        send_to_webhook(webhook, delivery)
    else:
        raise Undelivered("The webhook is switched off.", may_pass=False)
