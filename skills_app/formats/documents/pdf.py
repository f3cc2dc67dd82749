"""A PDF's text as Markdown. A PDF holds only placed letters, so paragraphs and headings are worked out."""

import io
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import regex

from skills_app.spec import limits
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem

from . import tables

# It warns of every flaw in a font.
logging.getLogger("pdfminer").setLevel(logging.ERROR)

# An inch.
_MARGIN_POINTS = 72
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef]"
_AT_A_BREAK = regex.compile(rf"(?<={_UNSPACED})\n|\n(?={_UNSPACED})|(?<=\w-)\n|\xad\n")
_BULLET = regex.compile(r"[•●○◦▪■◆·\uf0a7\uf0b7\uf06c]\s*|[-–*]\s+")
_NUMBERED = regex.compile(
    r"\d{1,2}[.)]\s|\d{1,2}[.、．](?!\d)|[(（]\w{1,2}[)）]|[一二三四五六七八九十]+、|第\w{1,4}[章节条]\s|[QA问答]\d*[:：]"
)
_PAGE_NUMBER = regex.compile(r"(?i)\W*(page|第)?\s*\d{1,3}\s*页?\W*((of|共)?\s*\d{1,3}\s*页?)?\W*")
_UNMAPPED = regex.compile(r"\(cid:\d+\)|[\x00\ufffd]")
# Fonts share one shape between a character and its radical, and some programs write down the radical.
_RADICALS = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)
} | str.maketrans(
    "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰⻳⼾",
    "民西见角贝车长门青韦页风飞食马骨鬼鱼鸟麦黄齐齿龙龟户",
)


@dataclass
class _Line:
    text: str
    page: int
    top: float
    left: float = 0
    right: float = 0
    # 0 for a table.
    size: float = 0
    is_bold: bool = False
    is_in_margin: bool = False
    # Whether it reaches the right edge of its column, give or take a word.
    is_full: bool = False


def to_markdown(content: bytes, warnings: list[Problem]) -> str:
    pages = _pages(content)
    if not any(pages):
        template = _(
            "This PDF has no text that can be read: it is probably a scan. "
            "Upload the original, or run text recognition (OCR) on it first."
        )
        raise InputError(problem(template))
    if blank := [str(number) for number, lines in enumerate(pages, 1) if not lines]:
        template = _("These pages have no text that can be read, and may be scans: %(pages)s.")
        warnings.append(problem(template, pages=", ".join(blank)))
    lines = _without_running_heads([line for page in pages for line in page], len(pages))
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += len(line.text) if line.size else 0
    body = max(sizes, key=sizes.__getitem__, default=0)
    larger = sorted((size for size in sizes if size > body * 1.1), reverse=True)
    return "\n\n".join(_block(each, larger) for each in _paragraphs(lines))


def _pages(content: bytes) -> list[list[_Line]]:
    import pdfplumber
    from pdfminer.pdfdocument import PDFEncryptionError

    try:
        with pdfplumber.open(io.BytesIO(content)) as pdf:
            if len(pdf.pages) > limits.PDF_PAGES:
                template = _("A PDF can have at most %(limit)s pages. Split it, or upload it as a Word file.")
                raise TooLarge(problem(template, limit=limits.PDF_PAGES))
            return [_lines(page) for page in pdf.pages]
    except InputError:
        raise
    # The libraries share no base class for a file that they cannot read.
    except Exception as error:
        causes = (error, *error.args)
        if any(isinstance(each, MemoryError) for each in causes):
            raise MemoryError from None
        if any(isinstance(each, PDFEncryptionError) for each in causes):
            template = _("This PDF is locked with a password. Save a copy without one, and upload that.")
        else:
            template = _("This PDF is damaged, and cannot be read.")
        raise InputError(problem(template)) from None


def _lines(page: Any) -> list[_Line]:
    number, lines = page.page_number, []
    # A frame around a paragraph is no table.
    grids = [each for each in page.find_tables() if len(each.rows) > 1 and len(each.columns) > 1]
    text = page.filter(lambda part: not any(_is_within(part, each.bbox) for each in grids))
    # In the order of writing, which keeps columns apart.
    for found in text.extract_text_lines(use_text_flow=True, x_tolerance_ratio=0.15, y_tolerance=5):
        letters = [each for each in found["chars"] if each["text"].strip()]
        if letters and (words := _mended(found["text"])):
            size = Counter(round(each["size"] * 2) / 2 for each in letters).most_common(1)[0][0]
            is_bold = all("bold" in str(each["fontname"]).lower() for each in letters)
            is_in_margin = min(found["top"], page.height - found["bottom"]) < _MARGIN_POINTS
            lines.append(
                _Line(words, number, found["top"], found["x0"], found["x1"], size, is_bold, is_in_margin)
            )
    for line in lines:
        edge = max(each.right for each in lines if abs(each.left - line.left) <= 4 * line.size)
        line.is_full = edge - line.right < line.size * (3 if regex.search(_UNSPACED, line.text) else 7)
    for grid in grids:
        rows = [[_unwrapped(_mended(cell or "")) for cell in row] for row in grid.extract()]
        place = next((at for at, line in enumerate(lines) if line.top > grid.bbox[1]), len(lines))
        if any(map(any, rows)):
            lines.insert(place, _Line(tables.table(rows), number, grid.bbox[1]))
    page.close()
    return lines


def _is_within(part: dict[str, Any], box: tuple[float, ...]) -> bool:
    return bool(box[0] <= part["x0"] <= box[2] and box[1] <= (part["top"] + part["bottom"]) / 2 <= box[3])


def _mended(text: str) -> str:
    return _UNMAPPED.sub("", text).translate(_RADICALS).strip()


def _unwrapped(text: str) -> str:
    return _AT_A_BREAK.sub("", text).replace("\n", " ")


def _without_running_heads(lines: list[_Line], pages: int) -> list[_Line]:
    """Leaves out page numbers, and what most pages repeat at the same place in a margin."""

    def key(line: _Line) -> tuple[str, int]:
        return regex.sub(r"\d+(?=\W*$)|\d+(?=\s*(页|/|of\b))", "", line.text), round(line.top)

    repeats = Counter(key(line) for line in lines if line.is_in_margin)
    return [
        line
        for line in lines
        if not (
            line.is_in_margin
            and (_PAGE_NUMBER.fullmatch(line.text) or repeats[key(line)] > max(pages / 2, 1))
        )
    ]


def _paragraphs(lines: list[_Line]) -> Iterator[list[_Line]]:
    steps = Counter(round(b.top - a.top) for a, b in pairwise(lines) if a.is_full and b.top > a.top)
    usual_step = max(steps, key=steps.__getitem__, default=0)
    paragraph = lines[:1]
    for last, line in pairwise(lines):
        has_ended = last.text.endswith(tuple(".!?:。！？：；"))
        # At the top of a page or a column, only the text can tell.
        is_near = 0 < line.top - last.top <= max(usual_step * 1.15, line.size * 1.3)
        is_next = is_near or (line.top < last.top and not has_ended)
        is_wrapped = last.is_full or (line.text[0].islower() and not has_ended)
        is_alike = line.size and (line.size, line.is_bold) == (last.size, last.is_bold)
        is_indented = has_ended and line.left > last.left + line.size
        is_item = _BULLET.match(line.text) or _NUMBERED.match(line.text)
        if not (is_alike and is_next and is_wrapped) or is_item or is_indented:
            yield paragraph
            paragraph = []
        paragraph.append(line)
    if paragraph:
        yield paragraph


def _block(lines: list[_Line], heading_sizes: list[float]) -> str:
    first = lines[0]
    if not first.size:
        return first.text
    text = _unwrapped("\n".join(line.text for line in lines))
    if bullet := _BULLET.match(text):
        return f"- {text[bullet.end() :]}"
    is_larger = first.size in heading_sizes
    if (is_larger or first.is_bold) and len(text) <= 150 and not text.endswith((".", "。")):
        level = heading_sizes.index(first.size) if is_larger else len(heading_sizes)
        return f"{'#' * min(level + 1, 6)} {text}"
    return text
