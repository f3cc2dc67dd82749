from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.pages import admin, errors_into, existing_or_new, form_for, initial_from, show
from skills_app.actions.admin import teams as actions
from skills_app.actions.errors import invalid
from skills_app.models import Team, User

from .people import ROLE_CHOICES


class TeamForm(forms.Form):
    name = forms.CharField(label=_("Name"), widget=forms.TextInput({"data-proposes": "id_slug"}))
    slug = forms.CharField(label=_("Key"), help_text=_("Used in the API. It cannot be changed later."))


class RoleForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.all(), label=_("Person"))
    role = forms.TypedChoiceField(label=_("Role"), choices=ROLE_CHOICES, required=False, empty_value=None)


@require_safe
def teams(request: HttpRequest) -> HttpResponse:
    admin(request)
    members = Count("memberships", filter=Q(memberships__user__is_active=True))
    rows = Team.objects.annotate(member_count=members).order_by("slug")
    return render(request, "admin/teams.html", {"teams": rows})


def team(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Team, id)
    form = form_for(request, TeamForm, initial=initial_from(row, TeamForm))
    form.fields["slug"].disabled = id is not None
    if form.is_valid():
        with errors_into(form):
            saved = actions.save_team(user, row, **form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect("team", saved.pk)
    title, role_form = row if id else _("New team"), RoleForm(initial={"role": "editor"})
    return show(
        request, "admin/team.html", form, title=title, team=row, role_form=role_form, roles=ROLE_CHOICES
    )


@require_POST
def set_role(request: HttpRequest, id: int) -> HttpResponse:
    user = admin(request)
    if not (form := RoleForm(request.POST)).is_valid():
        raise invalid("", str(_("Choose a person and a role.")))
    actions.set_role(user, get_object_or_404(Team, pk=id), **form.cleaned_data)
    messages.success(request, _("Saved."))
    return redirect("team", id)
