"""Links with which people set a new password."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import Conflict, Forbidden
from skills_app.actions.locking import locked
from skills_app.models import User
from skills_app.models.access import ResetLink
from skills_app.models.credentials import token_hash

from . import tokens
from .people import replace_password

OWN_LIFETIME = timedelta(hours=1)
# An admin may have to pass the link on by hand.
ADMINS_LIFETIME = timedelta(days=1)


@transaction.atomic
def create_reset_link(actor: User, person: User) -> tuple[ResetLink, str]:
    """Creates a reset link in place of the person's earlier ones, and returns it with its token."""
    policy.require_admin(actor)
    current = {each.pk: locked(each) for each in sorted({actor, person}, key=lambda each: each.pk)}
    policy.require_admin(current[actor.pk])
    if not (person := current[person.pk]).is_active:
        raise Conflict(_("This person is deactivated."))
    tokens.revoke_reset_links(person)
    link = ResetLink(user=person, made_by=actor)
    token = link.open_for(ADMINS_LIFETIME)
    link.save()
    audit.record(actor, "person.reset_link", person.username, link=link.hint)
    return link, token


@transaction.atomic
def request_reset_links(name: str, address: str) -> list[tuple[ResetLink, str]]:
    """Creates reset links for whoever has this username or email.

    Anyone can ask, so earlier links go on working.
    """
    links = []
    for found in User.objects.filter(Q(username__iexact=name) | Q(email__iexact=name)).order_by("pk"):
        person = locked(found)
        # A password would let someone whom the sign-on provider has shut out back in.
        if person.is_active and person.email and person.has_usable_password():
            link = ResetLink(user=person)
            links.append((link, link.open_for(OWN_LIFETIME)))
            link.save()
            audit.record(person, "person.reset_link", person.username, link=link.hint, asked_from=address)
    return links


def find_reset_link(token: str) -> ResetLink:
    if link := ResetLink.pending().filter(digest=token_hash(token)).first():
        return link
    raise Forbidden(_("This link has expired, or has been used or replaced. Ask for a new one."))


@transaction.atomic
def set_password(token: str, password: str) -> User:
    person = locked(find_reset_link(token).user)
    # Someone may have used it while this request waited for the lock.
    replace_password(person, password, link=find_reset_link(token).hint)
    return person
