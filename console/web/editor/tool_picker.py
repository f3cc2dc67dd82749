"""The tools that a form offers as steps, fallbacks and look-ups, and for guards to stand before."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from skills_app.actions.skills import toolbox
from skills_app.queries.results import recent_fields
from skills_app.spec import dataflow
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.skill import Skill, Tool


@dataclass(frozen=True)
class ToolPicker:
    skill: Skill
    _described: dict[str, Tool] = field(default_factory=dict)

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """The tools that the draft uses."""
        return toolbox.around(self.skill).tools

    @cached_property
    def options(self) -> dict[str, str]:
        return {name: _titled(name, title) for name, title in toolbox.choices(self.skill).items()}

    @cached_property
    def everything(self) -> Toolbox:
        return toolbox.guardable(self.skill)

    @cached_property
    def guardable(self) -> dict[str, dict[str, str]]:
        """The tools that Skill Console runs, by their team's slug. The draft's own team comes first."""
        teams: dict[str, dict[str, str]] = {self.skill.team: {}}
        for name, owner in sorted(self.everything.owners.items()):
            if self.everything.tools[name].binding.kind != "client":
                teams.setdefault(owner.team, {})[name] = _titled(name, owner.title * (len(owner.tools) == 1))
        return teams

    @property
    def own_tools(self) -> dict[str, str]:
        """Those of the draft's team, which its editors may try."""
        return self.guardable[self.skill.team]

    @cached_property
    def lookup_options(self) -> dict[str, str]:
        return {
            name: text
            for options in self.guardable.values()
            for name, text in options.items()
            if self.everything.tools[name].risk == "read"
            and self.everything.is_open_to(self.skill.team, name)
        }

    def find(self, name: str) -> Tool | None:
        if name and name not in self.tools:
            self.tools.update(toolbox.around(self.skill, also=[name]).tools)
        return self.tools.get(name)

    def with_fields(self, names: Iterable[str]) -> dict[str, Tool]:
        """Returns `tools`, where those of `names` that declare no output have their results' fields."""
        for name in set(names) - set(self._described):
            if (tool := self.find(name)) and not dataflow.output_of(tool) and self._may_call(tool):
                self._described[name] = tool.model_copy(update={"output": recent_fields(name)})
        return self.tools | self._described

    def _may_call(self, tool: Tool) -> bool:
        return tool.name in self.options or tool in self.skill.tools


def _titled(name: str, title: str) -> str:
    return f"{title} ({name})" if title not in ("", name) else name
