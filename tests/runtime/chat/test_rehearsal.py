"""Cases put to a model, with no service called."""

from skills_app.runtime.chat.language_model import Model
from skills_app.runtime.chat.rehearsal import rehearse
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.spec.skill import Case
from tests.support import builders
from tests.support.model_server import calls


def test_the_model_is_shown_the_documents_passages(model):
    references = {"policy.md": "# Returns\nWe refund within five days.\n\n# Warranty\nIt lasts two years."}
    tool = {"name": "policy", "binding": {"kind": "documents"}}
    skill = builders.skill("policy", references=references, tools=[tool])
    model.says(calls(("policy", {"query": "warranty"})), "Two years.")
    rehearse(Model(Endpoint(model.url), "m"), {"policy": skill}, ["policy"], Case(message="How long?"))
    assert model.last_told()["result"]["passages"][0]["text"] == "It lasts two years."
