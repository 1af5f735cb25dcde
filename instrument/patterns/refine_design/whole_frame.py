"""The patterns that give the least squared error over a whole frame's integral image."""

import numpy as np

from ...core import FloatArray, Shape, check_limit
from .design import Design, extended, least_squares_dual, mean_pattern, prior_covariance
from .patches import patch_covariance

DEFAULT_FRAME = (240, 320)
_MOST_PIXELS = 64 * 64


def check_whole_frame_block(block: Shape) -> None:
    remedy = "Use a block of at most 64x64, or designed patterns."
    check_limit("The number of pixels in a block of refine patterns", block[0] * block[1], _MOST_PIXELS, remedy)


def whole_frame_design(
    block: Shape, count: int, patches: FloatArray | None = None, frame: Shape = DEFAULT_FRAME
) -> Design:
    """Fitted to `patches` (k, h * w), or else to the natural-picture prior. A smaller count gives the first rows."""
    check_whole_frame_block(block)
    covariance = prior_covariance(block) if patches is None else patch_covariance(patches)
    patterns = extended(mean_pattern(block), count, covariance, error_weights(block, frame))
    return Design(patterns, least_squares_dual(patterns, covariance), block)


def error_weights(block: Shape, frame: Shape) -> FloatArray:
    """(h, w): at how many places of the frame's integral image each error of a block's own appears, on average.

    One in its last column recurs at every pixel to the right, and one in its last row at every pixel below.
    """
    down, across = (
        np.append(np.ones(side - 1), 1 + max(length - side, 0) / 2) for side, length in zip(block, frame, strict=True)
    )
    return np.outer(down, across)
