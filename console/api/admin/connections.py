"""Connections. Their secrets can be written and never read."""

from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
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
from skills_app.models.connections import MORE, PLACES


class ConnectionFields(ModelShape):
    class Meta:
        model = Connection
        fields = ["description", "teams", "try_in_production", "most_calls", "encoding", "zone"]


class MoreCredential(Shape):
    place = serializers.ChoiceField(list(PLACES))
    name = serializers.CharField()
    secret = bodies.secret_field()
    secret_from = bodies.text_field(help_text="The context value that holds it, in place of a secret.")


class MoreCredentials(serializers.ListSerializer[Any]):
    def to_representation(self, stored: Any) -> list[Any]:
        parts = ((*key.split(" ", 1), source) for key, source in stored.items())
        return [{"place": place, "name": name, "secret_from": source} for place, name, source in parts]


class ValueFields(ModelShape):
    secret = bodies.secret_field()
    clear_secret = serializers.BooleanField(
        default=False, write_only=True, help_text="For `basic`: removes the stored password, and sends none."
    )
    username = bodies.secret_field()
    more_credentials = MoreCredentials(child=MoreCredential(), required=False)
    token_parameters = serializers.DictField(child=serializers.CharField(allow_blank=True), required=False)
    proxy_password = bodies.secret_field()
    client_key = bodies.secret_field()
    key_password = bodies.text_field(write_only=True, trim_whitespace=False, help_text="Of `client_key`.")

    class Meta:
        model = ConnectionValue
        fields = ["base_url", "auth", "auth_name", "token_url", "scope", *connections.KEPT_FIELDS]
        # Of these, what a PUT leaves out is reset.
        extra_kwargs = {name: {"default": "none" if name == "auth" else ""} for name in fields[1:5]}

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        """Gives each secret a name of its own, by which it merges."""
        if values["auth"] == "basic":
            values |= {"username": values["username"] or values["auth_name"], "auth_name": ""}
        if (rows := values.get("more_credentials")) is not None:
            values["more_credentials"] = listed = {}
            for each in rows:
                if (key := f"{each['place']} {each['name']}") in listed:
                    text = _("Two credentials are sent as %(name)s.") % each
                    raise serializers.ValidationError({"more_credentials": [text]})
                listed[key], values[MORE + key] = each["secret_from"], each["secret"]
        return values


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


class ProbeFields(Shape):
    user_token = bodies.text_field(
        help_text="For a connection that sends the end user's own. It is not kept."
    )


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

    @extend_schema(request=ValueFields, parameters=[IF_MATCH, Caution], responses=ValueDetail)
    def put(self, request: Request, name: str, environment: str) -> Response:
        """Sets the address and credentials for one environment."""
        user, pair, values = admin(request), _pair(name, environment), bodies.body(request, ValueFields)
        row, may_break = ConnectionValue.of(*pair), revisions.may_break(request)
        saved = revisions.save(request, row, values, connections.set_value, user, *pair, may_break=may_break)
        return revisions.reply(ValueDetail, saved)

    @extend_schema(parameters=[IF_MATCH, Caution], responses={204: None})
    def delete(self, request: Request, name: str, environment: str) -> Response:
        """Deletes the address and credentials for one environment."""
        user, pair, may_break = admin(request), _pair(name, environment), revisions.may_break(request)
        return revisions.delete(
            request, ConnectionValue.of(*pair), connections.clear_value, user, *pair, may_break
        )


@extend_schema(request=ProbeFields, responses=ProbeResult)
@api_view(["POST"])
def probe(request: Request, name: str, environment: str) -> Response:
    """Sends a GET to the base URL, with the stored credentials."""
    user, pair = admin(request), _pair(name, environment)
    return Response(asdict(connections.probe(user, *pair, **bodies.body(request, ProbeFields))))


def _pair(name: str, environment: str) -> tuple[Connection, Environment]:
    return get_object_or_404(Connection, name=name), get_object_or_404(Environment, slug=environment)
