"""Edits to many skills at once."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions import bulk, find_replace, policy
from skills_app.actions.errors import invalid
from skills_app.models import Connection, Role, Skill, User
from skills_app.spec.find_replace import MOST_CHARACTERS, PLACES, PROSE, Replacement

from . import bodies
from .authentication import actor
from .bodies import Shape
from .changes.serializers import ChangeDetail
from .changes.views import change_response
from .skills.drafts import revision_named
from .skills.history import field_changes

# Each action, with the fields that it needs.
_ACTIONS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "add_tags": (bulk.add_tags, ("tags",)),
    "remove_tags": (bulk.remove_tags, ("tags",)),
    "move": (bulk.move, ("team",)),
    "connect": (bulk.connect, ("connection",)),
    "discard": (bulk.discard, ("revisions",)),
    "switch_off": (bulk.switch_off, ("environment", "reason")),
}


def _names() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=64), max_length=find_replace.MOST_SKILLS
    )


def _etags() -> serializers.DictField:
    help_text = "By a skill's name, the ETag of the draft that you saw. It guards discarding and replacing."
    return serializers.DictField(
        child=serializers.CharField(max_length=64), default=dict, help_text=help_text
    )


class BulkEdit(Shape):
    action = serializers.ChoiceField(list(_ACTIONS))
    skills = _names()
    etags = _etags()
    tags = serializers.ListField(child=serializers.CharField(max_length=64), max_length=100, required=False)
    team = bodies.team_field(required=False)
    connection = bodies.BySlug(slug_field="name", queryset=Connection.objects.all(), required=False)
    environment = bodies.environment_field(required=False)
    reason = bodies.text_field(max_length=500)


class Search(Shape):
    find = serializers.CharField(max_length=MOST_CHARACTERS, trim_whitespace=False)
    replace = bodies.text_field(max_length=MOST_CHARACTERS, trim_whitespace=False)
    match_case = serializers.BooleanField(default=False)
    places = serializers.ListField(child=serializers.ChoiceField(PLACES), default=list(PROSE), max_length=10)


class Find(Search):
    with_changes = serializers.BooleanField(
        default=False, help_text="Adds `changes`: each field, before and after."
    )


class Replace(Search):
    skills = _names()
    etags = _etags()
    environment = bodies.environment_field()
    title = bodies.text_field(max_length=200)


class Match(Shape):
    name = serializers.CharField(source="draft.skill.name")
    count = serializers.IntegerField()
    is_as_live = serializers.BooleanField(help_text="False if the draft holds other unpublished edits.")


class MatchWithChanges(Match):
    changes = serializers.SerializerMethodField()

    def get_changes(self, match: find_replace.TextMatch) -> list[dict[str, Any]]:
        return field_changes(match.draft.document, match.after)


@extend_schema(request=BulkEdit, responses={204: None})
@api_view(["POST"])
def edit(request: Request) -> Response:
    """Tags, moves, connects, discards or switches off all of the skills, or none."""
    policy.require_any_team(actor(request), Role.EDITOR)
    values = bodies.body(request, BulkEdit)
    action, needed = _ACTIONS[values["action"]]
    values["revisions"] = _revisions(actor(request), values["skills"], values["etags"])
    if missing := [field for field in needed if field not in values]:
        raise invalid(missing[0], _("This is required."))
    action(actor(request), list(values["revisions"]), **{field: values[field] for field in needed})
    return Response(status=204)


@extend_schema(request=Find, responses=Match(many=True))
@api_view(["POST"])
def find(request: Request) -> Response:
    """The drafts that a replacement would change. Nothing is saved."""
    policy.require_any_team(actor(request), Role.EDITOR)
    values = bodies.body(request, Find)
    shape = MatchWithChanges if values.pop("with_changes") else Match
    return Response(shape(find_replace.find_matches(actor(request), Replacement(**values)), many=True).data)


@extend_schema(request=Replace, responses={201: ChangeDetail})
@api_view(["POST"])
def replace_and_submit(request: Request) -> Response:
    """Replaces a text in the skills' drafts, and submits them as one change."""
    policy.require_any_team(actor(request), Role.EDITOR)
    values = bodies.body(request, Replace)
    revisions = _revisions(actor(request), values.pop("skills"), values.pop("etags"))
    environment, title = values.pop("environment"), values.pop("title")
    replacement = Replacement(**values)
    change = find_replace.replace_and_submit(actor(request), replacement, revisions, environment, title)
    return change_response(request, change, 201)


def _revisions(user: User, names: list[str], etags: dict[str, str]) -> dict[Skill, int | None]:
    found = list(Skill.objects.filter(name__in=names))
    if unknown := sorted(set(names) - {each.name for each in found}):
        raise invalid("skills", _("There is no skill named %(name)s.") % {"name": unknown[0]})
    revisions: dict[Skill, int | None] = dict.fromkeys(found)
    for skill in found:
        if skill.name in etags:
            policy.require_role(user, Role.EDITOR, skill.team)
            revisions[skill] = revision_named(skill.main_draft(), etags[skill.name])
    return revisions
