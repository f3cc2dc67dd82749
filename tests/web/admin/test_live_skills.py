"""An admin is asked before an edit breaks live skills."""

import pytest

from skills_app.actions.admin import connections
from skills_app.models import Agent, AuditEntry, Connection
from tests.support.builders import TEXT, call, finish, http_tool, workflow
from tests.web.admin.tabs import Tab


@pytest.fixture
def shop(cast):
    row = cast.connect()
    connections.save_connection(cast.admin, row, teams=[cast.shop, cast.billing])
    cast.ship(cast.create("orders", title="查订单", tools=[http_tool()]), cast.create("wrap"))
    cast.create("draft", tools=[http_tool("unpublished")])
    return row


@pytest.fixture
def admin(cast):
    return cast.browser(cast.admin)


def test_unticking_a_team_names_its_live_skills_and_asks_again_if_there_are_more(cast, admin, shop):
    path = f"/admin/connections/{shop.pk}/"
    assert Tab(admin, path).save(teams=["shop"]) == 302
    tab = Tab(admin, path)
    assert (tab.save(teams=[], description="Closed"), shop.teams.count()) == (422, 1)
    assert "would stop working: 查订单 (Production)." in tab.text
    cast.ship(cast.create("refunds", tools=[http_tool("refund")]), to=cast.staging)
    assert tab.agree() == 422 and "(Staging)" in tab.text
    assert (tab.agree(), shop.teams.count(), Connection.objects.get().description) == (302, 0, "Closed")
    assert AuditEntry.objects.first().details["broke"] == ["production/orders", "staging/refunds"]
    assert Tab(admin, path).save(description="Still closed") == 302


def test_a_workflow_that_calls_a_broken_tool_is_named_too(cast, admin, shop):
    cast.ship(
        cast.create("journey", title="全程", tools=[workflow(call("first", "lookup"), finish(said="'done'"))])
    )
    tab = Tab(admin, f"/admin/connections/{shop.pk}/")
    assert tab.save(teams=[]) == 422 and "全程 (Production), 查订单 (Production)" in tab.text


def test_a_choice_in_a_clash_outlasts_the_question(cast, admin, shop):
    tab = Tab(admin, f"/admin/connections/{shop.pk}/")
    connections.save_connection(cast.admin, shop, description="Theirs")
    assert (tab.save(teams=[], description="Mine"), tab.choose("theirs"), tab.agree()) == (422, 422, 302)
    assert (Connection.objects.get().description, shop.teams.count()) == ("Theirs", 0)


def test_deleting_an_address_asks_only_where_skills_use_it(admin, shop):
    staging, production = (
        Tab(admin, f"/admin/connections/{shop.pk}/", f"form[action$='{each}/clear/']")
        for each in ("staging", "production")
    )
    assert (staging.save(), production.save(), shop.values.count()) == (302, 422, 1)
    assert "查订单" in production.text
    assert (production.agree(), shop.values.count()) == (302, 0)


def test_taking_context_from_an_agent_names_the_skills_that_need_it(cast, admin):
    cast.connect()
    agent = cast.agent(pinned_context={"tenant": "7", "unused": "1"})
    cast.ship(cast.create("orders", tools=[http_tool(parameters={"tenant": TEXT}, context=["tenant"])]))
    path = f"/admin/agents/{agent.pk}/"
    assert Tab(admin, path).save(pinned_context="tenant = 7") == 302
    tab = Tab(admin, path)
    assert tab.save(pinned_context="") == 422 and "(Production)" in tab.text
    assert (tab.agree(), Agent.objects.get().pinned_context) == (302, {})


def test_the_api_names_them_and_refuses_when_asked_to(cast, shop):
    api = cast.api(cast.admin)
    for method, path in (("PUT", "connections/shop"), ("DELETE", "connections/shop/values/production")):
        refused = api.send(method, f"{path}?protect_live=true", {"teams": []})
        assert (refused.status_code, "查订单" in refused.json()["detail"]) == (409, True)
    assert api.send("PUT", "connections/shop", {"teams": []}).json()["broken_skills"] == ["production/orders"]
