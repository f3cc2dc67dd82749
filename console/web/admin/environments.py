from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console.web.edit_forms import EditForm
from console.web.pages import admin, existing_or_new, show
from skills_app.actions.admin.environments import save_environment
from skills_app.models import Environment


class EnvironmentForm(EditForm):
    class Meta(EditForm.Meta):
        model = Environment
        fields = ["name", "slug", "required_approvals"]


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
    if form.submit(save_environment, user, row):
        return redirect("environments")
    return show(request, "form_page.html", form, title=row if id else _("New environment"))
