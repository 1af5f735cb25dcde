"""Which axis of an array of readings is which."""

import numpy as np

from ...core import FloatArray, InputError, IntArray
from ...patterns.encoding import Kind

FEWEST_TO_CHECK = 32
"""With fewer readings for a block, the prior cannot say whether they belong to their patterns."""


def readings_per_block(count: int, kind: Kind | None) -> set[int]:
    """The last pair may lack its second reading."""
    return {2 * count, 2 * count - 1} if kind == "pairs" else {count}


def arrange(values: FloatArray, lengths: set[int], positions: IntArray | None) -> FloatArray | None:
    """As (frames, rows, cols, m), or (frames, blocks, m) with positions; None if they do not fit."""
    if not values.size or not values.ndim:
        return None
    for option in (values, np.moveaxis(values, 0, -1)):
        if option.shape[-1] not in lengths:
            continue
        if positions is None and option.ndim <= 4:
            return option.reshape(-1, *((1, 1) if option.ndim < 3 else option.shape[-3:-1]), option.shape[-1])
        if positions is not None and option.ndim <= 3 and np.atleast_2d(option).shape[-2] == len(positions):
            return option.reshape(-1, len(positions), option.shape[-1])
    return None


def arrange_loosely(values: FloatArray, count: int, positions: IntArray | None) -> FloatArray | None:
    """The same where no axis has the right length. The nearest is taken, and the readings must then bear that out."""
    ends = [side for side in {*values.shape[:1], *values.shape[-1:]} if side >= FEWEST_TO_CHECK]
    if not ends or count < FEWEST_TO_CHECK:
        return None
    return arrange(values, {min(ends, key=lambda side: abs(np.log(side / count)))}, positions)


def checked_positions(positions: FloatArray) -> IntArray:
    if positions.ndim != 2 or positions.shape[1] != 2 or not positions.size:
        raise InputError(f"Positions are a row and a column for each block, not an array of shape {positions.shape}.")
    if not np.all((positions >= 0) & (positions < 2**31) & (positions == np.rint(positions))):
        raise InputError("Positions must be whole numbers, counted from 0.")
    places, counts = np.unique(positions.astype(int), axis=0, return_counts=True)
    if counts.max() > 1:
        row, column = places[counts.argmax()]
        raise InputError(f"The positions put more than one block at row {row}, column {column}.")
    return positions.astype(int)


def mismatch(arrays: list[FloatArray], count: int, kind: Kind | None, positions: IntArray | None) -> InputError:
    shapes = " or ".join(str(array.shape) for array in arrays)
    each = f"{2 * count} readings, in pairs," if kind == "pairs" else f"{count} readings"
    blocks = "each block" if positions is None else f"each of the {len(positions)} blocks in the positions"
    paired = kind != "pairs" and any(2 * count in array.shape for array in arrays)
    remedy = (
        "If they are positive and negative pairs, give `kind='pairs'`."
        if paired
        else "Check that they belong together."
    )
    return InputError(
        f"The matrix has {count} patterns, which needs {each} for {blocks}, "
        f"but the readings are shaped {shapes}. {remedy}"
    )
