"""What all the filters share: their size, and whether a mirror image or a negative is the same action."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core import FloatArray, IntArray, Shape
from ..processors.smashed.filters import unit
from ..processors.smashed.responses import cut
from .examples import Example

_MARGIN_CELLS = 1
_LARGEST_SIDE = 63
_CANDIDATES = 64
_CLEARLY = 1.08


@dataclass(frozen=True)
class Form:
    frames: int
    size: Shape
    mirror: bool
    either_sign: bool


def choose_form(by_action: Sequence[Sequence[Example]], frames: int, mirror: bool | None) -> Form:
    """Mirror images (unless `mirror` says) and negatives count as one action, except where they tell two apart."""
    size = _filter_size(by_action, frames)
    found = [candidates(examples, frames, size) for examples in by_action]
    plain = _likeness([volumes for volumes, _ in found], found)
    if mirror is None:
        mirror = not _tells_apart(plain, _likeness([volumes[..., ::-1].copy() for volumes, _ in found], found))
    return Form(frames, size, mirror, not _tells_apart(plain, _likeness([-volumes for volumes, _ in found], found)))


def candidates(examples: Sequence[Example], frames: int, size: Shape) -> tuple[FloatArray, IntArray]:
    """Stretches centred on the subject and blurred so that they compare without aligning, and each one's clip."""
    volumes, owners = [], []
    for owner, example in enumerate(examples):
        starts, tracks = example.stretches(frames)
        for place in np.linspace(0, len(starts) - 1, np.clip(_CANDIDATES // len(examples), 2, 16)).astype(int):
            top, left = np.rint(tracks[place, :, :2].mean(0)).astype(int) - np.array(size) // 2
            volumes.append(cut(example.changes, (int(starts[place]), top, left), (frames, *size)))
            owners.append(owner)
    return unit(ndimage.gaussian_filter(np.stack(volumes), (0, 0, 1, 1), truncate=2)), np.array(owners)


def similarity(first: FloatArray, second: FloatArray) -> FloatArray:
    return first.reshape(len(first), -1) @ second.reshape(len(second), -1).T


def _filter_size(by_action: Sequence[Sequence[Example]], frames: int) -> Shape:
    """Room for all that the subject covers in a typical stretch of the widest action, and of the tallest."""

    def extent(example: Example) -> FloatArray:
        centres, sizes = np.split(example.stretches(frames)[1], 2, 2)
        return np.asarray(np.median((centres + sizes / 2).max(1) - (centres - sizes / 2).min(1), 0))

    largest = np.max([np.median([extent(example) for example in examples], 0) for examples in by_action], 0)
    height, width = np.clip(2 * (largest // 2 + _MARGIN_CELLS) + 1, 9, _LARGEST_SIDE).astype(int).tolist()
    return height, width


def _likeness(changed: list[FloatArray], found: list[tuple[FloatArray, IntArray]]) -> FloatArray:
    """(actions, actions): how well the changed stretches of one are matched by other clips of the other."""
    table = np.zeros((len(changed),) * 2)
    for a, b in np.ndindex(table.shape):
        similar, owners = similarity(changed[a][::3], found[b][0]), found[b][1]
        if a == b:
            similar[owners[::3, None] == owners] = 0
        table[a, b] = similar.max(1).mean()
    return table


def _tells_apart(plain: FloatArray, changed: FloatArray) -> bool:
    """Does the change swap two actions, as a mirror swaps "left" and "right"?"""
    own = np.diag(plain)[:, None]
    distinct = own > _CLEARLY * plain
    becomes = (changed > _CLEARLY * np.diag(changed)[:, None]) & (changed + changed.T > 0.8 * (own + own.T))
    return bool(np.any(distinct & becomes & (distinct & becomes).T))
