from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm, SecretField
from console.web.pages import admin, environment_named, existing_or_new, show
from skills_app.actions.admin import connections as actions
from skills_app.actions.admin import impact, revisions
from skills_app.models import Connection, ConnectionValue, Environment, Team


class ConnectionForm(EditForm):
    class Meta(EditForm.Meta):
        model = Connection
        fields = ["name", "description", "teams", "try_in_production", "most_calls"]


class ValueForm(EditForm):
    secret = SecretField(label=_("Secret"))

    class Meta(EditForm.Meta):
        model = ConnectionValue
        fields = ["base_url", "auth", "auth_name", "secret", "token_url", "scope"]


class ClearValueForm(EditForm):
    class Meta(EditForm.Meta):
        model = ConnectionValue
        fields = ["revision"]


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
    if saved := form.submit(actions.save_connection, user, row, may_break=form.may_break):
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
    form = ValueForm(request, ConnectionValue.of(row, where))
    if form.submit(actions.set_value, user, row, where):
        return redirect("connection", id)
    return show(request, "form_page.html", form, title=f"{row} · {where}")


@require_POST
def clear(request: HttpRequest, id: int, environment: str) -> HttpResponse:
    user, (row, where) = admin(request), _pair(id, environment)
    form = ClearValueForm(request, ConnectionValue.of(row, where))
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
