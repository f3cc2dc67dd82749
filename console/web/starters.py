"""The templates that a new skill starts from."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from skills_app.models import Team
from skills_app.spec.jsontext import JsonObject

from . import ready_made


class Starter(NamedTuple):
    key: str
    title: Any
    summary: Any
    contents: Callable[[str], JsonObject] | None = None

    @property
    def skill_title(self) -> str:
        """An empty form proposes none."""
        return str(self.title) if self.contents else ""


READY_MADE = [
    Starter(
        "return_policy",
        _("Return policy"),
        _("Answers questions about sending goods back."),
        ready_made.return_policy,
    ),
    Starter("opening_hours", _("Opening hours"), _("Says when you are open."), ready_made.opening_hours),
    Starter(
        "delivery_fees",
        _("Delivery fees"),
        _("Looks up fees and times in a small table."),
        ready_made.delivery_fees,
    ),
    Starter(
        "complaints",
        _("Complaints"),
        _("Tells the agent how to treat an upset customer."),
        ready_made.complaints,
    ),
]
EMPTY = [
    Starter("answer", _("Fixed answer"), _("Always gives the same answer, such as opening hours.")),
    Starter(
        "table", _("Look-up table"), _("Finds the answer in rows that you type or paste, such as prices.")
    ),
    Starter("service", _("Call a service"), _("Asks one of your company's systems, such as for stock.")),
    Starter("workflow", _("Workflow"), _("Runs other tools in steps, such as a check before a refund.")),
    Starter(
        "instructions", _("Instructions only"), _("Tells the agent how to behave, such as with complaints.")
    ),
]
ALL = {each.key: each for each in (*READY_MADE, *EMPTY)}


def document(starter: str, name: str, title: str, team: Team) -> JsonObject:
    if contents := ALL[starter].contents:
        return {"team": team.slug, "name": name, "title": title, **contents(name)}
    tool: JsonObject = {"name": name}
    if starter == "answer":
        tool["binding"] = {"kind": "table"}
    elif starter == "table":
        tool["binding"] = {"kind": "table", "rows": [{"item": "", "answer": ""}]}
        tool["parameters"] = {
            "type": "object",
            "properties": {"item": {"type": "string"}},
            "required": ["item"],
        }
    elif starter == "service":
        connections = list(team.connections.all()[:2])
        tool["binding"] = {"kind": "http", "connection": connections[0].name if len(connections) == 1 else ""}
    elif starter == "workflow":
        tool |= {"risk": "read", "binding": {"kind": "workflow", "steps": [{"id": "step_1", "kind": "call"}]}}
    return {"team": team.slug, "name": name, "title": title, "tools": [tool] if "binding" in tool else []}
