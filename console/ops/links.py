"""One-time links, and the emails that carry them."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.core.mail import send_mail
from django.db import connection
from django.http import HttpRequest
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from skills_app.actions.access import passwords
from skills_app.actions.access.first_admin import issue_setup_token
from skills_app.models.access import Invitation, ResetLink

logger = logging.getLogger(__name__)

# A thread sends these emails and not the worker, since a token must not lie in the broker.
background = ThreadPoolExecutor(1, "reset-mail")


@dataclass(frozen=True)
class Handover:
    """What became of a link: it was emailed to `sent_to`, or else the admin must pass `link` on."""

    expires_at: datetime
    sent_to: str = ""
    link: str = ""
    mail_error: str = ""


def base_url(request: HttpRequest) -> str:
    """Returns the address that links start with.

    It is never taken from the Host header, in which whoever asks for a reset could name a port of their own.
    """
    return settings.PUBLIC_URL or f"http://127.0.0.1:{request.META['SERVER_PORT']}"


def send_invitation(base: str, invitation: Invitation, token: str) -> Handover:
    text = _("%(person)s invites you to Skill Console. Open this link to create your account:")
    return _send(
        invitation.email,
        _("Your invitation to Skill Console"),
        text % {"person": invitation.made_by},
        base + reverse("invitation", args=[token]),
        invitation.expires_at,
    )


def send_reset(base: str, link: ResetLink, token: str) -> Handover:
    text = _("Open this link to set a new password for %(username)s in Skill Console:")
    return _send(
        link.user.email,
        _("Set your Skill Console password"),
        text % {"username": link.user.username},
        base + reverse("reset", args=[token]),
        link.expires_at,
    )


def send_own_resets(base: str, name: str, address: str) -> None:
    """Emails reset links in the background to whoever asked for their own.

    It returns at once, so that the time of the reply does not tell whether the person exists.
    """
    language = translation.get_language()

    def work() -> None:
        try:
            with translation.override(language):
                for link, token in passwords.request_reset_links(name, address):
                    send_reset(base, link, token)
        except Exception:
            logger.exception("A password reset could not be prepared")
        finally:
            connection.close()

    background.submit(work)


def _send(email: str, subject: str, opening: str, link: str, expires_at: datetime) -> Handover:
    if not (settings.SENDS_EMAIL and email):
        return Handover(expires_at, link=link)
    closing = _("It works once, until %(time)s. If you did not expect this email, ignore it.")
    closing %= {"time": f"{expires_at:%Y-%m-%d %H:%M} UTC"}
    try:
        send_mail(subject, f"{opening}\n\n{link}\n\n{closing}\n", None, [email])
    except (OSError, ValueError) as error:
        logger.warning("An email to %s could not be sent: %s", email, error)
        return Handover(expires_at, link=link, mail_error=str(error) or type(error).__name__)
    return Handover(expires_at, sent_to=email)


def first_admin_line(url: str) -> str | None:
    """Returns a line with the link that creates the first admin, or None once there is an admin.

    The link replaces any earlier one.
    """
    token = issue_setup_token()
    return token and f"Create the first admin with this one-time link: {url}{reverse('setup', args=[token])}"
