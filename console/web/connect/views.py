"""The page with code to copy for one agent. Each value is serialised for the snippet's language."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from console.delivery.mcp import CONTEXT_HEADER, visible_json
from console.web.shortcuts import admin
from skills_app.models import Agent

from .samples import Sample, sample_for

WAYS = {
    "curl": "curl",
    "python": "Python",
    "openai": "OpenAI SDK",
    "agents": "OpenAI Agents SDK",
    "langchain": "LangChain",
    "mcp": "MCP",
}
_PACKAGES = {
    "python": "",
    "openai": " openai",
    "agents": " openai-agents",
    "langchain": " langchain langchain-openai",
}
_KEY = "export SKILL_CONSOLE_KEY=YOUR_KEY"
_MODEL = "export OPENAI_API_KEY=YOUR_MODEL_KEY OPENAI_MODEL=YOUR_MODEL"


@dataclass(frozen=True)
class Snippet:
    id: str
    title: str
    help: str
    code: str


@require_safe
def connect(request: HttpRequest, id: int) -> HttpResponse:
    admin(request)
    agent = get_object_or_404(Agent.objects.select_related("environment"), pk=id)
    url = settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    way = request.GET.get("with", "")
    way = way if way in WAYS else "curl"
    sample = sample_for(agent)
    context = {
        "agent": agent,
        "has_key": agent.keys.filter(revoked_at=None).exists(),
        "sample": sample,
        "ways": WAYS,
        "way": way,
        "snippets": _snippets(way, url, sample),
    }
    return render(request, "connect/page.html", context)


def _snippets(way: str, url: str, sample: Sample) -> list[Snippet]:
    if way == "mcp":
        return _mcp(url, sample)
    if way == "curl":
        return [
            Snippet("setup", _("Set up"), _("Use one of this agent's keys."), _KEY),
            Snippet("code", _("Fetch, route and call"), "", _curl(url, sample)),
        ]
    setup = f"pip install ./client{_PACKAGES[way]}\n{_KEY}"
    in_checkout = _("Run this in a checkout of Skill Console, with one of this agent's keys.")
    if way == "python":
        return [
            Snippet("setup", _("Set up"), in_checkout, setup),
            Snippet("code", _("Fetch, route and call"), "", _python(way, url, sample)),
        ]
    any_model = _("For another provider that speaks OpenAI's API, also set OPENAI_BASE_URL.")
    return [
        Snippet("setup", _("Set up"), in_checkout, f"{setup}\n{_MODEL}"),
        Snippet("code", _("Answer one message"), any_model, _python(way, url, sample)),
    ]


def _curl(url: str, sample: Sample) -> str:
    call: dict[str, Any] = {"arguments": sample.arguments, "session": "first-try"}
    call |= {"context": sample.context} if sample.context else {}
    return _render(
        "curl",
        catalog_url=shlex.quote(f"{url}/api/v1/catalog?format=openai"),
        route_url=shlex.quote(f"{url}/api/v1/route"),
        route_body=shlex.quote(visible_json({"message": sample.message})),
        call_url=sample.tool and shlex.quote(f"{url}/api/v1/tools/{sample.tool}/call"),
        call_body=shlex.quote(visible_json(call)),
    )


def _python(way: str, url: str, sample: Sample) -> str:
    return _render(
        way,
        url=_literal(url),
        context=f", context={_literal(sample.context)}" if sample.context else "",
        message=_literal(sample.message),
        tool=sample.tool and _literal(sample.tool),
        arguments=_literal(sample.arguments),
    )


def _mcp(url: str, sample: Sample) -> list[Snippet]:
    headers = {"Authorization": "Bearer YOUR_KEY"}
    if sample.context:
        headers[CONTEXT_HEADER] = json.dumps(sample.context)

    def settings(path: str) -> str:
        server = {"type": "http", "url": url + path, "headers": headers}
        return json.dumps({"mcpServers": {"skill-console": server}}, indent=2)

    listed = _("Add this to your MCP client's settings, with one of this agent's keys.")
    searched = _("For many skills: the model gets just two tools, one to find skills and one to call.")
    return [
        Snippet("code", _("Every tool"), listed, settings("/mcp")),
        Snippet("search", _("Search mode"), searched, settings("/mcp?mode=search")),
    ]


def _render(name: str, **values: str) -> str:
    return render_to_string(f"connect/snippets/{name}.txt", values).strip()


def _literal(value: Any) -> str:
    match value:
        case dict():
            return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
        case str() if value.isprintable():
            return json.dumps(value, ensure_ascii=False)
    return repr(value)
