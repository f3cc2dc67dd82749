"""The admins' pages: people, teams, environments, connections, agents, models and the audit log."""

from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from console.web.resubmission import once_only
from console.web.shortcuts import admin, environment_named, errors_into, existing_or_new, paged, show
from skills_app.actions import revisions
from skills_app.actions.access import people as people_actions
from skills_app.actions.admin import agents as agent_actions
from skills_app.actions.admin import connections as connection_actions
from skills_app.actions.admin import impact, language_models
from skills_app.actions.admin.environments import save_environment
from skills_app.actions.errors import Conflict, invalid
from skills_app.models import (
    Agent,
    AgentKey,
    ChatSetup,
    Connection,
    ConnectionValue,
    Environment,
    LanguageModel,
    Membership,
    Team,
    User,
)
from skills_app.queries import audit
from skills_app.queries.agents import skills_seen_by
from skills_app.spec import jsontext

from .connection_form import ValueForm
from .forms import (
    ROLE_CHOICES,
    AgentForm,
    AuditFilter,
    ClearValueForm,
    ConnectionForm,
    EnvironmentForm,
    LanguageModelForm,
    NewMemberForm,
    PersonField,
    PersonForm,
    RoleForm,
    SetupForm,
    SupervisorForm,
    TeamForm,
)


@require_safe
def people(request: HttpRequest) -> HttpResponse:
    admin(request)
    return render(
        request,
        "admin/people.html",
        {
            "page": paged(
                request,
                User.objects.order_by("-is_active", "username").prefetch_related(
                    "memberships__team", "supervised_teams"
                ),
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
    saved = people_actions.save_person(user, row, **values)
    for team, role in chosen.items():
        people_actions.set_role(user, team, saved, role)
    return saved


def _explain_groups(form: PersonForm, person: User) -> None:
    if person.is_admin_by_group:
        form.fields["is_admin"].disabled = True
        form.fields["is_admin"].help_text = _("A sign-on group makes this person an admin.")
    for each in person.memberships.exclude(group_role=""):
        note = _("A sign-on group gives the role %(role)s. The higher of the two counts.")
        form.fields[f"role_{each.team_id}"].help_text = note % {"role": each.get_group_role_display()}


@require_safe
def teams(request: HttpRequest) -> HttpResponse:
    admin(request)
    members = Count("memberships", filter=Q(memberships__user__is_active=True))
    rows = Team.objects.annotate(member_count=members).order_by("slug")
    return render(request, "admin/teams.html", {"teams": rows})


def team(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Team, id)
    form = TeamForm(request, row)
    form.fields["slug"].disabled = id is not None
    if saved := form.submit(people_actions.save_team, user, row):
        return redirect("team", saved.pk)
    adding = NewMemberForm()
    others = User.objects.filter(is_active=True).exclude(memberships__team=id)
    cast(PersonField, adding.fields["person"]).queryset = others
    naming = SupervisorForm()
    candidates = User.objects.filter(is_active=True).exclude(supervised_teams=id)
    cast(PersonField, naming.fields["supervisor"]).queryset = candidates
    context = {"team": row, "adding": adding, "naming": naming, "roles": ROLE_CHOICES}
    return show(request, "admin/team.html", form, title=row if id else _("New team"), **context)


@require_POST
def set_supervisor(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(Team, pk=id)
    if not (form := SupervisorForm(request.POST)).is_valid():
        raise invalid("", str(_("Choose a person.")))
    person = form.cleaned_data["supervisor"]
    people_actions.set_supervisor(user, row, person, supervises="remove" not in request.POST)
    messages.success(request, _("Saved."))
    return redirect("team", id)


@require_POST
def set_role(request: HttpRequest, id: int) -> HttpResponse:
    """Changes the role that the posted revision shows. Without one, it can only add a member."""
    user, row = admin(request), get_object_or_404(Team, pk=id)
    is_new = not request.POST.get("revision")
    (adding := NewMemberForm(request.POST)).is_valid()
    if not (person := adding.cleaned_data.get("person")) or (is_new and adding.errors):
        raise invalid("", str(_("Choose a person and a role.")))
    if is_new:
        try:
            people_actions.add_member(user, row, **adding.cleaned_data)
            messages.success(request, _("Saved."))
        except Conflict as refusal:
            messages.warning(request, str(refusal))
        return redirect("team", id)
    if (form := RoleForm(request, Membership.of(person, row))).is_valid():
        with errors_into(form):
            form.save_with(people_actions.set_role, user, row, form.cleaned_data.pop("person"))
            messages.success(request, _("Saved."))
            return redirect("team", id)
    return show(request, "form_page.html", form, title=f"{row} · {person}")


@require_safe
def environments(request: HttpRequest) -> HttpResponse:
    admin(request)
    return render(
        request, "admin/environments.html", {"environments": Environment.objects.select_related("live")}
    )


def environment(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Environment, id)
    form = EnvironmentForm(request, row)
    form.fields["slug"].disabled = id is not None
    if form.submit(save_environment, user, row):
        return redirect("environments")
    return show(request, "form_page.html", form, title=row if id else _("New environment"))


@require_safe
def connections(request: HttpRequest) -> HttpResponse:
    admin(request)
    rows = Connection.objects.prefetch_related("teams", "values__environment")
    return render(request, "admin/connections.html", {"connections": rows})


def connection(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Connection, id)
    initial = {"teams": list(Team.objects.all())} if id is None and Team.objects.count() == 1 else {}
    form = ConnectionForm(request, row, initial=initial)
    form.fields["name"].disabled = id is not None
    if saved := form.submit(connection_actions.save_connection, user, row, may_break=form.may_break):
        return redirect("connection", saved.pk)
    values = (
        [(each, row.values.filter(environment=each).first()) for each in Environment.objects.all()]
        if id
        else []
    )
    title = row if id else _("New connection")
    return show(request, "admin/connection.html", form, title=title, connection=row, values=values)


def connection_value(request: HttpRequest, id: int, environment: str) -> HttpResponse:
    user, (row, where) = admin(request), _connection_and_environment(id, environment)
    form = ValueForm(request, ConnectionValue.of(row, where))
    if form.submit(connection_actions.set_value, user, row, where, may_break=form.may_break):
        return redirect("connection", id)
    return show(request, "admin/connection_value.html", form, title=f"{row} · {where}")


@require_POST
def clear_connection_value(request: HttpRequest, id: int, environment: str) -> HttpResponse:
    user, (row, where) = admin(request), _connection_and_environment(id, environment)
    form = ClearValueForm(request, ConnectionValue.of(row, where))
    try:
        revisions.delete(
            form.instance,
            form["revision"].data,
            connection_actions.clear_value,
            user,
            row,
            where,
            form.may_break,
        )
    except impact.WouldBreak as refusal:
        form.add_error(None, str(refusal))
        form.would_break = refusal.skills
        return show(request, "form_page.html", form, title=f"{row} · {where}", button=_("Delete"))
    return redirect("connection", id)


@require_POST
def test_connection(request: HttpRequest, id: int, environment: str) -> HttpResponse:
    user, pair = admin(request), _connection_and_environment(id, environment)
    probe = connection_actions.probe(user, *pair, request.POST.get("user_token", ""))
    return render(request, "admin/probe.html", {"probe": probe})


def _connection_and_environment(connection_id: int, environment: str) -> tuple[Connection, Environment]:
    return get_object_or_404(Connection, pk=connection_id), environment_named(environment)


@require_safe
def agents(request: HttpRequest) -> HttpResponse:
    admin(request)
    rows = Agent.objects.select_related("environment").prefetch_related("teams")
    return render(request, "admin/agents.html", {"agents": rows})


def agent(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(Agent, id)
    form = AgentForm(request, row)
    if saved := form.submit(agent_actions.save_agent, user, row, may_break=form.may_break):
        return redirect("agent", saved.pk)
    # Read again, since a refused form has left its values in the row.
    skills = skills_seen_by(Agent.objects.get(pk=id)) if id else None
    return show(
        request, "admin/agent.html", form, title=row if id else _("New agent"), agent=row, skills=skills
    )


@require_POST
@once_only("agent")
def issue_key(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(Agent, pk=id)
    _key, token = agent_actions.issue_key(user, row)
    return render(request, "admin/keys.html", {"agent": row, "new_secret": token})


@require_POST
def revoke_key(request: HttpRequest, id: int, key: int) -> HttpResponse:
    agent_actions.revoke_key(admin(request), get_object_or_404(AgentKey, agent__pk=id, pk=key))
    messages.success(request, _("The key is revoked."))
    return redirect("agent", id)


@require_safe
def chat_settings(request: HttpRequest) -> HttpResponse:
    admin(request)
    agents = [(agent, ChatSetup.of(agent.pk)) for agent in Agent.objects.all()]
    return render(request, "admin/chat.html", {"models": LanguageModel.objects.all(), "agents": agents})


def language_model(request: HttpRequest, id: int | None = None) -> HttpResponse:
    user, row = admin(request), existing_or_new(LanguageModel, id)
    initial = {"extra": jsontext.dumps(row.extra) if row.extra else ""}
    form = LanguageModelForm(request, row, initial=initial)
    form.fields["name"].disabled = id is not None
    if form.submit(language_models.save_model, user, row):
        return redirect("chat")
    return show(request, "form_page.html", form, title=row if id else _("New language model"))


@require_POST
def test_language_model(request: HttpRequest, id: int) -> HttpResponse:
    return render(
        request,
        "admin/probe.html",
        {"probe": language_models.probe(admin(request), get_object_or_404(LanguageModel, pk=id))},
    )


@require_POST
def remove_language_model(request: HttpRequest, id: int) -> HttpResponse:
    user, row = admin(request), get_object_or_404(LanguageModel, pk=id)
    revisions.delete(row, request.POST.get("revision"), language_models.remove_model, user, row)
    return redirect("chat")


def agent_chat_settings(request: HttpRequest, id: int) -> HttpResponse:
    user, agent = admin(request), get_object_or_404(Agent, pk=id)
    form = SetupForm(request, ChatSetup.of(id))
    if form.submit(language_models.save_setup, user, agent):
        return redirect("chat")
    return show(request, "form_page.html", form, title=agent)


@require_safe
def audit_log(request: HttpRequest) -> HttpResponse:
    (form := AuditFilter(request.GET)).is_valid()
    filters = dict(form.cleaned_data)
    kind = filters.pop("action", "")
    page = paged(request, audit.entries(admin(request), kind=kind, **filters), 50)
    rows = [(entry, audit.label(entry)) for entry in page]
    return render(request, "admin/audit.html", {"form": form, "page": page, "rows": rows})
