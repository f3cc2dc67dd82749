"""Respells pinyin, and characters mistyped for others of the same sound, as the catalog's Chinese words."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import accumulate, groupby, pairwise

import regex

_HAN = regex.compile(r"\p{Han}+")
_SYLLABLE = (
    r"(?:[zcs]h|[bpmfdtnlgkhrzcsw])(?:[aeio]ng|[aei]n|a[io]|ei|ou|[aeiou])"
    r"|(?:[zcs]h|[dtnlgkhrzcs])u(?:ang|an|ai|[aoin])|[bpmdtnljqx]i(?:ang|ong|an|ao|[aeu])"
    r"|[jqxy](?:ing|in|i|uan|ue|un|u)|y(?:[ao]ng|an|ao|ou|[aeo])|[nl](?:[uv]e|v)"
    r"|ang|an|ai|ao|en|er|ou|[aeo]"
)
_ONE_SYLLABLE = regex.compile(_SYLLABLE)
_LATIN_WORD = regex.compile(r"[a-z]+")
# Words with only spaces, apostrophes or tone numbers between them.
_LATIN_RUN = regex.compile(r"(?<![a-z\d@_])[a-z]+(?:[1-5]?[ ']?[a-z]+)*+(?:[1-5](?!\d))?(?![\d@_])")
_TONED = regex.compile("[āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜü]")
# Sounds that many speakers do not tell apart, and that input methods therefore accept for each other.
_BLURRED = regex.compile(r"(?<=[zcs])h|(?<=n)g(?![aeiou])")
_LONGEST_WORD, _LONGEST_SOUND, _LONGEST_SYLLABLE = 4, 24, 6
# Costs, beside a word's rarity in the catalog.
_FOR_A_BLUR, _FOR_AN_UNKNOWN_SYLLABLE = 3, 16
# Alone or among English words, a shorter one may well be English too: "like" reads as 立刻.
_SURELY_PINYIN = 6


class Speller:
    """Knows the words of some texts by their sound. Without Chinese among them, it changes nothing."""

    def __init__(self, own_texts: Iterable[str], common_texts: Iterable[str]) -> None:
        self._texts = list(own_texts)
        self._knows_chinese = any(_HAN.search(text) for text in self._texts if not text.isascii())
        self._texts += common_texts

    def respell(self, plain_message: str) -> str:
        if not self._knows_chinese:
            return plain_message
        mended = _HAN.sub(lambda run: self._mended(run[0]), plain_message)
        toneless = _TONED.sub(lambda vowel: _without_tone(vowel[0]), mended)
        english = [word for word in _LATIN_WORD.findall(toneless) if not _is_pinyin(word)]
        is_english = bool(english) and not _HAN.search(mended)
        read = _LATIN_RUN.sub(lambda run: self._in_characters(run[0], is_english=is_english), toneless)
        return mended if read == toneless else read

    def _in_characters(self, run: str, *, is_english: bool) -> str:
        """Respells each stretch of pinyin that holds one of the known words."""
        pieces, words = [], _LATIN_WORD.findall(run)
        for is_pinyin, group in groupby(
            words, lambda w: _is_pinyin(w) and not (is_english and w in self._latin)
        ):
            stretch = list(group)
            is_new = is_pinyin and not self._latin.issuperset(stretch)
            is_doubtful = is_english or (len(words) == 1 and len(run) < _SURELY_PINYIN - 1)
            read = self._read(stretch, _SURELY_PINYIN if is_doubtful else 0) if is_new else ""
            pieces.append(read or " ".join(stretch))
        return " ".join(pieces) if any(map(_HAN.search, pieces)) else run

    def _read(self, stretch: list[str], least_letters: int) -> str:
        """Returns the likeliest words with this sound, or "" if none of them is long enough."""
        letters, spaces = "".join(stretch), set(accumulate(map(len, stretch)))
        # For each place: the cost of reading up to it, where its last word starts, and that word.
        best: dict[int, tuple[float, int, str]] = {0: (0, 0, "")}
        for start in range(len(letters)):
            for end in (
                range(start + 1, min(start + _LONGEST_SOUND, len(letters)) + 1) if start in best else ()
            ):
                inner = [start, *(at for at in range(start + 1, end) if at in spaces), end]
                # A space always falls between two syllables.
                if all(_is_pinyin(letters[a:b]) for a, b in pairwise(inner)):
                    cost, word = self._word_for(letters[start:end], len(inner) - 1)
                    if word and best[start][0] + cost < best.get(end, (math.inf,))[0]:
                        best[end] = (best[start][0] + cost, start, word)
        words, end, is_sure = [], len(letters), False
        while end:
            _cost, start, word = best[end]
            is_sure |= not word.isascii() and len(word) > 1 and end - start >= least_letters
            words.append(word)
            end = start
        return "".join(reversed(words)) if is_sure else ""

    def _word_for(self, sound: str, least_characters: int) -> tuple[float, str]:
        found = [
            (self._costs[word] + _FOR_A_BLUR * (sound not in _sounds(word)), word)
            for word in self._by_sound.get(_blurred(sound), ())
            if len(word) >= least_characters
        ]
        if least_characters == 1 and _ONE_SYLLABLE.fullmatch(sound):
            found.append((_FOR_AN_UNKNOWN_SYLLABLE, sound))
        return min(found, default=(math.inf, ""))

    def _mended(self, run: str) -> str:
        """Replaces what sounds like a known word and differs from it in one character."""
        cuts = {0, *accumulate(map(len, _words(run)))}
        for size in range(_LONGEST_WORD, 1, -1):
            for start in range(len(run) - size + 1):
                typed = run[start : start + size]
                # A mistyped character does not join its neighbours in a word.
                if start in cuts and start + size in cuts and typed not in self._costs:
                    is_a_word = size < len(run) and cuts.isdisjoint(range(start + 1, start + size))
                    before, after = run[:start], run[start + size :]
                    run = before + self._meant_by(typed, before, after, is_a_word=is_a_word) + after
        return run

    def _meant_by(self, typed: str, before: str, after: str, *, is_a_word: bool) -> str:
        def known_pairs(word: str) -> int:
            text = before[-1:] + word + after[:1]
            return sum(text[at : at + 2] in self._pairs for at in range(len(text) - 1))

        alike = self._by_sound.get(_blurred("".join(map(_reading, typed))), ())
        near = [w for w in alike if len(w) == len(typed) and sum(map(str.__ne__, w, typed)) == 1]
        # A real word needs its neighbours' support too: 收获地址 is a slip, but 地质情况 is none.
        likelier = [word for word in near if known_pairs(word) > known_pairs(typed) + is_a_word]
        return min(likelier, key=lambda word: (self._costs[word], word), default=typed)

    @cached_property
    def _runs(self) -> list[str]:
        return [run for text in self._texts for run in _HAN.findall(text)]

    @cached_property
    def _pairs(self) -> set[str]:
        return {run[at : at + 2] for run in self._runs for at in range(len(run) - 1)}

    @cached_property
    def _costs(self) -> dict[str, float]:
        counts = Counter(word for run in self._runs for word in _words(run) if len(word) <= _LONGEST_WORD)
        # A short text, such as a keyword, is a word whether or not the dictionary has it.
        counts.update(run for run in self._runs if len(run) <= _LONGEST_WORD)
        total = counts.total()
        return {word: math.log(total / count) for word, count in counts.items()}

    @cached_property
    def _by_sound(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for word in self._costs:
            for sound in set(map(_blurred, _sounds(word))):
                found.setdefault(sound, []).append(word)
        return found

    @cached_property
    def _latin(self) -> frozenset[str]:
        return frozenset(word for text in self._texts for word in _LATIN_WORD.findall(text))


@lru_cache(maxsize=20_000)
def _is_pinyin(letters: str) -> bool:
    """Whether the letters divide into syllables. One pattern for it all could backtrack without end."""
    reached = {0}
    for start in range(len(letters)):
        if start in reached:
            ends = range(start + 1, min(start + _LONGEST_SYLLABLE, len(letters)) + 1)
            reached.update(end for end in ends if _ONE_SYLLABLE.fullmatch(letters, start, end))
    return len(letters) in reached


def _without_tone(vowel: str) -> str:
    return "v" if vowel in "ǖǘǚǜü" else unicodedata.normalize("NFD", vowel)[0]


def _blurred(sound: str) -> str:
    return _BLURRED.sub("", sound).replace("l", "n").replace("v", "u")


@lru_cache(maxsize=50_000)
def _words(run: str) -> tuple[str, ...]:
    import rjieba

    return tuple(rjieba.cut(run, False))


@lru_cache(maxsize=50_000)
def _sounds(word: str) -> frozenset[str]:
    """Returns the word's sound, and its characters' usual sounds: 银行 is yinhang, though 行 is xing."""
    from pypinyin import lazy_pinyin

    return frozenset(["".join(lazy_pinyin(word)), "".join(map(_reading, word))])


@cache
def _reading(character: str) -> str:
    from pypinyin import lazy_pinyin

    return lazy_pinyin(character)[0]
