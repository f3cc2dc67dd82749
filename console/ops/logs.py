"""The log's filter and formats, which add request and run ids and hide secrets, and each task's log line."""

import logging
import re
import time
from typing import Any

from celery import Task
from django.urls import Resolver404, resolve
from pythonjsonlogger.json import JsonFormatter

from skills_app.actions import correlation
from skills_app.actions.workers import wake

# The product's own keys and tokens, and the password in a URL.
_SECRETS = re.compile(r"\bsc[a-z]_[\w-]{43}|(?<=://)[^\s/@\"]*:[^\s/\"]*(?=@)")

logger = logging.getLogger("console.tasks")


def route_of(path: str) -> str:
    """Returns the path's URL pattern, which is logged instead, since a path may hold a one-time token."""
    try:
        return f"/{resolve(path).route}"
    except Resolver404:
        return "other"


class Context(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        for variable in (correlation.request_id, correlation.run_id):
            if value := variable.get():
                vars(record).setdefault(variable.name, value)
        # Django's own lines quote the path, and carry the whole request.
        if (path := getattr(vars(record).pop("request", None), "path", "")) and record.args:
            record.args = tuple(route_of(path) if str(each).startswith("/") else each for each in record.args)
        return True


class Text(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:
        ids = (f" {name}={value}" for name in ("request_id", "run_id") if (value := vars(record).get(name)))
        return super().formatMessage(record) + "".join(ids)

    def format(self, record: logging.LogRecord) -> str:
        return _masked(super().format(record))


class Json(JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "exc_info": "exception"}
        super().__init__(
            ["levelname", "name", "message"], rename_fields=names, timestamp="time", json_ensure_ascii=False
        )

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        # Uvicorn's and Celery's second copies of the message.
        for name in ("color_message", "data"):
            log_data.pop(name, None)
        return log_data

    def format(self, record: logging.LogRecord) -> str:
        return _masked(super().format(record))


def _masked(line: str) -> str:
    return _SECRETS.sub("***", line)


def task_started(task: "Task[Any, Any]", args: list[Any], **signal: Any) -> None:
    correlation.request_id.set(task.request.get(wake.REQUEST_HEADER) or "")
    correlation.run_id.set(args[0] if task.name == wake.RUN_TASK else "")
    vars(task.request)["began"] = time.perf_counter()


def task_finished(task: "Task[Any, Any]", **signal: Any) -> None:
    milliseconds = round((time.perf_counter() - task.request.get("began")) * 1000, 1)
    logger.info(
        "Worked on %s for %s ms", task.name, milliseconds, extra={"task": task.name, "ms": milliseconds}
    )
