"""Backing up and restoring the database, in a format that SQLite and PostgreSQL share."""
