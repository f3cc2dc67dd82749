"""How often the documents binding gives the answer, and how often it gives nothing, beside plain BM25."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from skills_app.formats.documents.read import Document, checked
from skills_app.routing import passages, texts
from skills_app.routing.encoders import Encoder
from skills_app.routing.passage_search import Meanings, Search
from skills_app.spec import names
from skills_app.spec.skill import Skill, Tool

from . import catalogs, encoders, tables

Finder = Callable[[str], list[str]]


class Question(NamedTuple):
    text: str
    # None if the documents do not answer it.
    answer: str | None
    # Constants are chosen on half 0.
    half: int


class Trial(NamedTuple):
    title: str
    files: list[str]
    # For each half, documents that do not answer its questions.
    others: list[list[str]] | None
    questions: list[Question]


def main() -> None:
    encoder = encoders.Remembering(encoders.from_arguments(__doc__))
    for half, title in enumerate(("First half, for choosing constants", "Second half")):
        columns = ("Answer in three", "By words alone", "BM25", "None, with an answer", "None, without one")
        tables.header(title, "Questions", *columns, "The last, by words alone")
        for trial in trials():
            _report(trial, half, encoder)
    _report_routing(encoder)


def trials() -> Iterator[Trial]:
    folder = catalogs.shared("documents").parent
    written = _lines(folder / "documents/model_written.jsonl")
    for name in ("xquad_en", "cmrc_zh", "policy"):
        if name == "policy":
            files, others = [(folder / "desk/policy.md").read_text()], None
        else:
            found = _lines(folder / f"documents/{name}.jsonl")
            files = ["\n\n".join([f"# {it['title'].replace('_', ' ')}", *it["paragraphs"]]) for it in found]
            others = [files[1::2], files[::2]]
            asked = [(at, each) for at, it in enumerate(found) for each in it["questions"]]
            yield Trial(
                name, files, others, [Question(q["question"], q["answer"], at % 2) for at, q in asked]
            )
        for kind in ("reworded", "other language"):
            own = (each for each in written if (each["set"], each["kind"]) == (name, kind))
            questions = [
                Question(each["question"], each["answer"], (each["document"] if others else at) % 2)
                for at, each in enumerate(own)
            ]
            yield Trial(f"{name}, {kind}", files, others, questions)


def search_of(files: Sequence[str]) -> Search:
    uploaded = (checked(Document(f"{at}.md", text)) for at, text in enumerate(files))
    return Search(passages.of_files({each.name: each.text for each in uploaded}))


def _report(trial: Trial, half: int, encoder: Encoder) -> None:
    own = [each for each in trial.questions if each.half == half]
    answered = [each for each in own if each.answer]
    unanswered = own if trial.others else [each for each in own if not each.answer]
    finders = (*_finders(trial.files, encoder), _bm25(trial.files))
    results = [[find(each.text) for each in answered] for find in finders]
    hits = [
        fmean(
            any(str(q.answer).strip() in text for text in found)
            for q, found in zip(answered, each, strict=True)
        )
        for each in results
    ]
    elsewhere = _finders(trial.others[half], encoder) if trial.others else finders[:2]
    silent = [fmean(not find(each.text) for each in unanswered) for find in elsewhere]
    shares = (*hits, fmean(not found for found in results[0]), *silent)
    tables.row(trial.title, len(answered), *(f"{100 * each:.1f}" for each in shares))


def _report_routing(encoder: Encoder) -> None:
    """Adds documents to a catalog as skills without examples, and routes their questions and its messages."""
    policy = next(each for each in trials() if each.title == "policy, reworded")
    reworded = [each.text for each in policy.questions if each.answer and each.half]
    articles = [
        (
            it["title"].replace("_", " "),
            "\n\n".join(it["paragraphs"]),
            [q["question"] for q in it["questions"]],
        )
        for it in _lines(catalogs.shared("documents") / "xquad_en.jsonl")[1::2]
    ]
    sets = {"xquad_en": articles, "policy, reworded": [("Retail agent policy", policy.files[0], reworded)]}
    tables.header(
        "Beside clinc150", "Served, by title alone", "With the documents", "Others first, before", "After"
    )
    catalog = catalogs.load("clinc150")
    own = [each for each in catalog.labelled if each.skill][::10]
    for name, documents in sets.items():
        skills = [_skill(title, text) for title, text, _questions in documents]
        asked = [(skill.name, q) for skill, each in zip(skills, documents, strict=True) for q in each[2]]
        added = ([], [catalogs.edited(skill, tools=[]) for skill in skills], skills)
        before, titled, whole = (catalogs.fitted([*catalog.skills, *each], encoder) for each in added)
        served = (
            catalogs.percent(skill in [pick.name for pick in router.route(q).served] for skill, q in asked)
            for router in (titled, whole)
        )
        kept = (
            catalogs.percent(router.route(it.message).first == it.skill for it in own)
            for router in (before, whole)
        )
        tables.row(name, *(f"{each:.1f}" for each in (*served, *kept)))


def _skill(title: str, text: str) -> Skill:
    name = names.skill_name(title)
    return Skill(
        name=name,
        title=title,
        description=f"Use when someone asks a question that “{title}” answers.",
        references={"document.md": text},
        tools=[Tool.model_validate({"name": name, "binding": {"kind": "documents"}})],
    )


def _finders(files: Sequence[str], encoder: Encoder) -> tuple[Finder, Finder]:
    """Returns the product's search, and the same without an encoder."""
    search = search_of(files)
    meanings = Meanings.of(encoder.encode(search.sentences), encoder.name)

    def find(question: str) -> list[str]:
        likeness = meanings.likeness(encoder.encode([texts.plain(question)])[0])
        return [each.text for each in search.find(question, likeness)]

    return find, lambda question: [each.text for each in search.find(question)]


def _bm25(files: Sequence[str]) -> Finder:
    """Returns BM25 over words and pairs of Chinese characters, on the product's passages and headings.

    It always gives three.
    """
    found = search_of(files).passages
    counts = [Counter(_tokens(f"{each.heading} {each.text}")) for each in found]
    holding, usual = Counter(term for each in counts for term in each), fmean(each.total() for each in counts)
    lengths = [1.2 * (0.25 + 0.75 * each.total() / usual) for each in counts]

    def find(question: str) -> list[str]:
        rarity = {
            t: math.log(1 + (len(found) - holding[t] + 0.5) / (holding[t] + 0.5)) for t in _tokens(question)
        }
        scores = [
            sum(weight * own[t] * 2.2 / (own[t] + length) for t, weight in rarity.items() if t in own)
            for own, length in zip(counts, lengths, strict=True)
        ]
        return [found[at].text for at in sorted(range(len(found)), key=lambda at: -scores[at])[:3]]

    return find


def _tokens(text: str) -> list[str]:
    pairs = (a + b for run in re.findall(r"[\u3400-\u9fff]+", text) for a, b in pairwise(run))
    return [*re.findall(r"[a-z0-9]+", text.lower()), *pairs]


def _lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


if __name__ == "__main__":
    main()
