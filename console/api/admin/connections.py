"""Connections. Their secrets can be written and never read."""

from dataclasses import asdict

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console.api import bodies, revisions
from console.api.authentication import admin
from console.api.bodies import ModelShape, Shape
from console.api.revisions import IF_MATCH, Caution
from skills_app.actions.admin import connections, impact
from skills_app.models import Connection, ConnectionValue, Environment


class ConnectionFields(ModelShape):
    class Meta:
        model = Connection
        fields = ["description", "teams", "try_in_production", "most_calls", "encoding", "zone"]


class ValueFields(ModelShape):
    secret = bodies.secret_field()

    class Meta:
        model = ConnectionValue
        fields = ["base_url", "auth", "auth_name", "token_url", "scope"]
        # What a PUT leaves out is reset.
        extra_kwargs = {name: {"default": "none" if name == "auth" else ""} for name in fields[1:]}


class ValueDetail(ValueFields):
    environment = serializers.CharField(source="environment.slug")


class ConnectionDetail(ConnectionFields):
    name = serializers.CharField()
    values = ValueDetail(many=True)


class OneConnection(ConnectionDetail):
    broken_skills = serializers.SerializerMethodField(
        help_text="The live skills that need it but cannot use it, each as environment/name."
    )

    def get_broken_skills(self, connection: Connection) -> list[str]:
        return sorted(each.key for each in impact.cut_off_from(connection.name))


class ProbeResult(Shape):
    ok = serializers.BooleanField()
    message = serializers.CharField()
    status = serializers.IntegerField(allow_null=True)


@extend_schema(responses=ConnectionDetail(many=True))
@api_view(["GET"])
def list_connections(request: Request) -> Response:
    """Every connection."""
    admin(request)
    rows = Connection.objects.prefetch_related("teams", "values__environment")
    return Response(ConnectionDetail(rows, many=True).data)


class ConnectionView(APIView):
    @extend_schema(responses=OneConnection)
    def get(self, request: Request, name: str) -> Response:
        """The connection, with its ETag."""
        return revisions.get(request, OneConnection, name=name)

    @extend_schema(
        request=ConnectionFields,
        parameters=[IF_MATCH, Caution],
        responses={200: OneConnection, 201: OneConnection},
    )
    def put(self, request: Request, name: str) -> Response:
        """Creates the connection, or sets the given fields."""
        user, (row, status) = admin(request), bodies.existing_or_new(Connection, name=name)
        values, may_break = bodies.body(request, ConnectionFields), revisions.may_break(request)
        saved = revisions.save(
            request, row, values, connections.save_connection, user, row, may_break=may_break
        )
        return revisions.reply(OneConnection, saved, status)


class ValueView(APIView):
    @extend_schema(responses=ValueDetail)
    def get(self, request: Request, name: str, environment: str) -> Response:
        """The address for one environment, with its ETag."""
        admin(request)
        row = get_object_or_404(ConnectionValue, connection__name=name, environment__slug=environment)
        return revisions.reply(ValueDetail, row)

    @extend_schema(request=ValueFields, parameters=[IF_MATCH], responses=ValueDetail)
    def put(self, request: Request, name: str, environment: str) -> Response:
        """Sets the address and credentials for one environment."""
        user, pair, values = admin(request), _pair(name, environment), bodies.body(request, ValueFields)
        saved = revisions.save(request, ConnectionValue.of(*pair), values, connections.set_value, user, *pair)
        return revisions.reply(ValueDetail, saved)

    @extend_schema(parameters=[IF_MATCH, Caution], responses={204: None})
    def delete(self, request: Request, name: str, environment: str) -> Response:
        """Deletes the address and credentials for one environment."""
        user, pair, may_break = admin(request), _pair(name, environment), revisions.may_break(request)
        return revisions.delete(
            request, ConnectionValue.of(*pair), connections.clear_value, user, *pair, may_break
        )


@extend_schema(request=None, responses=ProbeResult)
@api_view(["POST"])
def probe(request: Request, name: str, environment: str) -> Response:
    """Sends a GET to the base URL, with the stored credentials."""
    return Response(asdict(connections.probe(admin(request), *_pair(name, environment))))


def _pair(name: str, environment: str) -> tuple[Connection, Environment]:
    return get_object_or_404(Connection, name=name), get_object_or_404(Environment, slug=environment)
