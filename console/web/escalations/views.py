"""The supervisors' inbox, and the page on which they answer one escalation."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console.web.shortcuts import actor, errors_into, form_for, paged, show
from console.web.workflows.wording import Wording
from skills_app.actions import policy
from skills_app.actions.escalations import answer
from skills_app.actions.runs.context import InstalledRunContext
from skills_app.models import Escalation
from skills_app.queries import escalations
from skills_app.spec import jsontext

# Of the arguments, or of what the guard read. The API gives all.
_MOST_VALUES = 300


class AnswerForm(forms.Form):
    note = forms.CharField(
        label=_("Note"),
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=_("If you deny the call, the agent gets your note and may tell it to the user."),
    )
    escalation = forms.IntegerField(widget=forms.HiddenInput)
    answer = forms.ChoiceField(choices=[("allow", ""), ("deny", "")])


@require_safe
def inbox(request: HttpRequest) -> HttpResponse:
    user, is_closed = actor(request), request.GET.get("tab") == "closed"
    rows = escalations.closed(user) if is_closed else escalations.waiting(user)
    context = {
        "page": paged(request, rows.defer("saw", "sensitive")),
        "is_closed": is_closed,
        "waiting": escalations.waiting(user).count(),
        "is_supervisor": policy.supervised_teams(user).exists(),
    }
    return render(request, "escalations/inbox.html", context)


def escalation(request: HttpRequest, id: UUID) -> HttpResponse:
    user, form = actor(request), form_for(request, AnswerForm)
    run = escalations.of_run(user, id)[-1].run
    if form.is_valid():
        action = answer.allow if form.cleaned_data.pop("answer") == "allow" else answer.deny
        with errors_into(form):
            action(user, run, **form.cleaned_data)
            return redirect("escalation", id)
    # Read after the answer was refused, so that the page shows who came first.
    *earlier, row = escalations.of_run(user, id)
    is_waiting = row.state == Escalation.State.WAITING
    context = {
        "escalation": row,
        "run": row.run,
        "earlier": earlier,
        "is_waiting": is_waiting,
        "is_blocked": is_waiting and not escalations.can_be_sent(row),
        "is_in_doubt": escalations.is_in_doubt(row),
        "failure": row.answer == Escalation.State.ALLOWED and escalations.failure_after_allow(row),
        "same_calls": escalations.same_calls(user, row),
        **_in_words(row),
        "conversation": escalations.conversation(row),
        "others_waiting": escalations.waiting(user).exclude(run=id).count(),
        "may_see_trace": policy.may_see_run(user, row.run),
    }
    return show(request, "escalations/escalation.html", form, **context)


def _in_words(row: Escalation) -> dict[str, Any]:
    """Returns the call, the rule and the values that it read, under the names that editors know them by."""
    owner = InstalledRunContext(row.run).toolbox.owners.get(row.tool)
    words = Wording.of_skills([owner] if owner else [])
    saw = {path: value for path, value in row.saw.items() if path.partition(".")[0] != "input"}
    done = escalations.writes_before(row) if row.state == Escalation.State.WAITING else []
    return {
        "tool": words.tool(row.tool),
        "done": [words.tool(name) for name in done],
        "rule": words.condition(row.require),
        "arguments": _table([(words.parameter(name), value) for name, value in row.arguments.items()]),
        "saw": _table([(words.field(tuple(path.split("."))), value) for path, value in saw.items()]),
    }


def _table(values: list[tuple[str, Any]]) -> dict[str, Any]:
    """Lays out named JSON values as `groups` of names and texts, each under the path that leads to it."""
    rows = list(islice(_rows(values, ()), _MOST_VALUES + 1))
    groups = [
        (" › ".join(heading), [(path[-1], text) for path, text in group])
        for heading, group in groupby(rows[:_MOST_VALUES], lambda row: row[0][:-1])
    ]
    return {"groups": groups, "is_cut": len(rows) > _MOST_VALUES}


def _rows(values: Iterable[tuple[Any, Any]], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    # Plain values first, so that they stand together under one heading.
    for name, value in sorted(values, key=lambda pair: _is_nested(pair[1])):
        path = (*above, _text(name))
        if _is_nested(value):
            yield from _rows(value.items() if isinstance(value, dict) else enumerate(value, 1), path)
        else:
            yield path, "\n".join(map(_text, value or [None])) if isinstance(value, list) else _text(value)


def _is_nested(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(each, dict | list) for each in value)
    return isinstance(value, dict) and bool(value)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return gettext("Yes") if value else gettext("No")
    text = "—" if value in (None, "", {}) else jsontext.as_text(value)
    # A model wrote the arguments, and must not be able to hide or reorder what a supervisor reads.
    return "".join(each if each.isprintable() or each in "\n\u3000" else ascii(each)[1:-1] for each in text)
