"""Example phrases and a "not for" text, proposed by a language model. No draft is changed here."""

import re
from dataclasses import asdict, dataclass
from datetime import timedelta

from django.core.exceptions import ObjectDoesNotExist
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.errors import Conflict, Forbidden, no_language_model
from skills_app.actions.workers import jobs, wake
from skills_app.models import Draft, LanguageModel, ProposalJob, Role, Skill, User, encryption
from skills_app.runtime.chat.language_model import ModelError
from skills_app.spec import jsontext
from skills_app.spec import skill as spec
from skills_app.spec.choices import folded

_SECONDS, _MOST, _NEIGHBOURS = 45, 8, 30
# An answer that nobody fetched by then was for an earlier draft.
_KEPT = timedelta(minutes=5)
_TASK = """You help someone describe a skill of an AI agent, so that messages are routed to it rightly.
Write in the language of the skill's description. Reply with lines in just these two forms:
EXAMPLE: a short message that a real user might send for this skill (write six, each worded differently)
NOT FOR: a kind of request that sounds alike but belongs elsewhere (write two)"""
_LINE = re.compile(r"(?im)^[\W\d]*(example|not[ _]for)\W*?[:：][\s*]*(.+)$")


@dataclass(frozen=True)
class Proposals:
    examples: list[str]
    not_for: list[str]


def ask_for_proposals(actor: User, skill: Skill, kind: str = Draft.Kind.MAIN) -> Proposals | ProposalJob:
    """Returns the model's proposals once the worker has them, and until then its job. Ask again."""
    _draft_and_model(actor, skill, kind)
    own = {"skill": skill, "draft_kind": kind, "user": actor}
    ProposalJob.objects.filter(**own, due_at=None, created_at__lt=timezone.now() - _KEPT).delete()
    job, is_new = ProposalJob.objects.get_or_create(
        **own, defaults={"language": translation.get_language() or "en", "due_at": wake.reminder_time()}
    )
    if is_new:
        wake.worker_for_proposals(job.pk)
    if job.due_at:
        return job
    job.delete()
    if job.error:
        raise Conflict(job.error)
    return Proposals(**job.proposals)


def run_job(job: ProposalJob) -> None:
    with jobs.claimed(job) as hold, translation.override(job.language):
        if hold is None:
            return
        try:
            if job.attempts >= jobs.MOST_ATTEMPTS:
                raise Conflict(_("The worker stopped each time that it tried."))
            hold.end(proposals=asdict(propose(job.user, job.skill, job.draft_kind)))
        except (Conflict, Forbidden, ObjectDoesNotExist) as refusal:
            hold.end(error=str(refusal) or type(refusal).__name__)


def _draft_and_model(actor: User, skill: Skill, kind: str) -> tuple[spec.Skill, LanguageModel]:
    policy.require_role(actor, Role.EDITOR, skill.team)
    draft, model = skill.draft(kind).document, LanguageModel.objects.first()
    if model is None:
        raise no_language_model()
    if not draft.description.strip():
        raise Conflict(_("Say when the agent should use this skill."))
    return draft, model


def propose(actor: User, skill: Skill, kind: str = Draft.Kind.MAIN) -> Proposals:
    """Asks the model, and waits for it. Only workers call this."""
    draft, model = _draft_and_model(actor, skill, kind)
    others = Skill.objects.filter(team=skill.team, removed_at=None).exclude(pk=skill.pk)
    facts = {
        "skill": {
            **draft.model_dump(include={"title", "description", "not_for"}),
            "examples": draft.examples[:20],
        },
        "other skills": list(others.values_list("summary", flat=True)[:_NEIGHBOURS]),
    }
    messages = [{"role": "system", "content": _TASK}, {"role": "user", "content": jsontext.dumps(facts)}]
    try:
        lines = _LINE.findall(model.client().complete(messages, [], _SECONDS).text)
    except (ModelError, encryption.KeyUnavailable) as error:
        raise Conflict(str(error)) from None

    # A regression case must never become a training example.
    known = {
        folded(each)
        for each in (*draft.examples, *(case.message for case in draft.cases), *draft.not_for.splitlines())
    }
    found: dict[bool, dict[str, str]] = {True: {}, False: {}}
    for kind, line in lines:
        if (text := " ".join(line.split()).strip(' *"“”')[:300].strip()) and folded(text) not in known:
            found[kind.lower() == "example"].setdefault(folded(text), text)
    return Proposals(*(list(found[is_example].values())[:_MOST] for is_example in (True, False)))
