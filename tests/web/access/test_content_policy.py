import re

from django.test import Client

from tests.support.server import ROOT

INLINE = re.compile(r"<style|<script(?![^>]*\bsrc=)|\s(style|on[a-z]+|hx-on[\w:-]*)=[\"']|[\"']javascript:")


def test_no_template_has_what_the_policy_would_block():
    templates = list((ROOT / "templates").rglob("*.html"))
    assert len(templates) > 50
    found = {path.name: match[0] for path in templates if (match := INLINE.search(path.read_text()))}
    assert found == {}


def test_refusals_carry_the_policy_too(db):
    browser = Client(enforce_csrf_checks=True)
    replies = [browser.get("/sign-in/"), browser.get("/nowhere/"), browser.post("/sign-in/")]
    replies.append(browser.get("/", headers={"Host": "unknown.example"}))
    assert [reply.status_code for reply in replies] == [200, 404, 403, 400]
    for reply in replies:
        assert "script-src 'self'; style-src 'self';" in reply["Content-Security-Policy"]
