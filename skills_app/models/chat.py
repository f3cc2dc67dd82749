"""The built-in agent's models, settings and sessions."""

from dataclasses import fields
from typing import Any

from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from skills_app.runtime.chat.history import History
from skills_app.runtime.chat.language_model import Model
from skills_app.runtime.chat.stop_rules import ChatSettings
from skills_app.runtime.model_services import ServiceAddress

from . import encryption
from .agents import Agent
from .fields import JsonTextField, key_field
from .fields import validate_zone as validate_zone  # Migrations name it here.
from .people import User

_DEFAULTS = ChatSettings()


def _bounded(label: Any, default: int, least: int, most: int) -> "models.PositiveIntegerField[int, int]":
    return models.PositiveIntegerField(
        label, default=default, validators=[MinValueValidator(least), MaxValueValidator(most)]
    )


class LanguageModel(models.Model):
    """A chat model. The first also serves the checks, proposals, and agents that name no other."""

    class Effort(models.TextChoices):
        DEFAULT = "", _("The model's default")
        NONE = "none", _("No reasoning")
        MINIMAL = "minimal", _("Minimal")
        LOW = "low", _("Low")
        MEDIUM = "medium", _("Medium")
        HIGH = "high", _("High")
        XHIGH = "xhigh", _("Extra high")
        MAX = "max", _("Highest")

    name = key_field(_("Name"))
    base_url = models.CharField(
        _("Base URL"),
        max_length=500,
        help_text=_(
            "Of an OpenAI-compatible service. It usually ends in /v1. For Azure OpenAI, paste the "
            "deployment's address with its api-version."
        ),
    )
    model = models.CharField(_("The model's name there"), max_length=200)
    key_name = models.CharField(max_length=64, blank=True)
    ciphertext = models.TextField(blank=True)
    streams = models.BooleanField(
        _("Ask for answers as a stream"),
        default=True,
        help_text=_("Some thinking models answer in no other way."),
    )
    replays_reasoning = models.BooleanField(
        _("Send the model's reasoning back to it"),
        default=True,
        help_text=_("If the service objects, the other way is tried."),
    )
    reasoning_effort = models.CharField(
        _("Reasoning effort"),
        max_length=16,
        choices=Effort,
        blank=True,
        default="",
        help_text=_("Less is faster. Not every model takes every level, so test it."),
    )
    extra = JsonTextField(
        _("More fields for each request"),
        default=dict,
        blank=True,
        help_text=_('As JSON, such as {"temperature": 0}.'),
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def client(self) -> Model:
        key = encryption.decrypt(self.key_name, self.ciphertext) if self.ciphertext else ""
        address = ServiceAddress.parse(self.base_url)
        return Model(
            address.endpoint(self.model, key),
            self.model,
            self.streams,
            self.replays_reasoning,
            self.extra,
            self.reasoning_effort,
            address.query,
        )


class ChatSetup(models.Model):
    """An agent's chat settings. An agent without a row has these defaults."""

    class Offer(models.TextChoices):
        ROUTED = "routed", _("The routed skills, in full")
        INDEX = "index", _("A short list, from which the model loads skills")

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="+")
    language_model = models.ForeignKey(
        LanguageModel,
        models.SET_NULL,
        verbose_name=_("Language model"),
        null=True,
        blank=True,
        related_name="+",
    )
    offer = models.CharField(
        _("What the model is given"), max_length=16, choices=Offer, default=_DEFAULTS.offer
    )
    instructions = models.TextField(
        _("Instructions"),
        blank=True,
        validators=[MaxLengthValidator(8000)],
        help_text=_("Who the agent is, and its tone."),
    )
    zone = models.CharField(
        _("Time zone"),
        max_length=64,
        default=_DEFAULTS.zone,
        validators=[validate_zone],
        help_text=_("For messages that name none."),
    )
    most_tools = _bounded(_("Most tools at a time"), _DEFAULTS.most_tools, 1, 126)
    prompt_tokens = _bounded(_("Tokens of the whole prompt"), _DEFAULTS.prompt_tokens, 1000, 1_000_000)
    index_tokens = _bounded(_("Tokens of the short list"), _DEFAULTS.index_tokens, 100, 100_000)
    most_calls = _bounded(_("Stop after this many tool calls in a turn"), _DEFAULTS.most_calls, 1, 50)
    most_failures = _bounded(_("Stop after this many failures in a row"), _DEFAULTS.most_failures, 1, 50)
    most_corrections = _bounded(
        _("Stop after this many corrections of one tool's arguments"), _DEFAULTS.most_corrections, 0, 50
    )
    seconds = _bounded(_("Stop after this many seconds"), _DEFAULTS.seconds, 1, 600)
    stop_reply = models.CharField(
        _("When stopped, tell the user"), max_length=1000, default=_DEFAULTS.stop_reply
    )
    handoff_queue = models.CharField(_("When stopped, hand over to this queue"), max_length=100, blank=True)

    @classmethod
    def of(cls, agent_id: int | None) -> "ChatSetup":
        return cls.objects.filter(agent=agent_id).first() or cls(agent_id=agent_id)

    def settings(self) -> ChatSettings:
        return ChatSettings(**{each.name: getattr(self, each.name) for each in fields(ChatSettings)})

    def model_row(self) -> LanguageModel | None:
        return self.language_model or LanguageModel.objects.first()


class Conversation(models.Model):
    # A hash of the key, the end user and the session's name, or of the person in the playground.
    id = models.CharField(primary_key=True, max_length=64)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    # The fields of a History.
    past = JsonTextField(default=dict)
    # The skills called in the last turn, the latest first, and by id what routing remembers for the next.
    skills = JsonTextField(default=list)
    memory = JsonTextField(default=dict)
    # By tool: a workflow that stopped for an input, and where its steps are.
    unfinished = JsonTextField(default=dict)
    # Whose data, and which sensitive values, the history may hold.
    teams = JsonTextField(default=list)
    sensitive = JsonTextField(default=list)
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    @property
    def history(self) -> History:
        return History(**self.past)
