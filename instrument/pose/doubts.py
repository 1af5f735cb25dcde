"""What a user should be told about a run of results."""

from collections.abc import Sequence

import numpy as np

from ..core import BoolArray
from ..processors.pose import LIMBS, PoseResult

_LEAST_LIMB_MATCH = 0.15
_LEAST_LIMB_FRAMES = 6
"""A limb's match dips for a moment whenever it passes behind the body."""
_MOST_SPANS = 8


def doubts(results: Sequence[PoseResult]) -> list[str]:
    """A sentence for the frames in which the subject was lost, and one for each limb that was."""
    lost = np.array([result.lost for result in results])
    slipped = np.array([result.limb_matches < _LEAST_LIMB_MATCH for result in results]) & ~lost[:, None]
    found = {"lost the subject": _spans(lost, 1)}
    for limb, flags in zip(LIMBS, slipped.T, strict=True):
        found[f"may have lost the {limb}"] = _spans(flags, _LEAST_LIMB_FRAMES)
    return [f"The tracker {what} in {spans}. Do not trust the joints there." for what, spans in found.items() if spans]


def _spans(flags: BoolArray, shortest: int) -> str:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    edges = edges[edges[:, 1] - edges[:, 0] >= shortest]
    spans = [f"{start} to {stop - 1}" if stop - start > 1 else str(start) for start, stop in edges]
    noun = "frames" if np.diff(edges).sum() > 1 else "frame"
    return f"{noun} {', '.join(spans[:_MOST_SPANS])}{', ...' * (len(spans) > _MOST_SPANS)}" if spans else ""
