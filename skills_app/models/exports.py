"""What exported files were made from, so that importing one again applies only what was changed in it."""

from functools import cached_property

from django.db import models

from skills_app.spec import documents
from skills_app.spec import skill as spec

from .fields import JsonTextField
from .skills import Skill


class ExportedSkill(models.Model):
    """A skill as it was exported. Exporting the same text again adds no row."""

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="+")
    mark = models.CharField(max_length=16)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["mark", "skill"], name="one_export_per_text")]

    @cached_property
    def document(self) -> spec.Skill:
        return documents.from_text(self.text)


class ExportedFile(models.Model):
    """A spreadsheet or a provider's list of tools, and the skills that it held."""

    mark = models.CharField(max_length=12, primary_key=True)
    format = models.CharField(max_length=32)
    strict = models.BooleanField(default=False)
    skill_marks = JsonTextField(default=list)
    exported_at = models.DateTimeField(auto_now=True)
