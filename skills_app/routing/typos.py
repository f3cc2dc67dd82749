"""Respells slips of the finger in Latin letters, such as two that are swapped, as the catalog's words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

# A shorter word is one slip away from too many others.
_WORD = re.compile(r"(?<![\w@./'-])[a-z]{5,24}(?![\w@/'-])", re.ASCII)
_KNOWN_WORD = re.compile(r"[a-z]+")


class Typos:
    """It mends only slips that seldom give another word, since it has no dictionary to tell the two apart."""

    def __init__(self, own_texts: Iterable[str], common_texts: Iterable[str]) -> None:
        self._counts = Counter(_KNOWN_WORD.findall(" ".join(own_texts)))
        self._known = {*self._counts, *_KNOWN_WORD.findall(" ".join(common_texts))}

    def respell(self, plain_message: str) -> str:
        return _WORD.sub(lambda found: self._meant.get(found[0], found[0]), plain_message)

    @cached_property
    def _meant(self) -> dict[str, str]:
        # The commonest word comes last, and so wins a slip that two words share.
        words = sorted(self._counts, key=lambda word: (self._counts[word], word))
        return {slip: word for word in words for slip in _slips(word) if slip not in self._known}


def _slips(word: str) -> Iterator[str]:
    if not 5 <= len(word) <= 24:
        return
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        yield before + letter + letter + after
        yield before + after[:1] + letter + after[1:]
        # Without a consonant, "playing" and "spending" are other words.
        if len(word) > 5 and (letter == before[-1] or (after and letter in "aeiou")):
            yield before + after
