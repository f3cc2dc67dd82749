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
from skills_app.actions.routing import lint, messages, previews, sessions
from skills_app.actions.skills import cases, companions, toolbox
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


class Earlier(Shape):
    role = serializers.ChoiceField(["user", "agent"])
    text = serializers.CharField(max_length=limits.MESSAGE_CHARACTERS, trim_whitespace=False)


class Conversation(Shape):
    message = serializers.CharField(max_length=limits.MESSAGE_CHARACTERS)
    earlier = serializers.ListField(
        child=Earlier(),
        required=False,
        max_length=limits.EARLIER_MESSAGES,
        help_text="The conversation before it.",
    )


class Probe(Conversation):
    environment = bodies.environment_field(default=None, help_text="Left out: production.")


class Expecting(Shape):
    expect = serializers.ChoiceField(
        get_args(Expectation), required=False, help_text="Left out: `first`, or what a known case has."
    )
    must_pass = serializers.BooleanField(required=False, help_text="Left out: no, or what a known case has.")


class NamedPassage(Shape):
    file = bodies.text_field(max_length=255)
    heading = bodies.text_field(max_length=2_000)
    text = bodies.text_field(max_length=2_000)


class NewCase(Conversation, Expecting):
    passage = NamedPassage(
        required=False, allow_null=True, help_text="Parts of a passage that the skill's documents must give."
    )


class KnownCase(Conversation):
    message = serializers.CharField(max_length=limits.MESSAGE_CHARACTERS, trim_whitespace=False)


class Rewording(Shape):
    case = KnownCase()
    to = Conversation()


class NewExamples(Shape):
    add = serializers.ListField(child=serializers.CharField(max_length=limits.MESSAGE_CHARACTERS))
    model_written = serializers.BooleanField(
        default=False, help_text="Mark them so, as accepted proposals are."
    )


class NewCompanions(Shape):
    add = serializers.ListField(child=serializers.CharField(max_length=64), max_length=limits.COMPANIONS)


class KeptMessage(Shape):
    skill = serializers.CharField(
        max_length=64, required=False, help_text="Left out: the one that it went to."
    )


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
    remove_conversations = serializers.ListField(child=KnownCase(), default=list)


class MessageFilter(serializers.Serializer[Any]):
    skill = bodies.text_field()


class UnmatchedFilter(serializers.Serializer[Any]):
    ignored = serializers.BooleanField(default=False, help_text="Those that were taken off the list.")


class RealMessage(Shape):
    id = serializers.IntegerField()
    text = serializers.SerializerMethodField(help_text="Masked.")
    skills = serializers.ListField(child=serializers.CharField(), source="served")
    agent = serializers.CharField(source="agent.name")
    is_follow_up = serializers.BooleanField()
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
    """Where a message goes `live`, and with the `draft`. `turns` has the same for each message up to it.

    If fitting outlasts 30 seconds, 202: ask again.
    """
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, Probe)
    environment = values["environment"] or Environment.objects.get(slug=Environment.PRODUCTION)
    deadline, case = time.monotonic() + FIT_WAIT_SECONDS, _case(values)
    while not (preview := previews.preview(actor(request), skill, environment, [case])).turns:
        if time.monotonic() >= deadline or jobs.stopping.wait(0.2):
            fitting = preview.fitting
            assert fitting
            return Response({"percent_done": fitting.percent_done, "activity": activity_of(fitting)}, 202)
    turns = [
        {"live": routing.decision_as_json(live), "draft": routing.decision_as_json(draft)}
        for live, draft in preview.turns[0]
    ]
    return Response({**turns[-1], "turns": turns})


def _case(values: dict[str, Any]) -> Case:
    return Case.model_validate({field: values[field] for field in Case.model_fields if field in values})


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
    removed = {*values["remove"], *(_case(each).key for each in values["remove_conversations"])}
    return draft_response(cases.edit_cases(actor(request), skill, list(map(_case, values["add"])), removed))


@extend_schema(request=Rewording, responses=DRAFT_REPLY)
@api_view(["POST"])
def reword_case(request: Request, name: str) -> Response:
    """Gives a case another message or conversation. It keeps what it expects."""
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, Rewording)
    words = _case(values["to"]).model_dump(exclude_unset=True)
    return draft_response(cases.change_case(actor(request), skill, _case(values["case"]).key, {}, words))


@extend_schema(request=KeptMessage, responses=DRAFT_REPLY)
@api_view(["POST"])
def keep_conversation(request: Request, id: int) -> Response:
    """Adds a real message, masked and with the conversation before it, to a draft's cases."""
    policy.require_any_team(actor(request), Role.EDITOR)
    message, name = get_object_or_404(RoutedMessage, pk=id), bodies.body(request, KeptMessage).get("skill")
    skill = skill_for(request, name, Role.EDITOR) if name else None
    return draft_response(sessions.keep_as_case(actor(request), message, skill))


@extend_schema(request=NewExamples, responses=DRAFT_REPLY)
@api_view(["POST"])
def add_examples(request: Request, name: str) -> Response:
    """Adds examples to the draft, such as those accepted from `proposals`."""
    skill, values = skill_for(request, name, Role.EDITOR), bodies.body(request, NewExamples)
    draft = cases.add_examples(actor(request), skill, values["add"], model_written=values["model_written"])
    return draft_response(draft)


@extend_schema(methods=["GET"], responses=OpenApiTypes.OBJECT)
@extend_schema(methods=["POST"], request=NewCompanions, responses=DRAFT_REPLY)
@api_view(["GET", "POST"])
def skill_companions(request: Request, name: str) -> Response:
    """The draft's `needs`, the skills that it is `needed_by`, and `suggestions`. POST adds companions."""
    if request.method == "POST":
        skill = skill_for(request, name, Role.EDITOR)
        added = bodies.body(request, NewCompanions)["add"]
        return draft_response(companions.add_companions(actor(request), skill, added))
    document = (skill := skill_for(request, name)).main_draft().document
    suggestions = [
        {"name": each.name, "source": each.source, "reason": each.reason.text(gettext)}
        for each in companions.suggest(skill, document)
    ]
    needed_by = [each.skill.name for each in toolbox.needing(name)]
    return Response({"needs": document.needs, "needed_by": needed_by, "suggestions": suggestions})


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
    known, taken = {case.key: case for case in document.cases}, {e.number for e in pasted.taken(picked)}
    lines = []
    for line in pasted.lines:
        case, state = line.outcome(known)
        lines.append(
            {
                "line": line.number,
                **case.model_dump(exclude={"calls"} if case.earlier else {"calls", "earlier"}),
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
