"""A skill's reference files, cut into passages under their headings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from skills_app.spec.model_view import estimate_tokens
from skills_app.spec.skill import ExpectedPassage

from .words import fold

BETWEEN_HEADINGS = " › "

# A section's paragraphs are joined up to the first size. A run of lines is cut above the second,
# and a paragraph that its author wrote as one line above the third.
_JOINED_TOKENS, _MOST_TOKENS, _MOST_IN_ONE_LINE = 250, 400, 1_000
_LONGEST_HEADING = 300
_FRONTMATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?:-? .*\n)*+){1,50}---\n")
_MARKED = re.compile(r" {0,3}(#{1,6})\s+(\S.*?)(?:\s+#+)?\s*")
_RULE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
_TABLE_HEAD = re.compile(r"[^\n]{0,400}\|[^\n]{0,400}\n[ |:]{0,20}-[ |:-]{0,800}\n")
_SENTENCE_END = re.compile(
    # The end of a line is one too, unless the line was only wrapped.
    r"(?<=[^\u4e00-\u9fff,，]\n)(?![a-z])|(?<=\n)(?=[-*|\d])"
    r"|(?<=[。！？；])(?![”’」』）])|(?<=[^A-Z][.!?] )(?![a-z])"
)
_QUESTION_LABEL = re.compile(r"(?:Q|Question|问题?|問題?)\s?\d*\s?[:：.、]\s*")
_WORDS = r"[^。；;，,]{0,40}(?<![.:：])"
# Headings in text that has no marks for them, the widest first. They rank below Markdown's six levels.
_UNMARKED = [
    re.compile(rf"第[一二三四五六七八九十百\d]+[章部]{_WORDS}"),
    re.compile(rf"(?:第[一二三四五六七八九十百\d]+节|[一二三四五六七八九十]+、){_WORDS}"),
    re.compile(rf"\*\*[^*]{{1,80}}(?<![.。?？])\*\*|【{_WORDS}】"),
    re.compile(rf"(?:\*\*)?(?:{_QUESTION_LABEL.pattern}.+|(?![-*+>|] )[^。]+[?？](?:\*\*)?)"),
]


class Passage(NamedTuple):
    file: str
    # With those above it, the widest first.
    heading: str
    text: str

    def fits(self, expected: ExpectedPassage) -> bool:
        wanted = (expected.file, expected.heading, expected.text)
        return all(_squeezed(part) in _squeezed(own) for part, own in zip(wanted, self, strict=True))

    @property
    def own_heading(self) -> str:
        return self.heading.rpartition(BETWEEN_HEADINGS)[2]


def of_files(references: Mapping[str, str]) -> list[Passage]:
    return [passage for file, text in references.items() for passage in of_file(file, text)]


@lru_cache(maxsize=256)
def of_file(file: str, text: str) -> tuple[Passage, ...]:
    found = []
    for heading, body in _sections(_FRONTMATTER.sub("", text.replace("\r\n", "\n"))):
        paragraphs = (part for each in re.split(r"\n\s*\n", body) for part in _cut(each.strip("\n")))
        parts = joined((f"{each}\n\n" for each in paragraphs), _JOINED_TOKENS)
        found += [Passage(file, heading, each) for each in parts]
    return tuple(found)


def sentences(text: str, most_tokens: int) -> Iterator[str]:
    """Yields the text's sentences and lines with the space after each. One that is too long is cut."""
    for sentence in _SENTENCE_END.split(text):
        if estimate_tokens(sentence) <= most_tokens:
            yield sentence
        else:
            pieces = re.findall(r"[^\s，、]{0,30}[\s，、]|\S{1,30}", sentence)
            yield from map("".join, _groups(pieces, most_tokens))


def opening(text: str) -> str:
    """Returns the start of the text: a short sentence or two."""
    return joined(sentences(text, 30), 30)[0]


def joined(pieces: Iterable[str], most_tokens: int) -> list[str]:
    return [text for group in _groups(pieces, most_tokens) if (text := "".join(group).strip())]


def _squeezed(text: str) -> str:
    return "".join(fold(text).split())


def _groups(pieces: Iterable[str], most_tokens: int) -> Iterator[list[str]]:
    group, size = list[str](), 0
    for piece in pieces:
        tokens = estimate_tokens(piece)
        if group and size + tokens > most_tokens:
            yield group
            group, size = [], 0
        group.append(piece)
        size += tokens
    yield group


def _cut(paragraph: str) -> list[str]:
    """Cuts a long paragraph between sentences, and a long table between rows, each part under its head."""
    if (tokens := estimate_tokens(paragraph)) <= (_MOST_TOKENS if "\n" in paragraph else _MOST_IN_ONE_LINE):
        return [paragraph]
    if head := _TABLE_HEAD.match(paragraph):
        rows = paragraph[head.end() :].splitlines(keepends=True)
        if max(map(estimate_tokens, rows), default=tokens) <= _MOST_TOKENS:
            return [head[0] + each for each in joined(rows, _JOINED_TOKENS)]
    # Even parts, so that the last is no scrap.
    size = min(tokens // (tokens // _MOST_TOKENS + 1) + 50, _MOST_TOKENS)
    return joined(sentences(paragraph, size), size)


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Yields each heading with its text. A heading with nothing at all under it is its own text."""
    above: dict[int, str] = {}
    is_bare = False
    for level, lines in groupby(_levelled(text), key=lambda line: line[0]):
        if not level:
            if (body := "\n".join(line for _level, line in lines)).strip():
                yield BETWEEN_HEADINGS.join(above.values()), body
                is_bare = False
            continue
        for _level, heading in lines:
            if is_bare and level <= max(above):
                yield BETWEEN_HEADINGS.join(above.values()), above[max(above)]
            above, is_bare = {at: each for at, each in above.items() if at < level} | {level: heading}, True
    if is_bare:
        yield BETWEEN_HEADINGS.join(above.values()), above[max(above)]


def _levelled(text: str) -> list[tuple[int, str]]:
    """Returns each line with its level as a heading, which is 0 for plain text."""
    found, is_code = [(0, "")], False
    for line in text.split("\n"):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        bare, (last_level, last) = line.strip(), found[-1]
        is_start = bool(last_level or not last.strip())
        if is_code or len(bare) > _LONGEST_HEADING:
            found.append((0, line))
        elif marked := _MARKED.fullmatch(line):
            found.append((len(marked[1]), marked[2].strip("* ") or marked[2]))
        elif _RULE.fullmatch(line):
            if not is_start and len(last) <= _LONGEST_HEADING and (found[-2][0] or not found[-2][1].strip()):
                found[-1] = (1 if "=" in line else 2, last.strip())
            found.append((0, ""))
        else:
            level = next((at for at, pattern in enumerate(_UNMARKED, 7) if pattern.fullmatch(bare)), 0)
            label = _QUESTION_LABEL.match(bare := bare.strip("*"))
            # The end of a wrapped sentence is no heading.
            if level and (is_start or label or last.rstrip().endswith(tuple(".。!！"))):
                found.append((level, bare[label.end() :].strip("* ") or bare if label else bare))
            else:
                found.append((0, line))
    return found
