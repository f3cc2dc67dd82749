"""A tool with an HTTP binding, put together one input at a time. Credentials are left to its connection."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from skills_app.spec import bindings, completeness
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import METHOD_RISK, Tool

from . import values
from .batch import Options
from .schema import strict

_ANYWHERE = re.compile(
    r".*(apikey|apitoken|apisecret|accesstoken|authtoken|oauthtoken|bearertoken|privatetoken|securitytoken"
    r"|sessiontoken|clientsecret|appsecret|appkey|secretkey|subscriptionkey|authorization)"
)
_IN_A_HEADER = re.compile(r".*(auth|token|secret|password|signature|credentials?|cookie|accesskey|jwt)")
# A command has no declaration of its security to go by, so more is suspect there.
_IN_A_COMMAND = re.compile(r"key|sig|sign|pass|passwd|pwd|appid|.*(accesskeyid|authkey)")
# In a body, such a field names a conversation or a checkout more often than a sign-in.
_SESSION = re.compile(r".*session(id)?")
_PAGING = re.compile(r".*(page|next|continuation|sync|cursor).*")

FORM, MULTIPART = bindings.FORM, bindings.MULTIPART


def is_credential(name: str, location: str) -> bool:
    word = values.folded(name)
    return bool(_ANYWHERE.fullmatch(word) or (location == "header" and _is_secret_word(word)))


def may_be_credential(name: str, location: str) -> bool:
    word = values.folded(name)
    is_key_header = location == "header" and word.endswith("key") and "idempotency" not in word
    return (
        is_key_header
        or _is_secret_word(word)
        or (location != "body" and bool(_SESSION.fullmatch(word)))
        or bool(_ANYWHERE.fullmatch(word) or _IN_A_COMMAND.fullmatch(word))
    )


def public_url(url: str) -> str:
    """Returns the URL without its user, password and query."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl().rstrip("/")


def _is_secret_word(word: str) -> bool:
    return bool(_IN_A_HEADER.fullmatch(word)) and not _PAGING.fullmatch(word)


@dataclass
class HttpTool:
    method: str
    path: str
    warnings: list[Problem]
    properties: JsonObject = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    placements: JsonObject = field(default_factory=dict)
    # Empty while the request has no body.
    media_type: str = ""
    # Further fields of the binding, such as `body_format` with `xml` or `graphql`.
    binding: JsonObject = field(default_factory=dict)
    _sent: set[tuple[str, str]] = field(default_factory=set)

    def add(
        self, sent_as: str, location: str, schema: JsonObject, *, required: bool, style: str = "plain"
    ) -> str:
        """Returns the parameter's name, or "" if this cannot be one. The service still gets `sent_as`."""
        key = location, sent_as.lower().replace("_", "-") if location == "header" else sent_as
        if key in self._sent:
            return ""
        if not self._can_send(sent_as, location):
            template = _("%(name)s was left out, since a tool cannot send it there (%(location)s).")
            self.warnings.append(problem(template, name=sent_as[:80], location=location[:20]))
            return ""
        self._sent.add(key)
        name = strict.safe_property_name(sent_as)
        if name in self.properties:
            name = strict.safe_property_name(f"{location}_{name}", self.properties)
        self.properties[name] = schema
        if required:
            self.required.append(name)
        is_usual = location == ("query" if self.method in ("GET", "DELETE") else "body")
        if location != "path" and not (is_usual and name == sent_as and style == "plain"):
            self.placements[name] = {
                "location": location,
                "name": "" if name == sent_as else sent_as,
                "style": style,
            }
        return name

    def leave_credential(self, name: str, location: str = "") -> None:
        template = _(
            "%(name)s is a credential, so it was not imported. An admin enters it in the connection."
        )
        if location == "body":
            template = _(
                "%(name)s looks like a credential, so it was not imported, and a connection cannot put one "
                "into a body. If it is no secret, add it as a parameter."
            )
        self.warnings.append(problem(template, name=name[:80]))

    def document(self, name: str, connection: str) -> JsonObject:
        parameters = {"type": "object", "properties": self.properties}
        tool = {
            "name": name,
            "parameters": parameters | ({"required": self.required} if self.required else {}),
        }
        if self.method not in METHOD_RISK:
            template = _("A connection cannot send %(method)s, so the agent must run this tool itself.")
            self.warnings.append(problem(template, method=self.method[:20]))
            return {**tool, "risk": "read" if self.method in ("HEAD", "OPTIONS", "TRACE") else "write"}
        binding = {
            "kind": "http",
            "connection": connection,
            "method": self.method,
            "path": self.path,
            "placements": self.placements,
            "body_format": "form" if self.media_type in (FORM, MULTIPART) else "json",
            "media_type": "" if self.media_type in (FORM, "application/json") else self.media_type,
            "send_empty_body": bool(self.media_type) or self.method in ("GET", "DELETE"),
        }
        return {**tool, "binding": binding | self.binding}

    def _can_send(self, name: str, location: str) -> bool:
        if location == "header":
            return _is_free_header(name)
        if location == "cookie":
            return bool(completeness.COOKIE_NAME.fullmatch(name))
        return bool(name) and (location in ("path", "query") or (location == "body" and self.method != "GET"))


def connection_advice(options: Options, base_url: str) -> list[Problem]:
    found = []
    if not options.connection:
        found.append(problem(_("No connection was named, so each draft asks for one.")))
    if base_url and not any(each.rstrip("/").endswith(base_url) for each in options.connection_urls):
        found.append(
            problem(_("The connection's base URL should be, or end in, %(url)s"), url=base_url[:200])
        )
    return found


@lru_cache(maxsize=256)
def _is_free_header(name: str) -> bool:
    """Asks the check that a draft must pass, so that there is one list of reserved headers."""
    placements = {"value": {"location": "header", "name": name}}
    binding = {"kind": "http", "connection": "any", "path": "/", "placements": placements}
    tool = Tool.model_validate(
        {"name": "any", "parameters": {"properties": {"value": {}}}, "binding": binding}
    )
    return bool(name) and not any(completeness.tool_blockers(tool))
