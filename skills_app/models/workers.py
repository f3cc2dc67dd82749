"""The processes that are running, and the base of the slow jobs that workers claim."""

from django.db import models

from .fields import JsonTextField


class Job(models.Model):
    """Slow work for a worker, which holds it under a claim and a lease."""

    claim = models.UUIDField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # When the sweeper wakes a worker for it again. None once it has ended.
    due_at = models.DateTimeField(null=True, db_index=True)
    percent_done = models.PositiveSmallIntegerField(default=0)

    class Meta:
        abstract = True


class Process(models.Model):
    """A running web server or worker, as it last described itself."""

    class Role(models.TextChoices):
        WEB = "web"
        WORKER = "worker"

    id = models.UUIDField(primary_key=True)
    role = models.CharField(max_length=8, choices=Role)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    queues = JsonTextField(default=list)
    threads = models.PositiveIntegerField(default=0)
    busy_threads = models.PositiveIntegerField(default=0)
    is_draining = models.BooleanField(default=False)
    # Of the keys and the broker, which all processes must share.
    fingerprints = JsonTextField(default=dict)
    # Both by the database's clock, since machines' clocks differ.
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["started_at", "id"]

    def __str__(self) -> str:
        return f"{self.role} {self.pid} on {self.host}"
