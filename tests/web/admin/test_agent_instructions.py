"""An agent's instructions are for admins, and for the teams whose skills it sees."""

import pytest

from skills_app.actions.admin import agents, language_models
from skills_app.actions.execute import execute
from skills_app.models import Run
from tests.support import html

INSTRUCTIONS = "Never offer more than a tenth off."


@pytest.fixture
def agent(cast, model):
    cast.ship(cast.create(keywords=["wrap"]))
    cast.add_model(model)
    row = cast.agent("collector", sees_everything=False, teams=[cast.billing], promised_context=["debtor_id"])
    language_models.save_setup(cast.admin, row, instructions=INSTRUCTIONS)
    return row


def send(browser, agent):
    return browser.post("/playground/a/", {"message": "wrap it", "against": "live", "agent": agent.pk})


def test_another_teams_agent_is_neither_offered_nor_taken(cast, agent):
    editor = cast.browser(cast.editor)
    page = editor.get("/playground/a/").text
    assert "collector" not in page and "debtor_id" not in page
    assert send(editor, agent).status_code == 422
    asked = {"message": "wrap it", "agent": "collector"}
    assert cast.api(cast.editor).send("POST", "playground", asked).status_code == 403
    assert not Run.objects.exists()
    assert "collector" in html.text(cast.browser(cast.outsider).get("/playground/a/"))


def test_an_earlier_turn_hides_them_once_the_agent_is_out_of_sight(cast, agent, model):
    agents.save_agent(cast.admin, agent, teams=[cast.shop])
    model.says("Gladly.")
    send(editor := cast.browser(cast.editor), agent)
    execute(run := Run.objects.get().pk)

    def shown():
        replies = editor.get("/playground/a/"), cast.api(cast.editor).send("GET", f"traces/{run}")
        return [(each.status_code, INSTRUCTIONS in each.text) for each in replies]

    assert shown() == [(200, True)] * 2
    agents.save_agent(cast.admin, agent, teams=[cast.billing])
    assert shown() == [(200, False)] * 2
