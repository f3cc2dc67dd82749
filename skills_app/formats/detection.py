"""Hands each file of an import to the reader of its format."""

import posixpath
import re
from contextlib import suppress

from skills_app.spec.problems import InputError, _, problem

from . import (
    curl,
    data_files,
    entry_lists,
    files,
    packs,
    pasted_rows,
    postman,
    skill_folders,
    skill_md,
    values,
)
from .batch import Batch, Place
from .openapi import operations
from .sheets import grids
from .sheets import read as sheet_read
from .skill_folders import MANIFESTS, SCHEMA_FILE, SKILL_FILE, Folder

_DATA = (".json", ".jsonc", ".json5", ".jsonl", ".ndjson", ".yaml", ".yml", ".postman_collection")
_TABLES = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_MARKDOWN = (".md", ".markdown")
_COMMANDS = (".sh", ".curl", ".txt")
_OPENAPI_KEY = re.compile(r"""["']?(openapi|swagger)["']?\s*:\s*["']?\d""")
_XML = re.compile(r"\s*<(\?xml\s|[\w:.-]+\s+xmlns)")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_all(batch: Batch) -> None:
    paths = list(batch.files.contents)
    if batch.files.is_single:
        if not batch.files.contents[paths[0]].strip():
            raise InputError(problem(_("The file is empty.")))
        if not (_read_file(batch, paths[0]) or batch.errors):
            raise InputError(problem(_("The file holds no list of tools or skills.")))
        return
    for folder in skill_folders.folders(paths, [path for path in paths if _is_main_file(batch, path)]):
        batch.used_files.update(folder.files.values())
        with batch.leaving_out(Place(folder.find(*MANIFESTS, SKILL_FILE) or "")):
            _read_folder(batch, folder)
    unread = []
    # Descriptions come first, since they say which other files are parts of them.
    for path in sorted(paths, key=lambda each: not _may_be_openapi(batch, each)):
        with batch.leaving_out(Place(path)):
            is_known = path.lower().endswith((*_DATA, *_TABLES, *_WORKBOOKS, *_MARKDOWN, *_COMMANDS))
            if path not in batch.used_files and not (is_known and _read_file(batch, path)):
                unread.append(path)
    if unread := [path for path in unread if path not in batch.used_files]:
        batch.warn(
            Place(""), problem(_("These files hold no skills: %(names)s."), names=values.listed(unread))
        )


def _is_main_file(batch: Batch, path: str) -> bool:
    name = posixpath.basename(path).lower()
    return name == SKILL_FILE or (name in MANIFESTS and packs.is_manifest(batch, path))


def _may_be_openapi(batch: Batch, path: str) -> bool:
    with suppress(InputError):
        return path.lower().endswith(_DATA) and bool(_OPENAPI_KEY.search(batch.text(path)))
    return False


def _read_folder(batch: Batch, folder: Folder) -> None:
    text_path, is_pack = folder.find(SKILL_FILE), folder.find(*MANIFESTS) and folder.find(SCHEMA_FILE)
    if text_path and not is_pack and data_files.has_frontmatter(batch.text(text_path)):
        skill_md.read(batch, text_path, folder)
    else:
        packs.read(batch, folder)


def _read_file(batch: Batch, path: str) -> bool:
    """Reads a file, and returns whether it has one of the formats.

    Its name says which, and failing that its content does.
    """
    name, content = path.lower(), batch.files.contents[path]
    if name.endswith(_WORKBOOKS) or files.is_zip(content) or content.startswith(_OLD_EXCEL):
        return _read_workbook(batch, path)
    text = batch.text(path)
    if batch.options.rows_for:
        sheet_read.read_table(batch, grids.of_csv(path, text, pasted_rows.table_fit))
    elif batch.options.messages_for:
        sheet_read.read_messages(batch, grids.of_csv(path, text, sheet_read.messages_fit))
    elif batch.files.is_single and _is_main_file(batch, path):
        _read_folder(batch, Folder(posixpath.dirname(path), {posixpath.basename(path): path}))
    elif name.endswith(_DATA) or (batch.files.is_single and _is_object(text)):
        return _read_data(batch, path)
    elif curl.is_command(text) and (batch.files.is_single or not name.endswith(_MARKDOWN)):
        curl.read(batch, path, text)
    elif _is_skill_text(batch, name, text):
        skill_md.read(batch, path, Folder(posixpath.splitext(path)[0]))
    elif batch.files.is_single and _XML.match(text):
        template = _(
            "XML, such as a WSDL file, cannot be imported. Paste a curl command or a Postman collection, or "
            "put a sample request in the form of a skill that calls a service."
        )
        raise InputError(problem(template))
    elif name.endswith(_TABLES) or (not name.endswith(_MARKDOWN) and _has_header(text)):
        sheet_read.read(batch, grids.of_csv(path, text, sheet_read.header_fit))
    else:
        return batch.files.is_single and not name.endswith(_MARKDOWN) and _read_data(batch, path)
    return True


def _is_object(text: str) -> bool:
    """Returns whether the text is JSON, whatever its name. A bracket alone may open a title or a link."""
    return data_files.looks_like_json(text) and bool(re.search(r"""\{\s*["']?\w+["']?\s*:""", text[:5000]))


def _is_skill_text(batch: Batch, name: str, text: str) -> bool:
    if not data_files.has_frontmatter(text):
        return False
    if not batch.files.is_single:
        # Among other documents, frontmatter alone does not make a skill.
        return name.endswith(_MARKDOWN) and {"name", "description"} <= data_files.split(text)[0].value.keys()
    return name.endswith(_MARKDOWN) or bool(re.search(r"\n---[ \t]*\n(?!\s*[a-z_]+:)", text.lstrip()))


def _has_header(text: str) -> bool:
    first_rows = text[:5000].split("\n")[:10]
    return not data_files.looks_like_json(text) and any(
        sheet_read.header_score(re.split(r"[,;\t，；|]", row)) for row in first_rows if ": " not in row
    )


def _read_data(batch: Batch, path: str) -> bool:
    documents = data_files.documents(batch, path)
    others = []
    for each in documents:
        if operations.is_description(each.value):
            operations.read(batch, path, each)
        elif postman.is_collection(each.value):
            postman.read(batch, path, each)
        elif not postman.is_environment(each.value):
            others.append(each)
        elif batch.files.is_single:
            template = _("This is a Postman environment. Pack it in a zip with its collection.")
            raise InputError(problem(template))
    return entry_lists.read(batch, path, others) or len(others) < len(documents)


def _read_workbook(batch: Batch, path: str) -> bool:
    if not files.is_zip(batch.files.contents[path]):
        raise grids.unreadable_workbook()
    tabs = [grid for grid in grids.of_workbook(batch, path) if grid.rows]
    if batch.options.rows_for and tabs[1:]:
        raise InputError(problem(_("A look-up table must be the only tab of its workbook.")))
    read = sheet_read.read_messages if batch.options.messages_for else sheet_read.read
    score = sheet_read.messages_score if batch.options.messages_for else sheet_read.header_score
    headed = [grid for grid in tabs if sheet_read.header_of(grid, score)]
    for grid in tabs:
        if headed and grid not in headed:
            batch.warn(Place(grid.name), problem(_("This tab has no known headings, and was not read.")))
            continue
        with batch.leaving_out(Place(grid.name)):
            (sheet_read.read_table if batch.options.rows_for else read)(batch, grid)
    return bool(tabs)
