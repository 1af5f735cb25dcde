"""ReconNet, block by block, and then a denoiser over the whole picture."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ....core import FloatArray, InputError, Matrix, Posterior, prior
from . import denoise
from .network import REACH_PX, ReconNet

COUNTS = (10, 43, 109, 272)
"""Patterns per 33x33 block of the shipped networks."""

_TRAINING_RMS = (prior.MEAN**2 + prior.VARIANCE) ** 0.5
_CHUNK_PIXELS = 2**13
_BAND_PIXELS = 2**18


@cache
def shipped_network(count: int) -> ReconNet:
    return ReconNet.load(Path(__file__).parents[1] / "weights" / f"reconnet-{count}.safetensors")


def base_network(matrix: Matrix) -> ReconNet:
    """The shipped one for this matrix. For any other, that of the highest rate, whose convolutions blur least."""
    trained_for_it = len(matrix) in COUNTS and shipped_network(len(matrix)).is_for(matrix)
    return shipped_network(len(matrix) if trained_for_it else COUNTS[-1])


class BlockwiseReconNet:
    def __init__(self, weights: Path | None = None, denoiser: str = "nlm") -> None:
        self._own = None if weights is None else ReconNet.load(weights)
        self._denoise = denoise.denoiser(denoiser)

    def __call__(self, posteriors: Sequence[Posterior]) -> list[FloatArray]:
        return list(map(self._estimate, posteriors))

    def _estimate(self, posterior: Posterior) -> FloatArray:
        statistics, network = posterior.statistics, self._own or base_network(posterior.statistics.matrix)
        # The network knows pictures in 0..1, and readings come in any units and of either sign.
        unit = float(np.copysign(np.hypot(statistics.level, statistics.spread) / _TRAINING_RMS, statistics.level))
        with torch.inference_mode():
            blocks = self._first_layer(network, posterior, unit)
            # It also takes light to be positive, so a scene that lies well below zero is lifted while it passes.
            lift = -float(blocks.min()) if (blocks < -0.1).float().mean() > 0.05 else 0.0
            convolved = _convolve_in_parts(network, blocks := blocks + lift)
            if self._own is None and not _is_as_trained(network, posterior):
                convolved -= blocks * _rim_error(network, statistics.matrix.block)
            blocks = convolved - lift
        canvas = posterior.blocks.sensing.from_blocks(blocks.numpy())
        return self._denoise(canvas, noise_estimate(posterior, canvas * unit) / abs(unit)) * unit

    def _first_layer(self, network: ReconNet, posterior: Posterior, unit: float) -> Tensor:
        statistics, matrix, own = posterior.statistics, posterior.statistics.matrix, network.own_matrix
        if _is_as_trained(network, posterior):
            return network.first_layer(torch.tensor(statistics.readings / unit, dtype=torch.float32))
        # For any other matrix or noise, the layer with the least squared error under the prior has a closed form.
        blocks = statistics.blockwise(posterior.blocks.readings) / unit
        if self._own is None:
            return torch.tensor(blocks, dtype=torch.float32).reshape(-1, *matrix.block)
        if own.block != matrix.block:
            raise InputError(
                f"These weights are for {own.block[0]}x{own.block[1]} blocks, and the frame has "
                f"{matrix.block[0]}x{matrix.block[1]}. Leave out the weights, or train for these patterns."
            )
        # A user's first layer need not give a picture, so it is fed what its own matrix would have read.
        return network.first_layer(torch.tensor(own.apply(blocks), dtype=torch.float32))


def _is_as_trained(network: ReconNet, posterior: Posterior) -> bool:
    return network.is_for(posterior.statistics.matrix) and bool(posterior.statistics.gains.mean() > 0.98)


@lru_cache(maxsize=2)
def _rim_error(network: ReconNet, block: tuple[int, int]) -> Tensor:
    """As a share of a flat block. The convolutions pad with zeros, which only their own first layer makes up for."""
    flat = torch.full((1, *block), _TRAINING_RMS)
    return _convolve_in_parts(network, flat) / flat - 1


def noise_estimate(posterior: Posterior, canvas: FloatArray) -> float:
    """The paper's: the median over blocks of |y - phi x| / sqrt(m), taken as if the rows were orthonormal."""
    frame, statistics = posterior.blocks, posterior.statistics
    misfit = statistics.smallest_change(frame.readings - frame.sensing.forward(canvas), prior.VARIANCE)
    return float(np.median(np.sqrt((misfit.astype(np.float64) ** 2).sum(1) / len(statistics.features.noise))))


@torch.no_grad()
def _convolve_in_parts(network: ReconNet, blocks: Tensor) -> Tensor:
    """A few small blocks at a time, which stay in the cache, or a large block in overlapping bands."""
    height, width = blocks.shape[1:]
    rows = max(1, _BAND_PIXELS // width)
    result = torch.empty_like(blocks)
    count = max(1, _CHUNK_PIXELS // (height * width))
    for chunk, done in zip(torch.split(blocks, count), torch.split(result, count), strict=True):
        for top in range(0, height, rows):
            above = min(top, REACH_PX)
            band = network.convolve(chunk[:, top - above : top + rows + REACH_PX])
            done[:, top : top + rows] = band[:, above : above + rows]
    return result
