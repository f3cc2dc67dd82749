"""The Django app's configuration, which makes the project's Celery app the default one."""

from django.apps import AppConfig
from django.conf import settings


class ConsoleConfig(AppConfig):
    name = "console"

    def ready(self) -> None:
        from skills_app.runtime.http import network

        from .celery import app

        # Actions enqueue by task name, from any thread.
        app.set_default()
        network.set_default(settings.PROXY, settings.NO_PROXY)
