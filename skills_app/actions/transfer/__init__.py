"""Importing and exporting skills. The file formats themselves are in `skills_app.formats`."""
