"""The leading eigenvectors of the natural-picture prior: the best linear patterns for a block."""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy.linalg import eigh

from ..core import FloatArray, Shape, prior


@lru_cache(maxsize=4)
def leading_eigenvectors(block: Shape, count: int) -> FloatArray:
    """(count, h * w) orthonormal rows, the same on every machine.

    Each is even or odd along each axis. Solving the four cases apart is 16 times quicker, and separates the pairs
    of equal eigenvalues that a solver would otherwise mix at will.
    """
    rows, cols = (np.abs(np.subtract.outer(np.arange(n), np.arange(n))).astype(float) for n in block)
    covariance = prior.covariance(rows[:, None, :, None], cols[None, :, None, :])
    values, vectors = [], []
    for down, across in product(_symmetries(block[0]), _symmetries(block[1])):
        size = down.shape[1] * across.shape[1]
        if not size:
            continue
        reduced = np.einsum("ia,jb,ijkl,kc,ld->abcd", down, across, covariance, down, across, optimize=True)
        found, weights = eigh(reduced.reshape(size, size), subset_by_index=(max(0, size - count), size - 1))
        values.append(found)
        vectors.append(
            (down @ weights.T.reshape(-1, down.shape[1], across.shape[1]) @ across.T).reshape(len(found), -1)
        )
    order = np.argsort(-np.round(np.log(np.concatenate(values)), 7), kind="stable")[:count]
    chosen = np.concatenate(vectors)[order]
    signs = np.sign(chosen @ np.random.default_rng(0).random(chosen.shape[1]))
    return np.asarray(chosen * signs[:, None], np.float32)


def _symmetries(size: int) -> tuple[FloatArray, FloatArray]:
    """Orthonormal columns that span the even vectors, and the odd ones."""
    identity = np.eye(size)
    even = (identity + identity[::-1])[:, : (size + 1) // 2]
    odd = (identity - identity[::-1])[:, : size // 2]
    return even / np.linalg.norm(even, axis=0), odd / np.sqrt(2)
