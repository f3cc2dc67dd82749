"""The YAML between two lines of `---` at the top of a Markdown file."""

import re

from skills_app.spec.problems import InputError, _, problem

from . import yamltext
from .yamltext import Parsed

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
# A key with its value, and any indented lines that go on with it.
_FIELD = re.compile(r"^([\w-]+)(?::[ \t]*|：)(.*(?:\n[ \t]+.*|\n(?=\n*[ \t]))*)", re.MULTILINE)
_PROSE_KEYS = ("name", "title", "description", "when_to_use")


def has_frontmatter(text: str) -> bool:
    return bool(_OPENING.match(text))


def split(text: str) -> tuple[Parsed, str]:
    """The fields, each as text, and the body."""
    if not (opening := _OPENING.match(text)):
        return Parsed({}), text.strip()
    first_line = opening[0].count("\n") + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        template = _("The frontmatter that starts in line %(line)s has no closing ---.")
        raise InputError(problem(template, line=first_line - 1))
    # Copied from a web page, a key may have a no-break space after it.
    source = re.sub(r"(?m)^( *[\w-]+:)\xa0", r"\1 ", text[opening.end() : closing.start()])
    try:
        documents = yamltext.parse(_FIELD.sub(_with_hashes_kept, source), as_text=True, first_line=first_line)
    except yamltext.Malformed:
        documents = yamltext.parse(
            _FIELD.sub(_quoted_if_malformed, source), as_text=True, first_line=first_line
        )
    parsed = documents[0] if documents else Parsed({})
    if not isinstance(parsed.value, dict):
        raise InputError(problem(_("This is not valid YAML: look at line %(line)s."), line=first_line))
    return parsed, text[closing.end() :].strip()


def _with_hashes_kept(field: re.Match[str]) -> str:
    """In "Use for order #12", YAML would take the number for a comment and drop it."""
    is_plain = not field[2].lstrip().startswith(("'", '"', "|", ">"))
    has_hash = field[1] in _PROSE_KEYS and is_plain and re.search(r"\s#\S", field[2])
    return _quoted(field) if has_hash or field[0].startswith(f"{field[1]}：") else field[0]


def _quoted_if_malformed(field: re.Match[str]) -> str:
    """People write `description: Refunds: fast`, and mean all of it."""
    source = _with_hashes_kept(field)
    try:
        if all(isinstance(each.value, dict) for each in yamltext.parse(source)):
            return source
    except yamltext.Malformed:
        pass
    return _quoted(field)


def _quoted(field: re.Match[str]) -> str:
    # Padded, so that the lines below keep their numbers.
    return f"{field[1]}: {yamltext.quoted(' '.join(field[2].split()))}" + "\n" * field[2].count("\n")
