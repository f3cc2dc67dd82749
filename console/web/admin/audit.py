from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from console import audit_log
from console.web.pages import admin, paged
from skills_app.models.chat import zones


class AuditFilter(forms.Form):
    skill = forms.CharField(label=_("Skill"), max_length=300, required=False)
    q = forms.CharField(label=_("Subject"), max_length=300, required=False)
    person = forms.CharField(label=_("Person"), max_length=300, required=False)
    action = forms.ChoiceField(
        label=_("Action"),
        choices=[
            ("", _("All")),
            *sorted(audit_log.KINDS.items(), key=lambda each: each[0].partition(".")[0]),
        ],
        required=False,
    )
    since = forms.DateField(label=_("First day"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("Last day"), required=False, widget=forms.DateInput({"type": "date"}))
    zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-zone": True}))

    def clean_zone(self) -> str:
        return self.cleaned_data["zone"] if self.cleaned_data["zone"] in zones() else "UTC"


@require_safe
def log(request: HttpRequest) -> HttpResponse:
    (form := AuditFilter(request.GET)).is_valid()
    filters = dict(form.cleaned_data)
    kind = filters.pop("action", "")
    page = paged(request, audit_log.entries(admin(request), kind=kind, **filters), 50)
    rows = [(entry, audit_log.label(entry)) for entry in page]
    return render(request, "admin/audit.html", {"form": form, "page": page, "rows": rows})
