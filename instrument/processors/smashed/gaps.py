"""Frames that are missing or cannot be trusted. Short gaps are interpolated, and longer ones end a window."""

from collections.abc import Sequence

import numpy as np

from ...core import FloatArray, InputError

LONGEST_BRIDGE = 4


def bridge(before: FloatArray, after: FloatArray, missed: int) -> list[FloatArray]:
    """The pictures that follow `before`, up to and including `after`."""
    return [*(before + (after - before) * (step / (missed + 1)) for step in range(1, missed + 1)), after]


def bridged(pictures: Sequence[FloatArray | None]) -> FloatArray:
    """The pictures as one array, in which long gaps are NaN."""
    known = [(number, picture) for number, picture in enumerate(pictures) if picture is not None]
    if not known:
        raise InputError("The clip has no frame whose readings can be trusted.")
    volume = np.full((len(pictures), *known[0][1].shape), np.nan, np.float32)
    for (before, first), (after, second) in zip([known[0], *known], known, strict=False):
        missed = after - before - 1 if 0 < after - before <= LONGEST_BRIDGE + 1 else 0
        volume[after - missed : after + 1] = bridge(first, second, missed)
    return volume
