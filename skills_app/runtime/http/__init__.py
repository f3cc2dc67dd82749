"""Outbound HTTP: the client, credentials, and the reading of replies."""
