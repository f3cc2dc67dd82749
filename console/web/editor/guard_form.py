"""A skill's guards, and a tool's confirmation and facts: their controls, drawn and read back."""

from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from skills_app.spec import dataflow, expressions, guard_fields, names
from skills_app.spec.guard_values import with_every_lookup
from skills_app.spec.guards import Confirm, Guard
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, Tool

from .condition_form import ConditionForm
from .form_data import Posted
from .guard_case_form import GuardCaseForm, new_case
from .lookup_form import LookupsForm
from .tool_picker import ToolPicker
from .value_form import Fields, ValueForm

_NEW_FACT = "new_fact"


@dataclass(frozen=True)
class GuardForm:
    prefix: str
    guard: Guard
    skill: Skill
    picker: ToolPicker
    earlier: Posted
    # A closed guard is drawn as its sentence, without controls.
    is_open: bool = False

    @property
    def other_teams(self) -> set[str]:
        owners = self.picker.everything.owners
        return {owners[name].team for name in self.guard.tools if name in owners} - {self.skill.team}

    @cached_property
    def lookups(self) -> LookupsForm:
        guarded = self._guarded(self.guard.tools)
        return LookupsForm(f"{self.prefix}.lookups", self.guard.lookups, guarded, self.picker, self.earlier)

    @cached_property
    def condition(self) -> ConditionForm:
        return ConditionForm(f"{self.prefix}.require", self.guard.require, self.lookups.fields)

    @cached_property
    def cases(self) -> list[GuardCaseForm]:
        return [
            GuardCaseForm(f"{self.prefix}.cases.{index}", case, self.guard, self.skill, self.lookups)
            for index, case in enumerate(self.guard.cases)
        ]

    def edited(self, posted: Posted) -> JsonObject:
        guard, prefix = self.guard.model_dump(), self.prefix
        if f"{prefix}.title" not in posted.data:
            return guard
        guard |= posted.changed_lines(prefix, guard, "title", "otherwise", "queue", "mode")
        if (text := posted.text(f"{prefix}.message", self.guard.message)) is not None:
            guard["message"] = text
        hours = posted.whole_number(f"{prefix}.wait_hours", self.guard.wait_hours)
        guard["wait_hours"] = Guard().wait_hours if hours is None else hours
        guard["tools"] = self._edited_tools(posted)
        guard["require"] = self.condition.edited(posted)
        guard["cases"] = [
            each.edited(posted) for each in self.cases if not posted.asks("remove", each.prefix)
        ]
        if posted.asks("add", f"{prefix}.cases"):
            guard["cases"].append(new_case(guard["require"]))
        self.lookups.edit(posted, guard, self._guarded(guard["tools"]))
        if guard != self.guard.model_dump():
            guard["cases"] = [with_every_lookup(case, guard) for case in guard["cases"]]
        return guard

    def _edited_tools(self, posted: Posted) -> list[str]:
        drawn, own = enumerate(self.guard.tools), [tool.name for tool in self.skill.tools]
        tools = [name for index, name in drawn if not posted.asks("remove", f"{self.prefix}.tools.{index}")]
        if (added := posted.value(f"{self.prefix}.tools.add")) in ("", *tools):
            return tools
        # Picking one of its own narrows "every tool of this skill", and picking another's widens it.
        return [*(tools or (own if added not in own else [])), added]

    def _guarded(self, named: list[str]) -> list[Tool]:
        return list(filter(None, map(self.picker.find, named))) if named else list(self.skill.tools)


@dataclass(frozen=True)
class ConfirmForm:
    prefix: str
    tool: Tool
    picker: ToolPicker
    earlier: Posted

    @property
    def confirm(self) -> Confirm:
        return self.tool.confirm or Confirm()

    @cached_property
    def lookups(self) -> LookupsForm:
        prefix = f"{self.prefix}.lookups"
        return LookupsForm(prefix, self.confirm.lookups, [self.tool], self.picker, self.earlier)

    def edited(self, posted: Posted) -> JsonObject | None:
        """Returns None once the person has taken out its words and its look-ups."""
        confirm = self.confirm.model_dump()
        if (text := posted.text(f"{self.prefix}.text", self.confirm.text)) is not None:
            confirm["text"] = text
        self.lookups.edit(posted, confirm, [self.tool])
        is_untouched = self.tool.confirm and confirm == self.confirm.model_dump()
        return confirm if is_untouched or confirm["text"].strip() or confirm["lookups"] else None


@dataclass(frozen=True)
class RememberForm:
    prefix: str
    tool: Tool
    picker: ToolPicker
    earlier: Posted

    @cached_property
    def rows(self) -> list[tuple[str, ValueForm]]:
        if not self.tool.remember:
            return []
        tools = self.picker.with_fields([self.tool.name])
        fields = Fields(guard_fields.of_remember(tools[self.tool.name], tools), {}, self.earlier)
        return [
            (name, ValueForm(f"{self.prefix}.{index}", source, fields, {}))
            for index, (name, source) in enumerate(self.tool.remember.items())
        ]

    @property
    def lacks_fields(self) -> bool:
        return bool(self.rows) and not dataflow.output_of(
            self.picker.with_fields([self.tool.name])[self.tool.name]
        )

    def edited(self, posted: Posted) -> tuple[dict[str, str], dict[str, str]]:
        """Returns the facts, and the new name of each that was renamed."""
        facts: dict[str, str] = {}
        renamed: dict[str, str] = {}
        for drawn, value in self.rows:
            if posted.asks("remove", value.prefix):
                continue
            name, source = posted.name(f"{value.prefix}.name", drawn, fact_name), value.edited(posted)
            path = expressions.as_path(source) or ()
            if name.startswith(_NEW_FACT) and source != value.source == "" and source in value.fields.sources:
                stem = fact_name(str(path[-1])) if len(path) > 1 else name
                name = names.unused(stem, {*facts, *self.tool.remember} - {drawn})
            if name in facts:
                posted.errors[value.prefix] = _("Two facts are named %(name)s.") % {"name": name}
            facts[name] = source
            renamed |= {drawn: name} if name != drawn else {}
        if posted.asks("add", self.prefix):
            facts[names.unused(_NEW_FACT, facts)] = ""
        return facts, renamed


def fact_name(text: str) -> str:
    """Returns a name that a formula can spell after `session.`."""
    return names.tool_name(text).replace("-", "_")
