from typing import cast

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm
from console.web.pages import admin, errors_into, existing_or_new, show
from skills_app.actions.admin import teams as actions
from skills_app.actions.errors import Conflict, invalid
from skills_app.models import Membership, Role, Team, User

from .people import ROLE_CHOICES


class TeamForm(EditForm):
    class Meta(EditForm.Meta):
        model = Team
        fields = ["name", "slug"]
        widgets = {"name": forms.TextInput({"data-proposes": "id_slug"})}


class PersonField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, person: User) -> str:
        return f"{person.name} ({person.username})" if person.name else person.username


class NewMemberForm(forms.Form):
    person = PersonField(User.objects.all(), label=_("Person"))
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices, initial=Role.EDITOR)


class RoleForm(EditForm):
    person = forms.ModelChoiceField(User.objects.all(), widget=forms.HiddenInput)
    role = forms.ChoiceField(label=_("Role"), choices=ROLE_CHOICES, required=False)

    class Meta(EditForm.Meta):
        model = Membership
        fields = ["role"]


@require_safe
def teams(request: HttpRequest) -> HttpResponse:
    admin(request)
    members = Count("memberships", filter=Q(memberships__user__is_active=True))
    rows = Team.objects.annotate(member_count=members).order_by("slug")
    return render(request, "admin/teams.html", {"teams": rows})


def team(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Team, id)
    form = TeamForm(request, row)
    form.fields["slug"].disabled = id is not None
    if saved := form.submit(actions.save_team, user, row):
        return redirect("team", saved.pk)
    adding = NewMemberForm()
    others = User.objects.filter(is_active=True).exclude(memberships__team=id)
    cast(PersonField, adding.fields["person"]).queryset = others
    title = row if id else _("New team")
    return show(request, "admin/team.html", form, title=title, team=row, adding=adding, roles=ROLE_CHOICES)


@require_POST
def set_role(request: HttpRequest, id: int) -> HttpResponse:
    """Changes the role that the posted revision shows. Without one, it can only add a member."""
    user, row = admin(request), get_object_or_404(Team, pk=id)
    is_new = not request.POST.get("revision")
    (adding := NewMemberForm(request.POST)).is_valid()
    if not (person := adding.cleaned_data.get("person")) or (is_new and adding.errors):
        raise invalid("", str(_("Choose a person and a role.")))
    if is_new:
        try:
            actions.add_member(user, row, **adding.cleaned_data)
            messages.success(request, _("Saved."))
        except Conflict as refusal:
            messages.warning(request, str(refusal))
        return redirect("team", id)
    if (form := RoleForm(request, Membership.of(person, row))).is_valid():
        with errors_into(form):
            form.save_with(actions.set_role, user, row, form.cleaned_data.pop("person"))
            messages.success(request, _("Saved."))
            return redirect("team", id)
    return show(request, "form_page.html", form, title=f"{row} · {person}")
