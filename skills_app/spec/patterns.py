"""Users' regular expressions. RE2 runs them in linear time, so that none can stall a process."""

import re
from functools import lru_cache
from typing import Any

import re2

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([pP])\{(?:\w+=)?(\w+)\}|.)", re.DOTALL)
_CATEGORIES = {
    "Letter": "L",
    "Uppercase_Letter": "Lu",
    "Lowercase_Letter": "Ll",
    "Mark": "M",
    "Number": "N",
    "Decimal_Number": "Nd",
    "digit": "Nd",
    "Punctuation": "P",
    "Symbol": "S",
    "Separator": "Z",
}
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False


def is_valid(pattern: str) -> bool:
    try:
        _compile(pattern)
    except re2.error:
        return False
    return True


def search(pattern: str, text: str) -> bool:
    return _compile(pattern).search(text) is not None


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> Any:
    return re2.compile(_ESCAPE.sub(_in_re2_spelling, pattern), _OPTIONS)


def _in_re2_spelling(escape: re.Match[str]) -> str:
    r"""Respells JSON Schema's \u4e00 and \p{Letter} as RE2's \x{4e00} and \p{L}."""
    code_point, letter, name = escape.groups()
    if code_point:
        return rf"\x{{{code_point}}}"
    return rf"\{letter}{{{_CATEGORIES.get(name, name)}}}" if name else escape[0]
