"""People, teams, roles and supervisors, and the caller's own account."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.api import bodies, revisions
from console.api.authentication import actor, admin
from console.api.bodies import ModelShape, Shape
from console.api.revisions import IF_MATCH
from skills_app.actions import policy
from skills_app.actions.access import people, tokens
from skills_app.models import Membership, PersonalToken, Role, Team, User


class PersonFields(ModelShape):
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False)

    class Meta:
        model = User
        fields = ["name", "email", "is_admin", "is_active"]


class Person(PersonFields):
    username = serializers.CharField()
    roles = serializers.SerializerMethodField(help_text="By team.")
    group_roles = serializers.SerializerMethodField(help_text="By team, those that sign-on groups give.")
    supervises = serializers.SerializerMethodField(help_text="The teams that name them as a supervisor.")

    def get_supervises(self, person: User) -> list[str]:
        return [team.slug for team in person.supervised_teams.all()]

    def get_roles(self, person: User) -> dict[str, str]:
        return {each.team.slug: each.role for each in person.memberships.all()}

    def get_group_roles(self, person: User) -> dict[str, str]:
        return {each.team.slug: each.group_role for each in person.memberships.all() if each.group_role}


class TeamFields(ModelShape):
    class Meta:
        model = Team
        fields = ["name"]


class TeamDetail(TeamFields):
    slug = serializers.CharField()


class MemberFields(Shape):
    role = serializers.ChoiceField(Role.values)


class MemberDetail(Shape):
    role = serializers.CharField(source="hand_role", help_text="The one given by hand. Empty for none.")
    group_role = serializers.CharField()


class Supervisors(Shape):
    supervisors = bodies.people_field()


class PasswordChange(Shape):
    old_password = serializers.CharField(trim_whitespace=False)
    password = serializers.CharField(trim_whitespace=False)


class TokenFields(Shape):
    name = serializers.CharField()
    access = serializers.ChoiceField(PersonalToken.Access.values, default=PersonalToken.Access.ALL.value)
    teams = bodies.team_field(many=True, default=list, help_text="Left out, all of the caller's.")
    expires_at = bodies.MomentField(default=None, allow_null=True)


class CredentialDetail(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField(required=False)
    hint = serializers.CharField()
    created_at = serializers.DateTimeField()
    revoked_at = serializers.DateTimeField(allow_null=True)
    token = serializers.CharField(required=False, help_text="Given once, on creation.")


class TokenDetail(CredentialDetail):
    access = serializers.ChoiceField(PersonalToken.Access.values)
    teams = serializers.ListField(child=serializers.CharField())
    expires_at = serializers.DateTimeField(allow_null=True)


@extend_schema(parameters=[bodies.Paging], responses=bodies.page_of(Person))
@api_view(["GET"])
def list_people(request: Request) -> Response:
    """Everyone, with their roles."""
    admin(request)
    return bodies.page(
        request,
        User.objects.prefetch_related("memberships__team", "supervised_teams"),
        lambda row: Person(row).data,
    )


class PersonView(APIView):
    @extend_schema(operation_id="person_retrieve", responses=Person)
    def get(self, request: Request, username: str) -> Response:
        """The person, with their ETag."""
        return revisions.get(request, Person, username=username)

    @extend_schema(request=PersonFields, parameters=[IF_MATCH], responses={200: Person, 201: Person})
    def put(self, request: Request, username: str) -> Response:
        """Creates the person, or sets the given fields."""
        return revisions.put(request, PersonFields, Person, people.save_person, username=username)


@extend_schema(responses=TeamDetail(many=True))
@api_view(["GET"])
def list_teams(request: Request) -> Response:
    """The caller's teams. An admin gets all."""
    return Response(TeamDetail(policy.teams(actor(request)), many=True).data)


class TeamView(APIView):
    @extend_schema(responses=TeamDetail)
    def get(self, request: Request, slug: str) -> Response:
        """The team, with its ETag."""
        return revisions.get(request, TeamDetail, slug=slug)

    @extend_schema(request=TeamFields, parameters=[IF_MATCH], responses={200: TeamDetail, 201: TeamDetail})
    def put(self, request: Request, slug: str) -> Response:
        """Creates or renames the team."""
        return revisions.put(request, TeamFields, TeamDetail, people.save_team, slug=slug)


class MemberView(APIView):
    @extend_schema(responses=MemberDetail)
    def get(self, request: Request, slug: str, username: str) -> Response:
        """The person's role in the team, with its ETag."""
        admin(request)
        team, person = _team_and_person(slug, username)
        return revisions.reply(MemberDetail, Membership.of(person, team))

    @extend_schema(request=MemberFields, parameters=[IF_MATCH], responses={204: None})
    def put(self, request: Request, slug: str, username: str) -> Response:
        """Gives the person a role in the team."""
        user, (team, person) = admin(request), _team_and_person(slug, username)
        values = bodies.body(request, MemberFields)
        revisions.save(request, Membership.of(person, team), values, people.set_role, user, team, person)
        return Response(status=204)

    @extend_schema(parameters=[IF_MATCH], responses={204: None})
    def delete(self, request: Request, slug: str, username: str) -> Response:
        """Takes away the role given by hand. One from a sign-on group stays."""
        user, (team, person) = admin(request), _team_and_person(slug, username)
        return revisions.delete(
            request, Membership.of(person, team), people.set_role, user, team, person, None
        )


class SupervisorsView(APIView):
    @extend_schema(responses=Supervisors)
    def get(self, request: Request, slug: str) -> Response:
        """Who answers the team's escalations, with the team's ETag."""
        admin(request)
        return revisions.reply(Supervisors, get_object_or_404(Team, slug=slug))

    @extend_schema(request=Supervisors, parameters=[IF_MATCH], responses=Supervisors)
    def put(self, request: Request, slug: str) -> Response:
        """Sets the whole list. A supervisor needs no role in the team."""
        user, team = admin(request), get_object_or_404(Team, slug=slug)
        values = bodies.body(request, Supervisors)
        saved = revisions.save(request, team, values, people.set_supervisors, user, team)
        return revisions.reply(Supervisors, saved)


class SupervisorView(APIView):
    @extend_schema(operation_id="supervisor_add", request=None, responses={204: None})
    def put(self, request: Request, slug: str, username: str) -> Response:
        """Makes the person a supervisor of the team."""
        people.set_supervisor(admin(request), *_team_and_person(slug, username), supervises=True)
        return Response(status=204)

    @extend_schema(operation_id="supervisor_remove", responses={204: None})
    def delete(self, request: Request, slug: str, username: str) -> Response:
        """Takes that away, at once."""
        people.set_supervisor(admin(request), *_team_and_person(slug, username), supervises=False)
        return Response(status=204)


def _team_and_person(slug: str, username: str) -> tuple[Team, User]:
    return get_object_or_404(Team, slug=slug), get_object_or_404(User, username=username)


@extend_schema(responses=Person)
@api_view(["GET"])
def me(request: Request) -> Response:
    """The caller."""
    return Response(Person(actor(request)).data)


@extend_schema(request=PasswordChange, responses={204: None})
@api_view(["POST"])
def change_password(request: Request) -> Response:
    """Changes the caller's password."""
    people.change_password(actor(request), **bodies.body(request, PasswordChange))
    return Response(status=204)


class TokensView(APIView):
    @extend_schema(responses=TokenDetail(many=True))
    def get(self, request: Request) -> Response:
        """The caller's personal tokens."""
        return Response(TokenDetail(actor(request).tokens.all(), many=True).data)

    @extend_schema(request=TokenFields, responses={201: TokenDetail})
    def post(self, request: Request) -> Response:
        """Creates a personal token."""
        row, token = tokens.issue_token(actor(request), **bodies.body(request, TokenFields))
        return Response({**TokenDetail(row).data, "token": token}, 201)


@extend_schema(responses={204: None})
@api_view(["DELETE"])
def revoke_token(request: Request, id: int) -> Response:
    """Revokes one of the caller's tokens. An admin may revoke anyone's."""
    tokens.revoke_token(actor(request), get_object_or_404(PersonalToken, pk=id))
    return Response(status=204)
