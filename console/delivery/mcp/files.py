"""A result as MCP content: its JSON, an upstream server's blocks, and files that a client would not fetch."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin
from uuid import UUID

from mcp.types import EmbeddedResource, ResourceLink, TextContent
from pydantic import TypeAdapter, ValidationError
from starlette.requests import Request

from console.delivery import database
from skills_app.actions.runs import context
from skills_app.runtime import files
from skills_app.runtime.results import BLOCKS
from skills_app.spec import jsontext, limits
from skills_app.spec.jsontext import JsonObject

_MOST_FILES = 20
# The revision that brought links. Clients before it send no version, or an older one.
_LINKS_SINCE = "2025-06-18"
_BLOCK: TypeAdapter[Any] = TypeAdapter(TextContent | EmbeddedResource | ResourceLink)


def text(value: Any) -> JsonObject:
    return {"type": "text", "text": jsontext.as_text(value)}


@dataclass
class Content:
    agent_id: int
    request: Request
    _room: int = limits.REPLY_BYTES
    _files_left: int = _MOST_FILES

    async def of(self, result: Any) -> list[JsonObject]:
        match result:
            case {"_content": [_first, *_others]}:
                rest = {name: value for name, value in result.items() if name != BLOCKS}
                blocks = await self.of(rest) if rest else []
                for each in result[BLOCKS]:
                    blocks += self._as_it_came(each) or await self._files_in(each) or [text(each)]
                return blocks
        return [text(result), *await self._files_in(result)]

    @property
    def _takes_links(self) -> bool:
        return self.request.headers.get("mcp-protocol-version", "") >= _LINKS_SINCE

    def _as_it_came(self, block: Any) -> list[JsonObject]:
        """Returns the block, unless shaping or paging has left too little of it."""
        with suppress(ValidationError):
            if _BLOCK.validate_python(block, by_name=False).type != "resource_link" or self._takes_links:
                return [block] if "type" in block else []
        return []

    async def _files_in(self, value: Any) -> list[JsonObject]:
        found = list(files.references(value))[: self._files_left]
        self._files_left -= len(found)
        is_resource = isinstance(value, dict) and value.keys() == {"file", "uri"}
        uri = str(value["uri"]) if is_resource else ""
        return [block for each in found if (block := await self._file(*each, uri))]

    async def _file(self, described: JsonObject, run_id: UUID, file_id: UUID, uri: str) -> JsonObject | None:
        """Returns pictures, sounds and embedded resources whole while they fit, and else a link."""
        media_type, size = described["media_type"], described["size"]
        kind = "image" if media_type in files.PICTURES else "audio" if media_type.startswith("audio/") else ""
        if (kind or uri) and size <= self._room:
            if not (found := await database.read(context.find_agent_file, self.agent_id, run_id, file_id)):
                return None
            self._room -= len(found.content)
            data = b64encode(found.content).decode()
            if uri:
                return {"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "blob": data}}
            return {"type": kind, "data": data, "mimeType": media_type}
        link = {"uri": urljoin(str(self.request.url), described["url"]), "mimeType": media_type, "size": size}
        name = str(described.get("name", "file"))
        return {"type": "resource_link", "name": name, **link} if self._takes_links else None
