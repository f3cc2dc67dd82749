"""Imports that run on the worker, and what each has written so far."""

import uuid

from django.db import models

from .fields import JsonTextField
from .people import PersonalToken, Team, User
from .workers import Job


class ImportJob(Job):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # The token that asked for it, if that may do less than the person.
    token = models.ForeignKey(PersonalToken, models.CASCADE, null=True, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    language = models.CharField(max_length=16)
    filename = JsonTextField(default=str)
    is_preview = models.BooleanField(default=False)
    # The file, until the job ends. It is encrypted, since a collection of requests may hold passwords.
    key_name = models.CharField(max_length=64)
    ciphertext = models.TextField()
    options = JsonTextField(default=dict)
    instructions = JsonTextField(default=dict)

    # How many drafts it has to write, once it has read the file.
    total = models.PositiveIntegerField(null=True)
    # As the API gives it, but with problems that are not worded yet.
    report = JsonTextField(null=True)
    # Why it ended without a report.
    refusal = JsonTextField(default=list)
    is_too_large = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]


class ImportedSkill(models.Model):
    """A draft that a job has written. Both are stored in one transaction, so no worker writes it again."""

    job = models.ForeignKey(ImportJob, models.CASCADE, related_name="written")
    name = models.CharField(max_length=64)
    # Its name and revision before the import. A new skill has revision 0.
    former_name = models.CharField(max_length=64)
    revision = models.PositiveIntegerField()
    warnings = JsonTextField(default=list)

    class Meta:
        ordering = ["id"]
