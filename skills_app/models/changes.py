"""Changes, with their items, reviews, comments, overrides and checks."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from skills_app.routing.regression import GateReport
from skills_app.spec import skill as spec
from skills_app.spec.problems import Problem

from .fields import JsonTextField
from .people import Team, User
from .releases import Deployment, Environment, Release, VersionMap
from .skills import Draft, Skill, Version
from .workers import Job


class Change(models.Model):
    class State(models.TextChoices):
        OPEN = "open", _("Waiting for approval")
        APPROVED = "approved", _("Ready to publish")
        CHANGES_REQUESTED = "changes_requested", _("Changes requested")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        PUBLISHING = "publishing", _("Publishing")
        TRIAL = "canary", _("On trial")
        PUBLISHED = "published", _("Published")
        CONFLICT = "conflict", _("Conflict")
        REVERTED = "reverted", _("Undone")

    class Step(models.TextChoices):
        """What can happen to a change. `actions/publishing/lifecycle.py` says when, and by whom."""

        COMMENT = "comment"
        APPROVE = "approve"
        REQUEST_CHANGES = "request_changes"
        RECHECK = "recheck"
        OVERRIDE = "override"
        SCHEDULE = "schedule"
        PUBLISH = "publish"
        START_TRIAL = "start_trial"
        STEER_TRIAL = "steer_trial"
        STOP_TRIAL = "stop_trial"
        WITHDRAW = "withdraw"
        PROMOTE = "promote"
        UNDO = "undo"
        SUBMIT_AGAIN = "submit_again"
        # These follow from the rows or the clock.
        GAIN_APPROVAL = "gain_approval"
        LOSE_APPROVAL = "lose_approval"
        FAIL_CHECKS = "fail_checks"
        CANCEL_TRIAL = "cancel_trial"
        GO_LIVE = "go_live"
        CONFLICT = "conflict"
        SUPERSEDE = "supersede"
        EXPIRE = "expire"
        END = "end"
        ROLL_BACK = "roll_back"

    IN_REVIEW = (State.OPEN, State.APPROVED)
    WAITING = (*IN_REVIEW, State.PUBLISHING)
    UNDER_WAY = (*WAITING, State.TRIAL)

    environment = models.ForeignKey(Environment, models.PROTECT, related_name="changes")
    title = models.CharField(max_length=200)
    note = models.TextField(blank=True, max_length=5000)
    state = models.CharField(max_length=20, choices=State, default=State.OPEN, db_index=True)
    # The step that led to the state.
    last_step = models.CharField(max_length=20, blank=True)
    # The number of the deployment that was live at submission.
    base_number = models.PositiveIntegerField()
    # The same for every environment, by its id, when the drafts were frozen. A promotion inherits it.
    frozen_over = JsonTextField(default=dict, blank=True)
    teams = models.ManyToManyField(Team, related_name="changes")
    # The other teams that must agree, since it would take their real messages or guards their tools.
    affected_teams = models.ManyToManyField(Team, related_name="+", blank=True)
    # Those of them on whose tools it adds, edits or removes a guard. They approve as its own teams do.
    guarded_teams = models.ManyToManyField(Team, related_name="+", blank=True)
    authors = models.ManyToManyField(User, related_name="+")
    # The tools whose risk it lowers. With any, an admin must be among the approvers.
    lowered_tools = JsonTextField(default=list, blank=True)
    # Whether it went live in production with approvals, which vouches for its authors' work.
    was_approved = models.BooleanField(default=False)
    submitter = models.ForeignKey(User, models.PROTECT, related_name="+")
    publisher = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    # Which of its skills' drafts it froze.
    draft_kind = models.CharField(max_length=16, choices=Draft.Kind, default=Draft.Kind.MAIN)
    # When it goes live by itself, in the name of `publisher`, if it is approved by then.
    publish_at = models.DateTimeField(null=True, blank=True)
    # When it is undone by itself. It is approved with the change, and so never moves.
    ends_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # The live release in which it could not be ended. It is tried again in the next.
    end_refused_in = models.PositiveIntegerField(null=True, blank=True)
    promoted_from = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="promotions"
    )
    superseded_by = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="supersedes"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"#{self.pk} {self.title}"

    @property
    def is_due(self) -> bool:
        return self.publish_at is not None and self.publish_at <= timezone.now()

    @property
    def is_past_its_end(self) -> bool:
        return self.ends_at is not None and self.ends_at <= timezone.now()

    def latest_check(self) -> "Check":
        return self.checks.latest("base_number")

    def listed_items(self) -> models.QuerySet["ChangeItem"]:
        """Returns its items with their skills and versions, but not the versions' texts."""
        items = self.items.select_related("skill", "version", "replaces")
        return items.defer("version__text", "replaces__text", "skill__search_text")

    def laid_over(self, base: VersionMap) -> VersionMap:
        items = {str(skill): version for skill, version in self.items.values_list("skill", "version")}
        return {skill: version for skill, version in {**base, **items}.items() if version is not None}

    def publication(self) -> Deployment | None:
        return self.deployments.filter(kind=Deployment.Kind.PUBLISH).first()


class ChangeItem(models.Model):
    change = models.ForeignKey(Change, models.PROTECT, related_name="items")
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="change_items")
    # None removes the skill.
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="change_items")
    # What was live at submission.
    replaces = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    # The revision of the draft that the version froze.
    draft_revision = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["change", "skill"], name="one_item_per_skill")]

    @property
    def documents(self) -> tuple[spec.Skill | None, spec.Skill | None]:
        """Returns what was live at submission, and what the change puts in its place."""
        return (
            self.replaces.document if self.replaces else None,
            self.version.document if self.version else None,
        )


class Review(models.Model):
    class Decision(models.TextChoices):
        APPROVE = "approve"
        REQUEST_CHANGES = "request_changes"

    change = models.ForeignKey(Change, models.PROTECT, related_name="reviews")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    decision = models.CharField(max_length=20, choices=Decision)
    # Whom the reviewer spoke for at that time.
    teams = models.ManyToManyField(Team, related_name="+")
    as_admin = models.BooleanField()
    text = models.TextField(blank=True, max_length=5000)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "user", "decision"], name="one_say_each")]


class Comment(models.Model):
    change = models.ForeignKey(Change, models.PROTECT, related_name="comments")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField(max_length=5000)
    created_at = models.DateTimeField(auto_now_add=True)


class Override(models.Model):
    """An admin's decision that these cases may fail. It holds when the checks run again, for these alone."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="overrides")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField(max_length=5000)
    # Pairs of a skill's name and a message.
    cases = JsonTextField()
    created_at = models.DateTimeField(auto_now_add=True)


class Check(Job):
    """The verdict on a change laid over one live deployment."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Checking")
        PASSED = "passed", _("Checks passed")
        FAILED = "failed", _("Checks failed")

    change = models.ForeignKey(Change, models.PROTECT, related_name="checks")
    base_number = models.PositiveIntegerField()
    # The candidate that was checked, and so the one that a publish deploys.
    release = models.ForeignKey(Release, models.PROTECT, related_name="+")
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    # What would break agents' requests. Nobody can override these.
    findings = JsonTextField(default=list)
    lint = JsonTextField(default=list)
    # How the regression cases fare, and which real messages would go elsewhere. None until they have run.
    gate = JsonTextField(null=True)
    replay = JsonTextField(null=True)
    # What a language model did with the cases: `ran`, the `failed` chains, and `answers` before and after.
    rehearsals = JsonTextField(null=True)
    # If it bears on a guard: `warnings`, and what each guard that differs made of the calls `replayed`.
    guards = JsonTextField(null=True)
    # If cases say which passage must come back: how many `ran`, and those that `failed`.
    passages = JsonTextField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["change", "base_number"], name="one_check_per_base")]

    @property
    def problems(self) -> list[Problem]:
        return [Problem.from_json(each) for each in self.findings]

    @property
    def warnings(self) -> list[Problem]:
        return [Problem.from_json(each) for each in self.lint]

    @property
    def guard_warnings(self) -> list[Problem]:
        return [Problem.from_json(each) for each in self.guards["warnings"]] if self.guards else []

    @cached_property
    def report(self) -> GateReport | None:
        return GateReport.from_json(self.gate) if self.gate else None

    @classmethod
    def verdict(cls, problems: list[Problem], *, is_blocked: bool = False) -> dict[str, Any]:
        status = cls.Status.FAILED if problems or is_blocked else cls.Status.PASSED
        return {"status": status, "findings": [asdict(each) for each in problems]}
