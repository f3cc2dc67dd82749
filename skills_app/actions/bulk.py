"""Edits to many skills at once. Each is made to all of them or to none."""

from collections.abc import Callable, Collection, Mapping

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.models import Connection, Environment, Skill, Team, User
from skills_app.spec import documents
from skills_app.spec import skill as spec
from skills_app.spec.jsontext import JsonObject

from .errors import Conflict, StaleDraft, invalid
from .find_replace import require_some
from .publishing.switch_off import switch_off as switch_off_one
from .skills import drafts, toolbox
from .skills.remove import remove_skill
from .skills.restore import discard_draft
from .skills.save import save_draft


def add_tags(actor: User, skills: Collection[Skill], tags: list[str]) -> None:
    _edit(actor, skills, lambda document: {"tags": list(dict.fromkeys([*document.tags, *tags]))})


def remove_tags(actor: User, skills: Collection[Skill], tags: list[str]) -> None:
    _edit(actor, skills, lambda document: {"tags": [tag for tag in document.tags if tag not in tags]})


def move(actor: User, skills: Collection[Skill], team: Team) -> None:
    _edit(actor, skills, lambda _document: {"team": team.slug})


def connect(actor: User, skills: Collection[Skill], connection: Connection) -> None:
    """Gives the connection to each tool that calls a service and has none yet, as after an import."""
    granted_to = set(connection.teams.values_list("slug", flat=True))

    def connected(document: spec.Skill) -> JsonObject:
        if document.team not in granted_to:
            message = _("The team has no connection named %(name)s. An admin can add or grant it.")
            raise invalid("connection", f"{document.name}: {message % {'name': connection.name}}")
        tools = document.model_dump()["tools"]
        for binding in (tool["binding"] for tool in tools):
            if binding["kind"] in ("http", "mcp") and not binding["connection"]:
                binding["connection"] = connection.name
        return {"tools": tools}

    _edit(actor, skills, connected)


@transaction.atomic
def discard(
    actor: User,
    skills: Collection[Skill],
    revisions: Mapping[Skill, int | None] | None = None,
    *,
    remove_new: bool = False,
) -> None:
    """Discards the skills' drafts.

    With `remove_new`, a skill that was never submitted is removed. Without, it is refused.
    """
    skills = [drafts.draft_to_edit(actor, skill, None).skill for skill in require_some(skills)]
    new = {skill for skill in skills if remove_new and not skill.versions.exists()}
    for skill in new:
        users = [each.skill for each in (*toolbox.callers(skill), *toolbox.needing(skill.name))]
        if callers := [str(each) for each in dict.fromkeys(users) if each not in skills]:
            message = _("%(skill)s would be removed, but %(callers)s uses it. Remove it on its own page.")
            raise Conflict(message % {"skill": skill, "callers": ", ".join(callers)})
    # The new ones first, since undoing a tool's renaming edits the drafts that use it.
    for skill in sorted(skills, key=lambda each: each not in new):
        action = remove_skill if skill in new else discard_draft
        try:
            action(actor, skill, (revisions or {}).get(skill))
        except (Conflict, StaleDraft) as refusal:
            raise Conflict(f"{skill}: {refusal}") from None


@transaction.atomic
def switch_off(actor: User, skills: Collection[Skill], environment: Environment, reason: str = "") -> None:
    for skill in require_some(skills):
        switch_off_one(actor, skill, environment, reason)


@transaction.atomic
def _edit(actor: User, skills: Collection[Skill], fields: Callable[[spec.Skill], JsonObject]) -> None:
    for skill in require_some(skills):
        draft = drafts.draft_to_edit(actor, skill, None)
        document = documents.parse({**draft.document.model_dump(), **fields(draft.document)})
        save_draft(actor, skill, document, draft.revision)
