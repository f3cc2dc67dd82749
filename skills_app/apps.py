"""The Django app's configuration."""

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class SkillsConfig(AppConfig):
    name = "skills_app"

    def ready(self) -> None:
        from .models import bootstrap

        post_migrate.connect(bootstrap.after_migrate, sender=self)
