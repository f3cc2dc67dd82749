"""What is wrong with a draft, by the control that it is shown beside."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext

from skills_app.actions import handlers
from skills_app.actions.skills import toolbox
from skills_app.runtime.guards import cases as guard_cases
from skills_app.runtime.workflows import cases
from skills_app.spec import completeness
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.merge import Clash
from skills_app.spec.problems import Path, Problem, _, problem
from skills_app.spec.skill import Skill


def left_to_do(document: Skill) -> dict[str, str]:
    """Returns, by control, what is left to do before the draft can be submitted."""
    around = toolbox.around(document)
    blockers = [*completeness.blockers(document), *handlers.problems(document), *around.problems(document)]
    is_runnable = not any(each.path[:1] == ("tools",) for each in blockers)
    problems = [
        *completeness.advice(document),
        *blockers,
        *toolbox.Connections().problems(document),
        *(cases.failures(document, around.tools) if is_runnable else []),
        *around.warnings(document),
        *guard_cases.failures(document, around.tools),
    ]
    # Beside its control, a message need not name its step or guard.
    return by_control(document.model_dump(), [replace(each, step="", guard="") for each in problems])


def tags_spelled_otherwise(document: Skill, in_use: Iterable[str]) -> list[Problem]:
    """Warns of tags that differ from one in use only in case.

    Agents and filters tell VIP from vip, which is seldom what was meant.
    """
    own = {tag.casefold(): tag for tag in document.tags}
    template = _("%(tag)s and %(other)s are two different tags. Spell them alike if you mean the same.")
    return [
        problem(template, "tags", tag=tag, other=other)
        for other in in_use
        if (tag := own.get(other.casefold(), other)) != other
    ]


def by_control(document: JsonObject, problems: Iterable[Problem]) -> dict[str, str]:
    messages: dict[str, list[str]] = {}
    for each in problems:
        messages.setdefault(_control_for(document, each.path), []).append(each.text(gettext))
    return {control: " ".join(texts) for control, texts in messages.items()}


def control_for_clash(document: JsonObject, clash: Clash) -> str:
    """Returns the control nearest to a clash, whose path names a list's items and does not number them."""
    path: list[str | int] = []
    node: Any = document
    for name in clash.path:
        step: str | int | None = name if isinstance(node, dict) and name in node else None
        if isinstance(node, list):
            items = ((i, each) for i, each in enumerate(node) if isinstance(each, dict))
            step = next((i for i, each in items if name in map(each.get, ("id", "name", "title"))), None)
        if step is None:
            break
        path.append(step)
        node = node[step]
    return _control_for(document, tuple(path))


def _control_for(document: JsonObject, path: Path) -> str:
    """Returns the control for a place in the document. The page falls back on the nearest one around it."""
    steps: list[str | int] = []
    node: Any = document
    names_next: list[str] | None = None
    for step in path:
        if names_next is not None:
            # Rows are numbered, since their names can be edited.
            steps.append(names_next.index(str(step)) if step in names_next else step)
            names_next = None
        elif step == "properties" and isinstance(node, dict):
            names_next = list(node.get("properties", {}))
        else:
            steps.append(step)
            if step == "fields" and isinstance(node, dict) and node.get("kind") == "result":
                names_next = list(node["fields"])
            elif step == "placements":
                names_next = list(document["tools"][path[1]]["parameters"].get("properties", {}))
        try:
            node = node[step]
        except (LookupError, TypeError):
            node = None
    return ".".join(map(str, steps))
