"""The base serializers and fields of the API, with helpers that read requests and page lists."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import IO, Any

from django.core.paginator import Paginator
from django.db import models
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from drf_spectacular.utils import extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response

from skills_app.actions.locking import Row
from skills_app.models import Environment, Team, User
from skills_app.models.fields import JsonTextField, number_limits
from skills_app.spec import jsontext, limits
from skills_app.spec.problems import InputError, TooLarge, problem

PAGE_SIZE = 100


class StrictJsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        # Written with \u escapes, a skill of 1 MB takes up to three.
        content = stream.read(3 * limits.SKILL_BYTES + 1)
        if len(content) > 3 * limits.SKILL_BYTES:
            raise TooLarge(
                problem(
                    gettext_noop("The body is too large: a skill or its arguments can hold at most 1 MB.")
                )
            )
        try:
            return jsontext.loads(content)
        except InputError as error:
            raise ParseError(error.problems[0].text(_)) from None


class Shape(serializers.Serializer[Any]):
    """A body or a reply. As a body, it refuses the fields that it does not have."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError({name: [_("This field is unknown.")] for name in unknown})
        return super().to_internal_value(data)


class Paging(serializers.Serializer[Any]):
    page = serializers.IntegerField(min_value=1, default=1)


# Otherwise each reference would be described with the help text of the slug that it names.
@extend_schema_field(str)
class BySlug(serializers.SlugRelatedField[Any]):
    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(serializers.CharField(max_length=64).run_validation(data))


class ModelShape(Shape, serializers.ModelSerializer[Any]):
    """A shape with the model's fields that `Meta` picks, and then any others that it declares.

    It saves nothing, and leaves lengths, patterns and uniqueness to the action.
    """

    serializer_related_field = BySlug
    serializer_field_mapping = {
        **serializers.ModelSerializer.serializer_field_mapping,
        models.EmailField: serializers.CharField,
        JsonTextField: serializers.DictField,
    }

    def get_field_names(self, declared_fields: Any, info: Any) -> list[str]:
        meta: Any = self.Meta
        every = [each.name for each in sorted([*meta.model._meta.fields, *meta.model._meta.many_to_many])]
        names = getattr(meta, "fields", None) or [name for name in every if name not in meta.exclude]
        return list(dict.fromkeys([*names, *declared_fields]))

    def get_validators(self) -> list[Any]:
        return []

    def build_standard_field(self, field_name: str, model_field: Any) -> Any:
        kind, options = super().build_standard_field(field_name, model_field)
        options = {name: each for name, each in options.items() if name not in ("max_length", "validators")}
        if kind is serializers.IntegerField:
            options |= number_limits(model_field)
        if model_field.default is list:
            return serializers.ListField, {**options, "child": serializers.CharField()}
        return kind, options

    def build_relational_field(self, field_name: str, relation_info: Any) -> Any:
        kind, options = super().build_relational_field(field_name, relation_info)
        return kind, {**options, "slug_field": "slug"}


def environment_field(**options: Any) -> serializers.SlugRelatedField[Environment]:
    return BySlug(slug_field="slug", queryset=Environment.objects.all(), **options)


def team_field(**options: Any) -> serializers.SlugRelatedField[Team]:
    return BySlug(slug_field="slug", queryset=Team.objects.all(), **options)


def people_field() -> serializers.SlugRelatedField[User]:
    return BySlug(slug_field="username", queryset=User.objects.all(), many=True)


class MomentField(serializers.DateTimeField):
    """A date and time that must state its offset, since without one it could be in any zone."""

    def to_internal_value(self, value: Any) -> datetime:
        moment = super().to_internal_value(value)
        if not re.search(r"[T ].*(Z|[+-]\d\d(:?\d\d)?)$", str(value)):
            raise serializers.ValidationError(
                _("Give the time with its offset, as in 2030-11-11T00:00+08:00.")
            )
        return moment


def text_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(allow_blank=True, default="", **options)


def secret_field() -> serializers.CharField:
    return text_field(write_only=True, help_text="Left out, the stored one is kept.")


def body(request: Request, shape: type[Shape]) -> dict[str, Any]:
    return _validated(shape(data=request.data))


def query(request: Request, shape: type[serializers.Serializer[Any]]) -> dict[str, Any]:
    return _validated(shape(data=request.query_params))


def existing_or_new(model: type[Row], **key: str) -> tuple[Row, int]:
    """Returns the row that a PUT is to save, and the status to answer with."""
    row = model._default_manager.filter(**key).first()
    return (row, 200) if row else (model(**key), 201)


def page(request: Request, rows: QuerySet[Any], present: Callable[[Any], Any]) -> Response:
    paginator, number = Paginator(rows, PAGE_SIZE), query(request, Paging)["page"]
    results = paginator.page(number) if number <= paginator.num_pages else []
    return Response(
        {"count": paginator.count, "pages": paginator.num_pages, "results": list(map(present, results))}
    )


def page_of(shape: type[Shape]) -> Any:
    fields = {
        "count": serializers.IntegerField(),
        "pages": serializers.IntegerField(),
        "results": shape(many=True),
    }
    return inline_serializer(f"{shape.__name__}Page", fields)


def _validated(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
