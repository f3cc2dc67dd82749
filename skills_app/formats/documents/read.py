"""Hands a document to the reader of its kind. Its content says which, and failing that its name does."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from skills_app.formats import files, pasted_rows
from skills_app.formats.batch import Batch, Options
from skills_app.formats.sheets import grids
from skills_app.spec import limits
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem

from . import pdf, process, tables

SUFFIXES = (".md", ".markdown", ".txt", ".docx", ".pdf", ".html", ".htm", ".xlsx", ".csv", ".tsv")

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\x00", b"MM\x00*")
_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|body|h[1-6]|p|div)[\s>]", re.I)
_WORD_TEXT = "word/document.xml"
# The title stands over the first level of headings.
_WORD_STYLES = "\n".join(
    f"p[style-name='{name}'] => h{level}:fresh"
    for level, name in enumerate(["Title", *(f"Heading {each}" for each in "12345")], 1)
)
_NOT_TEXT = "script, style, template, noscript, nav, svg, img, button, select, iframe, title, [hidden]"


@dataclass
class Document:
    name: str
    # As Markdown.
    text: str = ""
    # What was left out.
    warnings: list[Problem] = field(default_factory=list)


def read(content: bytes, filename: str, encoding: str = "") -> Document:
    if len(content) > limits.IMPORT_BYTES:
        raise TooLarge(problem(_("A file can hold at most 20 MB.")))
    return process.run(_of_file, content, filename, encoding)


def _of_file(content: bytes, filename: str, encoding: str) -> Document:
    batch = Batch(files.Files({filename: content}), Options(encoding=encoding))
    return checked(Document(filename, _markdown(batch, filename), batch.warnings))


def read_pasted(text: str, name: str) -> Document:
    """Reads pasted text, which may be cells from a spreadsheet or a page's HTML."""
    lines = text.strip().splitlines()
    if lines and "\t" in lines[0] and 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        return process.run(_of_pasted, _of_cells, text, name)
    if _HTML.match(text[:500].encode(errors="replace")):
        return process.run(_of_pasted, _of_html, text, name)
    return checked(Document(name, text))


def _of_pasted(convert: Callable[[str], str], text: str, name: str) -> Document:
    return checked(Document(name, convert(text)))


def checked(document: Document) -> Document:
    text = re.sub(r"\r\n?", "\n", document.text).strip()
    if not re.search(r"\w", text):
        raise InputError(problem(_("There is no text in this document. Pictures of text cannot be read.")))
    if len(text.encode(errors="replace")) > limits.SKILL_BYTES:
        raise _too_long()
    return Document(document.name, f"{text}\n", document.warnings)


def _markdown(batch: Batch, name: str) -> str:
    content, suffix = batch.files.contents[name], PurePosixPath(name.lower()).suffix
    if content.lstrip().startswith(b"%PDF-") or (content and suffix == ".pdf"):
        return pdf.to_markdown(content, batch.warnings)
    if content.startswith((_OLD_OFFICE, b"{\\rtf")):
        template = _(
            "This is an old Office file (.doc, .xls or .rtf), or one with a password. "
            "Save it as .docx or .xlsx without a password, and upload that."
        )
        raise InputError(problem(template))
    if files.is_zip(content):
        parts = {
            each.filename: each.file_size for each in files.reserve_unpacked(batch.files, content).filelist
        }
        if _WORD_TEXT in parts:
            return _of_word(content, parts[_WORD_TEXT])
        if "xl/workbook.xml" in parts:
            tabs = [tab for tab in grids.of_workbook(batch, name) if tab.rows]
            titles = [f"# {tab.name[len(name) + 1 : -1]}\n\n" if tabs[1:] else "" for tab in tabs]
            return "\n\n".join(title + _of_grid(tab) for title, tab in zip(titles, tabs, strict=True))
    if files.is_zip(content) or content.startswith(_PICTURES) or (content and suffix in (".docx", ".xlsx")):
        raise _unknown_kind()
    if suffix in (".html", ".htm") or (suffix not in (".md", ".markdown") and _HTML.match(content)):
        from bs4.dammit import EncodingDetector

        declared = EncodingDetector.find_declared_encoding(content, is_html=True) or ""
        # Pages that declare GB2312 use its successors' characters too.
        declared = "gb18030" if declared.startswith("gb") else "" if declared.startswith("utf") else declared
        return _of_html(batch.files.text(name, batch.options.encoding or declared))
    text = batch.text(name)
    return _of_grid(grids.of_csv(name, text, tables.fit)) if suffix in (".csv", ".tsv") else text


def _of_cells(text: str) -> str:
    return tables.of_sheet([cells for _line, cells in pasted_rows.split(text, tables.fit)])


def _of_grid(grid: grids.Grid) -> str:
    return tables.of_sheet([cells for _line, cells in grid.rows])


def _of_word(content: bytes, xml_bytes: int) -> str:
    import mammoth

    if xml_bytes > limits.IMPORT_BYTES:
        raise _too_long()
    try:
        converted = mammoth.convert_to_html(
            io.BytesIO(content),
            style_map=_WORD_STYLES,
            convert_image=lambda _image: [],
        )
    except MemoryError:
        raise
    except Exception:  # mammoth has no error of its own for a damaged file.
        raise _unknown_kind() from None
    return _of_html(converted.value)


def _of_html(html: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser")
    # Pages of questions fold each answer under its question, which may be a button.
    for question in page.select("summary, dt"):
        question.name = "h6"
    for button in page.select(":is(h1, h2, h3, h4, h5, h6) button"):
        button.unwrap()
    for each in page.select(_NOT_TEXT):
        each.extract()
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        table_infer_header=True,
        escape_asterisks=False,
        escape_underscores=False,
    )
    try:
        return re.sub(r"\n{3,}", "\n\n", converter.convert_soup(page.find("main") or page))
    except RecursionError:
        raise _unknown_kind() from None


def _too_long() -> TooLarge:
    return TooLarge(
        problem(_("A skill can hold at most 1 MB of text. Split the document over several skills."))
    )


def _unknown_kind() -> InputError:
    template = _(
        "This file cannot be read. Use Word (.docx), PDF, HTML, Markdown, text, Excel (.xlsx) or CSV."
    )
    return InputError(problem(template))
