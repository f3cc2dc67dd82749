"""Which skills a model is given in one turn, and how."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from skills_app.formats import tool_definitions
from skills_app.routing import companions
from skills_app.runtime import results
from skills_app.runtime.errors import ToolError
from skills_app.spec import limits, model_view
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.skill import Skill, Tool

from .history import clipped, tokens
from .stop_rules import ChatSettings

FIND, LOAD, READ = "skills__find", "skills__load", "skills__read"
_TEXT = {"type": "string"}
_OWN_TOOLS = {
    FIND: (
        "Gets you more tools, if none of yours can do what is needed. Say what that is.",
        {"query": _TEXT},
        {},
    ),
    LOAD: ("Loads a skill from the list: its rules, and its tools to call next.", {"skill": _TEXT}, {}),
    READ: (
        "Reads one of a skill's reference files.",
        {"skill": _TEXT, "file": _TEXT},
        {"page": {"type": "integer"}},
    ),
}


def runnable(skill: Skill) -> Skill | None:
    """Returns the skill without the tools that only an agent's own program can run."""
    tools = [tool for tool in skill.tools if tool.binding.kind != "client"]
    if len(tools) == len(skill.tools):
        return skill
    return skill.model_copy(update={"tools": tools}) if tools else None


@dataclass
class Offer:
    settings: ChatSettings
    # All that this agent may use, by name.
    skills: Mapping[str, Skill]
    routed: Sequence[str]
    is_small_talk: bool = False
    # Takes what the model says that it lacks, and returns the names of skills, the best first.
    search: Callable[[str], Sequence[str]] | None = None
    given: dict[str, Skill] = field(default_factory=dict)
    # Those whose reference files the model has read.
    teams_read: set[str] = field(default_factory=set)
    # The skills that the model asked for, and every tool that it has had, even if only for a while.
    found: list[str] = field(default_factory=list)
    ever_offered: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.skills = {name: skill for name, skill in self.skills.items() if skill.offer != "never"}
        routed = [name for name in self.routed if name in self.skills and self.settings.offer == "routed"]
        always = [name for name, skill in self.skills.items() if skill.offer == "always"]
        self._give_what_fits([*routed[:1], *always, *routed[1:]])

    @property
    def tools(self) -> dict[str, Tool]:
        return {tool.name: tool for skill in self.given.values() for tool in skill.tools}

    @property
    def own_tools(self) -> list[str]:
        has_files = any(skill.references for skill in self.given.values())
        own = {FIND: self._can_search, LOAD: self._has_index, READ: has_files}
        return [name for name, is_offered in own.items() if is_offered]

    def definitions(self) -> list[JsonObject]:
        return [
            *tool_definitions.definitions(self.given.values(), "openai"),
            *map(_definition, self.own_tools),
        ]

    def instructions(self) -> str:
        files = [
            f"Reference files of {name}: {_files(skill)}"
            for name, skill in self.given.items()
            if skill.references
        ]
        parts = [
            self._index() if self._has_index else "",
            model_view.instructions(self.given.values()),
            *files,
        ]
        return "\n\n".join(filter(None, parts))

    def run(self, name: str, arguments: JsonObject) -> JsonObject:
        """Runs one of the engine's own tools."""
        if name == FIND:
            return self._find(arguments.get("query"))
        skill = self.skills.get(str(arguments.get("skill")))
        if skill is None:
            raise ToolError("invalid_argument", "skill: there is no skill of that name")
        if name == LOAD:
            return self._load(skill)
        text = skill.references.get(str(arguments.get("file")))
        if text is None:
            raise ToolError("invalid_argument", f"file: this must be one of {_files(skill)}")
        self.teams_read.add(skill.team)
        cut, page = (
            results.split_into_pages(text, self.settings.prompt_tokens // 4),
            arguments.get("page") or 1,
        )
        if page not in range(1, len(cut) + 1):
            raise ToolError("invalid_argument", f"page: the file has {len(cut)} page(s)")
        return {"text": cut[int(page) - 1], "page": page, "pages": len(cut)}

    def bring(self, tool: str) -> Tool | None:
        """Loads the skill of a tool that the model called without having it, if this agent may use it."""
        for skill in self.skills.values():
            if own := next((each for each in skill.tools if each.name == tool), None):
                # With that tool first, in case not all of them fit.
                tools = [own, *(each for each in skill.tools if each is not own)]
                self.given.pop(skill.name, None)
                self._load(skill.model_copy(update={"tools": tools}))
                return own
        return None

    def _find(self, query: object) -> JsonObject:
        if not (self.search and isinstance(query, str) and query.strip()):
            raise ToolError("invalid_argument", "query: say in a few words what is needed")
        names = self.search(query[: limits.MESSAGE_CHARACTERS])
        if names:
            self._load(self.skills[names[0]])
            self._give_what_fits(names[1:])
        tools = [tool.name for name in names if name in self.given for tool in self.given[name].tools]
        return {"tools": tools, "note": "These are the nearest. If none fits, say that you cannot do it."}

    def _load(self, skill: Skill) -> JsonObject:
        # The skill that was loaded first makes room.
        while skill.name not in self.given:
            fitted = self._fitted(skill)
            if fitted and (fitted is skill or not self.given):
                self._give(fitted)
            else:
                del self.given[next(iter(self.given))]
        self._give_what_fits([skill.name])
        self.found = list(dict.fromkeys([skill.name, *self.found]))
        return {"loaded": skill.name, "tools": [tool.name for tool in self.given[skill.name].tools]}

    def _give_what_fits(self, names: Sequence[str]) -> None:
        """Gives each skill's companions before the next skill, since it is of little use without them."""
        for name in names:
            for each in (name, *companions.needed_by([name], self.skills, self.skills)):
                if each not in self.given and (skill := self._fitted(self.skills[each])):
                    self._give(skill)

    def _give(self, skill: Skill) -> None:
        self.given[skill.name] = skill
        self.ever_offered.update(tool.name for tool in skill.tools)

    def _fitted(self, skill: Skill) -> Skill | None:
        """Fits a skill within the cap on tools and half of the prompt. The first skill is never left out."""
        room = self.settings.most_tools - len(self.tools)
        if len(skill.tools) > room:
            skill = skill.model_copy(update={"tools": skill.tools[:room]})
            if not skill.tools:
                return None
        together = [*self.given.values(), skill]
        size = tokens([tool_definitions.definitions(together, "openai"), model_view.instructions(together)])
        return skill if not self.given or size <= self.settings.prompt_tokens // 2 else None

    @property
    def _can_search(self) -> bool:
        has_more = bool(self.found) or len(self.given) < len(self.skills)
        return (
            self.search is not None
            and self.settings.offer == "routed"
            and has_more
            and not self.is_small_talk
        )

    @property
    def _has_index(self) -> bool:
        return self.settings.offer == "index" and bool(self.skills) and not self.is_small_talk

    def _index(self) -> str:
        text = f"Skills. Call {LOAD} for one before you use it:"
        room = self.settings.index_tokens - model_view.estimate_tokens(text)
        for name in dict.fromkeys([*(name for name in self.routed if name in self.skills), *self.skills]):
            line = f"\n- {name}: {clipped(' '.join(self.skills[name].description.split()), 100)}"
            if (room := room - model_view.estimate_tokens(line)) < 0:
                break
            text += line
        return text


def _files(skill: Skill) -> str:
    return ", ".join(list(skill.references)[:50])


def _definition(name: str) -> JsonObject:
    description, required, optional = _OWN_TOOLS[name]
    parameters = {"type": "object", "properties": {**required, **optional}, "required": list(required)}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }
