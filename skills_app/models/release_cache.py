"""Releases, parsed and kept in memory. None ever changes, so nothing here needs invalidating."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from uuid import UUID
from weakref import WeakValueDictionary

from skills_app.spec import model_view
from skills_app.spec import skill as spec
from skills_app.spec.dependencies import Toolbox
from skills_app.spec.scope import WIDEST, Scope

from .releases import Deployment, Release, VersionMap
from .skills import Version


@dataclass(frozen=True)
class ReleasedSkill:
    skill_id: UUID
    document: spec.Skill


@dataclass(frozen=True)
class LoadedRelease:
    # In order of name.
    skills: dict[str, ReleasedSkill]
    by_tool: dict[str, ReleasedSkill]

    @cached_property
    def documents(self) -> list[spec.Skill]:
        """Returns the skills that routing can pick: all but those whose tools are only for workflows."""
        return [skill.document for skill in self.skills.values() if WIDEST.view(skill.document)]

    @cached_property
    def toolbox(self) -> Toolbox:
        return Toolbox(skill.document for skill in self.skills.values())

    @cached_property
    def for_models(self) -> dict[str, spec.Skill]:
        """Returns the skills by name, with each tool's rules in its description."""
        return model_view.with_rules(skill.document for skill in self.skills.values())

    @cached_property
    def by_id(self) -> dict[UUID, spec.Skill]:
        return {skill.skill_id: skill.document for skill in self.skills.values()}

    def id_of(self, name: str) -> str:
        """Returns what to store to find a skill after a rename. One that is not live has only its name."""
        return str(self.skills[name].skill_id) if name in self.skills else name

    def name_of(self, stored: str) -> str:
        return self._names.get(stored, stored)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {str(skill.skill_id): name for name, skill in self.skills.items()}

    def find_tool(self, name: str, scope: Scope) -> tuple[ReleasedSkill, spec.Tool] | None:
        if (skill := self.by_tool.get(name)) and (view := scope.view(skill.document)):
            return next(((skill, tool) for tool in view.tools if tool.name == name), None)
        return None


EMPTY = LoadedRelease({}, {})

# Releases share most of their versions, and a version stays while any cached release holds it.
_parsed: WeakValueDictionary[tuple[UUID, str], ReleasedSkill] = WeakValueDictionary()


@lru_cache(maxsize=16)
def load(release_id: UUID | None) -> LoadedRelease:
    return of_versions(Release.objects.get(pk=release_id).versions) if release_id else EMPTY


def of_deployment(deployment: Deployment | None) -> LoadedRelease:
    return load(deployment.release_id) if deployment else EMPTY


def of_versions(version_map: VersionMap) -> LoadedRelease:
    versions = Version.objects.filter(pk__in=version_map.values())
    known = {
        pk: _parsed.get((skill, digest))
        for pk, skill, digest in versions.values_list("pk", "skill", "content_hash")
    }
    for version in Version.objects.filter(pk__in=[pk for pk, skill in known.items() if skill is None]):
        skill = ReleasedSkill(version.skill_id, version.document)
        known[version.pk] = _parsed[version.skill_id, version.content_hash] = skill
    skills = sorted(filter(None, known.values()), key=lambda each: each.document.name)
    return LoadedRelease(
        {skill.document.name: skill for skill in skills},
        {tool.name: skill for skill in skills for tool in skill.document.tools},
    )
