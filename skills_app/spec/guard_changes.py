"""What becomes of each guard between two releases, and of the tools that it rests on."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from . import guard_fields, merge, risk
from .dependencies import Toolbox
from .guard_checks import of_guard
from .guards import Guard
from .problems import Problem
from .skill import PythonBinding, Skill, Tool
from .tool_references import with_references_renamed

# A release's skills, by a key that outlasts a skill's renaming.
Skills = Mapping[Any, Skill]

# What a look-up answers with.
_ANSWERING = {"parameters", "output", "context", "binding", "errors"}


@dataclass(frozen=True)
class OwnedGuard:
    key: Hashable
    skill: Skill
    guard: Guard

    @property
    def tools(self) -> list[str]:
        return self.skill.tools_guarded_by(self.guard)

    def named_in(self, found: Problem) -> Problem:
        return of_guard(found, self.guard, self.skill.guards.index(self.guard)).about(self.skill.name)


@dataclass(frozen=True)
class GuardChange:
    before: OwnedGuard | None
    after: OwnedGuard | None
    # Whether the guard itself differs in more than its tests and the names of renamed tools.
    is_edited: bool = True
    # Whether its condition or its look-ups are among those edits.
    has_new_rule: bool = False
    # The tools that stay but are no longer guarded, and those that are newly guarded.
    lost: tuple[str, ...] = ()
    gained: tuple[str, ...] = ()
    # Tools that now do the same as one that it guarded, without it.
    twins: tuple[str, ...] = ()
    # Tools that changed in what it reads of them: a look-up, a fact, a parameter or the confirmation.
    foundations: tuple[str, ...] = ()
    # Tools that would get out from under it by being renamed or moved, though nobody took it off them.
    shed: tuple[str, ...] = ()

    @property
    def latest(self) -> OwnedGuard:
        owned = self.after or self.before
        assert owned
        return owned


def tools_under_edited_guards(before: Skill | None, after: Skill | None) -> set[str]:
    """Returns the tools that are named by a guard that one version of a skill has, and the other has not."""
    old, new = (
        {
            (skill.team, guard.model_dump_json(exclude={"cases"})): guard.tools
            for skill in filter(None, [side])
            for guard in skill.guards
        }
        for side in (before, after)
    )
    return {name for key in old.keys() ^ new.keys() for name in (old | new)[key]}


class Sides:
    """A release's skills before and after a change."""

    def __init__(self, before: Skills, after: Skills) -> None:
        self.before, self.after = before, after

    @cached_property
    def changes(self) -> list[GuardChange]:
        """The guards that are added, removed or edited, or whose tools have changed under them."""
        found = (
            self._compare(old, new) if old and new else GuardChange(old, new) for old, new in self._pairs()
        )
        differing = (each for each in found if each != GuardChange(each.before, each.after, is_edited=False))
        return [replace(each, shed=self._shed(each)) for each in differing]

    def bypassed_teams(self) -> set[str]:
        """Returns the teams with a live guard whose tool gets a twin, or whose facts are set in a new way."""
        setters = {name for side in (self.old, self.new) for name, it in side.tools.items() if it.remember}
        return {
            each.before.skill.team
            for each in self.changes
            if each.before and each.before.guard.mode == "enforce"
            if each.twins or setters.intersection(each.foundations)
        }

    @cached_property
    def old(self) -> Toolbox:
        return Toolbox(self.before.values())

    @cached_property
    def new(self) -> Toolbox:
        return Toolbox(self.after.values())

    @cached_property
    def renamed(self) -> dict[str, str]:
        return renamed_tools(self.before, self.after)

    @cached_property
    def _changed(self) -> list[tuple[Tool | None, Tool | None]]:
        """Each tool that differs, before and after."""
        old = {self.renamed.get(name, name): tool for name, tool in self.old.tools.items()}
        pairs = ((old.get(name), self.new.tools.get(name)) for name in old | self.new.tools)
        return [(was, now) for was, now in pairs if was is not now and was != now]

    def _pairs(self) -> Iterator[tuple[OwnedGuard | None, OwnedGuard | None]]:
        """Yields each guard with what it was. One may have got a new title, or moved to another skill."""
        old, new = _guards_in(self.before), self._new_guards
        for identity in (
            lambda each: (each.key, each.guard.title),
            lambda each: (each.key, each.guard.require),
            lambda each: each.guard.title,
        ):
            waiting = {identity(each): each for each in reversed(old)}
            matched = [(was, each) for each in new if (was := waiting.pop(identity(each), None))]
            yield from matched
            taken = {id(each) for pair in matched for each in pair}
            old, new = ([each for each in side if id(each) not in taken] for side in (old, new))
        yield from ((each, None) for each in old)
        yield from ((None, each) for each in new)

    def _compare(self, before: OwnedGuard, after: OwnedGuard) -> GuardChange:
        was_on = [self.renamed.get(name, name) for name in before.tools]
        lost = tuple(name for name in was_on if name not in after.tools and name in self.new.tools)
        document = {"cases": [], "tools": [], "guards": [before.guard.model_dump()]}
        [old] = with_references_renamed(document, self.renamed)["guards"]
        is_same = old | {"cases": []} == after.guard.model_dump() | {"cases": []}
        rule = after.guard.model_dump(include={"require", "lookups"})
        return GuardChange(
            before,
            after,
            is_edited=not is_same or before.skill.team != after.skill.team,
            has_new_rule=any(old[name] != value for name, value in rule.items()),
            lost=lost,
            gained=tuple(name for name in after.tools if name not in was_on),
            twins=tuple(name for name in self._twins(before) if name not in (*after.tools, *lost)),
            foundations=tuple(self._foundations(after)),
        )

    def _shed(self, change: GuardChange) -> tuple[str, ...]:
        before, after = change.before, change.after
        if before is None or before.guard.mode == "watch":
            return ()
        named = [self.renamed.get(name, name) for name in before.guard.tools]
        # Someone edited its list of tools, or deleted it. Removing a skill does that only to those it names.
        if after.guard.tools != named if after else (named or before.key in self.after):
            return ()
        tools = self.new.tools
        still = {name for each in self._new_guards if self._is_copy(each, change) for name in each.tools}
        moved = [self.renamed.get(name, name) for name in before.tools]
        in_its_place = [
            name
            for name in self._twins(before)
            if not any(_overlap(tools[name], tools.get(each)) for each in still)
        ]
        return tuple(name for name in dict.fromkeys([*moved, *in_its_place]) if name in tools.keys() - still)

    @cached_property
    def _new_guards(self) -> list[OwnedGuard]:
        return _guards_in(self.after)

    def _is_copy(self, owned: OwnedGuard, change: GuardChange) -> bool:
        guard = change.latest.guard
        return (owned.guard.require, owned.guard.mode) == (guard.require, guard.mode)

    def _twins(self, before: OwnedGuard) -> list[str]:
        """Returns the tools that have come to reach what one that it guarded did."""
        guarded = [self.old.tools.get(name) for name in before.tools]
        return [
            now.name
            for was, now in self._changed
            if now and any(_overlap(now, each) and not _overlap(was, each) for each in guarded)
        ]

    def _foundations(self, owned: OwnedGuard) -> Iterator[str]:
        looked_up = {each.tool for each in owned.guard.lookups} & self.new.tools.keys()
        looked_up |= {name for each in looked_up for name in self.new.reached_from(self.new.tools[each])}
        paths = [each.path for each in guard_fields.read_by(owned.guard)]

        def reads(root: str, name: str) -> bool:
            return any(path[:2] in ((root,), (root, name)) for path in paths)

        def is_filled_from(fact: str) -> bool:
            tools = (self.new.tools.get(name) for name in (*looked_up, *owned.tools))
            return any(fact in tool.context for tool in tools if tool)

        def rested_on(tool: Tool | None, name: str) -> list[object]:
            if tool is None:
                return []
            facts = {k: v for k, v in tool.remember.items() if reads("session", k) or is_filled_from(k)}
            found: list[object] = [facts] if facts else []
            if name in looked_up or facts:
                found.append(tool.model_dump(include=_ANSWERING))
            return found

        def guarded_parts(tool: Tool) -> tuple[object, ...]:
            read = {
                name: (name in tool.context, _without_meaning(part))
                for name, part in tool.properties.items()
                if reads("input", name)
            }
            return read, tool.confirm

        for was, now in self._changed:
            name = (now or was).name  # type: ignore[union-attr]
            is_moved = was and now and name in owned.tools and guarded_parts(was) != guarded_parts(now)
            if is_moved or rested_on(was, name) != rested_on(now, name):
                yield name


def _guards_in(skills: Skills) -> list[OwnedGuard]:
    return [OwnedGuard(key, skill, guard) for key, skill in skills.items() for guard in skill.guards]


def _overlap(one: Tool | None, other: Tool | None) -> bool:
    """Returns whether two tools can reach the same thing outside the console."""
    if not (one and other):
        return False
    if isinstance(one.binding, PythonBinding) and isinstance(other.binding, PythonBinding):
        return one.binding.handler == other.binding.handler
    return bool(one.connection) and one.connection == other.connection and risk.overlap(one, other)


def _without_meaning(schema: object) -> object:
    return schema | {"description": ""} if isinstance(schema, dict) else schema


def renamed_tools(before: Skills, after: Skills) -> dict[str, str]:
    """Returns the new name of each tool that was renamed within its skill, by its old one."""
    edited = [(skill, after[key]) for key, skill in before.items() if after.get(key, skill) is not skill]
    names = {old: new for pair in edited for old, new in merge.renamed_tools(*pair).items()}
    # One that moved to another skill under its own name was not renamed, whatever took its place.
    kept = {tool.name for skill in after.values() for tool in skill.tools} if names else set()
    return {old: new for old, new in names.items() if old not in kept}
