from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console.web.edit_forms import EditForm
from console.web.pages import admin, errors_into, existing_or_new, show
from skills_app.actions.admin.environments import save_environment
from skills_app.models import Environment


class EnvironmentForm(EditForm):
    name = forms.CharField(label=_("Name"), required=False)
    slug = forms.CharField(label=_("Key"), help_text=_("Used in the API. It cannot be changed later."))
    required_approvals = forms.IntegerField(
        label=_("Approvals needed"),
        min_value=0,
        max_value=10,
        help_text=_("From each team that a change touches. With 0, editors publish on their own."),
    )


@require_safe
def environments(request: HttpRequest) -> HttpResponse:
    admin(request)
    return render(
        request, "admin/environments.html", {"environments": Environment.objects.select_related("live")}
    )


def environment(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Environment, id)
    form = EnvironmentForm(request, row)
    form.fields["slug"].disabled = id is not None
    if form.is_valid():
        with errors_into(form):
            form.save_with(save_environment, user, row)
            messages.success(request, _("Saved."))
            return redirect("environments")
    return show(request, "form_page.html", form, title=row if id else _("New environment"))
