"""Saving, removing and testing webhooks, and listing their deliveries."""

import base64
import secrets
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import invalid
from skills_app.actions.notices import create, send
from skills_app.actions.revisions import lock_if_saved, require_distinct, save_fields
from skills_app.models import User
from skills_app.models.encryption import KeyUnavailable
from skills_app.models.notices import Delivery, Webhook
from skills_app.runtime import webhooks

from .connections import Probe

Format = Webhook.Format
_UNSIGNED = (Format.SLACK, Format.WECOM)
_MOST_CHARACTERS = 2000
_LEAST_KEY_BYTES = 24


@transaction.atomic
def save_webhook(
    actor: User, webhook: Webhook, *, url: str = "", secret: str = "", **values: Any
) -> tuple[Webhook, str]:
    """Saves a webhook, and returns it with any secret that it made, to show once.

    An empty address or secret keeps the stored one.
    """
    policy.require_admin(actor)
    webhook = lock_if_saved(webhook)
    require_distinct(webhook, values, "name")
    kind = values.get("format", webhook.format)
    stored_url, stored_secret = _stored(webhook)
    address = url or stored_url
    if len(address) > _MOST_CHARACTERS or not webhooks.is_address(address):
        raise invalid("url", _("Give the whole address, such as https://example.com/hook, with no password."))
    if secret:
        _check_secret(kind, secret)
    # One kind of receiver has no use for another's secret.
    key = secret or (stored_secret if kind == webhook.format else "")
    made = _new_secret() if kind == Format.JSON and not key else ""
    webhook.seal(address, key or made)
    changed = save_fields(webhook, {**values, "host": urlsplit(address).netloc})
    audit.record(
        actor, "webhook.save", webhook, url_set=bool(url), secret_set=bool(secret or made), **changed
    )
    return webhook, made


@transaction.atomic
def remove_webhook(actor: User, webhook: Webhook) -> None:
    policy.require_admin(actor)
    audit.record(actor, "webhook.remove", webhook)
    webhook.delete()


def probe(actor: User, webhook: Webhook) -> Probe:
    """Sends a test message now, and once."""
    policy.require_admin(actor)
    audit.record(actor, "webhook.test", webhook)
    delivery = Delivery(webhook=webhook, attempts=1, state=Delivery.State.SENT)
    try:
        send.send_to_webhook(webhook, delivery)
    except webhooks.Undelivered as failure:
        delivery.state, delivery.error = Delivery.State.FAILED, create.storable_text(str(failure))
    delivery.save()
    if delivery.error:
        return Probe(False, _("The test message was not delivered: %(reason)s") % {"reason": delivery.error})
    return Probe(True, _("The test message was delivered."))


def deliveries(actor: User, webhook: Webhook | None) -> QuerySet[Delivery]:
    """Returns a webhook's deliveries or, with no webhook, the emails."""
    policy.require_admin(actor)
    return Delivery.objects.filter(webhook=webhook).select_related("notice", "user")


def _stored(webhook: Webhook) -> tuple[str, str]:
    try:
        return webhook.unsealed() if webhook.ciphertext else ("", "")
    except KeyUnavailable:
        # Both must be typed again.
        return "", ""


def _check_secret(kind: str, secret: str) -> None:
    if kind in _UNSIGNED:
        raise invalid("secret", _("Slack and WeCom take no secret. Leave this empty."))
    if len(secret) > _MOST_CHARACTERS or not secret.isprintable():
        raise invalid("secret", _("A secret is one line of at most 2,000 characters."))
    try:
        is_usable = kind != Format.JSON or len(webhooks.signing_key(secret)) >= _LEAST_KEY_BYTES
    except ValueError:
        is_usable = False
    if not is_usable:
        raise invalid("secret", _("Give 24 characters or more, or whsec_ and 24 bytes or more in Base64."))


def _new_secret() -> str:
    return webhooks.SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
