"""Row locks that work on both SQLite and PostgreSQL."""

from collections.abc import Iterable
from typing import TypeVar

from django.db import connection
from django.db.models import F, Model
from django.db.models.functions import Collate

from skills_app.models import Skill

Row = TypeVar("Row", bound=Model)


def locked(row: Row) -> Row:
    """Locks the row until the transaction ends, and returns it as it is now.

    An update takes the lock on both databases, while SQLite ignores `select_for_update`.
    Take an environment before its changes, those before the generation, and that before skills and drafts.
    Take several skills in the order of their names.
    """
    # Not type(row): a page's user is a lazy proxy.
    rows = row.__class__._default_manager.filter(pk=row.pk)
    rows.update(id=F("id"))
    return rows.get()


def lock_skills(ids: Iterable[str]) -> None:
    """Locks many in one query, for a transaction that has written. On SQLite, that has locked them all."""
    if connection.features.has_select_for_update:
        # "C" is the order in which Python sorts them.
        skills = Skill.objects.filter(pk__in=ids).order_by(Collate("name", "C"))
        list(skills.select_for_update(no_key=True).values_list("pk"))
