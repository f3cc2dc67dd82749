"""Escalations: holding a call for a supervisor, and their answer."""
