"""Merging two edits of one thing, so that neither is lost."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from . import jsontext
from .diff import ORDER, equal
from .jsontext import ABSENT, JsonObject
from .skill import Skill, case_key
from .tool_references import with_references_renamed

FieldPath = tuple[str, ...]
# "mine" or "theirs", by a clash's key.
Choices = Mapping[str, str]

# The fields that tell a list's items apart: tools, steps, test cases, and the like.
_IDENTITIES = ("id", "name", "message", "title")


@dataclass(frozen=True)
class Clash:
    """A value that both sides changed, differently. One that a side removed or never had is ABSENT."""

    # A list's item is named by its identity, a table's row by its first cell, or else by a number from 1.
    path: FieldPath
    base: Any
    mine: Any
    theirs: Any
    # "mine" or "theirs", once the person has chosen.
    choice: str = ""

    @property
    def field(self) -> str:
        return ".".join(self.path).replace(ORDER, "(order)")

    @property
    def key(self) -> str:
        """Identifies the clash by its path and their value, so that no choice overrules a value unseen."""
        seen = [self.path] if self.theirs is ABSENT else [self.path, self.theirs]
        return hashlib.sha256(jsontext.dumps(seen).encode()).hexdigest()[:16]

    def as_json(self) -> dict[str, Any]:
        """Returns it as JSON, leaving out any side that has no such field."""
        sides = {"base": self.base, "mine": self.mine, "theirs": self.theirs}
        present = {side: value for side, value in sides.items() if value is not ABSENT}
        return {"field": self.field, "key": self.key, **present}


@dataclass(frozen=True)
class Merged:
    # It holds their side of each clash that has no choice.
    value: Any
    # Empty once each has a choice. Until then it has them all, so that the next form carries every choice.
    clashes: list[Clash]


def three_way(base: Any, mine: Any, theirs: Any, choices: Choices | None = None) -> Merged:
    """Merges both sides' edits to `base`, a JSON value.

    Objects merge by key, lists of named things by identity, lists of words as sets that keep their order,
    and tables (lists named `rows`) by cell. A text is one value.
    """
    merger = _Merger(choices or {})
    value = merger.merge((), base, mine, theirs)
    return Merged(value, [] if all(each.choice for each in merger.clashes) else merger.clashes)


@dataclass
class _Merger:
    choices: Choices
    clashes: list[Clash] = field(default_factory=list)

    def merge(self, path: FieldPath, base: Any, mine: Any, theirs: Any) -> Any:
        if equal(mine, theirs) or equal(base, theirs):
            return mine
        if equal(base, mine):
            return theirs
        if _same_kind(mine, theirs) and (_same_kind(base, mine) or base in (ABSENT, None)):
            return self._members(path, base if isinstance(base, dict) else {}, mine, theirs, str)
        if isinstance(mine, list) and isinstance(theirs, list) and not _would_unguard(path, mine, theirs):
            return self._items(path, base if isinstance(base, list) else [], mine, theirs)
        return mine if self._keeps_mine(Clash(path, base, mine, theirs)) else theirs

    def _keeps_mine(self, clash: Clash) -> bool:
        choice = self.choices.get(clash.key, "")
        self.clashes.append(replace(clash, choice=choice) if choice in ("mine", "theirs") else clash)
        return choice == "mine"

    def _items(self, path: FieldPath, base: list[Any], mine: list[Any], theirs: list[Any]) -> list[Any]:
        are_objects = all(isinstance(item, dict) for item in (*base, *mine, *theirs))
        is_table = are_objects and path[-1:] == ("rows",)
        if is_table:
            base, mine, theirs = _with_columns_renamed(base, mine, theirs)
        # A guard's `message` is what it says, and not which one it is.
        known_by = ("title",) if path == ("guards",) else _IDENTITIES
        identities = known_by if are_objects and not is_table else ()
        identity = next((key for key in identities if _tells_apart(key, base, mine, theirs)), None)
        sides = [dict(enumerate(base)), *(_keyed(base, side, identity) for side in (mine, theirs))]
        title = identity or (are_objects and next((key for key in _columns(base)), None))
        is_titled = bool(title) and _tells_apart(str(title), base)

        def name(key: Any) -> str:
            item = next(side[key] for side in sides if key in side)
            if is_titled and title in item:
                return jsontext.as_text(item[title])
            return str(key + 1) if are_objects and isinstance(key, int) else jsontext.as_text(item)

        return list(self._members(path, sides[0], sides[1], sides[2], name).values())

    def _members(
        self,
        path: FieldPath,
        base: dict[Any, Any],
        mine: dict[Any, Any],
        theirs: dict[Any, Any],
        name: Callable[[Any], str],
    ) -> dict[Any, Any]:
        values = {
            key: self.merge((*path, name(key)), *(side.get(key, ABSENT) for side in (base, mine, theirs)))
            for key in {**theirs, **mine}
        }
        was, my_order, their_order = (
            [key for key in side if key in base and key in mine and key in theirs]
            for side in (base, mine, theirs)
        )
        in_my_order = my_order not in (was, their_order)
        if in_my_order and their_order != was:
            old, my, their = (list(map(name, order)) for order in (was, my_order, their_order))
            in_my_order = self._keeps_mine(Clash((*path, ORDER), old, my, their))
        order = _woven(list(mine), list(theirs)) if in_my_order else _woven(list(theirs), list(mine))
        return {key: values[key] for key in order if values[key] is not ABSENT}


def _would_unguard(path: FieldPath, mine: list[Any], theirs: list[Any]) -> bool:
    """Returns whether these are a guard's tools with none in common.

    An empty list stands for all of the skill's tools, so merging such lists could drop one that both guard.
    """
    return path[:1] + path[2:] == ("guards", "tools") and not any(name in theirs for name in mine)


def _same_kind(one: Any, other: Any) -> bool:
    """Returns whether both are objects whose fields can be mixed, unlike two kinds of binding."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return False
    kinds = one.get("kind"), other.get("kind")
    return one.keys() == other.keys() or kinds[0] == kinds[1] or not all(isinstance(k, str) for k in kinds)


def _woven(first: list[Hashable], second: list[Hashable]) -> list[Hashable]:
    """Returns `first`, with what only `second` has put before whatever follows it there."""
    known, waiting = set(first), list[Hashable]()
    before: dict[Hashable, list[Hashable]] = {}
    for key in second:
        if key in known:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    return [each for key in first for each in (*before.get(key, ()), key)] + waiting


def _identity(item: JsonObject, key: str) -> Any:
    """Returns the item's value for the key. A test case is known by its whole conversation."""
    is_case = key == "message" and item.keys() >= {"expect", "must_pass", "calls", "earlier"}
    return case_key(item[key], item["earlier"]) if is_case else item[key]


def _tells_apart(key: str, *lists: list[JsonObject]) -> bool:
    return all(
        len({_identity(item, key) for item in items if isinstance(item.get(key), str | int)}) == len(items)
        for items in lists
    )


def _columns(rows: list[JsonObject]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _with_columns_renamed(*tables: list[JsonObject]) -> Iterator[list[JsonObject]]:
    """Yields base, mine and theirs, each with the new name of a column that one side renamed."""
    base, mine, theirs = map(_columns, tables)
    renamed = {
        old: new
        for side, other in ((mine, theirs), (theirs, mine))
        if len(side) >= len(base)
        for old, new in zip(base, side, strict=False)
        if old not in side and new not in base and old in other and new not in other
    }
    for rows in tables:
        yield [{renamed.get(column, column): cell for column, cell in row.items()} for row in rows]


def _keyed(base: list[Any], side: list[Any], identity: str | None) -> dict[Any, Any]:
    """Returns one side's items, by their place in `base`.

    A new one has a key that the other side's twin shares.
    """
    old, new = (
        [jsontext.dumps(_identity(item, identity) if identity else item) for item in items]
        for items in (base, side)
    )
    places = {index: index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one == other}
    free = defaultdict(list)
    for index in reversed(range(len(old))):
        if index not in places:
            free[old[index]].append(index)
    for index, text in enumerate(new):
        if index not in places and free[text]:
            places[index] = free[text].pop()
    if all(isinstance(item, dict) for item in (*base, *side)):
        if not identity:
            _match_by_cells(base, side, places)
        _match_by_place(base, side, places, identity)
    keyed, seen = {}, Counter[str]()
    for index, item in enumerate(side):
        seen[new[index]] += index not in places
        keyed[places.get(index, (new[index], seen[new[index]]))] = item
    return keyed


def _match_by_cells(base: list[JsonObject], side: list[JsonObject], places: dict[int, int]) -> None:
    """Finds edited rows, wherever they moved: half of their cells are as before, and one is telling."""
    taken = set(places.values())
    holders = defaultdict(list)
    for place, row in enumerate(base):
        for cell in _cells(row) if place not in taken else ():
            holders[cell].append(place)
    candidates = []
    for index, row in enumerate(side):
        cells = set(_cells(row) if index not in places else ())
        for place in {holders[cell][0] for cell in cells if len(holders[cell]) == 1}:
            kept = [column for column, cell in enumerate(_cells(base[place])) if cell in cells]
            if 2 * len(kept) >= len(base[place]):
                candidates.append((-len(kept), kept[0], abs(index - place), index, place))
    for *_likeness, index, place in sorted(candidates):
        if index not in places and place not in taken:
            places[index] = place
            taken.add(place)


def _match_by_place(
    base: list[JsonObject], side: list[JsonObject], places: dict[int, int], identity: str | None
) -> None:
    """Finds items that were edited where they stand. A named one is only taken as renamed if it is alike."""
    taken = set(places.values())
    gaps = {run[0]: run for run in _runs(range(len(base)), taken)}
    for run in _runs(range(len(side)), set(places)):
        gap = gaps.get(places.get(run[0] - 1, -1) + 1, [])
        for index, place in zip(run, gap, strict=False):
            changed = len(set(_cells(base[place])) - set(_cells(side[index])))
            is_alike = changed <= 2 if identity else len(run) == len(gap) or 2 * changed <= len(base[place])
            if is_alike:
                places[index] = place


def _runs(indexes: Sequence[int], matched: set[int]) -> list[list[int]]:
    return [list(run) for is_matched, run in groupby(indexes, matched.__contains__) if not is_matched]


def _cells(row: JsonObject) -> list[tuple[str, str]]:
    return [(column, jsontext.dumps(cell)) for column, cell in row.items()]


def renamed_tools(before: Skill, after: Skill) -> dict[str, str]:
    """Returns the new name of each tool that was renamed, by its old one."""
    old, new = ([tool.model_dump() for tool in each.tools] for each in (before, after))
    old_names, new_names = ({tool["name"] for tool in tools} for tools in (old, new))
    if before.name in old_names - new_names and after.name in new_names - old_names:
        renamed = {before.name: after.name}
        old = [{**tool, "name": renamed.get(tool["name"], tool["name"])} for tool in old]
    else:
        renamed = {}
    for place, tool in _keyed(old, new, "name").items():
        if isinstance(place, int) and old[place]["name"] != tool["name"]:
            renamed[old[place]["name"]] = tool["name"]
    return renamed


def merge_skills(base: Skill | None, mine: Skill, theirs: Skill, choices: Choices | None = None) -> Merged:
    """Merges as `three_way` does.

    A tool that one side renamed has that name in the other side's edits too.
    """
    if base is None:
        return three_way({}, mine.model_dump(), theirs.model_dump(), choices)
    sides = [each.model_dump() for each in (base, mine, theirs)]
    for index, side, other in ((2, mine, theirs), (1, theirs, mine)):
        held = {tool.name for tool in other.tools}
        names = {
            old: new for old, new in renamed_tools(base, side).items() if old in held and new not in held
        }
        for each in (0, index):
            sides[each] = with_references_renamed(sides[each], names)
            for tool in sides[each]["tools"]:
                tool["name"] = names.get(tool["name"], tool["name"])
    return three_way(sides[0], sides[1], sides[2], choices)


@dataclass(frozen=True)
class Difference:
    """A field of a skill or of a tool in which two sides differ, for a person to pick a side."""

    path: FieldPath
    mine: Any
    theirs: Any
    changed_by_me: bool
    changed_by_them: bool

    @property
    def key(self) -> str:
        return ".".join(self.path)


def differences(base: Skill | None, mine: Skill, theirs: Skill) -> list[Difference]:
    base_names, their_names = _my_tool_names(base, mine, theirs)
    shared = {tool.name for tool in mine.tools} & set(their_names.values())
    original = _fields(base, base_names, shared) if base else {}
    my_fields, their_fields = _fields(mine, {}, shared), _fields(theirs, their_names, shared)
    found = []
    for path in {**my_fields, **their_fields}:
        was, my_value, their_value = (each.get(path, ABSENT) for each in (original, my_fields, their_fields))
        if not equal(my_value, their_value):
            changed = not equal(was, my_value), not equal(was, their_value)
            found.append(Difference(path, my_value, their_value, *changed))
    return found


def merged(mine: Skill, theirs: Skill, take_theirs: Collection[str], base: Skill | None = None) -> JsonObject:
    """Returns `mine`, with their side of each difference in `take_theirs`."""
    document = mine.model_dump()
    tools = {tool["name"]: tool for tool in document["tools"]}
    their_names = _my_tool_names(base, mine, theirs)[1]
    # The key of a whole tool, under either of its names, stands for each of its fields.
    whole = {my for their, my in their_names.items() if {f"tools.{their}", f"tools.{my}"} & set(take_theirs)}
    for each in differences(base, mine, theirs):
        if each.key not in take_theirs and not (each.path[0] == "tools" and each.path[1] in whole):
            continue
        match each.path:
            case ("tools", name, field):
                tools[name][field] = each.theirs
            case ("tools", name):
                tools[name] = each.theirs
            case (field,):
                document[field] = each.theirs
    tools = {name: tool for name, tool in tools.items() if tool is not ABSENT}
    pairs = [(their, my) for their, my in their_names.items() if their != my and my in tools]
    names = {name: tools[my]["name"] for their, my in pairs for name in (their, my)}
    return with_references_renamed({**document, "tools": list(tools.values())}, names)


def _my_tool_names(base: Skill | None, mine: Skill, theirs: Skill) -> tuple[dict[str, str], dict[str, str]]:
    """Returns my names for the base's tools and theirs, so that a renamed one is not taken for two."""
    by_me, by_them = (renamed_tools(base, side) if base else {} for side in (mine, theirs))
    was_named = {new: old for old, new in by_them.items()}
    my_names, names = {tool.name for tool in mine.tools}, {tool.name: tool.name for tool in theirs.tools}
    for name in names.keys() - my_names:
        old = was_named.get(name, name)
        if (my_name := by_me.get(old, old)) in my_names and my_name not in names:
            names[name] = my_name
    return by_me, names


def _fields(skill: Skill, names: Mapping[str, str], shared_tools: set[str]) -> dict[FieldPath, Any]:
    document = skill.model_dump()
    fields: dict[FieldPath, Any] = {(key,): value for key, value in document.items() if key != "tools"}
    for tool in document["tools"]:
        if (name := names.get(tool["name"], tool["name"])) in shared_tools:
            fields |= {("tools", name, key): value for key, value in tool.items()}
        else:
            fields["tools", name] = tool
    return fields
