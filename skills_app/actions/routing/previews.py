"""Routing as it is live, beside routing as it would be with one draft."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.utils.translation import gettext as _

from skills_app.actions import encoders, policy
from skills_app.actions.errors import Conflict
from skills_app.actions.workers import jobs
from skills_app.models import Draft, Environment, Fitting, Role, Skill, User, release_cache
from skills_app.routing.conversation import Turn
from skills_app.routing.decisions import Decision
from skills_app.routing.encoders import EncoderUnavailable
from skills_app.routing.index import UnreadableIndex, index_key
from skills_app.routing.regression import turns_of
from skills_app.spec.skill import Case

from . import indexes


@dataclass(frozen=True)
class Preview:
    # For each turn of each conversation: where it goes live, and with the draft. None while the worker fits.
    turns: list[list[tuple[Decision, Decision]]] | None
    fitting: Fitting | None = None

    @property
    def decisions(self) -> list[tuple[Decision, Decision]] | None:
        """Those for the last message of each conversation."""
        return None if self.turns is None else [each[-1] for each in self.turns]


def preview(
    actor: User,
    skill: Skill,
    environment: Environment,
    messages: Sequence[str | Case],
    kind: str = Draft.Kind.MAIN,
) -> Preview:
    policy.require_role(actor, Role.EDITOR, skill.team)
    release = environment.live.release if environment.live else None
    release_id, draft_text = release.pk if release else None, skill.draft(kind).text
    with_draft = indexes.skills_of(release_id, skill.pk, draft_text)
    with _naming_the_cause():
        encoder = (release and release.encoder) or encoders.current().name
        if not indexes.exists(key := index_key(with_draft, encoder)):
            asked = jobs.request_fitting(key, encoder, release_id, skill.pk, draft_text)
            if asked.error:
                raise EncoderUnavailable(asked.error)
            return Preview(None, asked)
        live = release_cache.load(release_id)
        masked = set(environment.switch_offs.values_list("skill", flat=True))
        hidden = {name for name, each in live.skills.items() if each.skill_id in masked}
        sides = (
            (
                indexes.router(live.documents, environment.index_key, caching=True),
                live.skills.keys() - hidden,
            ),
            (
                indexes.router(with_draft, key, caching=True),
                {each.name for each in with_draft} - hidden | {with_draft[-1].name},
            ),
        )
        conversations = [[Turn(each)] if isinstance(each, str) else turns_of(each) for each in messages]
        replays = (
            [router.replay(each, visible=visible) for router, visible in sides] for each in conversations
        )
        return Preview([list(zip(before, after, strict=True)) for before, after in replays])


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except (EncoderUnavailable, UnreadableIndex) as error:
        raise Conflict(_("Routing cannot be tried just now: %(reason)s") % {"reason": error}) from None
