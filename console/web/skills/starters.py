"""Whole skills to start from, in the editor's language. Their facts are samples to replace."""

from django.utils.translation import gettext as _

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
