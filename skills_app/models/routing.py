"""Routing indexes, the jobs that fit them, cached embeddings, and real messages."""

from django.db import models

from skills_app.routing.conversation import Turn

from .agents import Agent
from .fields import JsonTextField
from .people import Team, User
from .releases import Environment, Release
from .skills import Skill
from .workers import Job


class RoutingIndex(models.Model):
    """A fitted router, found by the texts and the encoder that made it. Any may be pruned and refitted."""

    key = models.CharField(max_length=64, primary_key=True)
    encoder = models.CharField(max_length=200)
    blob = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)


class Fitting(Job):
    """An index, or the vectors of a skill's documents, that someone waits for. The row goes once stored."""

    key = models.CharField(max_length=64, unique=True)
    encoder = models.CharField(max_length=200)
    release = models.ForeignKey(Release, models.CASCADE, null=True, related_name="+")
    # A draft to lay over the release.
    skill_id = models.UUIDField(null=True)
    draft_text = models.TextField(blank=True)
    error = models.TextField(blank=True)
    failed_at = models.DateTimeField(null=True)


class ProposalJob(Job):
    """Examples that someone has asked a language model for. The row goes once they have the answer."""

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="+")
    draft_kind = models.CharField(max_length=16)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # Of the error, which the worker words.
    language = models.CharField(max_length=16)
    proposals = JsonTextField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["skill", "draft_kind", "user"], name="one_proposal_job")
        ]


class Embedding(models.Model):
    # A hash of the encoder's name and the text, which is itself not kept.
    key = models.CharField(max_length=64, primary_key=True)
    vector = models.BinaryField()
    used_on = models.DateField(db_index=True)


class RoutedMessage(models.Model):
    """Real traffic, kept for a while: for follow-ups, for replay, and for finding what no skill covers."""

    environment = models.ForeignKey(Environment, models.PROTECT, related_name="messages")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    session = models.CharField(max_length=200, blank=True)
    text = models.TextField()
    # What the agent said and did since the session's last message, as in a Turn.
    last_reply = models.TextField(blank=True, default="", db_default="")
    called = JsonTextField(default=list)
    waiting = JsonTextField(default=list)
    # What routing remembers for the session's next message, by skill id.
    memory = JsonTextField(default=dict)
    served = JsonTextField(default=list)
    is_follow_up = models.BooleanField(default=False)
    is_small_talk = models.BooleanField(default=False)
    # The skill that came first, and the team that it was live for. Empty and None if none was served.
    skill_name = models.CharField(max_length=64, blank=True)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    release = models.PositiveIntegerField(default=0, db_default=0)
    # False until `usage.record_usage` has counted it.
    is_counted = models.BooleanField(default=True, db_default=True)
    # It matched nothing when it came, but a skill that is live now would take it.
    matches_now = models.BooleanField(default=False, db_default=False)
    # Off every team's list of unmatched messages.
    is_handled = models.BooleanField(default=False)
    # The teams that took it off their own: each id between line breaks, so that either database can match it.
    ignored_by = models.TextField(blank=True, default="", db_default="")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["agent", "session"]),
            models.Index(fields=["id"], condition=models.Q(is_counted=False), name="uncounted_messages"),
        ]

    @property
    def turn(self) -> Turn:
        return Turn(self.text, self.last_reply, self.called, self.waiting)
