"""One tool's part of the skill form."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationError

from skills_app.actions import handlers
from skills_app.spec import graphql_text, jsontext, names, schemas
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError
from skills_app.spec.skill import METHOD_RISK, Risk, Tool, WorkflowBinding, riskiest

from .binding_form import BindingForm
from .form_data import Posted, Renames
from .guard_form import ConfirmForm, RememberForm
from .guard_renames import RenamedInTools
from .handling_form import HandlingForm
from .schema_form import Row, SchemaEditor
from .tool_picker import ToolPicker
from .workflow_form import WorkflowForm, walk_steps


@dataclass(frozen=True)
class ToolForm:
    prefix: str
    tool: Tool
    skill_name: str
    picker: ToolPicker
    # The form that this one replaces.
    earlier: Posted
    # The schemas that are shown as JSON, by prefix.
    json_views: frozenset[str] = frozenset()
    # As JSON: the bindings of other kinds that this tool had since the page was opened.
    set_aside: str = ""

    @property
    def name(self) -> str:
        """The name to show, which is empty for a tool that is named like its skill, and follows it."""
        return "" if self.tool.name == self.skill_name else self.tool.name

    @property
    def is_plain(self) -> bool:
        """Whether it only gives a text, and so needs none of a tool's other settings."""
        return self.binding.mode in ("answer", "documents")

    @property
    def timeout(self) -> str:
        return str(self.tool.timeout or "")

    @cached_property
    def parameters(self) -> Row:
        return Row(f"{self.prefix}.parameters", self.tool.parameters)

    @cached_property
    def output(self) -> Row:
        return Row(f"{self.prefix}.output", self.tool.output)

    @cached_property
    def binding(self) -> BindingForm:
        return BindingForm(f"{self.prefix}.binding", self.tool)

    @cached_property
    def workflow(self) -> WorkflowForm | None:
        binding = self.tool.binding
        if isinstance(binding, WorkflowBinding):
            return WorkflowForm(self.prefix, self.tool, binding, self.picker, self.earlier)
        return None

    @cached_property
    def handling(self) -> HandlingForm:
        return HandlingForm(self.prefix, self.tool, self.earlier)

    @cached_property
    def confirm(self) -> ConfirmForm:
        return ConfirmForm(f"{self.prefix}.confirm", self.tool, self.picker, self.earlier)

    @cached_property
    def remember(self) -> RememberForm:
        return RememberForm(f"{self.prefix}.remember", self.tool, self.picker, self.earlier)

    def edited(self, posted: Posted, skill_name: str, renamed: RenamedInTools) -> JsonObject:
        """Returns the edited tool, and adds the new names of its parameters and facts to `renamed`."""
        tool, prefix = self.tool.model_dump(), self.prefix
        is_named = posted.value(f"{prefix}.name", self.name).strip()
        tool["name"] = posted.name(f"{prefix}.name", self.name, names.tool_name) if is_named else skill_name
        if (text := posted.text(f"{prefix}.description", self.tool.description)) is not None:
            tool["description"] = text
        tool["timeout"] = posted.whole_number(f"{prefix}.timeout", self.tool.timeout)
        for flag in ("idempotent", "only_in_workflows"):
            tool[flag] = posted.flag(f"{prefix}.{flag}", tool[flag])
        tool["shared_with"] = posted.ticked(f"{prefix}.shared_with", self.tool.shared_with)
        tool |= self.handling.edited(posted)
        tool["confirm"] = self.confirm.edited(posted)
        tool["remember"], renamed.facts[self.tool.name] = self.remember.edited(posted)
        renames = self._edit_parameters(posted, tool)
        renamed.parameters[self.tool.name] = {
            old: new for old, new in renames.by_drawn_name.items() if new and new != old
        }
        self._edit_output(posted, tool)
        self._edit_binding(posted, tool, renames)
        return tool

    def _edit_parameters(self, posted: Posted, tool: JsonObject) -> Renames:
        editor = SchemaEditor(posted, normalises_names=True)
        tool["parameters"] = editor.edit(self.parameters)
        declared = tool["parameters"].get("properties", {})
        context = dict.fromkeys(self.tool.context)
        renames = Renames(declared=list(declared))
        for row in self.parameters.children:
            name = editor.names_now.get(row.prefix, row.name if row.name in declared else None)
            last_saved = posted.value(f"{row.prefix}.saved_name", row.name)
            renames.by_drawn_name[row.name] = renames.by_last_saved_name[last_saved] = name
            if name and name != last_saved:
                posted.corrections[f"{row.prefix}.saved_name"] = name
            if posted.flag(f"{row.prefix}.system", row.name in self.tool.context):
                context[row.name] = None
            else:
                context.pop(row.name, None)
        tool["context"] = [new for old in context if (new := renames.of_drawn(old)) is not None]
        return renames

    def _edit_output(self, posted: Posted, tool: JsonObject) -> None:
        tool["output"] = SchemaEditor(posted, normalises_names=False).edit(self.output)
        if posted.asks("infer", self.prefix):
            with posted.checking(f"{self.prefix}.sample"):
                sample = jsontext.loads(posted.value(f"{self.prefix}.sample"), unique_keys=False)
                tool["output"] = schemas.with_fields_of(sample, tool["output"])

    def _edit_binding(self, posted: Posted, tool: JsonObject, renames: Renames) -> None:
        binding = (
            self.workflow.edited(posted, renames, tool)
            if self.workflow
            else self.binding.edited(posted, renames)
        )
        if binding["kind"] == "http":
            tool["binding"] = binding
            self.binding.edit_parameters(posted, tool, renames)
        if (mode := posted.line(f"{self.binding.prefix}.mode", self.binding.mode)) is not None:
            # Kept in the page, so that a slip of the mouse loses no table.
            set_aside = {**_object(posted.value(f"{self.prefix}.set_aside")), self.binding.mode: binding}
            posted.corrections[f"{self.prefix}.set_aside"] = jsontext.dumps(set_aside)
            binding = _binding(set_aside.get(mode)) or _blank_binding(mode, tool["parameters"])
        tool["binding"] = binding

        _follow_binding(tool, self.tool, self.picker)
        # Typing a GraphQL text moves the risk without drawing the form again. That is not the person's pick.
        controls = f"{self.prefix}.risk", f"{self.prefix}.followed_risk"
        picked, followed = (posted.value(each, self.tool.risk) for each in controls)
        if picked != followed:
            tool["risk"] = picked
        elif tool["risk"] != followed:
            posted.corrections |= dict.fromkeys(controls, str(tool["risk"]))


def _follow_binding(tool: JsonObject, drawn: Tool, picker: ToolPicker) -> None:
    binding, before = tool["binding"], drawn.binding.model_dump()
    if binding.get("method") and _request_kind(binding) != _request_kind(before):
        tool["risk"] = METHOD_RISK.get(_request_kind(binding), "write")
    elif binding.get("kind") == "mcp" != before["kind"]:
        tool["risk"] = "write"
    elif binding.get("kind") == "documents" != before["kind"]:
        tool["risk"] = "read"
    elif binding.get("handler") != before.get("handler") and (
        handler := handlers.installed().get(binding.get("handler"))
    ):
        tool["risk"] = handler.risk
        if not tool["parameters"].get("properties"):
            tool["parameters"] = dict(handler.parameters)
        _add_context(tool, handler.context, handler.parameters.get("properties", {}))

    calls = walk_steps(binding.get("steps", []))
    names = {each["tool"] for each in (*calls, *tool["fallback"]) if each.get("tool")}
    if names != set(drawn.uses) - {""}:
        used = list(filter(None, map(picker.find, sorted(names))))
        own: Risk = "read" if binding.get("kind") == "workflow" else tool["risk"]
        tool["risk"] = riskiest([own, *(each.risk for each in used)])
        for each in used:
            _add_context(tool, each.context, each.properties)


def _request_kind(binding: JsonObject) -> str:
    """Returns the method, with a GraphQL query counted as a GET."""
    is_query = binding.get("body_format") == "graphql" and graphql_text.is_query(binding["graphql"])
    return "GET" if is_query else str(binding.get("method"))


def _add_context(tool: JsonObject, names: Iterable[str], declared: JsonObject) -> None:
    for name in names:
        if name not in tool["context"]:
            tool["context"] = [*tool["context"], name]
            properties = tool["parameters"].get("properties", {})
            tool["parameters"]["properties"] = {
                **properties,
                name: properties.get(name, declared.get(name, {})),
            }


def _blank_binding(mode: str, parameters: JsonObject) -> JsonObject:
    if mode == "table":
        return {"kind": "table", "rows": [dict.fromkeys([*parameters.get("properties", {}), "answer"], "")]}
    blanks: dict[str, JsonObject] = {
        "answer": {"kind": "table"},
        "http": {"kind": "http", "method": "GET"},
        "workflow": {"kind": "workflow", "steps": [{"id": "step_1", "kind": "call"}]},
    }
    return blanks.get(mode, {"kind": mode})


def _object(text: str) -> JsonObject:
    try:
        value = jsontext.loads(text)
    except InputError:
        return {}
    return value if isinstance(value, dict) else {}


def _binding(set_aside: object) -> JsonObject | None:
    try:
        return Tool.model_validate({"name": "tool", "binding": set_aside}).binding.model_dump()
    except ValidationError:
        return None
