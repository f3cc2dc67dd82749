"""Starts `mcp_server.py`, and holds a result with a block of every kind."""

import base64
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

PNG, WAV, PDF = b"\x89PNG\r\n\x1a\n\xff\xfe", b"RIFF\x00\xff", b"%PDF-\x80"
TEXT = {"type": "text", "text": "Here is 库存."}
IMAGE = {"type": "image", "data": base64.b64encode(PNG).decode(), "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": base64.b64encode(WAV).decode(), "mimeType": "audio/wav"}
NOTES = {"type": "resource", "resource": {"uri": "file:///a.md", "mimeType": "text/markdown", "text": "# A"}}
_BLOB = {"uri": "file:///bills/b.pdf", "mimeType": "application/pdf", "blob": base64.b64encode(PDF).decode()}
BILL = {"type": "resource", "resource": _BLOB}
LINK = {"type": "resource_link", "uri": "https://example.com/c", "name": "c", "description": "More"}
EVERY_KIND = [TEXT, IMAGE, AUDIO, NOTES, BILL, LINK]


@contextmanager
def mcp_upstream(python=sys.executable):
    """Gives the server's address."""
    command = [python, "-P", str(Path(__file__).with_name("mcp_server.py"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()
