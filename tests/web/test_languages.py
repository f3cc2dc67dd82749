import re
import shutil
import subprocess

import polib
import pytest

from tests.support import html
from tests.support.routes import PAGES
from tests.support.scene import ask, undone
from tests.support.server import MANAGE, ROOT

CATALOG = "console/locale/zh_Hans/LC_MESSAGES/django"


def translations(catalog):
    """Chinese has one plural form."""
    return {
        (each.msgctxt, each.msgid_plural or each.msgid): each.msgstr_plural.get(0, each.msgstr)
        for each in catalog
        if not each.obsolete
    }


def test_every_text_is_translated_and_compiled():
    source = polib.pofile(ROOT / f"{CATALOG}.po")
    assert source.percent_translated() == 100
    assert translations(polib.mofile(ROOT / f"{CATALOG}.mo")) == translations(source)
    for (_context, english), chinese in translations(source).items():
        assert sorted(re.findall(r"%\(\w+\)s", english)) == sorted(re.findall(r"%\(\w+\)s", chinese))


@pytest.mark.skipif(not shutil.which("xgettext"), reason="needs GNU gettext")
def test_the_catalog_holds_every_text_of_the_source(tmp_path):
    for package in ("console", "skills_app", "templates"):
        shutil.copytree(ROOT / package, tmp_path / package)
    shutil.copy(MANAGE[1], tmp_path)
    subprocess.run([MANAGE[0], "manage.py", "makemessages", "-l", "zh_Hans"], cwd=tmp_path, check=True)
    assert translations(polib.pofile(tmp_path / f"{CATALOG}.po")) == translations(
        polib.pofile(ROOT / f"{CATALOG}.po")
    )


def test_no_page_shows_english_to_a_chinese_reader(cast, scene):
    for route in PAGES:
        if route.method == "GET":
            response = ask(cast, scene, route, "admin", **{"Accept-Language": "zh-CN"})
            page = html.soup(response)
            for data in page.select("script, pre, code, textarea, .words, .one-line"):
                data.decompose()
            assert (route.path, re.findall(r"[A-Za-z]+ [a-z]+ [a-z]+", page.get_text("\n"))) == (
                route.path,
                [],
            )


@pytest.mark.parametrize("came_from", ["http://testserver/changes/?page=1", "the same button", ""])
def test_the_language_can_be_switched_on_every_page_that_a_post_draws(cast, scene, came_from):
    drawn = 0
    for route in (each for each in PAGES if each.method == "POST"):
        address = "http://testserver/" + route.path.format(**scene)
        referer = address if came_from == "the same button" else came_from
        with undone():
            refused = ask(cast, scene, route, "viewer" if drawn % 2 else "admin", Referer=referer)
            if not (form := html.soup(refused).select_one("form.language")):
                continue
            drawn += 1
            values, headers = html.controls(form) | {"language": "zh-hans"}, {"Accept": "text/html"}
            page = refused.client.post(
                form["action"], values, headers=headers | {"Referer": address}, follow=True
            )
        assert (route.path, page.status_code != 405, page["Content-Language"]) == (
            route.path,
            True,
            "zh-hans",
        )
        if came_from.startswith("http"):
            assert page.redirect_chain == [(came_from, 302)]
    assert drawn > 30
