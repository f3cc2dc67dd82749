"""The skills that are offered without being routed to: companions, and those that are always offered."""

from collections.abc import Collection, Iterable, Mapping

from skills_app.spec.skill import Skill


def needed_by(names: Iterable[str], skills: Mapping[str, Skill], seen: Collection[str]) -> dict[str, str]:
    """Returns the companions of these skills and of their companions, each with a skill that needs it.

    A skill outside `seen` is left out, and so are those that only it needs.
    """
    reached, found = list(names), {}
    for name in reached:
        for companion in skills[name].needs:
            if companion in seen and companion not in reached:
                found[companion] = name
                reached.append(companion)
    return found
