"""The embedded broker: kombu's filesystem transport, made safe for readers and writers at once."""

import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils import json

# The folder of waiting messages, within the home.
MESSAGES = Path("broker", "messages")


class Channel(filesystem.Channel):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.folder = Path(self.data_folder_in)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _put(self, queue: str, payload: Any, **options: Any) -> None:  # type: ignore[override]
        # The stock transport writes in place, where a reader can find half a message.
        staged = self.folder / f"{time.time_ns()}_{uuid.uuid4().hex}.partial"
        staged.write_text(json.dumps(payload))
        staged.rename(staged.with_suffix(f".{queue}.msg"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for message in sorted(self.folder.glob(f"*.{queue}.msg")):
            try:
                content = message.read_bytes()
                # Of several readers, only the one that deletes the file has the message.
                message.unlink()
                return json.loads(content)
            except (FileNotFoundError, ValueError):
                continue
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        # Celery looks whether it should stop only between these waits, and asks for 2 seconds.
        super().drain_events(connection, timeout=timeout and min(timeout, 0.2))
