"""Blocks cut from training pictures."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core import FloatArray, InputError, Shape

_PATCHES = 40_000
_MOST_VALUES = 2**26
_FEWEST_PATCHES = 200


def sample_patches(pictures: Iterable[FloatArray], count: int, block: Shape, seed: int = 0) -> FloatArray:
    """(k, h * w) float32, from random places in `count` grey pictures. Those smaller than a block are passed over."""
    generator = np.random.default_rng(seed)
    share = min(_PATCHES, _MOST_VALUES // (block[0] * block[1])) / count
    found = [np.empty((0, *block), np.float32)]
    for number, picture in enumerate(pictures):
        if picture.shape[0] >= block[0] and picture.shape[1] >= block[1]:
            windows = sliding_window_view(picture, block)
            places = windows.shape[0] * windows.shape[1]
            chosen = generator.choice(places, min(int(share * (number + 1)) - int(share * number), places), False)
            found.append(windows[np.divmod(chosen, windows.shape[1])])
    patches = np.concatenate(found, dtype=np.float32).reshape(-1, block[0] * block[1])
    if len(patches) < _FEWEST_PATCHES:
        raise InputError(
            f"The pictures hold {len(patches)} different {block[0]}x{block[1]} blocks, and a design needs at least "
            f"{_FEWEST_PATCHES}. Give more or larger pictures, or a smaller block."
        )
    if not np.ptp(patches, axis=1).any():
        raise InputError("The pictures are flat, so there is nothing to design for. Give pictures of typical scenes.")
    return patches


def patch_covariance(patches: FloatArray) -> FloatArray:
    """With a trace of white noise, which keeps it invertible when the pictures are few or simple."""
    centred = patches - patches.mean(dtype=np.float64).astype(patches.dtype)
    parts = np.array_split(centred, 1 + len(centred) // 4096)
    covariance = np.asarray(sum(np.matmul(part.T, part, dtype=np.float64) for part in parts)) / len(patches)
    return np.asarray(covariance + 1e-6 * np.diag(covariance).mean() * np.eye(patches.shape[1]))
