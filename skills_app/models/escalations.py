"""Escalations: calls that a guard holds until a supervisor allows or denies them."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from skills_app.spec.jsontext import JsonObject

from .fields import JsonTextField
from .people import Team, User
from .runs import Run


class EscalationQuerySet(models.QuerySet["Escalation"]):
    def waiting(self) -> "EscalationQuerySet":
        return self.filter(answer="", run__state=Run.State.WAITING, expires_at__gt=timezone.now())


class Escalation(models.Model):
    """One question to a team's supervisors. A run asks one at a time, so only its last can be unanswered."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting for a supervisor")
        ALLOWED = "allowed", pgettext_lazy("escalation", "Allowed")
        DENIED = "denied", pgettext_lazy("escalation", "Denied")
        EXPIRED = "expired", pgettext_lazy("escalation", "Not answered in time")
        WITHDRAWN = "withdrawn", pgettext_lazy("escalation", "Withdrawn")

    run = models.ForeignKey(Run, models.CASCADE, related_name="escalations")
    # The key of the step that is held.
    step = models.CharField(max_length=2000)
    # Names what an allow covers: the step, the guard, the arguments and the looked-up values.
    token = models.CharField(max_length=64)
    # The tool that the agent called: the held one, or one whose workflow or fallback led to it.
    entry = models.CharField(max_length=64, default="")
    # Of the held call, and of the call that the agent made. They find a call that is made again.
    call_hash = models.CharField(max_length=64, db_index=True)
    entry_hash = models.CharField(max_length=64, db_index=True, default="")

    # The guard as it was then: its team, its skill, its title, its formula and its filled-in message.
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    skill_name = models.CharField(max_length=64)
    guard = models.TextField()
    require = models.TextField()
    message = models.TextField(blank=True)

    # What the supervisor is shown, with sensitive values masked.
    tool = models.CharField(max_length=64)
    arguments = JsonTextField(default=dict)
    # The values that the guard read, by dotted path.
    saw = JsonTextField(default=dict)
    # What was masked, to hide it in the conversation too.
    sensitive = JsonTextField(default=list)

    # Empty, `allowed` or `denied`.
    answer = models.CharField(max_length=16, blank=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answered_at = models.DateTimeField(null=True)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(db_index=True)

    objects = EscalationQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run"], condition=models.Q(answer=""), name="one_unanswered_escalation_per_run"
            )
        ]

    def __str__(self) -> str:
        return f"{self.tool}: {self.guard}"

    @property
    def lookups(self) -> JsonObject:
        prefix = "lookups."
        return {
            path.removeprefix(prefix): value for path, value in self.saw.items() if path.startswith(prefix)
        }

    @property
    def state(self) -> "Escalation.State":
        """Returns the answer, or else what became of the run, however that came to end."""
        if self.answer:
            return self.State(self.answer)
        if self.run.state == Run.State.FAILED:
            return self.State.WITHDRAWN
        return self.State.WAITING if self.expires_at > timezone.now() else self.State.EXPIRED
