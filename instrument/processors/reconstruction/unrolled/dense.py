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
from .coverage import Coverage


class Model:
    """The patterns as orthonormal rows whose noise is uncorrelated. `profile` is as for `spectrum`."""

    def __init__(self, matrix: DenseMatrix, profile: bytes) -> None:
        features = spectrum(matrix, profile)
        scale, gram = features.noise[:, None] ** -0.5, features.patterns @ features.patterns.T
        powers, vectors = np.linalg.eigh(scale * gram * scale.T)
        keep = powers > 1e-12 * powers[-1]
        rotation = scale * vectors[:, keep] / np.sqrt(powers[keep])
        rows, smooth = (rotation.T @ features.patterns).astype(np.float32), feature_pictures(matrix, profile)
        self.coverage = Coverage.of((smooth**2).mean(1), rows.reshape(-1, *matrix.block))
        self._to_rows, self._row_noise = features.to_features @ rotation, 1 / powers[keep]
        self._products = [torch.from_numpy(each) for each in (rows, (rotation.T @ gram).astype(np.float32), smooth)]

    def corrector(self, starts: Sequence[Start], device: torch.device) -> Corrector:
        sensing, statistics = starts[0].blocks.sensing, [start.statistics for start in starts]

        def on_grid(by_frame: list[FloatArray]) -> Tensor:
            """Blocks that were not measured get zeros, and so no correction."""
            grid = np.zeros((len(starts), *sensing.grid, by_frame[0].shape[1]), np.float32)
            grid[:, *sensing.positions.T] = by_frame
            return torch.from_numpy(grid).flatten(0, 2).to(device)

        values = on_grid([start.blocks.readings @ self._to_rows for start in starts])
        smooth_gains = on_grid([each.gains for each in statistics])
        row_noise = self._row_noise / SHARP_VARIANCE
        sharp_gains = on_grid([1 / (1 + np.outer(each.ratios, row_noise)) for each in statistics])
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
    tiled = pictures.reshape(-1, block[0], pictures.shape[2] // block[1], block[1])
    return tiled.transpose(1, 2).reshape(-1, block[0] * block[1])


def from_blocks(blocks: Tensor, grid: Shape, block: Shape) -> Tensor:
    return blocks.reshape(-1, *grid, *block).transpose(2, 3).flatten(3).flatten(1, 2)
