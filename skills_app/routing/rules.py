"""Keywords, negative keywords and patterns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from skills_app.spec import patterns
from skills_app.spec.skill import Skill

from .words import fold, tokens

_Spelling = tuple[str, ...]
_HYPHEN = re.compile(r"(?<=\w)[-‐](?=\w)")
_NOT_ASCII = re.compile(r"\\[\x00-\x7f]|\\?([^\x00-\x7f])")
_PATTERNS_TRIED_TOGETHER = 32


@dataclass(frozen=True)
class Hit:
    skill: str
    cause: Literal["keyword", "pattern", "veto"]
    rule: str


def matches(keyword: str, message: str) -> bool:
    return any(_Keywords([Hit("", "keyword", keyword)]).found_in(message))


class Rules:
    def __init__(self, skills: Sequence[Skill]) -> None:
        self._vetoes = _Keywords(Hit(s.name, "veto", word) for s in skills for word in s.negative_keywords)
        self._keywords = _Keywords(Hit(s.name, "keyword", word) for s in skills for word in s.keywords)
        self._patterns = _Patterns(Hit(s.name, "pattern", pattern) for s in skills for pattern in s.patterns)

    def hits(self, message: str) -> dict[str, Hit]:
        """Returns each matching skill's veto, or else its first keyword, or else a pattern."""
        found: dict[str, Hit] = {}
        for rules in (self._vetoes, self._keywords, self._patterns):
            for hit in rules.found_in(message):
                found.setdefault(hit.skill, hit)
        return found


class _Keywords:
    """Finds keywords by the message's own words, so that the number of keywords costs nothing."""

    def __init__(self, hits: Iterable[Hit]) -> None:
        self._by_spelling: dict[_Spelling, list[Hit]] = defaultdict(list)
        self._lengths_by_first_token: dict[str, set[int]] = defaultdict(set)
        for hit in hits:
            for spelling in _keyword_spellings(hit.rule):
                self._by_spelling[spelling].append(hit)
                self._lengths_by_first_token[spelling[0]].add(len(spelling))

    def found_in(self, message: str) -> Iterator[Hit]:
        if not self._by_spelling:
            return
        stretches = dict.fromkeys(
            spelling[start : start + length]
            for spelling in _spellings(message)
            for start, token in enumerate(spelling)
            for length in sorted(self._lengths_by_first_token.get(token, ()), reverse=True)
        )
        for stretch in stretches:
            yield from self._by_spelling.get(stretch, ())


def _spellings(text: str) -> list[_Spelling]:
    """Returns the text's spellings.

    A hyphen may be a space or nothing: "wi-fi" is both "wi fi" and "wifi".
    """
    folded = fold(text)
    return [
        spelling for spelling in map(tokens, dict.fromkeys([folded, _HYPHEN.sub("", folded)])) if spelling
    ]


_keyword_spellings = lru_cache(maxsize=100_000)(_spellings)


class _Patterns:
    """Tries patterns in bundles, since most messages match none, and only so many stay compiled."""

    def __init__(self, hits: Iterable[Hit]) -> None:
        usable = [(hit, pattern) for hit in hits if (pattern := _tolerant(hit.rule))]
        self._bundles = []
        for start in range(0, len(usable), _PATTERNS_TRIED_TOGETHER):
            members = usable[start : start + _PATTERNS_TRIED_TOGETHER]
            any_of = "|".join(f"(?:{pattern})" for _hit, pattern in members)
            self._bundles.append((any_of if patterns.is_valid(any_of) else "", members))

    def found_in(self, message: str) -> Iterator[Hit]:
        if not self._bundles:
            return
        texts = {message.encode(errors="replace").decode(), fold(message)}
        for any_of, members in self._bundles:
            if any(patterns.search(any_of, text) for text in texts):
                yield from (hit for hit, each in members if any(patterns.search(each, t) for t in texts))


@lru_cache(maxsize=20_000)
def _tolerant(pattern: str) -> str:
    """Returns a pattern that matches as written or folded, in any case.

    It is empty for one that cannot run, as a draft may hold.
    """
    if not (pattern.strip() and patterns.is_valid(pattern)):
        return ""
    if re.search(r"\\Q(?!.*\\E)", pattern, re.DOTALL) and patterns.is_valid(pattern + r"\E"):
        # Left open, the quotation would swallow what is joined to it.
        pattern += r"\E"
    folded = _NOT_ASCII.sub(lambda match: re.escape(fold(match[1])) if match[1] else match[0], pattern)
    either = f"(?i:{pattern})|(?i:{folded})"
    return either if folded not in (pattern, "") and patterns.is_valid(either) else f"(?i){pattern}"
