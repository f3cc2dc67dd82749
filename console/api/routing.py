"""Trying routing on a draft, its lint and cases, and real messages."""

import time
from typing import Any, get_args

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from console import responses
from skills_app.actions import policy
from skills_app.actions.routing import lint, messages, previews
from skills_app.actions.skills import cases
from skills_app.actions.workers import jobs
from skills_app.actions.workers.presence import activity_of
from skills_app.formats import pasted_rows
from skills_app.formats.pasted_cases import read_cases
from skills_app.models import Environment, Role, RoutedMessage
from skills_app.queries import routing
from skills_app.spec import limits
from skills_app.spec.masking import mask
from skills_app.spec.skill import Case, Expectation

from . import bodies
from .authentication import actor
from .bodies import Shape
from .skills.drafts import DRAFT_REPLY, draft_response, skill_for

FIT_WAIT_SECONDS = 30


class Probe(Shape):
    message = serializers.CharField(max_length=limits.MESSAGE_CHARACTERS)
    environment = bodies.environment_field(default=None, help_text="Left out: production.")


class Expecting(Shape):
    expect = serializers.ChoiceField(
        get_args(Expectation), required=False, help_text="Left out: `first`, or what a known case has."
    )
    must_pass = serializers.BooleanField(required=False, help_text="Left out: no, or what a known case has.")


class NewCase(Expecting):
    message = serializers.CharField(max_length=limits.MESSAGE_CHARACTERS)


class PastedText(Shape):
    text = serializers.CharField(trim_whitespace=False)


class PastedCaseText(PastedText, Expecting):
    preview = serializers.BooleanField(default=False, help_text="Give the same reply, and add nothing.")
    whole_lines = serializers.BooleanField(default=False, help_text="Take each line as it is, as a message.")
    lines = serializers.ListField(
        child=serializers.IntegerField(), default=None, help_text="Those to add. Left out: all not in doubt."
    )


class Misrouted(Shape):
    message = serializers.CharField(max_length=limits.MESSAGE_CHARACTERS)


class CaseEdits(Shape):
    add = serializers.ListField(child=NewCase(), default=list)
    remove = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False), default=list, help_text="Messages."
    )


class MessageFilter(serializers.Serializer[Any]):
    skill = bodies.text_field()


class UnmatchedFilter(serializers.Serializer[Any]):
    ignored = serializers.BooleanField(default=False, help_text="Those that were taken off the list.")


class RealMessage(Shape):
    id = serializers.IntegerField()
    text = serializers.SerializerMethodField(help_text="Masked.")
    skills = serializers.ListField(child=serializers.CharField(), source="served")
    agent = serializers.CharField(source="agent.name")
    created_at = serializers.DateTimeField()

    def get_text(self, message: RoutedMessage) -> str:
        return mask(message.text)


class Handled(Shape):
    messages = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62), max_length=500
    )


@extend_schema(request=Probe, responses={200: OpenApiTypes.OBJECT, 202: OpenApiTypes.OBJECT})
@api_view(["POST"])
def probe(request: Request, name: str) -> Response:
    """Where a message goes `live`, and with the `draft`. If fitting outlasts 30 seconds, 202: ask again."""
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, Probe)
    environment = values["environment"] or Environment.objects.get(slug=Environment.PRODUCTION)
    deadline = time.monotonic() + FIT_WAIT_SECONDS
    while not (
        preview := previews.preview(actor(request), skill, environment, [values["message"]])
    ).decisions:
        if time.monotonic() >= deadline or jobs.stopping.wait(0.2):
            fitting = preview.fitting
            assert fitting
            return Response({"percent_done": fitting.percent_done, "activity": activity_of(fitting)}, 202)
    [(live, draft)] = preview.decisions
    return Response({"live": routing.decision_as_json(live), "draft": routing.decision_as_json(draft)})


@extend_schema(responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def lint_draft(request: Request, name: str) -> Response:
    """The draft's `warnings`, beside what is live in production."""
    skill = skill_for(request, name)
    found = lint.of_draft(skill, skill.main_draft().document)
    return Response({"warnings": [responses.problem_entry(each) for each in found]})


@extend_schema(request=CaseEdits, responses=DRAFT_REPLY)
@api_view(["POST"])
def edit_cases(request: Request, name: str) -> Response:
    """Adds regression cases to the draft, or removes them. A known case keeps the fields left out."""
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, CaseEdits)
    added = [Case(**each) for each in values["add"]]
    return draft_response(cases.edit_cases(actor(request), skill, added, set(values["remove"])))


@extend_schema(request=PastedCaseText, responses=OpenApiTypes.OBJECT)
@api_view(["POST"])
def paste_cases(request: Request, name: str) -> Response:
    """Adds the cases in pasted text. Lists how each of its `lines` was read, and `warnings`."""
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, PastedCaseText)
    document, picked = skill.main_draft().document, None if values["lines"] is None else set(values["lines"])
    stated: dict[str, Any] = {field: values[field] for field in ("expect", "must_pass") if field in values}
    pasted = read_cases(values["text"], document, stated, whole_lines=values["whole_lines"])
    if (added := pasted.cases(picked)) and not values["preview"]:
        cases.edit_cases(actor(request), skill, added)
    known, taken = {case.message: case for case in document.cases}, {e.number for e in pasted.taken(picked)}
    lines = []
    for line in pasted.lines:
        case, state = line.outcome(known)
        lines.append(
            {
                "line": line.number,
                **case.model_dump(exclude={"calls"}),
                "state": state if line.number in taken else "left_out",
                "doubt": line.doubt.text(gettext) if line.doubt else "",
            }
        )
    return Response({"lines": lines, "warnings": list(map(responses.problem_entry, pasted.warnings))})


@extend_schema(request=PastedText, responses=OpenApiTypes.OBJECT)
@api_view(["POST"])
def pasted_table(request: Request) -> Response:
    """The `columns`, `rows` and `warnings` of pasted text, read as a look-up table. Nothing is stored."""
    policy.require_any_team(actor(request), Role.EDITOR)
    table = pasted_rows.read_table(bodies.body(request, PastedText)["text"])
    warnings = list(map(responses.problem_entry, table.warnings))
    return Response({"columns": table.columns, "rows": table.rows, "warnings": warnings})


@extend_schema(request=Misrouted, responses=DRAFT_REPLY)
@api_view(["POST"])
def teach(request: Request, name: str) -> Response:
    """Adds a message that went to another skill to this one's draft, as an example and as a case."""
    skill = skill_for(request, name, Role.EDITOR)
    return draft_response(cases.teach(actor(request), skill, **bodies.body(request, Misrouted)))


@extend_schema(parameters=[MessageFilter, bodies.Paging], responses=bodies.page_of(RealMessage))
@api_view(["GET"])
def routed_messages(request: Request, slug: str) -> Response:
    """Recent messages that went to the caller's teams' skills."""
    environment = get_object_or_404(Environment, slug=slug)
    rows = routing.routed_messages(actor(request), environment, **bodies.query(request, MessageFilter))
    return bodies.page(request, rows, lambda row: RealMessage(row).data)


@extend_schema(parameters=[UnmatchedFilter], responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def unmatched_messages(request: Request, slug: str) -> Response:
    """Recent messages that matched nothing, masked, in `groups` of alike ones."""
    environment = get_object_or_404(Environment, slug=slug)
    groups = messages.unmatched_groups(actor(request), environment, **bodies.query(request, UnmatchedFilter))
    listed = [[{"id": w.message_id, "text": w.text, "count": w.count} for w in group] for group in groups]
    return Response({"groups": listed})


@extend_schema(request=Handled, responses={204: None})
@api_view(["POST"])
def ignore_messages(request: Request) -> Response:
    """Takes unmatched messages off the list of the caller's teams, with all that read the same."""
    messages.ignore(actor(request), bodies.body(request, Handled)["messages"])
    return Response(status=204)


@extend_schema(request=Handled, responses={204: None})
@api_view(["POST"])
def restore_messages(request: Request) -> Response:
    """Puts ignored messages back on the list, with all that read the same."""
    messages.restore(actor(request), bodies.body(request, Handled)["messages"])
    return Response(status=204)
