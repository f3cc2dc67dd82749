"""Importing OpenAPI descriptions."""
