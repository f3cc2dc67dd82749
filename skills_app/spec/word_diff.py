"""The words in which two texts differ, in Chinese as in English."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Literal, NamedTuple

_TOKEN = re.compile(r"([\u3400-\u9fff]+)|[^\W\u3400-\u9fff]+|\s+|.", re.DOTALL)
# Matching is quadratic. Past this many pairs a passage is shown as replaced whole.
_MOST_PAIRS = 4_000_000

State = Literal["same", "removed", "added"]
# Whether two stretches are the same, then the old one and the new one.
Passage = tuple[bool, list[str], list[str]]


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
    """The stretches in which two lists agree and differ."""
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
    """Differences are joined across a space or one character, so that a reworded phrase is marked whole."""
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
