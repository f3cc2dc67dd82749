"""A conversation's turns, and what routing remembers from one to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

# Each skill that the conversation may be about, with its chance. It is stored as JSON.
Memory = dict[str, float]


@dataclass(frozen=True)
class Turn:
    """A user's message, with what the agent did since the one before."""

    message: str
    last_reply: str = ""
    # The skills whose tools it called, the latest first.
    called: Sequence[str] = ()
    # The skills that have a run waiting for the user's answer.
    waiting: Sequence[str] = ()
