"""Making drafts out of other people's formats. An import never publishes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from django.db import transaction

from skills_app.actions import audit, handlers, policy
from skills_app.actions.errors import Forbidden, StaleDraft, field_problem
from skills_app.actions.skills import writing
from skills_app.actions.skills.save import follow_renamed_tools
from skills_app.formats.reading import Options, Reading
from skills_app.models import Connection, Draft, Role, Team, User
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError, _, problem

from . import import_plan
from .import_plan import Instructions
from .import_report import Outcome, Report

Source = Callable[[Options], Reading]


def import_from(
    actor: User,
    team: Team,
    source: Source,
    options: Options,
    *,
    preview: bool = False,
    **instructions: Any,
) -> Report:
    """Makes drafts, each in its own transaction, so that one bad entry loses no other.

    With `preview`, it gives the same report and writes nothing. `Instructions` lists the other arguments.
    """
    policy.require_role(actor, Role.EDITOR, team)
    report = import_plan.plan(
        actor, team, source(_with_surroundings(options, team)), Instructions(**instructions)
    )
    if not preview:
        report.outcomes = [each for each in report.outcomes if _written(actor, each, report)]
    return report


def granted_connection(team: Team, name: str) -> Connection:
    if (connection := team.connections.filter(name=name).first()) is None:
        template = _("The team has no connection named %(name)s. An admin can add or grant it.")
        raise InputError(problem(template, "connection", name=name[:64]))
    return connection


def _with_surroundings(options: Options, team: Team) -> Options:
    urls = []
    if options.connection:
        urls = [each.base_url for each in granted_connection(team, options.connection).values.all()]
    existing_tool, handler = cache(partial(_drafted_tool, team)), handlers.installed().get
    return replace(options, connection_urls=urls, existing_tool=existing_tool, handler=handler)


def _drafted_tool(team: Team, name: str) -> spec.Tool | None:
    drafts = Draft.objects.filter(
        skill__team=team, skill__removed_at=None, skill__tool_names=name, kind=Draft.Kind.MAIN
    )
    return next((tool for draft in drafts for tool in draft.document.tools if tool.name == name), None)


def _written(actor: User, outcome: Outcome, report: Report) -> bool:
    try:
        if outcome.state != "unchanged":
            _write(actor, outcome)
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


@transaction.atomic
def _write(actor: User, outcome: Outcome) -> None:
    if outcome.draft:
        draft = writing.draft_to_edit(actor, outcome.draft.skill, None)
        if draft.skill.removed_at:
            raise StaleDraft
        # A large import takes long enough for someone to save meanwhile.
        before = draft.document
        writing.replace(
            actor, draft, writing.with_later_edits(draft, outcome.document, outcome.draft.document)
        )
        follow_renamed_tools(actor, draft, before)
    else:
        writing.create(actor, outcome.document)
    audit.record(actor, "skill.import", outcome.document.name)
