"""The audit log's route."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from console.api import bodies
from console.api.authentication import admin
from console.api.bodies import Shape
from skills_app.actions.audit import ACTIONS
from skills_app.models import AuditEntry
from skills_app.models.fields import validate_zone
from skills_app.queries import audit


class AuditFilter(serializers.Serializer[Any]):
    skill = bodies.text_field(max_length=300, help_text="Its title, or a name that it has or has had.")
    person = bodies.text_field(max_length=300, help_text="A username or email, or else a part of a name.")
    action = serializers.ChoiceField(list(ACTIONS), required=False)
    kind = serializers.ChoiceField(list(audit.KINDS), required=False)
    q = bodies.text_field(max_length=300, help_text="A part of the subject, or of a skill's name or title.")
    since = serializers.DateField(default=None)
    until = serializers.DateField(default=None)
    zone = serializers.CharField(default="UTC", validators=[validate_zone], help_text="Of those two days.")


class AuditRow(Shape):
    id = serializers.IntegerField()
    person = serializers.CharField(source="actor.username")
    action = serializers.CharField()
    kind = serializers.CharField(help_text="The action, or a finer one such as `person.uninvite`.")
    label = serializers.SerializerMethodField()  # type: ignore[assignment]
    subject = serializers.CharField()
    details = serializers.DictField()
    created_at = serializers.DateTimeField()

    def get_label(self, entry: AuditEntry) -> str:
        return audit.label(entry)


@extend_schema(parameters=[AuditFilter, bodies.Paging], responses=bodies.page_of(AuditRow))
@api_view(["GET"])
def audit_log(request: Request) -> Response:
    """Who did what, newest first."""
    rows = audit.entries(admin(request), **bodies.query(request, AuditFilter))
    return bodies.page(request, rows, lambda row: AuditRow(row).data)
