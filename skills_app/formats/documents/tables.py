"""Rows of cells as Markdown: as questions with their answers, or else as a table."""

import re
from collections.abc import Sequence

from skills_app.formats import pasted_rows, values

_QUESTION = re.compile(r"q|faqs?|(customer|user)?questions?|问|(常见|标准|客户|用户)?(问题|問題|提问)|标准问")
_ANSWER = re.compile(r"a|answers?|reply|response|答|(标准|参考)?(答案|回答|回复|答复|解答|回覆)")
_CATEGORY = re.compile(r"category|topic|section|分类|类别|主题|分類|類別")


def fit(rows: list[list[str]]) -> int:
    """Says how well a separator fits."""
    return pasted_rows.table_fit(rows) + (len(rows) if any(map(_columns, rows)) else 0)


def of_sheet(rows: list[list[str]]) -> str:
    rows = [[cell.strip() for cell in row] for row in rows]
    start = next((at for at, row in enumerate(rows[:20]) if _columns(row)), None)
    if start is not None:
        return _questions(rows[start], rows[start + 1 :])
    if 2 * sum(row[0].endswith(("?", "？")) and pasted_rows.width(row) > 1 for row in rows) > len(rows):
        return _questions(["q", "a"], rows)
    # Rows of one cell above a wider table are its title.
    start = next((at for at, row in enumerate(rows) if pasted_rows.width(row) > 1), len(rows))
    return "\n\n".join([*map("".join, rows[:start]), table(rows[start:])])


def table(rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    width = max(map(len, rows))
    lines = [[*(" ".join(cell.split()).replace("|", r"\|") for cell in row), *[""] * width] for row in rows]
    return "\n".join(f"| {' | '.join(cells[:width])} |" for cells in [lines[0], ["---"] * width, *lines[1:]])


def _column(header: list[str], name: re.Pattern[str]) -> int | None:
    return next((at for at, cell in enumerate(header) if name.fullmatch(values.folded(cell[:50]))), None)


def _columns(header: list[str]) -> tuple[int, int] | None:
    question, answer = _column(header, _QUESTION), _column(header, _ANSWER)
    return None if question is None or answer is None else (question, answer)


def _questions(header: list[str], rows: list[list[str]]) -> str:
    """Makes each question a heading, under its category. Other columns follow the answer."""
    asks, answers, groups = (_column(header, each) for each in (_QUESTION, _ANSWER, _CATEGORY))
    blocks, last = [], ("", "")
    for row in (each for each in rows if not _columns(each)):
        cells = dict[int | None, str](enumerate(row))
        question, category = (" ".join(cells.pop(at, "").split()) for at in (asks, groups))
        if category and category != last[0]:
            blocks.append(f"## {category}")
        if question and (category, question) != last:
            blocks.append(f"{'##' if groups is None else '###'} {question}")
        last, names = (category or last[0], question), dict[int | None, str](enumerate(header))
        blocks.append(cells.pop(answers, ""))
        blocks += [f"{names[at]}: {cell}" if names.get(at) else cell for at, cell in cells.items() if cell]
    return "\n\n".join(filter(None, blocks))
