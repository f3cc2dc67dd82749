"""Why an action was refused. Pages show these beside the form, and the API as problem documents."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model
from django.utils.translation import gettext as _

from skills_app.spec.merge import Choices, Clash, three_way
from skills_app.spec.problems import InputError, Problem, problem


class Refusal(Exception):
    """An action was refused. The text is already in the reader's language."""


class Forbidden(Refusal):
    """The actor lacks the permission."""


class Conflict(Refusal):
    """The action cannot be taken in the present state."""


class EditConflict(Refusal):
    """Someone else changed the same fields meanwhile. Each clash holds both values."""

    def __init__(self, clashes: Iterable[Clash] = (), message: str = "") -> None:
        super().__init__(message or _("Someone else changed the same fields after you opened this."))
        self.clashes = list(clashes)


class StaleDraft(EditConflict):
    def __init__(self, clashes: Iterable[Clash] = ()) -> None:
        super().__init__(clashes, _("Someone saved this draft after you opened it."))


def merge_or_refuse(base: Any, mine: Any, theirs: Any, choices: Choices | None = None) -> Any:
    """Returns both sides' edits to `base`, or raises EditConflict."""
    merged = three_way(base, mine, theirs, choices)
    if merged.clashes:
        raise EditConflict(merged.clashes)
    return merged.value


def no_language_model() -> Conflict:
    return Conflict(
        _("No language model is set up. An admin adds one in the console, under “Built-in agent”.")
    )


def field_problem(field: str, message: str) -> Problem:
    """Returns a problem whose message is already translated."""
    return problem("%(message)s", *([field] if field else []), message=message)


def invalid(field: str, message: str) -> InputError:
    return InputError(field_problem(field, message))


def validate(instance: Model, **options: Any) -> None:
    try:
        instance.full_clean(**options)
    except ValidationError as error:
        raise InputError(
            *(
                field_problem("" if field == NON_FIELD_ERRORS else field, message)
                for field, messages in error.message_dict.items()
                for message in messages
            )
        ) from None
