"""A person's notices, and the admins' pages for webhooks and what was sent."""

from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.resubmission import once_only
from console.web.shortcuts import actor, admin, errors_into, existing_or_new, paged, show
from skills_app.actions import revisions
from skills_app.actions.admin import webhooks
from skills_app.actions.notices import inbox, wording
from skills_app.models import SkillUse
from skills_app.models.notices import Delivery, Event, Notice, NoticeSettings, Webhook

from .forms import SettingsForm, WebhookForm

_TONES: dict[str, str] = {
    Event.REVIEW_REQUESTED: "warning",
    Event.DRAFT_OVERTAKEN: "warning",
    Event.ESCALATED: "warning",
    Event.APPROVED: "success",
    Event.PUBLISHED: "success",
    Event.CHANGES_REQUESTED: "danger",
    Event.CONFLICT: "danger",
    Event.TRIAL_STOPPED: "danger",
    Event.SCHEDULE_FAILED: "danger",
    Event.END_FAILED: "danger",
    Event.DISK_LOW: "danger",
}
_LAST_DELIVERIES = 20


@require_safe
def notices(request: HttpRequest) -> HttpResponse:
    only_unread = request.GET.get("tab") == "unread"
    page = paged(request, inbox.listed(actor(request), only_unread=only_unread))
    rows = [
        (
            each,
            _TONES.get(each.notice.event, "info"),
            wording.byline(each.notice),
            wording.advice(each.notice),
        )
        for each in page
    ]
    context = {"page": page, "rows": rows, "only_unread": only_unread}
    return render(request, "notices/inbox.html", {**context, "unread": inbox.unread_count(actor(request))})


@require_safe
def open_notice(request: HttpRequest, id: int) -> HttpResponse:
    inbox.open_notice(actor(request), notice := get_object_or_404(Notice, pk=id))
    return redirect(_destination(notice))


@require_POST
def mark_notice(request: HttpRequest, id: int) -> HttpResponse:
    inbox.mark(actor(request), [get_object_or_404(Notice, pk=id).pk], is_read="unread" not in request.POST)
    return redirect(reverse("notices", query=request.GET))


@require_POST
def mark_all_read(request: HttpRequest) -> HttpResponse:
    inbox.mark(actor(request))
    return redirect("notices")


def notice_settings(request: HttpRequest) -> HttpResponse:
    form = SettingsForm(request, NoticeSettings.of(actor(request)))
    if form.submit(inbox.save_settings, actor(request)):
        return redirect("notices")
    context = {"title": _("Notice settings"), "sends_email": settings.SENDS_EMAIL}
    return show(request, "notices/settings.html", form, **context)


def _destination(notice: Notice) -> str:
    if notice.event == Event.DISK_LOW:
        return reverse("status")
    if notice.event == Event.ESCALATED:
        return reverse("escalation", args=[notice.run_id]) if notice.run_id else reverse("escalations")
    if notice.event != Event.HANDED_OVER:
        return (
            reverse("skill", args=[notice.skill_id])
            if notice.skill_id
            else reverse("change", args=[notice.change_id])
        )
    if notice.run_id and notice.count == 1:
        return reverse("run", args=[notice.run_id])
    of_skill = {"skill": notice.skill.name, "outcome": SkillUse.Outcome.REFUSED} if notice.skill else {}
    return reverse("runs", query={"environment": notice.environment.slug, **of_skill})


@require_safe
def webhook_list(request: HttpRequest) -> HttpResponse:
    admin(request)
    tried = Delivery.objects.filter(webhook=OuterRef("pk"), attempts__gt=0, claim=None)
    rows = Webhook.objects.prefetch_related("teams").annotate(last_error=Subquery(tried.values("error")[:1]))
    return render(request, "notices/webhooks.html", {"webhooks": rows, "has_links": settings.PUBLIC_URL})


@require_safe
def emails(request: HttpRequest) -> HttpResponse:
    page = paged(request, webhooks.deliveries(admin(request), None))
    return render(request, "notices/emails.html", {"page": page, "sends_email": settings.SENDS_EMAIL})


@once_only()
def webhook(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Webhook, id)
    initial = {"language": get_language()} if id is None else {}
    if (form := WebhookForm(request, row, initial=initial)).is_valid():
        with errors_into(form):
            saved, new_secret = form.save_with(webhooks.save_webhook, user, row)
            if new_secret:
                return render(request, "notices/secret.html", {"title": saved, "secret": new_secret})
            messages.success(request, _("Saved."))
            return redirect("webhook", saved.pk)
    if id is None:
        return show(request, "form_page.html", form, title=_("New webhook"))
    deliveries = webhooks.deliveries(user, row)[:_LAST_DELIVERIES]
    return show(request, "notices/webhook.html", form, title=row, webhook=row, deliveries=deliveries)


@require_POST
def test_webhook(request: HttpRequest, id: int) -> HttpResponse:
    result = webhooks.probe(admin(request), get_object_or_404(Webhook, pk=id))
    (messages.success if result.ok else messages.error)(request, result.message)
    return redirect("webhook", id)


@require_POST
def remove_webhook(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(Webhook, pk=id)
    revisions.delete(row, request.POST.get("revision"), webhooks.remove_webhook, user, row)
    messages.success(request, _("The webhook is removed."))
    return redirect("webhooks")
