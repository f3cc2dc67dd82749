"""The route that reports the state of the installation."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from console.ops import status

from .authentication import admin
from .bodies import Shape


class StoreStatus(Shape):
    kind = serializers.CharField()
    is_up = serializers.BooleanField()
    milliseconds = serializers.FloatField(allow_null=True)


class DiskStatus(Shape):
    folder = serializers.CharField(help_text="That of SQLite's file, or else the web process's home.")
    free_bytes = serializers.IntegerField()
    total_bytes = serializers.IntegerField()
    is_low = serializers.BooleanField()
    is_full = serializers.BooleanField(help_text="Also when it is PostgreSQL's disk that is full.")


class QueueStatus(Shape):
    name = serializers.CharField()
    waiting = serializers.IntegerField()
    running = serializers.IntegerField()
    workers = serializers.IntegerField()
    oldest_seconds = serializers.FloatField(help_text="The age of the oldest waiting run.")


class ProcessStatus(Shape):
    role = serializers.CharField(help_text="web or worker.")
    host = serializers.CharField()
    pid = serializers.IntegerField()
    queues = serializers.ListField(child=serializers.CharField())
    threads = serializers.IntegerField()
    busy_threads = serializers.IntegerField()
    is_draining = serializers.BooleanField()
    started_at = serializers.DateTimeField()
    seen_at = serializers.DateTimeField()


class InstallationStatus(Shape):
    problems = serializers.ListField(child=serializers.CharField())
    database = StoreStatus()
    broker = StoreStatus()
    disk = DiskStatus()
    queues = QueueStatus(many=True)
    processes = ProcessStatus(many=True)
    missing = ProcessStatus(many=True, help_text="Those that fell silent in the last 10 minutes.")


@extend_schema(responses=InstallationStatus)
@api_view(["GET"])
def show_status(request: Request) -> Response:
    """The web servers and workers, their queues, the database, the broker and the disk."""
    admin(request)
    return Response(InstallationStatus(status.current()).data)
