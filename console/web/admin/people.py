from typing import Any

from django import forms
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console.web.edit_forms import EditForm, SecretField
from console.web.pages import admin, existing_or_new, paged, show
from skills_app.actions.admin.people import save_person
from skills_app.actions.admin.teams import set_role
from skills_app.models import Membership, Role, Team, User

ROLE_CHOICES = [("", _("Not a member")), *Role.choices]


class PersonForm(EditForm):
    password = SecretField(
        label=_("Password"), strip=False, help_text=_("At least 8 characters. Left empty, it is not changed.")
    )

    class Meta(EditForm.Meta):
        model = User
        fields = ["username", "name", "email", "password", "is_admin", "is_active"]

    def __init__(self, *args: Any, teams: list[Team], **options: Any) -> None:
        super().__init__(*args, **options)
        for each in Membership.objects.filter(user=self.instance.pk):
            self.initial[f"role_{each.team_id}"] = each.hand_role
        for team in teams:
            label = _("Role in %(team)s") % {"team": team}
            self.fields[f"role_{team.pk}"] = forms.ChoiceField(
                label=label, choices=ROLE_CHOICES, required=False
            )

    def clean(self) -> None:
        # The box is, or was when it was drawn, one that cannot be changed.
        if self.fields["is_admin"].disabled or self.base.get("is_admin_by_group"):
            del self.cleaned_data["is_admin"]


@require_safe
def people(request: HttpRequest) -> HttpResponse:
    admin(request)
    return render(
        request,
        "admin/people.html",
        {
            "page": paged(
                request,
                User.objects.order_by("-is_active", "username").prefetch_related("memberships__team"),
                50,
            ),
            "has_sign_on": bool(settings.OIDC_ISSUER),
        },
    )


def person(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row, teams = admin(request), existing_or_new(User, id), list(Team.objects.all())
    form = PersonForm(request, row, teams=teams)
    if id is None:
        form.fields["password"].help_text = _("At least 8 characters.")
    else:
        _explain_groups(form, row)
    if form.submit(_save_with_roles, user, row, teams):
        return redirect("people")
    return show(
        request,
        "admin/person.html",
        form,
        title=row if id else _("New person"),
        person=row,
        tokens=id and row.tokens.all(),
    )


@transaction.atomic
def _save_with_roles(user: User, row: User, teams: list[Team], **values: Any) -> User:
    chosen = {team: values.pop(f"role_{team.pk}") for team in teams}
    saved = save_person(user, row, **values)
    for team, role in chosen.items():
        set_role(user, team, saved, role)
    return saved


def _explain_groups(form: PersonForm, person: User) -> None:
    if person.is_admin_by_group:
        form.fields["is_admin"].disabled = True
        form.fields["is_admin"].help_text = _("A sign-on group makes this person an admin.")
    for each in person.memberships.exclude(group_role=""):
        note = _("A sign-on group gives the role %(role)s. The higher of the two counts.")
        form.fields[f"role_{each.team_id}"].help_text = note % {"role": each.get_group_role_display()}
