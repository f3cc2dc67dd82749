"""The demo: a small shop's service, handlers and skills."""
