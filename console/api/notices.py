"""A person's notices, and admins' webhooks, whose addresses and secrets can be written and never read."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from skills_app.actions.admin import webhooks
from skills_app.actions.notices import inbox, wording
from skills_app.models.notices import Delivery, Event, NoticeSettings, Receipt, Webhook

from . import bodies, revisions
from .admin.connections import ProbeResult
from .authentication import actor, admin
from .bodies import ModelShape, Shape
from .revisions import IF_MATCH

_EMPTY_FOR_ALL = {"help_text": "Empty means all."}


class NoticeFilter(bodies.Paging):
    unread = serializers.BooleanField(default=False, help_text="Only those not yet read.")


class NoticeRow(Shape):
    id = serializers.IntegerField(source="notice.pk")
    is_read = serializers.BooleanField()
    event = serializers.CharField(source="notice.event")
    text = serializers.SerializerMethodField()
    detail = serializers.CharField(source="notice.detail")
    environment = serializers.CharField(source="notice.environment.slug")
    actor = serializers.CharField(source="notice.actor.username", allow_null=True)
    change = serializers.IntegerField(source="notice.change_id", allow_null=True)
    skill = serializers.CharField(source="notice.skill.name", allow_null=True)
    run = serializers.UUIDField(source="notice.run_id", allow_null=True)
    queue = serializers.CharField(source="notice.queue")
    count = serializers.IntegerField(source="notice.count", help_text="The hand-overs that it stands for.")
    created_at = serializers.DateTimeField(source="notice.created_at")

    def get_text(self, receipt: Receipt) -> str:
        return wording.headline(receipt.notice)


class NoticeMarks(Shape):
    notices = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        max_length=1000,
        required=False,
        help_text="Left out: all.",
    )
    is_read = serializers.BooleanField(default=True)


class NoticeSettingsFields(ModelShape):
    class Meta:
        model = NoticeSettings
        fields = ["wants_email", "language"]
        extra_kwargs = {"language": {"required": False}}


class WebhookFields(ModelShape):
    url = bodies.secret_field()
    secret = bodies.secret_field()

    class Meta:
        model = Webhook
        fields = ["name", "format", "language", "events", "teams", "environments", "is_active"]
        extra_kwargs = {
            "events": {"child": serializers.ChoiceField(Event.values), **_EMPTY_FOR_ALL},
            "teams": _EMPTY_FOR_ALL,
            "environments": _EMPTY_FOR_ALL,
        }


class WebhookDetail(WebhookFields):
    id = serializers.IntegerField()
    host = serializers.CharField()
    new_secret = serializers.CharField(required=False, help_text="Once, when one was made for `json`.")


class DeliveryRow(Shape):
    message_id = serializers.UUIDField()
    event = serializers.CharField(source="notice.event", default="test")
    person = serializers.CharField(source="user.username", allow_null=True)
    state = serializers.CharField(help_text=", ".join(Delivery.State.values))
    attempts = serializers.IntegerField()
    error = serializers.CharField()
    due_at = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()


_DELIVERIES = bodies.page_of(DeliveryRow)


@extend_schema(parameters=[NoticeFilter], responses=bodies.page_of(NoticeRow))
@api_view(["GET"])
def list_notices(request: Request) -> Response:
    """Your notices, newest first."""
    rows = inbox.listed(actor(request), only_unread=bodies.query(request, NoticeFilter)["unread"])
    return bodies.page(request, rows, lambda row: NoticeRow(row).data)


@extend_schema(request=NoticeMarks, responses={204: None})
@api_view(["POST"])
def mark_notices(request: Request) -> Response:
    """Marks your notices as read, or as unread."""
    inbox.mark(actor(request), **bodies.body(request, NoticeMarks))
    return Response(status=204)


class NoticeSettingsView(APIView):
    @extend_schema(responses=NoticeSettingsFields)
    def get(self, request: Request) -> Response:
        """Whether you get notices by email, and in which language."""
        return revisions.reply(NoticeSettingsFields, NoticeSettings.of(actor(request)))

    @extend_schema(request=NoticeSettingsFields, parameters=[IF_MATCH], responses=NoticeSettingsFields)
    def put(self, request: Request) -> Response:
        """Sets the given fields."""
        user, values = actor(request), bodies.body(request, NoticeSettingsFields)
        saved = revisions.save(request, NoticeSettings.of(user), values, inbox.save_settings, user)
        return revisions.reply(NoticeSettingsFields, saved)


class WebhooksView(APIView):
    @extend_schema(responses=WebhookDetail(many=True))
    def get(self, request: Request) -> Response:
        """Every webhook."""
        admin(request)
        return Response(
            WebhookDetail(Webhook.objects.prefetch_related("teams", "environments"), many=True).data
        )

    @extend_schema(request=WebhookFields, responses={201: WebhookDetail})
    def post(self, request: Request) -> Response:
        """Creates a webhook."""
        return _save_webhook(request, Webhook(), 201)


class WebhookView(APIView):
    @extend_schema(responses=WebhookDetail)
    def get(self, request: Request, id: int) -> Response:
        """The webhook, with its ETag."""
        return revisions.reply(WebhookDetail, _webhook(request, id))

    @extend_schema(request=WebhookFields, parameters=[IF_MATCH], responses=WebhookDetail)
    def put(self, request: Request, id: int) -> Response:
        """Sets the given fields."""
        return _save_webhook(request, _webhook(request, id), 200)

    @extend_schema(parameters=[IF_MATCH], responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Deletes the webhook, and what is still waiting to be sent to it."""
        row = _webhook(request, id)
        return revisions.delete(request, row, webhooks.remove_webhook, actor(request), row)


@extend_schema(request=None, responses=ProbeResult)
@api_view(["POST"])
def probe_webhook(request: Request, id: int) -> Response:
    """Sends a test message now."""
    return Response(ProbeResult(webhooks.probe(actor(request), _webhook(request, id))).data)


@extend_schema(parameters=[bodies.Paging], responses=_DELIVERIES)
@api_view(["GET"])
def list_deliveries(request: Request, id: int) -> Response:
    """What was sent to the webhook, or is still to be, newest first."""
    return _deliveries(request, _webhook(request, id))


@extend_schema(parameters=[bodies.Paging], responses=_DELIVERIES)
@api_view(["GET"])
def list_emails(request: Request) -> Response:
    """The notices that were sent by email, or are still to be, newest first."""
    return _deliveries(request, None)


def _webhook(request: Request, webhook_id: int) -> Webhook:
    admin(request)
    return get_object_or_404(Webhook, pk=webhook_id)


def _save_webhook(request: Request, row: Webhook, status: int) -> Response:
    user, values = admin(request), bodies.body(request, WebhookFields)
    saved, made = revisions.save(request, row, values, webhooks.save_webhook, user, row)
    return revisions.reply(WebhookDetail, saved, status, **({"new_secret": made} if made else {}))


def _deliveries(request: Request, webhook: Webhook | None) -> Response:
    return bodies.page(
        request, webhooks.deliveries(actor(request), webhook), lambda row: DeliveryRow(row).data
    )
