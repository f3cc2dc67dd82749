"""A retail desk with and without companions: the tasks that get all their tools, and at how many tokens."""

import json
from collections.abc import Iterable
from statistics import fmean

from skills_app.formats import catalog, imports
from skills_app.routing.conversation import Turn
from skills_app.routing.index import fit
from skills_app.routing.router import Router
from skills_app.spec.skill import Skill

from . import catalogs, encoders, tables

# Written from the desk's policy: the customer is identified first, and an order is read before it is changed.
_SWAP = ["get_order_details", "get_product_details", "list_all_product_types", "calculate"]
NEEDS = {
    "get_user_details": ["find_user_id_by_email", "find_user_id_by_name_zip"],
    "get_order_details": ["get_user_details"],
    "get_product_details": ["list_all_product_types", "get_order_details"],
    "list_all_product_types": ["get_product_details"],
    "cancel_pending_order": ["get_order_details", "calculate"],
    "return_delivered_order_items": ["get_order_details", "get_product_details", "calculate"],
    "exchange_delivered_order_items": _SWAP,
    "modify_pending_order_items": _SWAP,
    "modify_pending_order_address": ["get_order_details"],
    "modify_pending_order_payment": ["get_order_details"],
    "modify_user_address": ["get_user_details"],
}
ALWAYS = ["transfer_to_human_agents"]
# Customers ask for the same thing whether or not the order has been delivered, and only the order can tell.
COUNTERPARTS = {
    "cancel_pending_order": "return_delivered_order_items",
    "return_delivered_order_items": "cancel_pending_order",
    "exchange_delivered_order_items": "modify_pending_order_items",
    "modify_pending_order_items": "exchange_delivered_order_items",
    "modify_pending_order_address": "modify_user_address",
    "modify_user_address": "modify_pending_order_address",
}
# The imported tools have no examples, so an editor gives the policy's own verbs as keywords.
KEYWORDS = {
    "cancel_pending_order": ["cancel"],
    "return_delivered_order_items": ["return", "refund"],
    "exchange_delivered_order_items": ["exchange"],
    "modify_pending_order_items": ["modify", "change"],
    "modify_pending_order_address": ["address"],
    "modify_pending_order_payment": ["payment"],
}


def main() -> None:
    encoder = encoders.Remembering(encoders.from_arguments(__doc__))
    folder = catalogs.shared("desk")
    skills = imports.read((folder / "tools.json").read_bytes()).skills
    tasks = list(map(json.loads, (folder / "tasks.jsonl").read_bytes().splitlines()))
    index, everything = fit(skills, encoder), _tokens(skills)
    both = {name: [*needs, *filter(None, [COUNTERPARTS.get(name)])] for name, needs in NEEDS.items()}
    tables.header("Companions", "Tasks with every tool", "Needed tools on offer", f"Tokens, of {everything}")
    for title, needs, keywords in (
        ("None", {}, {}),
        ("Look-ups", NEEDS, {}),
        ("Look-ups, with keywords", NEEDS, KEYWORDS),
        ("Look-ups and counterparts", both, {}),
        ("Look-ups and counterparts, with keywords", both, KEYWORDS),
    ):
        router = Router([_set_up(skill, needs, keywords) for skill in skills], index, encoder)
        found, tokens = [], []
        for task in tasks:
            offered = [pick.name for pick in router.route_turn(Turn(task["instruction"]), {}).offered]
            found.append([tool in offered for tool in {call["tool"] for call in task["calls"]}])
            tokens.append(_tokens(router.skills[name] for name in offered))
        tables.row(
            title,
            f"{sum(map(all, found))} of {len(tasks)}",
            f"{catalogs.percent(each for task in found for each in task):.1f}%",
            f"{fmean(tokens) / everything:.0%}",
        )


def _set_up(skill: Skill, needs: dict[str, list[str]], keywords: dict[str, list[str]]) -> Skill:
    offer = "always" if needs and skill.name in ALWAYS else "matched"
    return catalogs.edited(
        skill, needs=needs.get(skill.name, []), offer=offer, keywords=keywords.get(skill.name, [])
    )


def _tokens(skills: Iterable[Skill]) -> int:
    return catalog.estimate_tokens(catalog.contents(list(skills), "openai"))


if __name__ == "__main__":
    main()
