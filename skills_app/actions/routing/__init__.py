"""Routing's stored side: encoders, indexes, real messages, previews and lint."""
