"""A test case's earlier messages as text, for a form's box or a spreadsheet's cell.

Each message starts a line with its speaker, as in "User: Book a table". Other lines continue the one above.
"""

import re
from collections.abc import Sequence
from typing import Literal

from . import limits
from .problems import InputError, _, problem
from .skill import EarlierMessage

_WRITTEN = {"user": ("User: ", "用户："), "agent": ("Agent: ", "智能体：")}
_SPEAKER = re.compile(
    r"(?:(user|customer|用户|顾客|客户)|agent|assistant|bot|智能体|助手|客服|机器人) ?[:：]", re.IGNORECASE
)


def write(earlier: Sequence[EarlierMessage], chinese: bool = False) -> str:
    # The indent keeps a line of the message from being read as a speaker.
    return "\n".join(_WRITTEN[each.role][chinese] + "\n  ".join(each.text.splitlines()) for each in earlier)


def read(text: str) -> list[EarlierMessage]:
    """Reads what `write` wrote or a person typed. If no line names a speaker, each is a user's message."""
    lines = text.strip().splitlines()
    is_labelled = any(map(_SPEAKER.match, lines))
    said: list[tuple[Literal["user", "agent"], list[str]]] = []
    for line in lines:
        if speaker := _SPEAKER.match(line):
            said.append(("user" if speaker[1] else "agent", [line[speaker.end() :]]))
        elif is_labelled and said:
            said[-1][1].append(line.removeprefix("  "))
        else:
            said.append(("user", [line]))
    messages = [(role, whole) for role, parts in said if (whole := "\n".join(parts).strip())]
    if len(messages) > limits.EARLIER_MESSAGES:
        template = _("A conversation can hold at most %(limit)s earlier messages.")
        raise InputError(problem(template, "earlier", limit=limits.EARLIER_MESSAGES))
    if any(len(whole) > limits.MESSAGE_CHARACTERS for _role, whole in messages):
        raise InputError(problem(_("A message can hold at most 8,000 characters."), "earlier"))
    return [EarlierMessage(role=role, text=whole) for role, whole in messages]
