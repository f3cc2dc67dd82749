"""A person's notices, and how they want to get them."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.edit_forms import EditForm
from console.web.pages import actor, paged, show
from skills_app.actions.notices import inbox, wording
from skills_app.models import Mention
from skills_app.models.notices import Event, Notice, NoticeSettings

_TONES: dict[str, str] = {
    Event.REVIEW_REQUESTED: "warning",
    Event.DRAFT_OVERTAKEN: "warning",
    Event.APPROVED: "success",
    Event.PUBLISHED: "success",
    Event.CHANGES_REQUESTED: "danger",
    Event.CONFLICT: "danger",
    Event.CANARY_ABORTED: "danger",
    Event.SCHEDULE_FAILED: "danger",
    Event.END_FAILED: "danger",
}


class SettingsForm(EditForm):
    class Meta(EditForm.Meta):
        model = NoticeSettings
        fields = ["wants_email", "language"]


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
def mark(request: HttpRequest, id: int) -> HttpResponse:
    inbox.mark(actor(request), [get_object_or_404(Notice, pk=id).pk], is_read="unread" not in request.POST)
    return redirect(reverse("notices", query=request.GET))


@require_POST
def read_all(request: HttpRequest) -> HttpResponse:
    inbox.mark(actor(request))
    return redirect("notices")


def own_settings(request: HttpRequest) -> HttpResponse:
    form = SettingsForm(request, NoticeSettings.of(actor(request)))
    if form.submit(inbox.save_settings, actor(request)):
        return redirect("notices")
    context = {"title": _("Notice settings"), "sends_email": settings.SENDS_EMAIL}
    return show(request, "notices/settings.html", form, **context)


def _destination(notice: Notice) -> str:
    if notice.event != Event.HANDED_OVER:
        return (
            reverse("skill", args=[notice.skill_id])
            if notice.skill_id
            else reverse("change", args=[notice.change_id])
        )
    if notice.run_id and notice.count == 1:
        return reverse("run", args=[notice.run_id])
    of_skill = {"skill": notice.skill.name, "outcome": Mention.Outcome.REFUSED} if notice.skill else {}
    return reverse("runs", query={"environment": notice.environment.slug, **of_skill})
