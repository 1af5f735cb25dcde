"""The chapter's features: 73 peaks from a three-level pyramid, and the peak-to-sidelobe ratio of each."""

import numpy as np

from ...core import FloatArray

LEVELS = np.repeat([0, 1, 2], [1, 8, 64])
"""The pyramid level of each of the 73 cells."""
PLACES = np.repeat(np.arange(21), [1] + [2] * 4 + [4] * 16)
"""The same number for cells that differ only in time."""
OVER_TIME = (np.arange(PLACES.max() + 1)[:, None] == PLACES) / np.bincount(PLACES)[:, None]
PLACE_LEVELS = LEVELS[OVER_TIME.argmax(1)]
SIDELOBE = (2, 2, 1)
"""How far a peak's neighbourhood reaches: rows, columns and frames."""
_LEAST_SIDELOBE = 0.02


def pooled(responses: FloatArray) -> FloatArray:
    """(2, 73, k): the peaks and their ratios, for responses (rows, cols, frames, k) in which a good match is near 1.

    `responses` has a border of `SIDELOBE` on each side, and within it every side is a multiple of 4.
    """
    count = responses.shape[-1]
    inner = responses[tuple(slice(reach, -reach) for reach in SIDELOBE)]
    rows, cols, frames = (side // 4 for side in inner.shape[:3])
    places = np.arange(responses.size // count).reshape(responses.shape[:3])
    within = places[tuple(slice(reach, -reach) for reach in SIDELOBE)]
    within = within.reshape(4, rows, 4, cols, 4, frames).transpose(0, 2, 4, 1, 3, 5).reshape(64, -1)
    flat = responses.reshape(-1, count)
    best = np.take_along_axis(within, flat[within].argmax(1), 1) * count + np.arange(count)
    around = places[tuple(slice(2 * reach + 1) for reach in SIDELOBE)].ravel() - places[SIDELOBE]
    lobes = flat.take(best + count * around[:, None, None])
    peaks = flat.take(best)
    # Where nothing moves the response is zero, and so is its deviation.
    ratios = (peaks - lobes.mean(0)) / (lobes.std(0) + _LEAST_SIDELOBE)
    fine = np.stack([peaks, ratios])
    middle = _strongest(fine.reshape(2, 2, 2, 2, 2, 2, 2, count).transpose(0, 1, 3, 5, 2, 4, 6, 7).reshape(2, 8, 8, -1))
    return np.concatenate([_strongest(middle[:, None]), middle, fine], 1)


def over_time(features: FloatArray) -> FloatArray:
    """From (..., 73, k) to (..., 21, k). A window may begin at any phase, so cells at one place share their weight."""
    return np.asarray(OVER_TIME @ features, np.float32)


def signature(features: FloatArray) -> FloatArray:
    """From (..., 2, 21, k) to (..., 5 k): the peaks of the pyramid's two coarse levels."""
    return np.asarray(features[..., 0, PLACE_LEVELS < 2, :].reshape(*features.shape[:-3], -1))


def _strongest(cells: FloatArray) -> FloatArray:
    """From (2, parents, children, k), the peak and ratio of each parent's highest child."""
    return np.asarray(np.take_along_axis(cells, cells[:1].argmax(2, keepdims=True), 2)[:, :, 0])
