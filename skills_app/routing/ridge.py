"""Kernel ridge regression, which turns a message's likeness to each text into calibrated scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .encoders import Floats
from .likeness import Rows, Space
from .progress import Progress

NO_SKILL = -1

_SMOOTHING = 0.15
# A text also counts for the skills that resemble its own, so that a message between two clears the cut-off.
_SHARING, _SHARING_FALLOFF = 0.7, 4
# Solving is cubic in the texts. Past this many, skills are solved in groups, each against those near it.
MOST_TEXTS_SOLVED_TOGETHER = 4_000
# The shares of that number for a group's own texts at most, and for the others that it is solved against.
_OWN, _OTHERS = 0.25, 0.35

# A description and ten examples.
_USUAL_TEXTS = 11
_CUT_OFF = 0.315
# A message in another script shares no spelling with a skill's texts, and so scores less.
OTHER_SCRIPT_GAIN = 1.8


@dataclass(frozen=True, eq=False)
class Block:
    """`weights` has a row for each of the `skills`, and a column for each text in `rows`."""

    skills: Rows
    rows: Rows
    weights: NDArray[np.float16]


def solve(likeness: Floats, targets: Floats, doubts: Floats | float = 0) -> Floats:
    """Solves for the weights, and overwrites `likeness`."""
    from scipy import linalg

    likeness[np.diag_indices_from(likeness)] += _SMOOTHING + doubts
    factor = linalg.cho_factor(likeness.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, targets, check_finite=False), np.float32).T


def blocks(space: Space, owners: Rows, usable: Rows, doubts: Floats, progress: Progress) -> list[Block]:
    """Solves the regression, in one block or several.

    `owners` has each text's skill. Texts of NO_SKILL pull every score toward zero, less when in doubt.
    """
    skills = np.arange(owners.max() + 1)
    if not len(skills):
        return []
    if len(usable) <= MOST_TEXTS_SOLVED_TOGETHER:
        return [_block(space, owners, doubts, skills, usable)]
    centres = np.zeros((len(skills), space.meanings.shape[1]), np.float32)
    np.add.at(centres, owners[owners != NO_SKILL], space.meanings[owners != NO_SKILL])
    sizes = np.bincount(owners[owners != NO_SKILL])
    groups = list(_groups(skills, centres / sizes[:, None], sizes))
    solved = []
    for group in groups:
        solved.append(_block(space, owners, doubts, group, _neighbourhood(space, owners, usable, group)))
        progress(len(solved) / len(groups))
    return solved


def _block(space: Space, owners: Rows, doubts: Floats, skills: Rows, rows: Rows) -> Block:
    from scipy.sparse import csr_array

    likeness = space.between(rows, rows)
    present, places = np.unique(owners[rows], return_inverse=True)
    members = csr_array((np.ones(len(rows), np.float32), (places, np.arange(len(rows)))))
    overlap = members @ (members @ likeness).T
    lengths = np.sqrt(np.maximum(np.diag(overlap), 1e-9))
    shared = _SHARING * (overlap / lengths / lengths[:, None]) ** _SHARING_FALLOFF
    np.fill_diagonal(shared, 1)
    shared[present == NO_SKILL] = 0
    targets = shared[:, np.searchsorted(present, skills)][places].astype(np.float32)
    return Block(skills, rows, solve(likeness, targets, doubts[rows]).astype(np.float16))


def _groups(skills: Rows, centres: NDArray[np.floating], sizes: Rows) -> Iterator[Rows]:
    """Halves the skills along the direction in which their meanings differ most, until each half is small."""
    if len(skills) == 1 or sizes[skills].sum() <= _OWN * MOST_TEXTS_SOLVED_TOGETHER:
        yield np.sort(skills)
        return
    if centres.shape[1]:
        offsets = centres[skills] - centres[skills].mean(axis=0)
        direction = np.linalg.svd(offsets, full_matrices=False)[2][0]
        skills = skills[np.argsort(offsets @ direction, kind="stable")]
    for half in np.array_split(skills, 2):
        yield from _groups(half, centres, sizes)


def _neighbourhood(space: Space, owners: Rows, usable: Rows, group: Rows) -> Rows:
    """Returns the group's own texts, the stock lines, the nearest texts, and a sample of the rest."""
    own = np.flatnonzero(np.isin(owners, group))
    fixed = np.union1d(own, usable[owners[usable] == NO_SKILL])
    others = np.setdiff1d(usable, fixed)
    # Three texts of a skill are enough to find its neighbours, and this is most of a large fit's work.
    firsts = own[own - np.searchsorted(owners[: own[-1] + 1], owners[own]) < 3]
    parts = np.array_split(others, len(others) // MOST_TEXTS_SOLVED_TOGETHER + 1)
    nearness = np.concatenate([space.in_subject(part, firsts).max(axis=1) for part in parts])
    others = others[np.argsort(-nearness, kind="stable")]
    room = int(_OTHERS * MOST_TEXTS_SOLVED_TOGETHER)
    near, far = np.split(others, [room * 2 // 3])
    sample = far[np.linspace(0, len(far) - 1, min(room - len(near), len(far))).astype(np.intp)]
    return np.sort(np.concatenate([fixed, near, sample]))


def weight_of_wording(texts: Rows) -> float:
    """Returns how much wording counts.

    A message is worded like an example but not like a description, so wording counts as examples do.
    """
    return round(float(np.mean(1 - 1 / texts)), 4) if len(texts) else 0.0


def gains(texts: Rows) -> Floats:
    """Returns each skill's gain, since the regression's answer grows with its number of texts."""
    return np.asarray((_USUAL_TEXTS / np.minimum(texts, 3 * _USUAL_TEXTS)) ** 0.25, np.float32)


def head_starts(texts: Rows) -> Floats:
    """Returns a bonus for skills with few texts, which may be meant by messages like none of them."""
    return np.asarray(0.15 / texts, np.float32)


def cut_off(texts: Rows, *, has_encoder: bool) -> float:
    if not len(texts):
        return 0.0
    if has_encoder:
        # Every message is a little like every text, so a stray one scores as much among few skills as many.
        return _CUT_OFF
    needed = 0.28 * (np.minimum(texts, _USUAL_TEXTS) / _USUAL_TEXTS) ** 0.1
    # Among few skills, a stray message has few chances to share a word with one.
    needed *= (len(texts) + 2) / (len(texts) + 3)
    return round(float(np.mean(needed + head_starts(texts))), 4)


def cut_off_for_small_talk(small_talk: float) -> float:
    """Returns a cut-off that rises as a message sounds more like small talk."""
    return round(0.6 * small_talk, 4)


def refitting_noise(texts: int) -> float:
    """Returns how far a refit alone can move a score.

    A harmless edit tips cases that only just passed, the more so the fewer texts their skill rests on.
    """
    return 0.04 + 0.12 / texts


def too_alike_from(texts: int, other_texts: int, *, has_encoder: bool) -> float:
    """Returns the likeness from which two skills are too alike.

    Averaging more texts makes any two skills more alike, so the bar rises with their number.
    """
    return min((0.61 if has_encoder else 0.55) + 0.045 * math.log(texts * other_texts), 0.92)
