"""Patterns whose rows and columns were swapped."""

import numpy as np

from ...core import DenseMatrix, FloatArray, Frame, Posterior
from ...patterns import PatternSet
from ...patterns.encoding import Kind
from .evidence import judge

TURNED = "patterns with their rows and columns swapped, as the blocks then join"
_FEWEST_SEAMS = 6


def turned_axes(sample: FloatArray, patterns: PatternSet, kind: Kind | None) -> str | None:
    """For a block that is not square: advice, if its other shape suits the readings far better."""
    matrix, (height, width) = patterns.matrix, patterns.block
    if height == width or not isinstance(matrix, DenseMatrix) or sample.shape[1] != len(matrix) or kind == "pairs":
        return None
    own, turned = (judge(each).costs(sample[None])[0] for each in (matrix, DenseMatrix(matrix.values, (width, height))))
    if turned > own - 15:
        return None
    return f"The readings fit a {width}x{height} block, and not {height}x{width}. Change `block`, or `order`."


def has_turned_blocks(frame: Frame) -> bool:
    """Whether square blocks join far better when each is transposed. One block alone cannot tell."""
    sensing, plane = frame.sensing, frame.frozen().planes()[0]
    if sensing.block[0] != sensing.block[1] or sensing.channels < _FEWEST_SEAMS or not plane.trusted.all():
        return False
    statistics = Posterior(plane).statistics
    grid = np.full((*sensing.grid, *sensing.block), np.nan)
    grid[*sensing.positions.T] = statistics.blockwise(statistics.readings, rough=True).reshape(-1, *sensing.block)

    def jumps(blocks: FloatArray) -> FloatArray:
        seams = (blocks[1:, :, 0] - blocks[:-1, :, -1], blocks[:, 1:, :, 0] - blocks[:, :-1, :, -1])
        return np.concatenate([np.mean(each**2, -1).ravel() for each in seams])

    own, turned = jumps(grid), jumps(grid.swapaxes(2, 3))
    ratios = np.log((own + 1e-300) / (turned + 1e-300))[own + turned > 0]
    return len(ratios) >= _FEWEST_SEAMS and bool(ratios.mean() > max(0.3, 4 * ratios.std() / np.sqrt(len(ratios))))
