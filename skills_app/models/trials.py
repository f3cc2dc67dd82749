"""Trials of a change, and who is in their audience."""

import hashlib
from dataclasses import dataclass

from django.core.validators import MaxValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from .agents import Agent
from .changes import Change
from .fields import JsonTextField
from .people import User
from .releases import Deployment, Environment


@dataclass(frozen=True)
class Audience:
    change_id: int
    percent: int
    agent_ids: frozenset[int]

    def includes(self, agent_id: int, session: str | None) -> bool:
        if agent_id in self.agent_ids:
            return True
        if not session:
            return False
        # A session keeps its place among the hundred, so widening moves nobody out. Each trial draws anew.
        digest = hashlib.blake2b(f"{self.change_id}:{session}".encode(errors="replace"), digest_size=8)
        return int.from_bytes(digest.digest()) % 100 < self.percent


class Trial(models.Model):
    """An approved change, served to some sessions or agents beside what is live."""

    class Ending(models.TextChoices):
        FINISHED = "finished", _("It was published to everyone.")
        STOPPED = "stopped", _("A person stopped it.")
        FAILURES = "failures", _("It stopped by itself, because it failed too often.")
        CHECKS = "checks", _("It stopped by itself, because its checks failed after another publish.")
        OVERTAKEN = "overtaken", _("It stopped, because one of its skills was changed in live.")
        ROLLED_BACK = "rolled_back", _("It stopped, because an admin returned to an earlier release.")
        EXPIRED = "expired", _("It stopped at the change's end time.")

    change = models.OneToOneField(Change, models.PROTECT, related_name="trial")
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="trials")
    percent = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(100)])
    agents = models.ManyToManyField(Agent, related_name="+", blank=True)
    # The change laid over `base`. It is served only while that is the live deployment.
    deployment = models.ForeignKey(Deployment, models.PROTECT, null=True, blank=True, related_name="+")
    base = models.ForeignKey(Deployment, models.PROTECT, null=True, blank=True, related_name="+")
    # The live release when it began, and that one's counts by then, which the comparison leaves out.
    first_live_number = models.PositiveIntegerField(default=0)
    counts_before = JsonTextField(default=dict, blank=True)
    ending = models.CharField(max_length=16, choices=Ending, blank=True)
    final_counts = JsonTextField(null=True, blank=True)
    starter = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        db_table = "skills_app_canary"
        constraints = [
            models.UniqueConstraint(
                fields=["environment"], condition=models.Q(ending=""), name="one_canary_at_a_time"
            )
        ]

    @property
    def is_serving(self) -> bool:
        return not self.ending and self.base_id is not None and self.base_id == self.environment.live_id

    def audience(self) -> Audience:
        return Audience(self.change_id, self.percent, frozenset(agent.pk for agent in self.agents.all()))
