"""A connection's address and credentials in one environment."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .echoes import Echoes, in_base64, is_common
from .network import Network

_SHORTEST_KEY_AS_USERNAME = 16


@dataclass(frozen=True)
class Credential:
    # header, query or cookie.
    place: str
    name: str
    secret: str = field(repr=False)


@dataclass(frozen=True)
class Endpoint:
    """Pools and tokens are kept by endpoint, and endpoints with other credentials are never equal."""

    base_url: str
    # none, bearer, header, query, basic or oauth2.
    auth: str = "none"
    # The name of the header, of the query parameter, of the user, or of the OAuth2 client.
    auth_name: str = field(default="", repr=False)
    secret: str = field(default="", repr=False)
    token_url: str = ""
    scope: str = ""
    # The OAuth2 connection that this one got its token from, whose secret is masked too.
    origin: "Endpoint | None" = field(default=None, repr=False)
    # The encoding of its replies, and the zone of its times that state no offset. Each may be empty.
    encoding: str = ""
    zone: str = ""
    more_credentials: tuple[Credential, ...] = ()
    # Whether one of the credentials is the end user's own.
    is_personal: bool = False
    token_parameters: tuple[tuple[str, str], ...] = ()
    # How the client proves itself to the token address: basic, body, or auto to try both.
    token_auth: str = "auto"
    # None for what is no connection, and so goes the installation's way.
    network: Network | None = None

    def credentials(self, place: str) -> dict[str, str]:
        """Returns what is sent as headers, in the query, or as cookies."""
        found = {each.name: each.secret for each in self.more_credentials if each.place == place}
        if self.auth == place:
            found[self.auth_name] = self.secret
        elif place == "header" and self.auth == "bearer":
            found["Authorization"] = f"Bearer {self.secret}"
        elif place == "header" and self.auth == "basic":
            found["Authorization"] = f"Basic {in_base64(f'{self.auth_name}:{self.secret}')}"
        return found

    def scrub(self, value: Any) -> Any:
        """Returns the JSON value with the secrets masked, however the service spelt them."""
        return self._echoes.masked(value)

    def is_echoed_in(self, content: bytes) -> bool:
        """Tells whether a file holds a secret. It cannot be masked there without damage."""
        return self._echoes.are_in(content.decode(errors="replace"))

    @cached_property
    def _echoes(self) -> Echoes:
        return Echoes(self._secrets())

    def _secrets(self) -> Iterator[tuple[str, str]]:
        if self.origin:
            yield from self.origin._secrets()
        sent = [(each.name, each.secret) for each in self.more_credentials]
        if self.auth in ("basic", "oauth2"):
            yield from _pair(self.auth_name, self.secret)
        else:
            sent.append(("Bearer" if self.auth == "bearer" else self.auth_name, self.secret))
        for name, secret in sent:
            yield name, secret
            # A header such as "Token abc…" may come back without its scheme.
            if " " in secret and not is_common(token := secret.rpartition(" ")[2]):
                yield name, token
        if self.auth == "bearer":
            yield "", in_base64(f"Bearer {self.secret}").rstrip("=")
        if self.auth == "basic" and self._is_key_as_username:
            yield "", self.auth_name
        if self.network and self.network.proxy_username:
            yield from _pair(self.network.proxy_username, self.network.proxy_password)

    @property
    def _is_key_as_username(self) -> bool:
        """Any other username is data that replies hold for good reason, such as who wrote a ticket."""
        is_long = len(self.auth_name) >= _SHORTEST_KEY_AS_USERNAME
        return "@" not in self.auth_name and (len(self.secret) <= 1 or (is_long and is_common(self.secret)))


def _pair(username: str, password: str) -> list[tuple[str, str]]:
    return [(username, password), ("Basic", in_base64(f"{username}:{password}").rstrip("="))]
