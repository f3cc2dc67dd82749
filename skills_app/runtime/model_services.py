"""The address and key of an OpenAI-compatible service, for chat and for embeddings."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from .http import client
from .http.endpoints import Endpoint

_API_VERSION = re.compile(r"\?api-version=([\w.-]+)\Z", re.ASCII)
_OPERATION = re.compile(r"/(?:chat/completions|embeddings)/?\Z")


@dataclass(frozen=True)
class ServiceAddress:
    base_url: str
    # Only Azure OpenAI has one.
    api_version: str = ""

    @classmethod
    def parse(cls, url: str) -> "ServiceAddress":
        """Reads a base URL, or an operation's whole address as providers show it. Raises ValueError."""
        version = _API_VERSION.search(url)
        base_url = _OPERATION.sub("", _API_VERSION.sub("", url))
        if not client.is_base_url(base_url):
            raise ValueError(url)
        return cls(base_url, version[1] if version else "")

    def __str__(self) -> str:
        return f"{self.base_url}?api-version={self.api_version}" if self.api_version else self.base_url

    @property
    def query(self) -> list[tuple[str, str]]:
        return [("api-version", self.api_version)] if self.api_version else []

    def endpoint(self, model: str, key: str) -> Endpoint:
        if not self.api_version:
            return Endpoint(self.base_url, "bearer" if key else "none", secret=key)
        base_url = self.base_url.rstrip("/")
        # Given only the resource, Azure's own client takes the model's name for the deployment's.
        if urlsplit(base_url).path in ("", "/openai"):
            base_url = f"{base_url.removesuffix('/openai')}/openai/deployments/{quote(model, safe='')}"
        return Endpoint(base_url, "header" if key else "none", "api-key", key)
