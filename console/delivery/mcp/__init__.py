"""The catalog and the calls over the Model Context Protocol.

Pages import this module, so it holds only what they share with the server, and never imports the SDK.
"""

import json
from typing import Any

META_PREFIX = "skill-console/"
CONTEXT_HEADER, SESSION_HEADER = "Skill-Context", "Skill-Session"


def visible_json(value: Any) -> str:
    """Returns the value as JSON, escaping what a reader could not see or a terminal would obey."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)
