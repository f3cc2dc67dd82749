"""Documents as people have them, read as Markdown. The samples were written for these tests."""

import io
import zlib
from pathlib import Path

import pytest
from PIL import Image

from skills_app.formats.documents import process
from skills_app.formats.documents.read import read, read_pasted
from skills_app.formats.sheets import grids
from skills_app.routing import passages
from skills_app.spec import limits
from skills_app.spec.problems import InputError, TooLarge

SAMPLES = Path(__file__).parent / "documents"
FAQ = [
    ["Question", "Answer"],
    ["Do you deliver?", "Yes, for 5 euros."],
    ["Opening hours", "9 to 6.\nNot Sundays."],
]
FAQ_TEXT = "## Do you deliver?\n\nYes, for 5 euros.\n\n## Opening hours\n\n9 to 6.\nNot Sundays.\n"


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Saves starting a process for each sample."""
    monkeypatch.setattr(process, "run", lambda reader, *arguments: reader(*arguments))


def sample(name):
    return read((SAMPLES / name).read_bytes(), name).text


def picture(kind):
    Image.new("L", (40, 40)).save(content := io.BytesIO(), kind)
    return content.getvalue()


@pytest.mark.parametrize("name", ["policy_en.docx", "policy_en.html", "policy_en.pdf"])
def test_headings_paragraphs_and_tables_are_kept(name):
    returns, delivery, warranty = passages.of_file(name, sample(name))
    assert returns.heading == "Harbour Bikes policy › Returns"
    assert "still in its original box and that you have kept the receipt. We refund" in returns.text
    assert returns.text.endswith("working days.\n\nHelmets cannot be returned.")
    assert delivery.text == "| Zone | Fee |\n| --- | --- |\n| Mainland | 12 euros |\n| Islands | 25 euros |"
    # Chromium draws a PDF's bullets as shapes.
    assert warranty.text.endswith(
        "\nTyres are not covered." if "pdf" in name else "\n- Tyres are not covered."
    )


def test_a_chinese_pdf_has_its_lines_joined_and_its_footers_dropped():
    assert sample("policy_zh.pdf").split() == sample("policy_zh.html").split()


def test_a_page_keeps_its_folded_questions_and_loses_its_furniture():
    page = (
        '<meta charset="gb2312"><nav>首页</nav><script>go()</script>'
        "<details><summary>能开发票吗</summary>能。</details>"
    )
    assert read(page.encode("gbk"), "faq.htm").text == "###### 能开发票吗\n\n能。\n"


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_a_sheet_of_questions_gives_a_heading_for_each(kind):
    assert read(grids.to_file({"FAQ": FAQ}, kind), f"faq.{kind}").text == FAQ_TEXT


def test_a_sheet_keeps_its_categories_and_other_columns():
    rows = "常见问题\n分类;答案;问题;备注\n配送;三天。;多久到;偏远地区除外\n配送;五元。;运费多少;\n"
    found = passages.of_file("f", read(rows.encode("gbk"), "f.csv", "gb18030").text)
    assert [each[1:] for each in found if each.heading] == [
        ("配送 › 多久到", "三天。\n\n备注: 偏远地区除外"),
        ("配送 › 运费多少", "五元。"),
    ]


def test_pasted_cells_are_questions_or_a_table():
    assert read_pasted("Is it free?\tYes.\nIs it far?\tNo.", "").text.startswith("## Is it free?\n\nYes.")
    assert read_pasted("Size\tPrice\nS|M\t5", "").text == "| Size | Price |\n| --- | --- |\n| S\\|M | 5 |\n"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("scan.pdf", lambda: picture("PDF"), "probably a scan"),
        ("locked.pdf", (SAMPLES / "locked.pdf").read_bytes, "locked with a password"),
        ("cut.pdf", lambda: (SAMPLES / "policy_en.pdf").read_bytes()[:900], "damaged"),
        ("old.doc", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "Save it as .docx"),
        ("photo.png", lambda: picture("PNG"), "Use Word"),
        ("renamed.docx", lambda: b"plain words", "Use Word"),
        ("deep.html", lambda: b"<div>" * 3000, "Use Word"),
        ("empty.txt", lambda: b" \n", "no text"),
        ("gbk.txt", lambda: "退货".encode("gbk") * 3, "choose its text encoding"),
        ("long.md", lambda: b"word " * 250_000, "at most 1 MB"),
        ("huge.pdf", lambda: bytes(limits.IMPORT_BYTES + 1), "at most 20 MB"),
    ],
)
def test_what_cannot_be_read_is_told_why(name, content, words):
    with pytest.raises(InputError, match=words):
        read(content(), name)


def test_a_pdf_with_too_many_pages_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "PDF_PAGES", 2)
    with pytest.raises(InputError, match="at most 2 pages"):
        sample("policy_en.pdf")


def one_page_pdf(drawing, repeats):
    packer = zlib.compressobj(1)
    packed = b"".join(packer.compress(drawing) for _ in range(repeats)) + packer.flush()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R>>",
        b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(packed), packed),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


@pytest.mark.parametrize(
    ("limit", "most", "megabytes"),
    [("DOCUMENT_SECONDS", 2, 20), ("DOCUMENT_MEMORY", 150 * limits.MEGABYTE, 200)],
)
def test_a_small_file_that_unpacks_to_endless_work_is_refused(monkeypatch, limit, most, megabytes):
    monkeypatch.undo()
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(TooLarge, match="too much time or memory"):
        read(one_page_pdf(b"q Q " * (limits.MEGABYTE // 4), megabytes), "small.pdf")


def test_pasted_cells_and_a_workbook_are_read_within_the_limits(monkeypatch):
    monkeypatch.undo()
    assert read_pasted("Is it free?\tYes.", "").text == "## Is it free?\n\nYes.\n"
    assert read(grids.to_file({"FAQ": FAQ}, "xlsx"), "faq.xlsx").text == FAQ_TEXT
