import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_app.formats.pasted_rows import read_cells, read_rows, read_table
from skills_app.spec.problems import InputError
from tests.support import builders


@pytest.mark.parametrize(
    "text",
    [
        "size\tprice\nS\t1,50\nM\t007",
        'size,price\r\nS,"1,50"\r\nM,007\r\n',
        "\ufeffsize;price\nS;1,50\nM;007",
        "size，price\nS，1,50\nM，007",
        "Prices, as of today\t\n\nsize\tprice\t\n\t\n S \t1,50\nM\t007\n\n",
        "```csv\nsize;price\nS;1,50\nM;007\n```",
        "| size | price |\n|---|---|\n| S | 1,50 |\n| M | 007 |",
        "\tsize\tprice\n\tS\t1,50\n\tsize\tprice\n\tM\t007",
        '"size"\t"price"\n"S"\t"1,50"\n"M"\t"007"',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read_rows(text) == [{"size": "S", "price": "1,50"}, {"size": "M", "price": "007"}]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b", "at least one row"),
        ("a,a\n1,2", "own name in line 1"),
        ("a,b\n1,2\n1,2,3", "Line 3"),
        ('a,b\n"1,2', "quotation"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_line(text, words):
    with pytest.raises(InputError, match=words):
        read_rows(text)


def test_only_the_quotation_marks_of_the_spreadsheet_are_taken_off():
    text = '"Deluxe" box\t"Two\r\nlines"\r\n\r\n"Plain"\t5" wide\r\n'
    assert read_cells(text) == [['"Deluxe" box', "Two\nlines"], [""], ['"Plain"', '5" wide']]


def test_a_tab_in_a_quoted_cell_separates_nothing():
    assert read_rows('a,b\n"1\t2",3') == [{"a": "1\t2", "b": "3"}]
    assert read_rows("a,b\n1\t2,3\n4,5")[0] == {"a": "1\t2", "b": "3"}


def test_a_title_and_a_total_are_named():
    table = read_table("Prices\nsize\tprice\nS\t1\nTotal\t1")
    assert ([each.values["line"] for each in table.warnings], len(table.rows)) == ([1, 4], 2)


texts = builders.texts.map(lambda text: text.replace("\r", ""))


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4))
def test_cells_copied_from_a_spreadsheet_come_back_whole(pairs):
    rows = [{"a": f"x{one}x", "b": f"x{other}x"} for one, other in pairs]
    writer = csv.DictWriter(copied := io.StringIO(), ["a", "b"], dialect="excel-tab")
    writer.writeheader()
    writer.writerows(rows)
    assert read_rows(copied.getvalue()) == rows


def test_a_row_of_units_is_named():
    [warning] = read_table("city\tprice\n\t元\n上海\t8").warnings
    assert "Line 2 looks like units" in warning.line()
