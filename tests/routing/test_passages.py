from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills_app.formats.documents.read import read
from skills_app.routing import passages, texts
from skills_app.routing.index import Index, fit
from skills_app.routing.passage_search import Meanings, Search
from skills_app.routing.router import Router
from skills_app.spec.model_view import estimate_tokens
from tests.support import builders

SAMPLES = Path(__file__).parents[1] / "formats" / "documents"
ENGLISH, CHINESE = (
    read((SAMPLES / f"policy_{each}.html").read_bytes(), "a.html").text for each in ("en", "zh")
)
TOOLS = [{"name": "policy", "binding": {"kind": "documents"}}]


def cut(text):
    return [each[1:] for each in passages.of_file("a.md", text)]


def test_headings_are_found_with_and_without_marks():
    assert cut("---\ntitle: x\n---\nShop\n====\n\n## Code\n```\n# no heading\n```") == [
        ("Shop › Code", "```\n# no heading\n```")
    ]
    assert cut("第一章 售后\n一、退货\n七天内可退。\n问：运费谁出\n答：买家。") == [
        ("第一章 售后 › 一、退货", "七天内可退。"),
        ("第一章 售后 › 一、退货 › 运费谁出", "答：买家。"),
    ]
    assert cut("Is it free?\nYes.\nIs it far?\nNo.") == [("Is it free?", "Yes."), ("Is it far?", "No.")]


def test_each_part_of_a_long_table_has_its_head():
    head = "| Town | Fee |\n| --- | --- |\n"
    parts = [text for _heading, text in cut(head + "".join(f"| Town {n} | {n} |\n" for n in range(300)))]
    assert len(parts) > 3
    assert all(each.startswith(head) for each in parts)
    assert sum(each.count("| Town ") - 1 for each in parts) == 300


_PIECES = [
    "# ",
    "## ",
    "\n",
    "\n\n",
    "word ",
    "End. ",
    "字" * 300,
    "。",
    "why?",
    "**",
    "| ",
    "---",
    "x" * 900,
    "```",
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(_PIECES), max_size=40).map("".join))
def test_no_word_is_lost_and_no_passage_is_too_long(text):
    found = passages.of_file("a.md", text)
    kept = "".join(each.heading + each.text for each in found)
    assert all(kept.count(letter) >= text.count(letter) for letter in "wE字x")
    assert all(0 < estimate_tokens(each.text) <= 1_000 and passages.opening(each.text) for each in found)
    assert len(Search(found).find("word 字")) <= 3


@pytest.mark.parametrize(
    ("document", "question", "heading"),
    [
        (ENGLISH, "How long do refunds take?", "Returns"),
        (CHINESE, "頭盔可以退貨嗎", "退货"),
        (ENGLISH, "What is the capital of Peru?", None),
        (CHINESE, "明天会下雨吗", None),
        (ENGLISH, "the ?", None),
    ],
)
def test_words_alone_find_a_passage_or_none(document, question, heading):
    found = Search(passages.of_file("a.md", document)).find(question)
    assert next((each.own_heading for each in found), None) == heading


@pytest.mark.parametrize(
    ("document", "question", "heading"),
    [
        (ENGLISH, "Can I get my money back?", "Returns"),
        (ENGLISH, "车架保修几年？", "Warranty"),
        (CHINESE, "How much is shipping to an island?", "配送"),
        (ENGLISH, "Who painted the Mona Lisa?", None),
        (CHINESE, "恐龙为什么灭绝", None),
    ],
)
def test_meaning_finds_it_in_other_words_and_languages(remembering_model, document, question, heading):
    search = Search(passages.of_file("a.md", document))
    meanings = Meanings.of(remembering_model.encode(search.sentences), remembering_model.name)
    found = search.find(question, meanings.likeness(remembering_model.encode([texts.plain(question)])[0]))
    assert next((each.own_heading for each in found), None) == heading


def test_references_without_the_binding_do_not_reach_the_router():
    assert texts.of_skill(builders.skill(references={"a.md": ENGLISH})) == texts.of_skill(builders.skill())


def test_headings_and_questions_draw_messages_and_leave_others_theirs(remembering_model):
    document = ENGLISH + "\n## Can I test ride a bike first?\n\nYes.\n\n## Cancel an order\n\nUntil it ships."
    examples = ["Cancel my order", "I want to cancel order 123", "Please stop my purchase"]
    skills = [
        builders.skill("policy", title="Shop policy", references={"a.md": document}, tools=TOOLS),
        builders.skill("cancel", description="Cancels an order.", examples=examples),
    ]
    router = Router(skills, Index.from_bytes(fit(skills, remembering_model).to_bytes()), remembering_model, 3)
    asked = ("could I try riding one before buying", "what warranty do you give", "cancel an order for me")
    assert [router.route(each).first for each in asked] == ["policy", "policy", "cancel"]
