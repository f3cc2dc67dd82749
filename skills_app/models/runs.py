"""Runs, with their steps, events and files, sessions' facts, and tools' last good results."""

import re
import uuid
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.http import content_disposition_header

from skills_app.runtime import files
from skills_app.runtime.results import Answer
from skills_app.spec.jsontext import JsonObject

from .agents import Agent, AgentKey
from .chat import Conversation
from .fields import JsonTextField
from .people import User
from .releases import Deployment, Environment
from .skills import Skill


class Run(models.Model):
    class Kind(models.TextChoices):
        CALL = "call"
        CHAT = "chat"
        TRY = "try"
        # Of an agent with its own loop. Nothing runs.
        REPORT = "report"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        EXPIRED = "expired"

    class Wait(models.TextChoices):
        CONFIRMATION = "confirmation"
        INPUT = "input"
        SUPERVISOR = "supervisor"

    BUSY = (State.QUEUED, State.RUNNING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=8, choices=Kind, default=Kind.CALL)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+")

    # An agent's run is pinned to a deployment. A person's try-out carries a copy of the draft instead.
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="runs")
    key = models.ForeignKey(AgentKey, models.PROTECT, null=True, related_name="+")
    deployment = models.ForeignKey(Deployment, models.PROTECT, null=True, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    draft_text = models.TextField(blank=True)
    # And the texts of the skills that the draft's workflows and fallbacks use.
    used_texts = JsonTextField(default=list)

    skill = models.ForeignKey(Skill, models.CASCADE, null=True, related_name="runs")
    tool = models.CharField(max_length=64, blank=True)
    arguments = JsonTextField(default=dict)
    context = JsonTextField(default=dict)
    # If the context held an end user's tokens: a keyed hash that tells that user from others.
    end_user = models.CharField(max_length=64, blank=True, default="")
    # Those tokens, only until the run is stored.
    given_tokens: JsonObject = {}
    # The facts that a try-out's session starts with.
    facts = JsonTextField(default=dict)
    page = models.PositiveIntegerField(default=1)
    session = models.CharField(max_length=200, blank=True)
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="runs")
    idempotency_key = models.CharField(max_length=255, null=True)
    # The caller's `traceparent` and `tracestate`.
    trace_context = JsonTextField(default=dict)
    request_hash = models.CharField(max_length=64, blank=True)

    # Each update by a worker is conditional on the claim that it made.
    claim = models.UUIDField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # When the sweeper steps in: to wake a worker again, to end a lease, or to end a wait.
    due_at = models.DateTimeField(null=True, db_index=True)
    waiting_for = models.CharField(max_length=16, choices=Wait, blank=True)
    # While waiting: the token to confirm or allow, or the names of the inputs to give.
    asked = JsonTextField(default=list)
    confirmations = JsonTextField(default=list)
    # The escalated run that this one would only have repeated. Its caller is answered with that run.
    repeats = models.UUIDField(null=True)
    # By step: the time, in seconds of the epoch, since which it has waited for a busy service.
    deferred_since = JsonTextField(default=dict)

    # The fields of a `results.Answer`.
    answer = JsonTextField(null=True)
    # For a chat or a report: the answer, why it ended, the skills and calls, and the tokens.
    turn = JsonTextField(null=True)
    error = JsonTextField(null=True)
    trace = JsonTextField(default=dict)
    # False from when it ends or begins to wait, until `usage.record_usage` has counted it.
    is_filed = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "session"]),
            models.Index(fields=["created_at"], condition=models.Q(is_filed=False), name="unfiled_runs"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["agent", "idempotency_key"], name="one_run_per_idempotency_key"),
            models.CheckConstraint(
                condition=models.Q(agent=None) | models.Q(draft_text=""), name="agents_never_run_drafts"
            ),
        ]

    @property
    def current_state(self) -> str:
        """Returns the state to report.

        A run whose worker let its lease end is queued, whatever its row says.
        """
        is_abandoned = self.state == self.State.RUNNING and self.due_at and self.due_at <= timezone.now()
        return self.State.QUEUED.value if is_abandoned else self.state

    @property
    def is_escalated(self) -> bool:
        return self.waiting_for == self.Wait.SUPERVISOR

    @property
    def unconfirmed_call(self) -> JsonObject | None:
        """Returns the call that this turn asked its user to confirm, unless they did."""
        asked = (self.turn or {}).get("confirmation")
        is_own = asked and asked["run"] == str(self.pk)
        return asked if asked and is_own and asked["confirmation"] not in self.confirmations else None

    @property
    def result(self) -> Any:
        return self.page_of_answer(self.page)["result"] if self.answer else None

    def page_of_answer(self, number: int) -> JsonObject:
        return Answer(**self.answer).page(number)


class UserTokens(models.Model):
    """The end user's own tokens, encrypted, for as long as their run may need them."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    key_name = models.CharField(max_length=64)
    ciphertext = models.TextField()
    given_at = models.DateTimeField()


class Step(models.Model):
    class State(models.TextChoices):
        SENDING = "sending"
        SUCCEEDED = "succeeded"
        FAILED = "failed"

    # The key of the step that holds a turn's routing decision.
    ROUTE = "route"

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    # Its place in the run, the same each time the run is resumed.
    key = models.CharField(max_length=2000)
    tool = models.CharField(max_length=64)
    state = models.CharField(max_length=16, choices=State, default=State.SENDING)
    idempotency_key = models.UUIDField(default=uuid.uuid4)
    arguments = JsonTextField(default=dict)
    request = JsonTextField(null=True)
    result = JsonTextField(null=True)
    error = JsonTextField(null=True)
    trace = JsonTextField(default=dict)
    started_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_step_per_key")]


class RunEvent(models.Model):
    """Progress of a chat whose caller asked for a stream."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events")
    name = models.CharField(max_length=16)
    data = JsonTextField()

    class Meta:
        ordering = ["id"]


class RunFile(models.Model):
    """A reply that was no text. It is in the database, since web and worker may share no disk."""

    # A hash of the other fields, so that a reply which is read again keeps its address.
    id = models.UUIDField(primary_key=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="files")
    media_type = models.CharField(max_length=255)
    name = models.CharField(max_length=255, blank=True)
    content = models.BinaryField()

    @property
    def download_headers(self) -> dict[str, str]:
        """Returns headers under which no browser runs the file as a page of the console."""
        is_inert = self.media_type.startswith(("image/", "audio/", "video/", "application/"))
        is_active = re.search(r"html|[/+]xml|script|xsl", self.media_type)
        return {
            "Content-Type": self.media_type if is_inert and not is_active else files.ANY_TYPE,
            "Content-Disposition": content_disposition_header(True, self.name) or "",
            "Content-Security-Policy": "default-src 'none'; sandbox",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, no-store",
        }


class SessionFacts(models.Model):
    """What successful calls have left in one session."""

    # A hash of the environment, the agent or the person, and the session's name.
    key = models.CharField(primary_key=True, max_length=64)
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")
    session = models.CharField(max_length=200, blank=True)
    # The fields of a `facts.Facts`.
    facts = JsonTextField(default=dict)
    expires_at = models.DateTimeField(db_index=True)
    # The run that may set facts, for as long as it has this claim.
    holder = models.UUIDField(null=True)
    claim = models.UUIDField(null=True)


class UpstreamSession(models.Model):
    """The session that one conversation has with an upstream MCP server."""

    # A keyed hash of the caller, the conversation, and the server's address and credentials.
    key = models.CharField(primary_key=True, max_length=64)
    # Whoever knows a session's id may be able to act in it.
    key_name = models.CharField(max_length=64)
    ciphertext = models.TextField()
    used_at = models.DateTimeField(db_index=True)


class GoodResult(models.Model):
    """A read's last result, for a tool that falls back on it."""

    # A hash of the environment, the tool, its arguments and its context.
    key = models.CharField(primary_key=True, max_length=64)
    result = JsonTextField(null=True)
    kept_at = models.DateTimeField(db_index=True)
