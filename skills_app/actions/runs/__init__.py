"""Runs: starting, claiming and resuming them, and recording how they went."""
