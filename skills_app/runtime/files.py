"""A reply that is no text, and the reference that stands for it in a result."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from skills_app.spec.jsontext import JsonObject

ANY_TYPE = "application/octet-stream"
# What every browser and model can show.
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MEDIA_TYPE = re.compile(r"[a-z0-9][\w.+-]{0,99}/[a-z0-9][\w.+-]{0,99}", re.ASCII)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PATH = re.compile(rf"/api/v1/runs/({_UUID})/files/({_UUID})\Z")
_NAME_CHARACTERS = 200


@dataclass
class File:
    """Its type and name come from outside, so they are made fit for a header and a disk."""

    content: bytes = field(repr=False)
    media_type: str = ANY_TYPE
    name: str = ""

    def __post_init__(self) -> None:
        media_type = self.media_type.partition(";")[0].strip().lower()
        self.media_type = media_type if _MEDIA_TYPE.fullmatch(media_type) else ANY_TYPE
        name = re.split(r"[/\\]", self.name)[-1].replace("\u3000", " ")
        self.name = "".join(filter(str.isprintable, name))[-_NAME_CHARACTERS:].strip(". ")


def path_of(run_id: UUID, file_id: UUID) -> str:
    return f"/api/v1/runs/{run_id}/files/{file_id}"


def is_file(result: Any) -> bool:
    return isinstance(result, dict) and list(result) == ["file"] and any(references(result))


def references(result: Any) -> Iterator[tuple[JsonObject, UUID, UUID]]:
    """Yields the description of each file in a result, with the ids of its run and of the file."""
    match result:
        case {"url": str(url), "media_type": str(), "size": int()} if found := _PATH.search(url):
            yield result, UUID(found[1]), UUID(found[2])
        case dict() | list():
            for each in result.values() if isinstance(result, dict) else result:
                if isinstance(each, dict | list):
                    yield from references(each)
