"""Edits to many skills at once, and find and replace. Each is made to all of them or to none."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from skills_app.models import Change, Connection, Draft, Environment, LiveSkill, Role, Skill, Team, User
from skills_app.spec import documents, find_replace, jsontext
from skills_app.spec import skill as spec
from skills_app.spec.find_replace import Replacement
from skills_app.spec.jsontext import JsonObject
from skills_app.spec.problems import InputError

from . import policy
from .errors import Conflict, StaleDraft, invalid
from .locking import locked
from .publishing.submit import submit
from .publishing.switch_off import switch_off as switch_off_one
from .skills import drafts, toolbox
from .skills.remove import remove_skill
from .skills.restore import discard_draft
from .skills.save import save_draft

MOST_SKILLS = 500


def require_some(skills: Collection[Skill]) -> list[Skill]:
    """Refuses too few or too many skills, and returns them in the order in which they must be locked."""
    if not skills:
        raise invalid("skills", _("Choose at least one skill."))
    if len(skills) > MOST_SKILLS:
        raise invalid("skills", _("Choose at most %(limit)s skills at a time.") % {"limit": MOST_SKILLS})
    return sorted(set(skills), key=lambda each: each.name)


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
        if callers := [str(each.skill) for each in toolbox.callers(skill) if each.skill not in skills]:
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


@dataclass(frozen=True)
class Match:
    draft: Draft
    after: spec.Skill
    count: int
    # Otherwise its other edits would go into the change too.
    is_as_live: bool


def matches(actor: User, replacement: Replacement, team: Team | None = None) -> list[Match]:
    policy.require_any_team(actor, Role.EDITOR)
    skills = policy.skills(actor, Role.EDITOR).filter(removed_at=None)
    live = LiveSkill.objects.filter(
        environment__slug=Environment.PRODUCTION,
        skill=OuterRef("skill"),
        version__content_hash=OuterRef("content_hash"),
    )
    candidates = Draft.objects.filter(
        kind=Draft.Kind.MAIN, skill__in=skills.filter(team=team) if team else skills
    )
    # Searching the stored text first spares parsing every draft.
    as_stored, found = replacement.pattern(jsontext.dumps(replacement.find)[1:-1]), list[Match]()
    for draft in (
        candidates.annotate(is_as_live=Exists(live))
        .select_related("skill")
        .order_by("skill__name")
        .iterator()
    ):
        if not as_stored.search(draft.text):
            continue
        after, count = _applied(draft, replacement)
        if after != draft.document:
            found.append(Match(draft, after, count, draft.is_as_live))
        if len(found) > MOST_SKILLS:
            message = _("More than %(limit)s skills hold this text. Choose a team, or a longer text.")
            raise invalid("find", message % {"limit": MOST_SKILLS})
    return found


@transaction.atomic
def replace_and_submit(
    actor: User,
    replacement: Replacement,
    revisions: Mapping[Skill, int | None],
    environment: Environment,
    title: str = "",
) -> Change:
    """Replaces the text in the drafts, and submits them as one change.

    `revisions` are those that the actor previewed. If any skill is refused, no draft changes.
    """
    skills = require_some(revisions)
    # In the order in which submitting takes its locks.
    environment = locked(environment)
    for skill in skills:
        draft = drafts.draft_to_edit(actor, skill, revisions[skill])
        after, count = _applied(draft, replacement)
        if not count:
            raise invalid("skills", _("%(skill)s does not hold this text.") % {"skill": skill})
        save_draft(actor, skill, after, draft.revision)
    title = title or f"“{replacement.find[:90]}” → “{replacement.replace[:90]}”"
    return submit(actor, environment, skills, title=" ".join(title.split()))


def _applied(draft: Draft, replacement: Replacement) -> tuple[spec.Skill, int]:
    try:
        return find_replace.apply(draft.document, replacement)
    except InputError as error:
        raise InputError(*(each.about(draft.skill.name) for each in error.problems)) from None
