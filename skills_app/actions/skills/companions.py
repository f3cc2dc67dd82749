"""A draft's companions: adding some, finding who needs it, and suggesting more from parameters and traces."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from skills_app.models import Draft, Skill, SkillUse, User
from skills_app.spec import documents, schemas
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError, Problem, _, problem

from . import drafts
from .save import save_draft

FEWEST_SESSIONS = 20
_LEAST_SHARE = 0.5
_NEWEST_CALLS, _MOST_SESSIONS, _MOST_CALLS = 2_000, 300, 10_000
_MOST_DRAFTS, _MOST_PARAMETERS, _MOST_SUGGESTED = 300, 30, 8

_IDENTIFIER = re.compile(r"._(id|no|number|code|sku)$")
# An imported definition says nothing of its risk, so its name has to tell that it only reads.
_READS = re.compile(r"(^|_)(get|find|search|list|lookup|look_up|query|fetch)(_|$)")


@dataclass(frozen=True)
class Suggestion:
    name: str
    source: Literal["traces", "returns", "takes"]
    reason: Problem


def candidates(skill: Skill) -> QuerySet[Skill]:
    """Returns the skills that this one could need: its team's, and those that are live anywhere."""
    live = Skill.objects.filter(live_in__version__isnull=False).values("pk")
    return Skill.objects.filter(Q(team=skill.team_id) | Q(pk__in=live), removed_at=None).exclude(pk=skill.pk)


@transaction.atomic
def add_companions(actor: User, skill: Skill, names: Sequence[str]) -> Draft:
    draft = drafts.draft_to_edit(actor, skill, None)
    known = set(candidates(skill).filter(name__in=names).values_list("name", flat=True))
    if unknown := [name for name in names if name not in known]:
        raise InputError(problem(_("No other skill is named %(name)s."), "needs", name=unknown[0]))
    needs = list(dict.fromkeys([*draft.document.needs, *names]))
    return save_draft(actor, skill, documents.parse({**draft.document.model_dump(), "needs": needs}), None)


def suggest(skill: Skill, document: spec.Skill) -> list[Suggestion]:
    """Returns the skills that the draft probably needs, the best founded first."""
    others = candidates(skill).exclude(name__in=document.needs)
    by_parameters = sorted(_from_parameters(skill, document, others), key=lambda each: each.source)
    found: dict[str, Suggestion] = {}
    for each in (*_from_traces(skill, others), *by_parameters):
        found.setdefault(each.name, each)
    return list(islice(found.values(), _MOST_SUGGESTED))


def _from_traces(skill: Skill, others: QuerySet[Skill]) -> Iterator[Suggestion]:
    """Yields the skills that were called before this one in most of its recent sessions."""
    calls = SkillUse.objects.exclude(session="").exclude(tool="").filter(run__agent__isnull=False)
    newest = calls.filter(skill=skill).values_list("session", flat=True)[:_NEWEST_CALLS]
    rows = calls.filter(session__in=list(dict.fromkeys(newest))[:_MOST_SESSIONS]).values_list(
        "run__created_at", "pk", "run__agent", "session", "skill", "tool"
    )
    sessions = defaultdict(list)
    for _time, _pk, agent_id, session, skill_id, tool in sorted(rows[:_MOST_CALLS]):
        sessions[agent_id, session].append((skill_id, tool))
    total, before, pairs = 0, Counter[UUID](), defaultdict[UUID, Counter[tuple[str, str]]](Counter)
    for made in sessions.values():
        if (
            first := next((at for at, (owner, _tool) in enumerate(made) if owner == skill.pk), None)
        ) is not None:
            total += 1
            for owner, tool in dict(made[:first]).items():
                before[owner] += 1
                pairs[owner][made[first][1], tool] += 1
    if total < FEWEST_SESSIONS:
        return
    usual = [owner for owner, count in before.most_common() if owner and count >= _LEAST_SHARE * total]
    names = dict(others.filter(pk__in=usual).values_list("pk", "name"))
    for owner in filter(names.__contains__, usual):
        # A skill of several tools is named whole, since the share is not that of one tool.
        tool, other = min(pairs[owner]) if len(pairs[owner]) == 1 else (skill.name, names[owner])
        template = _("%(tool)s was called after %(other)s in %(share)s of %(total)s recent sessions.")
        share = f"{100 * before[owner] // total}%"
        yield Suggestion(
            names[owner], "traces", problem(template, tool=tool, other=other, share=share, total=total)
        )


def _from_parameters(skill: Skill, document: spec.Skill, others: QuerySet[Skill]) -> Iterator[Suggestion]:
    """Yields the team's skills that return an identifier which one of these tools needs, or look it up."""
    wanted = [
        (tool, name)
        for tool in document.tools
        for name in tool.needed
        if not tool.only_in_workflows and _IDENTIFIER.search(_plain(name))
    ][:_MOST_PARAMETERS]
    if not wanted:
        return
    # Searching the stored text first spares parsing every draft.
    mention = Q(*(Q(text__icontains=_plain(name).split("_")[-2]) for _tool, name in wanted), _connector=Q.OR)
    rows = Draft.objects.filter(mention, kind=Draft.Kind.MAIN, skill__in=others, skill__team=skill.team_id)
    for other in (draft.document for draft in rows.order_by("skill__name")[:_MOST_DRAFTS]):
        for reader in filter(_is_reader, other.tools if other.offer == "matched" else ()):
            returned, taken = _returned(reader), set(map(_plain, reader.needed))
            for tool, name in wanted:
                values = {"tool": tool.name, "parameter": name, "other": reader.name}
                if _plain(name) in taken:
                    # Two tools that read by the same key do not need each other. Neither does one need a
                    # skill that changes things and merely shares the key, as refunds share `order_id`.
                    is_named_for_it = _plain(name).split("_")[-2] in _plain(reader.name)
                    if not _is_reader(tool) and (is_named_for_it or all(map(_is_reader, other.tools))):
                        template = _("%(tool)s needs %(parameter)s, which %(other)s looks up.")
                        yield Suggestion(other.name, "takes", Problem(template, values))
                elif _plain(name) in returned:
                    template = _("%(tool)s needs %(parameter)s, which %(other)s returns.")
                    yield Suggestion(other.name, "returns", Problem(template, values))


def _is_reader(tool: spec.Tool) -> bool:
    reads = tool.risk == "read" or (tool.binding.kind == "client" and _READS.search(_plain(tool.name)))
    return bool(reads) and not tool.only_in_workflows


def _returned(tool: spec.Tool) -> Collection[str]:
    names = [name for _path, part in schemas.walk(tool.output) for name in part.get("properties", ())]
    columns = tool.binding.columns if isinstance(tool.binding, spec.TableBinding) else ()
    # Without an output schema, `find_user_id_by_email` still says what it finds.
    named = _READS.split(_plain(tool.name).partition("_by_")[0])[-1]
    return set(map(_plain, [*names, *columns, named]))


def _plain(name: str) -> str:
    """Spells `orderId`, `order-id` and `order_ids` alike."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).lower().removesuffix("s")
