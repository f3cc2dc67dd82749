"""The skill form: a document drawn as controls, and the posted controls applied to it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from console.web import typed_values
from skills_app.queries.tool_guards import ToolGuard, on_tools_of_draft
from skills_app.spec import documents, limits, lists, names
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill
from skills_app.spec.tool_references import pin_upstream_name, with_references_renamed

from . import companion_form, summaries
from .form_data import Posted, lines
from .guard_form import GuardForm
from .guard_renames import RenamedInTools
from .tool_form import ToolForm
from .tool_picker import ToolPicker

_TEXTS = ("description", "not_for", "returns", "rules")
_LISTS: dict[str, Callable[[str], list[str]]] = {
    "examples": lists.split_phrases,
    "keywords": lists.split_words,
    "negative_keywords": lists.split_words,
    "tags": lists.split_words,
    "patterns": lists.split_lines,
}


@dataclass(frozen=True)
class SkillForm:
    skill: Skill
    # The form that this one replaces, whose views of the schemas carry over.
    earlier: Posted = field(default_factory=lambda: Posted({}))
    # The title of the guard that a link leads to.
    linked_guard: str | None = None

    @property
    def source(self) -> str:
        return documents.to_text(self.skill)

    @cached_property
    def lists(self) -> dict[str, str]:
        return {name: lines(getattr(self.skill, name)) for name in _LISTS}

    @cached_property
    def picker(self) -> ToolPicker:
        return ToolPicker(self.skill)

    @cached_property
    def tools(self) -> list[ToolForm]:
        earlier, forms = self.earlier, []
        for index, tool in enumerate(self.skill.tools):
            prefix = f"tools.{index}"
            # What came after a removed tool had the next prefix.
            is_shifted = any(earlier.asks("remove", f"tools.{before}") for before in range(index + 1))
            old = f"tools.{index + is_shifted}"
            as_json = {
                f"{prefix}.{schema}"
                for schema in ("parameters", "output")
                if (f"{old}.{schema}.json" in earlier.data) != earlier.asks("view", f"{old}.{schema}")
            }
            set_aside = earlier.corrections.get(f"{old}.set_aside", earlier.value(f"{old}.set_aside"))
            forms.append(
                ToolForm(prefix, tool, self.skill.name, self.picker, earlier, frozenset(as_json), set_aside)
            )
        return forms

    @cached_property
    def guards(self) -> list[GuardForm]:
        opened = self._open_guard()
        return [
            GuardForm(f"guards.{index}", guard, self.skill, self.picker, self.earlier, index == opened)
            for index, guard in enumerate(self.skill.guards)
        ]

    @cached_property
    def guards_on_tools(self) -> dict[str, list[ToolGuard]]:
        return on_tools_of_draft(self.skill)

    @cached_property
    def summaries(self) -> dict[str, str]:
        return summaries.of_skill(self.skill, self.picker)

    @property
    def only_tool(self) -> ToolForm | None:
        """The tool of a skill that has just one, which the form draws as if it were the skill."""
        return self.tools[0] if len(self.tools) == 1 else None

    @property
    def holds_only_guards(self) -> bool:
        return self.skill.offer == "never" and not self.skill.tools

    def _open_guard(self) -> int | None:
        """Returns the index of the one guard whose controls are drawn, so that the form stays short."""
        earlier, titles = self.earlier, [guard.title for guard in self.skill.guards]
        if earlier.asks("add", "guards"):
            return len(titles) - 1
        was = next((i for i in range(limits.GUARDS_PER_SKILL) if f"guards.{i}.title" in earlier.data), None)
        asked = next((i for i in range(len(titles)) if earlier.asks("view", f"guards.{i}")), None)
        if asked is not None or earlier.asks("remove", f"guards.{was}"):
            return None if asked == was else asked
        # Someone else's edits may have moved it.
        title = self.linked_guard if was is None else earlier.value(f"guards.{was}.title").strip()
        is_moved = title in titles and (was is None or titles[was : was + 1] != [title])
        return titles.index(str(title)) if is_moved else was

    def edited(self, posted: Posted) -> JsonObject:
        document = self.skill.model_dump()
        document["name"] = posted.name("name", self.skill.name, names.skill_name)
        changed: dict[str, Any] = {name: posted.line(name, document[name]) for name in ("title", "team")}
        changed |= {name: posted.text(name, document[name]) for name in _TEXTS}
        changed |= {name: posted.items(name, document[name], split) for name, split in _LISTS.items()}
        document |= {name: value for name, value in changed.items() if value is not None}
        document |= companion_form.edited(self.skill, document["examples"], posted)
        if (text := posted.line("priority", str(self.skill.priority))) is not None:
            with posted.checking("priority"):
                document["priority"] = typed_values.read(text or "0", "integer")

        kept = [form for form in self.tools if not posted.asks("remove", form.prefix)]
        in_tools = RenamedInTools()
        document["tools"] = [form.edited(posted, document["name"], in_tools) for form in kept]
        document["guards"] = [
            form.edited(posted) for form in self.guards if not posted.asks("remove", form.prefix)
        ]
        if in_tools.has_any:
            in_tools.follow(document, [form.tool.name for form in kept], self.picker.tools)
        renamed = {}
        for form, tool in zip(kept, document["tools"], strict=True):
            if tool["name"] != form.tool.name:
                renamed[form.tool.name] = tool["name"]
                if not form.name and tool["name"] == document["name"]:
                    pin_upstream_name(tool, form.tool.name)
        document = with_references_renamed(document, renamed) if renamed else document
        document["guards"] += [{}] * posted.asks("add", "guards")
        if posted.asks("add", "tools"):
            name = names.unused(document["name"], {tool["name"] for tool in document["tools"]})
            document["tools"].append({"name": name, "binding": {"kind": "table"}})
        return document
