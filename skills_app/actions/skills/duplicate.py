import re

from django.db import transaction

from skills_app.actions import audit, policy
from skills_app.actions.locking import locked
from skills_app.models import Draft, Role, Skill, Team, ToolName, User
from skills_app.spec import documents, names
from skills_app.spec.tool_references import with_tools_renamed

from . import writing


@transaction.atomic
def duplicate_skill(actor: User, skill: Skill, *, name: str, title: str, team: Team) -> Draft:
    policy.require_role(actor, Role.VIEWER, skill.team)
    source = locked(skill).main_draft()
    original = source.document
    taken, new_names = set(ToolName.objects.values_list("name", flat=True)), dict[str, str]()
    for tool in sorted(original.tools, key=lambda each: each.name != original.name):
        follows_skill = tool.name == original.name and re.fullmatch(names.SKILL_NAME, name)
        new_names[tool.name] = names.unused(name if follows_skill else tool.name, taken)
        taken.add(new_names[tool.name])
    copy = {**with_tools_renamed(original.model_dump(), new_names), "name": name}
    authors = [each.user for each in source.contributions.select_related("user")]
    draft = writing.create(actor, documents.parse({**copy, "title": title, "team": team.slug}), authors)
    audit.record(actor, "skill.duplicate", name, source=skill.name)
    return draft
