"""Positive and negative readings, however a file lays them out.

Complementary masks add up to the same light in every pair, so the right pairing has far steadier sums than any other.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtri

from ..core import FloatArray
from .arrays import without_counters
from .tables import Table

_LEAST_RATIO = 3.0
_CHANCE = 1e-5
_FEWEST_PAIRS = 4


def in_turn(table: Table) -> Table:
    """With each positive reading before its negative, if they were side by side or in two halves."""
    values = (without_counters(table) or table).values
    if values.size < 2 * _FEWEST_PAIRS:
        return table
    # Each layout is (..., pairs, 2).
    lines = np.moveaxis(values, 0, -1) if values.ndim == 2 and values.shape[1] <= 2 else values
    pairs = lines.shape[-1] // 2
    layouts = [np.moveaxis(values, axis, -1) for axis in (-1, 0) if values.ndim > 1 and values.shape[axis] == 2]
    if lines.shape[-1] == 2 * pairs:
        layouts.append(lines.reshape(*lines.shape[:-1], 2, pairs).swapaxes(-1, -2))
    layouts = [layout for layout in layouts if layout.shape[-2] >= _FEWEST_PAIRS]
    if not layouts:
        return table
    best = min(layouts, key=_unsteadiness)
    freedom = best.shape[-2] - 1
    clearly = max(_LEAST_RATIO, float(fdtri(freedom, freedom, 1 - _CHANCE)) ** 0.5)
    usual = _unsteadiness(lines[..., : 2 * pairs].reshape(*lines.shape[:-1], pairs, 2)) if pairs > 1 else np.inf
    if not clearly * _unsteadiness(best) < usual:
        # Two columns are a pair unless the sums say otherwise, since not all pairs are complements.
        if values.shape[1:] != (2,) or clearly * usual < _unsteadiness(values):
            return table
        best = values
    return replace(table, values=best.reshape(*best.shape[:-2], -1), names=())


def _unsteadiness(layout: FloatArray) -> float:
    """Of the sums of one block's pairs, from the middle of the file."""
    with np.errstate(invalid="ignore", over="ignore"):
        sums = layout[tuple(side // 2 for side in layout.shape[:-2])].sum(1, dtype=float)
    sums = sums[np.abs(sums) < 9e37]
    return float(sums.std()) if sums.size else np.inf
