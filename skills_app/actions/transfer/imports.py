"""Making drafts out of files and upstream MCP servers. An import never publishes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial
from itertools import count
from typing import Any

from django import db
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from skills_app.actions import audit, handlers, policy
from skills_app.actions.errors import Forbidden, StaleDraft, field_problem
from skills_app.actions.skills import drafts
from skills_app.actions.skills.save import follow_renamed_tools
from skills_app.formats import imports, naming
from skills_app.formats.imports import Options, Reading
from skills_app.models import (
    Connection,
    ConnectionValue,
    Draft,
    Environment,
    Role,
    Run,
    Skill,
    Team,
    User,
    encryption,
)
from skills_app.runtime.bindings import mcp
from skills_app.runtime.http import client
from skills_app.spec import bindings, jsontext
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError, _, problem

from . import import_plan
from .import_plan import Instructions
from .import_report import Outcome, Report

Source = Callable[[Options], Reading]

# After each write to SQLite, as multiples of the time that it took.
_REST, _REST_AMONG_CALLS, _LONGEST_REST_SECONDS = 0.5, 4, 0.1


@dataclass(frozen=True)
class Upload:
    """A source that can be stored, and so be left to the worker."""

    content: bytes
    filename: str = ""

    def __call__(self, options: Options) -> Reading:
        return imports.read(self.content, self.filename, options)


def import_from(
    actor: User,
    team: Team,
    source: Source,
    options: Options,
    *,
    preview: bool = False,
    auto_prefix: bool = False,
    **instructions: Any,
) -> Report:
    """Makes drafts, each in its own transaction, so that one bad entry loses no other.

    With `preview`, it gives the same report and writes nothing. With `auto_prefix`, it takes the prefix that
    it would otherwise suggest. `Instructions` lists the other arguments.
    """
    policy.require_role(actor, Role.EDITOR, team)
    report = import_plan.plan(
        actor, team, source(_with_installed_parts(options, team)), Instructions(**instructions)
    )
    report.prefix = options.prefix
    if report.taken_names:
        report.suggested_prefix = _free_prefix(team, options.prefix)
        if auto_prefix:
            prefixed = replace(options, prefix=report.suggested_prefix)
            if only := instructions.get("only"):
                instructions["only"] = {_renamed(name, options, prefixed): only[name] for name in only}
            return import_from(actor, team, source, prefixed, preview=preview, **instructions)
    if not preview:
        write(actor, report)
    return report


def write(actor: User, report: Report, record: Callable[[Outcome], None] = lambda _outcome: None) -> None:
    """Writes what a preview planned, and lists what fails as refused. `record` joins each transaction."""
    report.outcomes = [each for each in report.outcomes if _written(actor, each, report, record)]


def _renamed(name: str, tried: Options, prefixed: Options) -> str:
    """Returns a picked skill's name under the new prefix. A preview may have given that name already."""
    if name.startswith(prefixed.name_start):
        return name
    return naming.skill_name(prefixed.name_start + name.removeprefix(tried.name_start))


def _free_prefix(team: Team, tried: str) -> str:
    """Returns a prefix that begins no other team's name. It stays the same from one import to the next."""
    stem, others = naming.skill_name(team.slug)[:26].rstrip("_-"), Skill.objects.exclude(team=team)
    return next(
        prefix
        for prefix in (f"{stem}{number if number > 1 else ''}" for number in count(1))
        if prefix != tried
        and not others.filter(
            Q(name__startswith=f"{prefix}_") | Q(tool_names__name__startswith=f"{prefix}_")
        ).exists()
    )


def granted_connection(team: Team, name: str) -> Connection:
    if (connection := team.connections.filter(name=name).first()) is None:
        template = _("The team has no connection named %(name)s. An admin can add or grant it.")
        raise InputError(problem(template, "connection", name=name[:64]))
    return connection


def _with_installed_parts(options: Options, team: Team) -> Options:
    urls = []
    if options.connection:
        urls = [each.base_url for each in granted_connection(team, options.connection).values.all()]
    existing_tool, handler = cache(partial(_drafted_tool, team)), handlers.installed().get
    skills = Skill.objects.filter(team=team, removed_at=None)
    held = cache(lambda field: set(skills.values_list(field, flat=True)))
    return replace(
        options,
        connection_urls=urls,
        existing_tool=existing_tool,
        handler=handler,
        has_skill=lambda name: name in held("name"),
        has_tool=lambda name: name in held("tool_names__name"),
    )


def _drafted_tool(team: Team, name: str) -> spec.Tool | None:
    holders = Draft.objects.filter(
        skill__team=team, skill__removed_at=None, skill__tool_names=name, kind=Draft.Kind.MAIN
    )
    return next((tool for draft in holders for tool in draft.document.tools if tool.name == name), None)


def _written(actor: User, outcome: Outcome, report: Report, record: Callable[[Outcome], None]) -> bool:
    try:
        if outcome.state != "unchanged":
            began = time.monotonic()
            with transaction.atomic():
                _write(actor, outcome)
                record(outcome)
            _let_others_write(time.monotonic() - began)
    except StaleDraft:
        problems = import_plan.stale().problems
    except Forbidden as refusal:
        problems = [field_problem("", str(refusal))]
    except InputError as error:
        problems = error.problems
    else:
        return True
    report.refusals += [each.about(outcome.subject) for each in problems]
    return False


def _let_others_write(seconds_taken: float) -> None:
    """Rests after a write. SQLite's writers poll for its lock, and miss one that is taken again at once."""
    if db.connection.vendor == "sqlite" and not db.connection.in_atomic_block:
        has_calls = Run.objects.filter(created_at__gt=timezone.now() - timedelta(seconds=2)).exists()
        time.sleep(min(seconds_taken * (_REST_AMONG_CALLS if has_calls else _REST), _LONGEST_REST_SECONDS))


def _write(actor: User, outcome: Outcome) -> None:
    if outcome.draft:
        draft = drafts.draft_to_edit(actor, outcome.draft.skill, None)
        if draft.skill.removed_at:
            raise StaleDraft
        # A large import takes long enough for someone to save meanwhile.
        before = draft.document
        drafts.replace(actor, draft, drafts.with_later_edits(draft, outcome.document, outcome.draft.document))
        follow_renamed_tools(actor, draft, before)
    else:
        drafts.create(actor, outcome.document)
    audit.record(actor, "skill.import", outcome.document.name)


def mcp_server_source(team: Team, path: str) -> Source:
    """Returns a source that lists an upstream MCP server's tools.

    The server is asked only once the import has checked the actor's role.
    """

    def read(options: Options) -> Reading:
        if not options.connection:
            raise InputError(problem(_("Choose the connection to call."), "connection"))
        if path and (mistakes := [each.under("path") for each in bindings.path_problems(path)]):
            raise InputError(*mistakes)
        value = _connection_value(granted_connection(team, options.connection))
        try:
            tools = mcp.list_tools(value.endpoint(), path)
        except (client.Failure, encryption.KeyUnavailable) as failure:
            template = _("No MCP server answered there. Check the connection and the path. (%(reason)s)")
            raise InputError(problem(template, reason=str(failure))) from None
        if not tools:
            raise InputError(problem(_("The server has no tools.")))
        return imports.read(jsontext.dumps({"tools": tools}).encode(), "", replace(options, mcp_path=path))

    return read


def _connection_value(connection: Connection) -> ConnectionValue:
    """Returns the staging address or, where an admin lets reads go there, production's, as a try-out does."""
    allowed = [Environment.STAGING, *([Environment.PRODUCTION] if connection.try_in_production else [])]
    for slug in allowed:
        if value := connection.values.filter(environment__slug=slug).first():
            return value
    template = _("The connection %(name)s has no address for %(environment)s. An admin can add one.")
    raise InputError(problem(template, "connection", name=connection.name, environment=Environment.STAGING))
