"""The leading eigenvectors of the natural-picture prior: the best linear patterns for a block."""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy import sparse

from ..core import FloatArray, Shape, prior


@lru_cache(maxsize=4)
def leading_eigenvectors(block: Shape, count: int) -> FloatArray:
    """(count, h * w) orthonormal rows, the same on every machine.

    Each is even or odd along each axis. Solving the four cases apart is 16 times quicker, and separates the pairs
    of equal eigenvalues that a solver would otherwise mix at will.
    """
    by_lag = prior.covariance(*np.indices(block, float))
    values, vectors = [], []
    for (down, rows), (across, cols) in product(_symmetries(block[0]), _symmetries(block[1])):
        size = down.shape[1] * across.shape[1]
        if not size:
            continue
        reduced = (rows @ by_lag @ cols.T).reshape(down.shape[1], down.shape[1], across.shape[1], -1).swapaxes(1, 2)
        found, weights = (each[..., -count:] for each in np.linalg.eigh(reduced.reshape(size, size)))
        values.append(found)
        vectors.append(
            (down @ weights.T.reshape(-1, down.shape[1], across.shape[1]) @ across.T).reshape(len(found), -1)
        )
    order = np.argsort(-np.round(np.log(np.concatenate(values)), 7), kind="stable")[:count]
    chosen = np.concatenate(vectors)[order]
    signs = np.sign(chosen @ np.random.default_rng(0).random(chosen.shape[1]))
    return np.asarray(chosen * signs[:, None], np.float32)


def _symmetries(size: int) -> list[tuple[FloatArray, sparse.csr_array]]:
    """Orthonormal columns that span the even vectors, and the odd ones. With each, how every two meet at each lag."""
    identity = np.eye(size)
    even, odd = (identity + identity[::-1])[:, : (size + 1) // 2], (identity - identity[::-1])[:, : size // 2]
    found = []
    for columns in (even / np.linalg.norm(even, axis=0), odd / np.sqrt(2)):
        places, owners = np.nonzero(columns)
        pairs, lags = owners[:, None] * columns.shape[1] + owners, np.abs(places[:, None] - places)
        products, shape = np.outer(*[columns[places, owners]] * 2), (columns.shape[1] ** 2, size)
        found.append((columns, sparse.csr_array((products.ravel(), (pairs.ravel(), lags.ravel())), shape)))
    return found
