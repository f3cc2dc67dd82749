"""Find and replace across the drafts that a person may edit, submitted as one change."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from skills_app.models import Change, Draft, Environment, LiveSkill, Role, Skill, Team, User
from skills_app.spec import find_replace, jsontext
from skills_app.spec import skill as spec
from skills_app.spec.find_replace import Replacement
from skills_app.spec.problems import InputError

from . import policy
from .errors import invalid
from .locking import locked
from .publishing.submit import submit
from .skills import drafts
from .skills.save import save_draft

MOST_SKILLS = 500


def require_some(skills: Collection[Skill]) -> list[Skill]:
    """Refuses too few or too many skills, and returns them in the order in which they must be locked."""
    if not skills:
        raise invalid("skills", _("Choose at least one skill."))
    if len(skills) > MOST_SKILLS:
        raise invalid("skills", _("Choose at most %(limit)s skills at a time.") % {"limit": MOST_SKILLS})
    return sorted(set(skills), key=lambda each: each.name)


@dataclass(frozen=True)
class TextMatch:
    draft: Draft
    after: spec.Skill
    count: int
    # Otherwise its other edits would go into the change too.
    is_as_live: bool


def find_matches(actor: User, replacement: Replacement, team: Team | None = None) -> list[TextMatch]:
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
    as_stored, found = replacement.pattern(jsontext.dumps(replacement.find)[1:-1]), list[TextMatch]()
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
            found.append(TextMatch(draft, after, count, draft.is_as_live))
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
