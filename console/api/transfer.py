"""Imports and exports."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from console import responses
from skills_app.actions.errors import invalid
from skills_app.actions.transfer import exports as export_actions
from skills_app.actions.transfer import import_jobs
from skills_app.actions.transfer import imports as import_actions
from skills_app.actions.workers.presence import activity_of
from skills_app.formats import exports, imports
from skills_app.formats.sheets import write
from skills_app.models import ImportJob
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import Problem

from . import bodies
from .authentication import actor

_FILE = {(200, "*/*"): OpenApiTypes.BINARY}


def _names(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, help_text=help_text)


def _flag(help_text: str) -> Any:
    return serializers.BooleanField(default=False, help_text=help_text)


class ImportOptions(serializers.Serializer[Any]):
    team = bodies.team_field()
    filename = bodies.text_field(max_length=255, help_text="Tells the format, and shows in warnings.")
    preview = _flag("Give the same report, and write nothing.")
    background = _flag("Answer 202 at once, with the `id` under which to follow the import.")
    update = _flag("Also update drafts of the same name.")
    overwrite = _flag("Take an export as it stands, even where that undoes later edits. It needs `update`.")
    mine = _names("The `key` of each of the `clashes` in which to keep the file's value.")
    theirs = _names("The `key` of each of the `clashes` in which to keep the draft's value.")
    revision = serializers.ListField(
        child=serializers.RegexField(r"^[^:]{1,64}:[0-9]{1,9}$"),
        required=False,
        help_text="`name:number`, from a preview's `revisions`. What was saved since then stays.",
    )
    prefix = bodies.text_field(max_length=30, help_text="Put before the names of imported skills and tools.")
    auto_prefix = _flag("If other teams hold some of the names, take the `suggested_prefix` at once.")
    only = _names("Take only the skills of these names.")
    operation = _names('Take only these OpenAPI operations: by name, operationId, tag or "GET /path".')
    connection = bodies.text_field(max_length=64, help_text="The connection that the tools call.")
    mcp = _flag("Import the tool list of the MCP server behind `connection`, and not the body.")
    mcp_path = bodies.text_field(max_length=500, help_text="Of its endpoint, under the connection's address.")
    encoding = bodies.text_field(max_length=40, help_text="Of text that is not Unicode, such as gb18030.")
    rows_for = bodies.text_field(max_length=200, help_text="The skill whose look-up table a sheet holds.")
    messages_for = bodies.text_field(max_length=200, help_text="The skill that a sheet's messages are for.")


class ImportProgress(bodies.Shape):
    id = serializers.UUIDField()
    activity = serializers.CharField(allow_null=True, help_text="Null once it has ended.")
    percent_done = serializers.IntegerField()
    imported = serializers.IntegerField(help_text="The drafts that it has written so far.")
    total = serializers.IntegerField(allow_null=True, help_text="Null until it has read the file.")
    report = serializers.JSONField(allow_null=True, help_text="At the end, what an import answers.")
    refusal = serializers.ListField(child=serializers.JSONField(), help_text="Why it ended with no report.")


class TemplateOptions(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(write.TEMPLATE_KINDS, default="skills")
    format = serializers.ChoiceField(exports.SHEET_FORMATS, default="xlsx")
    chinese = _flag("Head the columns in Chinese.")


class ExportOptions(serializers.Serializer[Any]):
    format = serializers.ChoiceField(exports.FORMATS, default="native")
    skill = _names("Without any, all that you may see.")
    team = bodies.team_field(required=False)
    environment = bodies.environment_field(
        required=False, help_text="What is live there, and not the drafts."
    )
    strict = _flag("For the provider's strict mode.")
    chinese = _flag("Head a spreadsheet's columns in Chinese.")
    preview = _flag("Answer with `filename`, `skills` and `warnings`, and not with the file.")


@extend_schema(
    parameters=[ImportOptions],
    request={
        "application/octet-stream": OpenApiTypes.BINARY,
        "text/plain": OpenApiTypes.STR,
        "multipart/form-data": {"properties": {"file": {"type": "string", "format": "binary"}}},
    },
    responses={200: OpenApiTypes.OBJECT, 202: ImportProgress},
)
@api_view(["POST"])
@parser_classes([MultiPartParser])
def import_file(request: Request) -> Response:
    """Makes drafts from the body, which is a file or pasted text.

    Lists `created`, `updated`, `unchanged`, `warnings`, `errors`, `clashes`, the drafts' `revisions`,
    and the `operations` to pick from. If other teams hold `taken_names`, it has a `suggested_prefix`.
    """
    asked = bodies.query(request, ImportOptions)
    options = imports.Options(
        operations=asked.get("operation") or None,
        **{key: asked[key] for key in ("connection", "encoding", "rows_for", "messages_for", "prefix")},
    )
    user, team, source = actor(request), asked["team"], _source(request, asked)
    instructions = {
        **{key: asked[key] for key in ("update", "auto_prefix", "preview", "overwrite")},
        "only": dict.fromkeys(asked.get("only", [])) or None,
        "revisions": {each.split(":")[0]: int(each.split(":")[1]) for each in asked.get("revision", [])},
        "choices": {key: side for side in ("mine", "theirs") for key in asked.get(side, [])},
    }
    if not isinstance(source, import_actions.Upload):
        if asked["background"]:
            raise invalid("background", _("Only a file can be imported in the background."))
    elif asked["background"] or len(source.content) > limits.IMPORT_BYTES_AT_ONCE:
        job = import_jobs.start(user, team, source, options, **instructions)
        if not asked["background"]:
            import_jobs.wait_for(job)
        if job.due_at:
            return Response(_progress(job), 202, headers={"Location": f"{request.path}/{job.pk}"})
        return Response(_progress(job)["report"])
    report = import_actions.import_from(user, team, source, options, **instructions)
    return Response(report.as_json(responses.problem_entry))


@extend_schema(responses=ImportProgress)
@api_view(["GET"])
def show_import(request: Request, id: UUID) -> Response:
    """How far one of the caller's imports has come, and at the end its report."""
    return Response(_progress(get_object_or_404(import_jobs.jobs_of(actor(request)), pk=id)))


def _progress(job: ImportJob) -> JsonObject:
    def worded(problems: list[JsonObject]) -> list[JsonObject]:
        return [responses.problem_entry(Problem.from_json(each)) for each in problems]

    return {
        "id": job.pk,
        "activity": activity_of(job),
        "percent_done": job.percent_done,
        "imported": job.written.count(),
        "total": job.total,
        "report": job.report
        and job.report | {key: worded(job.report[key]) for key in ("warnings", "errors")},
        "refusal": worded(job.refusal),
    }


def _source(request: Request, asked: dict[str, Any]) -> import_actions.Source:
    if asked["mcp"]:
        return import_actions.mcp_server_source(asked["team"], asked["mcp_path"])
    if not request.content_type.startswith("multipart/form-data"):
        return import_actions.Upload(request.body, asked["filename"])
    if len(uploads := request.FILES.getlist("file")) != 1:
        raise invalid("file", _("Send one file, in the form field of this name."))
    return import_actions.Upload(
        uploads[0].read(limits.IMPORT_BYTES + 1), asked["filename"] or str(uploads[0].name)
    )


@extend_schema(parameters=[TemplateOptions], responses=_FILE)
@api_view(["GET"])
def sheet_template(request: Request) -> HttpResponse:
    """A spreadsheet to fill in and import."""
    asked = bodies.query(request, TemplateOptions)
    content = write.template(asked["kind"], asked["format"], chinese=asked["chinese"])
    return responses.download(write.template_filename(asked["kind"], asked["format"]), content)


@extend_schema(parameters=[ExportOptions], responses=_FILE)
@api_view(["GET"])
def export_skills(request: Request) -> HttpResponse:
    """Skills as a file. `Export-Warnings` counts what the format left out, and `preview` lists it."""
    asked = bodies.query(request, ExportOptions)
    is_preview, names = asked["preview"], asked.pop("skill", None) or None
    export = export_actions.export_skills(actor(request), asked.pop("format"), names=names, **asked)
    if is_preview:
        warnings = list(map(responses.problem_entry, export.warnings))
        return Response({"filename": export.filename, "skills": export.skill_names, "warnings": warnings})
    response = responses.download(export.filename, export.content())
    response["Export-Warnings"] = str(len(export.warnings))
    return response
