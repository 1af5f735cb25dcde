"""Does anything move, and where? Motion has its own pace, and noise of any level is as fast as it is slow."""

import cv2
import numpy as np
from scipy import fft, ndimage, special

from ...core import FloatArray, Shape

_FALSE_ALARMS = 1e-6
_LEAST_RATIO = 1.3
MOST_SUBJECTS = 8
# A subject is about 14 cells tall. Parts that move closer together than this, or pause for less, are one subject.
_GAP_CELLS, _PAUSE_FRAMES = 9, 21
_BUSY_SHARE, _OVER_NOISE, _LEAST_MASS = 0.005, 6.0, 0.01
_LEAST_FREEDOM = 8
"""Any patterns that are of use give a subject this many readings, whose noise is independent."""


def find_motion(pictures: FloatArray, patch: Shape, least_change: float) -> Shape | None:
    """The centre of the patch that moves most in pictures (T, H, W), or None if nothing moves.

    `least_change` is a share of the brightest cell. Shake and video codecs make small changes that are not noise.
    """
    # A repeated frame would make noise look like motion.
    pictures = pictures[np.append(True, (pictures[1:] != pictures[:-1]).any((1, 2)))]
    if len(pictures) < 7:
        return None
    mean = pictures.mean(0)
    changes = pictures - mean
    # A lamp that drifts scales the whole picture.
    if power := np.vdot(mean, mean):
        changes -= np.tensordot(changes, mean / power, 2)[:, None, None] * mean
    # What a frame shares with the next two is not noise, which may be strongest somewhere else.
    products = (np.einsum("tij,tij->ij", changes[lag:], changes[:-lag]) for lag in (1, 2))
    shared = np.hypot(*(cv2.GaussianBlur(product, (0, 0), min(patch) / 4) for product in products))
    row, col = map(int, np.unravel_index(shared.argmax(), shared.shape))
    top, left = np.minimum((row, col) - np.array(patch) // 2, np.subtract(mean.shape, patch)).clip(0)
    near = changes[:, top : top + patch[0], left : left + patch[1]]
    visible = np.abs(near).max() > least_change * np.abs(mean).max()
    return (row, col) if visible and _not_white(near) else None


def _not_white(changes: FloatArray) -> bool:
    """An F test on changes (T, H, W): does one third of the frequencies hold more power than another?"""
    spectrum = fft.dct(changes.reshape(len(changes), -1).astype(np.float64), axis=0, norm="ortho")[1:]
    size = len(spectrum) // 3
    bands = np.stack([spectrum[:size], spectrum[size : 2 * size], spectrum[-size:]])
    powers = np.sum(bands**2, (1, 2)) / size
    signal, noise, quiet = powers.max(), powers.min(), bands[powers.argmin()]
    if signal <= _LEAST_RATIO * noise or noise < 1e-9 * signal:
        return bool(signal > _LEAST_RATIO * noise)
    # Cells share their readings, so the number of independent ones is measured too. A short clip has few pairs of
    # frequencies to measure it by, and so starts from the least.
    overlaps = (quiet @ quiet.T)[np.triu_indices(size, 1)] / noise
    freedom = size * max(1 / np.mean([*overlaps**2, *[1 / _LEAST_FREEDOM] * 2]), _LEAST_FREEDOM)
    return bool(special.fdtrc(freedom, freedom, signal / noise) < _FALSE_ALARMS)


def separated(pictures: FloatArray) -> list[FloatArray]:
    """One volume for each subject that keeps clear of the others, in which only it moves. The strongest is first."""
    changes = np.diff(pictures, axis=0)
    energy = ndimage.uniform_filter(np.square(changes), (5, 3, 3))
    busy = energy > max(_BUSY_SHARE * energy.max(), _OVER_NOISE * np.median(energy[:, ::2, ::2]))
    owners, count = ndimage.label(ndimage.maximum_filter(busy, (_PAUSE_FRAMES, _GAP_CELLS, _GAP_CELLS)))
    if count < 2:
        return [pictures]
    masses = np.bincount(owners.ravel(), (energy * busy).ravel())[1:]
    kept = [1 + each for each in np.argsort(-masses)[:MOST_SUBJECTS] if masses[each] > _LEAST_MASS * masses.max()]
    if len(kept) < 2:
        return [pictures]
    return [np.cumsum([pictures[0], *(changes * ~np.isin(owners, np.setdiff1d(kept, own)))], 0) for own in kept]
