"""Imports on the worker: through the API and the page, cut short, and beside colleagues' edits."""

import json

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from skills_app.actions.publishing import submit
from skills_app.actions.transfer import import_jobs, imports
from skills_app.formats.imports import Options
from skills_app.models import ImportJob, PersonalToken, Skill
from skills_app.spec import limits
from tests.support import html
from tests.support.builders import skill_data
from tests.web.transfer.test_pages import ImportPage


def library(*names, **fields):
    return json.dumps([skill_data(name, **fields) for name in names]).encode()


def start(cast, content, by=None, **asked):
    return import_jobs.start(by or cast.editor, cast.shop, imports.Upload(content), Options(), **asked)


def work():
    """What the sweeper and the worker do."""
    ImportJob.objects.update(claim=None)
    import_jobs.run_job(ImportJob.objects.get())
    return ImportJob.objects.get()


def work_until(name, monkeypatch, error=OperationalError):
    def write(actor, outcome, real=imports._write):
        if outcome.document.name == name:
            raise error
        real(actor, outcome)

    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(imports, "_write", write)
        work()


def described(name):
    return Skill.objects.get(name=name).main_draft().document.description


@pytest.mark.parametrize(
    ("query", "content"),
    [
        ("", library("new", "same", "Bad Name", "taken")),
        ("&update=true&only=same&only=absent", library("new", "same", description="Other.")),
        ("&auto_prefix=true", library("new", "taken")),
        ("", b"{ not a file"),
    ],
)
def test_a_large_file_gets_the_answer_of_a_small_one(cast, monkeypatch, query, content):
    cast.create("same")
    cast.create("taken", by=cast.outsider, team="billing")
    api = cast.api(cast.editor)
    small = api.send("POST", f"imports?team=shop&preview=true{query}", content)
    monkeypatch.setattr(limits, "IMPORT_BYTES_AT_ONCE", 1)
    for preview in ("true", "false"):
        large = api.send("POST", f"imports?team=shop&preview={preview}{query}", content)
        assert (large.status_code, large.json()) == (small.status_code, small.json())
    assert list(ImportJob.objects.values_list("ciphertext", "due_at")) == [("", None)] * 2


def test_what_is_saved_while_it_waits_or_between_its_attempts_stays(cast, monkeypatch):
    edited, clashing = cast.create("edited"), cast.create("clashing")
    start(cast, library("first", "edited", "clashing", "raced", "last", description="File."), update=True)
    cast.edit(edited, cast.teammate, rules="A colleague's rule.")
    work_until("edited", monkeypatch)
    cast.edit(Skill.objects.get(name="first"), cast.teammate, description="Colleague.")
    cast.edit(clashing, cast.teammate, description="Colleague.")
    cast.create("raced", cast.teammate, description="Colleague.")
    report = work().report
    assert (report["created"], report["updated"]) == (["first", "last"], ["edited"])
    assert sorted(each["subject"].split()[-1] for each in report["errors"]) == ["clashing", "raced"]
    assert {described(name) for name in ("first", "clashing", "raced")} == {"Colleague."}
    assert (described("edited"), edited.main_draft().document.rules) == ("File.", "A colleague's rule.")


def test_an_import_that_keeps_killing_its_worker_says_what_it_wrote(cast, monkeypatch):
    job = start(cast, library("one", "two", "three"))
    for _attempt in range(4):
        work_until("two", monkeypatch)
    work()
    report = cast.api(cast.editor).send("GET", f"imports/{job.pk}").json()["report"]
    assert report["created"] == ["one"] == [each.name for each in Skill.objects.all()]
    assert "Only the skills that are listed" in report["errors"][1]["message"]


def test_a_worker_that_lost_its_claim_writes_nothing(cast, monkeypatch):
    def write(*arguments, real=imports.write):
        ImportJob.objects.update(claim=None)
        real(*arguments)

    start(cast, library("one"))
    monkeypatch.setattr(imports, "write", write)
    assert work().due_at
    assert not Skill.objects.exists()


@pytest.mark.parametrize("is_revoked", [False, True])
def test_the_limits_of_its_token_hold_on_the_worker(cast, is_revoked):
    token = PersonalToken.objects.create(user=cast.admin, access="edit", teams=["shop"])
    start(cast, json.dumps([skill_data("one"), skill_data("two", team="billing")]).encode(), token.holder())
    PersonalToken.objects.update(revoked_at=timezone.now() if is_revoked else None)
    assert bool(work().refusal) == is_revoked
    assert [each.team.slug for each in Skill.objects.all()] == ([] if is_revoked else ["shop"] * 2)


def test_the_page_follows_a_large_import(cast, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_SKILLS_AT_ONCE", 2)
    page = ImportPage(browser := cast.browser(cast.editor), content=library("one", "two", "three"))
    page.press("preview")
    page.press("import")
    link = html.soup(browser.get("/skills/import/")).select_one("#jobs a")["href"]
    assert "No worker is running" in html.text(browser.get(link))
    work_until("three", monkeypatch)
    assert "2 of 3 skills are imported" in (text := html.text(browser.get(link)))
    assert "Importing" not in text
    work()
    assert "3 new" in (text := html.text(browser.get(link)))
    assert "Left out" not in text


def test_submitting_more_skills_takes_no_more_queries(cast):
    def queries(*names):
        skills = [cast.create(name) for name in names]
        with CaptureQueriesContext(connection) as made:
            submit.submit(cast.editor, cast.production, skills)
        return len(made)

    assert queries(*"abc") == queries(*"defghijklmnop")
