"""The audit log."""

from django.db import models

from .fields import JsonTextField
from .people import User


class AuditEntry(models.Model):
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Such as "change.approve".
    action = models.CharField(max_length=40, db_index=True)
    subject = models.CharField(max_length=300)
    details = JsonTextField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-id"]
