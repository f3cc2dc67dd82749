"""Pages and the API take their fields from the models, and leave saving to the actions."""

import pytest
from django.forms import model_to_dict

from console.web.admin.forms import AgentForm, PersonForm
from skills_app.models import ChatSetup, Team
from tests.web.admin.tabs import Tab


def test_a_valid_form_leaves_its_row_as_it_is_stored(cast, rf):
    agent = cast.agent()
    stored = model_to_dict(agent)
    request = rf.post("/", {"name": "Other", "environment": cast.staging.pk, "max_risk": "read"})
    request.session = {}
    assert AgentForm(request, agent).is_valid()
    assert model_to_dict(agent) == stored


def test_a_stored_password_is_not_drawn(cast, rf):
    request = rf.get("/")
    request.session = {}
    assert "value=" not in str(PersonForm(request, cast.editor, teams=[])["password"])


@pytest.mark.parametrize(("seconds", "status"), [(0, 422), (1, 200), (600, 200), (601, 422)])
def test_the_page_and_the_api_have_the_models_limits(cast, seconds, status):
    agent = cast.agent()
    control = Tab(cast.browser(cast.admin), f"/admin/chat/agents/{agent.pk}/").form.select_one("#id_seconds")
    assert (control["min"], control["max"]) == ("1", "600")
    reply = cast.api(cast.admin).send("PUT", f"agents/{agent.pk}/chat", {"seconds": seconds})
    assert (reply.status_code, ChatSetup.of(agent.pk).seconds == seconds) == (status, status == 200)


def test_a_long_name_is_refused_and_not_cut_short(cast):
    tab = Tab(cast.browser(cast.admin), "/admin/teams/new/")
    assert not tab.form.select("[maxlength]")
    assert (tab.save(slug="long", name="x" * 101), tab.values["name"]) == (422, "x" * 101)
    assert not Team.objects.filter(slug="long").exists()


def test_a_reference_to_a_team_is_not_described_as_the_teams_own_key(client, db):
    reply = client.get("/api/v1/openapi.json")
    fields = reply.json()["components"]["schemas"]["AgentFields"]["properties"]
    assert (fields["environment"]["type"], fields["teams"]["items"]["type"]) == ("string", "string")
    assert "It cannot be changed later" not in reply.text
