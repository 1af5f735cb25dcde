"""From labelled clips to filters: choose typical stretches of each action, and align every clip with them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..arrays import FloatArray, IntArray, Shape
from ..processors.smashed.bank import Bank
from ..processors.smashed.filters import View, mach, unit
from ..processors.smashed.responses import Correlator, cut

ALPHA = 10.0
_SPARE_FRAMES = 8
_MARGIN_CELLS = 1
_LARGEST_SIDE = 63
_CANDIDATES = 64
_ROUNDS = 2
_MEMBER_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class Example:
    """A training clip, in cells."""

    action: int
    group: str
    pictures: FloatArray
    """(T, H, W)."""
    track: FloatArray
    """(T, 4): the subject's centre row and column, height and width, or NaN."""

    @cached_property
    def changes(self) -> FloatArray:
        """From each picture to the next, near the subject only."""
        changes = np.nan_to_num(np.diff(self.pictures, axis=0))
        rows, cols = (
            np.abs(np.arange(side) - self.track[1:, axis, None]) <= self.track[1:, axis + 2, None] / 2 + 3
            for axis, side in enumerate(changes.shape[1:])
        )
        changes *= rows[:, :, None] & cols[:, None]
        return np.asarray(changes / (np.abs(changes).max() or 1))

    def stretches(self, frames: int) -> tuple[IntArray, FloatArray]:
        """The first frames of the stretches that show the subject best, and their tracks (n, frames + 1, 4)."""
        seen = np.isfinite(self.track[:, 0])
        times = np.arange(len(seen))
        filled = np.column_stack([np.interp(times, times[seen], column[seen]) for column in self.track.T])
        shown = sliding_window_view(seen, frames + 1).sum(1)
        starts = np.flatnonzero(shown == shown.max())
        return starts, sliding_window_view(filled, frames + 1, 0)[starts].swapaxes(1, 2)


@dataclass(frozen=True, eq=False)
class Member:
    """One clip's part in a filter."""

    group: str
    volume: FloatArray
    """(frames, h, w), of norm 1."""
    path: FloatArray
    """As in `Bank.paths`."""


@dataclass(frozen=True, eq=False)
class Templates:
    members: list[list[Member]]
    """For each filter, every clip of its action, with the best match first."""
    actions: IntArray
    cell: int
    mirror: bool
    either_sign: bool

    def bank(self, without: Collection[str] = ()) -> Bank:
        """The filters from all groups but these. An action that has no other group keeps them."""
        chosen = [[m for m in members if m.group not in without] or members for members in self.members]
        chosen = [_best(members) for members in chosen]
        filters = np.stack([_filter(members) for members in chosen])
        paths = np.stack([np.median([member.path for member in members], 0) for members in chosen])
        views = (View(), View(mirrored=True))[: 1 + self.mirror]
        return Bank(unit(filters), self.actions, paths, self.cell, views, self.either_sign)


def learn_templates(examples: Sequence[Example], cell: int, frames: int, count: int, mirror: bool | None) -> Templates:
    """`count` filters for each action. With `mirror` None, mirror images count as one unless they tell two apart."""
    actions = sorted({example.action for example in examples})
    by_action = [[example for example in examples if example.action == action] for action in actions]
    size = _filter_size(by_action, frames)
    candidates = [_candidates(group, frames, size) for group in by_action]
    if mirror is None:
        mirror = not _tells_apart(candidates, [volumes[..., ::-1] for volumes, _ in candidates])
    either_sign = not _tells_apart(candidates, [-volumes for volumes, _ in candidates])
    members: list[list[Member]] = []
    for group, (volumes, _) in zip(by_action, candidates, strict=True):
        templates = _typical(volumes, count, mirror, either_sign)
        for _ in range(_ROUNDS):
            aligned = _align(group, templates, mirror, either_sign)
            templates = unit(np.stack([sum(member.volume for member in _best(found)) for found in aligned]))
        members += aligned
    return Templates(members, np.repeat(actions, count), cell, mirror, either_sign)


def _best(members: list[Member]) -> list[Member]:
    return members[: int(np.ceil(_MEMBER_SHARE * len(members)))]


def _filter(members: list[Member]) -> FloatArray:
    # Without the empty frames, the end of a stretch would leave a ghost at its start.
    volumes = np.pad(np.stack([member.volume for member in members]), [(0, 0), (0, _SPARE_FRAMES), (0, 0), (0, 0)])
    return mach(volumes, ALPHA)[:-_SPARE_FRAMES]


def _filter_size(by_action: list[list[Example]], frames: int) -> Shape:
    """Room for all that the subject covers in a typical stretch of the widest action, and of the tallest."""

    def extent(example: Example) -> FloatArray:
        centres, sizes = np.split(example.stretches(frames)[1], 2, 2)
        return np.asarray(np.median((centres + sizes / 2).max(1) - (centres - sizes / 2).min(1), 0))

    largest = np.max([np.median([extent(example) for example in group], 0) for group in by_action], 0)
    height, width = np.clip(2 * (largest // 2 + _MARGIN_CELLS) + 1, 9, _LARGEST_SIDE).astype(int).tolist()
    return height, width


def _candidates(examples: list[Example], frames: int, size: Shape) -> tuple[FloatArray, IntArray]:
    """Stretches centred on the subject and blurred so that they compare without aligning, and each one's clip."""
    volumes, owners = [], []
    for owner, example in enumerate(examples):
        starts, tracks = example.stretches(frames)
        for place in np.linspace(0, len(starts) - 1, max(2, min(16, _CANDIDATES // len(examples)))).astype(int):
            top, left = np.rint(tracks[place, :, :2].mean(0)).astype(int) - np.array(size) // 2
            volumes.append(cut(example.changes, (starts[place], top, left), (frames, *size)))
            owners.append(owner)
    return unit(ndimage.gaussian_filter(np.stack(volumes), (0, 0, 1, 1))), np.array(owners)


def _similarity(first: FloatArray, second: FloatArray) -> FloatArray:
    return first.reshape(len(first), -1) @ second.reshape(len(second), -1).T


def _tells_apart(candidates: list[tuple[FloatArray, IntArray]], changed: list[FloatArray]) -> bool:
    """Does this change turn one action into another, as a mirror turns "left" into "right"?"""

    def likeness(first: list[FloatArray]) -> FloatArray:
        table = np.zeros((len(first),) * 2)
        for a, b in np.ndindex(table.shape):
            similar, owners = _similarity(first[a], candidates[b][0]), candidates[b][1]
            if a == b and owners.any():
                similar[owners[:, None] == owners] = 0
            table[a, b] = similar.max(1).mean()
        return table

    plain, turned = likeness([volumes for volumes, _ in candidates]), likeness([np.array(c) for c in changed])
    own = np.diag(plain)
    one_sided = np.diag(turned) < 0.8 * own
    becomes = (turned > 0.85 * np.minimum.outer(own, own)) & (plain < 0.8 * turned)
    return bool(np.any(becomes & np.outer(one_sided, one_sided)))


def _typical(volumes: FloatArray, count: int, mirror: bool, either_sign: bool) -> FloatArray:
    """Greedily, the stretches that leave the others with the best match among them: phases, speeds and sizes."""
    similar = np.stack([_similarity(volumes, version) for version in (volumes, volumes[..., ::-1])[: 1 + mirror]])
    similar = (np.abs(similar) if either_sign else similar).max(0)
    covered, chosen = np.zeros(len(volumes)), []
    for _ in range(count):
        chosen.append(int(np.maximum(similar, covered).sum(1).argmax()))
        covered = np.maximum(covered, similar[chosen[-1]])
    return volumes[chosen]


def _align(examples: list[Example], templates: FloatArray, mirror: bool, either_sign: bool) -> list[list[Member]]:
    """For each template, the stretch of each clip that matches it best, the best clip first."""
    frames, height, width = templates.shape[1:]
    correlate = Correlator(np.concatenate((templates, templates[..., ::-1])[: 1 + mirror]))
    found: list[list[tuple[float, Member]]] = [[] for _ in templates]
    for example in examples:
        starts, tracks = example.stretches(frames)
        norms = np.sqrt(sliding_window_view(np.sum(example.changes**2, (1, 2)), frames).sum(1))[starts]
        responses = correlate(example.changes)[:, :, starts] / (norms[:, None] + 0.1 * norms.max() + 1e-12)
        for number, members in enumerate(found):
            own = responses[..., number :: len(templates)]
            best = np.unravel_index((np.abs(own) if either_sign else own).argmax(), own.shape)
            row, col, place, mirrored = map(int, best)
            volume = cut(example.changes, (starts[place], row - height // 2, col - width // 2), (frames, height, width))
            path = tracks[place] - [row, col, 0, 0]
            if mirrored:
                volume, path = volume[..., ::-1], path * [1, -1, 1, 1]
            volume = unit(volume * np.sign(own[best]))
            members.append((float(np.vdot(volume, templates[number])), Member(example.group, volume, path)))
    return [[member for _, member in sorted(members, key=lambda entry: -entry[0])] for members in found]
