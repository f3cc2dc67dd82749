"""What an agent sees of its environment's live skills, and why it does not see the rest."""

from dataclasses import dataclass, field, replace

from skills_app.models import Agent, release_cache
from skills_app.spec.scope import WIDEST
from skills_app.spec.skill import Skill


@dataclass
class SeenSkills:
    seen: list[Skill] = field(default_factory=list)
    # Of those, the ones that lose a tool to its highest risk.
    partly_seen: list[Skill] = field(default_factory=list)
    outside_its_teams_and_tags: list[Skill] = field(default_factory=list)
    too_risky: list[Skill] = field(default_factory=list)
    switched_off: list[Skill] = field(default_factory=list)


def skills_seen_by(agent: Agent) -> SeenSkills:
    found, scope, environment = SeenSkills(), agent.scope(), agent.environment
    off = set(environment.switch_offs.values_list("skill", flat=True))
    for each in release_cache.of_deployment(environment.live).skills.values():
        if (whole := WIDEST.view(each.document)) is None or whole.offer == "never":
            continue
        if replace(scope, max_risk=WIDEST.max_risk).view(whole) is None:
            found.outside_its_teams_and_tags.append(whole)
        elif (view := scope.view(whole)) is None:
            found.too_risky.append(whole)
        elif each.skill_id in off:
            found.switched_off.append(whole)
        else:
            found.seen.append(whole)
            found.partly_seen += [whole] * (len(view.tools) < len(whole.tools))
    return found
