"""Model fields and validators that several models share."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills_app.spec import jsontext, names

if TYPE_CHECKING:
    _AnyField = models.Field[Any, Any]
else:
    _AnyField = models.Field

validate_slug = RegexValidator(
    names.SKILL_NAME.replace("$", r"\Z"),
    _("Use up to 64 lower-case letters, digits, _ or -, starting with a letter."),
)
zones = cache(available_timezones)


def validate_zone(name: str) -> None:
    if name not in zones():
        raise ValidationError(_("Give a time zone such as Asia/Shanghai."))


_PERMANENT = _("Used in the API. It cannot be changed later.")


def key_field(label: Any, help_text: Any = _PERMANENT) -> "models.CharField[str, str]":
    """Returns the field for a unique slug, by which skills and the API refer to a row."""
    return models.CharField(
        label, max_length=64, unique=True, validators=[validate_slug], help_text=help_text
    )


def number_limits(field: _AnyField) -> dict[str, Any]:
    """Returns a count's `min_value` and `max_value` as declared, without the database's own range."""
    declared = {type(each): each.limit_value for each in field.deconstruct()[3].get("validators", ())}
    return {"min_value": declared.get(MinValueValidator, 0), "max_value": declared.get(MaxValueValidator)}


class JsonTextField(_AnyField):
    """JSON kept as text. PostgreSQL's jsonb would reorder keys and refuse a null character."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else jsontext.dumps(value)
