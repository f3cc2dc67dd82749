"""What happened, who was told, and what is still to be sent by email or webhook."""

import json
import uuid

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from . import encryption
from .changes import Change
from .fields import JsonTextField
from .people import Team, User
from .releases import Environment
from .runs import Run
from .skills import Skill

_NONE_FOR_ALL = _("Tick none to get all.")


class Event(models.TextChoices):
    REVIEW_REQUESTED = "review_requested", _("Review requested")
    SUBMITTED = "submitted", _("Submitted, with no approval needed")
    MESSAGES_TAKEN = "messages_taken", _("Would take another team's messages")
    COMMENTED = "commented", _("New comment")
    SUPERSEDED = "superseded", _("Replaced by a newer change")
    APPROVED = "approved", _("Change approved")
    CHANGES_REQUESTED = "changes_requested", _("Changes requested")
    PUBLISHED = "published", _("Published")
    UNDONE = "undone", _("Undone")
    CONFLICT = "conflict", _("Conflict")
    DRAFT_OVERTAKEN = "draft_overtaken", _("Draft overtaken")
    TRIAL_STARTED = "canary_started", _("Trial started")
    TRIAL_STOPPED = "canary_aborted", _("Trial stopped")
    SCHEDULE_FAILED = "schedule_failed", _("Not published at its set time")
    EXPIRED = "expired", _("Not published before its end time")
    ENDED = "ended", _("Ended at its set time")
    END_FAILED = "end_failed", _("Not ended at its set time")
    HANDED_OVER = "handed_over", _("Handed over to a person")
    ESCALATED = "escalated", _("A call waits for a supervisor")
    DISK_LOW = "disk_low", _("Little disk space is left")


class Notice(models.Model):
    """The facts of an event, which are put into words for each reader, in that reader's language."""

    event = models.CharField(max_length=32)
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+", db_index=False)
    # Whose members may see it, or for an escalation whose supervisors. With none, only admins may.
    teams = models.ManyToManyField(Team, related_name="+")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    change = models.ForeignKey(Change, models.CASCADE, null=True, related_name="+")
    skill = models.ForeignKey(Skill, models.CASCADE, null=True, related_name="+")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    subject = models.TextField()
    detail = models.TextField(blank=True)
    queue = models.TextField(blank=True)
    # Hand-overs that share this key are counted on one notice.
    group = models.CharField(max_length=100, null=True, unique=True)
    count = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    @property
    def label(self) -> str:
        return str(Event(self.event).label)


class Receipt(models.Model):
    """A notice in one person's list."""

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="receipts", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    is_read = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["user", "is_read"])]
        constraints = [models.UniqueConstraint(fields=["notice", "user"], name="told_once")]


class NoticeSettings(models.Model):
    """How a person gets notices. A person without a row has these defaults."""

    user = models.OneToOneField(User, models.CASCADE, related_name="notice_settings")
    wants_email = models.BooleanField(_("Send me my notices by email too"), default=True)
    language = models.CharField(_("Language of emails"), max_length=16, choices=settings.LANGUAGES)

    @classmethod
    def of(cls, user: User) -> "NoticeSettings":
        return cls.objects.filter(user=user).first() or cls(user=user, language=settings.EMAIL_LANGUAGE)


class Webhook(models.Model):
    class Format(models.TextChoices):
        JSON = "json", _("Signed JSON")
        SLACK = "slack", "Slack"
        FEISHU = "feishu", _("Feishu")
        DINGTALK = "dingtalk", _("DingTalk")
        WECOM = "wecom", _("WeCom")

    name = models.CharField(_("Name"), max_length=100, unique=True)
    format = models.CharField(_("Format"), max_length=16, choices=Format, default=Format.JSON)
    language = models.CharField(
        _("Language of messages"), max_length=16, choices=settings.LANGUAGES, default="en"
    )
    is_active = models.BooleanField(_("Send notices to it"), default=True)
    events = JsonTextField(_("Events"), default=list, blank=True, help_text=_NONE_FOR_ALL)
    teams = models.ManyToManyField(
        Team, verbose_name=_("Teams"), related_name="+", blank=True, help_text=_NONE_FOR_ALL
    )
    environments = models.ManyToManyField(
        Environment, verbose_name=_("Environments"), related_name="+", blank=True, help_text=_NONE_FOR_ALL
    )
    # All of the address that is shown again. A chat's address is its password.
    host = models.CharField(max_length=2000)
    key_name = models.CharField(max_length=64)
    ciphertext = models.TextField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def seal(self, url: str, secret: str) -> None:
        self.key_name, self.ciphertext = encryption.encrypt(json.dumps([url, secret]))

    def unsealed(self) -> tuple[str, str]:
        """Returns its address and its secret."""
        url, secret = json.loads(encryption.decrypt(self.key_name, self.ciphertext))
        return url, secret


class Delivery(models.Model):
    """A notice on its way to a webhook, or to a person's mailbox."""

    class State(models.TextChoices):
        PENDING = "pending", _("Waiting to be sent")
        SENT = "sent", _("Delivered")
        FAILED = "failed", _("Failed")

    # None for a webhook's test.
    notice = models.ForeignKey(Notice, models.CASCADE, null=True, related_name="deliveries")
    # No constraint, or removing a webhook could fail a publish that is committing at that moment.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, null=True, related_name="deliveries", db_constraint=False
    )
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    # The same in each attempt, so that a receiver can drop a repeat.
    message_id = models.UUIDField(default=uuid.uuid4)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    claim = models.UUIDField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # The next attempt, or the end of the lease during one. None once it has ended.
    due_at = models.DateTimeField(null=True, db_index=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
