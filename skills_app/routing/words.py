"""One spelling for texts that differ only in case, width or Chinese script, and the words in them."""

import unicodedata
from collections import Counter
from functools import cache

import regex
from opencc import OpenCC

# Scripts that put no space between words, or, like Korean, join particles to them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_TOKEN = regex.compile(rf"(?V1)[a-z](?:\+\+|#)|{_LETTER}+|[^\s\p{{Pd}}_]")
_RUN = regex.compile(rf"(?V1)({_LETTER}+)|({_UNSPACED}+)")
_LATIN_WORD = regex.compile(r"(?<![a-zA-Z0-9])[a-zA-Z]")
_HAN = regex.compile(r"\p{Han}")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cs}\p{Variation_Selector}]")
# Regional spellings that OpenCC keeps apart, since each is also a simplified character.
_VARIANTS = {"著": "着", "妳": "你", "帐": "账"}


def fold(text: str) -> str:
    return simplified(fold_case_and_width(text))


def fold_case_and_width(text: str) -> str:
    if text.isascii():
        return text.lower()
    narrowed = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    # Turkish İ would otherwise keep its dot as a mark of its own.
    return unicodedata.normalize("NFKC", narrowed.replace("İ", "i").casefold()).replace("’", "'")


def simplified(text: str) -> str:
    # A character at a time, so that a keyword is spelled the same alone and inside a sentence.
    return text if text.isascii() else _HAN.sub(lambda match: _simplified_character(match[0]), text)


def tokens(folded: str) -> tuple[str, ...]:
    """Splits into whole words, single characters of unspaced scripts, and signs.

    Spaces and hyphens only divide.
    """
    return tuple(_TOKEN.findall(folded))


def runs(folded: str) -> list[tuple[str, str]]:
    """Returns pairs of which one half is empty: a whole word, or a stretch of an unspaced script."""
    return _RUN.findall(folded)


def script(folded: str) -> str:
    """Returns the writing system of most of the text, such as LATIN or CJK, or "" if it has no letters."""
    if folded.isascii():
        return "LATIN" if _LATIN_WORD.search(folded) else ""
    found = Counter[str]()
    for word, unspaced in runs(folded):
        if (first := (word or unspaced)[0]).isalpha():
            found[unicodedata.name(first, "").partition(" ")[0]] += len(unspaced) or 1
    return max(found, key=found.__getitem__, default="")


@cache
def _simplified_character(character: str) -> str:
    # Twice, since a few results are themselves traditional forms.
    converted: str = _converter().convert(_converter().convert(character))
    return _VARIANTS.get(converted, converted)


@cache
def _converter() -> OpenCC:
    return OpenCC("t2s")
