"""The first admin, who is created through a one-time link instead of a default password."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from skills_app.actions.errors import Forbidden
from skills_app.models import SetupLink, User
from skills_app.models.credentials import token_hash

from .people import write_person


@transaction.atomic
def issue_setup_token() -> str | None:
    """Returns a token that replaces any earlier one, or None while there is an admin."""
    SetupLink.objects.all().delete()
    if User.objects.filter(is_admin=True, is_active=True).exists():
        return None
    link = SetupLink()
    token = link.generate()
    link.save()
    return token


def require_valid_setup_token(token: str) -> None:
    if not _links(token).exists():
        raise _used()


@transaction.atomic
def create_first_admin(token: str, *, username: str, name: str, password: str) -> User:
    deleted, _by_model = _links(token).delete()
    if not deleted:
        raise _used()
    return write_person(None, User(), password, {"username": username, "name": name, "is_admin": True})


def _links(token: str) -> QuerySet[SetupLink]:
    return SetupLink.objects.filter(digest=token_hash(token))


def _used() -> Forbidden:
    return Forbidden(_("This link has been used or replaced. Each start without an admin prints a new one."))
