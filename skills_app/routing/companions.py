"""The skills that are offered without being routed to: companions, and those that are always offered."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from skills_app.spec.skill import Skill

from .decisions import Pick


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


def within_places(
    picks: Iterable[Pick],
    places: int,
    always: Sequence[str],
    skills: Mapping[str, Skill],
    seen: Collection[str],
) -> list[Pick]:
    """Returns the first picks that fill the places. One that would be offered anyway takes none."""
    served: list[Pick] = []
    placed: list[str] = []
    for pick in picks:
        served.append(pick)
        if pick.name not in always and pick.name not in needed_by([*placed, *always], skills, seen):
            needed = needed_by([pick.name], skills, seen)
            placed = [*(name for name in placed if name not in needed), pick.name]
        if len(placed) == places:
            break
    return served
