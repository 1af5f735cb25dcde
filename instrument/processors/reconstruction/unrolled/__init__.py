"""One network for any patterns, block size, rate and noise. It refines the linear estimate in a few stages."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from ....arrays import FloatArray
from ....frame import Frame
from ..storage import SHIPPED, Weights
from .guide import Evidence, guide
from .network import load_weights, refine
from .trust import trust

# About what the network adds to a picture of ordinary contrast that was already right. Chosen on training photographs.
_NETWORK_ERROR = 0.01


@cache
def shipped_weights() -> Weights:
    return load_weights(SHIPPED / "unrolled.safetensors")


class Unrolled:
    def __init__(self, weights: Path | None = None) -> None:
        self._weights = shipped_weights() if weights is None else load_weights(weights)

    def __call__(self, frames: Sequence[Frame]) -> list[FloatArray]:
        signs, found = zip(*map(_upright, frames), strict=True)
        canvases = []
        for _, alike in groupby(found, lambda evidence: evidence.model):
            batch = list(alike)
            with torch.inference_mode():
                refined = refine(self._weights, guide(batch)).numpy()
            canvases += [_finished(canvas, evidence) for canvas, evidence in zip(refined, batch, strict=True)]
        return [sign * canvas for sign, canvas in zip(signs, canvases, strict=True)]


def _upright(frame: Frame) -> tuple[int, Evidence]:
    """The network takes light to be positive, and some amplifiers invert."""
    evidence = Evidence.of(frame)
    if evidence.start.statistics.level >= 0:
        return 1, evidence
    return -1, Evidence.of(replace(frame, readings=-frame.readings))


def _finished(refined: FloatArray, evidence: Evidence) -> FloatArray:
    start = evidence.start
    change = trust(evidence) * (refined - start.picture)
    if start.coarse:
        return start.picture + change
    # What the readings fix more finely than the network can stays as the linear estimate has it.
    ridge = start.blocks.sensing.regularised(start.statistics.relative_variance, _NETWORK_ERROR)
    return start.picture + ridge(np.zeros_like(start.blocks.readings), change)
