"""The rows in which two versions of a look-up table differ, laid out as a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from skills_app.spec import jsontext
from skills_app.spec.jsontext import ABSENT, JsonObject
from skills_app.spec.word_diff import Piece, State, passages

from .workflows.wording import Wording


@dataclass(frozen=True)
class Table:
    columns: list[Piece]
    # What became of each row that differs, its number, and its cells.
    rows: list[tuple[str, int, list[Piece]]]
    unchanged: int


def between(before: list[JsonObject], after: list[JsonObject], wording: Wording) -> Table:
    old_columns, new_columns = (
        dict.fromkeys(name for row in rows for name in row) for rows in (before, after)
    )
    columns = list(new_columns | old_columns)

    def words(cell: Any) -> str:
        return "" if cell in (ABSENT, None, "") else wording.inline(cell)

    def whole(row: JsonObject, state: State) -> list[Piece]:
        return [Piece(state, words(row.get(name))) for name in columns]

    rows = []
    for old, new in _differing(before, after):
        if old is None and new is not None:
            rows.append((_("New"), new + 1, whole(after[new], "added")))
        elif old is not None and new is None:
            rows.append((_("Removed"), old + 1, whole(before[old], "removed")))
        elif old is not None and new is not None:
            cells = [
                _cell(before[old].get(name, ABSENT), after[new].get(name, ABSENT), words) for name in columns
            ]
            rows.append((_("Before"), old + 1, [was for was, _now in cells]))
            rows.append((_("After"), new + 1, [now for _was, now in cells]))
    headings = [
        Piece(
            "added" if name not in old_columns else "same" if name in new_columns else "removed",
            wording.parameter(name),
        )
        for name in columns
    ]
    return Table(headings, rows, len(after) - sum(what in (_("New"), _("After")) for what, *_rest in rows))


def _differing(before: list[JsonObject], after: list[JsonObject]) -> Iterator[tuple[int | None, int | None]]:
    """Pairs of indexes. An edited row is known by its first cell, or else by its place."""
    old_at = new_at = 0
    for is_same, old, new in passages(list(map(_spelled, before)), list(map(_spelled, after))):
        olds, news = range(old_at, old_at := old_at + len(old)), range(new_at, new_at := new_at + len(new))
        if is_same:
            continue
        waiting: dict[str, list[int]] = {}
        for index in olds:
            waiting.setdefault(_first_cell(before[index]), []).append(index)
        twins = {index: found.pop(0) for index in news if (found := waiting.get(_first_cell(after[index])))}
        gone, added = sorted(set(olds) - set(twins.values())), [each for each in news if each not in twins]
        if len(gone) == len(added):
            twins |= zip(added, gone, strict=True)
        now_at = {old_index: new_index for new_index, old_index in twins.items()}
        yield from ((index, now_at.get(index)) for index in olds)
        yield from ((None, index) for index in news if index not in twins)


def _spelled(row: JsonObject) -> str:
    return jsontext.dumps(dict(sorted(row.items())))


def _first_cell(row: JsonObject) -> str:
    return jsontext.dumps(list(row.values())[:1])


def _cell(old: Any, new: Any, words: Callable[[Any], str]) -> tuple[Piece, Piece]:
    exact = ["" if cell is ABSENT else jsontext.dumps(cell) for cell in (old, new)]
    if exact[0] == exact[1]:
        return Piece("same", words(old)), Piece("same", words(new))
    # Such as 1 and "1", which read the same without their quotes.
    was, now = exact if words(old) == words(new) else (words(old), words(new))
    return Piece("removed", was), Piece("added", now)
