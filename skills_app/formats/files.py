"""The files of one import, out of an upload, a zip or a folder. Nothing is unpacked to disk."""

import io
import json
import os
import re
import stat
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from skills_app.spec import limits
from skills_app.spec.problems import InputError, Problem, TooLarge, _, problem

UNPACKED_BYTES = 200 * limits.MEGABYTE
MOST_FILES = 50_000

_CLUTTER = re.compile(
    r"\.git|\.venv|node_modules|__pycache__|__MACOSX|\.DS_Store|Thumbs\.db|desktop\.ini|\._.*|~\$.*"
)
_ARCHIVE_SUFFIXES = (".zip", ".skill")
_UTF8_NAME_FLAG = 0x800
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass
class Files:
    contents: dict[str, bytes] = field(default_factory=dict)
    skipped: list[Problem] = field(default_factory=list)
    # Whether this is one file that someone picked, and not whatever a folder holds.
    is_single: bool = False
    _bytes: int = 0
    _count: int = 0

    def text(self, path: str, encoding: str = "") -> str:
        content = self.contents[path]
        if len(content) > limits.IMPORT_BYTES:
            raise _file_too_large()
        try:
            text = content.decode(encoding or json.detect_encoding(content))
        except UnicodeError:
            template = _("This is not %(name)s text. Save it as UTF-8, or choose its text encoding.")
            raise InputError(problem(template, name=encoding or "UTF-8")) from None
        except (LookupError, ValueError):
            raise InputError(problem(_("There is no text encoding %(name)s."), name=encoding[:40])) from None
        if "\x00" in text:
            raise InputError(problem(_("Text cannot hold a null character.")))
        return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")

    def reserve(self, size: int, count: int = 1) -> None:
        self._bytes += size
        self._count += count
        if self._bytes > UNPACKED_BYTES or self._count > MOST_FILES:
            template = _("An import can hold at most 200 MB unpacked, in %(limit)s files.")
            raise TooLarge(problem(template, limit=MOST_FILES))

    def skip_link(self, path: str) -> None:
        self.skipped.append(problem(_("Links and special files are not read.")).about(path))


def of_upload(content: bytes, filename: str) -> Files:
    if len(content) > limits.IMPORT_BYTES:
        raise _file_too_large()
    files = Files()
    if is_zip(content) and not is_workbook(content):
        _unpack(files, content, _without_archive_suffix(filename))
        _unpack_inner_archives(files)
    else:
        files.contents[filename], files.is_single = content, True
        files.reserve(len(content))
    return files


def of_folder(folder: Path) -> Files:
    files, folder = Files(), folder.resolve()
    for parent, folders, filenames in os.walk(folder, onerror=_raise):
        folders[:] = sorted(name for name in folders if not _CLUTTER.fullmatch(name))
        for path in (Path(parent, name) for name in [*folders, *sorted(filenames)]):
            name, status = printable(path.relative_to(folder.parent)), path.lstat()
            if _CLUTTER.fullmatch(path.name) or stat.S_ISDIR(status.st_mode):
                continue
            if stat.S_ISREG(status.st_mode):
                files.reserve(status.st_size)
                files.contents[name] = path.read_bytes()
            else:
                files.skip_link(name)
    _unpack_inner_archives(files)
    return files


def capped_content(path: Path) -> bytes:
    """Reads a file, but no more of it than is needed to tell that it is too large."""
    with path.open("rb") as file:
        return file.read(limits.IMPORT_BYTES + 1)


def printable(path: Path) -> str:
    return path.as_posix().encode(errors="replace").decode()


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_workbook(content: bytes) -> bool:
    return is_zip(content) and "[Content_Types].xml" in _open(content).namelist()


def reserve_unpacked(files: Files, content: bytes) -> zipfile.ZipFile:
    """Counts an archive against the limits by its own listing, before anything is inflated."""
    archive = _open(content)
    members = archive.infolist()
    files.reserve(sum(each.file_size for each in members), len(members))
    # zipfile cannot bound what the other methods inflate to.
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
        raise _damaged()
    return archive


def climbs(path: str) -> bool:
    return ".." in path.replace("\\", "/").split("/") or bool(re.match(r"[/\\]|[A-Za-z]:", path))


def _unpack(files: Files, content: bytes, folder: str) -> None:
    archive = reserve_unpacked(files, content)
    for member in archive.infolist():
        if climbs(member.filename):
            template = _("The zip file has an entry that leads out of it: %(name)s")
            raise InputError(problem(template, name=member.filename[:200]))
    for member in sorted(archive.infolist(), key=lambda each: each.filename):
        name = _member_name(member)
        path = PurePosixPath(folder, name)
        if name.endswith("/") or any(map(_CLUTTER.fullmatch, PurePosixPath(name).parts)):
            continue
        if stat.S_ISLNK(member.external_attr >> 16):
            files.skip_link(str(path))
        elif str(path) in files.contents:
            files.skipped.append(problem(_("Two files have this name. The first was read.")).about(str(path)))
        else:
            try:
                with archive.open(member) as file:
                    files.contents[str(path)] = file.read(member.file_size + 1)
            except _ZIP_ERRORS:
                raise _damaged() from None


def _unpack_inner_archives(files: Files) -> None:
    """Unpacks one level of inner archives, so that an archive that holds itself comes to an end."""
    for path in [each for each in files.contents if each.lower().endswith(_ARCHIVE_SUFFIXES)]:
        try:
            _unpack(files, files.contents.pop(path), path)
        except TooLarge:
            raise
        except InputError as error:
            files.skipped += [each.about(path) for each in error.problems]


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        # macOS writes UTF-8 names without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _without_archive_suffix(filename: str) -> str:
    return PurePosixPath(filename).stem if filename.lower().endswith(_ARCHIVE_SUFFIXES) else filename


def _open(content: bytes) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except _ZIP_ERRORS:
        raise _damaged() from None


def _damaged() -> InputError:
    return InputError(problem(_("The zip file is damaged, locked, or packed in an unusual way.")))


def _file_too_large() -> TooLarge:
    return TooLarge(problem(_("A file can hold at most 20 MB.")))


def _raise(error: OSError) -> None:
    raise error
