"""The catalog's actions on many skills at once."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from console import listings
from skills_app.actions import policy
from skills_app.actions.skills import bulk
from skills_app.models import Connection, Draft, Role, Skill, Team, User
from skills_app.spec import lists

from .catalog import filters_of
from .fields import environment_field, skills_field
from .history import revision_in
from .pages import actor, errors_into, form_for, show
from .submitting import Selection, naming


class SkillsForm(forms.Form):
    skills = skills_field()

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        teams = policy.teams(user, Role.EDITOR)
        offered = {"team": teams, "connection": Connection.objects.filter(teams__in=teams).distinct()}
        for name in offered.keys() & self.fields.keys():
            self.fields[name].queryset = offered[name]  # type: ignore[attr-defined]


def revisions_seen(form: forms.Form) -> dict[Skill, int | None]:
    """The revision that the page showed of each chosen skill's draft, or None where it names none."""
    seen = {skill: form.data.get(f"revision.{skill.pk}") for skill in form.cleaned_data["skills"]}
    return {skill: None if text is None else revision_in(text) for skill, text in seen.items()}


class DiscardForm(SkillsForm):
    def clean(self) -> dict[str, Any]:
        revisions = revisions_seen(self) if "skills" in self.cleaned_data else {}
        return {**self.cleaned_data, "revisions": revisions, "remove_new": True}


class TagsForm(SkillsForm):
    tags = forms.CharField(label=_("Tags"), max_length=1000, help_text=_("Separate them with commas."))

    def clean_tags(self) -> list[str]:
        tags = lists.split_words(self.cleaned_data["tags"])
        if not tags or max(map(len, tags)) > 64:
            raise forms.ValidationError(_("A tag has 1 to 64 characters."))
        return tags


class MoveForm(SkillsForm):
    team = forms.ModelChoiceField(Team.objects.none(), label=_("Team"), empty_label=None)


class ConnectForm(SkillsForm):
    connection = forms.ModelChoiceField(
        Connection.objects.none(),
        to_field_name="name",
        label=_("Connection"),
        empty_label=None,
        help_text=_(
            "Tools that already have one keep it. An admin adds connections and grants them to teams."
        ),
    )


class SwitchOffForm(SkillsForm):
    environment = environment_field()
    reason = forms.CharField(label=_("Reason"), max_length=500, required=False)


class Action(NamedTuple):
    title: Any
    explanation: Any
    form: type[SkillsForm]
    run: Callable[..., None]
    is_drastic: bool = False


_DRAFTS_ONLY = _("This changes the drafts. Agents get it once it is approved and published.")
ACTIONS = {
    "add-tags": Action(_("Add tags"), _DRAFTS_ONLY, TagsForm, bulk.add_tags),
    "remove-tags": Action(_("Remove tags"), _DRAFTS_ONLY, TagsForm, bulk.remove_tags),
    "move": Action(_("Move to another team"), _DRAFTS_ONLY, MoveForm, bulk.move),
    "connect": Action(_("Choose a connection"), _DRAFTS_ONLY, ConnectForm, bulk.connect),
    "discard": Action(
        _("Discard drafts"),
        _(
            "Each draft goes back to what is live, or to its last version. Edits never submitted are lost, "
            "and a skill that was never submitted is removed."
        ),
        DiscardForm,
        bulk.discard,
        is_drastic=True,
    ),
    "switch-off": Action(
        _("Switch off"),
        _("Agents lose these skills at once, until an approver switches them on again."),
        SwitchOffForm,
        bulk.switch_off,
        is_drastic=True,
    ),
}


def act(request: HttpRequest, name: str) -> HttpResponse:
    user = actor(request)
    policy.require_any_team(user, Role.EDITOR)
    if (action := ACTIONS.get(name)) is None:
        raise Http404
    if (form := form_for(request, action.form, user=user)).is_valid():
        with errors_into(form):
            action.run(user, **form.cleaned_data)
            done = _("Done. Skills: %(count)s.") % {"count": len(form.cleaned_data["skills"])}
            messages.success(request, done if action.is_drastic else f"{done} {_DRAFTS_ONLY}")
            if request.GET.get("then") == "submit":
                return redirect(reverse("change-new", query=naming(form.cleaned_data["skills"])))
            return redirect(reverse("catalog", query={k: v for k, v in filters_of(request).items() if v}))

    # With nothing ticked, all that the catalog's filters match are offered, on whichever page they were.
    (selection := Selection(request.GET)).is_valid()
    ticked = selection.cleaned_data.get("skill")
    offered = ticked or listings.skills(user, **filters_of(request))
    skills = list(offered.filter(team__in=policy.teams(user, Role.EDITOR))[: bulk.MOST_SKILLS + 1])
    chosen = request.POST.getlist("skills") if form.is_bound else [str(each.pk) for each in ticked or ()]
    drafts = Draft.objects.filter(skill__in=skills, kind=Draft.Kind.MAIN)
    context = {
        "action": action,
        "revisions": dict(drafts.values_list("skill", "revision")) if action.form is DiscardForm else {},
        "rows": [(skill, str(skill.pk) in chosen) for skill in skills[: bulk.MOST_SKILLS]],
        "most": len(skills) > bulk.MOST_SKILLS and bulk.MOST_SKILLS,
    }
    return show(request, "skills/bulk.html", form, **context)
