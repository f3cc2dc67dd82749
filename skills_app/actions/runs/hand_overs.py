"""Hand-overs to a person. An outage can cause thousands, so people get one notice an hour for each skill."""

from collections import defaultdict
from typing import Any

from django.db.models import F
from django.utils import timezone

from skills_app.actions.notices import create
from skills_app.models import Run, SkillUse, User
from skills_app.models.notices import Event, Notice, Webhook
from skills_app.spec.masking import mask

from . import masking
from .context import InstalledRunContext


def announce_hand_overs(skill_uses: list[SkillUse]) -> None:
    """Creates the notices for newly recorded skill uses, inside the transaction that records them."""
    groups: dict[str, list[SkillUse]] = defaultdict(list)
    hour = f"{timezone.now():%Y%m%d%H}"
    for skill_use in one_for_each_hand_over(skill_uses):
        group = f"{hour}:{skill_use.environment_id}:{skill_use.team_id}:{skill_use.skill_id}"
        groups[group].append(skill_use)
    # In one order, so that two workers cannot deadlock.
    for group in sorted(groups):
        _announce_group(group, groups[group])


def one_for_each_hand_over(skill_uses: list[SkillUse]) -> list[SkillUse]:
    """Picks one use a run: the skill that handed over, or the last of a turn that the stop rules ended."""
    chosen: dict[Run, SkillUse] = {}
    for skill_use in sorted(skill_uses, key=lambda each: each.code == "handoff"):
        run = skill_use.run
        if run.state != Run.State.WAITING and (
            skill_use.code == "handoff" or (run.turn or {}).get("handoff")
        ):
            chosen[run] = skill_use
    return list(chosen.values())


def _announce_group(group: str, skill_uses: list[SkillUse]) -> None:
    first = skill_uses[0]
    teams = {first.team_id} if first.team_id else set()
    notice, is_new = Notice.objects.get_or_create(group=group, defaults=_facts(first))
    if is_new:
        members = User.objects.filter(memberships__team__in=teams)
        create.notify_people(notice, teams, members if teams else User.objects.filter(is_admin=True))
    if not (further := skill_uses[1:] if is_new else skill_uses):
        return
    Notice.objects.filter(pk=notice.pk).update(count=F("count") + len(further))
    notice.receipts.filter(is_read=True).update(is_read=False)
    # A program, such as a ticket system, needs every one.
    webhooks = create.webhooks_for(Event.HANDED_OVER, first.environment_id, teams)
    if programs := [each for each in webhooks if each.format == Webhook.Format.JSON]:
        for skill_use in further:
            single = Notice.objects.create(**_facts(skill_use))
            single.teams.add(*teams)
            create.post_to_webhooks(single, programs)


def _facts(skill_use: SkillUse) -> dict[str, Any]:
    run = skill_use.run
    run_context = InstalledRunContext(run)
    masking.masked_steps(run, run_context.toolbox)
    told = (run.turn or {}).get("handoff") or run.error or {}
    # As it is live: the skill's own row follows the draft.
    live = [
        each.document for each in run_context.release.skills.values() if each.skill_id == skill_use.skill_id
    ]
    return {
        "event": Event.HANDED_OVER,
        "environment_id": run.environment_id,
        "skill_id": skill_use.skill_id,
        "run": run,
        "subject": create.storable_text((live[0].title or live[0].name) if live else str(run.agent)),
        "queue": create.storable_text(told.get("queue", "")),
        "detail": mask(create.storable_text(told.get("reason", ""))),
    }
