"""A connection's address and credentials in one environment."""

import html
import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

MASK = "[secret]"


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    # none, bearer, header, query, basic or oauth2.
    auth: str = "none"
    # The name of the header, of the query parameter, of the user, or of the OAuth2 client.
    auth_name: str = ""
    secret: str = field(default="", repr=False)
    token_url: str = ""
    scope: str = ""
    # The OAuth2 connection that this one got its token from, whose secret is masked too.
    origin: "Endpoint | None" = field(default=None, repr=False)
    # The encoding of its replies, and the zone of its times that state no offset. Each may be empty.
    encoding: str = ""
    zone: str = ""

    def auth_headers(self) -> dict[str, str]:
        match self.auth:
            case "bearer":
                return {"Authorization": f"Bearer {self.secret}"}
            case "basic":
                return {"Authorization": f"Basic {self._basic_token()}"}
            case "header":
                return {self.auth_name: self.secret}
        return {}

    def auth_query(self) -> dict[str, str]:
        return {self.auth_name: self.secret} if self.auth == "query" else {}

    def scrub(self, value: Any) -> Any:
        """Returns the JSON value with the secret masked, in each spelling that a service may echo it in."""
        value = self.origin.scrub(value) if self.origin else value
        return self._masked(value) if self.secret else value

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._spellings.sub(MASK, value)
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        return MASK if str(value) == self.secret else value

    def _basic_token(self) -> str:
        return b64encode(f"{self.auth_name}:{self.secret}".encode()).decode()

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        plain = {self.secret, b64encode(self.secret.encode()).decode().rstrip("=")}
        if self.auth == "bearer":
            plain.add(b64encode(self.auth_headers()["Authorization"].encode()).decode().rstrip("="))
        if self.auth in ("basic", "oauth2"):
            plain.add(self._basic_token().rstrip("="))
        # A header such as "Token abc…" may come back without its scheme.
        if self.auth == "header" and len(token := self.secret.split()[-1]) >= 8:
            plain.add(token)
        return _in_any_escape(frozenset(plain))


@lru_cache(maxsize=256)
def _in_any_escape(texts: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(texts, key=len, reverse=True)
    return re.compile("|".join("".join(map(_any_escape, text)) for text in longest_first), re.IGNORECASE)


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
