"""Skills, with their drafts and versions."""

import uuid
from functools import cached_property
from typing import TYPE_CHECKING

from django.db import models

from skills_app.spec import documents
from skills_app.spec import skill as spec

from .fields import JsonTextField
from .people import Team, User

if TYPE_CHECKING:
    from .changes import ChangeItem


class Skill(models.Model):
    """A skill's permanent identity and owner. The other columns follow its main draft, for finding it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=64, unique=True)
    team = models.ForeignKey(Team, models.PROTECT, related_name="skills")
    title = models.CharField(max_length=200, blank=True)
    summary = models.CharField(max_length=200, blank=True)
    # Each tag between line breaks, so that either database can match a whole one.
    tag_lines = models.TextField(blank=True)
    search_text = models.TextField(blank=True)
    # A removed skill keeps its names and history, since an undo can bring it back.
    removed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.title or self.name

    @property
    def tags(self) -> list[str]:
        return [tag for tag in self.tag_lines.split("\n") if tag]

    def main_draft(self) -> "Draft":
        return self.draft(Draft.Kind.MAIN)

    def draft(self, kind: str) -> "Draft":
        return self.drafts.get(kind=kind)


class ToolName(models.Model):
    """Reserves a tool's name for the skill whose draft has it."""

    name = models.CharField(max_length=64, primary_key=True)
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="tool_names")


class Version(models.Model):
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    text = models.TextField()
    content_hash = models.CharField(max_length=64)
    # Copied from the document, so that checking a whole release parses none.
    name = models.CharField(max_length=64)
    tool_names = JsonTextField(default=list)
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    authors = models.ManyToManyField(User, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["skill", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"{self.name} v{self.number}"

    @cached_property
    def document(self) -> spec.Skill:
        return documents.from_text(self.text)


class Draft(models.Model):
    class Kind(models.TextChoices):
        MAIN = "main"
        QUICK_FIX = "quick_fix"

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="drafts")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.MAIN)
    text = models.TextField()
    content_hash = models.CharField(max_length=64)
    revision = models.PositiveIntegerField(default=1)
    base = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+")
    # What went live from the skill's other draft, and is not merged into this one yet.
    overtaken_by = models.ForeignKey("ChangeItem", models.PROTECT, null=True, related_name="+")
    saved_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    saved_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["skill", "kind"], name="one_draft_of_each_kind")]

    # The text that was last parsed, and its document.
    parsed: tuple[str, spec.Skill] | None = None

    @property
    def document(self) -> spec.Skill:
        if self.parsed is None or self.parsed[0] != self.text:
            self.parsed = self.text, documents.from_text(self.text)
        return self.parsed[1]

    def document_at(self, revision: int) -> spec.Skill | None:
        """Returns the document as it was at that revision, if that is still kept."""
        if revision == self.revision:
            return self.document
        earlier = self.earlier_revisions.filter(revision=revision).first()
        return documents.from_text(earlier.text) if earlier else None

    def unmerged(self) -> "ChangeItem | None":
        """Returns what this draft, as it is, would overwrite in production, or bring back after its end."""
        if (item := self.overtaken_by) is None:
            return None
        change = item.change
        stands = change.state == change.State.PUBLISHED or change.last_step == change.Step.END
        # A skill that has left production has nothing to be merged with.
        return item if stands and change.environment.live_version(self.skill) else None


class DraftRevision(models.Model):
    """What a draft held before a recent save, so that a write that started from it can be merged."""

    # Of each sort, so that one person's typing does not push out all that came before it.
    KEPT = 10

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="earlier_revisions")
    revision = models.PositiveIntegerField()
    text = models.TextField()
    content_hash = models.CharField(max_length=64)
    # Whether the same person saved again within a minute.
    was_brief = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["draft", "revision"], name="one_text_per_revision")]


class Contribution(models.Model):
    """Someone whose work in a draft, up to that revision, nobody has approved yet."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="contributions")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    revision = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["draft", "user"], name="one_contribution_each")]
