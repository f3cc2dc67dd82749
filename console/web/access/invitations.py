from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from console import links
from console.web.account import NewAccountForm
from console.web.admin.people import PersonForm
from console.web.pages import admin, errors_into, form_for, show
from console.web.resubmission import once_only
from skills_app.actions.access import invitations as actions
from skills_app.models import Role, Team
from skills_app.models.access import Invitation

from . import sign_in


class InvitationForm(forms.Form):
    email = forms.EmailField(label=_("Email"), required=False)
    name = forms.CharField(label=_("Name"), required=False)
    team = forms.ModelChoiceField(Team.objects.all(), label=_("Team"), required=False, empty_label="—")
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices, initial=Role.EDITOR)
    is_admin = PersonForm.base_fields["is_admin"]


@once_only()
def invitations(request: HttpRequest) -> HttpResponse:
    user, handover = admin(request), None
    if (form := form_for(request, InvitationForm)).is_valid():
        with errors_into(form):
            handover = links.send_invitation(
                links.base_url(request), *actions.invite(user, **form.cleaned_data)
            )
            form = InvitationForm(initial={name: form.cleaned_data[name] for name in ("team", "role")})
    return show(
        request,
        "admin/invitations.html",
        form,
        title=_("Invite people"),
        button=_("Send the invitation") if settings.SENDS_EMAIL else _("Make a link"),
        handover=handover,
        pending=Invitation.pending().select_related("team"),
    )


@require_POST
def revoke(request: HttpRequest, id: int) -> HttpResponse:
    actions.revoke(admin(request), get_object_or_404(Invitation, pk=id))
    messages.success(request, _("The invitation is revoked."))
    return redirect("invitations")


@login_not_required
def accept(request: HttpRequest, token: str) -> HttpResponse:
    invitation = actions.find(token)
    initial = {"username": invitation.email.partition("@")[0], "name": invitation.name}
    if (form := form_for(request, NewAccountForm, initial=initial)).is_valid():
        with errors_into(form):
            return sign_in.admit(request, actions.accept(invitation, **form.cleaned_data))
    return sign_in.with_sign_on(request, "account/invitation.html", form, invitation=invitation, token=token)
