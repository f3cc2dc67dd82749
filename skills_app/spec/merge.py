"""Merging two edits of one thing, so that neither is lost."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from . import jsontext
from .diff import ORDER, equal
from .jsontext import ABSENT, JsonObject
from .skill import Skill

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

    @property
    def field(self) -> str:
        return ".".join(self.path).replace(ORDER, "(order)")

    @property
    def key(self) -> str:
        """Follows their value too, so that no choice overrules a value that the person has not seen."""
        seen = [self.path] if self.theirs is ABSENT else [self.path, self.theirs]
        return hashlib.sha256(jsontext.dumps(seen).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Merged:
    # It holds their side of each clash.
    value: Any
    # Those that no choice settled.
    clashes: list[Clash]


def three_way(base: Any, mine: Any, theirs: Any, choices: Choices | None = None) -> Merged:
    """Both sides' edits to `base`, a JSON value.

    Objects merge by key, lists of named things by identity, lists of words as sets that keep their order,
    and tables (lists named `rows`) by cell. A text is one value.
    """
    merger = _Merger(choices or {})
    return Merged(merger.merge((), base, mine, theirs), merger.clashes)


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
        if isinstance(mine, list) and isinstance(theirs, list):
            return self._items(path, base if isinstance(base, list) else [], mine, theirs)
        return mine if self._keeps_mine(Clash(path, base, mine, theirs)) else theirs

    def _keeps_mine(self, clash: Clash) -> bool:
        choice = self.choices.get(clash.key)
        if choice not in ("mine", "theirs"):
            self.clashes.append(clash)
        return choice == "mine"

    def _items(self, path: FieldPath, base: list[Any], mine: list[Any], theirs: list[Any]) -> list[Any]:
        are_objects = all(isinstance(item, dict) for item in (*base, *mine, *theirs))
        is_table = are_objects and path[-1:] == ("rows",)
        if is_table:
            base, mine, theirs = _with_columns_renamed(base, mine, theirs)
        identities = _IDENTITIES if are_objects and not is_table else ()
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
            orders = (list(map(name, order)) for order in (was, my_order, their_order))
            in_my_order = self._keeps_mine(Clash((*path, ORDER), *orders))
        order = _woven(list(mine), list(theirs)) if in_my_order else _woven(list(theirs), list(mine))
        return {key: values[key] for key in order if values[key] is not ABSENT}


def _same_kind(one: Any, other: Any) -> bool:
    """Whether both are objects whose fields can be mixed, which those of two kinds of binding cannot."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return False
    kinds = one.get("kind"), other.get("kind")
    return one.keys() == other.keys() or kinds[0] == kinds[1] or not all(isinstance(k, str) for k in kinds)


def _woven(first: list[Hashable], second: list[Hashable]) -> list[Hashable]:
    """`first`, with what only `second` has put before whatever follows it there."""
    known, waiting = set(first), list[Hashable]()
    before: dict[Hashable, list[Hashable]] = {}
    for key in second:
        if key in known:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    return [each for key in first for each in (*before.get(key, ()), key)] + waiting


def _tells_apart(key: str, *lists: list[JsonObject]) -> bool:
    return all(
        len({item[key] for item in items if isinstance(item.get(key), str | int)}) == len(items)
        for items in lists
    )


def _columns(rows: list[JsonObject]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _with_columns_renamed(*tables: list[JsonObject]) -> Iterator[list[JsonObject]]:
    """Base, mine and theirs, each with the new name of a column that one side renamed."""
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
    """One side's items, by their place in `base`. A new one has a key that the other side's twin shares."""
    old, new = (
        [jsontext.dumps(item[identity] if identity else item) for item in items] for items in (base, side)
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
        cells = _cells(row) if index not in places else []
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


@dataclass(frozen=True)
class Difference:
    path: FieldPath
    mine: Any
    theirs: Any
    changed_by_me: bool
    changed_by_them: bool

    @property
    def key(self) -> str:
        return ".".join(self.path)


def differences(base: Skill | None, mine: Skill, theirs: Skill) -> list[Difference]:
    shared_tools = {tool.name for tool in mine.tools} & {tool.name for tool in theirs.tools}
    original, my_fields, their_fields = (_fields(each, shared_tools) for each in (base, mine, theirs))
    found = []
    for path in {**my_fields, **their_fields}:
        was, my_value, their_value = (each.get(path, ABSENT) for each in (original, my_fields, their_fields))
        if not equal(my_value, their_value):
            changed = not equal(was, my_value), not equal(was, their_value)
            found.append(Difference(path, my_value, their_value, *changed))
    return found


def merged(mine: Skill, theirs: Skill, take_theirs: Collection[str]) -> JsonObject:
    """`mine`, with their side of each difference whose key is in `take_theirs`."""
    document = mine.model_dump()
    tools = {tool["name"]: tool for tool in document["tools"]}
    for difference in differences(None, mine, theirs):
        if difference.key not in take_theirs:
            continue
        match difference.path:
            case ("tools", name, field):
                tools[name][field] = difference.theirs
            case ("tools", name):
                tools[name] = difference.theirs
            case (field,):
                document[field] = difference.theirs
    return {**document, "tools": [tool for tool in tools.values() if tool is not ABSENT]}


def _fields(skill: Skill | None, shared_tools: set[str]) -> dict[FieldPath, Any]:
    if skill is None:
        return {}
    document = skill.model_dump()
    fields: dict[FieldPath, Any] = {(key,): value for key, value in document.items() if key != "tools"}
    for tool in document["tools"]:
        if tool["name"] in shared_tools:
            fields |= {("tools", tool["name"], key): value for key, value in tool.items()}
        else:
            fields["tools", tool["name"]] = tool
    return fields
