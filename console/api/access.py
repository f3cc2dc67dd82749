"""Invitations, links for setting a password, and the roles of sign-on groups."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.ops import links
from skills_app.actions.access import invitations, passwords, roles, sign_on
from skills_app.models import Role, User
from skills_app.models.access import GroupRole, Invitation

from . import bodies, revisions
from .authentication import admin
from .bodies import ModelShape, Shape
from .revisions import IF_MATCH


class InvitationFields(Shape):
    email = bodies.text_field()
    name = bodies.text_field()
    team = bodies.team_field(allow_null=True, default=None)
    role = serializers.ChoiceField(Role.values, default=Role.EDITOR.value)
    is_admin = serializers.BooleanField(default=False)


class InvitationDetail(InvitationFields):
    id = serializers.IntegerField()
    expires_at = serializers.DateTimeField()


class Handover(Shape):
    expires_at = serializers.DateTimeField()
    sent_to = serializers.CharField(allow_blank=True)
    link = serializers.CharField(allow_blank=True, help_text="Given once, when it was not sent by email.")
    mail_error = serializers.CharField(allow_blank=True)


class NewInvitation(InvitationDetail, Handover):
    pass


class GroupRoleFields(ModelShape):
    class Meta:
        model = GroupRole
        fields = ["group", "team", "role"]
        extra_kwargs = {"team": {"default": None}}


class GroupRoleDetail(GroupRoleFields):
    id = serializers.IntegerField()


class InvitationsView(APIView):
    @extend_schema(responses=InvitationDetail(many=True))
    def get(self, request: Request) -> Response:
        """The invitations that can still be used."""
        admin(request)
        return Response(InvitationDetail(Invitation.pending().select_related("team"), many=True).data)

    @extend_schema(request=InvitationFields, responses={201: NewInvitation})
    def post(self, request: Request) -> Response:
        """Invites a person, in place of any earlier invitation to the same address."""
        row, token = invitations.invite(admin(request), **bodies.body(request, InvitationFields))
        handover = links.send_invitation(links.base_url(request), row, token)
        return Response({**InvitationDetail(row).data, **Handover(handover).data}, 201)


@extend_schema(responses={204: None})
@api_view(["DELETE"])
def revoke_invitation(request: Request, id: int) -> Response:
    """Makes the invitation's link useless."""
    invitations.revoke(admin(request), get_object_or_404(Invitation, pk=id))
    return Response(status=204)


@extend_schema(request=None, responses={201: Handover})
@api_view(["POST"])
def make_reset_link(request: Request, username: str) -> Response:
    """Makes a link with which the person sets a password."""
    link, token = passwords.create_reset_link(admin(request), get_object_or_404(User, username=username))
    return Response(Handover(links.send_reset(links.base_url(request), link, token)).data, 201)


@extend_schema(responses={204: None})
@api_view(["DELETE"])
def disconnect_sign_on(request: Request, username: str) -> Response:
    """Forgets who the person is at the sign-on provider, with their sessions and group roles."""
    sign_on.disconnect(admin(request), get_object_or_404(User, username=username))
    return Response(status=204)


class GroupRolesView(APIView):
    @extend_schema(responses=GroupRoleDetail(many=True))
    def get(self, request: Request) -> Response:
        """The roles that sign-on groups give."""
        admin(request)
        return Response(GroupRoleDetail(GroupRole.objects.select_related("team"), many=True).data)

    @extend_schema(request=GroupRoleFields, parameters=[IF_MATCH], responses=GroupRoleDetail)
    def post(self, request: Request) -> Response:
        """Sets the role that a group gives in a team. The role `admin` takes no team."""
        user, values = admin(request), bodies.body(request, GroupRoleFields)
        row = GroupRole.of(values["group"], values["team"])
        return revisions.reply(GroupRoleDetail, revisions.save(request, row, values, roles.map_group, user))


class GroupRoleView(APIView):
    @extend_schema(responses=GroupRoleDetail)
    def get(self, request: Request, id: int) -> Response:
        """The group's role, with its ETag."""
        return revisions.get(request, GroupRoleDetail, pk=id)

    @extend_schema(parameters=[IF_MATCH], responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Takes the role from the group, and at once from those who had it only through the group."""
        user, row = admin(request), get_object_or_404(GroupRole, pk=id)
        return revisions.delete(request, row, roles.unmap_group, user, row)
