"""From the clips of one action to its filters: choose typical stretches, and align every clip with them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..core import FloatArray
from ..processors.smashed.filters import mach, unit
from ..processors.smashed.responses import Correlator, cut
from .examples import Example
from .form import Form, candidates, similarity

ALPHA = 10.0
_SPARE_FRAMES = 4
_ROUNDS = 2


class Member(NamedTuple):
    """One clip's part in a filter."""

    volume: FloatArray
    """(frames, h, w), of norm 1."""
    path: FloatArray
    """As in `Bank.paths`."""


def align(examples: Sequence[Example], form: Form, count: int) -> list[list[Member]]:
    """For each of `count` filters, the stretch of every clip that matches it best."""
    templates = _typical(candidates(examples, form.frames, form.size)[0], count, form)
    for _ in range(_ROUNDS):
        aligned = _matching(examples, templates, form)
        templates = unit(np.stack([sum(member.volume for member in found) for found in aligned]))
    return aligned


def make_filter(members: list[Member], blur: float) -> tuple[FloatArray, FloatArray]:
    """A MACH filter, and the path of its subject. Detail finer than the patterns' `blur` meets only block edges."""
    # Without the empty frames, the end of a stretch would leave a ghost at its start.
    volumes = np.pad(np.stack([member.volume for member in members]), [(0, 0), (0, _SPARE_FRAMES), (0, 0), (0, 0)])
    smooth = ndimage.gaussian_filter(mach(volumes, ALPHA)[:-_SPARE_FRAMES], (0, blur, blur))
    return unit(smooth), np.median([member.path for member in members], 0)


def _typical(volumes: FloatArray, count: int, form: Form) -> FloatArray:
    """Greedily, the stretches that leave the others with the best match among them: phases, speeds and sizes."""
    similar = np.stack([similarity(volumes, version) for version in (volumes, volumes[..., ::-1])[: 1 + form.mirror]])
    similar = (np.abs(similar) if form.either_sign else similar).max(0)
    covered, chosen = np.zeros(len(volumes)), []
    for _ in range(count):
        chosen.append(int(np.maximum(similar, covered).sum(1).argmax()))
        covered = np.maximum(covered, similar[chosen[-1]])
    return volumes[chosen]


def _matching(examples: Sequence[Example], templates: FloatArray, form: Form) -> list[list[Member]]:
    frames, height, width = templates.shape[1:]
    correlate = Correlator(np.concatenate((templates, templates[..., ::-1])[: 1 + form.mirror]))
    found: list[list[Member]] = [[] for _ in templates]
    for example in examples:
        starts, tracks = example.stretches(frames)
        norms = np.sqrt(sliding_window_view(np.sum(example.changes**2, (1, 2)), frames).sum(1))[starts]
        responses = correlate(example.changes)[:, :, starts] / (norms[:, None] + 0.1 * norms.max() + 1e-12)
        for number, members in enumerate(found):
            own = responses[..., number :: len(templates)]
            best = np.unravel_index((np.abs(own) if form.either_sign else own).argmax(), own.shape)
            row, col, place, mirrored = map(int, best)
            volume = cut(example.changes, (starts[place], row - height // 2, col - width // 2), (frames, height, width))
            path = tracks[place] - [row, col, 0, 0]
            if mirrored:
                volume, path = volume[..., ::-1], path * [1, -1, 1, 1]
            members.append(Member(unit(volume * np.sign(own[best])), path))
    return found
