"""Real messages: those that matched nothing, those that did, and what an editor makes of them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console import listings
from console.web import starters
from console.web.pages import actor, environment_named, errors_into, form_for, paged, show
from console.web.skills import proposed_name
from skills_app.actions import policy
from skills_app.actions.errors import invalid
from skills_app.actions.routing import unmatched
from skills_app.actions.skills.add_messages import add_examples, edit_cases
from skills_app.actions.skills.create import create_skill
from skills_app.models import Environment, Role, Skill, Team, User
from skills_app.spec import documents, limits, lists
from skills_app.spec.masking import mask
from skills_app.spec.skill import Case

from .cases import ExpectationForm

_MOST_CHOSEN = 500


class UseForm(ExpectationForm):
    USES = {
        "example": (_("Example phrases"), _("Teach a skill that such messages are meant for it.")),
        "case": (_("Test cases"), _("Warn of any change that would send them elsewhere.")),
        "skill": (_("New skill"), _("Start a skill with these as its examples.")),
    }

    text = forms.CharField(
        label=_("Messages"),
        help_text=_(
            "Phone numbers, email addresses and long ids are masked. Take out names and addresses yourself: "
            "versions are kept for ever."
        ),
        widget=forms.Textarea({"rows": 4}),
    )
    use = forms.ChoiceField(choices=[(key, key) for key in USES])
    skill = forms.ModelChoiceField(
        Skill.objects.none(), label=_("Skill"), required=False, empty_label=_("Choose…")
    )
    title = forms.CharField(label=_("Title"), max_length=200, required=False)
    team = forms.ModelChoiceField(Team.objects.none(), label=_("Team"), required=False, empty_label=None)

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        skills = policy.skills(user, Role.EDITOR).filter(removed_at=None).only("name", "title")
        self.fields["skill"].queryset = skills  # type: ignore[attr-defined]
        self.fields["team"].queryset = policy.teams(user, Role.EDITOR)  # type: ignore[attr-defined]

    def clean_text(self) -> list[str]:
        lines = list(dict.fromkeys(lists.split_lines(self.cleaned_data["text"])))
        if any(len(line) > limits.MESSAGE_CHARACTERS for line in lines):
            raise forms.ValidationError(_("A message can hold at most 8,000 characters."))
        return lines

    def clean(self) -> None:
        for name in ("title", "team") if self.cleaned_data.get("use") == "skill" else ("skill",):
            if name not in self.errors and not self.cleaned_data.get(name):
                self.add_error(name, _("This is required."))


@require_safe
def traffic(request: HttpRequest, environment: str) -> HttpResponse:
    user, where = actor(request), environment_named(environment)
    context: dict[str, Any] = {
        "environment": where,
        "environments": Environment.objects.all(),
        "may_edit": policy.teams(user, Role.EDITOR).exists(),
    }
    if "skill" not in request.GET:
        groups = unmatched.groups(user, where, ignored="ignored" in request.GET)
        page = paged(request, [(group, sum(each.count for each in group)) for group in groups], 20)
        context |= {"page": page, "just_ignored": request.session.pop("just_ignored", [])}
        return render(request, "routing/unmatched.html", context)
    names = listings.routed_messages(user, where).order_by("skill_name").values_list("skill_name", flat=True)
    page = paged(request, listings.routed_messages(user, where, request.GET["skill"]), 50)
    context |= {"page": page, "skill_names": names.distinct(), "titles": listings.skill_titles()}
    return render(request, "routing/routed.html", context)


def use(request: HttpRequest, environment: str) -> HttpResponse:
    user, where = actor(request), environment_named(environment)
    policy.require_any_team(user, Role.EDITOR)
    chosen = list(policy.messages(user).filter(environment=where, pk__in=_ids(request.GET)))
    went_to = Skill.objects.filter(name=chosen[0].skill_name).first() if chosen else None
    initial = {
        "text": "\n".join(dict.fromkeys(" ".join(mask(each.text).split()) for each in chosen)),
        "use": "case" if went_to else "example",
        "skill": went_to,
    }
    if (form := form_for(request, UseForm, user=user, initial=initial)).is_valid():
        with errors_into(form), transaction.atomic():
            skill = _add(user, form)
            unmatched.ignore(user, [each.pk for each in chosen])
            messages.success(
                request, _("Added to the draft. It reaches agents once it is approved and published.")
            )
            return redirect("skill-cases" if form.cleaned_data["use"] == "case" else "skill", skill.pk)
    return show(request, "routing/use.html", form, environment=where)


@require_POST
def dismiss(request: HttpRequest, environment: str) -> HttpResponse:
    where, ids = environment_named(environment), _ids(request.POST)
    # Both buttons post the same ticks.
    if "use" in request.POST:
        return redirect(
            reverse(
                "messages-use",
                args=[where.slug],
                query={"message": ids},
            )
        )
    if unmatched.ignore(actor(request), ids):
        request.session["just_ignored"] = ids
    elif not ids:
        messages.warning(request, _("Tick at least one message."))
    return redirect("messages", where.slug)


@require_POST
def restore(request: HttpRequest, environment: str) -> HttpResponse:
    where, ids = environment_named(environment), _ids(request.POST)
    if unmatched.restore(actor(request), ids):
        messages.success(request, _("The messages are back on the list."))
    elif not ids:
        messages.warning(request, _("Tick at least one message."))
    return redirect("messages", where.slug)


def _add(user: User, form: UseForm) -> Skill:
    values = form.cleaned_data
    if values["use"] == "example":
        return add_examples(user, values["skill"], values["text"]).skill
    if values["use"] == "case":
        cases = [Case(message=line, **form.stated()) for line in values["text"]]
        return edit_cases(user, values["skill"], cases).skill
    if not (name := proposed_name(values["title"])):
        raise invalid("title", str(_("Type a name in Latin letters or Chinese.")))
    document = starters.document("answer", name, values["title"], values["team"])
    return create_skill(user, documents.parse({**document, "examples": values["text"]})).skill


def _ids(data: QueryDict) -> list[int]:
    texts = data.getlist("message")[:_MOST_CHOSEN]
    return [int(text) for text in texts if text.isdecimal() and len(text) < 19]
