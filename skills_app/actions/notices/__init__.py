"""Notices: creating them, a person's inbox, and sending them by email and webhook."""
