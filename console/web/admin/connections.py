from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm, SecretField
from console.web.pages import (
    admin,
    environment_named,
    errors_into,
    existing_or_new,
    show,
)
from skills_app.actions.admin import connections as actions
from skills_app.actions.admin import impact, revisions
from skills_app.models import Connection, ConnectionValue, Environment, Team


class ConnectionForm(EditForm):
    name = forms.CharField(
        label=_("Name"), help_text=_("Skills refer to it by this. It cannot be changed later.")
    )
    description = forms.CharField(label=_("Description"), required=False)
    teams = forms.ModelMultipleChoiceField(
        Team.objects.all(),
        to_field_name="slug",
        label=_("Teams that may use it"),
        help_text=_("Only these teams' editors can pick it in a skill."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    try_in_production = forms.BooleanField(
        label=_("Editors may try read tools against production"),
        required=False,
        help_text=_("Otherwise a try-out always uses the staging address."),
    )
    most_calls = forms.IntegerField(
        label=_("Most calls at once"),
        required=False,
        help_text=_(
            "In each worker. Further calls wait their turn. Left empty, half of the worker's threads."
        ),
    )


class ValueForm(EditForm):
    base_url = forms.CharField(
        label=_("Base URL"), help_text=_("Skills can reach nothing outside this address.")
    )
    auth = forms.ChoiceField(label=_("Credentials"), choices=ConnectionValue.Auth.choices)
    auth_name = forms.CharField(
        label=_("Header, query parameter, username or client ID"),
        required=False,
        help_text=_("A bearer token needs none."),
    )
    secret = SecretField(
        label=_("Secret"),
        required=False,
        help_text=_("Stored encrypted, and never shown again. Left empty, it is not changed."),
    )
    token_url = forms.CharField(label=_("Token URL"), required=False, help_text=_("Only for OAuth2."))
    scope = forms.CharField(label=_("Scope"), required=False, help_text=_("Only for OAuth2."))


@require_safe
def connections(request: HttpRequest) -> HttpResponse:
    admin(request)
    rows = Connection.objects.prefetch_related("teams", "values__environment")
    return render(request, "admin/connections.html", {"connections": rows})


def connection(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Connection, id)
    initial = {"teams": list(Team.objects.all())} if id is None and Team.objects.count() == 1 else {}
    form = ConnectionForm(request, row, initial=initial)
    form.fields["name"].disabled = id is not None
    if form.is_valid():
        with errors_into(form):
            saved = form.save_with(actions.save_connection, user, row, may_break=form.may_break)
            messages.success(request, _("Saved."))
            return redirect("connection", saved.pk)
    values = (
        [(each, row.values.filter(environment=each).first()) for each in Environment.objects.all()]
        if id
        else []
    )
    title = row if id else _("New connection")
    return show(request, "admin/connection.html", form, title=title, connection=row, values=values)


def value(request: HttpRequest, id: int, environment: str) -> HttpResponse:
    user, (row, where) = admin(request), _pair(id, environment)
    if (form := ValueForm(request, ConnectionValue.of(row, where))).is_valid():
        with errors_into(form):
            form.save_with(actions.set_value, user, row, where)
            messages.success(request, _("Saved."))
            return redirect("connection", id)
    return show(request, "form_page.html", form, title=f"{row} · {where}")


@require_POST
def clear(request: HttpRequest, id: int, environment: str) -> HttpResponse:
    user, (row, where) = admin(request), _pair(id, environment)
    form = EditForm(request, ConnectionValue.of(row, where))
    try:
        revisions.delete(
            form.instance, form["revision"].data, actions.clear_value, user, row, where, form.may_break
        )
    except impact.WouldBreak as refusal:
        form.add_error(None, str(refusal))
        form.would_break = refusal.skills
        return show(request, "form_page.html", form, title=f"{row} · {where}", button=_("Delete"))
    return redirect("connection", id)


@require_POST
def probe(request: HttpRequest, id: int, environment: str) -> HttpResponse:
    return render(
        request, "admin/probe.html", {"probe": actions.probe(admin(request), *_pair(id, environment))}
    )


def _pair(connection_id: int, environment: str) -> tuple[Connection, Environment]:
    return get_object_or_404(Connection, pk=connection_id), environment_named(environment)
