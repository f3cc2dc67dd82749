"""Documents that people write, such as Word files and PDFs, read as Markdown."""
