"""The fields in which two skill documents differ, and the words in which two texts do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, count, takewhile
from typing import Any, Literal, NamedTuple

from . import jsontext
from .jsontext import ABSENT, JsonObject
from .skill import Skill

# The last step of a path whose values are the keys of an object, in their old and new order.
ORDER = "\x00order"

_TOKEN = re.compile(r"([\u3400-\u9fff]+)|[^\W\u3400-\u9fff]+|\s+|.", re.DOTALL)
# Matching is quadratic. Past this many pairs a passage is shown as replaced whole.
_MOST_PAIRS = 4_000_000

State = Literal["same", "removed", "added"]
# Whether two stretches are the same, then the old one and the new one.
Passage = tuple[bool, list[str], list[str]]


@dataclass(frozen=True)
class FieldChange:
    """Tools and guards are named in the path, not numbered: ("tools", "refund", "binding", "method")."""

    path: tuple[str, ...]
    before: Any
    after: Any


def changes(before: Skill | None, after: Skill | None) -> list[FieldChange]:
    old, new = _fields(before), _fields(after)
    old_tools, new_tools = old.get("tools", {}), new.get("tools", {})
    gone, added = old_tools.keys() - new_tools.keys(), new_tools.keys() - old_tools.keys()
    if len(gone) == len(added) == 1:
        # One tool left and one came: read that as a renaming, so that its fields are compared.
        [new_name] = added
        old["tools"] = {(new_name if name in gone else name): tool for name, tool in old_tools.items()}
    return list(_compare((), old, new))


def equal(one: Any, other: Any) -> bool:
    return one is other if ABSENT in (one, other) else jsontext.same(one, other)


def _fields(skill: Skill | None) -> JsonObject:
    if skill is None:
        return {}
    fields = skill.model_dump(exclude={"format"})
    fields["tools"] = {tool["name"]: tool for tool in fields["tools"]}
    fields["guards"] = by_title(fields["guards"])
    return fields


def by_title(items: list[JsonObject]) -> dict[str, JsonObject]:
    """Returns guards or tests by their titles. One that shares its title, or has none, gets a number."""
    found: dict[str, JsonObject] = {}
    for item in items:
        numbered = (f"{item['title']} {number}".strip() for number in count(2 if item["title"] else 1))
        found[next(each for each in chain([item["title"]], numbered) if each and each not in found)] = item
    return found


def _compare(path: tuple[str, ...], old: Any, new: Any) -> Iterator[FieldChange]:
    if equal(old, new) or _is_unset_field(path, old, new):
        return
    sides = [side for side in (old, new) if side is not ABSENT]
    if not (all(isinstance(side, dict) for side in sides) and any(sides)) or path[-1:] == ("reply",):
        yield FieldChange(path, old, new)
        return
    old, new = (side if side is not ABSENT else {} for side in (old, new))
    for key in {**new, **old}:
        yield from _compare((*path, key), old.get(key, ABSENT), new.get(key, ABSENT))
    old_order, new_order = [key for key in old if key in new], [key for key in new if key in old]
    if old_order != new_order:
        yield FieldChange((*path, ORDER), old_order, new_order)


def _is_unset_field(path: tuple[str, ...], old: Any, new: Any) -> bool:
    """Returns whether this is an empty field of a new or removed skill, tool, binding or guard."""
    of_tool = path[:1] == ("tools",) and (len(path) == 3 or (len(path) == 4 and path[2] == "binding"))
    of_guard = path[:1] == ("guards",) and len(path) == 3
    value = new if old is ABSENT else old
    is_empty = not value and (path[-1:] != ("reply",) or value is None)
    return (len(path) == 1 or of_tool or of_guard) and ABSENT in (old, new) and is_empty


class Piece(NamedTuple):
    state: State
    text: str


def word_diff(before: str, after: str) -> list[Piece]:
    pieces = []
    for same, old, new in passages(before.splitlines(keepends=True), after.splitlines(keepends=True)):
        for same_words, old_words, new_words in [(same, old, new)] if same else _phrases(old, new):
            pieces.append(Piece("same" if same_words else "removed", "".join(old_words)))
            if not same_words:
                pieces.append(Piece("added", "".join(new_words)))
    return [piece for piece in pieces if piece.text]


def item_diff(before: list[str], after: list[str]) -> list[Piece]:
    pieces = []
    for same, old, new in passages(before, after):
        pieces += [Piece("same" if same else "removed", item) for item in old]
        pieces += [] if same else [Piece("added", item) for item in new]
    return pieces


def passages(old: list[str], new: list[str]) -> Iterator[Passage]:
    """Yields the stretches in which two lists agree and differ."""
    if len(old) * len(new) <= _MOST_PAIRS:
        for operation, old_start, old_end, new_start, new_end in SequenceMatcher(
            None, old, new
        ).get_opcodes():
            yield operation == "equal", old[old_start:old_end], new[new_start:new_end]
        return
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    middles = old[start : len(old) - end], new[start : len(new) - end]
    yield True, old[:start], new[:start]
    yield from passages(*middles) if start or end else [(False, old, new)]
    yield True, old[len(old) - end :], new[len(new) - end :]


def _common_length(one: list[str], other: list[str]) -> int:
    return sum(1 for _pair in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _phrases(old_lines: list[str], new_lines: list[str]) -> list[Passage]:
    """Compares by words.

    Differences are joined across a space or one character, so that a reworded phrase is marked whole.
    """
    found = list(passages(_words("".join(old_lines)), _words("".join(new_lines))))
    joined: list[Passage] = []
    for index, (same, old, new) in enumerate(found):
        text = "".join(old)
        is_kept = same and (len(text.strip()) > 1 or "\n" in text or index in (0, len(found) - 1))
        if not is_kept and joined and not joined[-1][0]:
            joined[-1] = (False, joined[-1][1] + old, joined[-1][2] + new)
        else:
            joined.append((same, old, new))
    return joined


def _words(text: str) -> list[str]:
    words: list[str] = []
    for match in _TOKEN.finditer(text):
        if match[1]:
            # Its dictionary is large, and only a diff of Chinese text needs it.
            import rjieba

            words += rjieba.cut(match[1])
        else:
            words.append(match[0])
    return words
