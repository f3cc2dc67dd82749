"""Changes: submitting, reviewing, publishing and undoing them."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from console import responses
from console.api import bodies
from console.api.authentication import actor
from console.api.bodies import Shape
from console.api.skills import history
from console.api.skills.drafts import (
    DRAFT_REPLY,
    IF_MATCH,
    WhichDraft,
    draft_response,
    kind_of,
    matched_revision,
    skill_for,
)
from skills_app.actions import policy
from skills_app.actions.errors import invalid
from skills_app.actions.publishing import checks, lifecycle, publish, review, submit, undo
from skills_app.actions.skills import merge
from skills_app.models import Change, ChangeItem, Draft, Role, Skill
from skills_app.queries import changes, guard_review
from skills_app.spec import limits

from .serializers import ChangeDetail, ChangeSummary, GuardReview

PUBLISH_WAIT_SECONDS = 30


def _names() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(), default=list, max_length=limits.SKILLS_PER_RELEASE
    )


class ChangeFilter(serializers.Serializer[Any]):
    state = serializers.ChoiceField(Change.State.values, required=False)
    inbox = serializers.BooleanField(default=False, help_text="Only those that wait for the caller's review.")


class Submission(Shape):
    environment = bodies.environment_field()
    skills = _names()
    remove = _names()
    title = bodies.text_field()
    note = bodies.text_field()
    publish_at = bodies.MomentField(default=None, allow_null=True)
    ends_at = bodies.MomentField(default=None, allow_null=True, help_text="It is undone by itself then.")
    draft = serializers.ChoiceField(Draft.Kind.values, default=Draft.Kind.MAIN, source="kind")
    again = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=2**31,
        help_text="A change to repeat. The edits of a quick fix or of an ended change return to the drafts.",
    )


class Remark(Shape):
    text = bodies.text_field()


class Overriding(Shape):
    reason = serializers.CharField()


class Promotion(Shape):
    environment = bodies.environment_field()


class MergeChoice(Shape):
    take_live = serializers.ListField(
        child=serializers.CharField(),
        default=None,
        help_text="The keys of whole fields to take from live. Left out, the edits of both sides merge.",
    )
    choices = serializers.DictField(
        child=serializers.ChoiceField(["mine", "theirs"]),
        default=dict,
        help_text="By the key of each clash that such a merge was refused with: the draft's side, or live's.",
    )


class Comparison(serializers.Serializer[Any]):
    since = serializers.IntegerField(
        required=False, min_value=1, max_value=2**31, help_text="Compares with this earlier change instead."
    )


class ChangesView(APIView):
    @extend_schema(
        operation_id="changes_list",
        parameters=[ChangeFilter, bodies.Paging],
        responses=bodies.page_of(ChangeSummary),
    )
    def get(self, request: Request) -> Response:
        """The changes that touch the caller's teams, newest first."""
        wanted = bodies.query(request, ChangeFilter)
        rows = changes.awaiting_review(actor(request)) if wanted["inbox"] else policy.changes(actor(request))
        rows = rows.filter(state=wanted["state"]) if "state" in wanted else rows
        rows = lifecycle.with_status(rows).select_related("environment", "submitter")
        return bodies.page(request, rows, lambda row: ChangeSummary(row).data)

    @extend_schema(request=Submission, responses={201: ChangeDetail})
    def post(self, request: Request) -> Response:
        """Freezes the named drafts as versions, and aims them at an environment.

        It replaces unfinished changes of the same skills. If the very same is under way, that is the answer.
        """
        values = bodies.body(request, Submission)
        skills, removals = (_skills(field, values.pop(field)) for field in ("skills", "remove"))
        values["again"] = values["again"] and change_for(request, values["again"])
        return change_response(
            request, submit.submit(actor(request), skills=skills, removals=removals, **values), 201
        )


@extend_schema(responses=ChangeDetail)
@api_view(["GET"])
def show(request: Request, id: int) -> Response:
    """The change, with its checks, reviews and comments."""
    return change_response(request, change_for(request, id))


@extend_schema(parameters=[Comparison], responses=OpenApiTypes.OBJECT)
@api_view(["GET"])
def compare(request: Request, id: int) -> Response:
    """By skill, the fields that differ from what was live when the change was submitted."""
    items = change_for(request, id).items.select_related("skill", "version", "replaces")
    since = bodies.query(request, Comparison).get("since")
    earlier = (
        {each.skill_id: each.documents[1] for each in change_for(request, since).items.all()} if since else {}
    )
    return Response(
        {
            item.skill.name: history.field_changes(earlier.get(item.skill_id, before), after)
            for item in items
            for before, after in [item.documents]
        }
    )


@extend_schema(responses=GuardReview)
@api_view(["GET"])
def review_guards(request: Request, id: int) -> Response:
    """What the change does to guards, and how they would have judged the last week's real calls."""
    check = change_for(request, id).latest_check()
    headlines = guard_review.headlines_of(check)
    found = {
        "weakened": list(map(responses.problem_entry, headlines.weakened)),
        "others": list(map(responses.problem_entry, headlines.others)),
        "replayed": guard_review.replayed(actor(request), check) if check.gate else None,
        "is_whole": check.guards["is_whole"] if check.guards else True,
    }
    return Response(GuardReview(found).data)


@extend_schema(request=Remark, responses={201: ChangeDetail})
@api_view(["POST"])
def add_comment(request: Request, id: int) -> Response:
    """Adds a comment."""
    review.add_comment(actor(request), change := change_for(request, id), **bodies.body(request, Remark))
    return change_response(request, change, 201)


@extend_schema(request=Remark, responses=ChangeDetail)
@api_view(["POST"])
def approve(request: Request, id: int) -> Response:
    """Approves for each of the caller's teams that the change touches. Its authors and submitter cannot."""
    review.approve(actor(request), change := change_for(request, id), **bodies.body(request, Remark))
    return change_response(request, change)


@extend_schema(request=Remark, responses=ChangeDetail)
@api_view(["POST"])
def request_changes(request: Request, id: int) -> Response:
    """Sends the change back, saying why."""
    review.request_changes(actor(request), change := change_for(request, id), **bodies.body(request, Remark))
    return change_response(request, change)


@extend_schema(request=None, responses=ChangeDetail)
@api_view(["POST"])
def withdraw_change(request: Request, id: int) -> Response:
    """Withdraws a change that is not yet published."""
    review.withdraw(actor(request), change := change_for(request, id))
    return change_response(request, change)


@extend_schema(request=None, responses=ChangeDetail)
@api_view(["POST"])
def recheck(request: Request, id: int) -> Response:
    """Runs the checks again, as after an admin has mended a connection."""
    checks.recheck(actor(request), change := change_for(request, id))
    return change_response(request, change)


@extend_schema(request=Overriding, responses=ChangeDetail)
@api_view(["POST"])
def override_cases(request: Request, id: int) -> Response:
    """Lets the cases that block the change fail. It takes an admin, and is audited."""
    checks.override(actor(request), change := change_for(request, id), **bodies.body(request, Overriding))
    return change_response(request, change)


@extend_schema(request=None, responses={200: ChangeDetail, 202: ChangeDetail})
@api_view(["POST"])
def publish_change(request: Request, id: int) -> Response:
    """Publishes an approved change, or finishes its trial. If its checks outlast 30 seconds: 202."""
    is_live = publish.publish(actor(request), change := change_for(request, id), PUBLISH_WAIT_SECONDS)
    return change_response(request, change, 200 if is_live else 202)


@extend_schema(request=Promotion, responses={201: ChangeDetail})
@api_view(["POST"])
def promote_change(request: Request, id: int) -> Response:
    """Submits the versions of a published change to another environment."""
    return change_response(
        request,
        submit.promote(actor(request), change_for(request, id), **bodies.body(request, Promotion)),
        201,
    )


@extend_schema(request=None, responses=ChangeDetail)
@api_view(["POST"])
def revert_change(request: Request, id: int) -> Response:
    """Undoes this change at once. Later changes to other skills stay."""
    undo.revert(actor(request), change := change_for(request, id))
    return change_response(request, change)


class MergeView(APIView):
    @extend_schema(parameters=[WhichDraft], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: int, name: str) -> Response:
        """By key, the fields in which the skill's draft and its live version differ, and who changed each."""
        item = self._item(request, id, name)
        return Response(
            {
                each.key: {
                    **history.present(draft=each.mine, live=each.theirs),
                    "changed_in_draft": each.changed_by_me,
                    "changed_in_live": each.changed_by_them,
                }
                for each in merge.differences(item, item.skill.draft(kind_of(request)))
            }
        )

    @extend_schema(request=MergeChoice, parameters=[IF_MATCH, WhichDraft], responses=DRAFT_REPLY)
    def post(self, request: Request, id: int, name: str) -> Response:
        """Takes the chosen fields of the live version into the draft, which can then be submitted again."""
        item = self._item(request, id, name)
        kind, values = kind_of(request), bodies.body(request, MergeChoice)
        revision = matched_revision(request, item.skill, kind)
        draft = merge.merge_live(actor(request), item, values["take_live"], revision, kind, values["choices"])
        return draft_response(draft)

    def _item(self, request: Request, change_id: int, name: str) -> ChangeItem:
        return get_object_or_404(
            change_for(request, change_id).items, skill=skill_for(request, name, Role.EDITOR)
        )


def change_for(request: Request, change_id: int) -> Change:
    change = get_object_or_404(Change, pk=change_id)
    policy.require_role_in_change(actor(request), Role.VIEWER, change)
    return change


def change_response(request: Request, change: Change, status: int = 200) -> Response:
    return Response(
        ChangeDetail(Change.objects.get(pk=change.pk), context={"viewer": actor(request)}).data, status
    )


def _skills(field: str, names: list[str]) -> list[Skill]:
    skills = list(Skill.objects.filter(name__in=names))
    if unknown := set(names) - {skill.name for skill in skills}:
        raise invalid(
            field, _("There is no skill named %(name)s.") % {"name": ", ".join(sorted(unknown)[:20])}
        )
    return skills
