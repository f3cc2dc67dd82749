"""Whatever people type stays text on every page."""

import re

from django.db.models import Model

from skills_app.spec import documents
from tests.support import html
from tests.support.routes import PAGES
from tests.support.scene import ask, undone
from tests.support.server import ROOT

MARKUP = """'"></textarea></script></title></select><b id=injected>x</b>"""
TYPED = {
    "User": ["name", "email"],
    "Team": ["name"],
    "PersonalToken": ["name"],
    "Invitation": ["name", "email"],
    "GroupRole": ["group"],
    "Skill": ["title", "summary"],
    "Environment": ["name"],
    "Change": ["title", "note"],
    "Agent": ["name"],
    "LanguageModel": ["name", "model", "base_url"],
    "ChatSetup": ["instructions", "stop_reply", "handoff_queue"],
    "Run": ["session"],
    "SkillUse": ["session", "tool"],
    "Notice": ["subject", "detail", "queue"],
    "Escalation": ["guard", "message", "note"],
    "Webhook": ["name"],
    "AuditEntry": ["subject"],
    "Connection": ["description"],
    "ConnectionValue": ["base_url", "auth_name"],
    "RoutedMessage": ["session", "text"],
}


def with_markup(document):
    texts = {name: getattr(document, name) + MARKUP for name in ("title", "description", "not_for", "rules")}
    lists = {name: [MARKUP] for name in ("examples", "keywords", "negative_keywords", "tags")}
    return documents.parse({**document.model_dump(), **texts, **lists, "cases": [{"message": MARKUP}]})


def test_no_page_turns_stored_text_into_markup(cast, scene, monkeypatch):
    from_db, from_text = Model.from_db.__func__, documents.from_text

    def as_if_typed(model, *values):
        row = from_db(model, *values)
        for field in set(TYPED.get(model.__name__, ())) - row.get_deferred_fields():
            setattr(row, field, getattr(row, field) + MARKUP)
        return row

    monkeypatch.setattr(Model, "from_db", classmethod(as_if_typed))
    monkeypatch.setattr(documents, "from_text", lambda text: with_markup(from_text(text)))
    showing = 0
    for route in (each for each in PAGES if each.method == "GET"):
        with undone():
            response = ask(cast, scene, route, "admin")
        if response.get("Content-Type", "").startswith("text/html"):
            showing += "injected" in response.text
            assert (route.path, html.soup(response).select("#injected")) == (route.path, [])
    assert showing > 60


def test_nothing_switches_escaping_off():
    unescaped = re.compile(r"\|safe|autoescape off|mark_safe|SafeString\(")
    sources = [*(ROOT / "console").rglob("*.py"), *(ROOT / "templates").rglob("*.html")]
    assert [path.name for path in sources if unescaped.search(path.read_text())] == []
