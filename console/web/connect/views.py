"""The page with code to copy for one agent. Each value is serialised for the snippet's language."""

import json
import shlex
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from console.delivery.mcp import CONTEXT_HEADER, visible_json
from console.web.shortcuts import admin
from skills_app.models import Agent, SwitchOff, release_cache
from skills_app.spec import model_view, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, Tool

PLACEHOLDER = "CHANGE_ME"
_BY_TYPE: JsonObject = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}
WAYS = {"curl": "curl", "python": "Python", "openai": "OpenAI SDK", "langchain": "LangChain", "mcp": "MCP"}
_PACKAGES = {"python": "", "openai": " openai", "langchain": " langchain langchain-openai"}
_KEY = "export SKILL_CONSOLE_KEY=YOUR_KEY"
_MODEL = "export OPENAI_API_KEY=YOUR_MODEL_KEY OPENAI_MODEL=YOUR_MODEL"


@dataclass(frozen=True)
class Sample:
    skills_seen: int
    context: JsonObject
    message: str
    tool: str = ""
    arguments: JsonObject = field(default_factory=dict)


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
    sample = _sample_for(agent)
    context = {
        "agent": agent,
        "has_key": agent.keys.filter(revoked_at=None).exists(),
        "sample": sample,
        "ways": WAYS,
        "way": way,
        "snippets": _snippets(way, url, sample),
    }
    return render(request, "connect/page.html", context)


def _sample_for(agent: Agent) -> Sample:
    skills = _visible(agent)
    context = {key: PLACEHOLDER for key in agent.promised_context if key not in agent.pinned_context}
    # People run a snippet as it stands, so it calls only what reads.
    harmless = [
        (skill, tool)
        for skill in skills
        for tool in skill.tools
        if tool.risk == "read" and tool.binding.kind != "client"
    ]
    if not harmless:
        return Sample(len(skills), context, _message(skills))
    skill, tool = min(harmless, key=lambda pair: _guesses(pair[1], agent))
    schema = model_view.parameters(tool)
    arguments = {name: _value(schema.get("properties", {}).get(name)) for name in schema.get("required", [])}
    return Sample(len(skills), context, _message([skill, *skills]), tool.name, arguments)


def _visible(agent: Agent) -> list[Skill]:
    if (live := agent.environment.live) is None:
        return []
    switched_off = set(
        SwitchOff.objects.filter(environment=agent.environment).values_list("skill", flat=True)
    )
    scope, released = agent.scope(), release_cache.load(live.release_id).skills.values()
    return [
        view for each in released if each.skill_id not in switched_off and (view := scope.view(each.document))
    ]


def _message(skills: list[Skill]) -> str:
    return next((example for skill in skills for example in skill.examples), "What can you do?")


def _guesses(tool: Tool, agent: Agent) -> int:
    """Counts the values that a sample call would have to make up."""
    required = set(tool.parameters.get("required", [])) - set(tool.context)
    unknown = [name for name in required if not _stated(tool.properties.get(name))]
    return len(unknown) + len(set(tool.context) - agent.pinned_context.keys())


def _value(part: Any) -> Any:
    if stated := _stated(part):
        return stated[0]
    kinds = schemas.types(part) if isinstance(part, dict) else []
    return next((_BY_TYPE[kind] for kind in kinds if kind in _BY_TYPE), PLACEHOLDER)


def _stated(part: Any) -> list[Any]:
    if not isinstance(part, dict):
        return []
    values = [*part.get("examples", []), part.get("const"), part.get("default"), *part.get("enum", [])]
    return [value for value in values if value is not None]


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
    call = {"arguments": sample.arguments} | ({"context": sample.context} if sample.context else {})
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
