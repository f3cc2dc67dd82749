"""JSON as people write it by hand: without quotes, with comments, with trailing commas.

That is YAML's flow style but for JavaScript's comments and escapes. Those are respelled, and PyYAML reads it.
"""

import json
import re
from contextlib import suppress

from skills_app.spec import jsontext
from skills_app.spec.problems import InputError, _, problem

from . import yamltext
from .yamltext import Parsed

_COMMENT = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
_OPENING = re.compile(rf"(?:\s|#.*|{_COMMENT})*+[{{\[｛]")
# A quotation mark opens a text only where a key or a value begins. Elsewhere it is a part of one.
_PIECE = re.compile(
    r"""(?:(?<=[{\[,:\n])|(?<=\*/))[^\S\n]*+(?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'(?!'))"""
    r"|(?<=[{,\n])[^\S\n]*+(?P<key>[^\W\d][\w$-]*+:)(?!\s|//\w)"
    rf"""|(?<=[\s,{{}}\[\]"'])(?P<comment>{_COMMENT}|# .*)"""
    # Web pages and input methods give spaces that YAML takes for letters.
    r"|(?P<space>[\xa0\u3000\u200b])"
)
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def is_like(text: str) -> bool:
    return bool(_OPENING.match(text))


def parse(text: str) -> Parsed:
    """Reads one value, or several with commas between them as a list. What is ambiguous is refused."""
    try:
        # As line 0, the bracket moves no line.
        source = _PIECE.sub(_respelled, f"[\n{text}") + "\n]"
        parsed = yamltext.parse(source, first_line=0, is_loose_json=True)[0]
    except yamltext.Malformed as error:
        line = max(1, min(error.problems[0].values["line"], text.rstrip().count("\n") + 1))
        template = _(
            "This is not valid JSON: look at line %(line)s for a missing comma, bracket or quotation mark."
        )
        raise yamltext.Malformed(problem(template, line=line)) from None
    if len(parsed.value) == 1:
        parsed.value = parsed.value[0]
        parsed.lines = {path[1:]: line for path, line in parsed.lines.items() if path}
    return parsed


def _respelled(piece: re.Match[str]) -> str:
    if piece["comment"] or piece["space"]:
        return " " + "\n" * piece[0].count("\n")
    if piece["key"]:
        return f" {piece['key']} "
    if piece["text"].isprintable() and "\\" not in piece["text"]:
        return f" {piece['text']}"
    inner = re.sub(r'\\.|"', lambda each: {"\\'": "'", '"': '\\"'}.get(each[0], each[0]), piece["text"][1:-1])
    with suppress(InputError):
        # YAML has no surrogate pairs.
        spelled = jsontext.dumps(jsontext.loads(f'"{inner}"'))
        return " " + _NOT_IN_YAML.sub(lambda each: json.dumps(each[0])[1:-1], spelled)
    return piece[0]
