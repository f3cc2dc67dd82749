"""The "Try it" dialog, whose form is drawn from a tool's parameter schema."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from console.web import typed_values
from console.web.forms import SecretField
from console.web.guards import verdicts
from console.web.shortcuts import actor, draft_kind, editable_teams, skill_for
from console.web.workflows import diagram
from skills_app.actions.errors import Conflict
from skills_app.actions.runs import start
from skills_app.actions.runs.tried_drafts import TriedDrafts, tools_to_try
from skills_app.models import ConnectionValue, Role, Run
from skills_app.queries.runs import steps_of_try_out
from skills_app.runtime.errors import is_failure
from skills_app.runtime.executor import TOP
from skills_app.spec import documents, jsontext, limits, lists, uploads
from skills_app.spec.dataflow import late_inputs
from skills_app.spec.jsontext import ABSENT
from skills_app.spec.problems import InputError
from skills_app.spec.skill import Tool

_SCALARS = ("string", "integer", "number", "boolean")
_MOST_ITEMS = 20
# Base64 takes four characters for three bytes. The rest is for the other arguments.
MOST_FILE_BYTES = limits.ARGUMENT_BYTES * 3 // 4 - 18 * 1024
# After this, the dialog polls for the result.
_WAIT_SECONDS = 2


@dataclass
class Input:
    """One control of the dialog's form.

    `kind` is text, date, file, choice, lines, json, group, or groups for a list of groups.
    """

    name: str
    label: str
    kind: str = "text"
    help: str = ""
    is_required: bool = False
    has_default: bool = False
    text: str = ""
    placeholder: str = ""
    options: list[tuple[str, str]] = field(default_factory=list)
    children: list["Input"] = field(default_factory=list)
    error: str = ""
    value: Any = ABSENT
    takes_several: bool = False

    @property
    def file_names(self) -> str:
        with suppress(ValueError):
            return ", ".join(uploads.decode(each).name for each in self.text.split())
        return ""

    @property
    def is_valid(self) -> bool:
        return not self.error and all(child.is_valid for child in self.children)

    @property
    def given(self) -> dict[str, Any]:
        """The values that were typed into a group."""
        return {} if self.value is ABSENT else dict(self.value)

    def mark_missing(self, also_required: Container[str], later: Container[str]) -> None:
        for child in self.children:
            is_needed = child.label in also_required or (
                child.is_required and not (child.has_default or child.label in later)
            )
            if is_needed and child.value is ABSENT and not (child.children or child.error):
                child.error = _("This is required.")


def input_for(
    schema: Any, data: QueryDict, name: str = "argument", label: str = "", required: bool = True
) -> Input:
    schema = schema if isinstance(schema, dict) else {}
    result = Input(
        name, label, help=schema.get("description", ""), is_required=required, has_default="default" in schema
    )
    if "properties" in schema or "." not in name:
        result.kind = "group"
        result.children = [
            input_for(part, data, f"{name}.{index}", key, key in schema.get("required", []))
            for index, (key, part) in enumerate(schema.get("properties", {}).items())
        ]
        given = {child.label: child.value for child in result.children if child.value is not ABSENT}
        result.value = given or ABSENT
    elif isinstance(items := schema.get("items"), dict) and "properties" in items:
        result.kind = "groups"
        count = min(len(data.getlist(f"{name}.shown")) + (data.get("more") == name), _MOST_ITEMS)
        result.children = [
            input_for(items, data, f"{name}.{index}", str(index + 1), False) for index in range(count or 1)
        ]
        result.value = [child.value for child in result.children if child.value is not ABSENT] or ABSENT
    else:
        _fill_leaf(result, schema, data.get(name, ""))
    return result


def _fill_leaf(leaf: Input, schema: dict[str, Any], text: str) -> None:
    type_name, item_type = typed_values.type_of(schema), typed_values.type_of(schema.get("items"))
    leaf.text, leaf.placeholder = text, jsontext.as_text(schema.get("default") or "")
    if "enum" in schema:
        leaf.kind, leaf.options = (
            "choice",
            [(jsontext.dumps(each), jsontext.as_text(each)) for each in schema["enum"]],
        )
    elif type_name == "boolean":
        leaf.kind, leaf.options = "choice", [("true", _("Yes")), ("false", _("No"))]
    elif uploads.is_base64(schema):
        leaf.kind, leaf.takes_several = "file", type_name == "array"
    elif type_name == "array" and item_type in _SCALARS:
        leaf.kind = "lines"
    elif type_name in ("array", "object"):
        leaf.kind = "json"
    elif schema.get("format") == "date":
        leaf.kind = "date"
    if not text:
        return
    try:
        if leaf.kind == "file":
            leaf.value = text.split() if leaf.takes_several else text
        elif leaf.kind == "lines":
            leaf.value = [typed_values.read(item, item_type) for item in lists.split_lines(text)]
        else:
            leaf.value = jsontext.loads(text) if leaf.kind == "choice" else typed_values.read(text, type_name)
    except InputError as error:
        leaf.error = error.problems[0].text(_)


def try_it(request: HttpRequest, id: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    kind = draft_kind(request)
    document = skill.draft(kind).document
    if not (tools := tools_to_try(document)):
        raise Conflict(_("There is nothing to run here: this skill has no tool that Skill Console runs."))
    tool = next((each for each in tools if each.name == request.GET.get("tool")), tools[0])
    form, tried = input_for(tool.parameters, request.POST), TriedDrafts(document, tool)
    facts = input_for({"properties": tried.values_read("session")}, request.POST, "fact")
    further = {name: part for name, part in tried.values_read("context").items() if name not in tool.context}
    hosts = input_for({"properties": further}, request.POST, "context")
    tokens = _token_form(request, tried)
    context: dict[str, Any] = {
        "tokens": tokens,
        "skill": skill,
        "kind": kind,
        "tools": tools,
        "tool": tool,
        "form": form,
        "facts": facts,
        "further_context": hosts,
        "most_file_bytes": MOST_FILE_BYTES,
        "may_use_production": start.may_try_in_production(skill, document, tool),
    }
    is_run = request.method == "POST" and "more" not in request.POST
    if is_run:
        lacking = [name for name in tool.context if name not in facts.given]
        form.mark_missing(lacking, later={*late_inputs(tool), *tool.context})
    if is_run and form.is_valid and facts.is_valid and hosts.is_valid and tokens.is_valid():
        arguments, filled = arguments_and_context(tool, form)
        filled = hosts.given | filled | tokens.cleaned_data
        try:
            production = "production" in request.POST
            run = start.try_out(
                actor(request),
                skill,
                tool.name,
                arguments,
                filled,
                facts=facts.given,
                production=production,
                kind=kind,
            )
            start.wait_for(run, _WAIT_SECONDS)
            context |= _outcome(request, run)
        except InputError as error:
            context["problems"] = error.problems
    return render(request, "skills/try.html", context)


def arguments_and_context(tool: Tool, form: Input) -> tuple[dict[str, Any], dict[str, Any]]:
    files = uploads.sent_as_files(tool)
    # The page sends a picked file as a data URL. Only an upload has a place for its name and type.
    arguments = {name: it if name in files else uploads.without_names(it) for name, it in form.given.items()}
    return arguments, {name: arguments.pop(name) for name in tool.context if name in arguments}


def _token_form(request: HttpRequest, tried: TriedDrafts) -> forms.Form:
    """Returns a field for each end user's token that the try-out's connections take."""
    connections = {tool.connection for skill in tried.by_tool.values() for tool in skill.tools}
    values = ConnectionValue.objects.filter(connection__name__in=connections)
    form = forms.Form(request.POST, prefix="token")
    for name in sorted({name for each in values for name in each.token_names}):
        help_text = _("The service takes each user's own token, so give one of a test user. It is not kept.")
        form.fields[name] = SecretField(label=name, help_text=help_text)
    return form


@require_safe
def try_result(request: HttpRequest, id: UUID, run: UUID) -> HttpResponse:
    skill = skill_for(request, id, Role.EDITOR)
    own_run = get_object_or_404(skill.runs, pk=run, user=actor(request))
    return render(request, "skills/try_result.html", {"skill": skill, **_outcome(request, own_run)})


def _outcome(request: HttpRequest, run: Run) -> dict[str, Any]:
    tried = documents.from_text(run.draft_text)
    steps = [diagram.ShownStep(each) for each in steps_of_try_out(actor(request), run)]
    tools = tried.tools
    # A tool that the draft only guards or looks up has no place in its form.
    index = next((index for index, tool in enumerate(tools) if tool.name == run.tool), None)
    top = next((each for each in steps if each.step.key == TOP), None)
    page = run.page_of_answer(run.page) if run.answer else None
    return {
        "run": run,
        "is_busy": run.state in Run.BUSY,
        "is_refusal": run.state == Run.State.FAILED and not is_failure(run.error),
        "steps": steps,
        "checked": verdicts.of_steps([each.step for each in steps], run.context),
        "editable_teams": editable_teams(actor(request)),
        "tried_skill": tried.name,
        "kind": draft_kind(request),
        "diagram": None if index is None else diagram.on_diagram(tools[index], steps),
        "tool_index": index,
        "has_reply": top
        and index is not None
        and "unreadable" not in top.step.trace
        and (not top.step.error or "mismatches" in top.step.trace),
        # Only where it says more than the reply does.
        "page": page if page and top and ("note" in page or page["result"] != top.reply) else None,
    }
