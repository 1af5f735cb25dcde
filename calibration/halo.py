"""Light scattered far from where it belongs, as Gaussians on a grid of pixels or of blocks."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from ..drivers.arrays import FloatArray


def spread(grids: FloatArray, sigma_cells: float) -> FloatArray:
    """Gaussian blur of the last two axes, for light that is even within each cell."""
    down, across = (_factor(size, sigma_cells) for size in grids.shape[-2:])
    if down.shape[1] >= down.shape[0]:
        return (down @ down.T) @ grids @ (across @ across.T)
    return down @ (down.T @ grids @ across) @ across.T


def scattered(grids: FloatArray, halos: FloatArray) -> FloatArray:
    """The part of `grids` that is halo. Each row of `halos` is a share of the light and a width in cells."""
    return sum((np.float32(share) * spread(grids, float(sigma)) for share, sigma in halos), np.zeros_like(grids))


@lru_cache(maxsize=64)
def _factor(size: int, sigma: float) -> FloatArray:
    """U with U Uᵀ the coupling of cells: a Gaussian is two narrower ones in turn, which few nodes can join."""
    step = sigma / 2
    nodes = np.arange(-3 * sigma, size + 3 * sigma, step)
    cells = np.diff(ndtr((np.arange(size + 1)[:, None] - nodes) / (sigma / np.sqrt(2))), axis=0)
    # Values too small for float32 would make every product with them slow.
    return np.asarray(np.where(cells > 1e-9, cells, 0) * np.sqrt(step), np.float32)
