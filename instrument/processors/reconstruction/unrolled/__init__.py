"""One network for any patterns, block size, rate and noise. It refines the linear estimate in a few stages."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import torch

from ....core import FloatArray, Posterior
from .blending import blend_weight
from .conditioning import Conditioning, coverage_of
from .network import UnrolledNetwork

SHIPPED = Path(__file__).parents[1] / "weights" / "unrolled.safetensors"
# About what the network adds to a picture of ordinary contrast that was already right. Chosen on training photographs.
_NETWORK_ERROR = 0.01
_shipped = cache(lambda: UnrolledNetwork.load(SHIPPED))


class Unrolled:
    def __init__(self, weights: Path | None = None) -> None:
        self.network = _shipped() if weights is None else UnrolledNetwork.load(weights)

    def __call__(self, posteriors: Sequence[Posterior]) -> list[FloatArray]:
        signs, upright = zip(*map(_upright, posteriors), strict=True)
        canvases: list[FloatArray] = []
        for _, alike in groupby(upright, coverage_of):
            batch = list(alike)
            with torch.inference_mode():
                canvases += map(_finished, self.network(Conditioning.of(batch, self.network.device)).numpy(), batch)
        return [sign * canvas for sign, canvas in zip(signs, canvases, strict=True)]


def _upright(posterior: Posterior) -> tuple[int, Posterior]:
    """The network takes light to be positive, and some amplifiers invert."""
    if posterior.statistics.level >= 0:
        return 1, posterior
    return -1, Posterior(replace(posterior.frame, readings=-posterior.frame.readings))


def _finished(refined: FloatArray, posterior: Posterior) -> FloatArray:
    change, sensing = blend_weight(posterior) * (refined - posterior.canvas), posterior.blocks.sensing
    if posterior.fitted is posterior.blocks:
        # What the readings fix more finely than the network can stays as the linear estimate has it.
        change -= sensing.from_blocks(posterior.statistics.smallest_change(sensing.forward(change), _NETWORK_ERROR**2))
    return posterior.canvas + change
