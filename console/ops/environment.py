"""Environment variables, read apart from the settings since `route` needs some of them and has no home."""

import os

import environ
from django.core.exceptions import ImproperlyConfigured

from skills_app.runtime.embeddings import EncoderSetting

env = environ.Env()


def positive_number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not (text.isdecimal() and 0 < int(text) <= 100_000):
        raise ImproperlyConfigured(f"{name} must be a whole number from 1 to 100000.")
    return int(text)


def one_of(name: str, choices: list[str], default: str) -> str:
    if (choice := os.environ.get(name, "").strip().lower() or default) not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}.")
    return choice


def otlp_protocol() -> str:
    """Returns how OpenTelemetry's standard variables say to export spans, or "" for not at all."""
    given = {name: value.strip().lower() for name, value in os.environ.items() if value.strip()}
    has_endpoint = given.keys() & {"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"}
    exporters = given.get("OTEL_TRACES_EXPORTER", "otlp" if has_endpoint else "")
    if "otlp" not in exporters or given.get("OTEL_SDK_DISABLED") == "true":
        return ""
    name = "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"
    name = name if name in given else "OTEL_EXPORTER_OTLP_PROTOCOL"
    return one_of(name, ["http/protobuf", "grpc"], "http/protobuf")


def most_skills() -> int:
    return positive_number("SKILL_CONSOLE_ROUTE_SKILLS", 3)


def encoder_setting() -> EncoderSetting:
    parts = (
        os.environ.get(f"SKILL_CONSOLE_ENCODER{suffix}", "").strip() for suffix in ("", "_MODEL", "_KEY")
    )
    try:
        return EncoderSetting(*parts)
    except ValueError as error:
        raise ImproperlyConfigured(str(error)) from None
