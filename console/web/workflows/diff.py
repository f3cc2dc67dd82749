"""Which steps of a workflow differ between two versions, and how."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from console.web import labels
from skills_app.spec.workflow import Step, blocks

from .wording import AS_WRITTEN, Wording


@dataclass(frozen=True)
class StepChange:
    # Empty for a step that was removed.
    step_id: str
    name: str
    before: str
    after: str


@dataclass(frozen=True)
class _Placed:
    step: Step
    # The id of the step that it is within, and the list of that one.
    parent: str
    block: str
    # The ids of the steps before it in its own list.
    earlier: tuple[str, ...]

    @cached_property
    def fields(self) -> dict[str, object]:
        return self.step.model_dump(exclude=set(blocks(self.step)))


def between(
    before: Sequence[Step], after: Sequence[Step], was: Wording, now: Wording
) -> Iterator[StepChange]:
    old, new = dict(_placed(before)), dict(_placed(after))
    new_ids = _matched(old, new)
    old_ids, unchanged = (
        {value: key for key, value in new_ids.items()},
        {name: name for name in new_ids.values()},
    )
    for step_id, placed in new.items():
        name = now.step(step_id)
        if step_id not in old_ids:
            yield StepChange(step_id, name, "", f"{now.in_full(placed.step)}\n{_place(placed, now)}")
            continue
        earlier = old[old_ids[step_id]]
        texts = [was.in_full(earlier.step), now.in_full(placed.step)]
        is_edited = repr(earlier.fields) != repr(placed.fields)
        if earlier.step.label != placed.step.label:
            texts = [f"{was.step(earlier.step.id)}\n{texts[0]}", f"{name}\n{texts[1]}"]
        if is_edited and texts[0] == texts[1]:
            # Two expressions can read the same in words.
            texts = ["\n".join(AS_WRITTEN.data(each.fields)) for each in (earlier, placed)]
        has_moved = _position(earlier, new_ids) != _position(placed, unchanged)
        if has_moved:
            texts = [f"{texts[0]}\n{_place(earlier, was)}", f"{texts[1]}\n{_place(placed, now)}"]
        if is_edited or has_moved:
            yield StepChange(step_id, name, *texts)
    for step_id, placed in old.items():
        if step_id not in new_ids:
            yield StepChange("", was.step(step_id), was.in_full(placed.step), "")


def _placed(steps: Sequence[Step], parent: str = "", block: str = "") -> Iterator[tuple[str, _Placed]]:
    for index, step in enumerate(steps):
        yield step.id, _Placed(step, parent, block, tuple(each.id for each in steps[:index]))
        for field, inner in blocks(step).items():
            yield from _placed(inner, step.id, field)


def _matched(old: dict[str, _Placed], new: dict[str, _Placed]) -> dict[str, str]:
    """Returns the id that each old step has now. Naming a step changes its id and nothing else."""
    found = {name: name for name in old if name in new}
    unnamed = {"id": "", "title": ""}
    added = {name: each.fields | unnamed for name, each in new.items() if name not in old}
    for name, placed in old.items():
        twins = (other for other, fields in added.items() if fields == placed.fields | unnamed)
        if name not in found and (twin := next(twins, None)):
            found[name] = twin
            del added[twin]
    return found


def _position(placed: _Placed, ids: Mapping[str, str]) -> tuple[str, str, list[str]]:
    """Returns a step's position among the steps that both versions have.

    Adding a step then does not count as moving the next.
    """
    earlier = [ids[name] for name in placed.earlier if name in ids]
    return ids.get(placed.parent, placed.parent), placed.block, earlier[-1:]


def _place(placed: _Placed, wording: Wording) -> str:
    after = placed.earlier and _("After %(step)s") % {"step": wording.step(placed.earlier[-1])}
    parts = [wording.step(placed.parent), labels.BLOCKS.get(placed.block), after or _("First")]
    return f"{_('Place')}: {' › '.join(str(part) for part in parts if part)}"
