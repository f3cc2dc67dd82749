"""Admins' pages for webhooks, and for what was sent."""

from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm, SecretField
from console.web.pages import admin, errors_into, existing_or_new, paged, show
from console.web.resubmission import once_only
from skills_app.actions.admin import revisions
from skills_app.actions.notices import webhooks as actions
from skills_app.models.notices import Delivery, Event, Webhook

_LAST_DELIVERIES = 20


class _AddressInput(forms.TextInput):
    """Shows the address while it is typed, and dots for the encrypted one of a refused form."""

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        context["widget"]["type"] = "password" if value else "text"
        return context


class WebhookForm(EditForm):
    url = SecretField(label=_("Webhook address"), widget=_AddressInput({"autocomplete": "off"}))
    secret = SecretField(
        label=_("Signing secret"),
        help_text=_(
            "For Feishu and DingTalk, the bot's own, if it checks signatures. For signed JSON, one is made "
            "if you give none. Left empty, a stored one is kept."
        ),
    )
    field_order = ["name", "format", "url", "secret"]

    class Meta(EditForm.Meta):
        model = Webhook
        fields = ["name", "format", "language", "events", "teams", "environments", "is_active"]
        field_classes = {"events": partial(forms.MultipleChoiceField, choices=Event.choices)}
        widgets = {"events": forms.CheckboxSelectMultiple}


@require_safe
def webhooks(request: HttpRequest) -> HttpResponse:
    admin(request)
    tried = Delivery.objects.filter(webhook=OuterRef("pk"), attempts__gt=0, claim=None)
    rows = Webhook.objects.prefetch_related("teams").annotate(last_error=Subquery(tried.values("error")[:1]))
    return render(request, "notices/webhooks.html", {"webhooks": rows, "has_links": settings.PUBLIC_URL})


@require_safe
def emails(request: HttpRequest) -> HttpResponse:
    page = paged(request, actions.deliveries(admin(request), None))
    return render(request, "notices/emails.html", {"page": page, "sends_email": settings.SENDS_EMAIL})


@once_only()
def webhook(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Webhook, id)
    initial = {"language": get_language()} if id is None else {}
    if (form := WebhookForm(request, row, initial=initial)).is_valid():
        with errors_into(form):
            saved, new_secret = form.save_with(actions.save_webhook, user, row)
            if new_secret:
                return render(request, "notices/secret.html", {"title": saved, "secret": new_secret})
            messages.success(request, _("Saved."))
            return redirect("webhook", saved.pk)
    if id is None:
        return show(request, "form_page.html", form, title=_("New webhook"))
    deliveries = actions.deliveries(user, row)[:_LAST_DELIVERIES]
    return show(request, "notices/webhook.html", form, title=row, webhook=row, deliveries=deliveries)


@require_POST
def probe(request: HttpRequest, id: int) -> HttpResponse:
    result = actions.probe(admin(request), get_object_or_404(Webhook, pk=id))
    (messages.success if result.ok else messages.error)(request, result.message)
    return redirect("webhook", id)


@require_POST
def remove(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(Webhook, pk=id)
    revisions.delete(row, request.POST.get("revision"), actions.remove_webhook, user, row)
    messages.success(request, _("The webhook is removed."))
    return redirect("webhooks")
