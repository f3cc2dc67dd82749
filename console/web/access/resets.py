from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from console import links
from console.web.account import PasswordForm
from console.web.pages import admin, errors_into, form_for, show
from console.web.resubmission import once_only
from skills_app.actions.access import resets, throttle
from skills_app.models import User

from . import sign_in


class AskForm(forms.Form):
    name = forms.CharField(label=_("Username or email"), max_length=254)


class NewPasswordForm(forms.Form):
    password = PasswordForm.base_fields["password"]


@login_not_required
def ask(request: HttpRequest) -> HttpResponse:
    form, template = form_for(request, AskForm), "account/ask_reset.html"
    if not (settings.SENDS_EMAIL and form.is_valid()):
        return show(request, template, form, sends_email=settings.SENDS_EMAIL)
    name, address = form.cleaned_data["name"], sign_in.address(request)
    try:
        throttle.spend(throttle.for_reset(name, address))
    except throttle.Throttled as refusal:
        form.add_error(None, str(refusal))
        return sign_in.too_many(show(request, template, form, sends_email=True), refusal)
    links.send_own_resets(links.base_url(request), name, address)
    return render(request, template, {"is_asked": True})


@login_not_required
def reset(request: HttpRequest, token: str) -> HttpResponse:
    link = resets.find(token)
    if (form := form_for(request, NewPasswordForm)).is_valid():
        with errors_into(form):
            response = sign_in.admit(request, resets.set_password(token, **form.cleaned_data))
            messages.success(request, _("Your password is changed."))
            return response
    return show(request, "account/reset.html", form, person=link.user)


@require_POST
@once_only("person")
def make_link(request: HttpRequest, id: int) -> HttpResponse:
    link, token = resets.make_link(admin(request), get_object_or_404(User, pk=id))
    handover = links.send_reset(links.base_url(request), link, token)
    return render(request, "admin/reset_link.html", {"person": link.user, "handover": handover})
