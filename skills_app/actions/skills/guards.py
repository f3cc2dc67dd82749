"""Adding guards and guard tests to a draft. They merge into it as it is, so no save is stale."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions.errors import Conflict
from skills_app.models import Draft, Skill, User
from skills_app.spec import documents, expressions, field_paths, masking
from skills_app.spec.guard_values import CASE_FIELDS, read_by, with_every_lookup, within
from skills_app.spec.guards import GuardCase
from skills_app.spec.jsontext import ABSENT, JsonObject
from skills_app.spec.problems import Path

from . import drafts
from .save import save_draft


class AddedCase(NamedTuple):
    case: GuardCase
    # The values that the guard reads and that traces hide, which the editor has to type in.
    hidden: list[str]


@transaction.atomic
def add_guard(
    actor: User,
    skill: Skill,
    guard: JsonObject,
    remember: Mapping[str, dict[str, str]],
    kind: str = Draft.Kind.MAIN,
) -> list[Skill]:
    """Adds the guard, and to each tool in `remember` its facts. Returns the other skills that this edited."""
    draft = drafts.draft_to_edit(actor, skill, None, kind)
    document = _remembering(draft, remember)
    if isinstance(title := guard.get("title"), str):
        guard = {**guard, "title": _unused(title, {each.title for each in draft.document.guards})}
    document["guards"].append(guard)
    _save(actor, draft, document)

    elsewhere = set(remember) - {tool.name for tool in draft.document.tools}
    owners = Skill.objects.filter(tool_names__name__in=elsewhere).exclude(pk=skill.pk)
    others = list(owners.distinct().order_by("name"))
    for other in others:
        other_draft = drafts.draft_to_edit(actor, other, None)
        elsewhere -= {tool.name for tool in other_draft.document.tools}
        _save(actor, other_draft, _remembering(other_draft, remember))
    if elsewhere:
        raise Conflict(_("Someone has removed or renamed the tool %(name)s.") % {"name": min(elsewhere)})
    return others


def _remembering(draft: Draft, remember: Mapping[str, dict[str, str]]) -> JsonObject:
    """Returns the document with the facts added. One that a tool remembers already stays as it is."""
    document = draft.document.model_dump()
    for tool in document["tools"]:
        for name, source in remember.get(tool["name"], {}).items():
            tool["remember"].setdefault(name, source)
    return document


def _save(actor: User, draft: Draft, document: JsonObject) -> Draft:
    return save_draft(actor, draft.skill, documents.parse(document), draft.revision, kind=draft.kind)


@transaction.atomic
def add_guard_case(
    actor: User, skill: Skill, title: str, seen: GuardCase, kind: str = Draft.Kind.MAIN
) -> AddedCase:
    """Makes a test of a call's values, for the guard with that title. It keeps those that the guard reads.

    `seen` comes from a masked trace. What is masked there is left out.
    """
    draft = drafts.draft_to_edit(actor, skill, None, kind)
    document = draft.document.model_dump()
    if (guard := next((each for each in document["guards"] if each["title"] == title), None)) is None:
        raise Conflict(_("The draft no longer has a guard named “%(title)s”.") % {"title": title})
    case, read = seen.model_dump(), read_by(guard["require"], guard["message"])
    hidden: list[str] = []
    for root, name in CASE_FIELDS.items():
        case[name] = _unmasked(expressions.cut_to(case[name], set(within(read, root))), (root,), hidden)
    case = with_every_lookup(case, guard) | ({} if ("now",) in read else {"now": ""})
    # Pressed twice, or for a call just like one that is a test already.
    same = next((each for each in guard["cases"] if each == case | {"title": each["title"]}), None)
    if same is None:
        case["title"] = _unused(case["title"], {each["title"] for each in guard["cases"]})
        guard["cases"].append(case)
        _save(actor, draft, document)
    return AddedCase(GuardCase(**(same or case)), hidden)


def _unmasked(value: Any, path: Path, hidden: list[str]) -> Any:
    """Returns the value without its masked parts, and adds their paths to `hidden`."""
    if isinstance(value, dict):
        parts = {name: _unmasked(item, (*path, name), hidden) for name, item in value.items()}
        return {name: item for name, item in parts.items() if item is not ABSENT}
    if isinstance(value, list):
        items = [_unmasked(item, (*path, index), hidden) for index, item in enumerate(value)]
        return ABSENT if any(item is ABSENT for item in items) else items
    if isinstance(value, str) and masking.MASK in value:
        hidden.append(field_paths.dotted(path))
        return ABSENT
    return value


def _unused(title: str, taken: Collection[str]) -> str:
    numbered = (f"{title} ({number})" for number in range(2, len(taken) + 2))
    return next(each for each in (title, *numbered) if each not in taken)
