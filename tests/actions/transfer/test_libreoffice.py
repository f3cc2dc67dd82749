"""Workbooks that LibreOffice has really saved."""

import subprocess

import pytest

from skills_app.actions.transfer.exports import export_skills
from skills_app.models import Draft
from tests import stack
from tests.formats.helpers import read
from tests.support.imports import import_file

pytestmark = [
    pytest.mark.embedded_only,
    pytest.mark.skipif(not stack.SOFFICE, reason="needs LibreOffice: put soffice on the PATH"),
]

PRICES = """<meta charset="utf-8"><table>
<tr><td colspan="4">运费表</td></tr>
<tr><td>地区</td><td>城市</td><td>标准</td><td>加急</td></tr>
<tr><td rowspan="3">华东</td><td>上海</td><td>8</td><td rowspan="2">15.5</td></tr>
<tr><td>杭州</td><td>9</td></tr>
<tr><td>南京</td><td colspan="2">面议</td></tr>
</table>"""


@pytest.fixture(scope="module")
def saved_again(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libreoffice")

    def save(name, content, *options):
        (path := folder / name).write_bytes(content)
        command = [stack.SOFFICE, f"-env:UserInstallation={folder.as_uri()}/profile", "--headless", *options]
        command += ["--convert-to", "xlsx", "--outdir", folder / "out", path]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        return (folder / "out" / f"{path.stem}.xlsx").read_bytes()

    return save


def test_each_row_has_the_value_of_a_merged_cell(saved_again):
    content = saved_again("prices.html", PRICES.encode(), "--infilter=HTML (StarCalc)")
    [table] = read(content, "prices.xlsx", rows_for="shipping").additions
    assert [list(row.values()) for row in table.rows] == [
        ["华东", "上海", "8", "15.5"],
        ["华东", "杭州", "9", "15.5"],
        ["华东", "南京", "面议", "面议"],
    ]


def test_an_export_that_was_opened_and_saved_changes_nothing(cast, saved_again):
    texts = ["=1+1", "007", "2026-01-02", "1e5", "可以退吗？", "a  b", "TRUE", "_x0041_", "a\tb"]
    cast.create(rules="一\n\n  二", priority=3, examples=texts, cases=[{"message": each} for each in texts])
    export, before = export_skills(cast.editor, "xlsx", chinese=True), list(Draft.objects.values())
    content = saved_again(export.filename, export.content())
    assert content != export.content()
    report = import_file(cast.editor, cast.shop, content, filename=export.filename, update=True)
    assert (len(report.unchanged), report.errors) == (1, [])
    assert list(Draft.objects.values()) == before
