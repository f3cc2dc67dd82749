"""What an agent sees, and why it does not see the rest."""

from skills_app.actions.admin import agents
from skills_app.models import Agent
from tests.support import html
from tests.support.builders import http_tool


def test_an_agent_with_the_defaults_says_why_it_sees_nothing(cast):
    cast.connect()
    cast.ship(cast.create(), cast.create("eraser", tools=[http_tool("erase", "DELETE")]))
    agent = agents.save_agent(cast.admin, Agent(), name="plain", environment=cast.production)
    agents.issue_key(cast.admin, agent)
    admin = cast.browser(cast.admin)

    def reasons():
        found = cast.api(cast.admin).send("GET", f"agents/{agent.pk}/skills").json()
        return {reason: sorted(names) for reason, names in found.items() if names}

    assert reasons() == {"outside_its_teams_and_tags": ["eraser", "gift_wrap"]}
    assert "sees no skill" in html.soup(admin.get(f"/admin/agents/{agent.pk}/")).select_one("#sees").text
    assert "has a key, but sees no skill" in admin.get("/").text

    agents.save_agent(cast.admin, agent, sees_everything=True)
    assert reasons() == {"seen": ["gift_wrap"], "too_risky": ["eraser"]}
    assert "raise its highest risk" in admin.get(f"/admin/agents/{agent.pk}/").text
    assert "has a key, but sees no skill" not in admin.get("/").text
