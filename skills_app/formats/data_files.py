"""JSON, JSON Lines, YAML and Markdown frontmatter, as values that know their lines."""

import re

from skills_app.spec import jsontext
from skills_app.spec.problems import InputError, _, problem

from . import loose_json, values, yamltext
from .batch import Batch, Place
from .yamltext import Parsed

_JSON_LINES = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")

_LINE_START = re.compile(
    r"^(?P<block>( *+).*[|>][-+\d]*\n(?:\2 .*\n|\n)*+)|^[^\S\n]*+(?:-[^\S\n]++)?(?:[\w-]++:[^\S\n])?",
    re.MULTILINE,
)

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
# A key with its value, and any indented lines that go on with it.
_FIELD = re.compile(r"^([\w-]+)(?::[ \t]*|：)(.*(?:\n[ \t]+.*|\n(?=\n*[ \t]))*)", re.MULTILINE)
_PROSE_KEYS = ("name", "title", "description", "when_to_use")


def documents(batch: Batch, path: str) -> list[Parsed]:
    text, name = values.without_fence(batch.text(path)), path.lower()
    if (name.endswith((".jsonl", ".ndjson")) and not text.startswith("[\n")) or _JSON_LINES.match(text):
        return _lines(batch, path, text)
    # In a YAML file, a backslash between single quotation marks is itself.
    is_yaml = name.endswith((".yaml", ".yml")) and re.search(r"(?m)^---|'.*\\|[&*]\w", text)
    is_json = looks_like_json(text) and not is_yaml
    found = [json_document(text)] if is_json else yamltext.parse(_with_plain_spaces(text))
    batch.warn(Place(path), *(each for document in found for each in document.warnings))
    return found


def _with_plain_spaces(text: str) -> str:
    """Mends the spaces that shape YAML, where a web page or an input method gave others."""
    # Among lines that spaces indent, nobody can tell how deep a tab is.
    spaces = {0xA0: " ", 0x3000: "  ", 0x09: "\t" if "\n " in text else "  "}
    return _LINE_START.sub(lambda found: found["block"] or found[0].translate(spaces), text)


def looks_like_json(text: str) -> bool:
    return loose_json.is_like(values.without_fence(text))


def json_document(text: str) -> Parsed:
    """Reads JSON, or else what people write for it."""
    try:
        return _json(text)
    except InputError as error:
        # Only a fault of syntax has a line.
        if not (line := error.problems[0].values.get("line")):
            raise
        try:
            return loose_json.parse(text)
        except yamltext.Malformed as other:
            # JSON's own message has the column too, but only helps where JSON was meant.
            is_same = other.problems[0].values["line"] <= line and re.match(r'[\s\[{]*[",]', text)
            raise (error if is_same else other) from None


def _json(text: str) -> Parsed:
    try:
        parsed = Parsed(jsontext.loads(text))
    except InputError as error:
        # Published descriptions do repeat keys. Any other fault is raised again here.
        parsed = Parsed(jsontext.loads(text, unique_keys=False), warnings=error.problems)
    parsed.lines = yamltext.json_lines(text) if "\n" in text.strip() else {(): text.rstrip().count("\n") + 1}
    return parsed


def _lines(batch: Batch, path: str, text: str) -> list[Parsed]:
    found = []
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip() and not line.lstrip().startswith(("//", "#")):
            with batch.leaving_out(Place(path, number)):
                parsed = _line_document(line, number)
                batch.warn(Place(path, number), *parsed.warnings)
                found.append(Parsed(parsed.value, {(): number}))
    return found


def _line_document(line: str, number: int) -> Parsed:
    try:
        return json_document(line)
    except InputError as error:
        for each in error.problems:
            if "line" in each.values:
                each.values["line"] = number
        raise


def has_frontmatter(text: str) -> bool:
    return bool(_OPENING.match(text))


def split(text: str) -> tuple[Parsed, str]:
    """Splits a Markdown file into its frontmatter's fields, each as text, and its body."""
    if not (opening := _OPENING.match(text)):
        return Parsed({}), text.strip()
    first_line = opening[0].count("\n") + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        template = _("The frontmatter that starts in line %(line)s has no closing ---.")
        raise InputError(problem(template, line=first_line - 1))
    source = _with_plain_spaces(text[opening.end() : closing.start()])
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
    """Quotes a field such as "Use for order #12", whose number YAML would drop as a comment."""
    is_plain = not field[2].lstrip().startswith(("'", '"', "|", ">"))
    has_hash = field[1] in _PROSE_KEYS and is_plain and re.search(r"\s#\S", field[2])
    return _quoted(field) if has_hash or field[0].startswith(f"{field[1]}：") else field[0]


def _quoted_if_malformed(field: re.Match[str]) -> str:
    """Quotes a field such as `description: Refunds: fast`, which is not YAML but is meant whole."""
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
