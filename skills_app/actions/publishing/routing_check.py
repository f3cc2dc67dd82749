"""What a change does to routing: every team's test cases and recent real messages, before and after."""

from dataclasses import asdict, dataclass
from functools import cache
from uuid import UUID

from django.conf import settings

from skills_app.actions import document_search, encoders
from skills_app.actions.routing import indexes, live_index, sessions
from skills_app.actions.routing.lint import of_change
from skills_app.models import Agent, Change, Check, Environment, release_cache
from skills_app.models.release_cache import LoadedRelease
from skills_app.routing import regression
from skills_app.routing.encoders import Recent
from skills_app.routing.progress import Progress, part_of
from skills_app.routing.router import Router
from skills_app.spec.jsontext import JsonObject

from . import companion_checks
from .rehearsals import chain_key, rehearse_cases

MESSAGES_REPLAYED = 1_000


@dataclass(frozen=True)
class _Side:
    release: LoadedRelease
    router: Router


def check_routing(check: Check, progress: Progress) -> JsonObject:
    """Works out the check's `gate`, `replay`, `rehearsals`, `passages` and `lint`."""
    encoder, environment = encoders.current(), check.change.environment
    base = environment.deployments.filter(number=check.base_number).first()
    live = release_cache.of_deployment(base)
    would_be = release_cache.load(check.release_id)
    # Both with one encoder, so that only the change can move a message.
    live_key = indexes.ensure_index(live.documents, encoder, part_of(progress, 0, 0.1))
    key = indexes.ensure_index(would_be.documents, encoder, part_of(progress, 0.1, 0.6))
    live_index.assign_encoder(check.release, encoder.name)
    shared = Recent(encoders.with_cache(encoder))
    before = _Side(live, Router(live.documents, indexes.load(live_key), shared, settings.ROUTE_SKILLS))
    after = _Side(would_be, Router(would_be.documents, indexes.load(key), shared, settings.ROUTE_SKILLS))

    names = {each.skill_id: name for name, each in would_be.skills.items()}
    renamed = {old: new for old, each in live.skills.items() if (new := names.get(each.skill_id, old)) != old}
    report = regression.compare(before.router, after.router, part_of(progress, 0.6, 0.8), renamed=renamed)
    replay = _replay(environment, before, after, renamed, part_of(progress, 0.8, 0.95))
    touched = set(check.change.items.values_list("skill", flat=True))
    changed = [each.document for each in would_be.skills.values() if each.skill_id in touched]
    lint = of_change(changed, check.release_id, indexes.load(key))
    lint = [*companion_checks.warnings(environment, would_be, changed), *lint]
    rehearsed = rehearse_cases(before.router, after.router, [each.name for each in changed], renamed)
    return {
        "rehearsals": rehearsed,
        "passages": _passages(live, would_be, touched, part_of(progress, 0.95, 1)),
        "gate": report.as_json(),
        "replay": replay,
        "lint": [asdict(each) for each in lint],
    }


def blocking_cases(change: Change, check: Check) -> list[tuple[str, str]]:
    """Returns the skill and key of each case that blocks, less those that an admin has let through."""
    by_routing = [(case.skill, case.key) for case in check.report.blocking] if check.report else []
    chains = check.rehearsals["failed"] if check.rehearsals else []
    others = [*chains, *(check.passages["failed"] if check.passages else [])]
    blocking = dict.fromkeys([*by_routing, *(chain_key(each) for each in others if each["blocks"])])
    allowed = {tuple(case) for each in change.overrides.all() for case in each.cases} if blocking else set()
    return [case for case in blocking if case not in allowed]


def _passages(
    live: LoadedRelease, would_be: LoadedRelease, touched: set[UUID], progress: Progress
) -> JsonObject | None:
    """Encodes the changed skills' documents, so that no call has to, and runs their passage cases."""
    ran, failed, encoder = 0, [], encoders.current()
    for skill_id, skill in would_be.by_id.items():
        if skill_id not in touched:
            continue
        document_search.encode(skill, encoder, progress)
        old = live.by_id.get(skill_id)
        for case in (each for each in skill.cases if each.passage):
            ran += 1
            if (found := document_search.instead_of_expected(skill, case)) is None:
                continue
            # As in routing, a case that fails already holds up no other edit.
            is_known = (
                old and case in old.cases and document_search.instead_of_expected(old, case) is not None
            )
            failed.append(
                {
                    "skill": skill.name,
                    **case.model_dump(include={"message", "earlier"}),
                    "expected": str(case.passage),
                    "actual": [each._asdict() for each in found],
                    "blocks": case.must_pass or not is_known,
                }
            )
    return {"ran": ran, "failed": failed} if ran else None


def _replay(
    environment: Environment, before: _Side, after: _Side, renamed: dict[str, str], progress: Progress
) -> JsonObject:
    @cache
    def visible_to(agent_id: int) -> tuple[set[str], set[str]]:
        scope = Agent.objects.get(pk=agent_id).scope()
        old, new = ({s.name for s in side.release.documents if scope.view(s)} for side in (before, after))
        return old, new

    # A follow-up means nothing without its conversation.
    recent = environment.messages.filter(is_follow_up=False).values_list("pk", "agent", "text")
    rows = list(recent[:MESSAGES_REPLAYED])
    texts = [text for _pk, _agent, text in rows]
    routers, seen = (before.router, after.router), [visible_to(agent_id) for _pk, agent_id, _text in rows]
    # By id, so that the text goes when the message expires.
    moved = [
        {"message": rows[place][0], "before": was.as_json(), "after": would_be.as_json()}
        for place, was, would_be in regression.rerouted(routers, texts, seen, renamed, progress)
    ]
    replay: JsonObject = {"replayed": len(rows), "moved": moved}
    if conversations := sessions.with_calls(environment, MESSAGES_REPLAYED):
        losses = []
        for messages, called in conversations:
            visible = visible_to(messages[0].agent_id)
            if loss := regression.first_loss(routers, visible, [m.turn for m in messages], called, renamed):
                sides = {"before": loss.before.as_json(), "after": loss.after.as_json()}
                losses.append({"message": messages[loss.turn].pk, "skill": loss.skill, **sides})
        replay["conversations"] = {"replayed": len(conversations), "losses": losses}
    return replay
