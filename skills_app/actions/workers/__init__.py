"""Waking workers, the jobs that they claim, and which processes are running."""
