"""Enforcing guards: their verdicts, their look-ups, and the facts of a session."""
