"""The files in a result as MCP content, for a client that would not fetch their addresses itself."""

from base64 import b64encode
from itertools import islice
from typing import Any
from urllib.parse import urljoin

from starlette.requests import Request

from console.delivery import database
from skills_app.actions.runs import context
from skills_app.runtime import files
from skills_app.spec import limits
from skills_app.spec.jsontext import JsonObject

_MOST_FILES = 20
# The revision that brought links. Clients before it send no version, or an older one.
_LINKS_SINCE = "2025-06-18"


async def content_for(result: Any, agent_id: int, request: Request) -> list[JsonObject]:
    """Returns pictures and sounds whole while they fit, and a link to any other file."""
    blocks, room = [], limits.REPLY_BYTES
    for described, run_id, file_id in islice(files.references(result), _MOST_FILES):
        media_type, size = described["media_type"], described["size"]
        kind = "image" if media_type in files.PICTURES else "audio" if media_type.startswith("audio/") else ""
        if kind and size <= room:
            found = await database.read(context.find_agent_file, agent_id, run_id, file_id)
            if found:
                room -= len(found.content)
                blocks.append(
                    {"type": kind, "data": b64encode(found.content).decode(), "mimeType": media_type}
                )
        elif request.headers.get("mcp-protocol-version", "") >= _LINKS_SINCE:
            link = {
                "uri": urljoin(str(request.url), described["url"]),
                "name": str(described.get("name", "file")),
            }
            blocks.append({"type": "resource_link", **link, "mimeType": media_type, "size": size})
    return blocks
