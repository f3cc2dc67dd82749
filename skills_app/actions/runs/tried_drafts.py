"""The drafts that a try-out runs: the tool's, those of the tools that it uses, and those of their guards."""

from functools import cached_property

from skills_app.actions.skills import toolbox
from skills_app.spec import guard_fields
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.guards import Guard, Lookup
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, Tool


def tools_to_try(document: Skill) -> list[Tool]:
    """Returns the draft's tools that Skill Console runs, and then its team's that it guards or looks up."""
    tools = list(document.tools)
    named = [name for guard in document.guards for name in guard.tools]
    named += [each.tool for each in _lookups(document.guards, document.tools)]
    if others := [name for name in dict.fromkeys(named) if name not in {tool.name for tool in tools}]:
        around = toolbox.around(document, also=others)
        known = (name for name in others if name in around.owners)
        tools += [around.tools[name] for name in known if around.owners[name].team == document.team]
    return [tool for tool in tools if tool.binding.kind != "client"]


class TriedDrafts:
    def __init__(self, document: Skill, tool: Tool) -> None:
        self.document, self._name = _without_unfinished(document), tool.name
        around = toolbox.around(document, also=[tool.name])
        self._called = [around.tools[name] for name in (tool.name, *sorted(around.reached_from(tool)))]
        names = {each.name for each in self._called}
        rules = [each.document for each in toolbox.drafts_with_guards(document)]
        rules += toolbox.other_teams_with_guards(document.team)
        self._rules = {skill.name: skill for skill in (*map(_without_unfinished, rules), self.document)}
        self._guards = {
            name: [guard for guard in skill.guards if names.intersection(skill.tools_guarded_by(guard))]
            for name, skill in self._rules.items()
        }

    @cached_property
    def around(self) -> Toolbox:
        return toolbox.around(self.document, also=[self._name, *self._looked_up])

    @cached_property
    def by_tool(self) -> dict[str, Skill]:
        """For the tried tool and each that it may use or look up, its skill with only that tool."""
        tools = self.around.tools
        first = [name for name in (self._name, *self._looked_up) if name in tools]
        names = [*first, *sorted(name for each in first for name in self.around.reached_from(tools[each]))]
        return {name: self._cut(self.around.owners[name], [tools[name]]) for name in names}

    @property
    def used(self) -> list[Skill]:
        """What the run needs beside the draft. Other teams' guards come from what is live."""
        own = (skill for skill in self._rules.values() if skill.team == self.document.team)
        skills = [
            *(self._cut(skill, []) for skill in own if self._guards[skill.name]),
            *self.by_tool.values(),
        ]
        return [skill for skill in skills if skill.name != self.document.name]

    def values_read(self, root: str) -> JsonObject:
        """Returns the schema of each fact, or of each value of the context, that the call may read."""
        guards = [guard for guards in self._guards.values() for guard in guards]
        sources = guard_fields.formulas_of(_lookups(guards, self._called))
        sources += [guard.require for guard in guards]
        sources += [source for tool in self._called for source in tool.remember.values()]
        texts = [guard.message for guard in guards] + [t.confirm.text for t in self._called if t.confirm]
        read = (each.path for each in guard_fields.reads(filter(None, sources), texts))
        names = [str(path[1]) for path in read if path[0] == root and path[1:]]
        tools = self.around.tools
        if root == "context":
            names += [name for each in self._looked_up if each in tools for name in tools[each].context]
        known = guard_fields.readable(self._called, [], tools)["properties"][root]["properties"]
        return {name: known.get(name, {}) for name in sorted(names)}

    @cached_property
    def _looked_up(self) -> list[str]:
        guards = [guard for guards in self._guards.values() for guard in guards]
        return [each.tool for each in _lookups(guards, self._called)]

    def _cut(self, skill: Skill, tools: list[Tool]) -> Skill:
        guards = [guard.model_copy(update={"cases": []}) for guard in self._guards.get(skill.name, [])]
        return _without_unfinished(skill.model_copy(update={"tools": tools, "guards": guards}))


def _lookups(guards: list[Guard], tools: list[Tool]) -> list[Lookup]:
    asking = [each for tool in tools if tool.confirm for each in tool.confirm.lookups]
    return [*(each for guard in guards for each in guard.lookups), *asking]


def _without_unfinished(skill: Skill) -> Skill:
    """Leaves out blank guards, facts and questions: a try is how their editor learns the fields to pick."""
    tools = [
        tool.model_copy(
            update={
                "remember": {name: source for name, source in tool.remember.items() if source.strip()},
                "confirm": tool.confirm if tool.confirm and tool.confirm.text.strip() else None,
            }
        )
        for tool in skill.tools
    ]
    guards = [guard for guard in skill.guards if guard.require.strip()]
    return skill.model_copy(update={"tools": tools, "guards": guards})
