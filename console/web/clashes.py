"""Clashing edits in words, for `parts/clashes.html`, and the person's choices between them."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from skills_app.spec import jsontext
from skills_app.spec.diff import word_diff
from skills_app.spec.jsontext import ABSENT
from skills_app.spec.merge import Clash

from . import diffs, labels
from .workflows.wording import AS_WRITTEN

_FIELD_NAMES = {
    **labels.GUARD_FIELDS,
    **labels.SCHEMA_KEYWORDS,
    **labels.BINDING_FIELDS,
    **labels.TOOL_FIELDS,
}
_VALUE_NAMES: dict[str, Mapping[str, Any]] = {
    "risk": labels.RISKS,
    "type": labels.TYPES,
    "kind": {**labels.FALLBACK_KINDS, **labels.STEP_KINDS, **labels.BINDING_KINDS},
    "location": labels.LOCATIONS,
    "expect": labels.EXPECTATIONS,
    "on_failure": labels.ON_FAILURE,
    "otherwise": labels.OTHERWISE,
    "mode": labels.GUARD_MODES,
    "offer": labels.OFFERS,
}


def chosen(data: Mapping[str, Any]) -> dict[str, str]:
    """Returns the posted choices, as `three_way` takes them."""
    return {name.removeprefix("take."): data[name] for name in data if name.startswith("take.")}


def of_skill(clashes: Iterable[Clash]) -> list[diffs.Choice]:
    """Puts into words the clashes whose paths lead into a skill document."""
    return [_choice(each, *diffs.field_label(each.path), _value_names(each)) for each in clashes]


def _value_names(clash: Clash) -> Mapping[str, Any]:
    if clash.path[0] != "guards" or clash.path[3:]:
        return _VALUE_NAMES.get(clash.path[-1], {})
    # Nobody typed the formula, so it is shown as its rows read.
    sides = (side.get("require") if isinstance(side, dict) else side for side in (clash.mine, clash.theirs))
    if clash.path[2:] in ((), ("require",)):
        return {side: AS_WRITTEN.condition(side) for side in sides if isinstance(side, str)}
    return _VALUE_NAMES.get(clash.path[-1], {})


def of_form(clashes: Iterable[Clash], form: forms.BaseForm) -> list[diffs.Choice]:
    """Puts into words the clashes whose paths begin with the name of one of the form's fields."""
    found = []
    for each in clashes:
        name, *inner = each.field.split(".")
        field = form.fields.get(name)
        # A team or an environment goes by its slug, whatever the form posts for it.
        options = {
            str(getattr(getattr(value, "instance", None), "slug", value)): label
            for value, label in getattr(field, "choices", ())
        }
        found.append(
            _choice(each, "", " › ".join([str(form[name].label) if field else name, *inner]), options)
        )
    return found


def _choice(clash: Clash, tool: str, label: str, names: Mapping[str, Any]) -> diffs.Choice:
    theirs, mine = (_words(side, names) or _("(empty)") for side in (clash.theirs, clash.mine))
    row = diffs.Row(tool, label, word_diff(theirs, mine), is_list=False)
    return diffs.Choice(clash.key, row, suggests_theirs=clash.choice == "theirs", changed_by_both=True)


def _words(value: Any, names: Mapping[str, Any]) -> str:
    if value is ABSENT:
        return _("(removed)")
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, list):
        return "\n".join(_words(item, names) for item in value)
    if isinstance(value, dict):
        inner = {**_VALUE_NAMES, "require": names}
        texts = {key: _words(each, inner.get(key, {})) for key, each in value.items()}
        return " · ".join(f"{_FIELD_NAMES.get(key, key)}: {text}" for key, text in texts.items() if text)
    text = "" if value is None else jsontext.as_text(value)
    return str(names.get(text, text))
