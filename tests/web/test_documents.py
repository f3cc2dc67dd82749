"""Skills that answer from documents: their pages, their routes, their vectors and the gate."""

from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from skills_app.actions import document_search, encoders
from skills_app.actions.execute import execute
from skills_app.actions.publishing import checks, undo
from skills_app.actions.runs import start
from skills_app.formats import catalog
from skills_app.models import Embedding, Fitting, Run, Skill, release_cache
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.runtime.chat import offers
from skills_app.runtime.chat.stop_rules import ChatSettings
from tests.support.html import EditorTab, controls, soup

SAMPLES = Path(__file__).parents[1] / "formats" / "documents"
POLICY = "# Returns\n\nWe refund within five days.\n\n# Warranty\n\nFrames are covered for ten years.\n"
CASE = {"message": "When is my refund due?", "expect": "served", "passage": {"heading": "Returns"}}


@pytest.fixture
def skill(cast):
    tools = [{"name": "policy", "binding": {"kind": "documents"}}]
    return cast.create("policy", references={"policy.md": POLICY}, tools=tools)


@pytest.fixture
def with_worker(monkeypatch):
    def wait_for(run, _seconds):
        execute(run.pk)
        run.refresh_from_db()

    monkeypatch.setattr(start, "wait_for", wait_for)


def upload(name, text=None):
    return SimpleUploadedFile(name, text.encode() if text else (SAMPLES / name).read_bytes())


def files(skill):
    return skill.main_draft().document.references


def headings(cast, query):
    start.enqueue(run := cast.queued_run("policy", {"query": query}))
    execute(run.pk)
    run = Run.objects.get(pk=run.pk)
    return [each["heading"] for each in run.page_of_answer(1)["result"]["passages"]]


def test_a_file_is_all_that_a_new_skill_needs(cast):
    posted = {"starter": "documents", "team": cast.shop.pk}
    editor = cast.browser(cast.editor)
    refused = editor.post("/skills/new/", {**posted, "file": upload("locked.pdf"), "title": "Mine"})
    assert "locked with a password" in refused.text
    assert 'value="Mine"' in refused.text
    editor.post("/skills/new/", {**posted, "file": upload("policy_zh.pdf")})
    document = Skill.objects.get().main_draft().document
    assert (document.title, document.name) == ("海港单车售后政策", "hai_gang_dan_che_shou_hou_zheng_ce")
    assert "退货 / 配送 / 保修" in document.description
    assert (document.tools[0].risk, document.tools[0].needed) == ("read", ["query"])
    assert cast.ship(Skill.objects.get()).state == "published"
    assert not any("头盔" in str(catalog.contents([document], each)) for each in catalog.FORMATS)


def test_the_import_page_leads_a_document_here(cast):
    editor, posted = cast.browser(cast.editor), {"team": cast.shop.pk}
    for file in (upload("policy_en.docx"), upload("policy.md", POLICY)):
        assert soup(editor.post("/skills/import/", {**posted, "file": file})).select("#as-document button")
    reply = editor.post("/skills/import/", {**posted, "file": upload("policy_en.docx"), "step": "document"})
    assert reply.url == f"/skills/{Skill.objects.get(name='harbour_bikes_policy').pk}/"


def test_a_newer_file_replaces_the_old_and_a_clash_keeps_both(cast, skill):
    editor, url = cast.browser(cast.editor), f"/skills/{skill.pk}/document/"
    tab = EditorTab(editor, skill)
    editor.post(url, {"revision": 1, "file": upload("Policy.md", "Theirs.")})
    editor.post(url, {"revision": 1, "text": "# Fees\n\nNone."})
    tab.save({"title": "Rules"})
    assert files(skill) == {"policy.md": "Theirs.\n", "Fees.md": "# Fees\n\nNone.\n"}

    clash = soup(editor.post(url, {"revision": 1, "file": upload("policy.md", "Mine.")}))
    assert files(skill)["policy.md"] == "Theirs.\n"
    assert "Theirs" in clash.select_one(".theirs .words").text
    choice = clash.select_one("[name^='take.']")["name"]
    editor.post(url, {**controls(clash.select_one("#document")), "file": "", choice: "mine"})
    editor.post(f"{url}?file=Fees.md", {"revision": skill.main_draft().revision, "remove": ""})
    assert files(skill) == {"policy.md": "Mine.\n"}


def test_the_api_reads_a_file_and_replaces_none_unseen(cast, skill):
    api, path = cast.api(cast.editor), "skills/policy/documents/"
    added = api.send("PUT", f"{path}a.docx", (SAMPLES / "policy_en.docx").read_bytes())
    assert "| Islands | 25 euros |" in added.json()["text"]
    assert api.send("PUT", f"{path}a.docx", b"Words").status_code == 428
    assert api.send("PUT", f"{path}policy.md", b"One", If_Match=added["ETag"]).status_code == 200
    assert api.send("PUT", f"{path}policy.md", b"Two", If_Match=added["ETag"]).status_code == 412
    assert api.send("PUT", f"{path}big.md", b"a" * 1_048_500).status_code == 413
    assert api.send("DELETE", f"{path}a.docx").json()["references"] == {"policy.md": "One\n"}
    cases = api.send("POST", "skills/policy/cases", {"add": [CASE]}).json()["cases"]
    assert cases[0]["passage"]["heading"] == "Returns"


def test_a_shown_passage_becomes_a_case_that_the_gate_holds_to(cast, skill, with_worker):
    editor = cast.browser(cast.editor)
    shown = soup(editor.post(f"/skills/{skill.pk}/ask/", {"question": CASE["message"]}))
    kept = {each["name"]: each["value"] for each in shown.select("input[form=passage-1]")}
    editor.post(f"/skills/{skill.pk}/keep-passage/", kept)
    assert str(skill.main_draft().document.cases[0].passage) == "Returns"
    assert cast.ship(skill).latest_check().passages == {"ran": 1, "failed": []}
    assert (headings(cast, "refunds"), headings(cast, "Is it raining?")) == (["Returns"], [])

    cast.edit(skill, references={"policy.md": "# Money\n\nNo refund, ever."})
    change = cast.submit(skill)
    assert change.latest_check().status != "passed"
    card = soup(cast.browser(cast.approver).get(f"/changes/{change.pk}/")).select_one("#passage-cases").text
    assert all(each in card for each in ("Blocks the release", "Returns", "No refund, ever."))
    problems = cast.api(cast.editor).send("GET", f"changes/{change.pk}").json()["checks"]["problems"]
    assert "the passage Returns does not come back" in str(problems)

    checks.override(cast.admin, change, "Meant.")
    cast.api(cast.approver).send("POST", f"changes/{change.pk}/approve", {})
    assert cast.publish(change).state == "published"
    assert headings(cast, "refunds") == ["Money"]
    undo.revert(cast.approver, change)
    assert headings(cast, "refunds") == ["Returns"]


@pytest.mark.parametrize(("mode", "is_readable"), [("watch", True), ("enforce", False)])
def test_guarded_documents_cannot_be_read_whole(cast, skill, mode, is_readable):
    guard = {"title": "Staff only", "require": "context.role == 'staff'", "message": "No.", "mode": mode}
    cast.ship(skill, cast.create("rules", offer="never", tools=[], guards=[guard | {"tools": ["policy"]}]))
    run = cast.queued_run("policy", {"query": "refunds"})
    run.context = {"role": "staff"}
    start.enqueue(run)
    execute(run.pk)
    assert "five days" in str(Run.objects.get(pk=run.pk).answer)
    # What the agents' API, MCP and the built-in agent are given.
    told = release_cache.of_deployment(run.deployment).for_models["policy"]
    assert ("five days" in str(catalog.in_full(told))) == is_readable
    assert (
        offers.READ in offers.Offer(ChatSettings(), {"policy": told}, ["policy"]).own_tools
    ) == is_readable


def test_a_skill_without_a_document_cannot_be_submitted(cast, skill):
    cast.edit(skill, references={})
    with pytest.raises(ValueError, match="Add a document"):
        cast.submit(skill)


class Counting:
    def __init__(self, model, name):
        self.model, self.name, self.texts, self.is_down = model, name + model.name, [], False

    def encode(self, texts):
        if self.is_down:
            raise EncoderUnavailable("It is down.")
        self.texts += texts
        return self.model.encode(texts)


def test_calls_encode_only_their_question_whatever_becomes_of_the_vectors(
    cast, skill, local_model, monkeypatch
):
    def use(encoder):
        monkeypatch.setattr(encoders, "current", lambda: encoder)
        return encoder

    cast.ship(skill)
    reworded, first = "Can I get my money back?", use(Counting(local_model, "first"))
    # The encoder is new: the call goes by words, and asks for the vectors.
    assert (headings(cast, reworded), headings(cast, "refund"), first.texts) == ([], ["Returns"], [])
    cast.run_fittings()
    first.texts.clear()
    # Another worker has them from the database.
    document_search._load.cache_clear()
    assert (headings(cast, reworded)[0], first.texts) == ("Returns", [reworded.lower()])
    first.is_down = True
    assert headings(cast, "refund") == ["Returns"]

    use(Counting(local_model, "second"))
    document_search.keep_live_vectors()
    stored = Embedding.objects.count()
    cast.run_fittings()
    assert (Embedding.objects.count(), Fitting.objects.count()) == (2 * stored, 0)
    assert headings(cast, reworded)[0] == "Returns"
