"""Who may do what. The same functions answer "may I touch this" and "which may I list"."""

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from skills_app.models import (
    Agent,
    Change,
    DailyUsage,
    Deployment,
    Environment,
    Escalation,
    PersonalToken,
    Role,
    RoutedMessage,
    Run,
    Skill,
    SkillUse,
    Team,
    User,
)
from skills_app.models.escalations import EscalationQuerySet

from .errors import Forbidden

Access = PersonalToken.Access

_ACCESS_FOR_ROLE = {Role.VIEWER: Access.READ, Role.EDITOR: Access.EDIT, Role.APPROVER: Access.ALL}


def teams(actor: User, role: Role = Role.VIEWER) -> QuerySet[Team]:
    """Returns the teams in which the actor has that role or a higher one. An admin has every role."""
    if not _is_person(actor):
        return Team.objects.none()
    within = _teams_within(actor.limited_by, role) if actor.limited_by else Team.objects.all()
    if actor.is_admin:
        return within
    enough = Role.values[Role.values.index(role) :]
    return within.filter(memberships__user=actor, memberships__role__in=enough)


def _teams_within(token: PersonalToken, role: Role) -> QuerySet[Team]:
    if not token.allows(_ACCESS_FOR_ROLE[role]):
        return Team.objects.none()
    return Team.objects.filter(slug__in=token.teams) if token.teams else Team.objects.all()


def is_admin(actor: User) -> bool:
    """Returns whether the actor has an admin's powers, which a limited token never has."""
    return _is_person(actor) and actor.is_admin and not actor.limited_by


def skills(actor: User, role: Role = Role.VIEWER) -> QuerySet[Skill]:
    return Skill.objects.filter(team__in=teams(actor, role))


def changes(actor: User, role: Role = Role.VIEWER) -> QuerySet[Change]:
    """Returns the changes that touch a team in which the actor has the role.

    A team whose messages a change would take, or whose tools it guards, may only read and review it.
    """
    return _changes_of(teams(actor, role), or_affecting=role == Role.VIEWER)


def _changes_of(some_teams: QuerySet[Team], *, or_affecting: bool) -> QuerySet[Change]:
    found = Q(pk__in=Change.teams.through.objects.filter(team__in=some_teams).values("change"))
    if or_affecting:
        found |= Q(pk__in=Change.affected_teams.through.objects.filter(team__in=some_teams).values("change"))
    return Change.objects.filter(found)


def own_changes(actor: User) -> QuerySet[Change]:
    """Returns the changes that the actor submitted or wrote a part of."""
    written = Change.authors.through.objects.filter(user=actor)
    return changes(actor).filter(Q(submitter=actor) | Q(pk__in=written.values("change")))


def reviewable_changes(actor: User) -> QuerySet[Change]:
    """Returns the changes that the actor approves for, and neither wrote nor submitted.

    Promoting counts as neither.
    """
    written = Change.authors.through.objects.filter(user=actor).values("change")
    for_actor = _changes_of(teams(actor, Role.APPROVER), or_affecting=True)
    return for_actor.exclude(pk__in=written).exclude(submitter=actor, promoted_from=None)


def deployments(actor: User) -> QuerySet[Deployment]:
    """Returns the deployments of the actor's changes, and every return to an earlier release."""
    require_person(actor)
    return Deployment.objects.filter(Q(change=None) | Q(change__in=changes(actor)))


def agents(actor: User, role: Role = Role.VIEWER) -> QuerySet[Agent]:
    """Returns the agents that see skills of a team in which the actor has the role. An admin gets all."""
    if is_admin(actor):
        return Agent.objects.all()
    own = set(teams(actor, role))
    live = Skill.objects.filter(team__in=own, live_in__version__isnull=False).order_by()
    tags = {tag for lines in live.values_list("tag_lines", flat=True).distinct() for tag in lines.split("\n")}
    serving = [
        agent.pk
        for agent in Agent.objects.prefetch_related("teams")
        if own
        and (agent.sees_everything or own.intersection(agent.teams.all()) or tags.intersection(agent.tags))
    ]
    return Agent.objects.filter(pk__in=serving)


def messages(actor: User, role: Role = Role.VIEWER) -> QuerySet[RoutedMessage]:
    """Returns the messages that the actor may read.

    They are those that went to the actor's teams, and the unmatched ones of agents that see those teams'
    skills.
    """
    if is_admin(actor):
        return RoutedMessage.objects.all()
    own = list(teams(actor, role))
    return RoutedMessage.objects.filter(Q(team__in=own) | Q(team=None, agent__in=agents(actor, role)))


def skill_uses(actor: User) -> QuerySet[SkillUse]:
    """Returns the uses of the skills of the actor's teams. Turns that reached no skill are for admins."""
    if is_admin(actor):
        return SkillUse.objects.all()
    return SkillUse.objects.filter(team__in=list(teams(actor)))


def usage(actor: User) -> QuerySet[DailyUsage]:
    """Returns the counts of the skills of the actor's teams. Those that belong to no skill are for admins."""
    return DailyUsage.objects.all() if is_admin(actor) else DailyUsage.objects.filter(skill__in=skills(actor))


def supervised_teams(actor: User) -> QuerySet[Team]:
    """Returns the teams whose escalations the actor may answer. An admin may answer every team's."""
    if not _is_person(actor) or actor.limited_by:
        return Team.objects.none()
    return Team.objects.all() if actor.is_admin else Team.objects.filter(supervisors=actor)


def escalations(actor: User) -> EscalationQuerySet:
    """Returns the escalations of agents' calls that are, or were, the actor's to answer."""
    return Escalation.objects.filter(team__in=supervised_teams(actor), run__agent__isnull=False)


def may_answer(actor: User, escalation: Escalation) -> bool:
    """Returns whether the actor may answer. In the playground, the team's editors answer for themselves."""
    supervises = supervised_teams(actor).filter(pk=escalation.team_id).exists()
    if escalation.run.agent_id:
        return supervises
    return escalation.run.user_id == actor.pk and (
        supervises or has_role(actor, Role.EDITOR, escalation.team)
    )


def may_see_run(actor: User, run: Run) -> bool:
    if run.agent_id is None:
        is_own = _is_person(actor) and run.user_id == actor.pk
        return is_own and (not actor.limited_by or skills(actor).filter(runs=run).exists())
    return is_admin(actor) or skill_uses(actor).filter(run=run).exists()


def has_role(actor: User, role: Role, team: Team) -> bool:
    return teams(actor, role).filter(pk=team.pk).exists()


def has_role_in_change(actor: User, role: Role, change: Change) -> bool:
    return changes(actor, role).filter(pk=change.pk).exists()


def may_review(actor: User, change: Change) -> bool:
    return _is_person(actor) and reviewable_changes(actor).filter(pk=change.pk).exists()


def is_party(actor: User, change: Change) -> bool:
    """Returns whether the actor approves for its teams, or is an editor who wrote or submitted it."""
    return has_role_in_change(actor, Role.APPROVER, change) or (
        has_role_in_change(actor, Role.EDITOR, change) and own_changes(actor).filter(pk=change.pk).exists()
    )


def answers_for_live(actor: User, role: Role, skill: Skill, environment: Environment) -> bool:
    """Returns whether the actor has the role in the team that owns the skill's live version.

    A draft may name a new team, but what is live stays with the team that it was approved for.
    """
    live = environment.live_version(skill)
    return has_role(actor, role, live.team if live else skill.team)


def require_person(actor: User) -> None:
    if not _is_person(actor):
        raise Forbidden(_("Sign in to do this."))


def require_access(actor: User, access: Access) -> None:
    if (token := actor.limited_by) and not token.allows(access):
        message = _("This token cannot do that. What it may do is: %(access)s.")
        raise Forbidden(message % {"access": token.get_access_display()})


def require_admin(actor: User) -> None:
    require_person(actor)
    require_access(actor, Access.ALL)
    if not is_admin(actor):
        raise Forbidden(_("Only an admin can do this."))


def require_role(actor: User, role: Role, *in_teams: Team) -> None:
    require_person(actor)
    if lacking := set(in_teams) - set(teams(actor, role)):
        require_access(actor, _ACCESS_FOR_ROLE[role])
        names = ", ".join(sorted(team.name for team in lacking))
        if actor.limited_by and lacking.isdisjoint(_teams_within(actor.limited_by, role)):
            raise Forbidden(_("This token is not for the team %(team)s.") % {"team": names})
        raise Forbidden(
            _("You need the %(role)s role in the team %(team)s.") % {"role": role.label, "team": names}
        )


def require_any_team(actor: User, role: Role) -> None:
    if not teams(actor, role).exists():
        raise Forbidden(_("You need the %(role)s role in a team.") % {"role": role.label})


def require_role_in_change(actor: User, role: Role, change: Change) -> None:
    if not has_role_in_change(actor, role, change):
        raise Forbidden(
            _("You need the %(role)s role in a team that this change touches.") % {"role": role.label}
        )


def require_reviewer(actor: User, change: Change) -> None:
    if may_review(actor, change):
        return
    if not change.affected_teams.filter(pk__in=teams(actor, Role.APPROVER)).exists():
        require_role_in_change(actor, Role.APPROVER, change)
    raise Forbidden(_("You wrote or submitted this change, so someone else must review it."))


def require_party(actor: User, change: Change) -> None:
    if not is_party(actor, change):
        raise Forbidden(_("Only the change's authors, its submitter and its approvers can do this."))


def _is_person(actor: object) -> bool:
    return isinstance(actor, User) and actor.is_active
