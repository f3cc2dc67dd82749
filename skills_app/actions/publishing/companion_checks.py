"""Companions that a release would lack, and those that would not reach an agent."""

from collections.abc import Iterable, Iterator, Sequence

from skills_app.models import Check, Environment, release_cache
from skills_app.models.release_cache import LoadedRelease
from skills_app.models.releases import VersionMap
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill


def missing(check: Check) -> Iterator[Problem]:
    """Yields the companions that the change leaves missing.

    An undo may have left others, and those hold up no change.
    """
    base = check.change.environment.deployments.filter(number=check.base_number).first()
    live = release_cache.of_deployment(base)
    for skill, name in _newly_missing(live, release_cache.load(check.release_id)):
        template = (
            _(
                "It needs %(name)s, which this change removes or renames. "
                "Change its companions, and submit the two together."
            )
            if name in live.skills
            else _(
                "It needs %(name)s, which is not live here. Submit the two together, or drop the companion."
            )
        )
        yield problem(template, "needs", name=name).about(skill.name)


def lost_by_undo(environment: Environment, versions: VersionMap) -> list[Problem]:
    """Warns of the companions that an undo takes from skills that stay. It goes ahead all the same."""
    live = release_cache.of_deployment(environment.live)
    template = _("“%(skill)s” needs %(name)s, and will be offered without it.")
    lost = _newly_missing(live, release_cache.of_versions(versions))
    return [problem(template, skill=skill.label, name=name) for skill, name in lost]


def _newly_missing(live: LoadedRelease, release: LoadedRelease) -> list[tuple[Skill, str]]:
    was_missing = {
        (each.skill_id, name)
        for each in live.skills.values()
        for name in each.document.needs
        if name not in live.skills
    }
    return [
        (each.document, name)
        for each in release.skills.values()
        for name in each.document.needs
        if name not in release.skills and (each.skill_id, name) not in was_missing
    ]


def warnings(environment: Environment, release: LoadedRelease, changed: Sequence[Skill]) -> Iterable[Problem]:
    """Yields the companions that would not be offered, where the change holds either of the two skills."""
    names = {each.name for each in changed}
    pairs = [(s, name) for s in release.documents for name in s.needs if s.name in names or name in names]
    if not pairs:
        return
    scopes = {agent.name: agent.scope() for agent in environment.agents.prefetch_related("teams")}
    off = set(environment.switch_offs.values_list("skill", flat=True))
    for skill, name in pairs:
        if (entry := release.skills.get(name)) is None:
            continue
        values = {"name": entry.document.label}
        blind = [
            agent for agent, each in scopes.items() if each.view(skill) and not each.view(entry.document)
        ]
        if entry.document.offer == "never":
            template = _("It needs “%(name)s”, which is never offered.")
        elif entry.skill_id in off:
            template = _("It needs “%(name)s”, which is switched off.")
        elif blind:
            template = _("It needs “%(name)s”, which these agents cannot see: %(agents)s.")
            values["agents"] = ", ".join(blind[:10])
        else:
            continue
        yield Problem(template, values, ("needs",), skill.name)
