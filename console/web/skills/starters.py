"""The templates that a new skill starts from, in the editor's language. Their facts are made up."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from skills_app.formats.documents.read import Document
from skills_app.models import Team
from skills_app.routing import passages
from skills_app.spec.jsontext import JsonObject


def return_policy(name: str) -> JsonObject:
    answer = _(
        "Unused items can be returned within 30 days of delivery. "
        "We refund to the original payment method within 5 working days."
    )
    return {
        "description": _("Use when a customer asks whether, when or how goods can be returned or exchanged."),
        "not_for": _("Starting a refund for a particular order."),
        "returns": _("The conditions for returns."),
        "examples": [
            _("What is your return policy?"),
            _("How many days do I have to send something back?"),
            _("Can I return it if I have opened the box?"),
            _("Who pays the postage for a return?"),
            _("It doesn't fit, can I exchange it?"),
        ],
        "keywords": [_("return policy")],
        "tools": [{"name": name, "binding": {"kind": "table", "reply": answer}}],
    }


def opening_hours(name: str) -> JsonObject:
    answer = _("Monday to Friday, 9:00 to 18:00. Closed at weekends and on public holidays.")
    return {
        "description": _("Use when a customer asks when we are open."),
        "not_for": _("When an order will arrive."),
        "returns": _("The days and times when we are open."),
        "examples": [
            _("What time do you open?"),
            _("Are you open on Sundays?"),
            _("How late are you open today?"),
            _("Do you work on public holidays?"),
        ],
        "keywords": [_("opening hours")],
        "tools": [{"name": name, "binding": {"kind": "table", "reply": answer}}],
    }


def delivery_fees(name: str) -> JsonObject:
    ways = [_("standard"), _("express")]
    rows = [{"way": ways[0], "fee": 5, "days": 4}, {"way": ways[1], "fee": 12, "days": 1}]
    way = {"type": "string", "description": _("The way of delivery. Leave it out to list all."), "enum": ways}
    return {
        "description": _("Use when a customer asks what delivery costs, or how long it usually takes."),
        "not_for": _("Where a particular parcel is."),
        "returns": _("The fee and the usual number of days."),
        "examples": [
            _("How much is shipping?"),
            _("What does express delivery cost?"),
            _("Is there a charge for postage?"),
            _("How many days does delivery usually take?"),
        ],
        "keywords": [_("delivery fee")],
        "tools": [
            {
                "name": name,
                "parameters": {"type": "object", "properties": {"way": way}},
                "binding": {"kind": "table", "rows": rows},
            }
        ],
    }


def complaints(name: str) -> JsonObject:
    return {
        "description": _("Use when a customer is upset, or wants to make a complaint."),
        "rules": _(
            "Apologise once, and say the problem back in your own words. Ask for the order number. "
            "Never promise compensation: offer to pass the case to a person."
        ),
        "examples": [
            _("I want to make a complaint."),
            _("This is the worst service I have ever had."),
            _("Let me speak to your manager."),
            _("I have asked three times and nobody helps."),
        ],
        "keywords": [_("complaint")],
    }


def title_of(document: Document) -> str:
    """Returns the heading over the whole document, or else the file's name, or its first words."""
    found = passages.of_file(document.name, document.text)
    tops = {each.heading.partition(passages.BETWEEN_HEADINGS)[0] for each in found}
    first_line = document.text.partition("\n")[0].strip("#* ")
    stem = " ".join(PurePosixPath(document.name).stem.replace("_", " ").split())
    if len(tops) == 1 and "" not in tops:
        return tops.pop()[:200]
    return (stem or first_line)[:80]


def answering(document: Document, name: str, title: str) -> JsonObject:
    found = passages.of_file(document.name, document.text)
    paths = [each.heading.split(passages.BETWEEN_HEADINGS) for each in found]
    widest = (next((each for each in path if each != title), "") for path in paths)
    subjects = [each[:60] for each in dict.fromkeys(filter(None, widest))][:8]
    description = _("Use when someone asks a question that “%(title)s” answers.") % {"title": title}
    covers = _("It covers: %(subjects)s") % {"subjects": " / ".join(subjects)}
    query = {"type": "string", "description": _("The question, in a sentence that stands by itself.")}
    parameters = {"type": "object", "properties": {"query": query}, "required": ["query"]}
    return {
        "description": f"{description} {covers}" if subjects else description,
        "returns": _("The passages that fit the question best, or none."),
        "rules": _("Answer only from the passages. If none answers the question, say that you do not know."),
        "references": {document.name: document.text},
        "tools": [{"name": name, "parameters": parameters, "binding": {"kind": "documents"}}],
    }


class Starter(NamedTuple):
    key: str
    title: Any
    summary: Any
    contents: Callable[[str], JsonObject] | None = None

    @property
    def skill_title(self) -> str:
        """The title to propose for the new skill. An empty form proposes none."""
        return str(self.title) if self.contents else ""


DOCUMENTS = Starter(
    "documents",
    gettext_lazy("Answer from documents"),
    gettext_lazy("Finds answers in your policy, manual or list of questions."),
)
READY_MADE = [
    DOCUMENTS,
    Starter(
        "return_policy",
        gettext_lazy("Return policy"),
        gettext_lazy("Answers questions about sending goods back."),
        return_policy,
    ),
    Starter(
        "opening_hours", gettext_lazy("Opening hours"), gettext_lazy("Says when you are open."), opening_hours
    ),
    Starter(
        "delivery_fees",
        gettext_lazy("Delivery fees"),
        gettext_lazy("Looks up fees and times in a small table."),
        delivery_fees,
    ),
    Starter(
        "complaints",
        gettext_lazy("Complaints"),
        gettext_lazy("Tells the agent how to treat an upset customer."),
        complaints,
    ),
]
EMPTY = [
    Starter(
        "answer",
        gettext_lazy("Fixed answer"),
        gettext_lazy("Always gives the same answer, such as opening hours."),
    ),
    Starter(
        "table",
        gettext_lazy("Look-up table"),
        gettext_lazy("Finds the answer in rows that you type or paste, such as prices."),
    ),
    Starter(
        "service",
        gettext_lazy("Call a service"),
        gettext_lazy("Asks one of your company's systems, such as for stock."),
    ),
    Starter(
        "workflow",
        gettext_lazy("Workflow"),
        gettext_lazy("Runs other tools in steps, such as a check before a refund."),
    ),
    Starter(
        "instructions",
        gettext_lazy("Instructions only"),
        gettext_lazy("Tells the agent how to behave, such as with complaints."),
    ),
    Starter(
        "guards",
        gettext_lazy("Business rules"),
        gettext_lazy("Only holds guards on tools, such as a limit on refunds."),
    ),
]
ALL = {each.key: each for each in (*READY_MADE, *EMPTY)}


def document(starter: str, name: str, title: str, team: Team) -> JsonObject:
    if contents := ALL[starter].contents:
        return {"team": team.slug, "name": name, "title": title, **contents(name)}
    if starter == "guards":
        description = _("Rules that must hold before tools run.")
        return {"team": team.slug, "name": name, "title": title, "description": description, "offer": "never"}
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
