"""Array type names for drivers, the simulator and calibration."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]
Pixels = NDArray[Any]
"""Detector values, in whatever type the device gives."""
Shape = tuple[int, int]


def snapshot(array: ArrayLike) -> Pixels:
    """For an array that is read later, when the caller may have reused it. A file on disk may be too large to copy."""
    return array if isinstance(array, np.memmap) else np.array(array)
