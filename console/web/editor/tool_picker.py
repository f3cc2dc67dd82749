"""The tools that a form offers as steps and fallbacks."""

from dataclasses import dataclass
from functools import cached_property

from skills_app.actions.skills import toolbox
from skills_app.spec.skill import Skill, Tool


@dataclass(frozen=True)
class ToolPicker:
    skill: Skill

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """The tools that the draft uses."""
        return toolbox.around(self.skill).tools

    @cached_property
    def options(self) -> dict[str, str]:
        titles = toolbox.choices(self.skill)
        return {
            name: f"{title} ({name})" if title not in ("", name) else name for name, title in titles.items()
        }

    def find(self, name: str) -> Tool | None:
        if name and name not in self.tools:
            self.tools.update(toolbox.around(self.skill, also=[name]).tools)
        return self.tools.get(name)
