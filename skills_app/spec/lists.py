"""Lists as people type and paste them."""

import re

_SEPARATORS = re.compile(r"[,，、;；\t\r\n]")


def split_words(text: str) -> list[str]:
    """Splits keywords or tags at every separator."""
    return _tidy(_SEPARATORS.split(text))


def split_lines(text: str) -> list[str]:
    return _tidy(text.splitlines())


def split_phrases(text: str) -> list[str]:
    """Splits example phrases.

    Sentences hold commas of their own, so only a lone line with one of 、;； is read as a list.
    """
    return split_choices(text) if re.search("[、;；\t]", text) else split_lines(text)


def split_choices(text: str) -> list[str]:
    """Splits choices by line, commas and all. Only a lone line is split at every separator."""
    return split_lines(text) if "\n" in text else split_words(text)


def _tidy(items: list[str]) -> list[str]:
    return [item.strip() for item in items if item.strip()]
