from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from console.web.edit_forms import EditForm
from console.web.pages import admin, errors_into, show
from skills_app.actions.access import groups as actions
from skills_app.actions.access import sign_on
from skills_app.actions.admin import revisions
from skills_app.actions.errors import EditConflict
from skills_app.models import User
from skills_app.models.access import GroupRole, Identity


class GroupForm(EditForm):
    class Meta(EditForm.Meta):
        model = GroupRole
        fields = ["group", "role", "team"]
        field_classes = {"team": partial(forms.ModelChoiceField, empty_label="—")}
        widgets = {"group": forms.TextInput({"list": "seen-groups", "autocomplete": "off"})}


def groups(request: HttpRequest) -> HttpResponse:
    user = admin(request)
    if (form := GroupForm(request, GroupRole())).is_valid():
        with errors_into(form):
            # The form starts from no role, so it asks before it replaces one.
            form.instance = GroupRole.of(form.cleaned_data["group"], form.cleaned_data["team"])
            try:
                form.save_with(actions.map_group, user)
            except EditConflict as refusal:
                raise EditConflict(refusal.clashes, str(_("This group already has another role."))) from None
            messages.success(request, _("Saved."))
            return redirect("groups")
    seen = sorted({group for each in Identity.objects.values_list("groups", flat=True) for group in each})
    rows = GroupRole.objects.select_related("team")
    return show(request, "admin/groups.html", form, title=_("Sign-on groups"), rows=rows, seen=seen)


@require_POST
def remove(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(GroupRole, pk=id)
    revisions.delete(row, request.POST.get("revision"), actions.unmap_group, user, row)
    messages.success(request, _("Saved."))
    return redirect("groups")


@require_POST
def disconnect(request: HttpRequest, id: int) -> HttpResponse:
    sign_on.disconnect(admin(request), get_object_or_404(User, pk=id))
    messages.success(request, _("Saved."))
    return redirect("person", id)
