"""What a recogniser says about one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...core import FloatArray, Shape
from ..tracking.box import Box
from .responses import cut

NOTHING, UNKNOWN = "nothing", "unknown"


@dataclass(frozen=True)
class Recognition:
    """The `label` of what a frame shows, and its `box` in the picture's pixels."""

    label: str = NOTHING
    score: float = 0.0
    """How likely the label is to be right, from 0 to 1. It is 0 for "nothing"."""
    box: Box | None = None
    scores: Mapping[str, float] = field(default_factory=dict)
    """Of every label."""
    ready: bool = True
    """False while there are too few good frames, or too few with motion, to tell."""
    others: tuple["Recognition", ...] = ()
    """Any further subjects, which move less than this one."""
    warning: str = ""
    """Why the answers are unreliable, if they are."""


SHARE = 0.7


def box_scale(response: FloatArray, peak: Shape, size: FloatArray) -> float:
    """The largest rectangle about the peak that holds less than `SHARE` of the response within `size` (rows, cols).

    It is given as a fraction of `size`. Negative responses count as zero, since they stand for a density.
    """
    down, across = np.maximum(np.rint(size / 2), 1).astype(int)
    density = cut(response, (peak[0] - down, peak[1] - across), (2 * down + 1, 2 * across + 1)).clip(0).ravel()
    rows, cols = np.ogrid[-down : down + 1, -across : across + 1]
    needed = np.maximum((np.abs(rows) + 0.5) / (down + 0.5), (np.abs(cols) + 0.5) / (across + 0.5)).ravel()
    order = np.argsort(needed)
    return float(needed[order][np.searchsorted(np.cumsum(density[order]), SHARE * density.sum())])
