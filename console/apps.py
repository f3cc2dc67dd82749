"""The Django app's configuration, which makes the project's Celery app the default one."""

from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "console"

    def ready(self) -> None:
        from .celery import app

        # Actions enqueue by task name, from any thread.
        app.set_default()
