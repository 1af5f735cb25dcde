"""The order in which basis functions are shown."""

import numpy as np
from scipy.linalg import hadamard

from ..core import InputError, IntArray, Shape
from ..core.bases import sign_changes

HADAMARD_ORDERS = ("frequency", "natural", "sequency", "cake", "zigzag", "walsh")


def by_frequency(block: Shape, periodic: bool = False) -> IntArray:
    """Indices of a basis from low spatial frequency to high. In a periodic one, the upper half is negative."""
    u, v = np.indices(block)
    if periodic:
        u, v = np.minimum(u, block[0] - u), np.minimum(v, block[1] - v)
    return np.argsort(((u * block[1]) ** 2 + (v * block[0]) ** 2).ravel(), kind="stable")


def hadamard_order(block: Shape, order: str) -> IntArray:
    """Indices of the Walsh basis, in which function (u, v) changes sign u times down and v times across."""
    if order == "frequency":
        return by_frequency(block)
    if order not in HADAMARD_ORDERS:
        raise InputError(f"There is no Hadamard order '{order}'. Choose from {', '.join(HADAMARD_ORDERS)}.")
    if any(side & (side - 1) for side in block):
        raise InputError(f"The {order} order needs a block whose sides are powers of two, not {block[0]}x{block[1]}.")
    down, across = (sign_changes(hadamard(side)) for side in block)
    u, v = (index.ravel() for index in np.meshgrid(down, across, indexing="ij"))
    keys = {
        "natural": np.arange(u.size),
        # Sign changes along the flattened pattern: within its rows, and where one row meets the next.
        "sequency": block[0] * v + np.where(v % 2, block[0] - 1 - u, u),
        "cake": (u + 1) * (v + 1),
        # JPEG's: (0, 0), (0, 1), (1, 0), (2, 0) and so on.
        "zigzag": (u + v) * sum(block) + np.where((u + v) % 2, u, v),
        "walsh": u * block[1] + v,
    }
    return np.asarray((u * block[1] + v)[np.argsort(keys[order], kind="stable")])


def half_plane(block: Shape) -> tuple[IntArray, IntArray]:
    """One of each two opposite frequencies, from low to high, and its opposite, as flat indices into a spectrum."""
    ranked = by_frequency(block, periodic=True)
    u, v = np.divmod(ranked, block[1])
    opposite = -u % block[0] * block[1] + -v % block[1]
    return ranked[ranked <= opposite], opposite[ranked <= opposite]
