"""Lint: for a draft beside what is live, and for a change within the release that it would make."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from uuid import UUID

from django.conf import settings

from skills_app import lint
from skills_app.actions import encoders
from skills_app.models import Environment, Skill, release_cache
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.routing.index import Index, UnreadableIndex, fit
from skills_app.spec import skill as spec
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.scope import WIDEST

from . import indexes

_MOST_A_SKILL, _MOST_A_CHANGE = 40, 500
_TEXTS_TRIED, _RIVALS_TRIED, _EXAMPLES_COMPARED = 5, 4, 30


def of_draft(skill: Skill, document: spec.Skill) -> list[Problem]:
    production = Environment.objects.select_related("live").get(slug=Environment.PRODUCTION)
    found = [*_of_its_own(document), *_unknown_companions(skill, document)]
    if production.live:
        release = release_cache.load(production.live.release_id)
        own_name = next((name for name, each in release.skills.items() if each.skill_id == skill.pk), "")
        found += _broken_by(release, own_name, document)
        found += _keywords(production.live.release_id).shared(document, own_name)
        with suppress(EncoderUnavailable, UnreadableIndex):
            found += lint.too_alike(_alike_in(release, production.index_key, document, own_name))
    return found


def of_change(changed: Sequence[spec.Skill], release_id: UUID, index: Index) -> list[Problem]:
    keywords = _keywords(release_id)
    found = (
        each.about(skill.name)
        for skill in changed
        for each in (
            *lint.too_alike(index.too_alike(skill.name) if WIDEST.view(skill) else []),
            *keywords.shared(skill, skill.name),
            *_of_its_own(skill),
        )
    )
    return list(islice(found, _MOST_A_CHANGE))


def _unknown_companions(skill: Skill, draft: spec.Skill) -> Iterator[Problem]:
    others = Skill.objects.filter(name__in=draft.needs, removed_at=None).exclude(pk=skill.pk)
    for name in sorted(set(draft.needs) - set(others.values_list("name", flat=True))):
        yield problem(_("No other skill is named %(name)s."), "needs", name=name)


def _broken_by(release: release_cache.LoadedRelease, own_name: str, draft: spec.Skill) -> Iterator[Problem]:
    """Warns of the live skills that the draft would break.

    The checks would refuse these too, but by then the edit is a while ago.
    """
    own_tools = {tool.name for tool in release.skills[own_name].document.tools} if own_name else set()
    others = [each.document for name, each in release.skills.items() if name != own_name]
    users = [skill for skill in others if own_tools & skill.named_tools]
    toolbox = Toolbox([*others, draft] if users else [])
    for skill in users[:_MOST_A_SKILL]:
        for guard in dict.fromkeys(each.guard for each in toolbox.problems(skill)):
            if guard:
                template = _("This draft would break the guard “%(guard)s” of “%(skill)s”.")
                yield problem(template, guard=guard, skill=skill.label)
            else:
                yield problem(
                    _("This draft would break “%(skill)s”, which uses its tools."), skill=skill.label
                )


def _of_its_own(skill: spec.Skill) -> Iterator[Problem]:
    if shown := WIDEST.view(skill):
        yield from islice(lint.wording_warnings(shown, settings.TOKEN_BUDGET), _MOST_A_SKILL)
    for index, tool in enumerate(skill.tools):
        found = islice(lint.parameter_warnings(tool), _MOST_A_SKILL)
        yield from (each.under("tools", index, "parameters") for each in found)


@lru_cache(maxsize=4)
def _keywords(release_id: UUID) -> lint.Keywords:
    return lint.Keywords(release_cache.load(release_id).documents)


def _alike_in(release: release_cache.LoadedRelease, key: str, draft: spec.Skill, own_name: str) -> list[str]:
    """Returns the live skills that read too much like the draft.

    Fitting the whole release at each save would be slow, so only the draft's nearest rivals are fitted.
    """
    if not key:
        return []
    router, others = indexes.router(release.documents, key), release.skills.keys() - {own_name, draft.name}
    scores: Counter[str] = Counter()
    for text in [draft.description, *draft.examples][:_TEXTS_TRIED]:
        for place, pick in enumerate(router.route(text[:1000], visible=others).ranked):
            scores[pick.name] += 3 - place
    rivals = [release.skills[name].document for name, _score in scores.most_common(_RIVALS_TRIED)]
    few = [
        each.model_copy(update={"examples": each.examples[:_EXAMPLES_COMPARED]}) for each in (draft, *rivals)
    ]
    encoder = encoders.with_cache(encoders.named(indexes.load(key).encoder_name))
    return fit(few, encoder).too_alike(draft.name)
