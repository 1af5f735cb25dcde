"""Ideal block sums through a stored matrix: each block is estimated from its own readings and its neighbours'."""

from functools import lru_cache

import numpy as np

from ....arrays import FloatArray, IntArray
from ....sensing import DenseMatrix, Sensing, noise
from .neighbourhood import LEVEL_STEP, Neighbourhood
from .overlap import Solver
from .spectrum import level_and_contrast

_NEIGHBOUR_SETS = 2**8
_neighbourhood = lru_cache(maxsize=4)(Neighbourhood)


def solver(sensing: Sensing, readings: FloatArray, variance: FloatArray) -> Solver:
    """The estimator that suits this frame's level, contrast and noise."""
    levels, shot_share = noise.separate(variance, sensing.flat_response)
    model, gather, present = _layout(sensing, shot_share)
    # Dividing by the largest reading keeps amperes and raw counts alike within float32.
    unit = float(np.abs(readings).max()) or 1.0
    levels = (levels / unit / unit).astype(np.float32)
    features = (readings / unit) @ model.to_features
    level, contrast = level_and_contrast(features, np.outer(levels, model.noise), model.flat)
    ratios = np.maximum(levels / contrast, 1e-10 / model.noise[0] / len(model.noise))
    steps = np.rint(np.log(ratios) / np.log(LEVEL_STEP)).astype(int)
    keys = steps * _NEIGHBOUR_SETS + present
    order = np.argsort(keys, kind="stable")
    kinds, starts = np.unique(keys[order], return_index=True)
    groups = [
        (slice(start, end), model.inverse(*divmod(kind, _NEIGHBOUR_SETS)))
        for kind, start, end in zip(kinds.tolist(), starts, [*starts[1:], len(keys)], strict=True)
    ]
    trust = 1 / (1 + np.outer(LEVEL_STEP ** steps[order], model.noise).astype(np.float32))
    gather, restore = gather[order], np.argsort(order)

    def solve(values: FloatArray, centred: bool = False) -> FloatArray:
        mean = np.float32(0 if centred else level * unit)
        known = np.zeros((len(values) + 1, len(model.flat)), np.float32)
        known[:-1] = values @ model.to_features - mean * model.flat
        alone = known[order] * trust
        # What the neighbours say that the block's own readings did not.
        news = (known @ model.to_summaries).take(gather) - alone @ model.coupling
        for members, inverse in groups:
            news[members] = news[members] @ inverse
        weights = np.concatenate([alone - (news @ model.coupling.T) * trust, news], 1)
        blocks = weights[restore] @ model.to_pixels
        blocks += mean
        return sensing.from_blocks(blocks)

    return solve


@lru_cache(maxsize=4)
def _layout(sensing: Sensing, shot_share: float) -> tuple[Neighbourhood, IntArray, IntArray]:
    """For each channel: where its neighbours' summaries are, and a bit for each neighbour that it has."""
    assert isinstance(sensing.matrix, DenseMatrix)
    rows, cols = sensing.grid
    around = [(row, col) for row in (-1, 0, 1) for col in (-1, 0, 1) if row or col]
    offsets = tuple((row, col) for row, col in around if abs(row) < rows and abs(col) < cols)
    model = _neighbourhood(sensing.matrix, noise.profile(sensing.flat_response, shot_share).tobytes(), offsets)
    # Blocks that were not measured all read from one spare row of zeros.
    spare = len(sensing.positions)
    channel = np.full((rows + 2, cols + 2), spare)
    channel[*(sensing.positions + 1).T] = np.arange(spare)
    places = sensing.positions[:, None] + np.array(offsets, int).reshape(-1, 2) + 1
    neighbours = channel[places[..., 0], places[..., 1]]
    gather = neighbours[:, model.owner] * len(model.owner) + np.arange(len(model.owner))
    return model, gather, (neighbours < spare) @ (1 << np.arange(len(offsets)))
