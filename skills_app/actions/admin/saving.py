"""What the admins' actions share: set fields, validate, save, and say what changed."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Model
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict, invalid, validate
from skills_app.actions.locking import Row, locked
from skills_app.models import Environment, User
from skills_app.spec.choices import folded


def current(row: Row) -> Row:
    return row if row._state.adding else locked(row)


def save_fields(row: Model, values: Mapping[str, Any], permanent: Iterable[str] = ()) -> dict[str, Any]:
    """Returns the old and new value of each field that changed, for the audit log."""
    is_new = row._state.adding
    sets = {name for name in values if row._meta.get_field(name).many_to_many}
    changed = {}
    for name, value in values.items():
        old, new = None if is_new else plain(getattr(row, name)), plain(value)
        if old != new:
            changed[name] = [old, new]
        if name not in sets:
            setattr(row, name, value)
    for name in permanent:
        if name in changed and not is_new:
            raise invalid(name, _("This cannot be changed, because skills and agents refer to it."))
    validate(row)
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        raise Conflict(_("Someone else saved the same thing at the same moment. Try again.")) from None
    for name in sets:
        getattr(row, name).set(values[name])
    return changed


def require_distinct(row: Model, values: Mapping[str, Any], field: str, message: str = "") -> None:
    """Refuses a new value that another row has. One that was already shared may stay."""
    stored = "" if row._state.adding else getattr(row, field)
    value = values.get(field, getattr(row, field))
    if folded(value) != folded(stored) and is_taken(row, field, value):
        raise invalid(field, message or _("This name is already taken. Choose one that tells them apart."))


def is_taken(row: Model, field: str, value: str) -> bool:
    """Tells whether another row has the value, in any case, width or spacing."""
    rows = row.__class__._default_manager.exclude(pk=row.pk)
    # The built-in environments, and people who gave no name, are shown under names that are not stored.
    is_shown = field == "name" and isinstance(row, Environment | User)
    others = map(str, rows) if is_shown else rows.values_list(field, flat=True)
    return bool(value) and folded(value) in map(folded, others)


def plain(value: Any) -> Any:
    """Returns a field's value as JSON that compares equal whether it came from a form, the API or a row."""
    if hasattr(value, "all"):
        value = list(value.all())
    if isinstance(value, list):
        items = [plain(item) for item in value]
        return sorted(items) if value and isinstance(value[0], Model) else items
    if isinstance(value, Model):
        return getattr(value, "slug", None) or getattr(value, "username", str(value))
    return value.replace("\r\n", "\n") if isinstance(value, str) else value
