"""Corrections through a stored matrix. They are a few matrix products, so gradients pass through them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ....arrays import FloatArray, Shape
from ....sensing import DenseMatrix
from ..linear.spectrum import spectrum
from ..start import Start
from ..statistics import feature_pictures
from .corrections import SHARP_VARIANCE, Corrector
from .coverage import Coverage, band_shares


class Model:
    """The patterns as orthonormal rows whose noise is uncorrelated. `profile` is as for `spectrum`."""

    def __init__(self, matrix: DenseMatrix, profile: bytes) -> None:
        features = spectrum(matrix, profile)
        scale = features.noise[:, None] ** -0.5
        whitened = features.patterns * scale
        powers, vectors = np.linalg.eigh(whitened @ whitened.T)
        keep = powers > 1e-12 * powers[-1]
        rotation = vectors[:, keep] / np.sqrt(powers[keep])
        rows = rotation.T @ whitened
        smooth = feature_pictures(matrix, profile)
        self.coverage = Coverage((smooth**2).mean(1), band_shares(rows.reshape(-1, *matrix.block)))
        self._to_rows, self._row_noise = features.to_features @ (rotation * scale), 1 / powers[keep]
        self._products = [
            torch.tensor(each, dtype=torch.float32) for each in (rows, rows @ features.patterns.T, smooth)
        ]

    def corrector(self, starts: Sequence[Start], device: torch.device) -> Corrector:
        sensing, statistics = starts[0].blocks.sensing, [start.statistics for start in starts]

        def on_grid(by_frame: list[FloatArray]) -> Tensor:
            """Blocks that were not measured get zeros, and so no correction."""
            grid = np.zeros((len(starts), *sensing.grid, by_frame[0].shape[1]), np.float32)
            grid[:, *sensing.positions.T] = by_frame
            return torch.from_numpy(grid).flatten(0, 2).to(device)

        values = on_grid([start.blocks.readings @ self._to_rows for start in starts])
        smooth_gains = on_grid([each.gains for each in statistics])
        sharp_gains = on_grid(
            [1 / (1 + np.outer(each.ratios / SHARP_VARIANCE, self._row_noise)) for each in statistics]
        )
        rows, to_features, smooth = (product.to(device) for product in self._products)

        def correct(pictures: Tensor) -> tuple[Tensor, Tensor]:
            misfit = torch.addmm(values, to_blocks(pictures, sensing.block), rows.T, alpha=-1)
            return (
                from_blocks((misfit @ to_features * smooth_gains) @ smooth, sensing.grid, sensing.block),
                from_blocks((misfit * sharp_gains) @ rows, sensing.grid, sensing.block),
            )

        return correct


model = lru_cache(maxsize=4)(Model)


def to_blocks(pictures: Tensor, block: Shape) -> Tensor:
    """(batch, height, width) to (batch * blocks, h * w)."""
    return pictures.unflatten(2, (-1, block[1])).unflatten(1, (-1, block[0])).transpose(2, 3).flatten(3).flatten(0, 2)


def from_blocks(blocks: Tensor, grid: Shape, block: Shape) -> Tensor:
    return blocks.reshape(-1, *grid, *block).transpose(2, 3).flatten(3).flatten(1, 2)
