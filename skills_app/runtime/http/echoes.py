"""Masks the secrets that a service echoes, and leaves alone the data that only looks like one.

A secret that no text holds by chance is masked wherever it stands. One like `x`, `1234` or `password` is
masked only beside its name, as in `key=1234`.
"""

import html
import re
from base64 import b64encode
from collections.abc import Iterable
from functools import cached_property
from typing import Any

MASK = "[secret]"

# What is short, one word, a number or a date, or a password that some service gives to all its users.
_COMMON = re.compile(
    r".{,7}|[A-Z]?[a-z]{,15}|[A-Z]{,15}|[\d.:/-]{,11}|(api|access)[_-]token|x-oauth-basic", re.DOTALL
)
_ANY_NAME = r"[\w-]{,40}(?:password|secret|token|key)"
_SHORTEST_BESIDE_ANY_NAME = 6


def is_common(secret: str) -> bool:
    return bool(_COMMON.fullmatch(secret))


def in_base64(text: str) -> str:
    return b64encode(text.encode()).decode()


class Echoes:
    def __init__(self, secrets: Iterable[tuple[str, str]]) -> None:
        """Takes each secret after the name that it is sent under."""
        self._rare, self._common = set[str](), dict[str, list[str]]()
        for name, secret in secrets:
            if not is_common(secret):
                self._rare |= {secret, in_base64(secret).rstrip("=")}
            elif secret:
                names = self._common.setdefault(secret, [])
                names += [re.escape(name)] if name else []
                names += [_ANY_NAME] if len(secret) >= _SHORTEST_BESIDE_ANY_NAME else []
        # Most replies hold none of these, and a long token's pattern is slow to compile.
        self._pieces = {_piece(each).lower() for each in self._rare}

    def masked(self, value: Any, key: str = "") -> Any:
        """Returns the JSON value with the secrets masked. `key` is its name in the object around it."""
        if not (self._rare or self._common):
            return value
        if isinstance(value, list):
            return [self.masked(item, key) for item in value]
        if isinstance(value, dict):
            return {self.masked(name): self.masked(item, name) for name, item in value.items()}
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            return value
        text = str(value)
        if text in self._rare or any(re.fullmatch(each, key, re.I) for each in self._common.get(text, ())):
            return MASK
        if not isinstance(value, str):
            return value
        if self.are_in(text):
            text = self._anywhere.sub(MASK, text)
        for piece, pattern in self._beside_names:
            text = pattern.sub(rf"\1{MASK}", text) if piece in text else text
        return text

    def are_in(self, text: str) -> bool:
        lowered = text.lower()
        return any(each in lowered for each in self._pieces) and bool(self._anywhere.search(text))

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        return re.compile("|".join(map(_any_spelling, sorted(self._rare, key=len, reverse=True))), re.I)

    @cached_property
    def _beside_names(self) -> list[tuple[str, re.Pattern[str]]]:
        patterns = []
        for secret, names in self._common.items():
            # After a name such as `key`, a space alone makes no echo of a single letter.
            is_word = len(secret) >= _SHORTEST_BESIDE_ANY_NAME or {"Bearer", "Basic"} & set(names)
            link = r"""\\?["']? ?[:=>] ?\\?["']?""" + (r"""| ["']?""" if is_word else "")
            before, after = rf"(?<![\w-])(?i:{'|'.join(names)})(?:{link})", r"(?![\w@-]|[.:/]\w)"
            if names:
                patterns.append((_piece(secret), re.compile(f"({before}){_any_spelling(secret)}{after}")))
        return patterns


def _piece(secret: str) -> str:
    """Returns the secret's longest part that no escape changes."""
    return max(re.split("[^A-Za-z0-9]", secret), key=len)


def _any_spelling(text: str) -> str:
    return "".join(map(_any_escape, text))


def _any_escape(character: str) -> str:
    """Matches the character as it is, or as JSON, a URL or HTML would escape it, even twice over."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    spellings = [
        rf"\\{{0,3}}{re.escape(character)}",
        rf"\\{{1,2}}u{code:04x}",
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        f"&#0*{code};|&#x0*{code:x};|{re.escape(html.escape(character))}",
        *([r"\+"] if character == " " else []),
    ]
    return f"(?:{'|'.join(spellings)})"
