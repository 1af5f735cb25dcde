"""ReconNet, block by block, and then a denoiser over the whole picture."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .... import prior
from ....arrays import FloatArray
from ....errors import InputError
from ....frame import Frame
from ....sensing import Matrix
from .. import linear
from ..statistics import Statistics, measure
from ..storage import SHIPPED, Weights
from . import denoise
from .adapt import fitted_first_layer
from .network import REACH_PX, convolve, first_layer, is_for, load_weights, own_matrix

COUNTS = (10, 43, 109, 272)
"""Patterns per 33x33 block of the shipped networks."""

_TRAINING_RMS = (prior.MEAN**2 + prior.VARIANCE) ** 0.5
_CHUNK_PIXELS = 2**13
_BAND_PIXELS = 2**18


@cache
def shipped_weights(count: int) -> Weights:
    return load_weights(SHIPPED / f"reconnet-{count}.safetensors")


def base_network(matrix: Matrix) -> Weights:
    """The shipped one for this matrix. For any other, that of the highest rate, whose convolutions blur least."""
    trained_for_it = len(matrix) in COUNTS and is_for(shipped_weights(len(matrix)), matrix)
    return shipped_weights(len(matrix) if trained_for_it else COUNTS[-1])


class ReconNet:
    def __init__(self, weights: Path | None = None, denoiser: str = "nlm") -> None:
        self._own = None if weights is None else load_weights(weights)
        self._denoise = denoise.denoiser(denoiser)

    def __call__(self, frames: Sequence[Frame]) -> list[FloatArray]:
        return [self._estimate(linear.as_block_frame(frame)) for frame in frames]

    def _estimate(self, frame: Frame) -> FloatArray:
        statistics = measure(frame)
        # The network knows pictures in 0..1, and readings come in any units and of either sign.
        unit = float(np.copysign(np.hypot(statistics.level, statistics.spread) / _TRAINING_RMS, statistics.level))
        weights = self._own or base_network(frame.sensing.matrix)
        with torch.inference_mode():
            blocks = self._first_layer(weights, frame, statistics, unit)
            # It also takes light to be positive, so a scene that lies well below zero is lifted while it passes.
            lift = -float(blocks.min()) if (blocks < -0.1).float().mean() > 0.05 else 0.0
            blocks = _convolve_in_parts(weights, blocks + lift) - lift
        canvas = frame.sensing.from_blocks(blocks.numpy())
        return self._denoise(canvas, noise_estimate(frame, statistics, canvas * unit) / abs(unit)) * unit

    def _first_layer(self, weights: Weights, frame: Frame, statistics: Statistics, unit: float) -> Tensor:
        matrix, own = frame.sensing.matrix, own_matrix(weights)
        if is_for(weights, matrix) and statistics.gains.mean() > 0.98:
            return first_layer(weights, torch.tensor(frame.readings / unit, dtype=torch.float32))
        blocks = fitted_first_layer(frame, statistics) / unit
        if self._own is None:
            return torch.tensor(blocks, dtype=torch.float32).reshape(-1, *matrix.block)
        if own.block != matrix.block:
            raise InputError(
                f"These weights are for {own.block[0]}x{own.block[1]} blocks, and the frame has "
                f"{matrix.block[0]}x{matrix.block[1]}. Leave out the weights, or train for these patterns."
            )
        # A user's first layer need not give a picture, so it is fed what its own matrix would have read.
        return first_layer(weights, torch.tensor(own.apply(blocks), dtype=torch.float32))


def noise_estimate(frame: Frame, statistics: Statistics, canvas: FloatArray) -> float:
    """The paper's: the median over blocks of |y - phi x| / sqrt(m), taken as if the rows were orthonormal."""
    sensing = frame.sensing
    ridge = sensing.regularised(statistics.relative_variance, prior.VARIANCE**0.5)
    misfit = sensing.to_blocks(ridge(frame.readings, canvas) - canvas).astype(np.float64)
    return float(np.median(np.sqrt((misfit**2).sum(1) / len(statistics.feature_noise))))


def _convolve_in_parts(weights: Weights, blocks: Tensor) -> Tensor:
    """A few small blocks at a time, which stay in the cache, or a large block in overlapping bands."""
    height, width = blocks.shape[1:]
    rows = max(1, _BAND_PIXELS // width)
    result = torch.empty_like(blocks)
    count = max(1, _CHUNK_PIXELS // (height * width))
    for chunk, done in zip(torch.split(blocks, count), torch.split(result, count), strict=True):
        for top in range(0, height, rows):
            above = min(top, REACH_PX)
            band = convolve(weights, chunk[:, top - above : top + rows + REACH_PX])
            done[:, top : top + rows] = band[:, above : above + rows]
    return result
