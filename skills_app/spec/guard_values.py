"""The values that a guard's condition and message read, which are all that one of its tests needs."""

from collections.abc import Iterable

from . import expressions, field_paths, limits
from .expressions import Part
from .jsontext import JsonObject

# Where a guard test keeps what formulas read under each root.
CASE_FIELDS = {"input": "arguments", "context": "context", "session": "session", "lookups": "lookups"}
# As a step of a path, each item or key. `COUNTED` is read of what a formula goes through as a list.
EACH = None
COUNTED = (EACH, "")


def read_by(require: str, message: str) -> list[Part]:
    """Returns the paths read, from their roots."""
    read = [*expressions.parts_read(require[: limits.EXPRESSION_CHARACTERS]).items()]
    read += [(path, {()}) for path in field_paths.in_text(message)]
    found: list[Part] = []
    for path, parts in read:
        steps = tuple(EACH if isinstance(step, int) else step for step in path)
        found += [(*steps[:index], *COUNTED) for index, step in enumerate(steps) if step is EACH]
        found += [(*steps, *part) for part in sorted(parts, key=str)]
    return list(dict.fromkeys(found))


def within(paths: Iterable[Part], *steps: str | None) -> list[Part]:
    """Returns the rest of the paths that begin with one of the steps."""
    return [path[1:] for path in paths if path and path[0] in steps]


def with_every_lookup(case: JsonObject, guard: JsonObject) -> JsonObject:
    """Gives a test an empty result for each look-up of which it may have no field to fill in."""
    read = within(read_by(guard["require"], guard["message"]), "lookups")
    ids = [each["id"] for each in guard["lookups"]]
    blanks: JsonObject = {name: {} for name in ids if all(path and path[0] for path in within(read, name))}
    given = case.get("lookups", {})
    return {**case, "lookups": given | blanks | given}
